//! The status page: the status store, for people.

mod agenda;
mod apps;
mod chart;
mod grid;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use askama::{
    Template,
    filters::{Html as HtmlEscaper, Safe, escape},
};
use axum::{
    Router,
    extract::{RawQuery, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::{MethodRouter, get},
};
use jiff::Timestamp;
use leadsman_control::Controller;
use leadsman_es_scaling::adapter::ShadowStatus;
use leadsman_node_upgrade::adapter::RolloutStatus;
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
const ATTENTION_SHOWN: usize = 20;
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
    RawQuery(query): RawQuery,
) -> Response {
    let filter = Filter::parse(&query.unwrap_or_default());
    match render(&status, &status.recommendations(), &filter, &metrics_path) {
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
    has_more_history: bool,
    as_of: Timestamp,
    /// No replica can act, whatever `--act` says.
    is_lease_refused: bool,
    metrics_path: &'a str,
}

fn render(
    status: &ProcessStatus,
    all: &Recommendations,
    filter: &Filter,
    metrics_path: &str,
) -> askama::Result<String> {
    let is_lease_refused = status.store.authority().lease_error().is_some();
    let mut history = status.store.history(HISTORY_SHOWN + 1);
    let simulated_time = all.data_sets.iter().filter_map(|it| Some(it.recent.last()?.time)).max();
    let page = Page {
        status,
        all,
        agenda: Agenda::new(all, is_lease_refused),
        apps: Apps::new(&all.apps, filter),
        has_more_history: history.drain(HISTORY_SHOWN.min(history.len())..).count() > 0,
        history,
        as_of: simulated_time.filter(|_| status.is_simulated).unwrap_or_else(Timestamp::now),
        is_lease_refused,
        metrics_path,
    };
    page.render()
}

impl Page<'_> {
    /// Each job that can write, and whether it does here.
    fn modes(&self) -> impl Iterator<Item = (Controller, &'static str)> {
        let authority = self.status.store.authority();
        Controller::VARIANTS.iter().map(move |&job| {
            let stands_by = authority.names(job) && !authority.is_leader();
            let stands_by = stands_by && !self.is_lease_refused;
            (job, if stands_by { "standby" } else { self.mode(&authority.names(job)) })
        })
    }

    fn mode(&self, acting: &bool) -> &'static str {
        match (acting, self.is_lease_refused) {
            (false, _) => "advising",
            (true, false) => "acting",
            (true, true) => "no Lease",
        }
    }

    fn rollout_state(&self, row: &RolloutStatus) -> &'static str {
        let state = row.state_in_words();
        if self.is_lease_refused && state == "running" { "waiting" } else { state }
    }
}

/// Text with its `code` marked, in which no line breaks inside an option such as `-XX:+UseG1GC`.
fn prose(text: &str) -> Safe<String> {
    let word = |word: &str| {
        let Ok(escaped) = escape(word, HtmlEscaper);
        if word.trim_start_matches(['(', '"']).starts_with('-') {
            format!("<span class=\"option\">{escaped}</span>")
        } else {
            escaped.to_string()
        }
    };
    let part = |(position, part): (usize, &str)| {
        let words = part.split(' ').map(word).collect::<Vec<_>>().join(" ");
        if position % 2 == 1 { format!("<code>{words}</code>") } else { words }
    };
    Safe(text.split('`').enumerate().map(part).collect())
}

/// What following the advice would have come to.
fn saving(shadow: &ShadowStatus) -> String {
    let savings = shadow.savings;
    let hours = savings.node_hours().abs();
    let verb = if savings.node_hours() < 0.0 { "cost another" } else { "saved" };
    let share = 100.0 * hours / savings.actual_node_hours.max(f64::MIN_POSITIVE);
    let money = shadow.node_price_per_hour.map(|price| format!(", worth {:.2}", price * hours));
    format!(
        "In the last {:.1} hours, following the advice would have {verb} {hours:.1} node-hours \
         ({share:.0}%{}), with {:.0} minutes at risk of overload.",
        savings.hours,
        money.unwrap_or_default(),
        savings.minutes_at_risk
    )
}

/// `1 node`, `2 nodes`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn percent(value: Option<f64>) -> String {
    or_unknown(value.map(|value| format!("{value:.0}%")))
}
