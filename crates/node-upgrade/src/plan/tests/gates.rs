//! Mistakes, health, capacity and the pods that block a node.

use super::*;
use crate::{
    PrometheusGate,
    snapshot::{Neighbours, Taint, Toleration},
};

#[test]
fn each_mistake_and_each_closed_gate_is_named_before_any_cordon() {
    let cases: [(&str, Change<Rig>); 11] = [
        ("no-nodes-selected", |rig| rig.rollout.node_selector = "pool=typo".parse().unwrap()),
        ("invalid-configuration", |rig| rig.rollout.max_parallel = Amount::Nodes(0)),
        ("missing-config-map", |rig| rig.snapshot.missing_config_maps.push("ops/play".into())),
        ("overlapping-rollouts", |rig| {
            rig.snapshot.rollouts.push(Rollout { name: "b".into(), ..rig.rollout.clone() })
        }),
        ("unreadable-mark", |rig| rig.node("b").annotations = labels("leadsman/rollout", "{")),
        ("version-skew", |rig| rig.snapshot.api_server = Ok("v1.33.9+k3s1".parse().unwrap())),
        ("api-server-not-ready", |rig| rig.snapshot.api_server = Err("etcd".into())),
        ("nodes-not-ready", |rig| rig.node("cp").ready = false),
        ("no-executor-node", |rig| rig.node("cp").unschedulable = true),
        ("prometheus-unknown", |rig| {
            rig.rollout.gates.prometheus = Some(PrometheusGate::new("http://p", "up"))
        }),
        ("prometheus-firing", |rig| {
            (rig.rollout.gates.prometheus, rig.snapshot.alarms) =
                (Some(PrometheusGate::new("http://p", "up")), Ok(1));
        }),
    ];
    for (code, change) in cases {
        let mut rig = Rig::new("ab");
        change(&mut rig);
        rig.assert_paused(code);
    }
}

#[test]
fn a_pod_counts_as_pending_without_a_node_or_after_a_slow_start() {
    let mut rig = Rig::new("ab");
    rig.rollout.gates.max_pending_pods = 1;
    rig.pod("slow", "b", |_| {}).state = PodState::Pending;
    let homeless = rig.pod("homeless", "", |_| {});
    (homeless.node, homeless.state) = (None, PodState::Pending);
    assert_eq!(rig.peek().next, ["a"]);
    rig.pass(5);
    rig.assert_paused("pods-pending");
}

#[test]
fn the_report_names_every_pod_in_the_way_and_other_nodes_go_on() {
    let mut rig = Rig::new("abc");
    rig.pod("bare", "a", |pod| pod.owner = Owner::Nobody);
    rig.pod("cache", "a", |pod| pod.empty_dir = true);
    rig.pod("twice", "a", |_| {});
    rig.pod("last", "b", |_| {});
    [("one", "twice", 1), ("two", "twice", 1), ("spent", "last", 0)]
        .into_iter()
        .for_each(|(name, app, allowed)| rig.budget(name, app, allowed));
    assert_eq!(rig.why("a"), ["unmanaged-pod", "empty-dir-data", "several-budgets"]);
    assert_eq!(rig.why("b"), ["disruption-budget"]);
    assert_eq!(rig.peek().batches, [["c"], ["b"]]);
    rig.rollout.drain.delete_empty_dir_data = true;
    assert_eq!(rig.why("a"), ["unmanaged-pod", "several-budgets"]);
}

#[test]
fn an_unmanaged_pod_that_arrives_during_the_drain_is_not_evicted() {
    let mut rig = Rig::new("ab");
    rig.reconcile();
    rig.pod("bare", "a", |pod| pod.owner = Owner::Nobody);
    assert_eq!((rig.settle().reason.code(), rig.snapshot.pods.len()), ("unmanaged-pod", 1));
}

#[test]
fn a_pod_needs_another_node_that_admits_it_and_has_room() {
    fn beside_db() -> Vec<Neighbours> {
        vec![Neighbours {
            pods: PodQuery::new("ns", Query::labels(labels("app", "db"))),
            topology_key: HOSTNAME.into(),
        }]
    }
    fn taint(rig: &mut Rig) {
        rig.node("b").taints.push(Taint { key: "gpu".into(), ..Taint::default() });
    }
    let cases: [(bool, Change<Profile>, Change<Rig>); 10] = [
        (true, |pod| pod.requests.millicores = 900, |_| {}),
        (false, |pod| pod.requests.millicores = 901, |_| {}),
        (false, |pod| pod.requests.memory = u64::MAX, |_| {}),
        (false, |pod| pod.requests.other = [("gpu".into(), 1)].into(), |_| {}),
        (false, |pod| pod.placement.any_of = vec![Query::labels(labels("disk", "ssd"))], |_| {}),
        (false, |_| {}, taint),
        (true, |pod| pod.placement.tolerations = vec![Toleration::of("gpu")], taint),
        (false, |pod| pod.apart = beside_db(), |_| {}),
        (true, |pod| pod.near = beside_db(), |_| {}),
        (false, |_| {}, |rig| rig.node("b").unschedulable = true),
    ];
    for (case, (fits, profile, change)) in cases.into_iter().enumerate() {
        let mut rig = Rig::new("ab");
        rig.pod("db", "b", |_| {});
        rig.pod("web", "a", profile);
        change(&mut rig);
        assert_eq!(rig.why("a"), if fits { vec![] } else { vec!["no-capacity"] }, "case {case}");
    }
}

#[test]
fn room_that_a_drain_under_way_needs_is_not_promised_twice() {
    let mut rig = Rig::new("abc").at_once(2);
    rig.node("c").kubelet_version = "v1.34.3".into();
    for (pod, node) in [("web1", "a"), ("web2", "b")] {
        rig.pod(pod, node, |pod| pod.requests.millicores = 600);
    }
    assert_eq!(rig.reconcile().next, ["a"]);
    assert_eq!((rig.peek().next, rig.why("b")), (vec![], vec!["no-capacity".into()]));
}

#[test]
fn a_pod_on_a_local_volume_waits_for_its_node_unless_that_stays_cordoned() {
    let mut rig = Rig::new("a");
    rig.pod("db", "a", |_| {}).claims = vec!["ns/data".into()];
    rig.snapshot.volumes.insert("ns/data".into(), vec![Query::labels(labels(HOSTNAME, "a"))]);
    assert_eq!(rig.peek().next, ["a"]);
    rig.node("a").unschedulable = true;
    rig.assert_paused("stranded-pod");
}

#[test]
fn a_budget_must_spare_all_the_pods_that_wait_for_their_node_at_once() {
    for (allowed, why) in [(1, vec!["budget-too-small"]), (2, vec![])] {
        let mut rig = Rig::new("a");
        for pod in ["db1", "db2"] {
            rig.pod(pod, "a", |_| {}).claims = vec![pod.into()];
            rig.snapshot.volumes.insert(pod.into(), vec![Query::labels(labels(HOSTNAME, "a"))]);
        }
        rig.budget("db", "db", allowed);
        assert_eq!(rig.why("a"), why);
    }
}
