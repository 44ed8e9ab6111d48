//! More nodes, more replicas, or both: nodes first.

use serde::{Deserialize, Serialize};

use super::{Action, Context, Failure, Move, Operation, Proposal, Wait, Work};
use crate::{
    snapshot::{Index, Layered, Placement, StatefulSet},
    text::count,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Growth {
    pub phase: Phase,
    /// The rebalancing setting as it was found, if this step freezes it.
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
        let freezes = proposal.nodes.rises() && !proposal.replicas.is_empty() && !found.is_frozen();
        Self { phase: Phase::Raising, rebalance: freezes.then(|| found.clone()) }
    }

    pub fn advance(&self, step: &Operation, context: &Context) -> Move {
        match (&step.failure, &context.snapshot.stateful_set, self.phase) {
            (Some(_), ..) => self.give_up(step, context),
            _ if step.alias_moved(context) => step.undo(Failure::AliasMoved, context),
            (_, None, _) => step.undo(Failure::ChangedElsewhere, context),
            (_, Some(set), Phase::Raising) => self.raise(step, set, context),
            (_, Some(set), Phase::Joining) => self.join(step, set, context),
            (_, Some(_), Phase::Replicating) => self.replicate(step, context),
        }
    }

    fn raise(&self, step: &Operation, set: &StatefulSet, context: &Context) -> Move {
        let mut next = self.at(Phase::Joining, step);
        let mut actions =
            Vec::from_iter(self.rebalance.clone().map(|found| Action::FreezeRebalancing { found }));
        if set.replicas != step.nodes.to {
            if set.replicas != step.nodes.from {
                return step.undo(Failure::ChangedElsewhere, context);
            }
            actions.push(step.resize(set));
            next.generation = set.generation;
        }
        step.act_in_time(actions, next, context)
    }

    fn join(&self, step: &Operation, set: &StatefulSet, context: &Context) -> Move {
        if step.nodes.rises() && set.generation <= step.generation {
            return step.wait(Wait::CatchingUp, context);
        }
        if set.replicas < step.nodes.to {
            return step.undo(Failure::ChangedElsewhere, context);
        }
        let new = context.members.split(step.nodes.to).0.iter().skip(step.nodes.from as usize);
        let missing: Vec<_> = new.filter(|member| member.node.is_none()).collect();
        if !missing.is_empty() {
            let unscheduled =
                count(missing.iter().filter(|member| member.is_unscheduled()).count());
            return step
                .wait(Wait::NodesJoining { missing: count(missing.len()), unscheduled }, context);
        }
        if step.replicas.is_empty() {
            return step.act(Vec::new(), None);
        }
        step.act_in_time(
            vec![step.set_replicas(&context.snapshot.cluster)],
            self.at(Phase::Replicating, step),
            context,
        )
    }

    fn replicate(&self, step: &Operation, context: &Context) -> Move {
        let copies = step.indices(&context.snapshot.cluster).flat_map(|(index, _)| index.copies());
        match count(copies.filter(|copy| !copy.serves()).count()) {
            0 => step.act(self.thaw().collect(), None),
            copies => step.wait(Wait::CopiesRecovering { copies }, context),
        }
    }

    /// New pods stay, since a machine may yet come and only a drain may remove a node. Replicas
    /// that have nowhere to go are withdrawn; those that are only slow carry on.
    fn give_up(&self, step: &Operation, context: &Context) -> Move {
        let cluster = &context.snapshot.cluster;
        let recovering =
            cluster.copies().any(|copy| matches!(copy.placement, Placement::Initializing(_)));
        let unplaced = |index: &Index, _| !recovering && index.copies().any(|copy| !copy.serves());
        let withdraw =
            (self.phase != Phase::Raising).then(|| step.restore_replicas(cluster, unplaced));
        step.act(self.thaw().chain(withdraw).collect(), None)
    }

    fn thaw(&self) -> impl Iterator<Item = Action> {
        self.rebalance.clone().map(|found| Action::RestoreRebalancing { found }).into_iter()
    }

    fn at(&self, phase: Phase, step: &Operation) -> Operation {
        step.with(Work::Growth(Self { phase, ..self.clone() }))
    }
}
