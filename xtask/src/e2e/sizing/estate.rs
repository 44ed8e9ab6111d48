//! Advice on a lived-in cluster of two nodes on loopback. `process.cpu.percent` is a share of the
//! whole machine there, so the CPU limits are low.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::closed_loop::{number, row};
use super::load;
use crate::harness::{Lab, Launch, Leadsman, Run, Search, Traffic, step, wait_for};

pub(super) fn run(lab: &Lab) -> Result<()> {
    let search = lab.search_unstarted(3);
    for node in 1..=2 {
        search.start(node, &[])?;
    }
    search.wait_for_nodes(2)?;
    search.add_estate()?;
    load::stock(&search, "products", json!({"number_of_replicas": 1}), 500)?;
    nothing_is_forced(lab)?;
    searches_are_traced_to_their_index(lab, &search)?;
    a_signal_calls_for_growth(lab)?;
    rejections_are_seen(lab, &search)
}

fn launch(lab: &Lab, scaling: &str) -> Result<Launch> {
    lab.leadsman().config(&format!(
        "
interval: 2s
clusters: [{{name: search, uri: 'http://127.0.1.1:9200', timeout: 30s}}]
dataSets:
  - name: products
    cluster: search
    nodes: search-*
    scaling: {{targetDiskPercent: 0, scaleUpThresholdDurationSeconds: 0, {scaling}}}
"
    ))
}

fn advises(leadsman: &Leadsman, direction: &str, reason: &str) -> Result<Value> {
    let row = wait_for(&format!("the advice is {direction} ({reason})"), 240, || {
        let row = row(leadsman)?;
        ensure!(row["direction"] == direction && row["reason"] == reason, "{row}");
        Ok(row)
    })?;
    step(&row["explanation"]);
    Ok(row)
}

fn searchers(search: &Search, count: usize, pause: Duration) -> Vec<Traffic> {
    let searcher = |_| {
        let search = search.clone();
        Traffic::start(pause, move |_| search.post("/products/_search", &load::query()).map(drop))
    };
    (0..count).map(searcher).collect()
}

/// Neither the hidden indices nor the logs without a replica call for a move.
fn nothing_is_forced(lab: &Lab) -> Result<()> {
    let scaling = "maxShardsPerNode: 4, scaleUpCPUBoundary: 200, scaleDownCPUBoundary: 0";
    let plan = launch(lab, scaling)?.command(&["plan", "--output=json"])?.json()?;
    let row = &plan["dataSets"][0];
    ensure!(row["reason"] == "steady" && row["replicaChanges"] == json!([]), "{row}");
    ensure!(row["indexLoads"].as_array().is_some_and(|all| all.len() > 40), "{row}");
    Ok(())
}

fn searches_are_traced_to_their_index(lab: &Lab, search: &Search) -> Result<()> {
    let clients = searchers(search, 2, Duration::from_millis(5));
    let logging = load::writer(search, "logs-2026.01.03", 1, Duration::from_secs(1));
    let launch = launch(lab, "policy: target, targetCPU: 2, indices: [{match: 'p*'}, {match: x}]")?;
    let leadsman = launch.start()?;
    let row = wait_for("only the searched index is to get replicas", 240, || {
        let row = row(&leadsman)?;
        let change = json!([{"index": "products", "from": 1, "to": 3}]);
        ensure!(row["nodes"] == 4 && row["replicaChanges"] == change, "{row}");
        Ok(row)
    })?;
    step(&row["explanation"]);
    let warnings = row["warnings"].to_string();
    ensure!(warnings.contains("indices-unmatched"), "{warnings}");
    wait_for("the metrics tell searches from writes", 120, || {
        let metrics = leadsman.metrics()?;
        let of = |kind: &str, index: &str| {
            metrics.value(&format!("leadsman_scaling_index_{kind}_load_nodes"), &[("index", index)])
        };
        ensure!(of("search", "products")? > of("indexing", "logs-2026.01.03")?);
        ensure!(
            of("indexing", "logs-2026.01.03")? > 0.0 && of("search", "logs-2026.01.03")? == 0.0
        );
        Ok(())
    })?;
    step(launch.command(&["plan"])?.text()?);
    ensure!(leadsman.get("/")?.text().contains("<td>products</td>"), "the page lacks the loads");
    clients.into_iter().chain([logging]).try_for_each(|it| it.stop().all_succeeded().map(drop))
}

fn a_signal_calls_for_growth(lab: &Lab) -> Result<()> {
    let uri = "http://reader:secret-word@127.0.0.1:9090";
    let signal = format!("{{name: p99, uri: '{uri}', query: 'vector(0.4)', above: 0.25}}");
    let scaling = format!("policy: target, targetCPU: 200, signals: {{prometheus: [{signal}]}}");
    let leadsman = launch(lab, &scaling)?.start()?;
    wait_for("the missing Prometheus shows", 60, || {
        let up =
            leadsman.metrics()?.value("leadsman_source_up", &[("source", "signal/products/p99")]);
        ensure!(up? == 0.0);
        Ok(())
    })?;
    let _prometheus = lab.prometheus(&[&leadsman.url])?;
    let row = advises(&leadsman, "up", "signal-high")?;
    ensure!(row["signals"]["p99"] == 0.4, "{row}");
    ensure!(!leadsman.log()?.contains("secret-word"), "the log has the password");
    Ok(())
}

/// One request of many searches at once fills a node's queue of 1,000.
fn rejections_are_seen(lab: &Lab, search: &Search) -> Result<()> {
    load::stock(search, "small", json!({"number_of_replicas": 0}), 20)?;
    let flood = {
        let search = search.clone();
        Traffic::start(Duration::from_millis(500), move |_| {
            let body: String = (0..2500).map(|_| format!("{{}}\n{}\n", load::query())).collect();
            let path = "/small/_msearch?max_concurrent_searches=2500&filter_path=took";
            let request = search.request("POST", path).timeout(120);
            request.header("content-type", "application/x-ndjson").body(body).send().map(drop)
        })
    };
    let ladder = launch(lab, "scaleUpCPUBoundary: 200, scaleDownCPUBoundary: 0")?.start()?;
    let row = advises(&ladder, "none", "searches-rejected")?;
    ensure!(number(&row["rejectedSearchesPercent"])? > 1.0, "{row}");
    drop(ladder);
    let target = launch(lab, "policy: target, targetCPU: 200")?.start()?;
    advises(&target, "up", "searches-rejected")?;
    drop(flood);
    Ok(())
}
