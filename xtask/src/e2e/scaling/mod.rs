//! Scenarios for scaling a search cluster.

mod advice;
mod copying;
mod faults;
mod ladder;
mod shop;

use crate::harness::Tool;
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[
    Scenario::new(
        "scaling-advice",
        "real search load turns the recommendation to up, and back",
        advice::run,
    )
    .needs(&[Tool::OpenSearch2]),
    Scenario::new(
        "scaling-ladder",
        "advice writes nothing; up and down by the ladder; ahead of a campaign",
        ladder::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3, Tool::Nginx])
    .in_ci(),
    Scenario::new(
        "scaling-faults",
        "one shard a node and what it copies; kills, freezes, a dying node",
        faults::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3])
    .limit_minutes(40),
];
