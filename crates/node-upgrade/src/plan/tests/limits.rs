//! How many nodes go, which, and when.

use leadsman_control::Window;

use super::*;
use crate::Canary;

#[test]
fn a_percentage_rounds_down_but_not_to_nothing() {
    for (percent, nodes) in [(1, 1), (39, 1), (40, 2), (79, 3)] {
        let mut rig = Rig::new("abcde").at_once(5);
        rig.rollout.max_unavailable = Amount::Percent(percent);
        assert_eq!(rig.peek().next.len(), nodes, "{percent}%");
    }
}

#[test]
fn max_parallel_shapes_the_batches() {
    let mut rig = Rig::new("abcde").at_once(4);
    rig.rollout.max_parallel = Amount::Nodes(2);
    assert_eq!(rig.peek().batches, [vec!["a", "b"], vec!["c", "d"], vec!["e"]]);
    rig.settle();
    rig.upgrade("b");
    assert_eq!(rig.cordoned(), ["a", "c"]);
}

#[test]
fn a_persons_cordon_counts_as_unavailable_and_is_kept() {
    let mut rig = Rig::new("ab");
    rig.node("b").unschedulable = true;
    assert_eq!(rig.reconcile().next, ["b"]);
    rig.settle();
    rig.upgrade("b");
    rig.assert_paused("max-unavailable");
    assert_eq!(rig.cordoned(), ["b"]);
}

#[test]
fn a_node_that_is_down_or_has_failed_counts_as_unavailable() {
    let mut rig = Rig::new("abc").at_once(2);
    (rig.rollout.gates.max_not_ready_nodes, rig.rollout.max_failed_nodes) = (1, Amount::Nodes(2));
    rig.node("c").ready = false;
    rig.settle();
    rig.fail("a");
    rig.assert_paused("failed-nodes");
    assert_eq!(rig.cordoned(), ["a"]);
}

#[test]
fn a_standby_node_serves_first_and_is_drained_afterwards() {
    let mut rig = Rig::new("abs").at_once(2);
    (rig.rollout.max_unavailable, rig.rollout.max_surge) = (Amount::Nodes(0), Amount::Percent(1));
    rig.rollout.standby_selector = Some(format!("{HOSTNAME}=s").parse().unwrap());
    rig.assert_paused("no-standby");
    rig.node("s").unschedulable = true;
    assert_eq!((rig.reconcile().reason.code(), rig.cordoned()), ("surging", vec![]));
    rig.settle();
    assert_eq!(rig.cordoned(), ["a"]);
    rig.pod("guest", "s", |_| {});
    rig.upgrade("a");
    assert_eq!((rig.upgrade("b").state, rig.cordoned()), (State::Complete, vec!["s"]));
    assert!(rig.snapshot.pods.is_empty() && rig.node("s").annotations.is_empty());
    assert_eq!(rig.snapshot.jobs.len(), 2, "it gets no executor");
}

#[test]
fn a_window_and_a_pause_stop_starts_but_a_started_node_finishes() {
    let night =
        Window::new(vec![], "23:00".parse().unwrap(), "00:30".parse().unwrap(), Default::default());
    let mut rig = Rig::new("ab");
    rig.rollout.windows = vec![night];
    rig.reconcile();
    rig.pass(30);
    rig.snapshot.hold.pause(Some(Period::minutes(10).after(rig.now)));
    rig.settle();
    rig.upgrade("a");
    rig.assert_paused("paused");
    assert_eq!(rig.cordoned(), NONE);
    rig.pass(10);
    assert_eq!(rig.peek().reason.to_string(), "No window is open until 1970-01-01T23:00:00Z.");
    rig.pass(23 * 60);
    assert_eq!(rig.peek().next, ["b"]);
}

#[test]
fn canaries_go_alone_and_soak() {
    let mut rig = Rig::new("abcd").at_once(3);
    rig.rollout.canary = Some(Canary::new(1, Period::minutes(30)));
    assert_eq!(rig.peek().batches, [vec!["a"], vec!["b", "c", "d"]]);
    rig.settle();
    rig.upgrade("a");
    rig.pass(29);
    rig.assert_paused("canary-soak");
    rig.pass(1);
    assert_eq!(rig.peek().next, ["b", "c", "d"]);
}

#[test]
fn zones_go_one_by_one_and_the_planners_own_node_goes_last() {
    let mut rig = Rig::new("abcd").at_once(4);
    (rig.rollout.zone_by_zone, rig.snapshot.own_node) = (true, Some("a".into()));
    for (node, zone) in [("a", "east"), ("b", "west"), ("c", "east"), ("d", "west")] {
        rig.node(node).labels.insert("topology.kubernetes.io/zone".into(), zone.into());
    }
    assert_eq!(rig.peek().batches, [vec!["b", "d"], vec!["c"], vec!["a"]]);
    rig.settle();
    for (upgraded, out) in [("b", "d"), ("d", "c"), ("c", "a")] {
        rig.upgrade(upgraded);
        assert_eq!(rig.cordoned(), [out]);
    }
}
