//! What the servers make of each action.

use leadsman_control::{Claimant, Controller};

use super::{World, allocator::fail_copy, group::Group, settings};
use crate::{
    Action, Cancel,
    snapshot::{Index, OperatorCount, Placement, ShardCopy},
};

impl World {
    /// Makes one write, or refuses it as a server would.
    pub fn apply(&mut self, action: &Action) -> Result<(), String> {
        let claimant = Claimant::new(Controller::EsScaling, &self.config.name);
        match action {
            Action::Store(state) => self.stored.clone_from(state),
            Action::ClaimBudget => {
                self.budget.claim(&claimant).map_err(|it| format!("{it} holds it"))?;
            }
            Action::ReleaseBudget => self.budget.release(&claimant),
            Action::Resize { revision, nodes } => self.revise(None, revision)?.set_replicas(*nodes),
            Action::ResizeGroup { stateful_set, revision, nodes } => {
                self.revise(Some(stateful_set), revision)?.set_replicas(*nodes);
            }
            Action::Fence { revision } => _ = self.revise(None, revision)?,
            Action::FenceGroup { stateful_set, revision } => {
                self.revise(Some(stateful_set), revision)?;
            }
            Action::SetCounts { counts } => self.set_counts(counts)?,
            _ => {
                self.change_cluster(action)?;
                self.reroute();
            }
        }
        Ok(())
    }

    fn revise(&mut self, name: Option<&str>, expected: &str) -> Result<&mut Group, String> {
        let name = name.and_then(|name| name.rsplit('/').next());
        let group = self.groups.iter_mut().find(|it| name.is_none_or(|name| it.set.name == name));
        let group = group.filter(|group| group.set.revision == expected);
        let group = group.ok_or("the StatefulSet has changed")?;
        group.set.revision = (expected.parse().unwrap_or(0u64) + 1).to_string();
        Ok(group)
    }

    fn set_counts(&mut self, counts: &[OperatorCount]) -> Result<(), String> {
        if counts.iter().any(|count| count.generation != self.operator.generation) {
            return Err("the resource has changed".to_owned());
        }
        self.operator.generation += 1;
        for group in &mut self.groups {
            let count = counts.iter().find(|count| count.stateful_set == group.set.name);
            group.count = count.map(|count| count.nodes).or(group.count);
        }
        self.reroute();
        Ok(())
    }

    fn change_cluster(&mut self, action: &Action) -> Result<(), String> {
        let cluster = self.cluster_mut();
        let rebalance = &mut cluster.settings.rebalance;
        let excluded = &mut cluster.settings.excluded_names;
        let indices = cluster.indices.iter_mut();
        match action {
            Action::FreezeRebalancing { found } => settings::freeze(rebalance, found),
            Action::RestoreRebalancing { found } => settings::thaw(rebalance, found),
            Action::Exclude { nodes } => settings::exclude(excluded, nodes),
            Action::RemoveExclusion { nodes, found } => {
                settings::remove_exclusion(excluded, nodes, found);
            }
            Action::HoldAllocation { indices: names } => {
                indices
                    .filter(|index| names.contains(&index.name))
                    .for_each(|it| it.allocation = Some("new_primaries".into()));
            }
            Action::RestoreAllocation { found } => {
                indices.for_each(|index| {
                    index.allocation = found.get(&index.name).unwrap_or(&index.allocation).clone()
                });
            }
            Action::SetReplicas { replicas } => {
                for index in indices {
                    let Some(&replicas) = replicas.get(&index.name) else { continue };
                    if index.write_quorum > Some(replicas + 1) {
                        return Err("invalid wait_for_active_shards".to_owned());
                    }
                    set_replicas(index, replicas);
                }
            }
            Action::CancelCopies { copies } => {
                let mut changed = cluster.indices.clone();
                copies.iter().try_for_each(|copy| cancel(&mut changed, copy))?;
                cluster.indices = changed;
            }
            _ => {}
        }
        Ok(())
    }
}

/// As the real cluster does, it drops an unassigned replica if there is one, and otherwise the
/// first that it finds.
fn set_replicas(index: &mut Index, replicas: u32) {
    index.replicas = replicas;
    for copies in index.shards.iter_mut().map(|shard| &mut shard.copies) {
        while copies.len() > replicas as usize + 1 {
            let dropped = (0..copies.len()).filter(|&at| !copies[at].primary);
            let Some(at) = dropped.min_by_key(|&at| copies[at].placement != Placement::Unassigned)
            else {
                break;
            };
            copies.remove(at);
        }
        copies.resize(replicas as usize + 1, ShardCopy::new(false, Placement::Unassigned));
    }
}

fn cancel(indices: &mut [Index], cancel: &Cancel) -> Result<(), String> {
    let refusal = || format!("cannot cancel {cancel:?}");
    let index = indices.iter_mut().find(|index| index.name == cancel.index).ok_or_else(refusal)?;
    let shard = index.shards.get_mut(cancel.shard as usize).ok_or_else(refusal)?;
    let copy = shard.copies.iter().find(|copy| copy.nodes().any(|node| node == cancel.node));
    copy.filter(|copy| cancel.primary || !copy.primary).ok_or_else(refusal)?;
    fail_copy(shard, &cancel.node);
    Ok(())
}
