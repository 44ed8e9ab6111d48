//! The status page: the status store, for people.

mod agenda;
mod apps;
mod chart;
mod grid;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use askama::Template;
use axum::{
    Router,
    extract::{Query, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::{MethodRouter, get},
};
use leadsman_control::Controller;
use leadsman_runtime::Entry;
use strum::VariantArray;

use self::{
    agenda::Agenda,
    apps::{Apps, Filter, Order, Reserved},
    chart::Chart,
    grid::Grid,
};
use crate::{output::or_unknown, recommendations::Recommendations, status::ProcessStatus};

/// The JSON routes have the rest.
const HISTORY_SHOWN: usize = 30;
const FINDINGS_SHOWN: usize = 50;

/// A second guard beside escaping: nothing inline runs, and nothing is fetched from elsewhere.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; \
                                       img-src 'self'; connect-src 'self'; form-action 'self'; \
                                       base-uri 'none'";

/// Links are relative, so that the page also works under a proxy's path.
pub(crate) fn routes(status: Arc<ProcessStatus>, metrics_path: &str) -> Router {
    Router::new()
        .route("/", get(show))
        .route("/assets/status.css", asset("text/css; charset=utf-8", include_str!("status.css")))
        .route(
            "/assets/status.js",
            asset("text/javascript; charset=utf-8", include_str!("status.js")),
        )
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("icon.svg")))
        .with_state((status, metrics_path.into()))
}

fn asset<S: Clone + Send + Sync + 'static>(
    media_type: &'static str,
    text: &'static str,
) -> MethodRouter<S> {
    get(async move || ([(header::CONTENT_TYPE, media_type)], text))
}

async fn show(
    State((status, metrics_path)): State<(Arc<ProcessStatus>, Arc<str>)>,
    Query(filter): Query<Filter>,
) -> Response {
    match render(&status, &Recommendations::of(&status.store), &filter, &metrics_path) {
        Ok(html) => {
            let headers = [
                (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
                (header::CACHE_CONTROL, "no-store"),
            ];
            (headers, Html(html)).into_response()
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

#[derive(Template)]
#[template(path = "status/page.html", whitespace = "minimize")]
struct Page<'a> {
    status: &'a ProcessStatus,
    all: &'a Recommendations,
    agenda: Agenda,
    apps: Apps<'a>,
    history: Vec<Entry>,
    metrics_path: &'a str,
}

fn render(
    status: &ProcessStatus,
    all: &Recommendations,
    filter: &Filter,
    metrics_path: &str,
) -> askama::Result<String> {
    let agenda = Agenda::new(all);
    let apps = Apps::new(&all.apps, filter);
    Page { status, all, agenda, apps, history: status.store.history(HISTORY_SHOWN), metrics_path }
        .render()
}

impl Page<'_> {
    /// Each job that can write, and whether it does here.
    fn modes(&self) -> impl Iterator<Item = (Controller, &'static str)> {
        let authority = self.status.store.authority();
        Controller::VARIANTS.iter().map(move |&job| {
            match (authority.names(job), authority.is_leader()) {
                (false, _) => (job, "advising"),
                (true, false) => (job, "standby"),
                (true, true) => (job, "acting"),
            }
        })
    }
}

/// `1 node`, `2 nodes`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn percent(value: Option<f64>) -> String {
    or_unknown(value.map(|value| format!("{value:.0}%")))
}
