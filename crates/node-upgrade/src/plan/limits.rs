//! Which nodes a rollout concerns, and how many of them its limits allow.

use super::fleet::Fleet;
use crate::{Progress, Reason};

/// Bounds the stored progress, which has to fit in one ConfigMap.
const MOST_PARALLEL: usize = 500;

pub(super) struct Limits {
    /// The selected nodes, with those that the rollout holds though the selector no longer finds
    /// them.
    pub selected: Vec<usize>,
    /// Their number, with the held nodes that are not registered.
    pub total: usize,
    pub lent: Vec<usize>,
    pub unavailable: usize,
    pub surge: usize,
    pub parallel: usize,
    pub failures: usize,
}

impl Limits {
    pub fn new(fleet: &Fleet, progress: &Progress) -> Self {
        let rollout = fleet.rollout;
        let mut selected = Vec::new();
        let mut lent = Vec::new();
        for (position, node) in fleet.nodes() {
            match progress.nodes.get(&node.name) {
                Some(work) if work.standby => {}
                None if fleet.is_lent(position) => lent.push(position),
                None if !fleet.is_selected(position) => {}
                _ => selected.push(position),
            }
        }
        let total = selected.len()
            + progress.nodes.keys().filter(|name| fleet.position(name).is_none()).count();
        let surge = rollout.max_surge.rounded_up(total);
        Self {
            unavailable: rollout.max_unavailable.rounded_down(total).max(usize::from(surge == 0)),
            parallel: rollout.max_parallel.rounded_down(total).clamp(1, MOST_PARALLEL),
            failures: rollout.max_failed_nodes.rounded_down(total).max(1),
            surge,
            total,
            selected,
            lent,
        }
    }

    /// How many nodes may be out with the standby nodes that are in service now.
    pub fn allowed_out(&self, fleet: &Fleet) -> usize {
        let serving = self.lent.iter().filter(|node| fleet.node(**node).in_service()).count();
        self.unavailable.saturating_add(serving.min(self.surge))
    }

    /// The nodes that count as out of service. A node in the progress does, whatever the snapshot
    /// says of it.
    pub fn out<'p>(&self, fleet: &'p Fleet, progress: &'p Progress) -> Vec<&'p str> {
        let is_out =
            |at: &&usize| !fleet.node(**at).in_service() || fleet.other_holder(**at).is_some();
        let others = self.selected.iter().filter(is_out).map(|node| fleet.node(*node));
        let others = others.filter(|node| progress.phase_of(&node.name).is_none());
        let own =
            progress.nodes.iter().filter(|(_, work)| !work.standby).map(|(name, _)| name.as_str());
        others.map(|node| node.name.as_str()).chain(own).collect()
    }

    /// The standby nodes that should go into service.
    pub fn to_lend(&self, fleet: &Fleet, progress: &Progress, nodes_left: usize) -> Vec<usize> {
        let spare = fleet.nodes().filter(|(position, node)| {
            let is_idle = node.ready && node.unschedulable && !fleet.has_any_mark(*position);
            is_idle
                && fleet.rollout.is_standby(&node.labels)
                && progress.phase_of(&node.name).is_none()
        });
        let mut spare: Vec<_> = spare.map(|(position, _)| position).collect();
        spare.sort_by_key(|node| &fleet.node(*node).name);
        spare.truncate(self.surge.min(nodes_left).saturating_sub(self.lent.len()));
        spare
    }

    pub fn no_standby(&self, fleet: &Fleet, lending: usize) -> Option<Reason> {
        (self.allowed_out(fleet) == 0 && lending == 0).then_some(Reason::NoStandby)
    }
}
