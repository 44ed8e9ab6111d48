//! What must hold of a world, whatever the planner believes. It calls none of the planner's code.

use std::collections::BTreeSet;

use leadsman_control::Controller;

use super::{
    World,
    settings::{in_force, list},
};
use crate::{
    Action,
    snapshot::{Layered, Placement, Settings, ShardCopy},
};

/// Watches a [`World`] for harm. Each check says what is wrong.
#[derive(Clone, Debug)]
pub struct Checker {
    found: Settings,
    /// Whether others have edited the exclusion list, so that only its entries can be compared.
    edited: bool,
    others_exclusions: Vec<String>,
}

impl Checker {
    /// A checker that takes the settings of `world` for other people's.
    pub fn new(world: &World) -> Self {
        let found = world.cluster.settings.clone();
        let excluded = list(in_force(&found.excluded_names));
        let others_exclusions = excluded.into_iter().map(str::to_owned).collect();
        Self { others_exclusions, edited: false, found }
    }

    /// Notes that someone else has excluded `node`.
    pub fn expect_exclusion(&mut self, node: String) {
        self.edited = true;
        self.others_exclusions.push(node);
    }

    /// What must hold just before a write.
    pub fn before(&self, action: &Action, world: &World) -> Result<(), String> {
        let is_bookkeeping = matches!(action, Action::Store(_) | Action::ReleaseBudget);
        ensure(is_bookkeeping || world.stored.step.is_some(), || {
            format!("{action:?} with no step stored")
        })?;
        let lowers = |name: Option<&str>, revision: &str, nodes: u32| {
            let set = world.groups.iter().map(|it| &it.set);
            set.filter(|set| name.is_none_or(|name| name.ends_with(&format!("/{}", set.name))))
                .any(|set| nodes < set.replicas && revision == set.revision)
        };
        let has_operator = world.groups.iter().any(|group| group.count.is_some());
        let takes_capacity = match action {
            Action::Resize { .. } | Action::ResizeGroup { .. } | Action::Exclude { .. }
                if has_operator =>
            {
                return Err(format!("{action:?} behind the operator's back"));
            }
            Action::Resize { revision, nodes } => lowers(None, revision, *nodes),
            Action::ResizeGroup { stateful_set, revision, nodes } => {
                lowers(Some(stateful_set), revision, *nodes)
            }
            Action::SetCounts { counts } => counts.iter().any(|new| {
                let group = world.groups.iter().find(|group| group.set.name == new.stateful_set);
                Some(new.nodes) < group.and_then(|group| group.count)
            }),
            Action::CancelCopies { copies } if copies.iter().any(|copy| copy.primary) => {
                return Err(format!("{action:?} cancels a primary"));
            }
            other => matches!(other, Action::Exclude { .. } | Action::CancelCopies { .. }),
        };
        ensure(has_lock(world) || !takes_capacity, || format!("{action:?} without the lock"))
    }

    /// What must hold at every moment.
    pub fn always(&self, world: &World) -> Result<(), String> {
        every_shard_is_served(world)?;
        let stranded = world.allocator.stranded.iter().map(|(.., node)| node);
        let shards = world.cluster.indices.iter().flat_map(|index| &index.shards);
        for node in shards.flat_map(|it| &it.copies).flat_map(holders).chain(stranded) {
            let mut groups = world.groups.iter();
            let is_removed = groups.any(|it| it.ordinal(node) >= Some(it.set.replicas));
            ensure(!is_removed, || format!("{node} is being removed while it holds a shard"))?;
        }
        let excluded = list(in_force(&world.cluster.settings.excluded_names));
        for node in &self.others_exclusions {
            let stands = excluded.contains(&node.as_str());
            ensure(stands, || format!("someone's exclusion of {node} is gone"))?;
        }
        if world.stored.step.is_none() { self.nothing_left_behind(world) } else { Ok(()) }
    }

    fn nothing_left_behind(&self, world: &World) -> Result<(), String> {
        let Settings { rebalance, excluded_names, .. } = &world.cluster.settings;
        let as_found = |now: &Layered, found| {
            ensure(now == found, || format!("{found:?} was left as {now:?}"))
        };
        as_found(rebalance, &self.found.rebalance)?;
        if self.edited {
            let only_theirs = list(in_force(excluded_names)) == self.others_exclusions;
            ensure(only_theirs, || format!("the exclusions were left as {excluded_names:?}"))?;
        } else {
            as_found(excluded_names, &self.found.excluded_names)?;
        }
        let held = world.cluster.indices.iter().find(|index| index.allocation.is_some());
        ensure(held.is_none(), || format!("allocation was left held on {held:?}"))?;
        let draining = world.groups.iter().find(|it| it.count.is_some_and(|n| n < it.set.replicas));
        ensure(draining.is_none(), || format!("the operator was left draining {draining:?}"))?;
        ensure(!has_lock(world), || "the lock was not released".to_owned())
    }
}

/// Only the loss of a node may leave a shard without a copy that serves.
fn every_shard_is_served(world: &World) -> Result<(), String> {
    let stranded = world.allocator.stranded.iter();
    let stranded: BTreeSet<_> = stranded.map(|(index, number, _)| (index, *number)).collect();
    for index in &world.cluster.indices {
        for (number, shard) in index.shards.iter().enumerate() {
            let serves = |copy: &ShardCopy| {
                matches!(copy.placement, Placement::Started(_) | Placement::Relocating { .. })
            };
            let is_excused = stranded.contains(&(&index.name, number));
            ensure(is_excused || shard.copies.iter().any(serves), || {
                format!("{}[{number}] has no serving copy", index.name)
            })?;
        }
    }
    Ok(())
}

fn holders(copy: &ShardCopy) -> Vec<&String> {
    match &copy.placement {
        Placement::Unassigned => Vec::new(),
        Placement::Initializing(node) | Placement::Started(node) => vec![node],
        Placement::Relocating { from, to } => vec![from, to],
    }
}

fn has_lock(world: &World) -> bool {
    let holder = world.budget.holder();
    holder.is_some_and(|it| it.controller == Controller::EsScaling && it.name == world.config.name)
}

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}
