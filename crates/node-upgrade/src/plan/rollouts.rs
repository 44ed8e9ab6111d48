//! What a rollout owes to the others, and to the control plane that they all share.

use std::collections::BTreeSet;

use super::fleet::Fleet;
use crate::{Progress, Reason, Rollout, objects::node::has_control_plane_role};

fn is_due(fleet: &Fleet, other: &Rollout, node: usize) -> bool {
    let node = fleet.node(node);
    let records = fleet.snapshot.other_rollouts.get(&other.name);
    other.selects(&node.labels)
        && other.is_due(node)
        && !records.is_some_and(|records| records.requests.is_skipped(&node.name))
}

fn is_complete(fleet: &Fleet, other: &Rollout) -> bool {
    let records = fleet.snapshot.other_rollouts.get(&other.name);
    records.is_none_or(|records| records.progress.nodes.is_empty())
        && !fleet.nodes().any(|(node, _)| is_due(fleet, other, node))
}

/// The rollouts of `after` that are not complete.
pub(super) fn awaited(fleet: &Fleet) -> Vec<Reason> {
    let is_earlier =
        |other: &&Rollout| fleet.rollout.comes_after(&other.name, &fleet.snapshot.rollouts);
    let awaited = fleet.other_rollouts().filter(is_earlier).filter(|it| !is_complete(fleet, it));
    awaited.map(|other| Reason::AfterRollout { other: other.name.clone() }).collect()
}

/// The rollouts that want one of this one's nodes in an order that nobody has given. A standing
/// rollout needs no order: it takes its turn on each node.
pub(super) fn overlapping(fleet: &Fleet) -> Vec<Reason> {
    let rollout = fleet.rollout;
    let all = &fleet.snapshot.rollouts;
    let overlap = |other: &Rollout| {
        let contradicts = rollout.contradicts(other);
        let has_order = rollout.comes_after(&other.name, all)
            || other.comes_after(&rollout.name, all)
            || [rollout, other].iter().any(|it| it.target.label_key().is_some());
        if has_order && !contradicts {
            return None;
        }
        let is_wanted_twice = |node: usize| {
            let labels = &fleet.node(node).labels;
            if rollout.is_standby(labels) {
                return is_due(fleet, other, node);
            }
            let is_own = fleet.may_change(node) && !fleet.is_at_target(node);
            (is_own && is_due(fleet, other, node))
                || (is_own && other.is_standby(labels) && !is_complete(fleet, other))
                || (contradicts && fleet.is_selected(node) && other.selects(labels))
        };
        let shared = fleet.nodes().filter(|(node, _)| is_wanted_twice(*node));
        let node = shared.map(|(_, node)| &node.name).min()?.clone();
        Some(Reason::OverlappingRollouts { node, other: other.name.clone() })
    };
    fleet.other_rollouts().filter_map(overlap).collect()
}

/// `rolloutLimits.maxUnavailable`, and the nodes that count against it.
pub(super) struct JointLimit {
    limit: usize,
    out: BTreeSet<String>,
}

impl JointLimit {
    pub fn new(fleet: &Fleet, progress: &Progress) -> Option<Self> {
        let amount = fleet.snapshot.limits.max_unavailable?;
        let selected: Vec<_> = fleet
            .nodes()
            .filter(|(at, node)| {
                fleet.is_selected(*at) || fleet.other_rollouts().any(|it| it.selects(&node.labels))
            })
            .map(|(_, node)| node)
            .collect();
        let down = selected.iter().filter(|node| !node.in_service()).map(|node| &node.name);
        let taken = fleet.all_progress(progress).flat_map(|it| &it.nodes);
        let taken = taken.filter(|(_, work)| !work.standby).map(|(name, _)| name);
        let out = down.chain(taken).cloned().collect();
        Some(Self { limit: amount.rounded_down(selected.len()).max(1), out })
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn refusal(&self, node: &str) -> Option<Reason> {
        let example = self.out.first()?;
        (self.out.len() + usize::from(!self.out.contains(node)) > self.limit).then(|| {
            Reason::RolloutLimits {
                out: self.out.len(),
                limit: self.limit,
                example: example.clone(),
            }
        })
    }

    pub fn take(&mut self, node: &str) {
        self.out.insert(node.to_owned());
    }
}

/// Another control-plane node that anyone is working on, or that is not well. A person's cordon
/// alone does not count, since it stops neither etcd nor the API server.
pub(super) fn busy_control_plane(fleet: &Fleet, progress: &Progress, own: &str) -> Option<Reason> {
    let taken = fleet.all_progress(progress).flat_map(|it| &it.nodes);
    let has_role = |name: &str| {
        fleet.position(name).is_some_and(|node| has_control_plane_role(&fleet.node(node).labels))
    };
    let taken = taken.filter(|(name, work)| work.control_plane || has_role(name));
    let unwell = fleet.nodes().filter(|(at, node)| {
        has_control_plane_role(&node.labels)
            && (!node.ready || fleet.has_any_mark(*at) || fleet.unready_static_pod(*at).is_some())
    });
    let mut busy = taken.map(|(name, _)| name).chain(unwell.map(|(_, node)| &node.name));
    busy.find(|other| *other != own).map(|other| Reason::ControlPlaneBusy { other: other.clone() })
}
