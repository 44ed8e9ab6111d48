//! A simulated cluster for the demo. Its replies go through the same tables as real ones.

use std::f64::consts::TAU;

use serde_json::{Value, json};
use strum::VariantArray;

use crate::text::{Labels, SeriesWriter};
use crate::{ClusterMetrics, collector::Collector, endpoint::Endpoint, outcome::Outcome, reply};

/// The simulated cluster's name.
pub const CLUSTER: &str = "search";
const NODES: u32 = 3;
const GIB: f64 = (1_u64 << 30) as f64;
const DAY_SECONDS: f64 = 86_400.0;

/// What its poll number `polls` gives, `seconds` after the midnight at which it started.
pub fn metrics(seconds: f64, polls: u64) -> ClusterMetrics {
    let day = Day::at(seconds);
    let nodes: Value = (1..=NODES).map(|n| (format!("node-{n}"), day.node(n))).collect();
    let replies = [
        (Collector::ClusterHealth, Endpoint::Health, day.health()),
        (Collector::Nodes, Endpoint::Nodes, json!({"nodes": nodes})),
        (Collector::Indices, Endpoint::Indices, json!({"indices": {"products": day.index()}})),
    ];
    let labels = Labels::default().with("cluster", CLUSTER);
    let mut series = Vec::new();
    let mut out = SeriesWriter::default();
    for (collector, endpoint, body) in replies {
        let parsed = reply::read(endpoint, &labels, body.to_string().as_bytes());
        let error = parsed.map(|parsed| series.push(parsed.series)).err();
        Outcome { error, polls, ..Outcome::default() }.write(collector, "", &labels, &mut out);
    }
    series.push(out.finish());
    ClusterMetrics { fragments: series, red: None }
}

/// What `body` gives as the reply to each request that accepts it.
pub fn read_as_every_reply(body: &[u8]) -> impl Iterator<Item = ClusterMetrics> {
    let labels = Labels::default().with("cluster", CLUSTER);
    let first = Collector::VARIANTS.iter().flat_map(|collector| Endpoint::of(*collector));
    let endpoints = first.chain([Endpoint::Snapshots { repository: "backups".to_owned() }]);
    let parsed = endpoints.filter_map(move |endpoint| reply::read(endpoint, &labels, body).ok());
    parsed.map(|parsed| ClusterMetrics { fragments: vec![parsed.series], red: None })
}

/// Traffic that is lowest at midnight and highest at noon.
struct Day {
    seconds: f64,
    /// From 0.2 to 1.
    load: f64,
    /// The load summed over the seconds so far.
    work: f64,
}

impl Day {
    fn at(seconds: f64) -> Self {
        let angle = TAU * seconds / DAY_SECONDS;
        Self {
            seconds,
            load: 0.6 - 0.4 * angle.cos(),
            work: 0.6 * seconds - 0.4 * angle.sin() * DAY_SECONDS / TAU,
        }
    }

    /// A level that reaches `peak` at noon.
    fn level(&self, peak: f64) -> f64 {
        (self.load * peak).round()
    }

    /// A count that grows by `peak` a second at noon.
    fn count(&self, peak: f64) -> f64 {
        (self.work * peak).round()
    }

    fn health(&self) -> Value {
        json!({
            "status": "green", "number_of_nodes": NODES, "number_of_data_nodes": NODES,
            "active_primary_shards": 6, "active_shards": 6 * NODES,
            "relocating_shards": 0, "initializing_shards": 0,
            "unassigned_shards": 0, "delayed_unassigned_shards": 0, "number_of_pending_tasks": 0,
        })
    }

    /// What `copies` copies of the catalogue have done.
    fn shards(&self, copies: u32) -> Value {
        let count = |peak| self.count(peak * f64::from(copies));
        json!({
            "docs": {"count": 12_000_000 * copies, "deleted": self.level(90_000.0)},
            "store": {"size_in_bytes": 40.0 * GIB * f64::from(copies)},
            "indexing": {"index_total": count(120.0), "index_time_in_millis": count(40.0)},
            "search": {
                "query_total": count(900.0), "query_time_in_millis": count(3600.0),
                "fetch_total": count(150.0), "fetch_time_in_millis": count(150.0),
            },
        })
    }

    fn index(&self) -> Value {
        json!({"primaries": self.shards(1), "total": self.shards(NODES)})
    }

    fn node(&self, n: u32) -> Value {
        let pool = |busy, done| {
            json!({
                "active": self.level(busy), "queue": self.level(busy / 4.0),
                "rejected": 0, "completed": self.count(done),
            })
        };
        let heap = (2.0 + f64::from(n) / 4.0) * GIB + self.level(3.0 * GIB);
        let free = 55.0 * GIB - self.level(GIB);
        json!({
            "name": format!("{CLUSTER}-{n}"), "host": format!("192.0.2.{n}"),
            "roles": ["master", "data"], "http": {},
            "indices": self.shards(1),
            "os": {"cpu": {
                "percent": self.level(64.0 + f64::from(n)), "load_average": {"1m": self.load * 5.0},
            }},
            "process": {"cpu": {
                "percent": self.level(60.0 + f64::from(n)), "total_in_millis": self.count(4800.0),
            }},
            "jvm": {
                "uptime_in_millis": self.seconds * 1000.0,
                "mem": {"heap_used_in_bytes": heap, "heap_max_in_bytes": 8.0 * GIB},
                "gc": {"collectors": {
                    "young": {
                        "collection_count": self.count(0.5),
                        "collection_time_in_millis": self.count(12.0),
                    },
                }},
            },
            "thread_pool": {"search": pool(12.0, 1050.0), "write": pool(3.0, 120.0)},
            "breakers": {"parent": {
                "estimated_size_in_bytes": heap, "limit_size_in_bytes": 7.5 * GIB, "tripped": 0,
            }},
            "fs": {"data": [{
                "path": "/data", "mount": "/data",
                "total_in_bytes": 100.0 * GIB, "free_in_bytes": free, "available_in_bytes": free,
            }]},
            "transport": {
                "rx_count": self.count(1400.0), "rx_size_in_bytes": self.count(2e6),
                "tx_count": self.count(1400.0), "tx_size_in_bytes": self.count(3e6),
            },
        })
    }
}
