//! From Kubernetes objects to the few fields that are used. Caches keep only these.

use std::sync::Arc;

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, DeploymentSpec, StatefulSet, StatefulSetSpec},
        autoscaling::v2::{HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec},
        core::v1 as core,
        discovery::v1::{Endpoint, EndpointSlice},
        networking::v1::{Ingress, IngressBackend},
    },
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use leadsman_clients::kubernetes::timestamp;
use leadsman_control::{Period, quantity};

use super::{SERVICE_NAME, spare_record};
use crate::{
    AppId, Backend, KeepAwake, Kind, Pod, Record, Requests, Route, Service, ServicePort,
    TargetPort, Trouble, UnreadableRecord, Workload,
};

const NGINX: &str = "nginx.ingress.kubernetes.io/";
/// A new pod's start time and its first conditions are written together, to the second.
const FIRST_STATUS: Period = Period::seconds(2);

pub(super) fn deployment(Deployment { metadata, spec, .. }: Deployment) -> Option<Arc<Workload>> {
    let spec: DeploymentSpec = optional(spec)?;
    workload(Kind::Deployment, metadata, spec.replicas, spec.template).map(Arc::new)
}

pub(super) fn stateful_set(
    StatefulSet { metadata, spec, .. }: StatefulSet,
) -> Option<Arc<Workload>> {
    let spec: StatefulSetSpec = optional(spec)?;
    let when_scaled =
        spec.persistent_volume_claim_retention_policy.and_then(|policy| policy.when_scaled);
    let has_volumes = spec.volume_claim_templates.is_some_and(|claims| !claims.is_empty());
    let loses_volumes = has_volumes && when_scaled.as_deref() == Some("Delete");
    Some(Arc::new(Workload {
        loses_volumes,
        ..workload(Kind::StatefulSet, metadata, spec.replicas, spec.template)?
    }))
}

fn workload(
    kind: Kind,
    meta: ObjectMeta,
    replicas: Option<i32>,
    template: core::PodTemplateSpec,
) -> Option<Workload> {
    meta.deletion_timestamp.is_none().then_some(())?;
    Some(Workload {
        record: record(&meta),
        keep_awake: annotation(&meta, KeepAwake::ANNOTATION)
            .map(KeepAwake::decode)
            .unwrap_or_default(),
        id: AppId::new(&meta.namespace?, kind, &meta.name?),
        uid: meta.uid?,
        version: meta.resource_version?,
        labels: meta.labels.unwrap_or_default(),
        pod_labels: template.metadata.and_then(|meta| meta.labels).unwrap_or_default(),
        replicas: replicas.unwrap_or(1).try_into().ok()?,
        requests: template.spec.as_ref().map(requests).unwrap_or_default(),
        loses_volumes: false,
    })
}

/// An undone rollout brings back an old revision's annotation, or none.
fn record(meta: &ObjectMeta) -> Result<Option<Record>, UnreadableRecord> {
    let annotated = annotation(meta, Record::ANNOTATION).map(Record::decode).transpose()?;
    let spare = meta
        .labels
        .as_ref()
        .and_then(|labels| spare_record::decode(labels.get(spare_record::LABEL)?));
    Ok(match (annotated, spare) {
        (Some(Record::Asleep { since, .. }), Some(Record::Asleep { since: slept, .. }))
            if since >= slept =>
        {
            annotated
        }
        _ => spare.or(annotated),
    })
}

/// As the scheduler counts them: containers and sidecars together, or the largest init container if
/// that is more.
fn requests(pod: &core::PodSpec) -> Requests {
    let total = |resource: &str, read: fn(&str) -> Result<u64, _>| {
        let of = |resources: &Option<core::ResourceRequirements>| {
            let resources = resources.as_ref()?;
            // A limit stands in for a missing request.
            let given = [&resources.requests, &resources.limits]
                .into_iter()
                .find_map(|all| all.as_ref()?.get(resource));
            read(&given?.0).ok()
        };
        let inits = pod.init_containers.iter().flatten();
        let (sidecars, inits): (Vec<_>, Vec<_>) =
            inits.partition(|init| init.restart_policy.as_deref() == Some("Always"));
        let running = pod.containers.iter().chain(sidecars).filter_map(|one| of(&one.resources));
        let largest_init = inits.iter().filter_map(|one| of(&one.resources)).max().unwrap_or(0);
        of(&pod.resources).unwrap_or_else(|| running.fold(0, u64::saturating_add).max(largest_init))
    };
    Requests::new(total("cpu", quantity::millicores), total("memory", quantity::units))
}

pub(super) fn pod(core::Pod { metadata: meta, spec, status }: core::Pod) -> Option<Arc<Pod>> {
    let spec = spec?;
    let status = status.unwrap_or_default();
    (!matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"))).then_some(())?;
    let owner =
        meta.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))?;
    let (kind, name) = match owner.kind.as_str() {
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
    let containers = spec.containers.into_iter().chain(spec.init_containers.into_iter().flatten());
    let ports = containers.flat_map(|container| container.ports.unwrap_or_default());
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
        leaving: meta.deletion_timestamp.is_some(),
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

pub(super) fn service(
    core::Service { metadata: meta, spec, .. }: core::Service,
) -> Option<Arc<Service>> {
    let spec = spec.filter(|spec| spec.type_.as_deref() != Some("ExternalName"))?;
    (annotation(&meta, Service::ANNOTATION) != Some("ignore")).then_some(())?;
    let port = |port: core::ServicePort| {
        let number = port.port.try_into().ok()?;
        let target = match port.target_port {
            Some(IntOrString::String(name)) => TargetPort::Name(name),
            Some(IntOrString::Int(number)) => TargetPort::Number(number.try_into().ok()?),
            None => TargetPort::Number(number),
        };
        let protocol = port.protocol.filter(|protocol| protocol != "TCP").or(port.app_protocol);
        Some(ServicePort { name: port.name.unwrap_or_default(), number, target, protocol })
    };
    let policies = [spec.internal_traffic_policy, spec.external_traffic_policy];
    Some(Arc::new(Service {
        namespace: meta.namespace?,
        name: meta.name?,
        uid: meta.uid?,
        selector: spec.selector.filter(|selector| !selector.is_empty())?,
        ports: spec.ports.into_iter().flatten().filter_map(port).collect(),
        headless: spec.cluster_ip.as_deref() == Some("None"),
        node_local: policies.iter().flatten().any(|policy| policy == "Local"),
        ipv6: spec.ip_families.into_iter().flatten().next().as_deref() == Some("IPv6"),
    }))
}

pub(super) fn backends(Ingress { metadata: meta, spec, .. }: Ingress) -> Option<Vec<Arc<Backend>>> {
    let spec = spec?;
    let namespace = meta.namespace.as_deref()?;
    let nginx = |key: &str| annotation(&meta, &format!("{NGINX}{key}")).map(str::trim);
    let is_http = |protocol: &str| protocol.eq_ignore_ascii_case("http");
    let plain_http = nginx("backend-protocol").is_none_or(is_http)
        && nginx("ssl-passthrough") != Some("true")
        && annotation(&meta, "alb.ingress.kubernetes.io/backend-protocol").is_none_or(is_http);
    let rewrites = nginx("rewrite-target").is_some();
    let backend = |to: &IngressBackend, host: &str| {
        let plain =
            Backend::new(namespace, &to.service.as_ref()?.name, &host.trim().to_ascii_lowercase());
        Some(Arc::new(Backend { plain_http, rewrites, ..plain }))
    };
    let aliases = || nginx("server-alias").into_iter().flat_map(|hosts| hosts.split(','));
    let mut all: Vec<_> = spec.default_backend.iter().filter_map(|to| backend(to, "")).collect();
    for rule in spec.rules.iter().flatten() {
        for path in rule.http.iter().flat_map(|http| &http.paths) {
            let hosts = aliases().chain([rule.host.as_deref().unwrap_or_default()]);
            all.extend(hosts.filter_map(|host| backend(&path.backend, host)));
        }
    }
    all.dedup();
    Some(all)
}

/// One of Leadsman's own slices.
pub(super) fn route(slice: EndpointSlice) -> Option<Arc<Route>> {
    let endpoints: Vec<Endpoint> = optional(slice.endpoints).unwrap_or_default();
    let ports = slice.ports.into_iter().flatten();
    let route = Route {
        namespace: slice.metadata.namespace?,
        service: slice.metadata.labels?.remove(SERVICE_NAME)?,
        version: slice.metadata.resource_version?,
        address: endpoints.first().and_then(|endpoint| endpoint.addresses.first()?.parse().ok()),
        ports: ports
            .filter_map(|port| Some((port.name.unwrap_or_default(), port.port?.try_into().ok()?)))
            .collect(),
    };
    (slice.metadata.name? == route.name()).then(|| Arc::new(route))
}

/// The Service for which a slice lists a ready pod.
pub(super) fn served(slice: EndpointSlice) -> Option<String> {
    let mut endpoints = optional::<Vec<Endpoint>>(slice.endpoints)?.into_iter();
    endpoints.find(|endpoint| {
        endpoint.conditions.as_ref().and_then(|conditions| conditions.ready) != Some(false)
    })?;
    slice.metadata.labels?.remove(SERVICE_NAME)
}

/// The workload that an autoscaler holds above zero.
pub(super) fn autoscaled(
    HorizontalPodAutoscaler { metadata, spec, .. }: HorizontalPodAutoscaler,
) -> Option<AppId> {
    let spec: HorizontalPodAutoscalerSpec = optional(spec)?;
    let kind = match spec.scale_target_ref.kind.as_str() {
        "Deployment" => Kind::Deployment,
        "StatefulSet" => Kind::StatefulSet,
        _ => return None,
    };
    Some(AppId::new(&metadata.namespace?, kind, &spec.scale_target_ref.name))
}

/// For the fields that `k8s-openapi` makes optional in some versions of Kubernetes and not in
/// others.
fn optional<T>(field: impl Into<Option<T>>) -> Option<T> {
    field.into()
}

fn annotation<'a>(meta: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    meta.annotations.as_ref()?.get(key).map(String::as_str)
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn requests_count_as_the_scheduler_counts_them() {
        let spec = json!({
            "containers": [{"name": "a", "resources": {"requests": {"cpu": "100m"}, "limits": {"cpu": "1", "memory": "1Gi"}}}],
            "initContainers": [
                {"name": "sidecar", "restartPolicy": "Always", "resources": {"requests": {"cpu": "50m"}}},
                {"name": "init", "resources": {"requests": {"cpu": "120m", "memory": "2Gi"}}},
            ],
        });
        assert_eq!(requests(&from_value(spec).unwrap()), Requests::new(150, 2 << 30));
    }

    #[test]
    fn a_pod_that_has_fallen_differs_from_one_that_was_never_ready() {
        let unready_since = |time: &str| {
            let object = json!({
                "metadata": {"namespace": "ada", "name": "my-web-5d8-x", "creationTimestamp": "2026-03-01T09:00:00Z",
                             "labels": {"pod-template-hash": "5d8"},
                             "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "my-web-5d8",
                                                  "uid": "1", "controller": true}]},
                "spec": {"containers": []},
                "status": {"startTime": "2026-03-01T09:01:00Z",
                           "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": time}]},
            });
            pod(from_value(object).unwrap()).unwrap()
        };
        let new = unready_since("2026-03-01T09:01:01Z");
        let fallen = unready_since("2026-03-01T09:05:00Z");
        assert_eq!((new.was_ready, fallen.was_ready), (false, true));
        assert_eq!(new.app, AppId::new("ada", Kind::Deployment, "my-web"));
    }

    #[test]
    fn the_saved_size_outlasts_an_undone_rollout() {
        let read = |annotation: Option<&str>| {
            let annotations = annotation.map(|text| json!({"leadsman/sleep": text}));
            let meta = json!({"labels": {"leadsman/sleep-v1": "3-since-1772356500"}, "annotations": annotations});
            record(&from_value(meta).unwrap())
        };
        let saved = Record::Asleep {
            replicas: 3.try_into().unwrap(),
            since: "2026-03-01T09:15:00Z".parse().unwrap(),
        };
        for brought_back in [
            None,
            Some(r#"{"version":1,"state":"woken","since":"2026-02-01T00:00:00Z"}"#),
            Some(r#"{"version":1,"state":"asleep","replicas":9,"since":"2026-02-01T00:00:00Z"}"#),
        ] {
            assert_eq!(read(brought_back), Ok(Some(saved)));
        }
        assert!(read(Some(r#"{"version":2}"#)).is_err());
    }
}
