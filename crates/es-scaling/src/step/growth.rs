//! More nodes, more replicas, or both: nodes first.

use serde::{Deserialize, Serialize};

use super::{Action, Failure, Move, Proposal, Scene, Step, Wait, Work};
use crate::{
    count,
    snapshot::{Index, Layered, Placement, StatefulSet},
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
    pub fn begin(proposal: &Proposal, scene: &Scene) -> Self {
        let found = &scene.snapshot.cluster.settings.rebalance;
        let freezes = proposal.nodes.rises() && !proposal.replicas.is_empty() && !found.is_frozen();
        Self { phase: Phase::Raising, rebalance: freezes.then(|| found.clone()) }
    }

    pub fn advance(&self, step: &Step, scene: &Scene) -> Move {
        match (&step.failure, &scene.snapshot.stateful_set, self.phase) {
            (Some(_), ..) => self.give_up(step, scene),
            _ if step.alias_moved(scene) => step.undo(Failure::AliasMoved, scene),
            (_, None, _) => step.undo(Failure::ChangedElsewhere, scene),
            (_, Some(set), Phase::Raising) => self.raise(step, set, scene),
            (_, Some(set), Phase::Joining) => self.join(step, set, scene),
            (_, Some(_), Phase::Replicating) => self.replicate(step, scene),
        }
    }

    fn raise(&self, step: &Step, set: &StatefulSet, scene: &Scene) -> Move {
        let mut next = self.at(Phase::Joining, step);
        let mut actions =
            Vec::from_iter(self.rebalance.clone().map(|found| Action::FreezeRebalancing { found }));
        if set.replicas != step.nodes.to {
            if set.replicas != step.nodes.from {
                return step.undo(Failure::ChangedElsewhere, scene);
            }
            actions.push(step.resize(set));
            next.generation = set.generation;
        }
        step.act_in_time(actions, next, scene)
    }

    fn join(&self, step: &Step, set: &StatefulSet, scene: &Scene) -> Move {
        if step.nodes.rises() && set.generation <= step.generation {
            return step.wait(Wait::CatchingUp, scene);
        }
        if set.replicas < step.nodes.to {
            return step.undo(Failure::ChangedElsewhere, scene);
        }
        let new = scene.members.split(step.nodes.to).0.iter().skip(step.nodes.from as usize);
        let missing: Vec<_> = new.filter(|member| member.node.is_none()).collect();
        if !missing.is_empty() {
            let unscheduled =
                count(missing.iter().filter(|member| member.is_unscheduled()).count());
            return step
                .wait(Wait::NodesJoining { missing: count(missing.len()), unscheduled }, scene);
        }
        if step.replicas.is_empty() {
            return step.act(Vec::new(), None);
        }
        step.act_in_time(
            vec![step.set_replicas(&scene.snapshot.cluster)],
            self.at(Phase::Replicating, step),
            scene,
        )
    }

    fn replicate(&self, step: &Step, scene: &Scene) -> Move {
        let copies = step.indices(&scene.snapshot.cluster).flat_map(|(index, _)| index.copies());
        match count(copies.filter(|copy| !copy.serves()).count()) {
            0 => step.act(self.thaw().collect(), None),
            copies => step.wait(Wait::CopiesRecovering { copies }, scene),
        }
    }

    /// New pods stay, since a machine may yet come and only a drain may remove a node. Replicas
    /// that have nowhere to go are withdrawn; those that are only slow carry on.
    fn give_up(&self, step: &Step, scene: &Scene) -> Move {
        let cluster = &scene.snapshot.cluster;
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

    fn at(&self, phase: Phase, step: &Step) -> Step {
        step.with(Work::Growth(Self { phase, ..self.clone() }))
    }
}
