#![doc = include_str!("../README.md")]

#[cfg(feature = "adapter")]
pub mod adapter;
mod config;
mod mark;
mod plan;
mod progress;
mod reason;
#[cfg(any(feature = "sim", test))]
pub mod sim;
pub mod snapshot;
mod step;

pub use config::{
    Amount, Canary, Drain, Gates, JobTemplate, PrometheusGate, Rollout, Target, Version,
};
pub use plan::{NodeReport, Plan, State, plan};
pub use progress::{Failure, Phase, Progress};
pub use reason::Reason;
pub use snapshot::Snapshot;
pub use step::{Eviction, Launch, NodeEdit, Stage, Step};
