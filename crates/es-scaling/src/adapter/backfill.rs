//! Past load from Prometheus, so that a forecast need not start from nothing.

use std::ops::RangeInclusive;

use futures::FutureExt;
use jiff::Timestamp;
use leadsman_clients::prometheus::PrometheusClient;
use leadsman_control::Period;
use leadsman_runtime::{Context, Report};
use tokio_util::task::AbortOnDropHandle;

use crate::{Advisor, DataSet, History, HistorySource, Policy, Scaling};

const RETRY: Period = Period::minutes(1);

/// The points of a query that gives one series. NaN, as from 0 ÷ 0, is a gap.
pub async fn past_load(
    client: &PrometheusClient,
    query: &str,
    range: RangeInclusive<Timestamp>,
    step: Period,
) -> Result<Vec<(Timestamp, f64)>, String> {
    let (start, end) = range.into_inner();
    let mut all = client.range(query, start, end, step).await.map_err(|error| error.to_string())?;
    match all.pop() {
        None => Err(format!("the query has no data from {start:.0} to {end:.0}")),
        Some(series) if all.is_empty() => {
            Ok(series.points.into_iter().filter(|(_, load)| !load.is_nan()).collect())
        }
        Some(_) => Err(format!(
            "the query gives {} series, and must give one; put it in sum()",
            all.len() + 1
        )),
    }
}

/// Reads one data set's past load on a task of its own, so that reconciles do not wait for it.
#[derive(Default)]
pub(super) struct Backfill {
    source: Option<HistorySource>,
    task: Option<AbortOnDropHandle<Result<History, String>>>,
    /// The last attempt's end, and what came of it.
    outcome: Option<(Timestamp, Result<History, String>)>,
}

impl Backfill {
    /// Call it at every reconcile: taking up stored state may have replaced what was given before.
    pub(super) async fn offer(
        &mut self,
        config: &DataSet,
        advisor: &mut Advisor,
        context: &Context,
        report: &mut Report,
    ) {
        let source = config.history.as_ref().filter(|_| config.scaling.policy == Policy::Forecast);
        if source != self.source.as_ref() {
            *self = Self { source: source.cloned(), ..Self::default() };
        }
        let Some(source) = source else { return };
        let is_due = self
            .outcome
            .as_ref()
            .is_none_or(|(at, outcome)| outcome.is_err() && RETRY.after(*at) <= context.now);
        if is_due && self.task.is_none() {
            let learning =
                learn(source.uri.clone(), load_query(config), config.scaling.clone(), context.now);
            self.task = Some(AbortOnDropHandle::new(tokio::spawn(learning)));
        }
        if let Some(task) = self.task.take_if(|task| context.only_once || task.is_finished()) {
            let outcome =
                task.map(|joined| joined.unwrap_or_else(|error| Err(error.to_string()))).await;
            self.outcome = Some((context.now, outcome));
        }
        if let Some((_, outcome)) = &self.outcome {
            report.source(format!("history/{}", config.name), outcome);
            outcome.iter().for_each(|history| advisor.offer_history(history));
        }
    }
}

/// The query for a data set's load in fully busy nodes: that of `history`, or its own metric.
pub fn load_query(config: &DataSet) -> String {
    // PromQL's strings have JSON's escapes.
    let name = serde_json::Value::from(&*config.name);
    let own = || format!("max(leadsman_scaling_load_nodes{{data_set={name}}})");
    config.history.as_ref().and_then(|source| source.query.clone()).unwrap_or_else(own)
}

async fn learn(
    uri: String,
    query: String,
    scaling: Scaling,
    now: Timestamp,
) -> Result<History, String> {
    let uri = uri.parse().map_err(|error| format!("the address is no URL: {error}"))?;
    let client = PrometheusClient::new(uri).map_err(|error| error.to_string())?;
    let loads =
        past_load(&client, &query, History::USEFUL.before(now)..=now, Period::minutes(1)).await?;
    tokio::task::spawn_blocking(move || History::of(&scaling, loads))
        .await
        .map_err(|error| error.to_string())
}
