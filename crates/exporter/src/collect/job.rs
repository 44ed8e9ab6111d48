//! The job that keeps a [`Watch`] on every configured cluster, and publishes what they hold.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use async_trait::async_trait;

use super::page::{Sheet, assemble};
use super::reading::{Naming, Target};
use super::slot::Round;
use super::watch::Watch;
use crate::config::{Cluster, Config};
use crate::jobs::{Job, Look, Report};

/// How long a look waits for its readings. Those that take longer are published as they end.
const PATIENCE: Duration = Duration::from_millis(250);
/// The same for a cluster with nothing to show yet, so that a process that is ready has its series.
const FIRST_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Collecting {
    /// By the cluster's `source` label.
    watches: BTreeMap<String, Watch>,
    round: Round,
    round_began: Option<Instant>,
}

#[async_trait]
impl Job for Collecting {
    fn name(&self) -> &'static str {
        super::NAME
    }

    async fn look(&mut self, look: &Look) -> Report {
        if look.only_look {
            return reach(look).await;
        }
        let interval = look.config.interval.duration();
        let any_new = self.follow_config(look);
        // A look that a late reading brought about only publishes. The timer may fire a little
        // before this clock is due.
        if any_new || self.next_round_in(interval) <= interval / 10 {
            self.round += 1;
            self.round_began = Some(Instant::now());
            self.watches.values_mut().for_each(|watch| watch.begin(self.round, interval));
        }
        let all_ended = poll_fn(|context| {
            self.take_in(context);
            if self.watches.values().any(Watch::is_reading) {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        });
        drop(
            tokio::time::timeout(if any_new { FIRST_PATIENCE } else { PATIENCE }, all_ended).await,
        );
        Report { again_in: Some(self.next_round_in(interval)), ..self.report() }
    }

    async fn changed(&mut self) {
        poll_fn(|context| if self.take_in(context) { Poll::Ready(()) } else { Poll::Pending })
            .await;
    }
}

impl Collecting {
    /// Keeps the watches of unchanged clusters, and says whether it had to make any other.
    fn follow_config(&mut self, look: &Look) -> bool {
        let mut old = std::mem::take(&mut self.watches);
        let mut any_new = false;
        for cluster in &look.config.clusters {
            let client = look.sources.search(cluster);
            let naming = naming(cluster, &look.config);
            let unchanged = old.remove(&cluster.source()).filter(|Watch { target, .. }| {
                (target.client.connection(), &target.collect, &target.naming)
                    == (client.connection(), &cluster.collect, &naming)
            });
            any_new |= unchanged.is_none();
            let watch = unchanged.unwrap_or_else(|| {
                Watch::new(Target::new(client, cluster.collect.clone(), naming))
            });
            self.watches.insert(cluster.source(), watch);
        }
        any_new
    }

    fn next_round_in(&self, interval: Duration) -> Duration {
        self.round_began.map_or(Duration::ZERO, |began| interval.saturating_sub(began.elapsed()))
    }

    fn take_in(&mut self, context: &mut Context<'_>) -> bool {
        self.watches.values_mut().fold(false, |any, watch| watch.take_in(self.round, context) | any)
    }

    fn report(&mut self) -> Report {
        let mut report = Report::default();
        let mut sheet = Sheet::default();
        for (source, watch) in &mut self.watches {
            watch.log_changes(source);
            watch.write_records(&mut sheet);
            watch.health().inspect(|health| report.source(source, health));
        }
        let records = sheet.finish();
        Report {
            sections: assemble(self.watches.values().flat_map(Watch::pieces).chain(&records)),
            ..report
        }
    }
}

fn naming(cluster: &Cluster, config: &Config) -> Naming {
    if cluster.is_from_flags() {
        let taken = config.clusters.iter().map(|other| other.name.clone()).collect();
        Naming::Own { taken, otherwise: cluster.name.clone() }
    } else {
        Naming::Configured(cluster.name.clone())
    }
}

/// Only finds out which clusters answer, for a command that serves no metrics.
async fn reach(look: &Look) -> Report {
    let ask = async |cluster| look.sources.search(cluster).get("/_cluster/health", &[]).await;
    let answers = futures::future::join_all(look.config.clusters.iter().map(ask)).await;
    let mut report = Report::default();
    look.config
        .clusters
        .iter()
        .zip(&answers)
        .for_each(|(cluster, answer)| report.source(cluster.source(), answer));
    report
}
