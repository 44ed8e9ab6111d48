//! Real clusters. A [`Reconciler`] runs one rollout: its [`Observer`] makes snapshots, and with the
//! feature `act` an `Actor` applies plans.

#[cfg(feature = "act")]
mod acting;
#[cfg(feature = "act")]
mod actor;
#[cfg(feature = "act")]
mod apply;
mod attention;
mod convert;
mod job_problems;
mod job_state;
#[cfg(feature = "act")]
mod manifest;
mod metrics;
mod observer;
mod reconciler;
#[cfg(feature = "act")]
mod release;
mod search;
mod status;
#[cfg(all(test, feature = "act"))]
mod tests;
mod watches;

use leadsman_clients::kubernetes::state::Stored;

#[cfg(feature = "act")]
pub use self::{
    actor::Actor,
    apply::{Applied, Outcome},
    release::Released,
};
pub use self::{
    job_problems::job_problems,
    metrics::ALL as METRICS,
    observer::{Observation, ObserveContext, Observer},
    reconciler::{Reconciler, RolloutConfig, SearchPods},
    search::SearchSource,
    status::{Explanation, NodeStatus, RolloutStatus},
};

/// The former name of [`ObserveContext`].
#[deprecated(note = "renamed to `ObserveContext`")]
pub type Surroundings = ObserveContext;

impl Stored for crate::Progress {
    const KIND: &'static str = "rollout";
    const VERSION: u32 = 2;

    fn migrate(version: u32, json: &str) -> Result<Self, String> {
        match version {
            1 => Self::from_format_1(json),
            _ => Err(format!("no release wrote format {version}")),
        }
    }
}

/// Named after a rollout.
impl Stored for crate::NodeRequests {
    const KIND: &'static str = "requests";
    const VERSION: u32 = 1;
}
