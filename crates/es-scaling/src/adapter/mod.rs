//! Real servers: reading them into a [`Snapshot`](crate::Snapshot) and, with the feature `act`,
//! applying a plan.

#[cfg(feature = "act")]
mod apply;
mod cluster;
mod cpu;
mod settings;
mod sizes;
mod stateful_set;
#[cfg(feature = "act")]
mod writer;

use leadsman_clients::kubernetes::state::Stored;

#[cfg(feature = "act")]
pub use self::{apply::Applied, writer::Writer};
pub use self::{cluster::observe_cluster, sizes::add_shard_sizes, stateful_set::StatefulSetWatch};

/// Named after a data set.
impl Stored for crate::State {
    const KIND: &'static str = "scaling";
    const VERSION: u32 = 1;
}

/// The namespace and the name in `namespace/name`.
fn split(stateful_set: &str) -> (&str, &str) {
    stateful_set.split_once('/').unwrap_or(("default", stateful_set))
}
