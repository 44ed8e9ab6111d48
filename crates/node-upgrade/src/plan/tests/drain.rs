//! Workloads with no budget, work that must finish, and pods that ignore the cordon.

use super::*;
use crate::{
    AfterWait,
    snapshot::{Toleration, Volume},
};

fn job(pod: &mut Profile) {
    pod.workload = Some(WorkloadId::new("Job", "ns", "report"));
}

fn with_b_done() -> Rig {
    let mut rig = Rig::new("ab");
    rig.node("b").kubelet_version = "v1.34.3".into();
    rig
}

fn singleton() -> Rig {
    let mut rig = with_b_done();
    rig.deploy("web", "a", |_| {});
    rig.rollout.drain.surge_singletons = true;
    rig
}

#[test]
fn replicas_with_no_budget_go_one_at_a_time_even_from_two_nodes() {
    for nodes in ["aa", "ab"] {
        let mut rig = Rig::new("abc").at_once(2);
        rig.deploy("web", nodes, |_| {});
        rig.node("c").kubelet_version = "v1.34.3".into();
        rig.settle();
        rig.replica("web2", "c", |_| {}).state = PodState::Unready;
        assert_eq!(rig.settle().reason.code(), "awaiting-replacement");
        assert_eq!(rig.pods(), ["web1", "web2"]);
        rig.existing("web2").state = PodState::Ready;
        rig.settle();
        assert_eq!(rig.pods(), ["web2"]);
    }
}

#[test]
fn a_replacement_that_never_gets_ready_keeps_the_next_node_in_service() {
    let mut rig = Rig::new("ab");
    rig.deploy("web", "ab", |_| {});
    rig.settle();
    rig.replica("web2", "b", |_| {}).state = PodState::Unready;
    rig.upgrade("a");
    rig.pass(600);
    rig.assert_paused("awaiting-replacement");
    rig.snapshot.hold.resume();
    assert_eq!(rig.peek().next, ["b"]);
}

#[test]
fn replicas_on_local_volumes_of_two_nodes_are_never_down_together() {
    let mut rig = Rig::new("ab").at_once(2);
    rig.deploy("db", "ab", |_| {});
    for (pod, node) in [("db0", "a"), ("db1", "b")] {
        rig.existing(pod).claims = vec![pod.into()];
        rig.snapshot.volumes.insert(pod.into(), vec![Query::labels(labels(HOSTNAME, node))]);
    }
    rig.settle();
    assert_eq!(rig.cordoned(), ["a"]);
    rig.upgrade("a");
    rig.assert_paused("awaiting-replacement");
}

#[test]
fn a_single_replica_gets_a_second_pod_first_and_its_size_back_through_any_lost_write() {
    let mut rig = singleton();
    assert_eq!(rig.warnings("a"), NONE);
    let settle_with_crashes = |rig: &mut Rig| {
        for _ in 0..5 {
            rig.progress = rig.peek().progress;
            rig.reconcile();
        }
    };
    settle_with_crashes(&mut rig);
    assert_eq!(
        (rig.workload("web").replicas, rig.why("a")),
        (2, vec!["awaiting-second-pod".into()])
    );
    rig.replica("web1", "b", |_| {});
    settle_with_crashes(&mut rig);
    assert_eq!(rig.pods(), ["web1"]);
    let web = rig.workload("web");
    assert_eq!((web.replicas, &web.surge_mark), (1, &None));
}

#[test]
fn a_single_replica_that_selects_its_node_and_ignores_the_cordon_gets_no_second_pod() {
    let mut rig = with_b_done();
    rig.rollout.drain.surge_singletons = true;
    rig.deploy("agent", "a", |pod| {
        pod.placement.any_of = vec![Query::labels(labels(HOSTNAME, "a"))];
        pod.placement.tolerations = vec![Toleration::of("")];
    });
    assert_eq!(rig.warnings("a"), ["ignores-cordon", "would-interrupt"]);
    assert_eq!(rig.peek().next, ["a"]);
}

#[test]
fn a_second_pod_that_never_comes_fails_the_node_and_the_surge_is_undone() {
    let mut rig = singleton();
    rig.settle();
    rig.pass(15);
    assert_eq!(rig.settle().state, State::Halted);
    assert_eq!((rig.workload("web").replicas, rig.pods()), (1, vec!["web0"]));
}

#[test]
fn the_warning_says_why_no_second_pod_can_run() {
    let cases: [(&str, Change<Rig>); 4] = [
        ("surgeSingletons", |rig| rig.rollout.drain.surge_singletons = false),
        ("Recreate", |rig| rig.workload("web").recreates = true),
        ("Cache main", |rig| rig.workload("web").sized_by = Some("Cache main".into())),
        ("ReadWriteOnce", |rig| rig.existing("web0").claims = vec!["ns/data".into()]),
    ];
    for (word, change) in cases {
        let mut rig = singleton();
        change(&mut rig);
        let warning = rig.peek().nodes[0].warnings[0].clone();
        assert!(
            warning.code() == "would-interrupt" && warning.to_string().contains(word),
            "{warning}"
        );
        rig.settle();
        assert_eq!((rig.workload("web").replicas, rig.pods()), (1, vec![]));
    }
}

#[test]
fn a_budget_that_never_allows_an_eviction_blocks_unless_a_second_pod_opens_it() {
    for (allows_one_of_two, why) in [(false, vec!["budget-never-allows"]), (true, vec![])] {
        let mut rig = singleton();
        rig.budget("web", "web", 0);
        let budget = Arc::make_mut(&mut rig.snapshot.budgets[0]);
        budget.never_allows = true;
        budget.allows_one_of_two = allows_one_of_two;
        assert_eq!(rig.why("a"), why);
        assert_eq!(rig.peek().nodes[0].blocked, !allows_one_of_two);
    }
}

#[test]
fn waiting_nodes_are_tainted_while_the_rollout_runs() {
    let mut rig = Rig::new("abc");
    rig.rollout.drain.steer_pods = true;
    rig.deploy("web", "a", |_| {});
    let tainted = |rig: &Rig| -> String {
        let nodes = rig.snapshot.nodes.iter().filter(|node| !node.pending_taints.is_empty());
        nodes.map(|node| node.name.as_str()).collect()
    };
    assert_eq!(rig.peek().batches, [["b"], ["c"], ["a"]], "the single replica moves last");
    rig.settle();
    assert_eq!(tainted(&rig), "ac");
    rig.upgrade("b");
    assert_eq!(tainted(&rig), "a");
    rig.fail("c");
    assert_eq!(tainted(&rig), "");
}

#[test]
fn a_node_waits_cordoned_for_work_and_other_nodes_go_first() {
    let kinds: [Change<Profile>; 3] =
        [job, |pod| pod.do_not_disrupt = true, |pod| pod.labels = labels("batch", "true")];
    for kind in kinds {
        let mut rig = Rig::new("ab");
        rig.rollout.drain.wait_for = "batch=true".parse().ok();
        rig.pod("work", "a", kind);
        rig.pod("web", "a", |_| {});
        assert_eq!((rig.peek().next, rig.warnings("a")), (vec!["b".into()], vec!["would-wait"]));
        rig.settle();
        rig.upgrade("b");
        rig.pass(59);
        assert_eq!((rig.settle().reason.code(), rig.cordoned()), ("awaiting-work", vec!["a"]));
        rig.existing("work").state = PodState::Finished;
        rig.settle();
        assert_eq!(
            (rig.progress.phase_of("a"), rig.pods()),
            (Some(Phase::Executing), vec!["work"])
        );
    }
}

#[test]
fn work_that_outlasts_the_wait_is_evicted_or_fails_the_node() {
    for (after, pods, phase) in
        [(AfterWait::Evict, 0, Phase::Executing), (AfterWait::Fail, 1, Phase::Failed)]
    {
        let mut rig = with_b_done();
        rig.rollout.drain.after_wait_timeout = after;
        rig.pod("work", "a", job);
        rig.settle();
        rig.pass(60);
        rig.settle();
        assert_eq!((rig.pods().len(), rig.progress.phase_of("a")), (pods, Some(phase)));
    }
}

#[test]
fn a_pod_that_tolerates_the_cordon_is_evicted_once() {
    let tolerant = |pod: &mut Profile| pod.placement.tolerations = vec![Toleration::of("")];
    let mut rig = Rig::new("a");
    rig.deploy("agent", "a", tolerant);
    assert_eq!((rig.why("a"), rig.warnings("a")[0]), (vec![], "ignores-cordon"));
    rig.reconcile();
    rig.reconcile();
    rig.replica("agent1", "a", tolerant);
    rig.settle();
    assert_eq!((rig.progress.phase_of("a"), rig.pods()), (Some(Phase::Executing), vec!["agent1"]));
}

#[test]
fn a_daemon_set_pod_that_was_already_crashing_does_not_fail_its_node() {
    let crashes: [Change<Pod>; 2] =
        [|pod| pod.state = PodState::Unready, |pod| pod.last_crash = Some(Timestamp::UNIX_EPOCH)];
    for crash in crashes {
        let mut rig = Rig::new("a");
        crash(rig.pod("agent", "a", |pod| pod.owner = Owner::DaemonSet));
        assert_eq!(rig.warnings("a"), ["already-unready"]);
        rig.settle();
        rig.existing("agent").state = PodState::Unready;
        assert_eq!(rig.upgrade("a").state, State::Complete);
    }
}

#[test]
fn the_executor_waits_a_while_for_evicted_pods_volumes_to_detach() {
    let ends: [Change<Rig>; 2] =
        [|rig| rig.pass(2), |rig| drop(rig.node("a").attached_volumes.pop())];
    for end in ends {
        let mut rig = Rig::new("a");
        rig.node("a").attached_volumes = vec!["csi^logs".into(), "csi^data".into()];
        rig.pod("agent", "a", |pod| pod.owner = Owner::DaemonSet).claims = vec!["ns/logs".into()];
        let logs = Volume { attachment: Some("csi^logs".into()), ..Volume::default() };
        rig.snapshot.claims.insert("ns/logs".into(), logs);
        assert_eq!(rig.settle().reason.to_string(), "The volume csi^data is still attached to a.");
        end(&mut rig);
        assert_eq!(rig.settle().reason.code(), "job-running");
    }
}
