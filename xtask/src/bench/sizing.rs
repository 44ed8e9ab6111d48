//! The benchmark for sizing by each index's load.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_es_scaling::snapshot::{Cluster, CpuFigure, Disk, Index, IndexWork, Node, Shard};
use leadsman_es_scaling::{
    DataSet, Direction, LoadMeter, Policy, Replicas, Scaling, Snapshot, State, plan,
};
use serde_json::{Map, json};

use super::growth;
use crate::scenario::Scenario;

pub(super) const BENCHES: &[Scenario] = &[Scenario::without_lab(
    "sizing-plan",
    "measuring and planning for 1,000 nodes and 5,000 indices, and for a tenth",
    planner,
)];

const NODES: usize = 1000;
const INDICES_PER_NODE: usize = 5;
const BUSY_INDICES: usize = 3;
const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

struct Estate {
    snapshot: Snapshot,
    /// The counters a minute ago, and now.
    work: [IndexWork; 2],
}

fn planner() -> Result<()> {
    let mut scaling = Scaling::default();
    scaling.policy = Policy::Target;
    scaling.max_index_replicas = Replicas(15);
    scaling.scale_down_threshold_duration_seconds = 0;
    let config = DataSet::of_nodes("products", "search", "*", scaling);
    let reconcile = |Estate { snapshot, work }: &Estate| {
        let mut meter = LoadMeter::default();
        meter.record_work(&config, snapshot, &work[0], Period::minutes(1).before(NOW));
        meter.record_work(&config, snapshot, &work[1], NOW);
        let mut snapshot = snapshot.clone();
        snapshot.measurements = meter.measurements(&config, &snapshot, NOW);
        plan(&config, &State::default(), &snapshot, NOW)
    };
    let mut outcome = Ok(());
    for (what, cpu, direction) in
        [("growth", 90.0, Direction::Up), ("a shrink", 20.0, Direction::Down)]
    {
        let plan = reconcile(&estate(NODES, cpu));
        let advice = plan.recommendation;
        ensure!(
            advice.direction == direction && plan.situation.has_loads(),
            "{}",
            advice.explanation
        );
        let what = format!("planning {what}, by nodes,");
        outcome = outcome.and(growth(&what, NODES, |nodes| estate(nodes, cpu), reconcile));
    }
    outcome
}

/// Every node holds one copy of a busy index, and every other index has a light load.
fn estate(nodes: usize, cpu: f64) -> Estate {
    let name = |position: usize| format!("data-{}", position % nodes);
    let mut cluster = Cluster::default();
    for position in 0..nodes {
        let mut node = Node::data(name(position));
        node.disk = Some(Disk::new(1 << 40, 15 << 36));
        node.cpu = Some(CpuFigure::new(cpu, NOW));
        cluster.nodes.push(node);
    }
    let mut millis = Vec::new();
    let mut position = 0;
    for number in 0..nodes * INDICES_PER_NODE {
        let primaries = match number {
            0 => nodes / 4,
            _ if number < BUSY_INDICES => nodes / 8,
            _ => 2,
        };
        let shard = |_| {
            position += 2;
            Shard::started_on([name(position - 2), name(position - 1)], 1 << 30)
        };
        let shards = (0..primaries).map(shard).collect();
        cluster.indices.push(Index::new(format!("index-{number:05}"), shards));
        millis.push(primaries * if number < BUSY_INDICES { 120_000 } else { 100 + number % 100 });
    }
    let work = [0, 1].map(|minutes| {
        let counters = cluster.indices.iter().zip(&millis).map(|(index, millis)| {
            let search = json!({"query_time_in_millis": minutes * millis});
            (index.name.clone(), json!({"total": {"search": search}}))
        });
        let reply = json!({"_shards": {"failed": 0}, "indices": Map::from_iter(counters)});
        serde_json::from_value(reply).expect("it has the reply's shape")
    });
    Estate { snapshot: Snapshot::of(cluster), work }
}
