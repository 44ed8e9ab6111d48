//! The `PreferNoSchedule` taints that send evicted pods to nodes that are already done.

use super::{fleet::Fleet, queue::Candidate};
use crate::{Action, PendingTaint, Phase, Progress, names::label_safe};

/// Leaves most of the write rate to cordons and evictions. Later plans see to the other nodes.
const MOST_PER_PLAN: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Steering {
    /// Nodes are under way.
    On,
    /// The rollout waits for something that may pass soon, so its taints stay.
    Unchanged,
    Off,
}

pub(super) fn steer(
    fleet: &Fleet,
    progress: &Progress,
    queue: &[Candidate],
    steering: Steering,
) -> Vec<Action> {
    let install = &fleet.snapshot.install;
    let own = label_safe(&fleet.rollout.name);
    let others: Vec<_> = fleet.other_rollouts().map(|other| label_safe(&other.name)).collect();
    let taint = |node: usize, rollout: &str| PendingTaint {
        node: fleet.name(node),
        rollout: rollout.to_owned(),
        install: install.clone(),
    };
    let mut is_waiting = vec![false; fleet.snapshot.nodes.len()];
    let mut missing = Vec::new();
    for candidate in queue.iter().filter(|it| !it.retry && steering != Steering::Off) {
        is_waiting[candidate.node] = progress.phase_of(candidate.name).is_none();
        if steering == Steering::On
            && is_waiting[candidate.node]
            && missing.len() < MOST_PER_PLAN
            && !fleet.node(candidate.node).pending_taints.contains_key(&*own)
        {
            missing.push(Action::Taint(taint(candidate.node, &own)));
        }
    }
    let mut actions = Vec::new();
    for (position, node) in fleet.nodes().filter(|(_, node)| !node.pending_taints.is_empty()) {
        // Until the cordon is in place, the taint is all that keeps pods away.
        let keeps_own =
            is_waiting[position] || progress.phase_of(&node.name) == Some(Phase::Cordoned);
        for (rollout, _) in node.pending_taints.iter().filter(|(_, owner)| *owner == install) {
            let stays =
                if *rollout == own { keeps_own } else { others.iter().any(|it| it == rollout) };
            if !stays {
                actions.push(Action::Untaint(taint(position, rollout)));
            }
        }
    }
    actions.extend(missing);
    actions.truncate(MOST_PER_PLAN);
    actions
}
