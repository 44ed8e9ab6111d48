#![doc = include_str!("../README.md")]

mod action;
#[cfg(feature = "adapter")]
pub mod adapter;
pub mod backtest;
mod config;
mod plan;
mod policy;
mod requests;
mod shadow;
#[cfg(feature = "sim")]
pub mod sim;
pub mod snapshot;
mod state;
mod text;
mod wait;

pub use action::Action;
pub use config::{CpuSource, DataSet, HistorySource, Mode, ResizeThrough};
#[expect(deprecated)]
pub use plan::plan_from_one_look;
pub use plan::{
    Cancel, LoadMeter, Obstacle, Operation, Plan, Recommendation, Warning, plan,
    plan_from_one_sample, plan_release,
};
pub use policy::{
    Advisor, Campaign, CpuSample, Decision, Direction, History, Index, IndexBounds, Load, Moment,
    Nodes, Outlook, PodCpu, Policy, PrometheusSignal, Reason, ReplicaChange, Replicas,
    ScaleDownOrder, Scaling, Signals, Situation, SizingWarning, decide, size_for_load,
};
pub use requests::{PendingResize, Requests};
pub use shadow::{Savings, Shadow};
pub use snapshot::Snapshot;
pub use state::{Milestone, State};
pub use wait::{Failure, Wait};

/// The former name of [`Operation`].
#[deprecated(note = "renamed to `Operation`")]
pub type Step = Operation;
