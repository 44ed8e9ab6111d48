#![doc = include_str!("../README.md")]

#[cfg(feature = "adapter")]
pub mod adapter;
pub mod backtest;
mod data_set;
mod members;
mod plan;
mod policy;
#[cfg(all(test, feature = "sim"))]
mod scenarios;
mod shrink;
#[cfg(feature = "sim")]
pub mod sim;
pub mod snapshot;
mod step;

pub use data_set::{CpuSource, DataSet, HistorySource};
pub use plan::{
    Milestone, Plan, Recommendation, State, Warning, plan, plan_from_one_look, plan_release,
};
pub use policy::{
    Advisor, Campaign, CpuSample, Decision, Direction, History, Index, Load, Moment, Nodes,
    Outlook, PodCpu, Policy, Reason, Replicas, ScaleDownOrder, Scaling, Situation, decide,
};
pub use shrink::{Cancel, Obstacle};
pub use snapshot::Snapshot;
pub use step::{Action, Failure, Step, Wait};

/// A length as a count of nodes or copies.
fn count(length: usize) -> u32 {
    length.try_into().unwrap_or(u32::MAX)
}

/// `1 node`, `2 nodes`.
fn nodes(count: u32) -> String {
    format!("{count} node{}", if count == 1 { "" } else { "s" })
}
