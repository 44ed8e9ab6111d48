//! One change of size as a state machine that any process can pick up from its stored record.

mod group;
mod growth;
mod record;
mod reduction;

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use leadsman_control::{Claimant, Period};
use serde::{Deserialize, Serialize};

use self::{group::Group, growth::Growth, reduction::Reduction};
pub(crate) use self::{
    group::{Change, GroupChange},
    growth::SCHEDULING_WAIT,
};
use super::members::{Member, Members};
use crate::{
    Action, DataSet, Direction, Failure, ResizeThrough, Scaling, Wait,
    snapshot::{Cluster, Index, Owner, Snapshot, StatefulSet},
    text::{few, nodes, replicas},
};

/// A change of size that has begun and not yet ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", try_from = "record::Record")]
pub struct Operation {
    pub(crate) started: Timestamp,
    pub(crate) cluster: String,
    through: ResizeThrough,
    /// Every StatefulSet of the data set, changed or not. Never empty.
    groups: Vec<GroupChange>,
    /// The code and the sentence of the decision behind it.
    pub(crate) reason: String,
    pub(crate) explanation: String,
    pub(crate) replicas: BTreeMap<String, Change>,
    /// The index behind `mainIndexAlias` when it began.
    main_index: Option<String>,
    /// Set once it is being undone.
    pub(crate) failure: Option<Failure>,
    work: Work,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Work {
    Growth(Growth),
    Reduction(Reduction),
}

/// An operation that could begin.
pub(crate) struct Proposal {
    pub cluster: String,
    pub through: ResizeThrough,
    pub groups: Vec<GroupChange>,
    pub reason: String,
    pub explanation: String,
    pub replicas: BTreeMap<String, Change>,
}

/// What an operation is advanced by.
pub(crate) struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub members: &'a Members<'a>,
    pub claimant: &'a Claimant,
    pub main_index: Option<&'a str>,
    pub demand: Demand,
    pub now: Timestamp,
    pub overdue: bool,
    pub node_start_delay: Period,
    pub search_timeout: Period,
}

/// Whether the nodes that would stay are enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Demand {
    Met,
    /// CPU is unknown, or has been high for only a moment.
    Uncertain,
    Unmet,
}

/// What an operation does next.
pub(crate) enum Move {
    Wait(Wait),
    /// Store `intent`, apply `actions`, and then store `next`. With no `next`, the operation is
    /// over.
    Act {
        intent: Box<Operation>,
        actions: Vec<Action>,
        next: Option<Box<Operation>>,
    },
}

impl Proposal {
    pub fn nodes(&self) -> Change {
        Change::sum(&self.groups)
    }

    pub fn grows(&self) -> bool {
        self.nodes().rises() || self.replicas.values().any(|change| change.rises())
    }

    /// All that it would change, so that two with the same text are the same resize.
    pub fn changes(&self) -> String {
        let groups = self.groups.iter().filter(|group| group.nodes.from != group.nodes.to);
        let groups = groups.map(|GroupChange { stateful_set, nodes: change, .. }| {
            format!("{stateful_set} from {} to {}", change.from, nodes(change.to))
        });
        let indices = self.replicas.iter().map(|(index, change)| {
            format!("{index} from {} to {}", change.from, replicas(change.to))
        });
        groups.chain(indices).collect::<Vec<_>>().join(", ")
    }
}

impl Operation {
    /// The first move of a new operation.
    pub(crate) fn begin(proposal: Proposal, context: &Context) -> Move {
        if !proposal.grows() {
            return Reduction::begin(proposal, context);
        }
        let work = Work::Growth(Growth::begin(&proposal, context));
        Self::new(proposal, work, context).advance(context)
    }

    fn new(proposal: Proposal, work: Work, context: &Context) -> Self {
        let operation = Self {
            started: context.now,
            cluster: proposal.cluster,
            through: proposal.through,
            groups: proposal.groups,
            reason: proposal.reason,
            explanation: proposal.explanation,
            replicas: proposal.replicas,
            main_index: context.main_index.map(str::to_owned),
            failure: None,
            work,
        };
        operation.clone().with_generations_of(&operation.present_groups(context))
    }

    pub(crate) fn advance(&self, context: &Context) -> Move {
        if !context.overdue
            && let Some(wait) = self.unreadable_size(context)
        {
            return Move::Wait(wait);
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

    /// Its StatefulSet, as `namespace/name`, or the first of several.
    pub fn stateful_set(&self) -> &str {
        self.groups.first().map_or("", |group| &group.stateful_set)
    }

    /// Each of its StatefulSets.
    pub fn stateful_sets(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().map(|group| group.stateful_set.as_str())
    }

    pub(crate) fn nodes(&self) -> Change {
        Change::sum(&self.groups)
    }

    /// Whether `member` is there after the operation.
    pub(crate) fn keeps(&self, member: &Member) -> bool {
        GroupChange::keeps(&self.groups, member)
    }

    /// Whether `config` still names the cluster and the StatefulSets that it was begun on.
    pub(crate) fn is_of(&self, config: &DataSet) -> bool {
        config.cluster == self.cluster && self.has_nodes_of(config)
    }

    /// Whether `config` still names its StatefulSets, and the same way to resize them.
    pub(crate) fn has_nodes_of(&self, config: &DataSet) -> bool {
        let names = config.stateful_set_names();
        names.len() == self.groups.len()
            && self.stateful_sets().all(|name| names.contains(&name))
            && config.resize_through == self.through
    }

    /// As much of the configuration of the data set `name` as it takes to end the operation.
    pub(crate) fn data_set(&self, name: &str) -> DataSet {
        let names: Vec<_> = self.stateful_sets().collect();
        let config = DataSet::of_stateful_sets(name, &self.cluster, &names, Scaling::default());
        DataSet { resize_through: self.through, ..config }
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

    /// The same operation, to be undone. One that already is keeps its first failure.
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

    /// Writes that keep failing must not hold an operation open for ever.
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

    /// The groups whose StatefulSets still exist.
    fn present_groups<'a>(&'a self, context: &Context<'a>) -> Vec<Group<'a>> {
        self.groups.iter().filter_map(|group| group.find(context.snapshot)).collect()
    }

    /// Why a size that was read cannot be relied on.
    fn unreadable_size(&self, context: &Context) -> Option<Wait> {
        self.present_groups(context).into_iter().find_map(|group| match &group.set.owner {
            Owner::Unknown(cause) if self.through == ResizeThrough::Operator => {
                Some(Wait::OwnerUnknown { cause: cause.clone() })
            }
            _ => (self.sizes(group.set) && group.set.size_generation() < group.change.generation)
                .then_some(Wait::CatchingUp),
        })
    }

    /// Whether the size of `set` is still the operation's to change.
    fn sizes(&self, set: &StatefulSet) -> bool {
        match (&set.owner, self.through) {
            (Owner::Nobody | Owner::Unknown(_), ResizeThrough::StatefulSet) => true,
            (Owner::Operator(count), ResizeThrough::Operator) => {
                count.drains || !self.nodes().falls()
            }
            _ => false,
        }
    }

    fn with_generations_of(mut self, groups: &[Group]) -> Self {
        for change in &mut self.groups {
            let group = groups.iter().find(|group| group.set.name == change.name());
            change.generation = group.map_or(change.generation, |it| it.set.size_generation());
        }
        self
    }

    fn resize(&self, groups: &[Group]) -> Vec<Action> {
        group::resize(groups.iter().copied(), |nodes| nodes.to, self.groups.len() == 1)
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

    /// Puts back the replica counts that are still as this operation set them, where `wanted`.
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
        let Change { from, to } = self.nodes();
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
