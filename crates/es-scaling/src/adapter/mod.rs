//! Real servers: reading them into a [`Snapshot`](crate::Snapshot) and, with the feature `act`,
//! applying a plan.

#[cfg(feature = "act")]
mod actor;
#[cfg(feature = "act")]
mod apply;
mod cpu;
mod observer;
mod stateful_set;

use leadsman_clients::kubernetes::state::Stored;

#[cfg(feature = "act")]
pub use self::{actor::Writer, apply::Applied};
pub use self::{
    observer::{add_shard_sizes, observe_cluster},
    stateful_set::StatefulSetWatch,
};

/// Named after a data set.
impl Stored for crate::State {
    const KIND: &'static str = "scaling";
    const VERSION: u32 = 1;
}

/// The namespace and the name in `namespace/name`.
fn split(stateful_set: &str) -> (&str, &str) {
    stateful_set.split_once('/').unwrap_or(("default", stateful_set))
}
