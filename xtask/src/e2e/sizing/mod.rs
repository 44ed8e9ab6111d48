//! Scenarios for sizing by each index's load.

mod closed_loop;
mod estate;
mod load;

use crate::harness::Tool;
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[
    Scenario::new(
        "sizing-estate",
        "among hidden and log indices: measured loads, rejections and a signal from Prometheus",
        estate::run,
    )
    .needs(&[Tool::OpenSearch3, Tool::Prometheus]),
    Scenario::new(
        "sizing-closed-loop",
        "real searches and writes on pods with CPU limits, and no made-up figure",
        closed_loop::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3])
    .on_a_quiet_machine()
    .limit_minutes(45),
];
