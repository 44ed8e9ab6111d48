//! Real clusters: an [`Observer`] makes snapshots, and with the feature `act` an `Actor` applies
//! plans.

#[cfg(feature = "act")]
mod actor;
#[cfg(feature = "act")]
mod apply;
mod job;
mod observer;
mod project;
#[cfg(feature = "act")]
mod release;
mod search;

use leadsman_clients::kubernetes::state::Stored;

#[cfg(feature = "act")]
pub use self::{
    actor::Actor,
    apply::{Applied, Outcome},
    release::Released,
};
pub use self::{
    job::job_problems,
    observer::{Observation, Observer, Surroundings},
    search::SearchSource,
};

impl Stored for crate::Progress {
    const KIND: &'static str = "rollout";
    const VERSION: u32 = 1;
}
