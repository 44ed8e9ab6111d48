use leadsman_control::{Claimant, Controller};

use super::*;
use crate::Failure;

fn busy() -> Fixture {
    Fixture::new(one_shard_a_node(), 4, 2, 1, 55.0)
}

#[test]
fn more_nodes_alone_freeze_nothing() {
    let mut fixture = Fixture::new(scaling(), 2, 2, 1, 60.0);
    fixture.step();
    assert_eq!((fixture.size(), &fixture.writes[..]), ((4, 1), &["resize"][..]));
}

#[test]
fn nodes_come_before_replicas_and_only_the_new_copies_are_made() {
    let mut fixture = Fixture::new(Scaling { min_shards_per_node: 2, ..scaling() }, 4, 4, 1, 55.0);
    fixture.place(&[&[0, 1], &[1, 2], &[2, 3], &[3, 0]]);
    fixture.step();
    assert_eq!(
        fixture.writes,
        ["freeze-rebalancing", "resize", "set-replicas", "restore-rebalancing"]
    );
    fixture.minutes(5);
    assert_eq!((fixture.size(), fixture.world.bytes_copied()), ((6, 2), 4 * 100));
}

#[test]
fn rebalancing_that_someone_else_froze_stays_frozen() {
    let mut fixture = busy();
    fixture.world.cluster_mut().settings.rebalance.persistent = Some("none".to_owned());
    fixture.step();
    assert_eq!(fixture.writes, ["resize", "set-replicas"]);
}

#[test]
fn a_yellow_cluster_with_a_node_down_is_given_nodes() {
    let mut fixture = busy();
    fixture.world.crash("data-3", Period::minutes(600));
    fixture.step();
    assert_eq!(fixture.size(), (6, 2));
}

#[test]
fn a_step_under_way_outlasts_a_pause() {
    let mut fixture = busy();
    fixture.until(Some("joining"));
    fixture.world.hold.pause(None);
    fixture.until(None);
    assert_eq!(fixture.size(), (6, 2));
}

#[test]
fn a_pending_pod_leaves_the_other_new_nodes_in_use_and_is_stuck_after_the_timeout() {
    let mut fixture = busy();
    fixture.world.room = 5;
    let plan = fixture.minutes(8);
    let cluster = fixture.world.cluster();
    assert!(cluster.copies().any(|copy| copy.at_rest() == Some("data-4")));
    assert!(!cluster.settings.rebalance.is_frozen());
    assert_eq!((fixture.size(), fixture.phase(), plan.stuck), ((6, 2), None, None));
    assert_eq!(plan.warnings[0].code(), "no-room");
    let cause = "Waiting for new nodes to join (1 to go, 1 without a machine).".to_owned();
    assert_eq!(fixture.minutes(14).stuck, Some(Failure::TimedOut(cause)));
    fixture.world.room = 6;
    assert_eq!((fixture.minutes(10).stuck, fixture.size()), (None, (6, 2)));
}

#[test]
fn with_no_new_node_no_replica_is_added_until_one_comes() {
    let mut fixture = busy();
    fixture.world.room = 4;
    fixture.minutes(11);
    assert_eq!((fixture.size(), fixture.phase()), ((6, 1), None));
    assert!(!fixture.world.cluster().settings.rebalance.is_frozen());
    fixture.world.room = 6;
    fixture.minutes(10);
    assert_eq!(fixture.size(), (6, 2));
}

#[test]
fn pods_that_never_had_a_machine_are_withdrawn_when_load_falls() {
    let mut fixture = Fixture::new(scaling(), 2, 2, 1, 60.0);
    fixture.world.room = 2;
    fixture.step();
    assert_eq!(waits(&fixture.minutes(60)), Some("pod-unscheduled"));
    fixture.world.load = 0.2;
    fixture.step();
    assert_eq!((fixture.size(), fixture.plan().stuck), ((2, 1), None));
}

#[test]
fn a_pod_that_waits_for_a_machine_under_upgrade_does_not_hold_back_growth() {
    let mut fixture = Fixture::new(scaling(), 2, 2, 1, 60.0);
    fixture.world.room = 2;
    fixture.step();
    assert_eq!(waits(&fixture.minutes(60)), Some("pod-unscheduled"));
    fixture.world.budget.claim(&Claimant::new(Controller::NodeUpgrade, "kubelet")).unwrap();
    fixture.until(Some("joining"));
    assert_eq!(fixture.minutes(2).recommendation.nodes, Nodes(6));
}

#[test]
fn replicas_with_nowhere_to_go_are_withdrawn_until_someone_resumes() {
    let mut fixture =
        Fixture::new(Scaling { min_index_replicas: Replicas(2), ..scaling() }, 3, 1, 1, 20.0);
    fixture.until(Some("joining"));
    fixture.world.cluster_mut().indices[0].allocation = Some("none".to_owned());
    fixture.until(None);
    assert_eq!((fixture.size(), waits(&fixture.minutes(5))), ((3, 1), Some("backing-off")));
    fixture.world.hold.resume();
    assert_eq!((waits(&fixture.plan()), fixture.plan().stuck), (None, None));
}

#[test]
fn a_twin_is_ignored_until_the_alias_moves_and_is_then_brought_to_size() {
    let mut fixture = Fixture::new(one_shard_a_node(), 6, 2, 2, 30.0);
    fixture.world.add_index("b", 2, 0);
    assert_eq!(fixture.minutes(5).recommendation.reason, "steady");
    let indices = &mut fixture.world.cluster_mut().indices;
    indices[1].aliases = std::mem::take(&mut indices[0].aliases);
    fixture.step();
    assert_eq!((fixture.size(), fixture.world.cluster().indices[1].replicas), ((6, 2), 2));
}

#[test]
fn an_alias_that_moves_during_a_step_takes_the_new_replica_with_it() {
    let mut fixture = busy();
    fixture.world.add_index("b", 2, 1);
    fixture.until(Some("joining"));
    let indices = &mut fixture.world.cluster_mut().indices;
    indices[1].aliases = std::mem::take(&mut indices[0].aliases);
    fixture.minutes(10);
    assert_eq!(
        (fixture.size(), fixture.world.cluster().indices[1].replicas, fixture.phase()),
        ((6, 1), 2, None)
    );
}
