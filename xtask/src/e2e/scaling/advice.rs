//! Three nodes on loopback, chosen by name. They run OpenSearch 2, since the other scenarios read
//! version 3.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::harness::{Lab, Leadsman, Search, Traffic, holds_for, step, wait_for};

/// `process.cpu.percent` is a share of the whole machine, so the boundary is low enough for a busy
/// one.
const CONFIG: &str = "
interval: 2s
clusters: [{name: search, uri: 'http://127.0.1.1:9200', timeout: 30s}]
dataSets:
  - name: products
    cluster: search
    nodes: search-*
    scaling: {scaleUpCPUBoundary: 3, scaleDownCPUBoundary: 0, scaleUpThresholdDurationSeconds: 8,
              targetDiskPercent: 0}
";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let search = lab.search(2, 3)?;
    search
        .put("/products", &json!({"settings": {"number_of_shards": 3, "number_of_replicas": 1}}))?;
    stock(&search)?;
    search.wait_for_green()?;
    let leadsman = lab.leadsman().config(CONFIG)?.start()?;
    advises(&leadsman, "none", "steady", json!(3))?;

    // A leading wildcard reads every term.
    let query = json!({"query": {"wildcard": {"name": "*a*b*c*"}}, "size": 1});
    let client = |_| {
        let search = search.clone();
        let query = query.clone();
        Traffic::start(Duration::ZERO, move |_| search.post("/products/_search", &query).map(drop))
    };
    let clients: Vec<_> =
        (0..2 * std::thread::available_parallelism()?.get()).map(client).collect();
    let row = advises(&leadsman, "up", "cpu-high", json!(6))?;
    step(&row["explanation"]);
    let metrics = leadsman.metrics()?;
    ensure!(metrics.value("leadsman_scaling_nodes", &[("data_set", "products")])? == 3.0);
    ensure!(
        metrics.value("leadsman_scaling_recommended_index_replicas", &[("index", "products")])?
            == 1.0
    );
    ensure!(leadsman.log()?.contains("Should go up to 6 nodes"), "the log does not tell of it");
    for client in clients {
        client.stop().all_succeeded()?;
    }
    advises(&leadsman, "none", "steady", json!(3))?;

    search.signal(1, "KILL")?;
    advises(&leadsman, "none", "source-down", Value::Null)?;
    holds_for("no size is published from old data", 3, || {
        Ok(leadsman.metrics()?.select("leadsman_scaling_recommended_nodes", &[]).is_empty())
    })
}

/// Indexes 100,000 random words.
fn stock(search: &Search) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut letter = |at: usize| if at.is_multiple_of(25) { ' ' } else { rng.lowercase() };
    let document = |_| {
        format!(
            "{{\"index\":{{}}}}\n{}\n",
            json!({"name": (0..5000).map(&mut letter).collect::<String>()})
        )
    };
    let request = search.request("POST", "/products/_bulk?refresh&filter_path=errors").timeout(300);
    let request = request
        .header("content-type", "application/x-ndjson")
        .body((0..500).map(document).collect::<String>());
    ensure!(request.send()?.ok()?.json()?["errors"] == false, "a document was refused");
    Ok(())
}

fn advises(leadsman: &Leadsman, direction: &str, reason: &str, nodes: Value) -> Result<Value> {
    wait_for(&format!("the advice is {direction} ({reason})"), 240, || {
        let row = leadsman.recommendations()?["dataSets"][0].take();
        ensure!(
            row["direction"] == direction && row["reason"] == reason && row["nodes"] == nodes,
            "{row}"
        );
        Ok(row)
    })
}
