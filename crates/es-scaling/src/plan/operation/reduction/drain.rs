//! From excluded nodes to removed ones.

use std::collections::HashSet;

use leadsman_control::Period;

use super::{Context, Demand, Group, Move, Operation, Phase, Reduction};
use crate::{
    Action, ResizeThrough, Wait,
    plan::members::{Member, joined},
    text::count,
};

const REROUTE_INTERVAL: Period = Period::seconds(30);

impl Reduction {
    pub(super) fn drain(&self, operation: &Operation, groups: &[Group], context: &Context) -> Move {
        if self.leaving.is_empty() {
            return operation.act(vec![Action::ReleaseBudget], None);
        }
        let leaving = context.members.split(|member| operation.keeps(member)).leaving;
        let drains_itself = operation.through == ResizeThrough::StatefulSet;
        if let Some(node) = self.missing(&leaving) {
            return operation.wait(Wait::LeavingNodeMissing { node }, context);
        }
        if drains_itself && let Some(next) = self.until_empty(operation, &leaving, context) {
            return next;
        }
        if let Some(wait) = not_yet_removable(groups, context) {
            return operation.wait(wait, context);
        }
        if drains_itself && let Some(next) = self.until_searches_end(operation, &leaving, context) {
            return next;
        }
        let pending: Vec<_> =
            groups.iter().copied().filter(|it| it.set.requested() > it.nodes().to).collect();
        let next = self.at(Phase::Leaving, operation).with_generations_of(&pending);
        let actions = [vec![Action::ClaimBudget], operation.resize(&pending)].concat();
        let sent = Self { lowered_at: Some(context.now), ..self.clone() };
        sent.at(Phase::Lowering, operation).act_in_time(actions, next, context)
    }

    /// `None` once the leaving nodes are excluded and hold nothing.
    fn until_empty(
        &self,
        operation: &Operation,
        leaving: &[Member],
        context: &Context,
    ) -> Option<Move> {
        let cluster = &context.snapshot.cluster;
        let excluded: HashSet<_> = cluster.settings.excluded_names.names().collect();
        if !self.leaving.iter().all(|name| excluded.contains(name.as_str())) {
            let exclude = Action::Exclude { nodes: self.leaving.clone() };
            return Some(operation.act_in_time(vec![exclude], operation.clone(), context));
        }
        // A pod that joined late, under a longer name than was excluded, could be given shards at
        // any moment.
        if let Some(stray) = joined(leaving).find(|node| !excluded.contains(node.name.as_str())) {
            let node = stray.name.clone();
            return Some(operation.wait(Wait::LeavingNodeMissing { node }, context));
        }
        let wait = copies_left(leaving, context)?;
        Some(
            self.reroute_if_stalled(&wait, operation, context)
                .unwrap_or_else(|| operation.wait(wait, context)),
        )
    }

    /// The cluster does not try a move again by itself when a snapshot that forbade it ends.
    pub(super) fn reroute_if_stalled(
        &self,
        wait: &Wait,
        operation: &Operation,
        context: &Context,
    ) -> Option<Move> {
        let is_recent = |at| (at..REROUTE_INTERVAL.after(at)).contains(&context.now);
        let is_stalled = matches!(wait, Wait::DrainStalled { .. });
        (is_stalled && !context.overdue && !self.rerouted_at.is_some_and(is_recent)).then(|| {
            // Noted first, so that a refusal is not met with a request at every reconcile.
            let asked = Self { rerouted_at: Some(context.now), ..self.clone() };
            let operation = asked.at(self.phase, operation);
            operation.act(vec![Action::Reroute], Some(operation.clone()))
        })
    }

    /// `None` once no leaving node can have a search context, or the time for them is up.
    fn until_searches_end(
        &self,
        operation: &Operation,
        leaving: &[Member],
        context: &Context,
    ) -> Option<Move> {
        let node = self.searches.first_in_doubt(leaving)?;
        let Some(emptied_at) = self.searches.emptied_at else {
            let mut emptied = self.clone();
            emptied.searches.emptied_at = Some(context.now);
            return Some(operation.act(Vec::new(), Some(emptied.at(self.phase, operation))));
        };
        let until = context.search_timeout.after(emptied_at);
        (context.now < until).then(|| operation.wait(Wait::SearchesOpen { node, until }, context))
    }

    /// The exclusion outlasts the nodes, even past the timeout: one that is about to stop must be
    /// given no shard.
    pub(super) fn see_off(
        &self,
        operation: &Operation,
        groups: &[Group],
        context: &Context,
    ) -> Move {
        nodes_leaving(groups, context).unwrap_or_else(|| {
            let finished = Operation { failure: None, ..operation.clone() };
            finished.act(vec![self.remove_exclusion(operation), Action::ReleaseBudget], None)
        })
    }
}

/// The wait for the copies on `leaving`, if there are any.
pub(super) fn copies_left(leaving: &[Member], context: &Context) -> Option<Wait> {
    let cluster = &context.snapshot.cluster;
    let names: HashSet<_> = leaving.iter().map(|member| member.name.as_str()).collect();
    let held = cluster.copies().filter(|copy| copy.nodes().any(|node| names.contains(node)));
    let held: Vec<_> = held.collect();
    let copies = count(held.len());
    if held.iter().any(|copy| copy.at_rest().is_none()) {
        return Some(Wait::Draining { copies });
    }
    cluster.indices.iter().find_map(|index| {
        let mut shards = (0..).zip(&index.shards);
        shards.find_map(|(shard, it)| {
            let is_left = |node: &str| names.contains(node);
            let copy = it.copies.iter().find(|copy| copy.at_rest().is_some_and(is_left))?;
            Some(Wait::DrainStalled {
                copies,
                index: index.name.clone(),
                shard,
                primary: copy.primary,
                node: copy.at_rest()?.to_owned(),
                cause: context.snapshot.stall_cause.clone(),
            })
        })
    })
}

fn not_yet_removable(groups: &[Group], context: &Context) -> Option<Wait> {
    let copies = count(context.snapshot.cluster.copies().filter(|copy| !copy.serves()).count());
    if copies > 0 {
        Some(Wait::ClusterNotGreen { copies })
    } else if let Some(group) = groups.iter().find(|group| group.set.is_updating) {
        Some(Wait::RollingUpdate { stateful_set: group.set.name.clone() })
    } else {
        (context.demand != Demand::Met).then_some(Wait::LoadUncertain)
    }
}

/// The wait for the nodes that `lowered` no longer count, and for their pods.
pub(super) fn nodes_leaving(lowered: &[Group], context: &Context) -> Option<Move> {
    let left_in = |group: &Group| {
        let is_leaving = |name: &str| {
            let removed = group.nodes().to..group.nodes().from;
            group.set.position(name).is_some_and(|at| removed.contains(&at))
        };
        let nodes = context.members.departing.iter().filter(|it| is_leaving(&it.name)).count();
        let pods = group.set.pods.keys().filter(|name| is_leaving(name)).count();
        if context.overdue { nodes } else { nodes.max(pods) }
    };
    let nodes = count(lowered.iter().map(left_in).sum());
    (nodes > 0).then_some(Move::Wait(Wait::NodesLeaving { nodes }))
}
