//! Snapshots, scrolls, index settings and other managers, as a cluster in use has them.

use leadsman_search::SearchContexts;

use super::*;
use crate::{Failure, Wait, Warning};

fn contexts<'a>(fixture: &'a mut Fixture, node: &str) -> &'a mut SearchContexts {
    let node = fixture.world.cluster_mut().nodes.iter_mut().find(|it| it.name == node);
    node.unwrap().search_contexts.as_mut().unwrap()
}

#[test]
fn nothing_moves_while_a_leaving_node_has_a_scroll_open() {
    let mut fixture = Fixture::idle();
    contexts(&mut fixture, "data-3").open = 1;
    contexts(&mut fixture, "data-3").opened = 7;
    contexts(&mut fixture, "data-0").open = 1;
    assert_eq!(waits(&fixture.minutes(3)), Some("searches-open"));
    assert_eq!((fixture.phase(), fixture.writes.len()), (Some("awaiting-searches"), 0));
    contexts(&mut fixture, "data-3").open = 0;
    fixture.minutes(4);
    assert_eq!(fixture.size(), (2, 1));
}

#[test]
fn a_scroll_that_opens_during_the_drain_gets_the_whole_timeout_although_it_no_longer_shows() {
    let mut fixture = Fixture::idle();
    fixture.until(Some("draining"));
    contexts(&mut fixture, "data-2").opened = 1;
    assert_eq!((waits(&fixture.minutes(6)), fixture.size()), (Some("searches-open"), (4, 1)));
    fixture.minutes(2);
    assert_eq!(fixture.size(), (2, 1));
}

#[test]
fn a_scroll_that_never_ends_delays_a_shrink_by_the_timeout_twice() {
    let mut fixture = Fixture::idle();
    contexts(&mut fixture, "data-3").open = 1;
    fixture.minutes(12);
    assert_eq!(fixture.size(), (4, 1));
    assert_eq!((fixture.minutes(1).stuck, fixture.size()), (None, (2, 1)));
}

#[test]
fn a_drain_that_a_snapshot_held_up_names_the_shard_and_is_rerouted() {
    let mut fixture = Fixture::idle();
    fixture.world.load = 0.3;
    fixture.place(&[&[3, 0], &[1, 0]]);
    fixture.world.take_snapshot(Period::minutes(5).after(fixture.world.now()));
    fixture.minutes(2);
    fixture.reconcile();
    let plan = fixture.plan_with(|it| it.stall_cause = Some("It is snapshotting.".to_owned()));
    assert_eq!(
        plan.wait.as_ref().map(Wait::to_string).unwrap(),
        "a[0] is not moving off data-3 (copies to go: 1). The cluster says: It is snapshotting."
    );
    fixture.until(None);
    assert_eq!((fixture.size(), fixture.plan().stuck), ((2, 1), None));
}

#[test]
fn a_count_that_the_write_quorum_forbids_is_never_proposed() {
    let mut fixture = Fixture::new(one_shard_a_node(), 6, 2, 2, 10.0);
    fixture.world.cluster_mut().indices[0].write_quorum = Some(3);
    let advice = fixture.minutes(5).recommendation;
    assert_eq!((advice.direction, fixture.writes.len()), (crate::Direction::None, 0), "{advice:?}");
    assert!(advice.explanation.ends_with("wait_for_active_shards is 3."), "{advice:?}");
}

#[test]
fn a_refusal_undoes_the_resize_at_once_and_is_stuck() {
    let mut fixture = Fixture::new(one_shard_a_node(), 6, 2, 2, 10.0);
    let checker = Checker::new(&fixture.world);
    fixture.until(Some("trimming"));
    fixture.world.cluster_mut().indices[0].write_quorum = Some(3);
    fixture.reconcile();
    assert!(matches!(fixture.reconcile().stuck, Some(Failure::Refused(_))));
    assert_eq!((fixture.phase(), checker.always(&fixture.world)), (None, Ok(())));
    let stuck = fixture.minutes(5).stuck.unwrap().to_string();
    assert!(stuck.ends_with("wait_for_active_shards is 3."), "{stuck}");
    assert!(fixture.world.cluster().copies().all(|copy| copy.serves()));
}

#[test]
fn a_write_that_is_refused_after_the_copies_were_cancelled_is_undone_at_once() {
    let mut fixture = Fixture::new(one_shard_a_node(), 6, 2, 2, 10.0);
    fixture.until(Some("trimming"));
    let actions = fixture.plan().actions;
    fixture.world.cluster_mut().indices[0].write_quorum = Some(3);
    let refusal = |action| Some((action, fixture.world.apply(action).err()?));
    let (action, cause) = actions.iter().find_map(refusal).unwrap();
    fixture.state = fixture.world.stored().after_refusal(action, &cause).unwrap();
    let stuck = fixture.reconcile().stuck.unwrap().to_string();
    assert!(stuck.contains("a to 1") && stuck.contains("wait_for_active_shards"), "{stuck}");
    assert_eq!((fixture.phase(), fixture.excluded()), (None, None));
    fixture.minutes(5);
    assert!(fixture.world.cluster().copies().all(|copy| copy.serves()));
}

#[test]
fn a_manager_of_replicas_is_remembered_until_it_writes_without_them() {
    let mut fixture = Fixture::new(scaling(), 2, 2, 1, 60.0);
    let then = fixture.world.now();
    let plan = |fixture: &Fixture, declares: bool, time| {
        fixture.plan_with(|snapshot| {
            let set = snapshot.stateful_set.as_mut().unwrap();
            set.replicas_managers.extend(declares.then(|| "helm".to_owned()));
            set.manager_times.insert("helm".to_owned(), time);
        })
    };
    plan(&fixture, true, then).actions.iter().for_each(|it| fixture.world.apply(it).unwrap());
    fixture.state = fixture.world.stored().clone();
    fixture.until(None);
    let helm = Warning::ReplicasManagedElsewhere(vec!["helm".to_owned()]);
    assert_eq!(plan(&fixture, false, then).warnings, [helm]);
    assert_eq!(plan(&fixture, false, fixture.world.now()).warnings, []);
}

#[test]
fn restricted_indices_and_containers_without_a_limit_are_warned_of() {
    let mut fixture = Fixture::idle();
    fixture.world.add_index(".enrich-1", 1, 0).settings_withheld = true;
    fixture.world.cluster_mut().nodes[1].lacks_cpu_limit = true;
    let restricted = Warning::RestrictedIndices(vec![".enrich-1".to_owned()]);
    assert_eq!(fixture.plan().warnings, std::slice::from_ref(&restricted));
    let mut config = fixture.world.config().clone();
    config.cpu_source = Some(crate::CpuSource::Elasticsearch);
    let plan = plan(&config, &fixture.state, &fixture.world.snapshot(), fixture.world.now());
    assert_eq!(plan.warnings, [restricted, Warning::NoCpuLimit(vec!["data-1".to_owned()])]);
}

#[test]
fn a_rolling_update_holds_back_a_shrink_and_no_growth() {
    let updating = |it: &mut Snapshot| it.stateful_set.as_mut().unwrap().is_updating = true;
    assert_eq!(Fixture::idle().plan_with(updating).recommendation.reason, "rolling-update");
    let growth = Fixture::new(scaling(), 2, 2, 1, 60.0).plan_with(updating);
    assert!(growth.actions.iter().any(|action| action.code() == "resize"));
    let mut fixture = Fixture::idle();
    fixture.minutes(2);
    assert_eq!(waits(&fixture.plan_with(updating)), Some("rolling-update"));
}
