//! Scenarios for scaling a search cluster.

mod adoption;
mod advice;
mod copying;
mod faults;
mod fixture;
mod ladder;
mod lived_in;
mod operators;
mod stand_in;
mod upgrade;
mod zones;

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
    Scenario::new(
        "scaling-lived-in",
        "a shrink under a snapshot and scrolls; a write quorum; a refusal",
        lived_in::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3])
    .limit_minutes(30),
    Scenario::new(
        "scaling-upgrade",
        "growth and a drain that the last release began are finished",
        upgrade::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3])
    .limit_minutes(30),
    Scenario::new(
        "scaling-zones",
        "a StatefulSet in each of two zones, with a kill in each direction",
        zones::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3])
    .limit_minutes(30),
    Scenario::new(
        "scaling-operators",
        "up and down through stand-ins for three operators, on their schemas",
        operators::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3])
    .limit_minutes(30),
    Scenario::new(
        "scaling-adoption",
        "the README's way: init, plan, the shadow, report, an approved resize and scale",
        adoption::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3, Tool::Prometheus]),
];
