use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
};

use jiff::Timestamp;
use k8s_openapi::{api::core::v1 as core, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use leadsman_clients::kubernetes::timestamp;
use leadsman_control::Labels;

use super::{
    node::resources,
    selectors::{label_query, node_queries, nothing},
};
use crate::{
    Version,
    adapter::job_state::NODE_LABEL,
    snapshot::{
        HostPort, Neighbours, Operator, Owner, Placement, Pod, PodQuery, PodState, Profile, Query,
        Resources, Spread, Toleration, WorkloadId,
    },
};

/// Lets the replicas of a workload share one profile.
#[derive(Default)]
pub(in crate::adapter) struct Profiles(pub(super) Mutex<(HashSet<Arc<Profile>>, usize)>);

impl Profiles {
    fn share(&self, profile: Profile) -> Arc<Profile> {
        let (known, in_use) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shared) = known.get(&profile) {
            return Arc::clone(shared);
        }
        if known.len() > 2 * *in_use {
            known.retain(|profile| Arc::strong_count(profile) > 1);
            *in_use = known.len();
        }
        let shared = Arc::new(profile);
        known.insert(Arc::clone(&shared));
        shared
    }
}

/// `None` for a pod that has finished, since it holds nothing and blocks nothing.
pub(in crate::adapter) fn pod(pod: core::Pod, profiles: &Profiles) -> Option<Pod> {
    let meta = pod.metadata;
    let spec = pod.spec?;
    let status = pod.status.unwrap_or_default();
    let is_ready = status
        .conditions
        .iter()
        .flatten()
        .any(|condition| condition.type_ == "Ready" && condition.status == "True");
    let state = match status.phase.as_deref() {
        Some("Succeeded" | "Failed") => return None,
        _ if meta.deletion_timestamp.is_some() => PodState::Terminating,
        Some("Pending") | None => PodState::Pending,
        _ if is_ready => PodState::Ready,
        _ => PodState::Unready,
    };
    let owner = owner(&meta);
    let namespace = meta.namespace.clone().unwrap_or_default();
    let labels = meta.labels.clone().unwrap_or_default();
    let volumes = || spec.volumes.iter().flatten();
    let claims = volumes().filter_map(|volume| volume.persistent_volume_claim.as_ref());
    let claims = claims.map(|claim| format!("{namespace}/{}", claim.claim_name)).collect();
    let affinity = spec.affinity.clone().unwrap_or_default();
    let near = affinity
        .pod_affinity
        .and_then(|terms| terms.required_during_scheduling_ignored_during_execution);
    let apart = affinity
        .pod_anti_affinity
        .and_then(|terms| terms.required_during_scheduling_ignored_during_execution);
    let profile = Profile {
        workload: workload(&meta),
        names_its_node: names_its_node(&meta),
        do_not_disrupt: asks_not_to_be_evicted(&meta),
        host_ports: host_ports(&spec),
        spread: spread(&spec, &namespace, &labels),
        labels,
        owner,
        empty_dir: volumes().any(|volume| volume.empty_dir.is_some()),
        requests: requests(&spec),
        // A DaemonSet's pods never move, and without the affinity for their own node they can share
        // a profile.
        placement: if owner == Owner::DaemonSet { Placement::default() } else { placement(&spec) },
        near: neighbours(near, &namespace),
        apart: neighbours(apart, &namespace),
        namespace,
    };
    Some(Pod {
        name: meta.name?,
        uid: meta.uid?,
        node: spec.node_name.filter(|name| !name.is_empty()),
        last_crash: last_crash(&status),
        address: status.pod_ip.and_then(|address| address.parse().ok()),
        state,
        created: meta.creation_timestamp.as_ref().map(timestamp).unwrap_or_default(),
        claims,
        profile: profiles.share(profile),
    })
}

fn owner(meta: &ObjectMeta) -> Owner {
    let has = |map: &Option<BTreeMap<String, String>>, key| {
        map.as_ref().is_some_and(|map| map.contains_key(key))
    };
    let controller =
        meta.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
    match controller.map(|owner| owner.kind.as_str()) {
        _ if has(&meta.annotations, "kubernetes.io/config.mirror") => Owner::Kubelet,
        Some("DaemonSet") => Owner::DaemonSet,
        Some("Job") if has(&meta.labels, NODE_LABEL) => Owner::Rollout,
        Some(_) => Owner::Controller,
        None => Owner::Nobody,
    }
}

/// As the scheduler counts: init containers run one by one, beside the sidecars that started before
/// them.
fn requests(spec: &core::PodSpec) -> Resources {
    let of = |container: &core::Container| {
        resources(
            container.resources.as_ref().and_then(|resources| resources.requests.as_ref()),
            u64::MAX,
        )
    };
    let mut running = Resources::default();
    let mut peak = Resources::default();
    for container in spec.init_containers.iter().flatten() {
        let mut together = of(container);
        together.combine(&running, u64::saturating_add);
        peak.combine(&together, u64::max);
        if container.restart_policy.as_deref() == Some("Always") {
            running = together;
        }
    }
    spec.containers
        .iter()
        .for_each(|container| running.combine(&of(container), u64::saturating_add));
    peak.combine(&running, u64::max);
    let own = resources(spec.resources.as_ref().and_then(|own| own.requests.as_ref()), u64::MAX);
    peak.combine(&own, |containers, pod| if pod > 0 { pod } else { containers });
    peak.combine(&resources(spec.overhead.as_ref(), u64::MAX), u64::saturating_add);
    Resources { pods: 1, ..peak }
}

fn placement(spec: &core::PodSpec) -> Placement {
    let selector = Query::labels(spec.node_selector.clone().unwrap_or_default());
    let affinity = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
    let required = affinity
        .and_then(|affinity| affinity.required_during_scheduling_ignored_during_execution.clone());
    let toleration = |toleration: core::Toleration| Toleration {
        key: toleration.key.unwrap_or_default(),
        operator: toleration.operator.unwrap_or_default(),
        value: toleration.value.unwrap_or_default(),
        effect: toleration.effect.unwrap_or_default(),
        toleration_seconds: None,
    };
    Placement {
        any_of: required
            .map_or_else(|| vec![selector.clone()], |required| node_queries(required, &selector)),
        tolerations: spec.tolerations.iter().flatten().cloned().map(toleration).collect(),
    }
}

fn neighbours(terms: Option<Vec<core::PodAffinityTerm>>, own_namespace: &str) -> Vec<Neighbours> {
    let term = |term: core::PodAffinityTerm| {
        let namespaces = match term.namespaces.filter(|names| !names.is_empty()) {
            // The labels of namespaces are not watched, so a selector of them stands for all.
            _ if term.namespace_selector.is_some() => Vec::new(),
            named => named.unwrap_or_else(|| vec![own_namespace.to_owned()]),
        };
        let labels = term.label_selector.map_or_else(nothing, label_query);
        Neighbours { pods: PodQuery { namespaces, labels }, topology_key: term.topology_key }
    };
    terms.into_iter().flatten().map(term).collect()
}

/// A ReplicaSet that a Deployment made is named after it and the hash of its template.
fn workload(meta: &ObjectMeta) -> Option<WorkloadId> {
    let owner = meta.owner_references.iter().flatten().find(|it| it.controller == Some(true))?;
    let namespace = meta.namespace.clone().unwrap_or_default();
    let hash = meta.labels.as_ref().and_then(|labels| labels.get("pod-template-hash"));
    let deployment = hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-'));
    match (owner.kind.as_str(), deployment) {
        ("Node", _) => None,
        ("ReplicaSet", Some(name)) => Some(WorkloadId::new("Deployment", namespace, name)),
        (kind, _) => Some(WorkloadId::new(kind, namespace, &owner.name)),
    }
}

/// The scheduler's binding leaves no trace in `managedFields`, and a template's `nodeName` does.
fn names_its_node(meta: &ObjectMeta) -> bool {
    let mut fields = meta.managed_fields.iter().flatten().filter_map(|it| it.fields_v1.as_ref());
    fields.any(|fields| !fields.0["f:spec"]["f:nodeName"].is_null())
}

fn asks_not_to_be_evicted(meta: &ObjectMeta) -> bool {
    let says = |key: &str, value: &str| {
        meta.annotations.as_ref().and_then(|all| all.get(key)).is_some_and(|found| found == value)
    };
    says("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")
        || says("karpenter.sh/do-not-disrupt", "true")
}

fn host_ports(spec: &core::PodSpec) -> Vec<HostPort> {
    let sidecars = spec.init_containers.iter().flatten().filter(|it| it.restart_policy.is_some());
    let ports = spec.containers.iter().chain(sidecars).flat_map(|it| it.ports.iter().flatten());
    let host_port = |port: &core::ContainerPort| {
        Some(HostPort {
            port: u16::try_from(port.host_port?).ok().filter(|port| *port > 0)?,
            protocol: port.protocol.clone().unwrap_or("TCP".into()),
            address: port.host_ip.clone().filter(|ip| ip != "0.0.0.0").unwrap_or_default(),
        })
    };
    ports.filter_map(host_port).collect()
}

fn spread(spec: &core::PodSpec, namespace: &str, labels: &Labels) -> Vec<Spread> {
    let constraint = |rule: &core::TopologySpreadConstraint| {
        let selector = rule.label_selector.clone().map_or_else(nothing, label_query);
        let own = rule.match_label_keys.iter().flatten().filter_map(|it| labels.get_key_value(it));
        let query =
            own.fold(selector, |query, (key, it)| query.and(key, Operator::In, vec![it.clone()]));
        let pods = PodQuery::new(namespace, query);
        Spread {
            among: Neighbours { pods, topology_key: rule.topology_key.clone() },
            max_skew: rule.max_skew.unsigned_abs(),
            min_domains: rule.min_domains.unwrap_or(0).unsigned_abs(),
            ignores_node_affinity: rule.node_affinity_policy.as_deref() == Some("Ignore"),
            honors_taints: rule.node_taints_policy.as_deref() == Some("Honor"),
        }
    };
    let rules = spec.topology_spread_constraints.iter().flatten();
    rules.filter(|rule| rule.when_unsatisfiable == "DoNotSchedule").map(constraint).collect()
}

fn last_crash(status: &core::PodStatus) -> Option<Timestamp> {
    let restarted = status.container_statuses.iter().flatten().filter(|it| it.restart_count > 1);
    let ends = restarted.filter_map(|it| it.last_state.as_ref()?.terminated.as_ref());
    ends.filter_map(|end| end.finished_at.as_ref().map(timestamp)).max()
}

/// The version in the tag of a `kube-apiserver` pod's image.
pub(in crate::adapter) fn api_server_version(pod: core::Pod) -> Option<Version> {
    let image = pod.spec?.containers.into_iter().next()?.image?;
    image.split('@').next()?.rsplit_once(':')?.1.parse().ok()
}
