//! elasticsearch_exporter 1.5.0 as the judge of Leadsman's series, with the list of deliberate
//! differences.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use crate::harness::{Metrics, Sample};

pub(crate) const PROGRAM: &str = "prometheus-elasticsearch-exporter";
const PREFIX: &str = "elasticsearch_";

/// Fields that no supported server sends. The peer gives 0 for them.
const NEVER_SENT: &[&str] = &[
    "indices_filter_cache_evictions",
    "indices_filter_cache_memory_size_bytes",
    "indices_store_throttle_time_seconds_total",
    "os_mem_actual_free_bytes",
    "os_mem_actual_used_bytes",
    "process_mem_resident_size_bytes",
    "process_mem_share_size_bytes",
];

/// A series' name without its prefix, and its labels.
pub(crate) type Key = (String, BTreeMap<String, String>);

/// A series of the peer's, and Leadsman's value for it.
pub(crate) struct Pair {
    pub(crate) key: Key,
    pub(crate) theirs: f64,
    pub(crate) ours: f64,
}

fn short_name(sample: &Sample) -> Option<&str> {
    sample.name.strip_prefix(PREFIX)
}

/// Whether Leadsman leaves this series of the peer's out on purpose.
fn is_left_out(name: &str, sample: &Sample) -> bool {
    match name {
        "exporter_build_info" => true,
        "node_shards_total" => sample.labels["node"].is_empty(),
        "os_cpu_percent" | "process_cpu_percent" => sample.value == -1.0,
        _ => NEVER_SENT.contains(&name) && sample.value == 0.0,
    }
}

/// Whether the value is about the exporter, and not about the cluster.
fn is_about_the_exporter(name: &str) -> bool {
    ["_total_scrapes", "_scrapes_total", "_ts", "scrape_duration_seconds"]
        .iter()
        .any(|end| name.ends_with(end))
}

/// Finds each of the peer's series among Leadsman's, with its type, and gives those whose values
/// are to be compared.
///
/// The peer does not know OpenSearch's name for a master, so with `knows_masters` off
/// `es_master_node` may differ.
pub(crate) fn pair(theirs: &Metrics, ours: &Metrics, knows_masters: bool) -> Result<Vec<Pair>> {
    let with_cluster: BTreeSet<_> = theirs
        .samples
        .iter()
        .filter(|sample| sample.labels.contains_key("cluster"))
        .map(|sample| &sample.name)
        .collect();
    let key = |name: &str, sample: &Sample| {
        let mut labels = sample.labels.clone();
        labels.retain(|label, _| match label.as_str() {
            "cluster" => with_cluster.contains(&sample.name),
            "node" => name != "nodes_roles",
            "es_master_node" => knows_masters,
            _ => true,
        });
        (name.to_owned(), labels)
    };
    let mut values = BTreeMap::new();
    for (name, sample) in
        ours.samples.iter().filter_map(|sample| Some((short_name(sample)?, sample)))
    {
        ensure!(sample.labels.contains_key("cluster"), "no cluster on {sample:?}");
        ensure!(values.insert(key(name, sample), sample.value).is_none(), "twice: {sample:?}");
    }

    let mut pairs = Vec::new();
    for (name, sample) in
        theirs.samples.iter().filter_map(|sample| Some((short_name(sample)?, sample)))
    {
        let key = key(name, sample);
        let ours_value = match (values.get(&key), is_left_out(name, sample)) {
            (Some(value), _) => *value,
            (None, true) => continue,
            (None, false) => bail!("missing: {sample:?}"),
        };
        let kind = if name == "indices_translog_size_in_bytes" {
            "gauge"
        } else {
            &theirs.types[&sample.name]
        };
        ensure!(ours.types[&sample.name] == kind, "{name} is not a {kind}");
        if !is_about_the_exporter(name) {
            let theirs = if name == "clusterinfo_version_info" { 1.0 } else { sample.value };
            pairs.push(Pair { key, theirs, ours: ours_value });
        }
    }
    Ok(pairs)
}
