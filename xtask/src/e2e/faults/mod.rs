//! Scenarios for failing servers and replicas, and for input past the limits.

mod api;
mod bait;
mod chaos;
mod limits;
mod proxy;

use crate::harness::Tool;
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[
    Scenario::new(
        "faults-api-replies",
        "garbled replies, dead watches and a clock that jumps",
        api::replies,
    )
    .needs(&[Tool::Kubernetes, Tool::Faketime]),
    Scenario::new(
        "faults-api-outages",
        "the API server stops and hangs; credentials are replaced",
        api::outages,
    )
    .needs(&[Tool::Kubernetes, Tool::Nginx]),
    Scenario::new("faults-limits", "input past each limit is refused within 256 MB", limits::run),
    Scenario::new(
        "faults-chaos",
        "all three jobs act for 20 minutes, with a kill every minute or so",
        chaos::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3, Tool::Nginx])
    .limit_minutes(60),
];
