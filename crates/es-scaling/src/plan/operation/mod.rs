//! One change of size as a state machine that any process can pick up from its stored record.

mod growth;
mod reduction;

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use leadsman_control::Claimant;
use serde::{Deserialize, Serialize};

use self::{growth::Growth, reduction::Reduction};
use super::members::Members;
use crate::{
    Action, DataSet, Direction, Failure, Scaling, Wait,
    action::HELD,
    snapshot::{Cluster, Index, Snapshot, StatefulSet},
    text::{few, nodes},
};

/// A change of size that has begun and not yet ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Operation {
    pub(crate) started: Timestamp,
    pub(crate) cluster: String,
    pub(crate) stateful_set: String,
    /// The code and the sentence of the decision behind it.
    pub(crate) reason: String,
    pub(crate) explanation: String,
    pub(crate) nodes: Change,
    pub(crate) replicas: BTreeMap<String, Change>,
    /// The index behind `mainIndexAlias` when it began.
    pub(crate) main_index: Option<String>,
    /// The StatefulSet's generation before this step resized it, by which a stale read is known.
    generation: i64,
    /// Set once the step is being undone.
    pub(crate) failure: Option<Failure>,
    work: Work,
}

/// A count before and after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub from: u32,
    pub to: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Work {
    Growth(Growth),
    Reduction(Reduction),
}

/// A step that could begin.
pub(crate) struct Proposal {
    pub cluster: String,
    pub stateful_set: String,
    pub reason: String,
    pub explanation: String,
    pub nodes: Change,
    pub replicas: BTreeMap<String, Change>,
}

/// What a step is advanced by.
pub(crate) struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub members: &'a Members<'a>,
    pub claimant: &'a Claimant,
    pub main_index: Option<&'a str>,
    pub demand: Demand,
    pub now: Timestamp,
    pub overdue: bool,
}

/// Whether the nodes that would stay are enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Demand {
    Met,
    /// CPU is unknown, or has been high for only a moment.
    Uncertain,
    Unmet,
}

/// What a step does next.
pub(crate) enum Move {
    Wait(Wait),
    /// Store `intent`, apply `actions`, and then store `next`. With no `next`, the step is over.
    Act {
        intent: Box<Operation>,
        actions: Vec<Action>,
        next: Option<Box<Operation>>,
    },
}

impl Proposal {
    pub fn grows(&self) -> bool {
        self.nodes.rises() || self.replicas.values().any(|change| change.rises())
    }

    /// A step only adds or only takes away. Of a proposal that does both, the rest is left to a
    /// later decision.
    pub fn without_reductions(mut self) -> Self {
        self.nodes.to = self.nodes.to.max(self.nodes.from);
        self.replicas.retain(|_, change| change.rises());
        self
    }
}

impl Change {
    fn rises(self) -> bool {
        self.to > self.from
    }
}

impl Operation {
    pub(crate) fn begin(proposal: Proposal, context: &Context) -> Self {
        let work = if proposal.grows() {
            Work::Growth(Growth::begin(&proposal, context))
        } else {
            Work::Reduction(Reduction::begin(&proposal, context))
        };
        Self {
            started: context.now,
            cluster: proposal.cluster,
            stateful_set: proposal.stateful_set,
            reason: proposal.reason,
            explanation: proposal.explanation,
            nodes: proposal.nodes,
            replicas: proposal.replicas,
            main_index: context.main_index.map(str::to_owned),
            generation: context.snapshot.stateful_set.as_ref().map_or(0, |set| set.generation),
            failure: None,
            work,
        }
    }

    pub(crate) fn advance(&self, context: &Context) -> Move {
        let stale = context
            .snapshot
            .stateful_set
            .as_ref()
            .is_some_and(|set| set.generation < self.generation);
        if stale && !context.overdue {
            return Move::Wait(Wait::CatchingUp);
        }
        match &self.work {
            Work::Growth(growth) => growth.advance(self, context),
            Work::Reduction(reduction) => reduction.advance(self, context),
        }
    }

    /// When it began.
    pub fn started(&self) -> Timestamp {
        self.started
    }

    /// The name of its search cluster in the configuration.
    pub fn cluster(&self) -> &str {
        &self.cluster
    }

    /// Its StatefulSet, as `namespace/name`.
    pub fn stateful_set(&self) -> &str {
        &self.stateful_set
    }

    /// Whether `config` still names the cluster and the StatefulSet that it was begun on.
    pub(crate) fn is_of(&self, config: &DataSet) -> bool {
        config.cluster == self.cluster && config.stateful_set.as_ref() == Some(&self.stateful_set)
    }

    /// As much of the configuration of the data set `name` as it takes to end the operation.
    pub(crate) fn data_set(&self, name: &str) -> DataSet {
        DataSet::of_stateful_set(name, &self.cluster, &self.stateful_set, Scaling::default())
    }

    /// Whether it adds nodes or replicas, or takes them away.
    pub fn direction(&self) -> Direction {
        if self.grows() { Direction::Up } else { Direction::Down }
    }

    pub(crate) fn grows(&self) -> bool {
        matches!(self.work, Work::Growth(_))
    }

    /// How far it has come, as a word for metrics and JSON.
    pub fn phase(&self) -> &'static str {
        match &self.work {
            _ if self.failure.is_some() => "undoing",
            Work::Growth(growth) => growth.phase.into(),
            Work::Reduction(reduction) => reduction.phase.into(),
        }
    }

    pub(crate) fn awaits_nodes(&self) -> bool {
        matches!(&self.work, Work::Growth(growth) if growth.phase == growth::Phase::Joining)
    }

    /// The same step, to be undone. One that already is keeps its first failure.
    pub(crate) fn given_up(&self, failure: Failure) -> Self {
        Self { failure: self.failure.clone().or(Some(failure)), ..self.clone() }
    }

    fn with(&self, work: Work) -> Self {
        Self { work, ..self.clone() }
    }

    fn undo(&self, failure: Failure, context: &Context) -> Move {
        self.given_up(failure).advance(context)
    }

    fn wait(&self, wait: Wait, context: &Context) -> Move {
        if context.overdue {
            self.undo(Failure::TimedOut(wait.to_string()), context)
        } else {
            Move::Wait(wait)
        }
    }

    /// Writes that keep failing must not hold a step open for ever.
    fn act_in_time(&self, actions: Vec<Action>, next: Self, context: &Context) -> Move {
        match actions.iter().rfind(|action| !action.is_empty()) {
            Some(action) if context.overdue => {
                self.undo(Failure::TimedOut(format!("Not done: {action}.")), context)
            }
            _ => self.act(actions, Some(next)),
        }
    }

    fn act(&self, mut actions: Vec<Action>, next: Option<Self>) -> Move {
        actions.retain(|action| !action.is_empty());
        Move::Act { intent: Box::new(self.clone()), actions, next: next.map(Box::new) }
    }

    fn resize(&self, set: &StatefulSet) -> Action {
        Action::Resize { revision: set.revision.clone(), nodes: self.nodes.to }
    }

    /// The indices that it changes and that still exist.
    fn indices<'a>(&'a self, cluster: &'a Cluster) -> impl Iterator<Item = (&'a Index, Change)> {
        cluster.indices.iter().filter_map(|index| Some((index, *self.replicas.get(&index.name)?)))
    }

    /// Changes the replica counts that are still as they were found.
    fn set_replicas(&self, cluster: &Cluster) -> Action {
        let untouched =
            self.indices(cluster).filter(|(index, change)| index.replicas == change.from);
        Action::SetReplicas {
            replicas: untouched.map(|(index, change)| (index.name.clone(), change.to)).collect(),
        }
    }

    /// Puts back the replica counts that are still as this step set them, where `wanted`.
    fn restore_replicas(
        &self,
        cluster: &Cluster,
        wanted: impl Fn(&Index, Change) -> bool,
    ) -> Action {
        let ours = self
            .indices(cluster)
            .filter(|&(index, change)| index.replicas == change.to && wanted(index, change));
        Action::SetReplicas {
            replicas: ours.map(|(index, change)| (index.name.clone(), change.from)).collect(),
        }
    }

    fn alias_moved(&self, context: &Context) -> bool {
        self.main_index.is_some() && self.main_index.as_deref() != context.main_index
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Change { from, to } = self.nodes;
        let replicas = few(self
            .replicas
            .iter()
            .map(|(index, Change { from, to })| format!("{index} {from} to {to}")));
        match (from == to, self.replicas.is_empty()) {
            (true, _) => write!(f, "{} in replicas ({replicas})", self.direction()),
            (false, true) => write!(f, "from {from} to {}", nodes(to)),
            (false, false) => write!(f, "from {from} to {} (replicas: {replicas})", nodes(to)),
        }
    }
}
