//! OpenSearch in pods, with customers who search it and a pipeline that feeds it.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::harness::{Cpu, Kube, Lab, Leadsman, Search, Traffic, step, wait_for};

pub(super) const STATEFUL_SET: &str = "/apis/apps/v1/namespaces/default/statefulsets/search-data";
pub(super) const EXCLUSION: &str = "cluster.routing.allocation.exclude._name";
pub(super) const REBALANCE: &str = "cluster.routing.rebalance.enable";
/// Someone else's, and spelt in a way that only an exact restoration keeps.
pub(super) const THEIR_EXCLUSION: &str = "retired-1, retired-2";
pub(super) const HIGH: u32 = 90;
pub(super) const NORMAL: u32 = 30;
pub(super) const LOW: u32 = 5;

pub(super) struct Shop {
    pub kube: Kube,
    pub search: Search,
    pub cpu: Cpu,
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

impl Shop {
    pub fn open(lab: &Lab, data_nodes: u64) -> Result<Self> {
        let kube = lab.kube(1)?;
        let search = kube.opensearch(data_nodes)?;
        let shop = Self { cpu: kube.cpu("role=data", NORMAL)?, kube, search };
        shop.set(EXCLUSION, THEIR_EXCLUSION)?;
        Ok(shop)
    }

    pub fn create(&self, index: &str, replicas: u32, aliases: Value) -> Result<()> {
        let settings = json!({
            "number_of_shards": 2, "number_of_replicas": replicas, "unassigned.node_left.delayed_timeout": 0,
        });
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

    pub fn nodes(&self) -> Result<Value> {
        Ok(self.kube.get(STATEFUL_SET)?["spec"]["replicas"].take())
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

    /// Waits until the step is over at this size, and checks that it left nothing behind.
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
        self.is_as_found()
    }

    pub fn is_as_found(&self) -> Result<()> {
        let mut settings = self.search.get("/_cluster/settings?flat_settings=true")?;
        settings["persistent"]
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.retain(|key, _| !key.contains("recoveries")));
        ensure!(
            settings == json!({"persistent": {EXCLUSION: THEIR_EXCLUSION}, "transient": {}}),
            "left: {settings}"
        );
        ensure!(
            self.index_settings()?["index.routing.allocation.enable"].is_null(),
            "allocation is still held"
        );
        let records = self
            .kube
            .list("/api/v1/namespaces/default/configmaps?labelSelector=leadsman/state=budget")?;
        ensure!(
            records.iter().all(|budget| budget["data"]["state"] == r#"{"holder":null}"#),
            "{}",
            json!(records)
        );
        Ok(())
    }

    /// A search that misses a shard counts as failed.
    pub fn customers(&self) -> Traffic {
        let search = self.search.clone();
        Traffic::start(Duration::from_millis(100), move |_| {
            let shards = search.get("/products/_search?size=3&_source=false")?["_shards"].take();
            ensure!(shards["successful"] == 2, "{shards}");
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
        ensure!(distinct.len() == 2, "copies of a shard differ: {counts}");
        step(format!("all {acknowledged} documents were acknowledged and are there"));
        Ok(())
    }
}

/// Adds documents of 20 kB that do not compress.
pub(super) fn fill(search: &Search, index: &str, documents: usize) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..documents.div_ceil(200) {
        let photo = |_| json!({"photo": std::iter::repeat_with(|| rng.alphanumeric()).take(20_000).collect::<String>()});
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
