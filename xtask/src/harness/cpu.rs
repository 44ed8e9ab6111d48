//! The metrics API, reporting a chosen CPU use.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::traffic::Repeater;
use super::{Kube, http, wait_for};

pub(super) const METRICS: &str = "/apis/metrics.k8s.io/v1beta1";

/// Refreshes the pods' metrics every two seconds. Once it is dropped they grow stale.
pub struct Cpu {
    percent: Arc<AtomicU32>,
    _repeater: Repeater,
}

impl Cpu {
    /// Changes the share reported.
    pub fn set(&self, percent: u32) {
        self.percent.store(percent, Ordering::Relaxed);
    }
}

impl Kube {
    /// Reports this share of each container's CPU request for the running pods that a selector
    /// matches.
    pub fn cpu(&self, selector: &str, percent: u32) -> Result<Cpu> {
        self.apply_file("metrics-api.yaml")?;
        let pods = format!(
            "/api/v1/pods?fieldSelector=status.phase=Running&labelSelector={}",
            http::encode(selector)
        );
        wait_for("the metrics API answers", 120, || {
            self.get(&format!("{METRICS}/pods"))?;
            publish(self, &pods, percent)
        })?;
        let percent = Arc::new(AtomicU32::new(percent));
        let kube = self.clone();
        let shared = Arc::clone(&percent);
        // A round may fail while a scenario has the API server down.
        let refresh = move || drop(publish(&kube, &pods, shared.load(Ordering::Relaxed)));
        Ok(Cpu { percent, _repeater: Repeater::start(Duration::from_secs(2), refresh) })
    }
}

fn publish(kube: &Kube, pods: &str, percent: u32) -> Result<()> {
    for pod in kube.list(pods)? {
        let containers = pod["spec"]["containers"].as_array().into_iter().flatten();
        let usage = containers.map(|container| usage(container, percent));
        put_metrics(kube, &pod, Timestamp::now(), usage.collect::<Result<Value>>()?)?;
    }
    Ok(())
}

/// Serves what a pod's containers used at `time`.
pub(super) fn put_metrics(
    kube: &Kube,
    pod: &Value,
    time: Timestamp,
    containers: Value,
) -> Result<()> {
    let metadata = &pod["metadata"];
    let text = |key: &str| metadata[key].as_str().context("a pod has a name and a namespace");
    let namespace = text("namespace")?;
    let name = text("name")?;
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": metadata["uid"]});
    let metrics = json!({
        "apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetrics",
        "metadata": {"name": name, "labels": metadata["labels"], "ownerReferences": [owner]},
        "timestamp": Timestamp::from_second(time.as_second())?, "window": "15s",
        "containers": containers,
    });
    let path = format!("{METRICS}/namespaces/{namespace}/pods/{name}?fieldManager=lab&force=true");
    let request =
        kube.request("PATCH", &path).header("content-type", "application/apply-patch+yaml");
    request.body(metrics.to_string()).send()?.ok().map(drop)
}

fn usage(container: &Value, percent: u32) -> Result<Value> {
    let request = container["resources"]["requests"]["cpu"].as_str().unwrap_or("0");
    let millicores = match request.strip_suffix('m') {
        Some(millicores) => millicores.parse::<u64>()?,
        None => 1000 * request.parse::<u64>()?,
    };
    let nanocores = millicores * u64::from(percent) * 10_000;
    Ok(json!({
        "name": container["name"], "usage": {"cpu": format!("{nanocores}n"), "memory": "1Ki"},
    }))
}
