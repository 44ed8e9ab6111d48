//! The real audit, on the replies of an invented cluster.

use jiff::Timestamp;
use leadsman_jvm_options::{RunningCluster, adapter};
use leadsman_runtime::{Context, Reconciler, Report};
use serde_json::{Map, Value, json};

const CLUSTER: &str = "search";
const GIB: u64 = 1 << 30;
const TUNED_G1: &str = "-XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=30 -XX:G1ReservePercent=25";

/// The hours of each simulated day in which one data node runs with a larger heap that someone is
/// trying out.
const EXPERIMENT: std::ops::Range<i64> = 2..21;

pub(crate) struct Demo {
    start: Timestamp,
    reconciler: adapter::Reconciler,
    experimenting: Option<bool>,
    status: adapter::Status,
}

impl Demo {
    pub(crate) fn new(start: Timestamp) -> Self {
        Self {
            start,
            reconciler: adapter::Reconciler::default(),
            experimenting: None,
            status: adapter::Status::default(),
        }
    }
}

impl Reconciler for Demo {
    const JOB: &'static str = adapter::Reconciler::JOB;
    type Config = ();
    type Status = adapter::Status;

    async fn reconcile(&mut self, (): &(), context: &Context, report: &mut Report) -> Self::Status {
        let hour = context.now.duration_since(self.start).as_hours() % 24;
        let experimenting = EXPERIMENT.contains(&hour);
        if self.experimenting.replace(experimenting) != Some(experimenting) {
            let cluster = cluster(experimenting);
            self.status = self.reconciler.audit(CLUSTER, &cluster, context.now, report);
        }
        self.status.clone()
    }
}

struct Node {
    name: String,
    role: &'static str,
    memory_gib: u64,
    heap_gib: u64,
    options: &'static str,
    breaker_trips: u64,
}

fn cluster(experimenting: bool) -> RunningCluster {
    let node = |role, number, memory_gib, heap_gib| {
        let name = format!("search-{role}-{number}");
        Node { name, role, memory_gib, heap_gib, options: TUNED_G1, breaker_trips: 0 }
    };
    let masters = (0..3).map(|number| node("master", number, 16, 8));
    let data = (0..10)
        .map(|number| node("data", number, 64, if experimenting && number == 7 { 36 } else { 30 }));
    let ingest = Node { options: "-XX:+UseG1GC", breaker_trips: 214, ..node("ingest", 0, 32, 16) };
    let nodes: Vec<Node> = masters.chain(data).chain([ingest]).collect();
    let reply = |part: fn(&Node) -> Value| {
        let parts: Map<_, _> = nodes.iter().map(|node| (node.name.clone(), part(node))).collect();
        json!({"nodes": parts})
    };
    const SHAPED: &str = "the demo's replies have the shape of real ones";
    let info = serde_json::from_value(reply(Node::info)).expect(SHAPED);
    RunningCluster::new(&info, &serde_json::from_value(reply(Node::stats)).expect(SHAPED))
}

impl Node {
    fn info(&self) -> Value {
        let options = format!("-Xms{0}g -Xmx{0}g {1}", self.heap_gib, self.options);
        json!({"name": self.name, "roles": [self.role], "jvm": {
            "version": "21.0.10",
            "input_arguments": options.split(' ').collect::<Vec<_>>(),
            "using_compressed_ordinary_object_pointers": (self.heap_gib < 32).to_string(),
        }})
    }

    fn stats(&self) -> Value {
        let limit = self.heap_gib * GIB / 100 * 95;
        json!({
            "os": {"mem": {"total_in_bytes": self.memory_gib * GIB}},
            "breakers": {"parent": {"limit_size_in_bytes": limit, "tripped": self.breaker_trips}},
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_experiment_adds_three_findings_to_the_standing_one() {
        let found = |experimenting| -> Vec<String> {
            let findings = cluster(experimenting).audit().into_iter();
            findings.map(|finding| format!("{} {}", finding.node.unwrap(), finding.code)).collect()
        };
        assert_eq!(found(false), ["search-ingest-0 g1-late-for-breaker"]);
        assert_eq!(
            found(true)[..3],
            [
                "search-data-7 heap-above-half-memory",
                "search-data-7 compressed-pointers-lost",
                "search-data-7 drift"
            ]
        );
    }
}
