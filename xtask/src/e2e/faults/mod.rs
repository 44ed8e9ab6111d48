//! Scenarios for failing servers and replicas, and for input past the limits.

mod api;
mod chaos;
mod installs;
mod kubeconfig;
mod limits;
mod proxy;
mod stale_cache;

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
    Scenario::new(
        "faults-kubeconfig",
        "the cluster stays pinned; gzip, OIDC, exec plugins and old certificates",
        kubeconfig::run,
    )
    .needs(&[Tool::Kubernetes, Tool::Nginx]),
    Scenario::new(
        "faults-installs",
        "installs and releases share a namespace: the Lease, and pauses",
        installs::run,
    )
    .needs(&[Tool::Kubernetes]),
    Scenario::new("faults-limits", "input past each limit is refused within 256 MB", limits::run),
    Scenario::new(
        "faults-chaos",
        "all three jobs act for 20 minutes, with a kill every minute or so",
        chaos::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3, Tool::Nginx])
    .limit_minutes(60),
];
