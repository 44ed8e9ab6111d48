//! Runs the jobs that are not yet reconcilers.
#![allow(dead_code)]

use std::{
    collections::HashMap,
    fmt::Display,
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use jiff::Timestamp;
use leadsman_control::{Controller, Permit};
use leadsman_runtime::{
    self as runtime, Entry, KUBERNETES, Kubernetes, ManagedResource, Reconciler, Status,
    metrics::Samples,
};
use tokio::sync::watch;

use crate::{config::Config, exposition::Section, recommendations::Rows, sources::Sources};

pub(super) const EXPORTER: usize = 0;
pub(super) const IDLE: usize = 3;
const NAMES: [&str; 5] = ["collect", "es-scaling", "node-upgrade", "idle", "jvm"];

#[derive(Default)]
pub(super) struct Legacy<const JOB: usize>(pub(super) Option<Box<dyn Job>>);

pub(crate) struct LegacyConfig {
    pub(super) config: Arc<Config>,
    pub(super) new: fn(&Context) -> Box<dyn Job>,
}

pub(crate) struct LegacyStatus {
    pub(crate) rows: Rows,
    pub(crate) sections: Vec<Section>,
}

impl Status for LegacyStatus {}

#[derive(Default)]
struct Orphans(Mutex<HashMap<usize, Option<u32>>>);

impl LegacyConfig {
    pub(super) fn of(
        config: &Arc<Config>,
        new: fn(&Context) -> Box<dyn Job>,
    ) -> [(String, Self); 1] {
        [(String::new(), Self { config: Arc::clone(config), new })]
    }

    fn job(&self, look: &Look) -> Box<dyn Job> {
        let config = watch::channel(Arc::clone(&self.config)).1;
        (self.new)(&Context { sources: Arc::clone(&look.sources), config })
    }

    fn look(&self, context: &runtime::Context) -> Look {
        Look {
            now: context.now,
            config: Arc::clone(&self.config),
            sources: Arc::new(Sources(Arc::clone(&context.sources))),
            told_to_act: context.told_to_act,
            permit: context.permit.clone(),
            only_look: context.only_once,
        }
    }
}

impl<const JOB: usize> Reconciler for Legacy<JOB> {
    const JOB: &'static str = NAMES[JOB];
    type Config = LegacyConfig;
    type Status = LegacyStatus;

    async fn reconcile(
        &mut self,
        config: &LegacyConfig,
        context: &runtime::Context,
        report: &mut runtime::Report,
    ) -> LegacyStatus {
        let look = config.look(context);
        let mut old = self.0.get_or_insert_with(|| config.job(&look)).look(&look).await;
        old.history.into_iter().for_each(|entry| report.record(entry));
        for (name, error) in old.sources {
            report.source(name, &error.map_or(Ok(()), Err));
        }
        old.again_in.inspect(|wait| report.again_in(*wait));
        context.sources.shared::<Orphans>().0.lock().unwrap().insert(JOB, old.orphans);
        old.sections.push(crate::status::section(&old.samples));
        LegacyStatus { rows: old.rows, sections: old.sections }
    }

    async fn changed(&mut self) {
        match &mut self.0 {
            Some(job) => job.changed().await,
            None => std::future::pending().await,
        }
    }

    async fn managed_resources(
        _: &[Arc<LegacyConfig>],
        context: &runtime::Context,
    ) -> Option<Vec<ManagedResource>> {
        let count = (*context.sources.shared::<Orphans>().0.lock().unwrap().get(&JOB)?)?;
        Some(vec![ManagedResource::new("", false); count as usize])
    }

    async fn release(configs: &[Arc<LegacyConfig>], context: &runtime::Context) -> Vec<Entry> {
        let look = configs[0].look(context);
        configs[0].job(&look).release(&look).await
    }
}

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
