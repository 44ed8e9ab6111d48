//! Benchmarks for scaling a search cluster.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use leadsman_es_scaling::snapshot::{
    Cluster, CpuFigure, Disk, Index, Node, Pod, Shard, StatefulSet,
};
use leadsman_es_scaling::{
    Action, DataSet, Plan, Replicas, ScaleDownOrder, Scaling, Snapshot, State, plan,
};

use super::growth;
use crate::scenario::Scenario;

pub(super) const BENCHES: &[Scenario] = &[Scenario::without_lab(
    "scaling-plan",
    "the planner at 1,000 nodes with 50,000 shards, and at a tenth",
    planner,
)];

const NODES: usize = 1000;
const PRIMARIES: usize = 5;
const COPIES: usize = 5;
const INDICES_PER_NODE: usize = 2;
const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

/// The two dearest looks: the one that checks and begins a shrink, and the one that chooses which
/// copies go.
fn planner() -> Result<()> {
    let mut scaling = Scaling::default();
    scaling.scale_down_threshold_duration_seconds = 0;
    scaling.scale_down_order = ScaleDownOrder::ReplicasFirst;
    scaling.max_index_replicas = Replicas(4);
    let config = DataSet::of_stateful_set("logs", "search", "default/data", scaling);
    let reconcile = |(state, snapshot): &(State, Snapshot)| plan(&config, state, snapshot, NOW);
    let deciding = |nodes| (State::default(), fleet(nodes, None));
    let trimming = |nodes| match reconcile(&deciding(nodes)).actions.pop() {
        Some(Action::Store(state)) => (*state, fleet(nodes, Some("new_primaries"))),
        _ => deciding(nodes),
    };
    let does = |plan: Plan, code| plan.actions.iter().any(|action| action.code() == code);
    ensure!(
        does(reconcile(&deciding(NODES)), "exclude")
            && does(reconcile(&trimming(NODES)), "cancel-copies"),
        "it does not shrink"
    );
    let decision = growth("deciding on a shrink, by nodes,", NODES, deciding, reconcile);
    growth("choosing the copies to drop, by nodes,", NODES, trimming, reconcile).and(decision)
}

/// Idle nodes in five zones, with 50 shard copies each.
fn fleet(nodes: usize, allocation: Option<&str>) -> Snapshot {
    let name = |position: usize| format!("data-{}", position % nodes);
    let mut cluster = Cluster::default();
    let mut set = StatefulSet::new("data", nodes as u32);
    cluster.settings.awareness.insert("zone".to_owned(), Vec::new());
    for position in 0..nodes {
        let mut node = Node::data(name(position));
        node.disk = Some(Disk::new(1 << 40, 1 << 39));
        node.attributes.insert("zone".to_owned(), (position % COPIES).to_string());
        cluster.nodes.push(node);
        set.pods.insert(
            name(position),
            Pod::ready(Timestamp::UNIX_EPOCH, Some(CpuFigure::new(10.0, NOW))),
        );
    }
    for number in 0..nodes * INDICES_PER_NODE {
        let first = |shard| (number * PRIMARIES + shard) * COPIES;
        let shards = (0..PRIMARIES)
            .map(|shard| Shard::started_on((first(shard)..first(shard + 1)).map(name), 1 << 30));
        let mut index = Index::new(format!("logs-{number:05}"), shards.collect());
        index.allocation = allocation.map(str::to_owned);
        cluster.indices.push(index);
    }
    let mut snapshot = Snapshot::of(cluster);
    snapshot.stateful_set = Some(set);
    snapshot
}
