//! More nodes, more replicas, or both: nodes first.

use leadsman_control::Period;
use serde::{Deserialize, Serialize};

use super::{Context, Group, GroupChange, Move, Operation, Proposal, Work};
use crate::{
    Action, Failure, Wait,
    plan::{members::Member, shrink::fitting_replicas},
    snapshot::{Index, Layered, Placement},
    text::count,
};

/// How long pods may be without a machine before the nodes that did join are put to use.
pub(crate) const SCHEDULING_WAIT: Period = Period::minutes(2);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Growth {
    pub phase: Phase,
    /// The rebalancing setting as it was found, if this operation freezes it.
    rebalance: Option<Layered>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Phase {
    Raising,
    Joining,
    Replicating,
}

impl Growth {
    /// Rebalancing would fill the new nodes with old copies, and the new copies would then go to
    /// the old nodes.
    pub fn begin(proposal: &Proposal, context: &Context) -> Self {
        let found = &context.snapshot.cluster.settings.rebalance;
        let freezes =
            proposal.nodes().rises() && !proposal.replicas.is_empty() && !found.is_frozen();
        Self { phase: Phase::Raising, rebalance: freezes.then(|| found.clone()) }
    }

    pub fn advance(&self, operation: &Operation, context: &Context) -> Move {
        let groups = operation.present_groups(context);
        match self.phase {
            _ if operation.failure.is_some() => self.give_up(operation, context),
            _ if operation.alias_moved(context) => operation.undo(Failure::AliasMoved, context),
            _ if groups.len() < operation.groups.len() => {
                operation.undo(Failure::ChangedElsewhere, context)
            }
            Phase::Raising => self.raise(operation, &groups, context),
            Phase::Joining => self.join(operation, &groups, context),
            Phase::Replicating => self.replicate(operation, context),
        }
    }

    fn raise(&self, operation: &Operation, groups: &[Group], context: &Context) -> Move {
        let pending: Vec<_> =
            groups.iter().copied().filter(|it| it.set.requested() != it.nodes().to).collect();
        if pending
            .iter()
            .any(|it| it.set.requested() != it.nodes().from || !operation.sizes(it.set))
        {
            return operation.undo(Failure::ChangedElsewhere, context);
        }
        let freeze = self.rebalance.clone().map(|found| Action::FreezeRebalancing { found });
        let actions = freeze.into_iter().chain(operation.resize(&pending)).collect();
        let next = self.at(Phase::Joining, operation).with_generations_of(&pending);
        operation.act_in_time(actions, next, context)
    }

    fn join(&self, operation: &Operation, groups: &[Group], context: &Context) -> Move {
        if groups.iter().any(|group| group.nodes().rises() && !group.has_moved_on()) {
            return operation.wait(Wait::CatchingUp, context);
        }
        if groups.iter().any(|group| group.set.requested() < group.nodes().to) {
            return operation.undo(Failure::ChangedElsewhere, context);
        }
        let is_new = |member: &&Member| {
            let nodes = GroupChange::of(&operation.groups, member);
            nodes.is_some_and(|nodes| (nodes.from..nodes.to).contains(&member.position))
        };
        let new = context.members.all().iter().filter(is_new);
        let asked = count(new.clone().count());
        let missing = count(new.clone().filter(|member| member.node.is_none()).count());
        let unscheduled = count(new.filter(|member| member.is_unscheduled()).count());
        let patience = if unscheduled == missing && missing < asked {
            SCHEDULING_WAIT.min(context.node_start_delay)
        } else {
            SCHEDULING_WAIT.max(context.node_start_delay)
        };
        if missing > 0 && (context.overdue || context.now < patience.after(operation.started)) {
            return operation.wait(Wait::NodesJoining { missing, unscheduled }, context);
        }
        let operation = with_replicas_for(operation, asked - missing, asked, context);
        if operation.replicas.is_empty() {
            return operation.act(self.thaw().collect(), None);
        }
        let actions = vec![operation.set_replicas(&context.snapshot.cluster)];
        operation.act_in_time(actions, self.at(Phase::Replicating, &operation), context)
    }

    fn replicate(&self, operation: &Operation, context: &Context) -> Move {
        let indices = operation.indices(&context.snapshot.cluster);
        let copies = indices.flat_map(|(index, _)| index.copies());
        match count(copies.filter(|copy| !copy.serves()).count()) {
            0 => operation.act(self.thaw().collect(), None),
            copies => operation.wait(Wait::CopiesRecovering { copies }, context),
        }
    }

    /// New pods stay, since a machine may yet come and only a drain may remove a node. Replicas
    /// that have nowhere to go are withdrawn; those that are only slow carry on.
    fn give_up(&self, operation: &Operation, context: &Context) -> Move {
        let cluster = &context.snapshot.cluster;
        let recovering =
            cluster.copies().any(|copy| matches!(copy.placement, Placement::Initializing(_)));
        let unplaced = |index: &Index, _| !recovering && index.copies().any(|copy| !copy.serves());
        let withdraw =
            (self.phase != Phase::Raising).then(|| operation.restore_replicas(cluster, unplaced));
        operation.act(self.thaw().chain(withdraw).collect(), None)
    }

    fn thaw(&self) -> impl Iterator<Item = Action> {
        self.rebalance.clone().map(|found| Action::RestoreRebalancing { found }).into_iter()
    }

    fn at(&self, phase: Phase, operation: &Operation) -> Operation {
        operation.with(Work::Growth(Self { phase, ..self.clone() }))
    }
}

/// The operation with a share of its new replicas, as `joined` is of `asked`, and only with those
/// that the nodes in the cluster have room for.
fn with_replicas_for(
    operation: &Operation,
    joined: u32,
    asked: u32,
    context: &Context,
) -> Operation {
    let cluster = &context.snapshot.cluster;
    let fitted = operation.indices(cluster).filter_map(|(index, mut change)| {
        if index.replicas == change.from {
            let added = u64::from(change.to.saturating_sub(change.from));
            if joined < asked {
                change.to = change.from + (added * u64::from(joined)).div_ceil(asked.into()) as u32;
            }
            change.to = fitting_replicas(cluster, index, change.to).ok()?;
        }
        change.rises().then(|| (index.name.clone(), change))
    });
    Operation { replicas: fitted.collect(), ..operation.clone() }
}
