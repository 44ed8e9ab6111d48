use serde_json::json;

use super::*;
use crate::{
    Scaling,
    snapshot::{Cluster, CpuFigure, Node, Shard},
};

/// Four nodes that use 5% for nothing. `products` is on the first two, and `logs` on the middle
/// two. A second of searching costs a quarter of a node, and one of writing a tenth.
struct Site {
    meter: LoadMeter,
    config: DataSet,
    now: Timestamp,
    products_on: [usize; 2],
    search_millis: f64,
    write_millis: f64,
}

impl Site {
    fn new() -> Self {
        Self {
            meter: LoadMeter::default(),
            config: DataSet::of_nodes("a", "a", "*", Scaling::default()),
            now: Timestamp::UNIX_EPOCH,
            products_on: [0, 1],
            search_millis: 0.0,
            write_millis: 0.0,
        }
    }

    fn snapshot(&self, search: f64, indexing: f64) -> Snapshot {
        let name = |number: usize| format!("node-{number}");
        let mut cluster = Cluster::default();
        for number in 0..4 {
            let searched = f64::from(self.products_on.contains(&number)) * search / 2.0;
            let written = f64::from([1, 2].contains(&number)) * indexing;
            let mut node = Node::data(name(number));
            node.cpu = Some(CpuFigure::new(100.0 * (0.05 + searched + written), self.now));
            node.attributes.insert("_id".to_owned(), name(number));
            cluster.nodes.push(node);
        }
        for (index, nodes) in [("products", self.products_on), ("logs", [1, 2]), ("idle", [0, 3])] {
            let shards = vec![Shard::started_on(nodes.map(name), 0)];
            cluster.indices.push(snapshot::Index::new(index, shards));
        }
        Snapshot::of(cluster)
    }

    /// A minute under these loads, in fully busy nodes.
    fn minute(&mut self, search: f64, indexing: f64) -> Measurements {
        self.now = Period::minutes(1).after(self.now);
        self.search_millis += 60_000.0 * search / 0.25;
        self.write_millis += 60_000.0 * 2.0 * indexing / 0.1;
        let reply = json!({"_shards": {"failed": 0}, "indices": {
            "products": {"total": {"search": {"query_time_in_millis": self.search_millis as u64}}},
            "logs": {"total": {"indexing": {"index_time_in_millis": self.write_millis as u64}}},
            "idle": {"total": {}},
        }});
        let snapshot = self.snapshot(search, indexing);
        let work = serde_json::from_value(reply).unwrap();
        self.meter.record_work(&self.config, &snapshot, &work, self.now);
        self.meter.measurements(&self.config, &snapshot, self.now)
    }
}

#[track_caller]
fn assert_near(measured: &Measurements, search: f64, indexing: f64) {
    let loads = &measured.index_loads;
    assert!((loads["products"].search - search).abs() < 0.04, "{loads:?}");
    assert!((loads["logs"].indexing - indexing).abs() < 0.02, "{loads:?}");
    assert_eq!(loads["idle"], IndexLoad::new(0.0, 0.0));
}

#[test]
fn two_readings_tell_searches_from_writes_and_from_the_nodes_own_use() {
    let mut site = Site::new();
    let first = site.minute(0.8, 0.3);
    assert!(first.awaits_loads && first.index_loads.is_empty());
    assert_near(&site.minute(0.8, 0.3), 0.8, 0.3);
}

#[test]
fn an_interval_in_which_a_copy_moved_is_unknown_and_not_zero() {
    for lost_millis in [1e9, 150_000.0] {
        let mut site = Site::new();
        site.search_millis = 1e9;
        site.minute(0.8, 0.3);
        site.minute(0.8, 0.3);
        site.products_on = [0, 3];
        site.search_millis -= lost_millis;
        assert_near(&site.minute(0.8, 0.3), 0.8, 0.3);
    }
}

#[test]
fn a_trickle_of_searches_is_not_blamed_for_what_idle_nodes_use() {
    let mut site = Site::new();
    site.minute(0.001, 0.0);
    assert_near(&site.minute(0.001, 0.0), 0.001, 0.0);
}

#[test]
fn loads_lapse_without_new_readings() {
    let mut site = Site::new();
    site.minute(0.8, 0.3);
    site.minute(0.8, 0.3);
    site.now = LIFETIME.after(site.now);
    let late = site.meter.measurements(&site.config, &site.snapshot(0.8, 0.3), site.now);
    assert!(late.index_loads.is_empty() && !late.awaits_loads);
}

#[test]
fn rejections_are_a_share_of_the_interval_and_a_restarted_node_is_left_out() {
    let mut site = Site::new();
    let snapshot = site.snapshot(0.0, 0.0);
    let mut read = |first: [u64; 2], second: [u64; 2]| {
        let pool = |[completed, rejected]: [u64; 2]| {
            json!({
                "thread_pool": {"search": {"completed": completed, "rejected": rejected}},
            })
        };
        let reply = json!({"nodes": {"node-0": pool(first), "node-1": pool(second)}});
        let pools = serde_json::from_value(reply).unwrap();
        site.meter.record_pools(&site.config, &snapshot, &pools, site.now);
        site.meter.measurements(&site.config, &snapshot, site.now).rejected_searches_percent
    };
    assert_eq!(read([1000, 500], [1000, 0]), None);
    assert_eq!(read([1075, 525], [10, 0]), Some(25.0));
}
