#![doc = include_str!("../README.md")]

#[cfg(feature = "adapter")]
pub mod adapter;
mod app;
mod config;
#[cfg(test)]
mod fixtures;
mod group;
#[cfg(feature = "adapter")]
pub mod hits;
pub mod log;
mod plan;
mod record;
mod service;
#[cfg(any(test, feature = "sim"))]
pub mod sim;
mod snapshot;
mod warning;

/// The server that answers for sleeping applications. It wakes them, shows browsers a holding page,
/// and holds and forwards other requests and connections.
#[cfg(feature = "act")]
pub mod waker {
    pub use crate::adapter::waker::{Counts, InvalidTemplate, Page, Role, Waker, WakerEvent};

    /// The former name of [`WakerEvent`].
    #[deprecated(note = "renamed to `WakerEvent`")]
    pub type News = WakerEvent;
}

pub use app::{App, Phase};
pub use config::{
    AccessLog, ActivitySource, Busy, Config, GroupBy, Network, PodLog, PortRange, PromQl, Rule,
    Scrape, WakeBy, WakerConfig,
};
pub use plan::{Action, Memory, Plan, Reason, Recommendation, State, Verdict, WakerPort, plan};
pub use record::{Record, UnreadableRecord};
pub use service::{Backend, Obstacle, Route, Service, ServicePort, TargetPort};
pub use snapshot::{Activity, AppId, KeepAwake, Kind, Pod, Requests, Snapshot, Trouble, Workload};
pub use warning::Warning;

/// The former name of [`WakerPort`].
#[deprecated(note = "renamed to `WakerPort`")]
pub type Door<'a> = WakerPort<'a>;

/// The former name of [`Action`].
#[deprecated(note = "renamed to `Action`")]
pub type Step<'a> = Action<'a>;
