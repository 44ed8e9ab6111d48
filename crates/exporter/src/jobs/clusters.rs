//! The search clusters whose metrics are collected.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use leadsman_metrics::adapter::{self, Cluster, ClusterLabel};
use leadsman_metrics::{ClusterMetrics, sim};
use leadsman_runtime::{Context, Reconciler, Report, cluster_source};

use crate::config::Config;

/// In real time, since nobody scrapes as fast as the demo runs.
const DEMO_POLL_INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn entries(config: &Config) -> impl Iterator<Item = (String, Cluster)> {
    config.clusters.iter().map(|configured| {
        let name = configured.name.clone();
        let mut cluster = Cluster::new(&name, configured.collect.clone());
        if configured.is_from_flags() {
            let taken = config.clusters.iter().map(|other| other.name.clone()).collect();
            cluster.label = ClusterLabel::OwnName { taken, otherwise: name.clone() };
        }
        (name, cluster)
    })
}

pub(super) struct Demo {
    start: Timestamp,
    polled: Option<Instant>,
    polls: u64,
    metrics: ClusterMetrics,
}

impl Demo {
    pub(super) fn new(start: Timestamp) -> Self {
        Self { start, polled: None, polls: 0, metrics: ClusterMetrics::default() }
    }
}

impl Reconciler for Demo {
    const JOB: &'static str = adapter::Reconciler::JOB;
    type Config = ();
    type Status = ClusterMetrics;

    async fn reconcile(&mut self, (): &(), context: &Context, report: &mut Report) -> Self::Status {
        if self.polled.is_none_or(|at| at.elapsed() >= DEMO_POLL_INTERVAL) {
            self.polled = Some(Instant::now());
            self.polls += 1;
            let seconds = context.now.duration_since(self.start).as_secs_f64();
            self.metrics = sim::metrics(seconds, self.polls);
        }
        report.source(cluster_source(sim::CLUSTER), &Ok::<_, String>(()));
        self.metrics.clone()
    }
}
