//! Fewer replicas, fewer nodes, or both: replicas first. Whatever is in doubt keeps the nodes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::{Action, Context, Demand, Failure, HELD, Move, Operation, Proposal, Wait, Work};
use crate::{
    plan::members::{Member, joined},
    plan::shrink::surplus_copies,
    snapshot::{Cluster, Layered, Owner, StatefulSet},
    text::count,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Reduction {
    pub phase: Phase,
    leaving: Vec<String>,
    /// Pods that had no machine when the step began, and so need not be seen empty.
    unscheduled: BTreeSet<String>,
    /// The exclusion list as it was found.
    exclusion: Layered,
    /// `index.routing.allocation.enable` as it was found on each index that loses replicas.
    allocation: BTreeMap<String, Option<String>>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Phase {
    Excluding,
    Trimming,
    Draining,
    /// A request to lower the StatefulSet may have been sent.
    Lowering,
    Leaving,
}

impl Reduction {
    pub fn begin(proposal: &Proposal, context: &Context) -> Self {
        let cluster = &context.snapshot.cluster;
        let name = |member: &Member| member.name.clone();
        let trimmed =
            cluster.indices.iter().filter(|index| proposal.replicas.contains_key(&index.name));
        Self {
            phase: Phase::Excluding,
            leaving: context.members.split(proposal.nodes.to).1.iter().map(name).collect(),
            unscheduled: context
                .members
                .all()
                .iter()
                .filter(|member| member.is_unscheduled())
                .map(name)
                .collect(),
            exclusion: cluster.settings.excluded_names.clone(),
            allocation: trimmed
                .map(|index| (index.name.clone(), index.allocation.clone()))
                .collect(),
        }
    }

    pub fn advance(&self, step: &Operation, context: &Context) -> Move {
        let set = context.snapshot.stateful_set.as_ref();
        if let Some(set) = set.filter(|_| self.phase >= Phase::Lowering) {
            if set.replicas <= step.nodes.to {
                return self.see_off(step, set, context);
            }
            if self.phase == Phase::Leaving
                && step.failure.is_none()
                && set.generation <= step.generation
            {
                return step.wait(Wait::CatchingUp, context);
            }
        }
        if step.failure.is_some() {
            return self.give_back(step, context);
        }
        let Some(set) = set else { return step.undo(Failure::ChangedElsewhere, context) };
        if let Some(failure) = self.reason_to_stop(step, set, context) {
            return step.undo(failure, context);
        }
        match self.phase {
            Phase::Excluding => self.exclude(step, context),
            Phase::Trimming => self.trim(step, context),
            Phase::Draining | Phase::Lowering => self.drain(step, set, context),
            Phase::Leaving => step.undo(Failure::ChangedElsewhere, context),
        }
    }

    fn reason_to_stop(
        &self,
        step: &Operation,
        set: &StatefulSet,
        context: &Context,
    ) -> Option<Failure> {
        // Until replicas are dropped, a leaving node counts like any other.
        let needed = context
            .members
            .split(if self.phase <= Phase::Trimming { step.nodes.from } else { step.nodes.to })
            .0;
        if set.replicas != step.nodes.from || matches!(set.owner, Owner::Other(_)) {
            Some(Failure::ChangedElsewhere)
        } else if context.snapshot.budget.holder().is_some_and(|holder| holder != context.claimant)
        {
            Some(Failure::BudgetTaken)
        } else if context.demand == Demand::Unmet {
            Some(Failure::LoadReturned)
        } else if step.alias_moved(context) {
            Some(Failure::AliasMoved)
        } else {
            self.missing(needed).map(Failure::NodeLost)
        }
    }

    fn missing(&self, members: &[Member]) -> Option<String> {
        let excused =
            |member: &Member| member.is_unscheduled() && self.unscheduled.contains(&member.name);
        members
            .iter()
            .find(|member| member.node.is_none() && !excused(member))
            .map(|member| member.name.clone())
    }

    /// The hold comes first, or the cluster would start to move copies that are about to be
    /// dropped.
    fn exclude(&self, step: &Operation, context: &Context) -> Move {
        let hold = Action::HoldAllocation { indices: self.allocation.keys().cloned().collect() };
        let actions =
            vec![Action::ClaimBudget, hold, Action::Exclude { nodes: self.leaving.clone() }];
        let phase = if step.replicas.is_empty() { Phase::Draining } else { Phase::Trimming };
        step.act_in_time(actions, self.at(phase, step), context)
    }

    fn trim(&self, step: &Operation, context: &Context) -> Move {
        let cluster = &*context.snapshot.cluster;
        let pending: Vec<_> =
            step.indices(cluster).filter(|(index, change)| index.replicas == change.from).collect();
        // A look that shows the hold also shows where the copies will stay.
        if pending.iter().any(|(index, _)| index.allocation.as_deref() != Some(HELD)) {
            return self.exclude(step, context);
        }
        let replicas =
            pending.iter().map(|(index, change)| (index.name.as_str(), change.to)).collect();
        let copies =
            surplus_copies(cluster, &replicas, &self.leaving.iter().map(String::as_str).collect());
        let actions =
            vec![Action::CancelCopies { copies }, step.set_replicas(cluster), self.unhold(cluster)];
        step.act_in_time(actions, self.at(Phase::Draining, step), context)
    }

    fn drain(&self, step: &Operation, set: &StatefulSet, context: &Context) -> Move {
        if self.leaving.is_empty() {
            return step.act(vec![Action::ReleaseBudget], None);
        }
        let excluded: HashSet<_> =
            context.snapshot.cluster.settings.excluded_names.names().collect();
        if !self.leaving.iter().all(|name| excluded.contains(name.as_str())) {
            return step.act_in_time(
                vec![Action::Exclude { nodes: self.leaving.clone() }],
                step.clone(),
                context,
            );
        }
        if let Some(wait) = self.not_yet_removable(step, &excluded, context) {
            return step.wait(wait, context);
        }
        let next = Operation { generation: set.generation, ..self.at(Phase::Leaving, step) };
        let actions = vec![Action::ClaimBudget, step.resize(set)];
        self.at(Phase::Lowering, step).act_in_time(actions, next, context)
    }

    /// A crashed node holds no shard either, so empty is not enough.
    fn not_yet_removable(
        &self,
        step: &Operation,
        excluded: &HashSet<&str>,
        context: &Context,
    ) -> Option<Wait> {
        let cluster = &context.snapshot.cluster;
        let leaving = context.members.split(step.nodes.to).1;
        // A pod that joined late, under a longer name than was excluded, could be given shards at
        // any moment.
        let stray = || {
            joined(leaving)
                .find(|node| !excluded.contains(node.name.as_str()))
                .map(|n| n.name.clone())
        };
        if let Some(node) = self.missing(leaving).or_else(stray) {
            return Some(Wait::LeavingNodeMissing { node });
        }
        let leaving: HashSet<_> = leaving.iter().map(|member| member.name.as_str()).collect();
        let held =
            cluster.copies().filter(|copy| copy.nodes().any(|node| leaving.contains(node))).count();
        match (held, cluster.copies().filter(|copy| !copy.serves()).count()) {
            (0, 0) => (context.demand != Demand::Met).then_some(Wait::LoadUncertain),
            (0, copies) => Some(Wait::ClusterNotGreen { copies: count(copies) }),
            (copies, _) => Some(Wait::Draining { copies: count(copies) }),
        }
    }

    /// The exclusion outlasts the nodes, even past the timeout: one that is about to stop must be
    /// given no shard.
    fn see_off(&self, step: &Operation, set: &StatefulSet, context: &Context) -> Move {
        let is_leaving = |name: &str| {
            set.position(name).is_some_and(|at| (step.nodes.to..step.nodes.from).contains(&at))
        };
        let nodes = context.members.departing.iter().filter(|node| is_leaving(&node.name)).count();
        let pods = if context.overdue {
            0
        } else {
            set.pods.keys().filter(|name| is_leaving(name)).count()
        };
        match count(nodes.max(pods)) {
            0 => Operation { failure: None, ..step.clone() }
                .act(vec![self.remove_exclusion(), Action::ReleaseBudget], None),
            nodes => Move::Wait(Wait::NodesLeaving { nodes }),
        }
    }

    fn give_back(&self, step: &Operation, context: &Context) -> Move {
        let cluster = &context.snapshot.cluster;
        let set = context.snapshot.stateful_set.as_ref();
        if self.phase == Phase::Excluding && step.failure == Some(Failure::BudgetTaken) {
            return step.act(vec![Action::ReleaseBudget], None);
        }
        let mut actions = Vec::new();
        if let Some(set) = set.filter(|_| self.phase >= Phase::Lowering) {
            actions.push(Action::Fence { revision: set.revision.clone() });
        }
        actions.push(self.remove_exclusion());
        if self.phase <= Phase::Trimming {
            actions.push(self.unhold(cluster));
        }
        // After an alias switch the old index is on its way out, and is not worth copying again.
        if self.phase >= Phase::Trimming && step.failure != Some(Failure::AliasMoved) {
            actions.push(
                step.restore_replicas(cluster, |_, change| change.from < context.members.count()),
            );
        }
        actions.push(Action::ReleaseBudget);
        step.act(actions, None)
    }

    fn unhold(&self, cluster: &Cluster) -> Action {
        let found = cluster.indices.iter().filter_map(|index| {
            let found = self.allocation.get(&index.name)?;
            // The found value too, since a look may be older than the hold.
            let ours = index.allocation.as_deref() == Some(HELD) || index.allocation == *found;
            ours.then(|| (index.name.clone(), found.clone()))
        });
        Action::RestoreAllocation { found: found.collect() }
    }

    fn remove_exclusion(&self) -> Action {
        Action::RemoveExclusion { nodes: self.leaving.clone(), found: self.exclusion.clone() }
    }

    fn at(&self, phase: Phase, step: &Operation) -> Operation {
        step.with(Work::Reduction(Self { phase, ..self.clone() }))
    }
}
