//! Real clusters and directories. Nothing here writes, so this job has no actor and nothing to
//! release.

mod config_dir;
pub mod metrics;
mod observer;
mod reconciler;
mod status;

pub use self::{
    config_dir::{ConfigDir, ReadError},
    observer::observe,
    reconciler::{Config, Reconciler},
    status::{ClusterFinding, Status},
};
