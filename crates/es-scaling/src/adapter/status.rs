//! What a reconcile found, and would do.

use std::{collections::BTreeMap, fmt::Display};

use jiff::Timestamp;
use leadsman_control::Period;
use serde::Serialize;

use crate::{
    Action, DataSet, Direction, Index, Operation, Outlook, Plan, ReplicaChange, Savings, Shadow,
    State,
};

/// One data set after a reconcile. It serialises as an entry of `/api/v1/recommendations`.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DataSetStatus {
    /// Its name in the configuration.
    pub name: String,
    /// The name of its search cluster.
    pub cluster: String,
    /// The median CPU use of its nodes, if known.
    pub cpu_percent: Option<f64>,
    /// That of its busiest node.
    pub busiest_cpu_percent: Option<f64>,
    /// What the busiest node should use at the recommended size, if each index's load is known.
    pub predicted_cpu_percent: Option<f64>,
    /// How full its fullest disk is.
    pub disk_used_percent: Option<f64>,
    /// The share of searches that its nodes have lately rejected.
    pub rejected_searches_percent: Option<f64>,
    /// The value of each of `signals.prometheus` that has one.
    pub signals: BTreeMap<String, f64>,
    /// The indices whose load is known, the busiest first.
    pub index_loads: Vec<IndexLoadStatus>,
    /// The nodes that it has, if known.
    pub current_nodes: Option<u32>,
    /// Which way it should move.
    pub direction: Direction,
    /// The nodes that it should have. `None` while a source is down.
    pub nodes: Option<u32>,
    /// The replicas that each index should have.
    pub index_replicas: Option<BTreeMap<String, u32>>,
    /// Those of them that are a change.
    pub replica_changes: Vec<ReplicaChange>,
    /// The code of the reason.
    pub reason: &'static str,
    /// The reason, with its numbers.
    pub explanation: String,
    /// Whether its recommendations are carried out.
    pub acting: bool,
    /// Whether someone has paused it.
    pub paused: bool,
    /// The resize under way.
    pub step: Option<OperationStatus>,
    /// Why the recommendation is not begun, or what the resize waits for.
    pub waiting: Option<Note>,
    /// Why a person is needed.
    pub stuck: Option<Note>,
    /// What else people should see to.
    pub warnings: Vec<Note>,
    /// The writes that come next, or would if the job acted.
    pub next: Vec<String>,
    /// How it would have gone by following the advice, since this process began to watch it.
    pub shadow: Option<ShadowStatus>,
    /// The CPU percentage above which nodes are added.
    #[serde(skip)]
    pub cpu_ceiling: f64,
    /// The CPU of all nodes together, in fully busy nodes.
    #[serde(skip)]
    pub load: Option<f64>,
    /// How much history the forecast has, and what it expects.
    #[serde(skip)]
    pub(super) forecast: Option<(Period, Option<Outlook>)>,
    /// Up to a day of reconciles, oldest first, thinned to at most 720.
    #[serde(skip)]
    pub recent: Vec<Point>,
}

/// What an index costs its data set, in fully busy nodes.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct IndexLoadStatus {
    /// The index.
    pub name: String,
    /// Its primary shards.
    pub primaries: u32,
    /// Its replicas now.
    pub replicas: u32,
    /// The replicas that it should have.
    pub recommended_replicas: u32,
    /// Its searches, on all its copies together.
    pub search_load: f64,
    /// Its writes, on one copy of all its shards.
    pub indexing_load: f64,
}

/// A data set's [`Shadow`].
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ShadowStatus {
    /// The nodes that it would have now.
    pub nodes: u32,
    /// The totals so far.
    #[serde(flatten)]
    pub savings: Savings,
    /// The data set's `nodePricePerHour`.
    pub node_price_per_hour: Option<f64>,
}

/// A resize under way.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OperationStatus {
    /// How far it has come.
    pub phase: &'static str,
    /// When it began.
    pub started: Timestamp,
}

/// A wait, a warning or a failure.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// Its code.
    pub reason: &'static str,
    /// A sentence for people.
    pub explanation: String,
}

/// One reconcile, for a chart.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Point {
    /// When it was.
    pub time: Timestamp,
    /// The median CPU use.
    pub cpu_percent: Option<f64>,
    /// The nodes that there were.
    pub nodes: Option<u32>,
    /// The nodes that there should have been.
    pub recommended_nodes: Option<u32>,
    /// The nodes that following the advice would have led to.
    pub shadow_nodes: Option<u32>,
}

impl ShadowStatus {
    pub(super) fn of(config: &DataSet, shadow: &Shadow) -> Option<Self> {
        Some(Self {
            nodes: shadow.nodes()?.0,
            savings: shadow.savings(),
            node_price_per_hour: config.node_price_per_hour,
        })
    }
}

impl Note {
    pub(super) fn new(reason: &'static str, explanation: impl Display) -> Self {
        Self { reason, explanation: explanation.to_string() }
    }
}

impl IndexLoadStatus {
    /// What it costs all nodes together.
    pub fn total(&self) -> f64 {
        self.search_load + self.indexing_load * (f64::from(self.replicas) + 1.0)
    }
}

impl DataSetStatus {
    /// The few indices that take a hundredth of a node or more, for people.
    pub fn busiest_indices(&self) -> &[IndexLoadStatus] {
        let count = self.index_loads.partition_point(|index| index.total() >= 0.01);
        &self.index_loads[..count.min(5)]
    }

    /// `state` is the one after whatever was applied of `plan`. A resize shows from its first plan
    /// to its last.
    pub(super) fn planned(config: &DataSet, plan: &Plan, state: &State) -> Self {
        let state = if state.step().is_some() { state } else { &plan.state };
        let advice = &plan.recommendation;
        let changes = plan.actions.iter().filter(|action| action.changes_the_cluster());
        let situation = &plan.situation;
        let after = |it: &Index| advice.index_replicas.get(&it.name).map_or(it.replicas, |to| *to);
        let changed = situation.indices.iter().filter(|index| after(index) != index.replicas);
        let load = |index: &Index| {
            Some(IndexLoadStatus {
                search_load: index.search_load?,
                indexing_load: index.indexing_load?,
                name: index.name.clone(),
                primaries: index.primaries,
                replicas: index.replicas.0,
                recommended_replicas: after(index).0,
            })
        };
        let mut index_loads: Vec<_> = situation.indices.iter().filter_map(load).collect();
        index_loads.sort_by(|a, b| b.total().total_cmp(&a.total()));
        Self {
            cpu_percent: plan.cpu_percent,
            busiest_cpu_percent: plan.busiest_cpu_percent,
            predicted_cpu_percent: plan.predicted_cpu_percent,
            disk_used_percent: situation.disk_used_percent,
            rejected_searches_percent: situation.rejected_searches_percent,
            signals: situation.signals.clone(),
            index_loads,
            replica_changes: changed
                .map(|it| ReplicaChange {
                    index: it.name.clone(),
                    from: it.replicas,
                    to: after(it),
                })
                .collect(),
            current_nodes: Some(plan.current_nodes.0),
            direction: advice.direction,
            nodes: Some(advice.nodes.0),
            index_replicas: Some(
                advice
                    .index_replicas
                    .iter()
                    .map(|(index, count)| (index.clone(), count.0))
                    .collect(),
            ),
            waiting: plan.wait.as_ref().map(|wait| Note::new(wait.code(), wait)),
            stuck: plan.stuck.as_ref().map(|failure| Note::new(failure.code(), failure)),
            warnings: plan
                .warnings
                .iter()
                .map(|warning| Note::new(warning.code(), warning))
                .collect(),
            next: changes.map(Action::to_string).collect(),
            ..Self::unknown(config, state, Note::new(advice.reason, &advice.explanation))
        }
    }

    /// A status that recommends nothing, because of `cause`.
    pub(super) fn unknown(config: &DataSet, state: &State, cause: Note) -> Self {
        Self {
            name: config.name.clone(),
            cluster: config.cluster.clone(),
            cpu_percent: None,
            busiest_cpu_percent: None,
            predicted_cpu_percent: None,
            disk_used_percent: None,
            rejected_searches_percent: None,
            signals: BTreeMap::new(),
            index_loads: Vec::new(),
            replica_changes: Vec::new(),
            current_nodes: None,
            direction: Direction::None,
            nodes: None,
            index_replicas: None,
            reason: cause.reason,
            explanation: cause.explanation,
            acting: false,
            paused: false,
            step: state.step().map(|step: &Operation| OperationStatus {
                phase: step.phase(),
                started: step.started(),
            }),
            waiting: None,
            stuck: None,
            warnings: Vec::new(),
            next: Vec::new(),
            shadow: None,
            cpu_ceiling: config.scaling.cpu_ceiling(),
            load: state.advisor().load(),
            forecast: state
                .advisor()
                .history()
                .map(|history| (history.length(), state.advisor().outlook())),
            recent: Vec::new(),
        }
    }
}
