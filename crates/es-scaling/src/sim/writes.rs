//! What the servers make of each action.

use super::{World, allocator::fail_copy};
use crate::{
    Action, Cancel,
    action::HELD,
    snapshot::{Index, Layered, Placement, ShardCopy},
};

impl World {
    /// Makes one write, or refuses it as a server would.
    pub fn apply(&mut self, action: &Action) -> Result<(), String> {
        match action {
            Action::Store(state) => self.stored.clone_from(state),
            Action::ClaimBudget => {
                self.budget.claim(&self.config.claimant()).map_err(|it| format!("{it} holds it"))?
            }
            Action::ReleaseBudget => self.budget.release(&self.config.claimant()),
            Action::Resize { revision, nodes } => {
                self.revise(revision)?;
                self.set.generation += i64::from(self.set.replicas != *nodes);
                self.set.replicas = *nodes;
            }
            Action::Fence { revision } => self.revise(revision)?,
            _ => {
                self.change_cluster(action)?;
                self.reroute();
            }
        }
        Ok(())
    }

    fn revise(&mut self, expected: &str) -> Result<(), String> {
        if self.set.revision != expected {
            return Err("the StatefulSet has changed".to_owned());
        }
        self.set.revision = (expected.parse().unwrap_or(0u64) + 1).to_string();
        Ok(())
    }

    fn change_cluster(&mut self, action: &Action) -> Result<(), String> {
        let cluster = self.cluster_mut();
        let rebalance = &mut cluster.settings.rebalance;
        let excluded = &mut cluster.settings.excluded_names;
        let edit =
            |setting: &mut Layered, edits: &dyn Fn(&Layered) -> _| setting.edit(edits(setting));
        let indices = cluster.indices.iter_mut();
        match action {
            Action::FreezeRebalancing { found } => edit(rebalance, &|now| now.freezing(found)),
            Action::RestoreRebalancing { found } => edit(rebalance, &|now| now.thawing(found)),
            Action::Exclude { nodes } => edit(excluded, &|now| now.adding(nodes)),
            Action::RemoveExclusion { nodes, found } => {
                edit(excluded, &|now| now.removing(nodes, found))
            }
            Action::HoldAllocation { indices: names } => {
                indices
                    .filter(|index| names.contains(&index.name))
                    .for_each(|it| it.allocation = Some(HELD.into()));
            }
            Action::RestoreAllocation { found } => {
                indices.for_each(|index| {
                    index.allocation = found.get(&index.name).unwrap_or(&index.allocation).clone()
                });
            }
            Action::SetReplicas { replicas } => {
                indices.for_each(|index| {
                    set_replicas(index, *replicas.get(&index.name).unwrap_or(&index.replicas))
                });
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
    // A cancelled last copy is still on its disk, and the cluster starts it again.
    let before = shard.clone();
    if fail_copy(shard, &cancel.node) {
        *shard = before;
    }
    Ok(())
}
