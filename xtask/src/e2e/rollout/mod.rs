//! Scenarios for node upgrades, and the pieces with which other scenarios can run a rollout.

mod executors;
mod failover;
pub mod fixture;
mod gates;
mod kubeadm;
mod previous;
mod reboot;
pub(super) mod search;
mod several;
mod untidy;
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
    Scenario::new(
        "rollout-leader",
        "a second replica finishes the node of a killed leader",
        failover::leader,
    )
    .needs(&[Tool::Kubernetes])
    .in_ci(),
    Scenario::new(
        "rollout-lock",
        "a rollout waits for a scale-down, and then takes the disruption lock",
        search::lock,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3])
    .in_ci(),
    Scenario::new(
        "rollout-untidy",
        "no request fails and a Job completes on a fleet with few budgets",
        untidy::run,
    )
    .needs(&[Tool::Kubernetes]),
    Scenario::new(
        "rollout-reboot",
        "a standing rollout reboots nodes as they get their label",
        reboot::run,
    )
    .needs(&[Tool::Kubernetes]),
    Scenario::new(
        "rollout-several",
        "a joint limit, after, skip, resume --node, and etcd nodes one by one",
        several::run,
    )
    .needs(&[Tool::Kubernetes]),
    Scenario::new(
        "rollout-previous",
        "a rollout that the last release began is finished",
        previous::run,
    )
    .needs(&[Tool::Kubernetes]),
    Scenario::new(
        "rollout-kubeadm",
        "the shipped playbook changes a node with the real kubeadm",
        kubeadm::run,
    )
    .needs(&[Tool::Kubernetes, Tool::Ansible]),
];
