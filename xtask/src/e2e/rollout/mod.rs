//! Scenarios for node upgrades, and the pieces with which other scenarios can run a rollout.

mod executors;
mod failover;
pub mod fixture;
mod gates;
pub(super) mod search;
mod upgrade;

use crate::harness::Tool;
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[
    Scenario::new(
        "rollout-upgrade",
        "Ansible moves three kubelets to 1.34 through a kill -9",
        upgrade::run,
    )
    .needs(&[Tool::Kubernetes, Tool::Ansible])
    .in_ci(),
    Scenario::without_lab(
        "rollout-executors",
        "ansible-playbook accepts the shipped playbooks",
        executors::run,
    )
    .needs(&[Tool::Ansible])
    .in_ci(),
    Scenario::new(
        "rollout-gates",
        "bad input, gates, a halt, others' cordons, pause and release",
        gates::run,
    )
    .needs(&[Tool::Kubernetes, Tool::Prometheus]),
    Scenario::new(
        "rollout-failover",
        "the leader dies and freezes, the API server fails; a surge",
        failover::run,
    )
    .needs(&[Tool::Kubernetes]),
    Scenario::new(
        "rollout-search",
        "OpenSearch is never red, and never shrinks during a drain",
        search::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3]),
];
