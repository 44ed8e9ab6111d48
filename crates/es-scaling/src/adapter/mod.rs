//! Real servers. [`Reconciler`] is the whole controller for one data set; the rest are its parts.

mod activity;
#[cfg(feature = "act")]
mod actor;
#[cfg(feature = "act")]
mod apply;
mod attention;
#[cfg(feature = "act")]
mod audit;
mod backfill;
mod cpu;
mod discovery;
mod measuring;
mod metrics;
mod observer;
mod operator;
mod readings;
mod reconciler;
#[cfg(feature = "act")]
mod release;
mod reporter;
mod savings;
#[cfg(feature = "sim")]
mod simulated;
mod stateful_set;
mod status;
#[cfg(all(test, feature = "act"))]
mod tests;
mod watches;

use leadsman_clients::kubernetes::state::Stored;

#[cfg(feature = "sim")]
pub use self::simulated::SimulatedReconciler;
pub use self::{
    activity::Activity,
    backfill::{load_query, past_load},
    discovery::{FoundDataSet, discover},
    metrics::ALL as METRICS,
    observer::{add_shard_sizes, observe_cluster},
    reconciler::{Reconciler, read_situation},
    savings::{SavingsReport, read_savings},
    stateful_set::StatefulSetWatch,
    status::{DataSetStatus, IndexLoadStatus, Note, OperationStatus, Point, ShadowStatus},
};
#[cfg(feature = "act")]
pub use self::{actor::Writer, apply::Applied};

const JOB: &str = "es-scaling";
/// A StatefulSet with more replicas is refused.
const MOST_REPLICAS: u32 = 100_000;

/// Named after a data set.
impl Stored for crate::State {
    const KIND: &'static str = "scaling";
    const VERSION: u32 = 2;

    /// The types read format 1 as they read their own, so that embedders' records open too.
    fn migrate(version: u32, json: &str) -> Result<Self, String> {
        match version {
            1 => serde_json::from_str(json).map_err(|error| error.to_string()),
            _ => Err(format!("no release wrote format {version}")),
        }
    }
}

/// Named after a data set.
impl Stored for crate::Requests {
    const KIND: &'static str = "resize";
    const VERSION: u32 = 1;
}

/// The namespace and the name in `namespace/name`.
fn split(stateful_set: &str) -> (&str, &str) {
    stateful_set.split_once('/').unwrap_or(("default", stateful_set))
}
