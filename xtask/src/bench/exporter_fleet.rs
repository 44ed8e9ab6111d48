//! The exporter's memory with many clusters, and with replies that inflate without end.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::at_most;
use crate::e2e::exporter::stand_in::{gzip_bomb, serve};
use crate::harness::{Lab, Process, Run, http, wait_for, wait_until};

const CLUSTERS: usize = 200;
/// Health, version, nodes, indices, shards by node and aliases.
const COLLECTORS: usize = 6;
const POLLS: u32 = 4;
const MEMORY_CAP: f64 = 256e6;
const SERVER: &str = "http://127.0.0.1:19201";
const ADDRESS: &str = "127.0.0.1:9109";

/// Starts the server that all clusters share, and has it keep the real cluster's replies.
pub(super) fn magnify(lab: &Lab) -> Result<Process> {
    let mut magnify = lab.script("magnify");
    let magnify =
        lab.spawn("magnify", magnify.args(["--port=19201", "--nodes=7", "--indices=2"]))?;
    wait_for("magnify answers", 60, || http::get(&format!("{SERVER}/-/counters")))?;
    let _warming = start(lab, 1)?;
    wait_until("magnify is warm", 300, || {
        Ok(count(lab, "^elasticsearch_scrape_success.* 1$")? == COLLECTORS)
    })?;
    Ok(magnify)
}

pub(super) fn many_clusters(lab: &Lab) -> Result<()> {
    let leadsman = start(lab, CLUSTERS)?;
    let polled = format!("^elasticsearch_index_stats_total_scrapes.* ([{POLLS}-9]|[0-9]{{2,}})$");
    wait_until("every cluster has been polled four times", 900, || {
        Ok(count(lab, &polled)? == CLUSTERS)
    })?;
    let up = count(lab, "^elasticsearch_scrape_success.* 1$")?;
    ensure!(up == CLUSTERS * COLLECTORS, "only {up} collectors are up: {}", leadsman.log()?);
    let series = count(lab, "^elasticsearch_")?;
    let peak = leadsman.peak_memory()? as f64;
    println!("{CLUSTERS} clusters: {series} series, peak {:.0} MB", peak / 1e6);
    at_most("peak memory of 200 clusters, to 256 MB", peak / MEMORY_CAP, 1.0)
}

pub(super) fn gzip_bombs(lab: &Lab) -> Result<()> {
    let bomb = gzip_bomb()?;
    let uri = format!("--es.uri={}", serve(move |_| Ok(bomb.clone()))?);
    let leadsman = lab.leadsman().args(&[&uri, "--es.shards", "--es.timeout=60s"]).start()?;
    wait_until("every collector refuses its gzip bomb", 120, || {
        let metrics = leadsman.metrics()?;
        let outcomes = metrics.select("elasticsearch_scrape_success", &[]);
        Ok(outcomes.len() == COLLECTORS + 1
            && outcomes.iter().all(|outcome| outcome.value == 0.0)
            && leadsman.log()?.contains("limit of 96 MiB"))
    })?;
    let peak = leadsman.peak_memory()? as f64;
    println!("seven gzip bombs at once: peak {:.0} MB", peak / 1e6);
    at_most("peak memory with gzip bombs, to 256 MB", peak / MEMORY_CAP, 1.0)
}

/// With the soft limit on open files that container runtimes give.
fn start(lab: &Lab, clusters: usize) -> Result<Process> {
    let cluster = |n| {
        let name = format!("cluster-{n}");
        json!({"name": name, "uri": SERVER, "timeout": "60s", "collect": {"indices": true}})
    };
    let config = json!({"clusters": (0..clusters).map(cluster).collect::<Vec<_>>()});
    let mut command = Command::new("prlimit");
    command.arg("--nofile=1024:").arg(lab.binary()?);
    command.arg("--config").arg(lab.write("fleet.json", config.to_string())?);
    lab.spawn("fleet", command.arg(format!("--web.listen-address={ADDRESS}")))
}

/// The lines of a scrape that match. The text of 200 clusters is too large to hold.
fn count(lab: &Lab, pattern: &str) -> Result<usize> {
    let url = format!("http://{ADDRESS}/metrics");
    let scrape = http::request("GET", &url).header("accept-encoding", "gzip").timeout(120);
    let file = lab.write("scrape.gz", scrape.send()?.ok()?.body)?;
    let lines = Command::new("zgrep").env("LC_ALL", "C").args(["-cE", pattern]).arg(file).text()?;
    Ok(lines.trim().parse()?)
}
