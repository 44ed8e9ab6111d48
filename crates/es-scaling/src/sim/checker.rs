//! What must hold of a world, whatever the planner believes.

use super::World;
use crate::{
    Action,
    snapshot::{Layered, Settings},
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
        Self {
            others_exclusions: found.excluded_names.names().map(str::to_owned).collect(),
            edited: false,
            found,
        }
    }

    /// Notes that someone else has excluded `node`.
    pub fn expect_exclusion(&mut self, node: String) {
        self.edited = true;
        self.others_exclusions.push(node);
    }

    /// What must hold just before a write.
    pub fn before(&self, action: &Action, world: &World) -> Result<(), String> {
        let is_bookkeeping = matches!(action, Action::Store(_) | Action::ReleaseBudget);
        ensure(is_bookkeeping || world.stored.step().is_some(), || {
            format!("{action:?} with no step stored")
        })?;
        let takes_capacity = match action {
            Action::Resize { nodes, revision } => {
                *nodes < world.set.replicas && *revision == world.set.revision
            }
            other => matches!(other, Action::Exclude { .. } | Action::CancelCopies { .. }),
        };
        let has_budget = world.budget.holder() == Some(&world.config.claimant());
        ensure(has_budget || !takes_capacity, || format!("{action:?} without the budget"))
    }

    /// What must hold at every moment.
    pub fn always(&self, world: &World) -> Result<(), String> {
        let stranded = world.allocator.stranded.iter().map(|(.., node)| node.as_str());
        for node in world.cluster.copies().flat_map(|copy| copy.nodes()).chain(stranded) {
            let kept =
                world.set.position(node).is_none_or(|position| position < world.set.replicas);
            ensure(kept, || format!("{node} is being removed while it holds a shard"))?;
        }
        let excluded = &world.cluster.settings.excluded_names;
        for node in &self.others_exclusions {
            ensure(excluded.names().any(|name| name == node), || {
                format!("someone's exclusion of {node} is gone")
            })?;
        }
        if world.stored.step().is_none() { self.nothing_left_behind(world) } else { Ok(()) }
    }

    fn nothing_left_behind(&self, world: &World) -> Result<(), String> {
        let Settings { rebalance, excluded_names, .. } = &world.cluster.settings;
        let as_found = |now: &Layered, found| {
            ensure(now == found, || format!("{found:?} was left as {now:?}"))
        };
        as_found(rebalance, &self.found.rebalance)?;
        if self.edited {
            let only_theirs =
                excluded_names.names().eq(self.others_exclusions.iter().map(String::as_str));
            ensure(only_theirs, || format!("the exclusions were left as {excluded_names:?}"))?;
        } else {
            as_found(excluded_names, &self.found.excluded_names)?;
        }
        let held = world.cluster.indices.iter().find(|index| index.allocation.is_some());
        ensure(held.is_none(), || format!("allocation was left held on {held:?}"))?;
        ensure(world.budget.holder() != Some(&world.config.claimant()), || {
            "the budget was not released".to_owned()
        })
    }
}

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}
