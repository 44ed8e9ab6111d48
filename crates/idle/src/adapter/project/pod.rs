//! The pods of workloads.

use std::sync::Arc;

use k8s_openapi::api::core::v1 as core;
use leadsman_clients::kubernetes::timestamp;
use leadsman_control::Period;

use crate::{
    AppId, Kind, Pod, Trouble,
    service::{AWS_IP_TARGETS, GKE_NEG},
};

/// A new pod's start time and its first conditions are written together, to the second.
const FIRST_STATUS: Period = Period::seconds(2);

pub(crate) fn pod(core::Pod { metadata: meta, spec, status }: core::Pod) -> Option<Arc<Pod>> {
    let spec = spec?;
    let status = status.unwrap_or_default();
    let has_ended = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
    let owner =
        meta.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))?;
    let (kind, name) = match owner.kind.as_str() {
        // Kept after it ends, so that its requests in a log can be told from a visitor's.
        "Job" => {
            let (cron_job, minute) = owner.name.rsplit_once('-')?;
            minute.parse::<u64>().ok()?;
            (Kind::CronJob, cron_job)
        }
        _ if has_ended => return None,
        "StatefulSet" => (Kind::StatefulSet, owner.name.as_str()),
        "ReplicaSet" => {
            let hash = meta.labels.as_ref()?.get("pod-template-hash")?;
            (Kind::Deployment, owner.name.strip_suffix(hash)?.strip_suffix('-')?)
        }
        _ => return None,
    };
    let created = timestamp(&meta.creation_timestamp?);
    let ready = status.conditions.iter().flatten().find(|condition| condition.type_ == "Ready");
    let changed =
        ready.and_then(|ready| ready.last_transition_time.as_ref()).map_or(created, timestamp);
    let is_ready = ready.is_some_and(|ready| ready.status == "True");
    let started = status.start_time.as_ref().map_or(created, timestamp);
    let ends = status.container_statuses.iter().flatten().filter_map(|container| {
        container.state.as_ref()?.terminated.as_ref()?.finished_at.as_ref().map(timestamp)
    });
    let names = spec.containers.iter().map(|container| container.name.clone()).collect();
    let containers: Vec<_> =
        spec.containers.into_iter().chain(spec.init_containers.into_iter().flatten()).collect();
    let probe_periods = containers.iter().flat_map(probe_periods).collect();
    let ports = containers.into_iter().flat_map(|container| container.ports.unwrap_or_default());
    Some(Arc::new(Pod {
        app: AppId::new(&meta.namespace?, kind, name),
        name: meta.name?,
        created,
        address: status.pod_ip.as_ref().and_then(|ip| ip.parse().ok()),
        ports: ports
            .filter_map(|port| Some((port.name?, port.container_port.try_into().ok()?)))
            .collect(),
        ready_since: is_ready.then_some(changed),
        was_ready: !is_ready && changed > FIRST_STATUS.after(started),
        leaving: has_ended || meta.deletion_timestamp.is_some(),
        finished: has_ended.then(|| ends.max().unwrap_or(created)),
        node: spec.node_name,
        containers: names,
        host_network: spec.host_network == Some(true),
        probe_periods,
        load_balancer: spec.readiness_gates.iter().flatten().find_map(load_balancer),
        trouble: trouble(&status),
    }))
}

fn trouble(status: &core::PodStatus) -> Option<Trouble> {
    let conditions =
        status.conditions.iter().flatten().filter_map(|condition| condition.reason.as_deref());
    let containers = [&status.init_container_statuses, &status.container_statuses]
        .into_iter()
        .flatten()
        .flatten();
    let waits = containers
        .filter_map(|container| container.state.as_ref()?.waiting.as_ref()?.reason.as_deref());
    conditions.chain(waits).find_map(|reason| match reason {
        "Unschedulable" => Some(Trouble::Unschedulable),
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => {
            Some(Trouble::Image)
        }
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
            Some(Trouble::Configuration)
        }
        "CrashLoopBackOff" => Some(Trouble::Crashing),
        _ => None,
    })
}

fn probe_periods(container: &core::Container) -> impl Iterator<Item = u32> {
    let probes = [&container.readiness_probe, &container.liveness_probe].into_iter().flatten();
    let over_network = probes.filter(|probe| probe.exec.is_none());
    over_network.map(|probe| probe.period_seconds.unwrap_or(10).unsigned_abs().max(1))
}

fn load_balancer(gate: &core::PodReadinessGate) -> Option<&'static str> {
    match gate.condition_type.split_once('/')? {
        ("target-health.elbv2.k8s.aws", _) => Some(AWS_IP_TARGETS),
        ("cloud.google.com", "load-balancer-neg-ready") => Some(GKE_NEG),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_pod_that_has_fallen_differs_from_one_that_was_never_ready() {
        let unready_since = |time: &str| {
            let object = json!({
                "metadata": {"namespace": "ada", "name": "my-web-5d8-x",
                             "creationTimestamp": "2026-03-01T09:00:00Z",
                             "labels": {"pod-template-hash": "5d8"},
                             "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet",
                                 "name": "my-web-5d8", "uid": "1", "controller": true}]},
                "spec": {"containers": []},
                "status": {"startTime": "2026-03-01T09:01:00Z",
                           "conditions": [{"type": "Ready", "status": "False",
                                           "lastTransitionTime": time}]},
            });
            pod(from_value(object).unwrap()).unwrap()
        };
        let new = unready_since("2026-03-01T09:01:01Z");
        let fallen = unready_since("2026-03-01T09:05:00Z");
        assert_eq!((new.was_ready, fallen.was_ready), (false, true));
        assert_eq!(new.app, AppId::new("ada", Kind::Deployment, "my-web"));
    }
}
