//! The jobs, each of which looks at the world on its own task and reports to the board.

pub(crate) mod idle;
pub(crate) mod jvm;
mod records;
pub(crate) mod rollout;
pub(crate) mod scaling;

use std::{fmt::Display, sync::Arc, time::Duration};

use async_trait::async_trait;
use jiff::Timestamp;
use leadsman_control::{Controller, Permit};
use tokio::sync::watch;

use crate::{
    config::Config,
    exposition::Section,
    history::Entry,
    metrics::{Metric, Samples},
    recommendations::Rows,
    sources::{KUBERNETES, Kubernetes, Sources},
};

/// The jobs on real servers, for `run`, `plan` and `release`. They connect and listen only once
/// they look.
pub(crate) fn live(context: &Context) -> Vec<Box<dyn Job>> {
    let _ = context;
    vec![
        Box::new(crate::collect::Collecting::default()),
        Box::new(scaling::Live::new(context)),
        Box::new(rollout::Live::default()),
        Box::new(idle::Live::default()),
        Box::new(jvm::Live::default()),
    ]
}

/// The jobs on simulated worlds that begin at `start`. Each look is [`DEMO_STEP`] after the last,
/// for ever.
pub(crate) fn demo(start: Timestamp) -> Vec<Box<dyn Job>> {
    let _ = start;
    vec![
        Box::new(crate::collect::Simulated::new(start)),
        Box::new(scaling::Demo::new(start)),
        Box::new(rollout::Demo::new(start)),
        Box::new(idle::Demo::new(start)),
        Box::new(jvm::Demo::new(start)),
    ]
}

/// The metrics that the jobs declare.
pub(crate) const METRICS: &[&[Metric]] = &[
    scaling::METRICS,
    rollout::view::ALL,
    idle::view::ALL,
    crate::commands::hits::meter::ALL,
    jvm::view::ALL,
];

pub(crate) const DEMO_STEP: leadsman_control::Period = leadsman_control::Period::minutes(1);

#[async_trait]
pub(crate) trait Job: Send {
    /// Its name in the history: that of its controller, if it has one.
    fn name(&self) -> &'static str;

    /// The name that lets it act.
    fn controller(&self) -> Option<Controller> {
        self.name().parse().ok()
    }

    /// Observes, plans and, given a permit, applies. Every request in it has a timeout.
    async fn look(&mut self, look: &Look) -> Report;

    /// Ready when something has happened that should not wait for the interval. It may be dropped
    /// at any point.
    async fn changed(&mut self) {
        std::future::pending().await
    }

    /// Its own read-only routes.
    fn routes(&self) -> axum::Router {
        axum::Router::new()
    }

    /// Undoes all that the job holds, also for entries that are no longer configured, with the
    /// look's permit. It reports each undoing as an action, and what could not be undone as a
    /// failed one.
    async fn release(&mut self, _look: &Look) -> Vec<Entry> {
        Vec::new()
    }
}

/// What a job may keep for work between looks.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) sources: Arc<Sources>,
    /// The configuration in force.
    pub(crate) config: watch::Receiver<Arc<Config>>,
}

/// What a job is given for one look.
pub(crate) struct Look {
    pub(crate) now: Timestamp,
    pub(crate) config: Arc<Config>,
    pub(crate) sources: Arc<Sources>,
    /// `--act` names this job, whether or not this replica leads.
    pub(crate) told_to_act: bool,
    /// Leave to write: `--act` names this job and this replica leads. It ends with the term, so
    /// stored state must be read again before acting on a new one.
    pub(crate) permit: Option<Permit>,
    /// No look follows, as in `plan`.
    pub(crate) only_look: bool,
}

impl Look {
    /// Kubernetes, if it is in use, has just answered and agrees on the time. The outcome goes into
    /// `report`.
    pub(crate) async fn kubernetes(
        &self,
        report: &mut Report,
    ) -> Option<Result<Kubernetes, leadsman_clients::Error>> {
        if !self.told_to_act && !self.config.uses_kubernetes() {
            return None;
        }
        let kubernetes = self.sources.kubernetes(&self.config).await;
        let kubernetes =
            kubernetes.and_then(|kubernetes| kubernetes.kube.check_clock().map(|()| kubernetes));
        report.source(KUBERNETES, &kubernetes);
        Some(kubernetes)
    }
}

/// What one look found. It replaces the job's last report whole, so nothing old lingers.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) rows: Rows,
    pub(crate) samples: Samples,
    /// Metrics that the job has rendered itself.
    pub(crate) sections: Vec<Section>,
    /// What changed or was done since the last report.
    pub(crate) history: Vec<Entry>,
    /// Things held that no acting entry looks after, if that is known.
    pub(crate) orphans: Option<u32>,
    /// Asks for the next look before the interval is over.
    pub(crate) again_in: Option<Duration>,
    pub(crate) sources: Vec<(String, Option<String>)>,
}

impl Report {
    /// Notes how a request to a source went. The board logs changes, so jobs need not. Any failure
    /// counts.
    pub(crate) fn source<T>(&mut self, name: impl Into<String>, outcome: &Result<T, impl Display>) {
        self.sources.push((name.into(), outcome.as_ref().err().map(ToString::to_string)));
    }
}
