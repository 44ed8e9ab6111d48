//! The HTTP routes. All are read-only.

mod listener;
mod web_config;

use std::{net::SocketAddr, path::Path, sync::Arc};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    middleware,
    response::Response,
    routing::get,
};
use leadsman_runtime::Entry;
use tokio::net::TcpListener;

pub(crate) use self::listener::{bind, serve};
use self::{listener::serve_secured, web_config::WebConfig};
use crate::{
    exposition, failure::Failure, recommendations::Recommendations, status::ProcessStatus,
};

#[derive(clap::Args)]
pub(crate) struct WebFlags {
    /// Where metrics, JSON and the status page are served; may be repeated
    #[arg(long = "web.listen-address", value_name = "[HOST]:PORT", default_value = ":9114")]
    listen_addresses: Vec<String>,
    /// The path of the metrics
    #[arg(long = "web.telemetry-path", value_name = "PATH", default_value = "/metrics")]
    #[arg(value_parser = telemetry_path)]
    telemetry_path: String,
    /// TLS, client certificates and passwords for those addresses, in exporter-toolkit's format
    #[arg(long = "web.config.file", value_name = "FILE")]
    web_config_file: Option<String>,
}

/// Ports that are open, and not yet served.
pub(crate) struct Listeners {
    listeners: Vec<TcpListener>,
    web_config: Option<Arc<WebConfig>>,
    telemetry_path: String,
}

impl WebFlags {
    /// Comes before anything acts, so that a port that is taken stops the process in time.
    pub(crate) async fn bind(&self) -> Result<Listeners, Failure> {
        // Charts pass an empty value for none.
        let path = self.web_config_file.as_deref().filter(|path| !path.is_empty());
        let web_config = path.map(|path| WebConfig::open(Path::new(path))).transpose()?;
        let mut listeners = Vec::new();
        for address in &self.listen_addresses {
            listeners.push(bind(address).await?);
        }
        Ok(Listeners {
            listeners,
            web_config: web_config.map(Arc::new),
            telemetry_path: self.telemetry_path.clone(),
        })
    }
}

impl Listeners {
    /// Starts serving, and gives the first address.
    pub(crate) fn serve(
        self,
        status: &Arc<ProcessStatus>,
        job_routes: Router,
    ) -> Result<SocketAddr, Failure> {
        let mut routes = Router::new()
            .route(&self.telemetry_path, get(metrics))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(ready))
            .route("/api/v1/recommendations", get(recommendations))
            .route("/api/v1/history", get(history))
            .with_state(Arc::clone(status))
            .merge(crate::page::routes(Arc::clone(status), &self.telemetry_path))
            .merge(job_routes);
        if let Some(config) = self.web_config.clone() {
            routes = routes.layer(middleware::from_fn_with_state(config, web_config::guard));
        }
        let mut first = None;
        for listener in self.listeners {
            first.get_or_insert(listener.local_addr().map_err(Failure::bad)?);
            tokio::spawn(serve_secured(listener, routes.clone(), self.web_config.clone()));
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

async fn metrics(State(status): State<Arc<ProcessStatus>>, headers: HeaderMap) -> Response {
    exposition::respond(status.sections(), &headers)
}

async fn ready(State(status): State<Arc<ProcessStatus>>) -> (StatusCode, &'static str) {
    if status.is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the first reconcile is under way\n")
    }
}

async fn recommendations(State(status): State<Arc<ProcessStatus>>) -> Json<Recommendations> {
    Json(status.recommendations())
}

async fn history(State(status): State<Arc<ProcessStatus>>) -> Json<Vec<Entry>> {
    Json(status.store.history(usize::MAX))
}
