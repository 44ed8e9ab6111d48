use super::*;
use crate::{Campaign, Failure, plan_release};

/// Six nodes with one shard each, of which `data-4` and `data-5` are about to go.
fn with_a_replica_to_spare(placement: [&[u32]; 2]) -> Fixture {
    let mut fixture = Fixture::new(one_shard_a_node(), 6, 2, 2, 15.0);
    fixture.place(&placement);
    fixture
}

fn in_a_slow_drain(mut fixture: Fixture) -> Fixture {
    fixture.world.recovery_time = Period::minutes(10);
    fixture.until(Some("draining"));
    fixture
}

#[test]
fn all_leaving_nodes_drain_at_once_beside_someone_elses_exclusion() {
    let mut fixture = Fixture::idle();
    fixture.world.cluster_mut().settings.excluded_names.transient =
        Some("theirs, data-3".to_owned());
    fixture.until(Some("draining"));
    assert_eq!(fixture.excluded(), Some("theirs,data-3,data-2"));
    fixture.until(None);
    assert_eq!((fixture.size(), fixture.excluded()), ((2, 1), Some("theirs, data-3")));
    assert_eq!(fixture.writes, ["exclude", "resize", "remove-exclusion"]);
}

#[test]
fn dropping_a_replica_copies_only_what_the_placement_forces() {
    let cases: [([&[u32]; 2], u64); 4] = [
        ([&[0, 1, 4], &[2, 3, 5]], 0),
        ([&[4, 0, 1], &[5, 2, 3]], 2),
        ([&[0, 4, 5], &[1, 2, 3]], 1),
        ([&[4, 5, 0], &[1, 2, 3]], 1),
    ];
    for (placement, shards_copied) in cases {
        let mut fixture = with_a_replica_to_spare(placement);
        fixture.step();
        fixture.minutes(5);
        assert_eq!(
            (fixture.size(), fixture.world.bytes_copied()),
            ((4, 1), shards_copied * 100),
            "{placement:?}"
        );
    }
}

#[test]
fn a_leaving_primary_relocates_and_is_never_cancelled() {
    let scaling = Scaling {
        min_index_replicas: Replicas(0),
        max_index_replicas: Replicas(0),
        ..one_shard_a_node()
    };
    let mut fixture = Fixture::new(scaling, 3, 1, 2, 10.0);
    fixture.place(&[&[2, 1, 0]]);
    fixture.step();
    assert_eq!((fixture.size(), fixture.world.bytes_copied()), ((2, 0), 100));
}

#[test]
fn a_shard_that_is_all_on_leaving_nodes_keeps_its_primary() {
    let scaling = Scaling { min_index_replicas: Replicas(0), ..one_shard_a_node() };
    let mut fixture = Fixture::new(scaling, 4, 2, 1, 15.0);
    fixture.place(&[&[2, 3], &[0, 1]]);
    fixture.until(Some("trimming"));
    let Action::CancelCopies { copies } = &fixture.plan().actions[1] else {
        panic!("{:?}", fixture.plan())
    };
    assert_eq!(
        copies.iter().map(|copy| (copy.shard, copy.node.as_str())).collect::<Vec<_>>(),
        [(0, "data-3"), (1, "data-1")]
    );
}

#[test]
fn a_leaving_node_that_dies_is_not_removed_and_is_given_back_in_the_end() {
    let mut fixture = Fixture::idle();
    fixture.until(Some("draining"));
    fixture.world.crash("data-3", Period::minutes(600));
    assert_eq!(waits(&fixture.minutes(15)), Some("leaving-node-missing"));
    fixture.until(None);
    assert_eq!(
        (fixture.size(), fixture.excluded(), fixture.world.budget.holder()),
        ((4, 1), None, None)
    );
    assert!(matches!(fixture.plan().stuck, Some(Failure::TimedOut(_))));
}

#[test]
fn losing_a_staying_node_gives_the_others_back_at_once() {
    let mut fixture = in_a_slow_drain(Fixture::idle());
    fixture.world.crash("data-0", Period::minutes(5));
    fixture.reconcile();
    assert_eq!((fixture.phase(), fixture.excluded(), fixture.plan().stuck), (None, None, None));
}

#[test]
fn load_that_returns_gives_back_the_nodes_and_the_replica() {
    let mut fixture = in_a_slow_drain(with_a_replica_to_spare([&[0, 4, 5], &[1, 2, 3]]));
    assert_eq!(fixture.size(), (6, 1));
    fixture.world.load = 1.8;
    fixture.reconcile();
    assert_eq!((fixture.size(), fixture.phase(), fixture.excluded()), ((6, 2), None, None));
}

#[test]
fn a_short_peak_or_unknown_load_delays_the_removal_but_does_not_end_the_drain() {
    let mut fixture = Fixture::new(
        Scaling { scale_up_threshold_duration_seconds: 900, ..scaling() },
        4,
        2,
        1,
        15.0,
    );
    fixture.minutes(2);
    let silent = fixture.plan_with(|it| {
        it.stateful_set.as_mut().unwrap().pods.get_mut("data-0").unwrap().cpu = None
    });
    fixture.world.load = 3.0;
    assert_eq!([waits(&silent), waits(&fixture.reconcile())], [Some("load-uncertain"); 2]);
    fixture.world.load = 0.6;
    fixture.until(None);
    assert_eq!(fixture.size(), (2, 1));
}

#[test]
fn a_campaign_that_draws_near_ends_a_drain() {
    let at = |minutes| {
        Period::minutes(minutes).after(Fixture::idle().world.now()).to_string().parse().unwrap()
    };
    let campaigns = vec![Campaign::new("sale", at(15), at(600), Nodes(4))];
    let mut fixture =
        in_a_slow_drain(Fixture::new(Scaling { campaigns, ..scaling() }, 4, 2, 1, 15.0));
    fixture.until(None);
    assert_eq!(
        (fixture.size(), &fixture.writes[..]),
        ((4, 1), &["exclude", "remove-exclusion"][..])
    );
}

#[test]
fn an_exclusion_that_someone_overwrites_or_hides_is_made_again() {
    let mut fixture = in_a_slow_drain(Fixture::idle());
    fixture.world.cluster_mut().settings.excluded_names.transient = Some("theirs".to_owned());
    fixture.until(None);
    let left = &fixture.world.cluster().settings.excluded_names;
    assert_eq!(
        (fixture.size(), left.transient.as_deref(), left.persistent.as_deref()),
        ((2, 1), Some("theirs"), None)
    );
}

#[test]
fn a_resize_by_someone_else_ends_the_step_and_is_not_fought() {
    let mut fixture = in_a_slow_drain(Fixture::idle());
    fixture
        .world
        .apply(&Action::Resize {
            revision: fixture.world.stateful_set().revision.clone(),
            nodes: 5,
        })
        .unwrap();
    let plan = fixture.minutes(5);
    assert_eq!(
        (fixture.size(), fixture.excluded(), plan.stuck),
        ((5, 1), None, Some(Failure::ChangedElsewhere))
    );
}

#[test]
fn a_late_request_cannot_remove_nodes_that_were_given_back() {
    let mut fixture = Fixture::idle();
    let [intent, _, late, _] = &fixture.minutes(2).actions[..] else {
        panic!("{:?}", fixture.plan())
    };
    fixture.world.apply(intent).unwrap();
    (fixture.state, fixture.world.load) = (fixture.world.stored().clone(), 1.5);
    fixture.reconcile();
    assert_eq!((fixture.phase(), fixture.excluded()), (None, None));
    assert!(matches!(late, Action::Resize { nodes: 2, .. }) && fixture.world.apply(late).is_err());
}

#[test]
fn release_undoes_a_drain_but_sees_removed_nodes_off_first() {
    for (phase, size, wait) in [
        ("trimming", (6, 2), None),
        ("draining", (6, 2), None),
        ("leaving", (4, 1), Some("nodes-leaving")),
    ] {
        let mut fixture = with_a_replica_to_spare([&[0, 4, 5], &[1, 2, 3]]);
        let checker = Checker::new(&fixture.world);
        fixture.until(Some(phase));
        let release = |world: &World| {
            plan_release("products", world.stored(), &world.snapshot(), world.now())
        };
        assert_eq!(waits(&release(&fixture.world).unwrap()), wait);
        while let Some(plan) = release(&fixture.world) {
            plan.actions.iter().for_each(|action| fixture.world.apply(action).unwrap());
            fixture.world.advance_to(Period::minutes(1).after(fixture.world.now()));
        }
        assert_eq!((fixture.size(), checker.always(&fixture.world)), (size, Ok(())), "{phase}");
    }
}

#[test]
fn format_1_of_the_stored_state_is_carried_on() {
    let drain = r#"
        {"advisor":{"lastUp":"2027-01-15T07:00:00Z"},"setback":{"at":"2027-01-15T06:00:00Z",
        "direction":"up","failure":{"timed-out":"Waiting."},"awaitsNodes":true,"resumes":0},
        "strainedSince":null,"storedAt":"2027-01-15T08:00:00Z",
        "step":{"started":"2027-01-15T08:00:00Z","cluster":"search",
        "statefulSet":"default/data","reason":"cpu-low","explanation":"CPU is low.",
        "nodes":{"from":6,"to":4},"replicas":{"a":{"from":2,"to":1}},"mainIndex":"a",
        "generation":0,"failure":null,"work":{"reduction":{"phase":"trimming",
        "leaving":["data-4","data-5"],"unscheduled":[],"allocation":{"a":null},
        "exclusion":{"transient":null,"persistent":null,"default":null}}}}}"#;
    let growth = r#"
        {"advisor":{},"step":{"started":"2027-01-15T08:00:00Z","cluster":"search",
        "statefulSet":"default/data","reason":"cpu-high","explanation":"CPU is high.",
        "nodes":{"from":6,"to":8},"replicas":{"a":{"from":2,"to":3}},"mainIndex":"a",
        "generation":0,"failure":null,"work":{"growth":{"phase":"raising",
        "rebalance":{"transient":null,"persistent":null,"default":null}}}}}"#;
    for (stored, size) in [(drain, (4, 1)), (growth, (8, 3))] {
        let mut fixture = with_a_replica_to_spare([&[0, 1, 4], &[2, 3, 5]]);
        fixture.state = serde_json::from_str(stored).unwrap();
        let format_2 = serde_json::to_string(&fixture.state).unwrap();
        assert!(format_2.contains(r#""groups":[{"statefulSet":"default/data","nodes":{"from":6"#));
        assert_eq!(serde_json::from_str::<State>(&format_2).unwrap(), fixture.state);
        fixture.step();
        assert_eq!(fixture.size(), size);
    }
}

#[test]
fn a_staying_node_that_is_still_empty_is_not_taken_for_returning_load() {
    let scaling = Scaling { min_index_replicas: Replicas(0), ..one_shard_a_node() };
    let mut fixture = Fixture::new(scaling, 6, 3, 1, 19.0);
    fixture.place(&[&[0, 1], &[2, 3], &[4, 5]]);
    fixture.world.recovery_time = Period::minutes(5);
    fixture.step();
    assert_eq!(fixture.size(), (3, 0));
}
