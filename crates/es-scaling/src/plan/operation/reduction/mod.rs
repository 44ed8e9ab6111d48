//! Fewer replicas, fewer nodes, or both: replicas first. Whatever is in doubt keeps the nodes.

mod drain;
mod operator;
mod searches;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use self::searches::Searches;
use super::{Context, Demand, Group, GroupChange, Move, Operation, Proposal, Work};
use crate::{
    Action, Failure, Obstacle, ResizeThrough, Wait,
    action::HELD,
    plan::{members::Member, shrink::surplus_copies},
    snapshot::{Cluster, Layered},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Reduction {
    pub phase: Phase,
    leaving: Vec<String>,
    /// Pods that had no machine when the operation began, and so need not be seen empty.
    unscheduled: BTreeSet<String>,
    /// The exclusion list as it was found.
    exclusion: Layered,
    /// `index.routing.allocation.enable` as it was found on each index that loses replicas.
    allocation: BTreeMap<String, Option<String>>,
    #[serde(default)]
    searches: Searches,
    /// When the cluster was last asked to reroute.
    #[serde(default)]
    rerouted_at: Option<Timestamp>,
    /// When a request to lower a size was last sent.
    #[serde(default)]
    lowered_at: Option<Timestamp>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Phase {
    /// Nothing has been written to the search cluster yet.
    AwaitingSearches,
    Excluding,
    Trimming,
    Draining,
    /// A request to lower a size may have been sent.
    Lowering,
    Leaving,
}

impl Reduction {
    /// The first move of a new operation.
    pub fn begin(proposal: Proposal, context: &Context) -> Move {
        let leaving = context.members.split(|it| GroupChange::keeps(&proposal.groups, it)).leaving;
        let name = |member: &Member| member.name.clone();
        let unscheduled = context.members.all().iter().filter(|member| member.is_unscheduled());
        let reduction = Self {
            phase: Phase::AwaitingSearches,
            leaving: leaving.iter().map(name).collect(),
            unscheduled: unscheduled.map(name).collect(),
            exclusion: Layered::default(),
            allocation: BTreeMap::new(),
            searches: Searches::default(),
            rerouted_at: None,
            lowered_at: None,
        };
        let operation = Operation::new(proposal, Work::Reduction(reduction.clone()), context);
        match reduction.await_searches(&operation, context) {
            Move::Wait(_) => operation.act(vec![Action::ClaimBudget], Some(operation.clone())),
            next => next,
        }
    }

    pub fn advance(&self, operation: &Operation, context: &Context) -> Move {
        let groups = operation.present_groups(context);
        if self.phase >= Phase::Lowering {
            let shrinking = groups.iter().copied().filter(|group| group.nodes().falls());
            let (lowered, pending): (Vec<_>, Vec<_>) =
                shrinking.partition(|group| group.set.requested() <= group.nodes().to);
            if self.phase == Phase::Leaving
                && !context.overdue
                && pending.iter().any(|group| !group.has_moved_on())
            {
                return Move::Wait(Wait::CatchingUp);
            }
            let is_lowered = pending.is_empty() && !lowered.is_empty();
            let next = match operation.through {
                ResizeThrough::Operator if is_lowered => {
                    self.watch_operator(operation, &lowered, context)
                }
                ResizeThrough::Operator => None,
                _ if is_lowered => Some(self.see_off(operation, &lowered, context)),
                // The exclusions of all groups end together, so those that were lowered go first.
                _ => operation.failure.as_ref().and(drain::nodes_leaving(&lowered, context)),
            };
            if let Some(next) = next {
                return next;
            }
        }
        if operation.failure.is_some() {
            return self.give_back(operation, &groups, context);
        }
        if let Some(failure) = self.reason_to_stop(operation, &groups, context) {
            return operation.undo(failure, context);
        }
        match self.phase {
            Phase::AwaitingSearches => self.await_searches(operation, context),
            Phase::Excluding => self.exclude(operation, context),
            Phase::Trimming => self.trim(operation, context),
            Phase::Draining | Phase::Lowering => self.drain(operation, &groups, context),
            Phase::Leaving => operation.undo(Failure::ChangedElsewhere, context),
        }
    }

    fn reason_to_stop(
        &self,
        operation: &Operation,
        groups: &[Group],
        context: &Context,
    ) -> Option<Failure> {
        let is_as_expected = |group: &Group| {
            let is_lowered =
                self.phase >= Phase::Lowering && group.set.requested() == group.nodes().to;
            (is_lowered || group.set.requested() == group.nodes().from)
                && operation.sizes(group.set)
        };
        // Until replicas are dropped, a leaving node counts like any other.
        let needed =
            context.members.split(|it| self.phase <= Phase::Trimming || operation.keeps(it));
        if groups.len() < operation.groups.len() || !groups.iter().all(is_as_expected) {
            Some(Failure::ChangedElsewhere)
        } else if context.snapshot.budget.holder().is_some_and(|it| it != context.claimant) {
            Some(Failure::BudgetTaken)
        } else if let Some(obstacle) = forbidden_count(operation, &context.snapshot.cluster) {
            Some(Failure::Refused(obstacle.to_string()))
        } else if context.demand == Demand::Unmet {
            Some(Failure::LoadReturned)
        } else if operation.alias_moved(context) {
            Some(Failure::AliasMoved)
        } else {
            self.missing(&needed.staying).map(Failure::NodeLost)
        }
    }

    fn missing(&self, members: &[Member]) -> Option<String> {
        let excused = |it: &Member| it.is_unscheduled() && self.unscheduled.contains(&it.name);
        let missing = members.iter().find(|member| member.node.is_none() && !excused(member));
        missing.map(|member| member.name.clone())
    }

    /// Waits while the shards are still in place, since only then does a node report its scrolls.
    /// The settings to put back are noted after the wait, in which others may change them.
    fn await_searches(&self, operation: &Operation, context: &Context) -> Move {
        let leaving = context.members.split(|member| operation.keeps(member)).leaving;
        let until = context.search_timeout.after(operation.started);
        if let Some(node) = searches::first_in_use(&leaving).filter(|_| context.now < until) {
            return operation.wait(Wait::SearchesOpen { node, until }, context);
        }
        let cluster = &context.snapshot.cluster;
        let found =
            operation.indices(cluster).map(|(it, _)| (it.name.clone(), it.allocation.clone()));
        let ready = Self {
            exclusion: cluster.settings.excluded_names.clone(),
            allocation: found.collect(),
            searches: Searches::before_the_drain(&leaving),
            ..self.clone()
        };
        ready.exclude(&ready.at(Phase::Excluding, operation), context)
    }

    /// Allocation is held first, or the cluster would start to move copies that are about to be
    /// dropped.
    fn exclude(&self, operation: &Operation, context: &Context) -> Move {
        let hold = Action::HoldAllocation { indices: self.allocation.keys().cloned().collect() };
        let exclude = Action::Exclude { nodes: self.to_exclude(operation) };
        let phase = if operation.replicas.is_empty() { Phase::Draining } else { Phase::Trimming };
        let actions = vec![Action::ClaimBudget, hold, exclude];
        operation.act_in_time(actions, self.at(phase, operation), context)
    }

    /// An operator drains in its own way, and may delete exclusions that it did not write.
    fn to_exclude(&self, operation: &Operation) -> Vec<String> {
        if operation.through == ResizeThrough::Operator { Vec::new() } else { self.leaving.clone() }
    }

    fn trim(&self, operation: &Operation, context: &Context) -> Move {
        let cluster = &*context.snapshot.cluster;
        let indices = operation.indices(cluster);
        let pending: Vec<_> = indices.filter(|(it, change)| it.replicas == change.from).collect();
        // A reading that shows the hold also shows where the copies will stay.
        if pending.iter().any(|(index, _)| index.allocation.as_deref() != Some(HELD)) {
            return self.exclude(operation, context);
        }
        let replicas = pending.iter().map(|(it, change)| (it.name.as_str(), change.to)).collect();
        let leaving = self.leaving.iter().map(String::as_str).collect();
        let cancel = Action::CancelCopies { copies: surplus_copies(cluster, &replicas, &leaving) };
        let actions = vec![cancel, operation.set_replicas(cluster), self.unhold(cluster)];
        operation.act_in_time(actions, self.at(Phase::Draining, operation), context)
    }

    fn give_back(&self, operation: &Operation, groups: &[Group], context: &Context) -> Move {
        let cluster = &context.snapshot.cluster;
        let lost_the_lock = operation.failure == Some(Failure::BudgetTaken);
        if self.phase == Phase::AwaitingSearches
            || (self.phase == Phase::Excluding && lost_the_lock)
        {
            return operation.act(vec![Action::ReleaseBudget], None);
        }
        let mut actions = Vec::new();
        let mut nodes = context.members.count();
        if self.phase >= Phase::Lowering && operation.through == ResizeThrough::Operator {
            if self.may_still_be_lowered(operation, groups, context) {
                return Move::Wait(Wait::CatchingUp);
            }
            actions = operator::raise_again(operation, groups);
            nodes = if actions.is_empty() { nodes } else { operation.nodes().from };
        } else if self.phase >= Phase::Lowering {
            let pending = groups.iter().filter(|group| group.set.replicas > group.nodes().to);
            actions.extend(pending.map(|group| group.fence(operation.groups.len() == 1)));
        }
        actions.push(self.remove_exclusion(operation));
        if self.phase <= Phase::Trimming {
            actions.push(self.unhold(cluster));
        }
        // After an alias switch the old index is on its way out, and is not worth copying again.
        if self.phase >= Phase::Trimming && operation.failure != Some(Failure::AliasMoved) {
            actions.push(operation.restore_replicas(cluster, |_, change| change.from < nodes));
        }
        actions.push(Action::ReleaseBudget);
        operation.act(actions, None)
    }

    fn unhold(&self, cluster: &Cluster) -> Action {
        let found = cluster.indices.iter().filter_map(|index| {
            let found = self.allocation.get(&index.name)?;
            // The found value too, since a reading may be older than the hold.
            let ours = index.allocation.as_deref() == Some(HELD) || index.allocation == *found;
            ours.then(|| (index.name.clone(), found.clone()))
        });
        Action::RestoreAllocation { found: found.collect() }
    }

    fn remove_exclusion(&self, operation: &Operation) -> Action {
        Action::RemoveExclusion { nodes: self.to_exclude(operation), found: self.exclusion.clone() }
    }

    fn at(&self, phase: Phase, operation: &Operation) -> Operation {
        operation.with(Work::Reduction(Self { phase, ..self.clone() }))
    }
}

/// A replica count that is yet to be set, and that a setting has come to forbid meanwhile.
fn forbidden_count(operation: &Operation, cluster: &Cluster) -> Option<Obstacle> {
    let mut pending = operation.indices(cluster).filter(|(it, change)| it.replicas != change.to);
    pending.find_map(|(index, change)| {
        Obstacle::forbidden(&index.name, change.to, cluster.settings.replica_rule(index))
    })
}
