#![doc = include_str!("../README.md")]

mod action;
#[cfg(feature = "adapter")]
pub mod adapter;
mod config;
mod mark;
mod names;
mod objects;
mod plan;
mod progress;
mod reason;
mod requests;
#[cfg(any(feature = "sim", test))]
pub mod sim;
pub mod snapshot;

#[expect(deprecated)]
pub use action::Step;
pub use action::{Action, Eviction, Launch, NodeEdit, PendingTaint, Resize, Stage};
pub use config::{
    AfterWait, Amount, Canary, Drain, Gates, JobTemplate, PrometheusGate, Rollout, RolloutLimits,
    Target, Version,
};
pub use plan::{NodeReport, Plan, Planner, State, plan};
pub use progress::{Failure, Phase, Progress};
pub use reason::Reason;
pub use requests::NodeRequests;
pub use snapshot::Snapshot;
