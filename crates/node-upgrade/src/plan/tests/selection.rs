//! Which nodes get an executor, and when one counts as done.

use super::*;
use crate::snapshot::{ExecutorCheck, Taint};

fn phases(rig: &Rig) -> Vec<Phase> {
    rig.peek().nodes.iter().map(|node| node.phase).collect()
}

#[test]
fn a_failed_node_that_is_no_longer_selected_gets_no_second_executor() {
    let mut rig = Rig::new("ab");
    rig.settle();
    rig.fail("a");
    rig.rollout.node_selector = format!("{HOSTNAME}=b").parse().unwrap();
    rig.snapshot.hold.resume();
    rig.settle();
    assert_eq!((rig.upgrade("b").state, rig.snapshot.jobs.len()), (State::Complete, 2));
    assert!(rig.cordoned() == ["a"] && rig.node("a").annotations.is_empty());
}

#[test]
fn a_node_that_is_skipped_before_its_executor_goes_back_into_service() {
    let mut rig = Rig::new("a");
    rig.reconcile();
    rig.snapshot.requests.skip("a");
    assert_eq!((rig.settle().state, phases(&rig)), (State::Complete, vec![Phase::Skipped]));
    assert!(rig.cordoned().is_empty() && rig.snapshot.jobs.is_empty());
    rig.snapshot.requests.resume("a");
    assert_eq!(rig.peek().next, ["a"]);
}

#[test]
fn failed_nodes_are_retried_or_skipped_one_at_a_time() {
    let mut rig = Rig::new("ab").at_once(2);
    rig.settle();
    rig.fail("a");
    rig.fail("b");
    rig.snapshot.requests.skip("a");
    assert_eq!(rig.settle().state, State::Halted);
    assert_eq!(phases(&rig), [Phase::Skipped, Phase::Failed]);
    rig.snapshot.requests.resume("b");
    rig.settle();
    assert_eq!((rig.upgrade("b").state, rig.cordoned()), (State::Complete, vec!["a"]));
}

#[test]
fn a_newer_node_is_downgraded_only_if_that_is_allowed() {
    let mut rig = Rig::new("a");
    rig.node("a").kubelet_version = "v1.34.10".into();
    assert_eq!((rig.peek().state, rig.warnings("a")), (State::Complete, vec!["newer-than-target"]));
    rig.rollout.allow_downgrade = true;
    assert_eq!(rig.peek().next, ["a"]);
}

#[test]
fn with_reboot_a_node_stays_cordoned_until_it_has_a_new_boot_id() {
    let mut rig = Rig::new("ab");
    rig.rollout.reboot = true;
    rig.node("a").boot_id = "first".into();
    rig.settle();
    assert_eq!((rig.upgrade("a").reason.code(), rig.cordoned()), ("awaiting-reboot", vec!["a"]));
    rig.pass(10);
    rig.settle();
    rig.snapshot.hold.resume();
    rig.settle();
    assert_eq!(rig.progress.phase_of("a"), Some(Phase::Executing), "a retry asks again");
    rig.node("a").boot_id = "second".into();
    rig.upgrade("a");
    assert_eq!(rig.cordoned(), ["b"]);
}

#[test]
fn a_standing_rollout_clears_the_label_and_goes_on_when_it_comes_back() {
    let mut rig = Rig::new("ab");
    rig.rollout.target = Target::clear_label("patch");
    for executors in 1..=2 {
        assert_eq!(rig.settle().state, State::Complete);
        rig.pass(1);
        rig.node("b").labels.insert("patch".into(), "yes".into());
        rig.settle();
        assert_eq!((rig.cordoned(), rig.snapshot.jobs.len()), (vec!["b"], executors));
        rig.upgrade("b");
        assert_eq!(rig.node("b").labels, labels(HOSTNAME, "b"));
    }
}

#[test]
fn a_node_that_another_install_holds_is_left_alone() {
    let mut rig = Rig::new("a");
    rig.snapshot.install = "ops".into();
    rig.reconcile();
    rig.snapshot.install = "dev".into();
    assert_eq!(rig.reconcile().steps, [], "both chose it, and the other's cordon came first");
    rig.assert_paused("held-by-another-install");
}

#[test]
fn a_mark_of_the_released_format_is_not_claimed_on_a_node_that_is_not_selected() {
    let mut rig = Rig::new("ab");
    rig.reconcile();
    rig.progress = Progress::default();
    rig.snapshot.install = "ops".into();
    assert_eq!(rig.why("a"), ["record-lost"]);
    rig.rollout.node_selector = format!("{HOSTNAME}=b").parse().unwrap();
    assert_eq!(phases(&rig), [Phase::Pending]);
}

#[test]
fn a_node_that_karpenter_is_removing_counts_as_unavailable() {
    let mut rig = Rig::new("ab");
    rig.node("b").taints.push(Taint { key: "karpenter.sh/disrupted".into(), ..Taint::default() });
    assert_eq!((rig.peek().next, rig.why("b")), (vec![], vec!["node-being-removed".into()]));
}

#[test]
fn no_node_is_cordoned_until_the_executor_is_known_to_start() {
    let mut rig = Rig::new("a");
    rig.snapshot.executor_check = ExecutorCheck::Needed("check".into());
    assert_eq!(rig.peek().steps.iter().map(Action::action).collect::<Vec<_>>(), ["launch"]);
    rig.snapshot.executor_check = ExecutorCheck::Failed("no such image".into());
    rig.assert_paused("executor-cannot-start");
    rig.snapshot.executor_check = ExecutorCheck::NoObjection;
    rig.settle();
    let job = rig.progress.jobs().next().unwrap().to_owned();
    rig.snapshot.stuck_jobs.insert(job, "no such secret".into());
    assert_eq!(rig.peek().gates[0].code(), "job-cannot-start");
}

#[test]
fn completion_is_estimated_from_the_nodes_done_so_far() {
    let mut rig = Rig::new("abcd");
    assert_eq!(rig.settle().estimated_completion, None);
    rig.pass(10);
    assert_eq!(rig.upgrade("a").estimated_completion, Some(Period::minutes(30).after(rig.now)));
    assert_eq!(rig.fail("b").estimated_completion, None);
}
