//! The metrics API, fed from the kubelets' own counters as metrics-server is.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use regex::Regex;
use serde_json::json;

use super::cpu::{METRICS, put_metrics};
use super::traffic::Repeater;
use super::{Kube, http, wait_for};

/// The shortest time that a figure is a mean over, in milliseconds.
const WINDOW: i64 = 20_000;

/// Publishes what the `opensearch` containers really use. Once it is dropped that grows stale.
pub struct KubeletCpu {
    counters: Arc<Mutex<Counters>>,
    _repeater: Repeater,
}

/// For each pod, its recent CPU seconds and the Unix milliseconds at which they were read.
type Counters = BTreeMap<String, VecDeque<(i64, f64)>>;

impl KubeletCpu {
    /// Each pod's CPU seconds so far, and the Unix milliseconds at which the kubelet read them.
    pub fn counters(&self) -> BTreeMap<String, (i64, f64)> {
        let counters = self.counters.lock().expect("no panic under the lock");
        counters.iter().filter_map(|(pod, all)| Some((pod.clone(), *all.back()?))).collect()
    }
}

impl Kube {
    /// Serves the real CPU use of the running pods that a selector matches.
    pub fn kubelet_cpu(&self, selector: &str) -> Result<KubeletCpu> {
        self.apply_file("metrics-api.yaml")?;
        wait_for("the metrics API answers", 120, || self.get(&format!("{METRICS}/pods")))?;
        let pods = format!(
            "/api/v1/pods?fieldSelector=status.phase=Running&labelSelector={}",
            http::encode(selector)
        );
        let counters = Arc::new(Mutex::new(Counters::new()));
        let shared = Arc::clone(&counters);
        let kube = self.clone();
        wait_for("the kubelets give their counters", 120, || scrape(&kube, &pods, &shared))?;
        let refresh = move || drop(scrape(&kube, &pods, &shared));
        Ok(KubeletCpu { counters, _repeater: Repeater::start(Duration::from_secs(3), refresh) })
    }
}

fn scrape(kube: &Kube, pods: &str, counters: &Mutex<Counters>) -> Result<()> {
    let pods = kube.list(pods)?;
    let mut nodes: Vec<_> =
        pods.iter().filter_map(|pod| pod["spec"]["nodeName"].as_str()).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let mut text = String::new();
    for node in nodes {
        let path = format!("/api/v1/nodes/{node}/proxy/metrics/resource");
        text += &kube.request("GET", &path).send()?.ok()?.text();
    }
    let line = Regex::new(concat!(
        r#"container_cpu_usage_seconds_total\{container="opensearch",.*"#,
        r#"pod="([^"]+)"\} (\S+) (\d+)"#
    ))?;
    let mut counters = counters.lock().expect("no panic under the lock");
    counters.retain(|name, _| pods.iter().any(|pod| pod["metadata"]["name"] == *name));
    for (_, [name, seconds, millis]) in line.captures_iter(&text).map(|it| it.extract()) {
        let Some(pod) = pods.iter().find(|pod| pod["metadata"]["name"] == name) else { continue };
        let latest: (i64, f64) = (millis.parse()?, seconds.parse()?);
        let readings = counters.entry(name.to_owned()).or_default();
        readings.retain(|earlier| earlier.0 < latest.0 && earlier.1 <= latest.1);
        readings.push_back(latest);
        while readings.get(1).is_some_and(|second| latest.0 - second.0 >= WINDOW) {
            readings.pop_front();
        }
        let first = readings.front().context("one was just added")?;
        if latest.0 - first.0 >= WINDOW {
            let nanocores = 1e12 * (latest.1 - first.1) / (latest.0 - first.0) as f64;
            let usage = json!({"cpu": format!("{nanocores:.0}n"), "memory": "1Ki"});
            let containers = json!([{"name": "opensearch", "usage": usage}]);
            put_metrics(kube, pod, Timestamp::from_millisecond(latest.0)?, containers)?;
        }
    }
    Ok(())
}
