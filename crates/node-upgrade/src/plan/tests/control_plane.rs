//! Nodes that run etcd or an API server.

use super::*;

/// Each of the nodes a to c runs etcd, and the rollout may take all three at once.
fn etcd() -> Rig {
    let role = "node-role.kubernetes.io/etcd";
    let mut rig = Rig::new("abc").at_once(3);
    rig.rollout.node_selector = role.parse().unwrap();
    for (node, pod) in [("a", "etcd0"), ("b", "etcd1"), ("c", "etcd2")] {
        rig.node(node).labels.insert(role.into(), "true".into());
        rig.pod(pod, node, |pod| pod.owner = Owner::Kubelet);
    }
    rig
}

#[test]
fn they_go_one_at_a_time_and_each_waits_for_its_mirror_pods() {
    let mut rig = etcd();
    assert_eq!(rig.peek().batches, [["a"], ["b"], ["c"]]);
    rig.settle();
    rig.snapshot.pods.remove(0);
    assert_eq!(rig.upgrade("a").reason.code(), "awaiting-static-pod");
    rig.pod("etcd0", "a", |pod| pod.owner = Owner::Kubelet).state = PodState::Unready;
    assert_eq!((rig.settle().reason.code(), rig.cordoned()), ("awaiting-static-pod", vec!["a"]));
    rig.existing("etcd0").state = PodState::Ready;
    rig.settle();
    assert_eq!(rig.cordoned(), ["b"]);
}

#[test]
fn none_starts_while_another_has_failed_or_its_etcd_is_down() {
    let mut rig = etcd();
    rig.existing("etcd2").state = PodState::Unready;
    assert_eq!((rig.peek().next, rig.why("c")), (vec![], vec!["static-pod-not-ready".into()]));

    let mut rig = etcd();
    rig.rollout.max_failed_nodes = Amount::Nodes(3);
    rig.settle();
    rig.fail("a");
    assert_eq!(rig.cordoned(), ["a"]);
}

#[test]
fn only_they_may_go_a_minor_version_ahead_of_the_api_server() {
    let mut rig = etcd();
    rig.snapshot.api_server = Ok(Version::new(1, 33, 4));
    rig.rollout.node_selector = format!("{HOSTNAME} in (a,b)").parse().unwrap();
    rig.node("a").labels = labels(HOSTNAME, "a");
    assert_eq!((rig.peek().next, rig.why("a")), (vec!["b".into()], vec!["version-skew".into()]));
}

#[test]
fn an_executor_finds_the_control_plane_of_k3s() {
    let mut rig = Rig::new("a");
    rig.node("cp").labels = labels(CONTROL_PLANE, "true");
    assert_eq!(rig.peek().next, ["a"]);
}
