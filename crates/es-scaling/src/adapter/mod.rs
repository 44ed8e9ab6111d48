//! Real servers. [`Reconciler`] is the whole controller for one data set; the rest are its parts.

mod activity;
#[cfg(feature = "act")]
mod actor;
#[cfg(feature = "act")]
mod apply;
#[cfg(feature = "act")]
mod audit;
mod backfill;
mod cpu;
mod metrics;
mod observer;
mod readings;
mod reconciler;
#[cfg(feature = "act")]
mod release;
mod reporter;
#[cfg(feature = "sim")]
mod simulated;
mod stateful_set;
mod status;

use leadsman_clients::kubernetes::state::Stored;

#[cfg(feature = "sim")]
pub use self::simulated::SimulatedReconciler;
pub use self::{
    activity::Activity,
    backfill::past_load,
    metrics::ALL as METRICS,
    observer::{add_shard_sizes, observe_cluster},
    reconciler::Reconciler,
    stateful_set::StatefulSetWatch,
    status::{DataSetStatus, Note, OperationStatus, Point},
};
#[cfg(feature = "act")]
pub use self::{actor::Writer, apply::Applied};

const JOB: &str = "es-scaling";

/// Named after a data set.
impl Stored for crate::State {
    const KIND: &'static str = "scaling";
    const VERSION: u32 = 1;
}

/// The namespace and the name in `namespace/name`.
fn split(stateful_set: &str) -> (&str, &str) {
    stateful_set.split_once('/').unwrap_or(("default", stateful_set))
}
