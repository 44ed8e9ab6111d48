//! What every controller implements.

use std::{any::Any, sync::Arc};

use crate::{Attention, Context, Entry, Report, metrics::Samples};

/// Looks after one data set, one rollout, one cluster or the idle rules.
///
/// It owns every safety guard of its job, so whoever calls it needs to add none.
pub trait Reconciler: Send + 'static {
    /// The job's name in the history and the metrics. For a job that can write, this is the name of
    /// its [`Controller`](leadsman_control::Controller).
    const JOB: &'static str;

    /// Its entry in the configuration. This may change from one call to the next.
    type Config: Send + Sync + 'static;

    /// What it has found, and would do.
    type Status: Status;

    /// Observes, plans and, if the context has a permit, applies. Every request has a timeout, and
    /// a source that fails is noted in `report`.
    ///
    /// Dropping the future is as safe as a crash: the next call finishes or undoes what was begun.
    fn reconcile(
        &mut self,
        config: &Self::Config,
        context: &Context,
        report: &mut Report,
    ) -> impl Future<Output = Self::Status> + Send;

    /// Ready when something has happened that should not wait for the interval. It may be dropped
    /// at any point.
    fn changed(&mut self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }

    /// All that the job has changed and not yet put back, also for entries that are not among
    /// `configs`. `None` while that is unknown.
    fn managed_resources(
        _configs: &[Arc<Self::Config>],
        _context: &Context,
    ) -> impl Future<Output = Option<Vec<ManagedResource>>> + Send {
        async { None }
    }

    /// Puts all of that back, with the context's permit. Each undoing is an action, and what could
    /// not be undone is a failed one. `configs` tell whose an older release's marks are.
    fn release(
        _configs: &[Arc<Self::Config>],
        _context: &Context,
    ) -> impl Future<Output = Vec<Entry>> + Send {
        async { Vec::new() }
    }
}

/// The outcome of one reconcile. It replaces the last one whole, so nothing old lingers.
pub trait Status: Any + Send + Sync {
    /// Adds its metrics.
    fn measure(&self, _samples: &mut Samples) {}

    /// What needs a person. Each item is logged as a warning when it first appears.
    fn attention(&self) -> Vec<Attention> {
        Vec::new()
    }
}

/// Something that a job has changed and must put back: a cordon, a resize under way, a sleeper.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ManagedResource {
    /// What it is, for people.
    pub name: String,
    /// Whether an entry of the configuration looks after it. If none does, or the job does not act,
    /// it is an orphan.
    pub is_configured: bool,
}

impl ManagedResource {
    /// See the fields.
    pub fn new(name: impl Into<String>, is_configured: bool) -> Self {
        Self { name: name.into(), is_configured }
    }
}
