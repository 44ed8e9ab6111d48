//! The HTTP routes. All are read-only.

mod listener;

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Response,
    routing::get,
};

pub(crate) use self::listener::{bind, serve};
use crate::{
    board::Board, exposition, failure::Failure, history::Entry, jobs::Job,
    recommendations::Recommendations,
};

#[derive(clap::Args)]
pub(crate) struct WebFlags {
    /// Where metrics, JSON and the status page are served; may be repeated
    #[arg(long = "web.listen-address", value_name = "[HOST]:PORT", default_value = ":9114")]
    listen_addresses: Vec<String>,
    /// The path of the metrics
    #[arg(long = "web.telemetry-path", value_name = "PATH", default_value = "/metrics", value_parser = telemetry_path)]
    telemetry_path: String,
}

impl WebFlags {
    /// Starts serving, and gives the first address.
    pub(crate) async fn start(
        &self,
        board: &Arc<Board>,
        jobs: &[Box<dyn Job>],
    ) -> Result<SocketAddr, Failure> {
        let own = Router::new()
            .route(&self.telemetry_path, get(metrics))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(ready))
            .route("/api/v1/recommendations", get(recommendations))
            .route("/api/v1/history", get(history))
            .with_state(Arc::clone(board))
            .merge(crate::page::routes(Arc::clone(board), &self.telemetry_path));
        let routes = jobs.iter().fold(own, |routes, job| routes.merge(job.routes()));
        let mut first = None;
        for address in &self.listen_addresses {
            let listener = bind(address).await?;
            first.get_or_insert(listener.local_addr().map_err(Failure::bad)?);
            tokio::spawn(serve(listener, routes.clone()));
        }
        first.ok_or_else(|| Failure::invalid("no address to listen on"))
    }
}

fn telemetry_path(path: &str) -> Result<String, &'static str> {
    let plain = path.starts_with('/')
        && path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c));
    let taken = ["/", "/healthz", "/readyz", "/scaling/status"].contains(&path)
        || ["/api/v1/", "/assets/"].iter().any(|own| path.starts_with(own));
    if plain && !taken {
        Ok(path.to_owned())
    } else {
        Err("must be a plain path, such as /metrics, that no other route has")
    }
}

async fn metrics(State(board): State<Arc<Board>>, headers: HeaderMap) -> Response {
    exposition::respond(board.sections(), &headers)
}

async fn ready(State(board): State<Arc<Board>>) -> (StatusCode, &'static str) {
    if board.is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the first look is under way\n")
    }
}

async fn recommendations(State(board): State<Arc<Board>>) -> Json<Recommendations> {
    Json(board.recommendations())
}

async fn history(State(board): State<Arc<Board>>) -> Json<Vec<Entry>> {
    Json(board.history(usize::MAX))
}
