//! The job on a real cluster. [`Reconciler`] is all of it; the other types are its parts.

#[cfg(feature = "act")]
mod acting;
mod activity;
#[cfg(feature = "act")]
mod actor;
mod cluster;
mod follower;
mod labels;
mod managed;
pub mod metrics;
mod observer;
mod project;
mod reconciler;
#[cfg(feature = "act")]
mod release;
mod savings;
mod status;
#[cfg(all(test, feature = "act"))]
mod tests;
#[cfg(feature = "act")]
pub(crate) mod waker;

#[cfg(feature = "act")]
pub use self::{actor::Actor, release::Undone};
pub use self::{
    follower::Follower,
    managed::ManagedResources,
    observer::{Observation, Observer},
    reconciler::Reconciler,
    savings::{Freed, read_freed},
    status::{AppStatus, Publisher, Status},
};

/// The former name of [`ManagedResources`].
#[deprecated(note = "renamed to `ManagedResources`")]
pub type Holdings = ManagedResources;
