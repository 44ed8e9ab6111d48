//! Leadsman and elasticsearch_exporter with one command line, on a cluster that has some of
//! everything.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::peer::{self, Pair};
use crate::harness::{Lab, Leadsman, Metrics, SearchNodes, http, step, wait_for, wait_until};

const FLAGS: &[&str] = &[
    "--es.uri=http://127.0.1.1:9200",
    "--es.timeout=60s",
    "--es.all",
    "--es.shards",
    "--es.indices_settings",
    "--es.indices_mappings",
    "--es.cluster_settings",
    "--es.snapshots",
    "--es.data_stream",
];
const PEER_URL: &str = "http://127.0.0.1:9108/metrics";

pub(super) fn run(lab: &Lab, major: u8) -> Result<()> {
    let search = lab.search(major, 2)?;
    furnish(&search)?;
    let _peer = lab
        .spawn("peer", Command::new(peer::PROGRAM).args(FLAGS).arg("--web.listen-address=:9108"))?;
    let leadsman = lab
        .leadsman()
        .args(FLAGS)
        .args(&["--interval=1s", "--collector.tasks", "--tasks.actions=*"])
        .start()?;
    wait_until("the peer knows the cluster's name", 120, || {
        Ok(!Metrics::scrape(PEER_URL)?
            .select("elasticsearch_indices_docs_primary", &[("cluster", "lab")])
            .is_empty())
    })?;

    compare(&leadsman)?;
    newer_series(&leadsman.metrics()?)?;
    patterns(lab)
}

/// Indices with documents, searches and aliases, a block, a data stream, snapshots, and a replica
/// with no node.
fn furnish(search: &SearchNodes) -> Result<()> {
    let title = json!({"type": "text", "fields": {"raw": {"type": "keyword"}}});
    let products = json!({
        "settings": {
            "number_of_shards": 2, "number_of_replicas": 1, "mapping.total_fields.limit": 77,
        },
        "mappings": {"properties": {"title": title}},
        "aliases": {"shop": {}, "shop.all": {"filter": {"match_all": {}}}},
    });
    search.put("/products", &products)?;
    search.put(
        &format!("/{}", http::encode("ürünler")),
        &json!({"settings": {"number_of_replicas": 2}}),
    )?;
    for n in 0..20 {
        search.put(
            &format!("/products/_doc/{}?refresh=true", n % 17),
            &json!({"title": format!("thing {n}")}),
        )?;
    }
    for _ in 0..3 {
        search.post(
            "/products/_search",
            &json!({"size": 0, "aggs": {"titles": {"terms": {"field": "title.raw"}}}}),
        )?;
    }
    search.get("/products/_doc/1")?;
    search.put("/_index_template/logs", &json!({"index_patterns": ["logs"], "data_stream": {}}))?;
    search.post("/logs/_doc?refresh=true", &json!({"@timestamp": "2026-01-01T00:00:00Z"}))?;
    for repository in ["backups", "unused"] {
        let location = search.snapshot_folder().join(repository);
        search.put(
            &format!("/_snapshot/{repository}"),
            &json!({"type": "fs", "settings": {"location": location}}),
        )?;
    }
    for snapshot in ["first", "second"] {
        search
            .put(&format!("/_snapshot/backups/{snapshot}?wait_for_completion=true"), &json!({}))?;
    }
    search.put("/frozen", &json!({}))?;
    search.get(
        "/_cluster/health?wait_for_no_initializing_shards=true&wait_for_no_relocating_shards=true&\
         timeout=50s",
    )?;
    // With the watermarks in force, the cluster would lift the block.
    let settings = json!({
        "cluster.routing.allocation.disk.threshold_enabled": false,
        "cluster.routing.allocation.enable": "primaries",
        "cluster.max_shards_per_node": 900,
    });
    search.put("/_cluster/settings", &json!({"persistent": settings}))?;
    search.put("/frozen/_settings", &json!({"index.blocks.read_only_allow_delete": true})).map(drop)
}

/// Reads the peer before and after a poll. A counter must lie between the two readings. A gauge
/// must equal them, unless it is seen to move. Since a gauge can move and come back unseen, what
/// disagrees is tried again.
fn compare(leadsman: &Leadsman) -> Result<()> {
    let mut equal = BTreeSet::new();
    let mut moving = BTreeSet::new();
    wait_for("each of the peer's series is there, and agrees", 240, || {
        let before = Metrics::scrape(PEER_URL)?;
        let ours = fresh(leadsman)?;
        let after = Metrics::scrape(PEER_URL)?;
        let later: BTreeMap<_, _> = peer::pair(&after, &ours, false)?
            .into_iter()
            .map(|pair| (pair.key, pair.theirs))
            .collect();
        let mut wrong = Vec::new();
        for Pair { key, theirs, ours } in peer::pair(&before, &ours, false)? {
            let later = later.get(&key).copied().unwrap_or(theirs);
            let is_gauge = before.types[&format!("elasticsearch_{}", key.0)] == "gauge";
            if theirs == later && ours == theirs {
                equal.insert(key);
            } else if theirs != later && (is_gauge || (theirs..=later).contains(&ours)) {
                moving.insert(key);
            } else if !equal.contains(&key) && !moving.contains(&key) {
                wrong.push(format!("{key:?}: {ours}, not {theirs} to {later}"));
            }
        }
        ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
        Ok(())
    })?;
    step(format!(
        "{} series are equal, and {} moved",
        equal.len(),
        moving.difference(&equal).count()
    ));
    for name in [
        "snapshot_stats_snapshot_total_shards",
        "data_stream_store_size_bytes",
        "indices_aliases",
        "indices_shards_docs",
    ] {
        ensure!(equal.iter().any(|(own, _)| own == name), "{name} was not compared");
    }
    Ok(())
}

/// A scrape of readings that began after this call.
fn fresh(leadsman: &Leadsman) -> Result<Metrics> {
    let readings = |metrics: &Metrics| {
        let counts =
            metrics.samples.iter().filter(|sample| sample.name.ends_with("_total_scrapes"));
        counts.map(|sample| sample.value).collect::<Vec<_>>()
    };
    let old = readings(&leadsman.metrics()?);
    wait_for("Leadsman has looked again", 120, || {
        let metrics = leadsman.metrics()?;
        ensure!(readings(&metrics).iter().zip(&old).all(|(new, old)| *new >= old + 2.0));
        Ok(metrics)
    })
}

fn newer_series(metrics: &Metrics) -> Result<()> {
    let manager = ("name", "search-1");
    let products = ("index", "products");
    let expected: &[(&str, &[_], f64)] = &[
        ("nodes_roles", &[manager, ("role", "master")], 1.0),
        ("nodes_roles", &[("name", "search-2"), ("role", "master")], 0.0),
        ("indices_search_scroll_current", &[manager, ("es_master_node", "true")], 0.0),
        (
            "indices_search_scroll_current",
            &[("name", "search-2"), ("es_master_node", "false")],
            0.0,
        ),
        ("indexing_pressure_current_all_in_bytes", &[manager], 0.0),
        ("index_stats_indexing_index_failed_total", &[products], 0.0),
        ("indices_settings_shards", &[products], 2.0),
        ("indices_settings_replicas", &[("index", "ürünler")], 2.0),
        ("indices_settings_stats_read_only_indices", &[], 1.0),
        ("clustersettings_allocation_threshold_enabled", &[], 0.0),
        ("task_stats_action", &[("action", "cluster:monitor/tasks/lists")], 1.0),
    ];
    for (name, labels, value) in expected {
        ensure!(
            metrics.value(&format!("elasticsearch_{name}"), labels)? == *value,
            "{name}{labels:?} is not {value}"
        );
    }
    step("the series of the peer's later versions are there");
    Ok(())
}

fn patterns(lab: &Lab) -> Result<()> {
    let collect = "indexPatterns: ['*', -ü*, -fro*, -.*, absent], indices: true, shards: true, \
                   indexSettings: true, indexMappings: true";
    let config = format!(
        "clusters: [{{name: few, uri: 'http://127.0.1.1:9200', timeout: 60s, collect: \
         {{{collect}}}}}]"
    );
    let leadsman = lab.leadsman().config(&config)?.start()?;
    wait_for("index patterns narrow every collector", 120, || {
        let metrics = leadsman.metrics()?;
        ensure!(metrics.sum("elasticsearch_scrape_success", &[]) == 9.0, "{}", leadsman.log()?);
        let indices = metrics.samples.iter().filter_map(|sample| sample.labels.get("index"));
        let indices: BTreeSet<_> = indices.filter(|index| !index.starts_with(".ds-")).collect();
        ensure!(indices.iter().copied().eq(["products"]), "{indices:?}");
        Ok(())
    })
}
