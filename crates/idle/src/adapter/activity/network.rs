//! Activity from the bytes that pods receive, as their kubelets count them. Unlike a log, that
//! shows a connection while it is open.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use futures::StreamExt;
use jiff::Timestamp;
use leadsman_clients::kubernetes::Kube;
use leadsman_control::Period;
use serde::Deserialize;

use crate::{Activity, ActivitySource, App, AppId, Pod};

const NODES_AT_ONCE: usize = 8;
const READING_TIME: Duration = Duration::from_secs(10);
/// For a node with an application that is about to sleep.
const SHORTEST_REUSE: Duration = Duration::from_secs(1);
const OLDEST_SAMPLE: Period = Period::minutes(3);
/// What a pod receives in one HTTP probe, with the packets' headers.
const PROBE_BYTES: f64 = 560.0;
/// Room for ARP and the like, which come now and then.
const STRAY_BYTES: f64 = 256.0;

#[derive(Debug, Default)]
pub(crate) struct NetworkMeter {
    nodes: HashMap<String, (Instant, Result<(), String>)>,
    pods: HashMap<PodKey, Counter>,
}

/// An application, and the name and the creation of one of its pods.
type PodKey = (AppId, String, Timestamp);

/// A leaky bucket: bytes fill it, and it drains at the rate that counts as no use.
#[derive(Clone, Copy, Debug)]
struct Counter {
    time: Timestamp,
    received: u64,
    level: f64,
    /// When it last overflowed, or else was first read.
    last_use: Timestamp,
}

#[derive(Deserialize)]
struct Summary {
    #[serde(default)]
    pods: Vec<PodStats>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodStats {
    pod_ref: PodRef,
    network: Option<NetworkStats>,
}

#[derive(Deserialize)]
struct PodRef {
    namespace: String,
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NetworkStats {
    time: Option<Timestamp>,
    rx_bytes: Option<u64>,
}

impl NetworkMeter {
    /// Bytes do not tell who sent them, so a group's database and workers are left out.
    pub(crate) fn measures(app: &App<'_>) -> bool {
        app.rule.is_some_and(|rule| rule.network.is_some()) && app.is_front_end && app.is_ready()
    }

    pub(crate) async fn refresh(&mut self, kube: &Kube, apps: &[&App<'_>], reuse: Duration) {
        let mut by_node: HashMap<&str, Vec<(&App<'_>, &Pod)>> = HashMap::new();
        let mut earlier = std::mem::take(&mut self.pods);
        for (app, pod) in apps.iter().flat_map(|app| app.pods.iter().map(move |pod| (*app, *pod))) {
            self.pods.extend(earlier.remove_entry(&key(pod)));
            let Some(node) = &pod.node else { continue };
            by_node.entry(node).or_default().push((app, pod));
        }
        self.nodes.retain(|node, _| by_node.contains_key(node.as_str()));
        let mut due = Vec::new();
        for (node, pods) in &by_node {
            let is_urgent = pods.iter().any(|(app, _)| !app.routes.is_empty());
            let reuse = if is_urgent { reuse.min(SHORTEST_REUSE) } else { reuse };
            let read = self.nodes.get(*node).map(|(read, _)| *read);
            if read.is_none_or(|read| read.elapsed() >= reuse) {
                due.push((read, (*node).to_owned()));
            }
        }
        due.sort();
        let requests = futures::stream::iter(due).map(|(_, node)| async move {
            let path = format!("/api/v1/nodes/{node}/proxy/stats/summary");
            (node, kube.get_json::<Summary>(&path).await)
        });
        let replies = requests.buffer_unordered(NODES_AT_ONCE);
        let mut replies = std::pin::pin!(replies.take_until(tokio::time::sleep(READING_TIME)));
        while let Some((node, summary)) = replies.next().await {
            let counted = summary.map(|summary| self.count(&summary, &by_node[node.as_str()]));
            let outcome = counted.map_err(|error| format!("the kubelet of {node}: {error}"));
            self.nodes.insert(node, (Instant::now(), outcome));
        }
    }

    fn count(&mut self, summary: &Summary, pods: &[(&App<'_>, &Pod)]) {
        let samples = summary.pods.iter().filter_map(|PodStats { pod_ref, network }| {
            let network = network.as_ref()?;
            Some(((&*pod_ref.namespace, &*pod_ref.name), (network.time?, network.rx_bytes?)))
        });
        let samples: HashMap<_, _> = samples.collect();
        for (app, pod) in pods {
            let sample = samples.get(&(&*pod.app.namespace, &*pod.name));
            let limit = app.rule.and_then(|rule| rule.network.as_ref());
            let (Some(&(time, received)), Some(limit)) = (sample, limit) else { continue };
            let counter = self.pods.entry(key(pod)).or_insert(Counter::new(time, received));
            counter.add(time, received, limit.bytes_per_second, &pod.probe_periods);
        }
    }

    /// Adds what the counters show to what the rules' other sources say.
    pub(crate) fn add_to(&self, all: &mut HashMap<AppId, Activity>, apps: &[&App<'_>]) {
        for app in apps {
            let id = &app.workload.id;
            let is_alone = app.rule.is_some_and(|rule| rule.activity == ActivitySource::None);
            let Some(other) = all.remove(id).or(is_alone.then_some(Activity::Quiet(Period::MAX)))
            else {
                continue;
            };
            let each = app.pods.iter().map(|pod| self.quiet(pod));
            let least = each.collect::<Result<Vec<_>, _>>().map(|each| each.into_iter().min());
            let is_recent = |quiet: Period| quiet <= app.idle_after;
            let activity = match (other, least) {
                (Activity::Quiet(one), Ok(Some(other))) => Activity::Quiet(one.min(other)),
                (Activity::Unknown(_), Ok(Some(quiet))) if is_recent(quiet) => {
                    Activity::Quiet(quiet)
                }
                (Activity::Quiet(quiet), Err(cause)) if !is_recent(quiet) => {
                    Activity::Unknown(cause)
                }
                (other, _) => other,
            };
            all.insert(id.clone(), activity);
        }
    }

    fn quiet(&self, pod: &Pod) -> Result<Period, String> {
        let name = &pod.name;
        if pod.host_network {
            return Err(format!("pod {name} uses its node's network, so it has no counters"));
        }
        if let Some((_, Err(cause))) = pod.node.as_ref().and_then(|node| self.nodes.get(node)) {
            return Err(cause.clone());
        }
        let oldest = OLDEST_SAMPLE.before(Timestamp::now());
        let counter = self.pods.get(&key(pod)).filter(|counter| counter.time >= oldest);
        counter
            .map(|counter| Period::between(counter.last_use, counter.time))
            .ok_or_else(|| format!("the kubelet has no recent network counters for pod {name}"))
    }

    pub(crate) fn health(&self) -> Result<(), String> {
        let failures = self.nodes.values().filter_map(|(_, outcome)| outcome.clone().err());
        failures.min().map_or(Ok(()), Err)
    }
}

fn key(pod: &Pod) -> PodKey {
    (pod.app.clone(), pod.name.clone(), pod.created)
}

impl Counter {
    fn new(time: Timestamp, received: u64) -> Self {
        Self { time, received, level: 0.0, last_use: time }
    }

    fn add(&mut self, time: Timestamp, received: u64, limit: u32, probe_periods: &[u32]) {
        let seconds = time.duration_since(self.time).as_secs_f64();
        let Some(bytes) = received.checked_sub(self.received) else {
            return *self = Self::new(time, received);
        };
        if seconds <= 0.0 {
            return;
        }
        let probes: f64 = probe_periods.iter().map(|period| PROBE_BYTES / f64::from(*period)).sum();
        // Two samples may have one probe more between them than the rate gives.
        let size = STRAY_BYTES + PROBE_BYTES * probe_periods.len() as f64;
        let level = self.level + bytes as f64 - (probes + f64::from(limit)) * seconds;
        let last_use = if level > size { time } else { self.last_use };
        *self = Self { time, received, level: level.clamp(0.0, size), last_use };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;

    /// The quiet seconds after ten minutes of two probes every 10 s, sampled every 13 s.
    fn quiet_with(bytes_per_second: u64) -> u64 {
        let mut counter = Counter::new(at(0), 0);
        for second in (13..=598).step_by(13) {
            let received = second / 10 * 2 * 520 + second * bytes_per_second;
            counter.add(at(second), received, 10, &[10, 10]);
        }
        Period::between(counter.last_use, counter.time).as_secs()
    }

    #[test]
    fn probes_are_no_use_and_a_small_frame_each_second_is() {
        assert_eq!(quiet_with(0), 598);
        assert!(quiet_with(73) < 30);
    }
}
