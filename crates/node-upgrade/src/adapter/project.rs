//! Kubernetes objects cut down to the fields that the planner reads.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
};

use k8s_openapi::{
    api::{core::v1 as core, policy::v1::PodDisruptionBudget},
    apimachinery::pkg::{
        api::resource::Quantity,
        apis::meta::v1::{LabelSelector, ObjectMeta},
    },
};
use leadsman_clients::kubernetes::timestamp;
use leadsman_control::quantity;

use super::job::NODE_LABEL;
use crate::{
    mark,
    snapshot::{
        DisruptionBudget, Neighbours, Node, Operator, Owner, Placement, Pod, PodQuery, PodState,
        Profile, Query, Resources, Taint, Toleration,
    },
};

/// Lets the replicas of a workload share one profile.
#[derive(Default)]
pub(super) struct Profiles(Mutex<(HashSet<Arc<Profile>>, usize)>);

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

pub(super) fn node(node: core::Node) -> Node {
    let meta = node.metadata;
    let spec = node.spec.unwrap_or_default();
    let status = node.status.unwrap_or_default();
    let info = status.node_info.unwrap_or_default();
    let addresses = status.addresses.unwrap_or_default();
    let address = addresses.into_iter().min_by_key(|address| address.type_ != "InternalIP");
    let taints =
        spec.taints.into_iter().flatten().filter(|taint| taint.effect != "PreferNoSchedule");
    let taint = |taint: core::Taint| Taint {
        key: taint.key,
        value: taint.value.unwrap_or_default(),
        effect: taint.effect,
    };
    Node {
        name: meta.name.unwrap_or_default(),
        resource_version: meta.resource_version.unwrap_or_default(),
        labels: meta.labels.unwrap_or_default(),
        annotations: meta
            .annotations
            .into_iter()
            .flatten()
            .filter(|(key, _)| mark::is_relevant(key))
            .collect(),
        address: address.map(|address| address.address).unwrap_or_default(),
        ready: status
            .conditions
            .iter()
            .flatten()
            .any(|condition| condition.type_ == "Ready" && condition.status == "True"),
        unschedulable: spec.unschedulable.unwrap_or(false),
        taints: taints.map(taint).collect(),
        allocatable: resources(status.allocatable.as_ref(), 0),
        kubelet_version: info.kubelet_version,
        container_runtime: info.container_runtime_version,
    }
}

/// `None` for a pod that has finished, since it holds nothing and blocks nothing.
pub(super) fn pod(pod: core::Pod, profiles: &Profiles) -> Option<Pod> {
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
    let namespace = meta.namespace.unwrap_or_default();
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
        labels: meta.labels.unwrap_or_default(),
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
        address: status.pod_ip.and_then(|address| address.parse().ok()),
        state,
        created: meta.creation_timestamp.as_ref().map(timestamp).unwrap_or_default(),
        claims,
        profile: profiles.share(profile),
    })
}

pub(super) fn budget(budget: PodDisruptionBudget) -> Option<DisruptionBudget> {
    let namespace = budget.metadata.namespace?;
    let allowed =
        budget.status.and_then(|status| serde_json::json!(status)["disruptionsAllowed"].as_u64());
    Some(DisruptionBudget {
        name: format!("{namespace}/{}", budget.metadata.name?),
        pods: PodQuery::new(namespace, label_query(budget.spec?.selector?)),
        disruptions_allowed: allowed.and_then(|allowed| allowed.try_into().ok()).unwrap_or(0),
    })
}

/// A bound volume's claim, and the nodes that can reach it.
pub(super) fn volume(volume: core::PersistentVolume) -> Option<(String, Vec<Query>)> {
    // A released volume still names its old claim, which may by now be bound to another.
    volume.status?.phase.filter(|phase| phase == "Bound")?;
    let spec = volume.spec?;
    let claim = spec.claim_ref?;
    let reach = spec.node_affinity?.required?;
    Some((format!("{}/{}", claim.namespace?, claim.name?), node_queries(reach, &Query::default())))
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

fn resources(amounts: Option<&BTreeMap<String, Quantity>>, if_unreadable: u64) -> Resources {
    let mut resources = Resources::default();
    for (name, Quantity(text)) in amounts.into_iter().flatten() {
        let amount = if name == "cpu" { quantity::millicores(text) } else { quantity::units(text) };
        match (name.as_str(), amount.unwrap_or(if_unreadable)) {
            (_, 0) => {}
            ("cpu", amount) => resources.millicores = amount,
            ("memory", amount) => resources.memory = amount,
            ("pods", amount) => resources.pods = amount,
            (_, amount) => drop(resources.other.insert(name.clone(), amount)),
        }
    }
    resources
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

fn node_queries(selector: core::NodeSelector, base: &Query) -> Vec<Query> {
    let query = |term: core::NodeSelectorTerm| {
        let rules: Vec<_> =
            term.match_expressions.into_iter().chain(term.match_fields).flatten().collect();
        if rules.is_empty() {
            return nothing();
        }
        rules
            .into_iter()
            .fold(base.clone(), |query, rule| require(query, rule.key, &rule.operator, rule.values))
    };
    selector.node_selector_terms.into_iter().map(query).collect()
}

fn label_query(selector: LabelSelector) -> Query {
    let query = Query::labels(selector.match_labels.unwrap_or_default());
    let rules = selector.match_expressions.into_iter().flatten();
    rules.fold(query, |query, rule| require(query, rule.key, &rule.operator, rule.values))
}

fn require(query: Query, key: String, operator: &str, values: Option<Vec<String>>) -> Query {
    operator
        .parse()
        .map_or_else(|_| nothing(), |operator| query.and(key, operator, values.unwrap_or_default()))
}

fn nothing() -> Query {
    Query::default().and(Query::NODE_NAME, Operator::In, Vec::new())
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn projected(mut written: Value, profiles: &Profiles) -> Option<Pod> {
        written["metadata"]["name"] = "a".into();
        written["metadata"]["uid"] = "1".into();
        if written["spec"]["containers"].is_null() {
            written["spec"]["containers"] = json!([]);
        }
        pod(serde_json::from_value(written).unwrap(), profiles)
    }

    #[test]
    fn requests_count_sidecars_init_containers_and_overhead() {
        let container = |cpu: &str, memory: &str| json!({"name": "c", "resources": {"requests": {"cpu": cpu, "memory": memory}}});
        let mut sidecar = container("100m", "1Mi");
        sidecar["restartPolicy"] = "Always".into();
        let spec = json!({
            "initContainers": [sidecar, container("2", "1Mi")], "containers": [container("1", "4Mi"), container("0.5", "4Mi")],
            "overhead": {"cpu": "10m"},
        });
        let pod = projected(json!({"spec": spec}), &Profiles::default()).unwrap();
        assert_eq!(pod.profile.requests, Resources::new(2110, 9 << 20, 1));
    }

    #[test]
    fn a_request_of_the_whole_pod_replaces_that_of_its_containers() {
        let spec = json!({
            "resources": {"requests": {"cpu": "4"}}, "overhead": {"cpu": "10m"},
            "containers": [{"name": "c", "resources": {"requests": {"cpu": "100m", "memory": "4Mi"}}}],
        });
        let pod = projected(json!({"spec": spec}), &Profiles::default()).unwrap();
        assert_eq!(pod.profile.requests, Resources::new(4010, 4 << 20, 1));
    }

    #[test]
    fn a_pod_is_known_by_its_controller_and_a_finished_one_is_dropped() {
        let owned = |kind: &str, controller: bool| json!({"ownerReferences": [{"apiVersion": "v1", "kind": kind, "name": "o", "uid": "2", "controller": controller}]});
        let owner = |meta: Value| {
            projected(json!({"metadata": meta}), &Profiles::default()).unwrap().profile.owner
        };
        assert_eq!(owner(owned("ReplicaSet", true)), Owner::Controller);
        assert_eq!(owner(owned("ConfigMap", false)), Owner::Nobody);
        assert_eq!(owner(owned("DaemonSet", true)), Owner::DaemonSet);
        assert_eq!(
            owner(json!({"annotations": {"kubernetes.io/config.mirror": "x"}})),
            Owner::Kubelet
        );
        assert_eq!(projected(json!({"status": {"phase": "Failed"}}), &Profiles::default()), None);
    }

    #[test]
    fn what_no_plan_reads_is_not_kept() {
        let bulk = "x".repeat(10_000);
        let metadata = json!({"annotations": {"note": bulk}, "managedFields": [{"manager": bulk}]});
        let spec = json!({"containers": [{"name": "c", "image": bulk, "env": [{"name": "A", "value": bulk}]}]});
        let kept = projected(json!({"metadata": metadata, "spec": spec}), &Profiles::default());
        assert_eq!(kept, projected(json!({}), &Profiles::default()));
        let whole = json!({"metadata": metadata, "status": {"images": [{"names": [bulk]}]}});
        assert_eq!(node(serde_json::from_value(whole).unwrap()), Node::default());
    }

    #[test]
    fn replicas_share_a_profile_and_those_of_deleted_pods_are_let_go() {
        let profiles = Profiles::default();
        let replica = |app: usize| {
            projected(json!({"metadata": {"labels": {"app": app.to_string()}}}), &profiles).unwrap()
        };
        let kept = replica(0);
        (1..1000).for_each(|app| drop(replica(app)));
        assert!(Arc::ptr_eq(&kept.profile, &replica(0).profile));
        assert!(profiles.0.lock().unwrap().0.len() < 5);
    }

    #[test]
    fn a_node_selector_binds_every_term_of_the_affinity() {
        let term = |zone: &str| json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]});
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term("a"), term("b"), {}]}});
        let spec = json!({"nodeSelector": {"disk": "ssd"}, "affinity": {"nodeAffinity": required}});
        let pod = projected(json!({"spec": spec}), &Profiles::default()).unwrap();
        let admits = |zone: &str, disk: &str| {
            let labels = [("zone".into(), zone.into()), ("disk".into(), disk.into())].into();
            pod.profile.placement.admits(&Node { labels, ..Node::default() })
        };
        assert_eq!(
            [admits("b", "ssd"), admits("b", "hdd"), admits("c", "ssd")],
            [true, false, false]
        );
    }
}
