//! OpenSearch on the workers' local volumes, through a rollout that two scale-downs get in the way
//! of.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, Executor, NEW_KUBELET, cordoned, with};
use crate::harness::{
    Kube, Lab, Launch, Leadsman, Rights, Search, Traffic, holds_for, step, wait_for, wait_until,
};

const DATA: &str = "statefulsets/search-data";
const REQUIRED_NODE: &str = "index.routing.allocation.require._name";

/// The disruption lock passes from a scale-down to a rollout, and is freed at the end. The next
/// rollout waits for a relocation, and gives the lock up when its node gets a shard's only copy.
pub(super) fn lock(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    let search = kube.opensearch(3)?;
    let node = format!("nodeSelector: kubernetes.io/hostname={}", homes(&kube)?[0]);
    let shards = json!({"number_of_shards": 3, "number_of_replicas": 1});
    search.put("/products", &json!({"settings": shards}))?;
    search.wait_for_green()?;
    let _cpu = kube.cpu("role=data", 30)?;
    let executor = Executor::install(lab, &kube, "default")?;
    let rollout = with(&fixture::rollout("os", "{revision: first}")?, &node)?;
    let launch = lab.leadsman().account(&kube.account("leadsman", Rights::Acting)?);
    let leadsman = hold_a_rollout_behind_a_scale_down(&kube, &search, &launch, 2, &rollout)?;

    let lock = || -> Result<String> {
        let path = "/api/v1/namespaces/default/configmaps/leadsman-budget-search";
        Ok(kube.get(path)?["data"]["state"].to_string())
    };
    executor.hold(true)?;
    limit_recoveries(&search, Value::Null)?;
    executor.wait_for_run(1)?;
    ensure!(lock()?.contains("node-upgrade") && !is_shrinking(&search)?, "{}", lock()?);
    executor.hold(false)?;
    fixture::wait_for_the_end(&leadsman, "first")?;
    ensure!(!lock()?.contains("node-upgrade"), "the rollout still holds the lock");

    kube.kubectl("annotate pod search-data-0 karpenter.sh/do-not-disrupt=true")?;
    relocate_slowly(&search, "search-data-1", "search-data-0")?;
    let rollout = with(&fixture::rollout("os", "{revision: second}")?, &node)?;
    launch.config(&config(&search, 2, &[&rollout]))?;
    step(&fixture::wait_for_reason(&leadsman, "shard-relocating")?["explanation"]);
    holds_for("the next rollout waits for that", 5, || Ok(cordoned(&kube)?.is_empty()))?;
    let limit = json!({"persistent": {"indices.recovery.max_bytes_per_sec": null}});
    search.put("/_cluster/settings", &limit)?;
    search.request("DELETE", "/logs").send()?.ok()?;

    wait_until("its drain waits for the pod", 120, || Ok(cordoned(&kube)?.len() == 1))?;
    create_logs_on(&search, "search-data-0")?;
    wait_until("a shard's only copy ends the drain, and frees the lock", 120, || {
        Ok(cordoned(&kube)?.is_empty() && !lock()?.contains("node-upgrade"))
    })?;
    fixture::wait_for_reason(&leadsman, "last-shard-copy")?;
    search.request("DELETE", "/logs").send()?.ok()?;
    kube.kubectl("annotate pod search-data-0 karpenter.sh/do-not-disrupt-")?;
    fixture::wait_for_the_end(&leadsman, "second")?;
    fixture::ensure_left_clean(&kube, &[])
}

fn create_logs_on(search: &Search, node: &str) -> Result<()> {
    let settings = json!({"index.number_of_replicas": 0, REQUIRED_NODE: node});
    search.put("/logs", &json!({"settings": settings})).map(drop)
}

/// Sets the only copy of a new index on a move that takes minutes.
fn relocate_slowly(search: &Search, from: &str, to: &str) -> Result<()> {
    create_logs_on(search, from)?;
    let text: String = std::iter::repeat_with(fastrand::alphanumeric).take(20_000).collect();
    search.put("/logs/_doc/1", &json!({"text": text}))?;
    search.request("POST", "/logs/_flush").send()?.ok()?;
    let limit = json!({"persistent": {"indices.recovery.max_bytes_per_sec": "100b"}});
    search.put("/_cluster/settings", &limit)?;
    search.put("/logs/_settings", &json!({REQUIRED_NODE: to}))?;
    wait_until("a shard with no replica is relocating", 60, || {
        Ok(search.get("/_cluster/health/logs")?["relocating_shards"] == 1)
    })
}

fn limit_recoveries(search: &Search, limit: Value) -> Result<()> {
    let settings = json!({"cluster.routing.allocation.node_concurrent_recoveries": limit});
    search.put("/_cluster/settings", &json!({"persistent": settings})).map(drop)
}

fn hold_a_rollout_behind_a_scale_down(
    kube: &Kube,
    search: &Search,
    launch: &Launch,
    most_nodes: u32,
    rollout: &Value,
) -> Result<Leadsman> {
    limit_recoveries(search, 0.into())?;
    let launch = launch.clone().config(&config(search, most_nodes, &[]))?;
    let leadsman = launch.clone().args(&["--act", "node-upgrade,es-scaling"]).start()?;
    wait_for("a scale-down begins, and cannot end", 300, || {
        ensure!(is_shrinking(search)?, "{}", leadsman.recommendations()?);
        Ok(())
    })?;
    launch.config(&config(search, most_nodes, &[rollout]))?;
    fixture::wait_for_reason(&leadsman, "budget-held")?;
    holds_for("the rollout waits for the scale-down", 5, || Ok(cordoned(kube)?.is_empty()))?;
    Ok(leadsman)
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    fixture::estate(&kube)?;
    let search = kube.opensearch(3)?;
    let homes = homes(&kube)?;
    kube.kubectl(&format!("scale {DATA} --replicas 4"))?;
    search.wait_for_nodes(5)?;
    search
        .put("/products", &json!({"settings": {"number_of_shards": 6, "number_of_replicas": 1}}))?;
    search.wait_for_green()?;
    let _cpu = kube.cpu("role=data", 30)?;
    let executor = Executor::install(lab, &kube, "default")?;
    let account = kube.account("leadsman", Rights::Acting)?;
    let health = watch_health(&search);
    let indexing = index(&search);
    let overlaps = watch_overlaps(&kube, &search, homes);

    // These limits would take every node at once, so only the search gate keeps the cluster from
    // red.
    let rollout = with(
        &fixture::rollout("kubelet-1-34", NEW_KUBELET)?,
        "{maxUnavailable: 3, maxParallel: 3}",
    )?;
    let launch = lab.leadsman().account(&account);
    let leadsman = hold_a_rollout_behind_a_scale_down(&kube, &search, &launch, 3, &rollout)?;

    executor.hold(true)?;
    limit_recoveries(&search, Value::Null)?;
    executor.wait_for_run(1)?;
    launch.config(&config(&search, 2, &[&rollout]))?;
    executor.hold(false)?;
    wait_for("the next scale-down waits for the rollout", 600, || {
        let row = leadsman.recommendations()?["dataSets"][0].clone();
        ensure!(row["waiting"]["reason"] == "budget-held", "{row}");
        Ok(())
    })?;
    fixture::wait_for_the_end(&leadsman, "v1.34.3")?;
    kube.wait_ready("default", DATA, 2)?;
    wait_until("that scale-down ends", 300, || Ok(!is_shrinking(&search)?))?;

    step(format!("no overlap in {} polls", overlaps.stop().all_succeeded()?));
    step(format!("not red in {} polls", health.stop().all_succeeded()?));
    let acknowledged = indexing.stop().succeeded;
    search.request("POST", "/products/_refresh").send()?.ok()?;
    let documents = search.get("/products/_count")?["count"].as_u64().unwrap_or(0);
    ensure!(
        acknowledged > 0 && documents >= acknowledged,
        "{documents} documents of {acknowledged}"
    );
    step(format!("all {acknowledged} documents are there"));
    fixture::ensure_left_clean(&kube, &[])
}

/// A data set above `most_nodes` shrinks to it at any load.
fn config(search: &Search, most_nodes: u32, rollouts: &[&Value]) -> String {
    let mut config = fixture::config(rollouts);
    let pods = json!({"namespace": "default", "selector": "app=search"});
    config["clusters"] = json!([{"name": "search", "uri": search.url, "pods": pods}]);
    config["dataSets"] = json!([{
        "name": "products", "cluster": "search", "statefulSet": "default/search-data",
        "warmUp": "0s",
        "scaling": {
            "maxReplicas": most_nodes, "minIndexReplicas": 1, "maxIndexReplicas": 1,
            "minShardsPerNode": 1, "maxShardsPerNode": 12, "scaleDownCooldownSeconds": 0,
            "scaleUpCPUBoundary": 80, "scaleDownCPUBoundary": 10,
            "diskUsagePercentScaledownWatermark": 100,
        },
    }]);
    config.to_string()
}

/// The node of each data pod, by ordinal.
pub(crate) fn homes(kube: &Kube) -> Result<Vec<String>> {
    let pods = kube.list("/api/v1/namespaces/default/pods?labelSelector=role=data")?;
    let homes: Vec<_> =
        pods.iter().filter_map(|pod| Some(pod["spec"]["nodeName"].as_str()?.to_owned())).collect();
    ensure!(
        BTreeSet::from_iter(&homes).len() == 3,
        "the data pods are not on a worker each: {homes:?}"
    );
    Ok(homes)
}

fn is_shrinking(search: &Search) -> Result<bool> {
    Ok(search.get("/_cluster/settings?flat_settings")?.to_string().contains("search-data-"))
}

/// A poll fails if a search node is excluded while a worker that has one is cordoned.
pub(crate) fn watch_overlaps(kube: &Kube, search: &Search, homes: Vec<String>) -> Traffic {
    let kube = kube.clone();
    let search = search.clone();
    Traffic::start(Duration::from_millis(400), move |_| {
        let before = cordoned(&kube)?;
        if before.is_empty() || !is_shrinking(&search)? {
            return Ok(());
        }
        let size =
            kube.get(&format!("/apis/apps/v1/namespaces/default/{DATA}"))?["spec"]["replicas"]
                .as_u64();
        let after = cordoned(&kube)?;
        let mut in_use = homes.iter().take(size.unwrap_or(0).try_into()?);
        ensure!(
            !in_use.any(|node| before.contains(node) && after.contains(node)),
            "{after:?} beside a scale-down"
        );
        Ok(())
    })
}

pub(crate) fn watch_health(search: &Search) -> Traffic {
    let search = search.clone();
    Traffic::start(Duration::from_millis(250), move |_| {
        let health = search.get("/_cluster/health")?;
        ensure!(health["status"] != "red", "{health}");
        Ok(())
    })
}

fn index(search: &Search) -> Traffic {
    let search = search.clone();
    Traffic::start(Duration::from_millis(500), move |number| {
        search.put(&format!("/products/_doc/{number}"), &json!({"number": number})).map(drop)
    })
}
