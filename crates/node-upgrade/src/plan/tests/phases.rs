//! One node's way through the phases.

use super::*;

fn actions(plan: &Plan) -> Vec<&str> {
    plan.steps.iter().map(Action::action).collect()
}

#[test]
fn a_node_is_cordoned_drained_changed_tested_and_returned() {
    let mut rig = Rig::new("ab");
    rig.node("b").kubelet_version = "v1.34.3-eks-1".into();
    rig.rollout.tests = vec![JobTemplate::new("test")];
    rig.pod("web", "a", |_| {});
    rig.pod("agent", "a", |pod| pod.owner = Owner::DaemonSet);
    rig.pod("mirror", "a", |pod| pod.owner = Owner::Kubelet);
    rig.pod("over", "a", |pod| pod.owner = Owner::Nobody).state = PodState::Finished;
    for (action, phase) in
        [("cordon", Phase::Cordoned), ("evict", Phase::Draining), ("launch", Phase::Executing)]
    {
        assert_eq!(
            (actions(&rig.reconcile()), rig.progress.phase_of("a")),
            (vec![action], Some(phase))
        );
    }

    rig.end_job("a", JobState::Complete);
    rig.node("a").ready = false;
    rig.existing("agent").state = PodState::Unready;
    assert_eq!(rig.settle().reason.code(), "awaiting-ready");
    rig.node("a").ready = true;
    assert_eq!(rig.settle().reason.code(), "awaiting-target");
    rig.node("a").kubelet_version = "v1.34.3".into();
    assert_eq!(rig.settle().reason.code(), "awaiting-daemon-set");
    Arc::make_mut(&mut rig.snapshot.pods[0]).state = PodState::Ready;
    assert!(rig.reconcile().steps[0].to_string().starts_with("start test 1 for a"));

    assert_eq!(rig.upgrade("a").state, State::Complete);
    assert!(rig.cordoned().is_empty() && rig.node("a").annotations.is_empty());
    assert_eq!((rig.snapshot.jobs.len(), rig.snapshot.pods.len()), (2, 3));
}

#[test]
fn a_crash_before_the_steps_repeats_the_same_steps() {
    let mut rig = Rig::new("ab");
    rig.pod("web", "a", |_| {});
    for _ in ["cordon", "evict", "launch"] {
        let lost = rig.peek();
        rig.progress = lost.progress;
        rig.pass(1);
        assert_eq!((rig.reconcile().steps, lost.steps.len()), (lost.steps.clone(), 1));
    }
}

#[test]
fn a_budget_holds_a_drain_and_the_timeout_forces_nothing() {
    let mut rig = Rig::new("a");
    rig.rollout.gates.capacity = false;
    rig.pod("web", "a", |_| {});
    rig.budget("web", "web", 0);
    rig.assert_paused("disruption-budget");
    rig.rollout.gates.budgets = false;
    assert_eq!(rig.settle().gates[0].code(), "disruption-budget");
    rig.pass(15);
    let plan = rig.reconcile();
    assert_eq!(
        (plan.state, &plan.steps[..], rig.why("a")),
        (State::Halted, &[][..], vec!["drain-timeout".into()])
    );
    assert!(
        plan.reason
            .to_string()
            .contains("The disruption budget web does not let the pod ns/web leave")
    );
}

#[test]
fn a_timeout_that_ran_out_unwatched_begins_again_once() {
    let mut rig = Rig::new("a");
    rig.settle();
    rig.end_job("a", JobState::Complete);
    rig.settle();
    rig.pass(600);
    assert_eq!(rig.reconcile().reason.code(), "awaiting-target");
    rig.pass(600);
    assert_eq!(rig.why("a"), ["ready-timeout"]);
}

#[test]
fn a_clock_that_jumps_back_does_not_stretch_a_wait() {
    let mut rig = Rig::new("ab");
    rig.rollout.wait_between_nodes = Period::minutes(5);
    rig.pass(6000);
    rig.settle();
    rig.upgrade("a");
    rig.now = Timestamp::UNIX_EPOCH;
    assert_eq!(rig.reconcile().reason.code(), "wait-between-nodes");
    rig.pass(5);
    assert_eq!(rig.reconcile().next, ["b"]);
}

#[test]
fn a_job_that_vanished_or_a_failed_test_is_no_success() {
    let mut rig = Rig::new("a");
    rig.settle();
    rig.node("a").kubelet_version = "v1.34.3".into();
    let jobs = std::mem::take(&mut rig.snapshot.jobs);
    assert_eq!(rig.why("a"), ["job-vanished"]);

    (rig.snapshot.jobs, rig.rollout.tests) = (jobs, vec![JobTemplate::new("test")]);
    rig.upgrade("a");
    rig.fail("a");
    assert_eq!((rig.why("a"), rig.cordoned()), (vec!["test-failed".into()], vec!["a"]));
}

#[test]
fn a_job_that_the_server_refuses_is_reported_long_before_it_fails_the_node() {
    let mut rig = Rig::new("a");
    rig.reconcile();
    rig.progress = rig.peek().progress;
    rig.pass(1);
    assert_eq!(rig.peek().gates[0].code(), "awaiting-job");
    rig.pass(29);
    assert_eq!(rig.why("a"), ["job-not-created"]);
}

#[test]
fn a_halt_holds_until_resume_which_retries_with_a_new_job() {
    let mut rig = Rig::new("abc");
    (rig.rollout.max_unavailable, rig.rollout.max_failed_nodes) =
        (Amount::Nodes(3), Amount::Nodes(2));
    rig.settle();
    assert_eq!(rig.fail("a").state, State::Running);
    let plan = rig.fail("b");
    assert!(
        plan.state == State::Halted && plan.reason.to_string().ends_with("disk full"),
        "{}",
        plan.reason
    );

    rig.rollout.max_failed_nodes = Amount::Nodes(3);
    assert_eq!((rig.settle().state, rig.cordoned()), (State::Halted, vec!["a", "b"]));
    rig.snapshot.hold.resume();
    rig.settle();
    assert_eq!((rig.progress.phase_of("a"), rig.snapshot.jobs.len()), (Some(Phase::Executing), 3));
    assert_eq!(
        ["a", "b", "c"].map(|node| rig.upgrade(node).state),
        [State::Running, State::Running, State::Complete]
    );
}

#[test]
fn a_resume_given_earlier_clears_no_later_halt() {
    let mut rig = Rig::new("a");
    rig.snapshot.hold.resume();
    rig.settle();
    rig.fail("a");
    assert_eq!(rig.settle().state, State::Halted);
}

#[test]
fn a_revision_is_proven_by_a_note_and_a_new_one_starts_over() {
    let mut rig = Rig::new("a");
    rig.rollout.target = Target::revision("1");
    rig.settle();
    rig.rollout.target = Target::revision("2");
    rig.assert_paused("earlier-target");
    rig.upgrade("a");
    assert!(
        !rig.node("a").annotations.contains_key("revision.leadsman/up"),
        "the Job worked towards 1"
    );
    assert_eq!(rig.upgrade("a").state, State::Complete);
    assert_eq!(rig.node("a").annotations, labels("revision.leadsman/up", "2"));
}

#[test]
fn a_node_that_registers_anew_is_cordoned_again_until_it_is_proven() {
    let mut rig = Rig::new("a");
    let fresh = rig.snapshot.nodes[0].clone();
    rig.settle();
    rig.snapshot.nodes.remove(0);
    rig.end_job("a", JobState::Complete);
    assert_eq!(rig.settle().reason.code(), "node-absent");
    rig.snapshot.nodes.push(fresh);
    assert_eq!((rig.settle().reason.code(), rig.cordoned()), ("awaiting-target", vec!["a"]));
    rig.node("a").kubelet_version = "v1.34.3".into();
    assert_eq!((rig.settle().state, rig.cordoned()), (State::Complete, vec![]));
}

#[test]
fn a_mark_without_its_record_fails_the_node() {
    let mut rig = Rig::new("ab");
    rig.settle();
    rig.progress = Progress::default();
    assert_eq!((rig.settle().state, rig.why("a")), (State::Halted, vec!["record-lost".into()]));
}

#[test]
fn the_mark_of_a_removed_rollout_is_taken_over_with_its_cordon() {
    let mut rig = Rig::new("a");
    rig.settle();
    (rig.rollout.name, rig.progress) = ("next".into(), Progress::default());
    rig.settle();
    assert_eq!((rig.upgrade("a").state, rig.cordoned()), (State::Complete, vec![]));
}
