//! Several rollouts in one cluster.

use super::*;
use crate::snapshot::RolloutRecords;

fn other(target: Target) -> Rollout {
    Rollout::new("other", target, JobTemplate::new("image"))
}

/// Lets the other rollout start what it can, and stores its progress.
fn start_other(rig: &mut Rig) {
    let progress = plan(&rig.snapshot.rollouts[0], &Progress::default(), &rig.snapshot, rig.now);
    let records = RolloutRecords { progress: progress.progress, ..RolloutRecords::default() };
    rig.snapshot.other_rollouts.insert("other".into(), records);
}

#[test]
fn a_finished_rollout_blocks_no_other_unless_they_would_undo_each_other() {
    let mut rig = Rig::new("ab");
    rig.snapshot.rollouts = vec![other(Target::kubelet_version(Version::new(1, 33, 4)))];
    assert_eq!(rig.peek().next, ["a"]);
    rig.snapshot.rollouts[0].allow_downgrade = true;
    rig.assert_paused("overlapping-rollouts");
}

#[test]
fn after_holds_a_rollout_until_the_earlier_one_is_complete() {
    let mut rig = Rig::new("ab");
    rig.rollout.after = vec!["other".into()];
    rig.snapshot.rollouts = vec![other(Target::revision("1")), rig.rollout.clone()];
    rig.node("a").annotations = labels("revision.leadsman/other", "1");
    rig.assert_paused("after-rollout");
    rig.node("b").annotations = labels("revision.leadsman/other", "1");
    assert_eq!(rig.peek().next, ["a"]);
}

#[test]
fn the_joint_limit_counts_a_node_before_its_cordon_shows() {
    let mut rig = Rig::new("abc").at_once(2);
    rig.rollout.node_selector = format!("{HOSTNAME}!=a").parse().unwrap();
    rig.snapshot.rollouts = vec![other(Target::revision("1"))];
    rig.snapshot.rollouts[0].node_selector = format!("{HOSTNAME}=a").parse().unwrap();
    start_other(&mut rig);
    assert_eq!(rig.peek().next, ["b", "c"]);
    rig.snapshot.limits.max_unavailable = Some(Amount::Nodes(2));
    assert_eq!(rig.peek().next, ["b"]);
    rig.snapshot.limits.max_unavailable = Some(Amount::Nodes(1));
    rig.assert_paused("rollout-limits");
}

#[test]
fn a_standing_rollout_takes_turns_with_another_on_each_node() {
    let mut rig = Rig::new("abc").at_once(2);
    rig.snapshot.rollouts = vec![other(Target::clear_label("patch"))];
    rig.node("a").labels.insert("patch".into(), String::new());
    start_other(&mut rig);
    assert_eq!(rig.peek().next, ["b"]);
}
