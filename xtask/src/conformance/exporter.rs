//! Recorded replies of Elasticsearch, served to Leadsman and to elasticsearch_exporter alike.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::TcpListener;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Suite;
use crate::e2e::exporter::peer;
use crate::e2e::exporter::stand_in::{response, serve};
use crate::harness::{Metrics, Process, Tool, http, wait_for};

/// A series, some of its labels, and its value as read off the recording.
type Fact = (&'static str, &'static [(&'static str, &'static str)], f64);

/// Each folder of recordings, the path that it answers, and the flag that asks for it.
const FOLDERS: &[(&str, &str, &str)] = &[
    ("cluster-info", "/", "--es.all"),
    ("cluster-health", "/_cluster/health", "--es.all"),
    ("node-stats", "/_nodes/stats", "--es.all"),
    ("index-stats-by-shard", "/_all/_stats", "--es.shards"),
    ("index-stats", "/_all/_stats", "--es.indices"),
    ("aliases", "/_alias", "--es.indices"),
    ("shards", "/_cat/shards", "--es.indices"),
    ("cluster-settings", "/_cluster/settings", "--es.cluster_settings"),
];

/// What 1.5.0 cannot judge: series that are newer than it, and replies that it cannot read.
const FACTS: &[(&str, &[Fact])] = &[
    (
        "aliases/7.17.3.json",
        &[("indices_aliases", &[("index", "foo_3"), ("alias", "foo_alias_3_2")], 1.0)],
    ),
    ("shards/7.15.0.json", &[("node_shards_total", &[], 3.0)]),
    (
        "cluster-settings/7.3.0.json",
        &[
            ("clustersettings_allocation_threshold_enabled", &[], 0.0),
            ("clustersettings_allocation_watermark_high_ratio", &[], 0.9),
        ],
    ),
    (
        "cluster-settings/7.17.5.json",
        &[
            ("clustersettings_stats_max_shards_per_node", &[], 1000.0),
            ("clustersettings_allocation_watermark_low_bytes", &[], 52_428_800.0),
            ("clustersettings_allocation_watermark_high_bytes", &[], 214_748_364_800.0),
            ("clustersettings_allocation_watermark_flood_stage_bytes", &[], 100.0),
        ],
    ),
    (
        "cluster-settings/8.9.1.json",
        &[
            ("clustersettings_stats_max_shards_per_node", &[], 1000.0),
            ("clustersettings_allocation_watermark_low_ratio", &[], 0.88),
            ("clustersettings_allocation_watermark_flood_stage_ratio", &[], 0.96),
        ],
    ),
];

pub(super) fn run(suite: &mut Suite) -> Result<()> {
    Tool::install(&[Tool::PeerExporter])?;
    let mut recordings = Vec::new();
    for (folder, path, flag) in FOLDERS {
        let files =
            fs::read_dir(suite.path("elasticsearch-replies").join(folder)).context(*folder)?;
        let files: BTreeSet<_> = files.map(|file| Ok(file?.path())).collect::<Result<_>>()?;
        for file in files {
            let name = format!("{folder}/{}", file.file_name().unwrap_or_default().display());
            recordings.push((name, *path, *flag, fs::read_to_string(file)?));
        }
    }

    // Most recorded numbers are 0, which would hide a series that reads the wrong field.
    let distinct =
        recordings.iter().filter(|(name, ..)| name.contains("stats") || name.contains("health"));
    let distinct = distinct.map(|(name, path, flag, reply)| {
        Ok((
            format!("{name}, with no two numbers alike"),
            *path,
            *flag,
            with_distinct_numbers(reply)?,
        ))
    });
    recordings.extend(distinct.collect::<Result<Vec<_>>>()?);

    let mut seen = BTreeSet::new();
    for (name, path, flag, reply) in &recordings {
        let mut replies: BTreeMap<_, _> =
            recordings.iter().map(|(_, path, _, reply)| (*path, reply.clone())).collect();
        replies.insert(path, reply.clone());
        let result =
            check(suite, name, replies, flag).map(|ours| seen.extend(ours.types.into_keys()));
        suite.case(name, result);
    }

    let wanted = fs::read_to_string(suite.path("dashboard-metrics.txt"))?;
    let missing: Vec<_> = wanted.split_whitespace().filter(|name| !seen.contains(*name)).collect();
    suite.case(
        "dashboard-metrics.txt",
        missing.is_empty().then_some(()).with_context(|| format!("missing: {missing:?}")),
    );
    Ok(())
}

fn check(
    suite: &Suite,
    name: &str,
    mut replies: BTreeMap<&'static str, String>,
    flag: &str,
) -> Result<Metrics> {
    // The recordings are of different clusters, and are to pass for one.
    for reply in replies.values_mut() {
        let own = serde_json::from_str::<Value>(reply)?["cluster_name"].as_str().map(String::from);
        if let Some(own) = own {
            let field =
                regex::Regex::new(&format!(r#""cluster_name"\s*:\s*"{}""#, regex::escape(&own)))?;
            *reply = field.replace(reply, r#""cluster_name": "recorded""#).into_owned();
        }
    }
    let url = serve(move |target| {
        let reply =
            replies.get(target.split('?').next().unwrap_or_default()).context("not recorded")?;
        Ok(response(200, "application/json", reply.as_bytes()))
    })?;
    let flags: BTreeSet<_> =
        [&format!("--es.uri={url}"), "--es.timeout=60s", "--es.all", flag].map(String::from).into();

    let ours = scrape(suite.leadsman().args(&flags), "/readyz")?;
    ensure!(
        ours.select("elasticsearch_scrape_success", &[]).iter().all(|up| up.value == 1.0),
        "a collector failed"
    );
    for (series, labels, value) in
        FACTS.iter().filter(|(of, _)| *of == name).flat_map(|(_, facts)| *facts)
    {
        ensure!(
            ours.value(&format!("elasticsearch_{series}"), labels)? == *value,
            "{series} is not {value}"
        );
    }

    let mut theirs = scrape(Command::new(peer::PROGRAM).args(&flags), "/metrics")?;
    if theirs.sum("elasticsearch_clustersettings_stats_json_parse_failures", &[]) > 0.0 {
        theirs.samples.retain(|sample| !sample.name.starts_with("elasticsearch_clustersettings"));
    }
    let pairs = peer::pair(&theirs, &ours, true)?;
    ensure!(pairs.len() > 100, "the peer has only {} series", pairs.len());
    for peer::Pair { key, theirs, ours } in pairs {
        ensure!(ours == theirs, "{key:?} is {ours}, not {theirs}");
    }
    Ok(ours)
}

fn with_distinct_numbers(reply: &str) -> Result<String> {
    fn renumber(value: &mut Value, last: &mut u32) {
        match value {
            Value::Number(number) => {
                *last += 1;
                *number = (*last).into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| renumber(item, last)),
            Value::Object(members) => {
                members.values_mut().for_each(|member| renumber(member, last))
            }
            _ => {}
        }
    }
    let mut reply = serde_json::from_str(reply)?;
    renumber(&mut reply, &mut 0);
    Ok(reply.to_string())
}

/// Starts an exporter, and scrapes it once `ready` answers.
fn scrape(exporter: &mut Command, ready: &str) -> Result<Metrics> {
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let log = tempfile::NamedTempFile::new()?;
    let process =
        Process::spawn(exporter.arg(format!("--web.listen-address={address}")), log.path())?;
    wait_for("an exporter answers", 60, || http::get(&format!("http://{address}{ready}"))?.ok())
        .with_context(|| process.log().unwrap_or_default())?;
    Metrics::scrape(&format!("http://{address}/metrics"))
}
