//! The collectors of one cluster. Each polls on a task of its own, so that none waits for another.

mod state;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::sync::{Arc, atomic::Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use leadsman_clients::search::SearchClient;
use strum::VariantArray;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use self::state::{CollectorState, Round};
pub use self::target::ClusterLabel;
use self::target::{Polled, Target};
use crate::{
    ClusterMetrics, Collect, cluster_metrics::RedCluster, collector::Collector, text::SeriesWriter,
};

/// How long a round waits for its collectors. Those that take longer are published as they end.
const WAIT: Duration = Duration::from_millis(250);
/// The same for the first round, so that a process that is ready has its series.
const FIRST_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct Poller {
    /// The cluster's name in the log.
    source: String,
    target: Arc<Target>,
    round: Round,
    round_began: Option<Instant>,
    states: BTreeMap<Collector, CollectorState>,
    under_way: BTreeMap<Collector, (Round, AbortOnDropHandle<Polled>)>,
    logged_as_failing: BTreeSet<Collector>,
    logged_as_partial: BTreeSet<Collector>,
}

impl Poller {
    pub(crate) fn new(
        source: String,
        client: SearchClient,
        collect: Collect,
        label: ClusterLabel,
    ) -> Self {
        Self {
            source,
            target: Arc::new(Target::new(client, collect, label)),
            round: 0,
            round_began: None,
            states: BTreeMap::new(),
            under_way: BTreeMap::new(),
            logged_as_failing: BTreeSet::new(),
            logged_as_partial: BTreeSet::new(),
        }
    }

    #[cfg(feature = "adapter")]
    pub(crate) fn has_settings(
        &self,
        client: &SearchClient,
        collect: &Collect,
        label: &ClusterLabel,
    ) -> bool {
        self.target.client.connection() == client.connection()
            && self.target.collect == *collect
            && self.target.label == *label
    }

    /// Begins a round if one is due, and waits briefly for the collectors that are under way.
    pub(crate) async fn poll(&mut self, interval: Duration) {
        let wait = if self.round_began.is_none() { FIRST_WAIT } else { WAIT };
        // The caller's timer may fire a little before this clock is due.
        if self.next_round_in(interval) <= interval / 10 {
            self.begin_round(interval);
        }
        let all_ended = poll_fn(|context| {
            self.take_in(context);
            if self.under_way.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        });
        drop(timeout(wait, all_ended).await);
        self.log_failing();
        self.log_partial();
    }

    /// Ready when a collector that outlasted [`poll`](Self::poll) has ended.
    pub(crate) async fn changed(&mut self) {
        poll_fn(|context| if self.take_in(context) { Poll::Ready(()) } else { Poll::Pending })
            .await;
    }

    pub(crate) fn next_round_in(&self, interval: Duration) -> Duration {
        self.round_began.map_or(Duration::ZERO, |began| interval.saturating_sub(began.elapsed()))
    }

    /// Whether the cluster answers, once that is known.
    pub(crate) fn health(&self) -> Option<Result<(), &str>> {
        let outcome = self.states.get(&Collector::ClusterHealth)?.outcome.as_ref()?;
        Some(outcome.error.as_deref().map_or(Ok(()), Err))
    }

    /// The series about the cluster, and those about its collectors.
    pub(crate) fn metrics(&self) -> ClusterMetrics {
        let url = self.target.client.connection().uri().as_str();
        let labels = self.target.labels();
        let mut out = SeriesWriter::default();
        for (&collector, state) in &self.states {
            if let Some(outcome) = &state.outcome {
                outcome.write(collector, url, &labels, &mut out);
            }
        }
        let about_cluster = self.states.values().flat_map(CollectorState::series).cloned();
        let is_red = self.health() == Some(Ok(())) && self.target.is_red.load(Ordering::Relaxed);
        ClusterMetrics {
            fragments: about_cluster.chain([out.finish()]).collect(),
            red: is_red.then(|| RedCluster { source: self.source.clone(), url: url.to_owned() }),
        }
    }

    /// A collector never has two polls under way.
    fn begin_round(&mut self, interval: Duration) {
        self.round += 1;
        self.round_began = Some(Instant::now());
        for &collector in Collector::VARIANTS {
            let Some(period) = self.target.collect.period(collector) else { continue };
            let state = self.states.entry(collector).or_default();
            state.expire(self.round);
            if state.is_due(self.round, interval, period.duration())
                && !self.under_way.contains_key(&collector)
            {
                state.begin(self.round);
                let task = tokio::spawn(Arc::clone(&self.target).poll(collector));
                self.under_way.insert(collector, (self.round, AbortOnDropHandle::new(task)));
            }
        }
    }

    /// Takes in the polls that have ended, and says whether there were any.
    fn take_in(&mut self, context: &mut Context<'_>) -> bool {
        let before = self.under_way.len();
        let was_up = self.health().map(|health| health.is_ok());
        self.under_way.retain(|collector, (began, task)| {
            let Poll::Ready(ended) = task.poll_unpin(context) else { return true };
            let polled = ended.unwrap_or_else(|_| Polled::panicked());
            let state = self.states.entry(*collector).or_default();
            state.end(polled, *began, self.round, Timestamp::now());
            false
        });
        if was_up.is_some() && was_up != self.health().map(|health| health.is_ok()) {
            // Or slow collectors would stay up for minutes at a dead cluster, and down at one that
            // is back.
            self.states.values_mut().for_each(CollectorState::make_due);
        }
        self.under_way.len() < before
    }

    /// Logs each collector that has begun to fail on its own, or recovered. A cluster that is down
    /// as a whole gets one line, from the runtime.
    fn log_failing(&mut self) {
        let health = self.states.get(&Collector::ClusterHealth);
        let Some(health) = health.filter(|state| state.error().is_none()) else { return };
        let source = self.source.as_str();
        for (&id, state) in &self.states {
            let collector = id.name();
            let cluster_was_up = health.outcome.is_some()
                && (health.since..=health.polled_in).contains(&state.polled_in);
            match state.error() {
                Some(error) if cluster_was_up && self.logged_as_failing.insert(id) => {
                    tracing::warn!(source, collector, error, "collector is failing");
                }
                None if self.logged_as_failing.remove(&id) => {
                    tracing::info!(source, collector, "collector works again");
                }
                _ => {}
            }
        }
    }

    /// Logs when nodes or shards go missing from a collector's replies, and when they are back.
    fn log_partial(&mut self) {
        let source = self.source.as_str();
        for (&id, state) in &self.states {
            let collector = id.name();
            let Some(failed) = state.outcome.as_ref().and_then(|it| it.failed.as_ref()) else {
                continue;
            };
            let parts = failed.parts.name();
            if failed.count > 0 && self.logged_as_partial.insert(id) {
                tracing::warn!(
                    source,
                    collector,
                    failed = failed.count,
                    cause = failed.cause,
                    "some {parts} did not answer, so their metrics are missing"
                );
            } else if failed.count == 0 && self.logged_as_partial.remove(&id) {
                tracing::info!(source, collector, "all {parts} answer again");
            }
        }
    }
}
