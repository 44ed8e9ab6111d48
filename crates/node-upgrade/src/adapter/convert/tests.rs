use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::{
    Version,
    snapshot::{Node, Owner, Pod, Resources},
};

fn converted(mut written: Value, profiles: &Profiles) -> Option<Pod> {
    written["metadata"]["name"] = "a".into();
    written["metadata"]["uid"] = "1".into();
    if written["spec"]["containers"].is_null() {
        written["spec"]["containers"] = json!([]);
    }
    pod(serde_json::from_value(written).unwrap(), profiles)
}

#[test]
fn requests_count_sidecars_init_containers_and_overhead() {
    let container = |cpu: &str, memory: &str| {
        let requests = json!({"cpu": cpu, "memory": memory});
        json!({"name": "c", "resources": {"requests": requests}})
    };
    let mut sidecar = container("100m", "1Mi");
    sidecar["restartPolicy"] = "Always".into();
    let spec = json!({
        "initContainers": [sidecar, container("2", "1Mi")],
        "containers": [container("1", "4Mi"), container("0.5", "4Mi")], "overhead": {"cpu": "10m"},
    });
    let pod = converted(json!({"spec": spec}), &Profiles::default()).unwrap();
    assert_eq!(pod.profile.requests, Resources::new(2110, 9 << 20, 1));
}

#[test]
fn a_request_of_the_whole_pod_replaces_that_of_its_containers() {
    let spec = json!({
        "resources": {"requests": {"cpu": "4"}}, "overhead": {"cpu": "10m"},
        "containers": [
            {"name": "c", "resources": {"requests": {"cpu": "100m", "memory": "4Mi"}}},
        ],
    });
    let pod = converted(json!({"spec": spec}), &Profiles::default()).unwrap();
    assert_eq!(pod.profile.requests, Resources::new(4010, 4 << 20, 1));
}

#[test]
fn a_pod_is_known_by_its_controller_and_a_finished_one_is_dropped() {
    let owned = |kind: &str, controller: bool| {
        json!({"ownerReferences": [
            {"apiVersion": "v1", "kind": kind, "name": "o", "uid": "2", "controller": controller},
        ]})
    };
    let owner = |meta: Value| {
        converted(json!({"metadata": meta}), &Profiles::default()).unwrap().profile.owner
    };
    assert_eq!(owner(owned("ReplicaSet", true)), Owner::Controller);
    assert_eq!(owner(owned("ConfigMap", false)), Owner::Nobody);
    assert_eq!(owner(owned("DaemonSet", true)), Owner::DaemonSet);
    assert_eq!(owner(json!({"annotations": {"kubernetes.io/config.mirror": "x"}})), Owner::Kubelet);
    assert_eq!(converted(json!({"status": {"phase": "Failed"}}), &Profiles::default()), None);
}

#[test]
fn what_no_plan_reads_is_not_kept() {
    let bulk = "x".repeat(10_000);
    let metadata = json!({"annotations": {"note": bulk}, "managedFields": [{"manager": bulk}]});
    let env = json!([{"name": "A", "value": bulk}]);
    let spec = json!({"containers": [{"name": "c", "image": bulk, "env": env}]});
    let kept = converted(json!({"metadata": metadata, "spec": spec}), &Profiles::default());
    assert_eq!(kept, converted(json!({}), &Profiles::default()));
    let whole = json!({"metadata": metadata, "status": {"images": [{"names": [bulk]}]}});
    assert_eq!(node(serde_json::from_value(whole).unwrap()), Node::default());
}

#[test]
fn replicas_share_a_profile_and_those_of_deleted_pods_are_let_go() {
    let profiles = Profiles::default();
    let replica = |app: usize| {
        converted(json!({"metadata": {"labels": {"app": app.to_string()}}}), &profiles).unwrap()
    };
    let kept = replica(0);
    (1..1000).for_each(|app| drop(replica(app)));
    assert!(Arc::ptr_eq(&kept.profile, &replica(0).profile));
    assert!(profiles.0.lock().unwrap().0.len() < 5);
}

#[test]
fn a_node_selector_binds_every_term_of_the_affinity() {
    let term = |zone: &str| {
        let in_zone = json!({"key": "zone", "operator": "In", "values": [zone]});
        json!({"matchExpressions": [in_zone]})
    };
    let terms = json!({"nodeSelectorTerms": [term("a"), term("b"), {}]});
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": terms});
    let spec = json!({"nodeSelector": {"disk": "ssd"}, "affinity": {"nodeAffinity": required}});
    let pod = converted(json!({"spec": spec}), &Profiles::default()).unwrap();
    let admits = |zone: &str, disk: &str| {
        let labels = [("zone".into(), zone.into()), ("disk".into(), disk.into())].into();
        pod.profile.placement.admits(&Node { labels, ..Node::default() })
    };
    assert_eq!([admits("b", "ssd"), admits("b", "hdd"), admits("c", "ssd")], [true, false, false]);
}

#[test]
fn a_pod_tells_its_deployment_its_ports_and_its_spread() {
    let owner = json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "my-web-5d9", "uid": "2",
        "controller": true,
    });
    let rule = |when: &str| {
        json!({
            "maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": when, "labelSelector": {},
        })
    };
    let ports = json!([{"containerPort": 1}, {"containerPort": 2, "hostPort": 80}]);
    let written = json!({
        "metadata": {
            "namespace": "shop", "labels": {"pod-template-hash": "5d9"}, "ownerReferences": [owner],
            "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
        },
        "spec": {
            "containers": [{"name": "c", "ports": ports}],
            "topologySpreadConstraints": [rule("ScheduleAnyway"), rule("DoNotSchedule")],
        },
    });
    let pod = converted(written, &Profiles::default()).unwrap();
    assert_eq!(pod.owner_key(), "Deployment shop/my-web");
    assert!(pod.profile.do_not_disrupt && !pod.profile.ignores_cordon());
    assert_eq!([pod.profile.host_ports.len(), pod.profile.spread.len()], [1, 1]);
}

#[test]
fn a_budget_tells_whether_it_can_ever_open() {
    for (key, amount, pods, desired, never, one_of_two) in [
        ("maxUnavailable", json!(0), 3, 3, true, false),
        ("minAvailable", json!(1), 1, 1, true, true),
        ("minAvailable", json!("51%"), 3, 2, false, false),
        ("maxUnavailable", json!("1%"), 3, 2, false, true),
    ] {
        let written = json!({
            "metadata": {"namespace": "a", "name": "b"}, "spec": {key: amount, "selector": {}},
            "status": {"expectedPods": pods, "desiredHealthy": desired},
        });
        let read = budget(serde_json::from_value(written).unwrap()).unwrap();
        assert_eq!([read.never_allows, read.allows_one_of_two], [never, one_of_two], "{amount}");
    }
}

#[test]
fn an_api_servers_version_is_read_from_its_image() {
    let version = |image: &str| {
        let written = json!({"spec": {"containers": [{"name": "c", "image": image}]}});
        api_server_version(serde_json::from_value(written).unwrap())
    };
    assert_eq!(
        version("mirror:5000/kube-apiserver:v1.33.4@sha256:ab"),
        Some(Version::new(1, 33, 4))
    );
    assert_eq!(version("mirror:5000/kube-apiserver"), None);
}
