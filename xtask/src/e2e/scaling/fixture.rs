//! OpenSearch in pods, with customers who search it and a pipeline that feeds it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::harness::{Cpu, DataNodes, Kube, Lab, Leadsman, Search, Traffic, step, wait_for};

pub(super) const STATEFUL_SET: &str = "/apis/apps/v1/namespaces/default/statefulsets/search-data";
pub(super) const EXCLUSION: &str = "cluster.routing.allocation.exclude._name";
pub(super) const REBALANCE: &str = "cluster.routing.rebalance.enable";
/// At 0 no shard can be copied, which keeps a drain open for as long as a check needs.
pub(super) const RECOVERIES: &str = "cluster.routing.allocation.node_concurrent_recoveries";
pub(super) const STATE: &str = "/api/v1/namespaces/default/configmaps/leadsman-scaling-products";
pub(super) const ACT: &[&str] = &["--act", "es-scaling"];
/// Someone else's, and spelt in a way that only an exact restoration keeps.
pub(super) const THEIR_EXCLUSION: &str = "retired-1, retired-2";
pub(super) const HIGH: u32 = 90;
pub(super) const NORMAL: u32 = 30;
pub(super) const LOW: u32 = 5;

pub(super) struct SearchFixture {
    pub kube: Kube,
    pub search: Search,
    pub cpu: Cpu,
    stateful_sets: Vec<&'static str>,
}

/// A configuration that reacts within seconds. `scaling` holds more keys of that map.
pub(super) fn config(uri: &str, step_timeout: &str, scaling: &str) -> String {
    format!(
        "
interval: 1s
leaseDuration: 8s
clusters: [{{name: search, uri: '{uri}', timeout: 30s}}]
dataSets:
  - name: products
    cluster: search
    statefulSet: default/search-data
    warmUp: 0s
    stepTimeout: {step_timeout}
    scaling: {{scaleUpThresholdDurationSeconds: 2, scaleDownThresholdDurationSeconds: 2, \
         scaleUpCooldownSeconds: 0,
              scaleDownCooldownSeconds: 0, diskUsagePercentScaledownWatermark: 0, {scaling}}}
"
    )
}

fn one_group(replicas: u64) -> DataNodes {
    DataNodes { name: "search-data", zone: None, replicas }
}

impl SearchFixture {
    /// A [lived-in](Search::add_estate) cluster, whose StatefulSet `search-data` spans two zones.
    pub fn open(lab: &Lab, data_nodes: u64) -> Result<Self> {
        Self::with_groups(lab, &[one_group(data_nodes)])
    }

    /// A lived-in cluster on these StatefulSets.
    pub fn with_groups(lab: &Lab, groups: &[DataNodes]) -> Result<Self> {
        let fixture = Self::start(lab, groups)?;
        fixture.search.add_estate()?;
        Ok(fixture)
    }

    /// A cluster with no index and no zones, for checks that need to know where each copy is.
    pub fn empty(lab: &Lab, data_nodes: u64) -> Result<Self> {
        Self::start(lab, &[one_group(data_nodes)])
    }

    fn start(lab: &Lab, groups: &[DataNodes]) -> Result<Self> {
        let kube = lab.kube(1)?;
        let search = kube.opensearch_of(groups)?;
        let stateful_sets = groups.iter().map(|group| group.name).collect();
        let fixture = Self { cpu: kube.cpu("role=data", NORMAL)?, kube, search, stateful_sets };
        fixture.set(EXCLUSION, THEIR_EXCLUSION)?;
        Ok(fixture)
    }

    pub fn create(&self, index: &str, replicas: u32, aliases: Value) -> Result<()> {
        self.create_with(
            index,
            json!({"number_of_shards": 2, "number_of_replicas": replicas}),
            aliases,
        )
    }

    pub fn create_with(&self, index: &str, mut settings: Value, aliases: Value) -> Result<()> {
        settings["unassigned.node_left.delayed_timeout"] = 0.into();
        let mappings =
            json!({"properties": {"live": {"type": "boolean"}, "photo": {"type": "binary"}}});
        self.search.put(
            &format!("/{index}"),
            &json!({"settings": settings, "mappings": mappings, "aliases": aliases}),
        )?;
        self.search.wait_for_green()
    }

    pub fn set(&self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.search.put("/_cluster/settings", &json!({"persistent": {key: value.into()}})).map(drop)
    }

    pub fn setting(&self, key: &str) -> Result<Value> {
        Ok(self.search.get("/_cluster/settings?flat_settings=true")?["persistent"][key].take())
    }

    /// `spec.replicas` of each StatefulSet.
    pub fn sizes(&self) -> Result<Vec<u64>> {
        let size = |name| {
            let set =
                self.kube.get(&format!("/apis/apps/v1/namespaces/default/statefulsets/{name}"))?;
            set["spec"]["replicas"].as_u64().context("no size")
        };
        self.stateful_sets.iter().map(size).collect()
    }

    pub fn nodes(&self) -> Result<Value> {
        Ok(self.sizes()?.into_iter().sum::<u64>().into())
    }

    pub fn index_settings(&self) -> Result<Value> {
        let reply = self.search.get("/products/_settings?flat_settings=true")?;
        Ok(reply
            .as_object()
            .and_then(|indices| indices.values().next())
            .map_or(Value::Null, |it| it["settings"].clone()))
    }

    /// Each copy behind the alias, with `shard`, `prirep`, `state` and `node`.
    pub fn copies(&self) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(
            self.search.get("/_cat/shards/products?format=json&h=index,shard,prirep,state,node")?,
        )?)
    }

    /// Waits until the resize is over at this size, and checks that it left nothing behind.
    pub fn settles_at(&self, leadsman: &Leadsman, nodes: u64, replicas: u32) -> Result<()> {
        wait_for(&format!("it has settled at {nodes} nodes and {replicas} replicas"), 900, || {
            let size = (self.nodes()?, self.index_settings()?["index.number_of_replicas"].take());
            ensure!(
                size == (json!(nodes), json!(replicas.to_string())) && !is_scaling(leadsman)?,
                "{}",
                row(leadsman)?
            );
            Ok(())
        })?;
        // An operator takes a moment to clear its own exclusion.
        wait_for("it has left nothing behind", if self.is_operated()? { 30 } else { 0 }, || {
            self.is_as_found()
        })
    }

    fn is_operated(&self) -> Result<bool> {
        let sets = self.kube.list("/apis/apps/v1/namespaces/default/statefulsets")?;
        Ok(sets.iter().any(|set| set["metadata"]["ownerReferences"].is_array()))
    }

    pub fn is_unexcluded(&self) -> Result<()> {
        let excluded = self.setting(EXCLUSION)?;
        ensure!(excluded == THEIR_EXCLUSION, "the exclusions are {excluded}");
        Ok(())
    }

    /// Whether anything has the cluster's disruption lock.
    pub fn is_locked(&self) -> Result<bool> {
        let path = "/api/v1/namespaces/default/configmaps?labelSelector=leadsman/state=budget";
        Ok(self.kube.list(path)?.iter().any(|lock| lock["data"]["state"] != r#"{"holder":null}"#))
    }

    pub fn is_as_found(&self) -> Result<()> {
        let mut settings = self.search.get("/_cluster/settings?flat_settings=true")?;
        if let Some(persistent) = settings["persistent"].as_object_mut() {
            persistent.retain(|key, _| !key.contains("recoveries") && !key.contains("awareness"));
        }
        ensure!(
            settings == json!({"persistent": {EXCLUSION: THEIR_EXCLUSION}, "transient": {}}),
            "left: {settings}"
        );
        ensure!(
            self.index_settings()?["index.routing.allocation.enable"].is_null(),
            "allocation is still held"
        );
        ensure!(!self.is_locked()?, "the disruption lock is still taken");
        Ok(())
    }

    /// A search that misses a shard counts as failed.
    pub fn customers(&self) -> Traffic {
        let search = self.search.clone();
        Traffic::start(Duration::from_millis(100), move |_| {
            let shards = search.get("/products/_search?size=3&_source=false")?["_shards"].take();
            ensure!(shards["successful"] == shards["total"], "{shards}");
            Ok(())
        })
    }

    pub fn pipeline(&self) -> Traffic {
        let search = self.search.clone();
        Traffic::start(Duration::from_millis(200), move |n| {
            search.put(&format!("/products/_doc/live-{n}"), &json!({"live": true})).map(drop)
        })
    }

    /// Stops the pipeline, and finds on every copy each document that was acknowledged.
    pub fn has_lost_nothing(&self, pipeline: Traffic) -> Result<()> {
        let acknowledged = pipeline.stop().all_succeeded()?;
        self.search.wait_for_green()?;
        self.search.request("POST", "/products/_refresh").send()?.ok()?;
        let found = self.search.get("/products/_count?q=live:true")?["count"].take();
        ensure!(
            found == acknowledged,
            "{acknowledged} documents were acknowledged, and {found} are there"
        );
        let counts = self.search.get("/_cat/shards/products?format=json&h=shard,docs")?;
        let distinct: std::collections::BTreeSet<_> =
            counts.as_array().into_iter().flatten().map(Value::to_string).collect();
        let shards = self.copies()?.iter().filter(|copy| copy["prirep"] == "p").count();
        ensure!(distinct.len() == shards, "copies of a shard differ: {counts}");
        step(format!("all {acknowledged} documents were acknowledged and are there"));
        Ok(())
    }
}

/// Adds documents of 20 kB that do not compress.
pub(super) fn fill(search: &Search, index: &str, documents: usize) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..documents.div_ceil(200) {
        let photo = |_| {
            let text: String = std::iter::repeat_with(|| rng.alphanumeric()).take(20_000).collect();
            json!({"photo": text})
        };
        let lines: String = (0..200)
            .map(photo)
            .map(|document| format!("{{\"index\":{{}}}}\n{document}\n"))
            .collect();
        let request = search
            .request("POST", &format!("/{index}/_bulk?refresh&filter_path=errors"))
            .timeout(300);
        let reply = request
            .header("content-type", "application/x-ndjson")
            .body(lines)
            .send()?
            .ok()?
            .json()?;
        ensure!(reply["errors"] == false, "a document was refused");
    }
    search.request("POST", &format!("/{index}/_flush")).send()?.ok().map(drop)
}

pub(super) fn row(leadsman: &Leadsman) -> Result<Value> {
    Ok(leadsman.recommendations()?["dataSets"][0].take())
}

/// Waits until the data set's row has `wanted` at the JSON pointer.
pub(super) fn shows(leadsman: &Leadsman, pointer: &str, wanted: impl Into<Value>) -> Result<Value> {
    let wanted = wanted.into();
    wait_for(&format!("{pointer} is {wanted}"), 600, || {
        let row = row(leadsman)?;
        ensure!(row.pointer(pointer) == Some(&wanted), "{row}");
        Ok(row)
    })
}

pub(super) fn is_scaling(leadsman: &Leadsman) -> Result<bool> {
    Ok(leadsman.json("/scaling/status?dataSet=products")?["ActiveScalingContinues"] == true)
}

pub(super) fn leads(leadsman: &Leadsman) -> Result<bool> {
    Ok(leadsman.metrics()?.value("leadsman_leader", &[])? == 1.0)
}
