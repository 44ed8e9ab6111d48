//! Resizing through an operator's resource.

use super::*;
use crate::{Failure, snapshot::Owner};

fn operated(sizes: &[u32], replicas: u32, cpu_percent: f64) -> Fixture {
    let world = zoned_world(one_shard_a_node(), sizes, ResizeThrough::Operator);
    Fixture::on(world, 2, replicas, cpu_percent)
}

/// The primaries are on the nodes that would leave.
fn in_a_slow_drain() -> Fixture {
    let mut fixture = operated(&[6], 2, 10.0);
    fixture.world.cluster_mut().indices[0].shards = vec![
        Shard::started_on(["zone0-4", "zone0-0", "zone0-1"], 1),
        Shard::started_on(["zone0-5", "zone0-2", "zone0-3"], 1),
    ];
    fixture.world.recovery_time = Period::minutes(60);
    fixture.until(Some("leaving"));
    fixture
}

#[test]
fn the_counts_of_one_resource_go_in_one_write_and_nothing_is_excluded() {
    let mut fixture = operated(&[2, 2], 1, 55.0);
    fixture.step();
    assert_eq!((fixture.world.sizes(), fixture.size().1), (vec![3, 3], 2));
    fixture.world.load = 0.3;
    fixture.minutes(3);
    fixture.until(None);
    assert_eq!((fixture.world.sizes(), fixture.size().1), (vec![2, 2], 1));
    assert_eq!(fixture.writes.iter().filter(|code| **code == "set-counts").count(), 2);
    assert!(!fixture.writes.iter().any(|code| ["exclude", "resize-group"].contains(code)));
}

#[test]
fn the_lock_is_held_while_the_operator_drains_and_load_raises_the_count_again() {
    let mut fixture = in_a_slow_drain();
    assert_eq!(waits(&fixture.minutes(2)), Some("operator-draining"));
    assert!(fixture.world.budget.holder().is_some());
    fixture.world.load = 2.0;
    fixture.reconcile();
    let count = fixture.world.snapshot().stateful_set.unwrap().requested();
    assert_eq!((count, fixture.size(), fixture.world.budget.holder()), (6, (6, 2), None));
}

#[test]
fn a_drain_that_outlasts_the_timeout_is_taken_back() {
    let mut fixture = in_a_slow_drain();
    fixture.until(None);
    assert_eq!(fixture.world.snapshot().stateful_set.unwrap().requested(), 6);
    assert!(matches!(fixture.plan().stuck, Some(Failure::TimedOut(_))));
}

#[test]
fn an_operator_that_cannot_be_relied_on_gives_a_wait_and_no_write() {
    let wait = |cpu, change: &dyn Fn(&mut Owner)| {
        let fixture = operated(&[6], 2, cpu);
        let plan = fixture.plan_with(|it| change(&mut it.stateful_set.as_mut().unwrap().owner));
        assert!(!plan.actions.iter().any(Action::changes_the_cluster));
        waits(&plan)
    };
    assert_eq!(wait(10.0, &|owner| *owner = Owner::Nobody), Some("operator-unusable"));
    let without_draining = |owner: &mut Owner| {
        let Owner::Operator(count) = owner else { panic!("{owner:?}") };
        count.drains = false;
    };
    assert_eq!(wait(10.0, &without_draining), Some("operator-would-not-drain"));
    let growth = operated(&[4], 1, 55.0)
        .plan_with(|it| without_draining(&mut it.stateful_set.as_mut().unwrap().owner));
    assert_eq!(waits(&growth), None);
}
