#![doc = include_str!("../README.md")]

#[cfg(feature = "adapter")]
pub mod adapter;
mod app;
mod config;
#[cfg(test)]
mod fixtures;
#[cfg(feature = "adapter")]
pub mod hits;
pub mod log;
mod plan;
mod record;
mod service;
#[cfg(any(test, feature = "sim"))]
pub mod sim;
mod snapshot;
#[cfg(feature = "act")]
pub mod waker;

pub use app::{App, Phase};
pub use config::{
    AccessLog, ActivitySource, Busy, Config, PortRange, PromQl, Rule, Scrape, WakeBy, WakerConfig,
};
pub use plan::{Door, Memory, Plan, Reason, Recommendation, State, Step, Verdict, plan};
pub use record::{Record, UnreadableRecord};
pub use service::{Backend, Obstacle, Route, Service, ServicePort, TargetPort};
pub use snapshot::{Activity, AppId, KeepAwake, Kind, Pod, Requests, Snapshot, Trouble, Workload};
