use super::*;
use crate::{Campaign, Failure, plan_release};

/// Six nodes with one shard each, of which `data-4` and `data-5` are about to go.
fn with_a_replica_to_spare(placement: [&[u32]; 2]) -> Rig {
    let mut rig = Rig::new(one_shard_a_node(), 6, 2, 2, 15.0);
    rig.place(&placement);
    rig
}

fn in_a_slow_drain(mut rig: Rig) -> Rig {
    rig.world.recovery_time = Period::minutes(10);
    rig.until(Some("draining"));
    rig
}

#[test]
fn all_leaving_nodes_drain_at_once_beside_someone_elses_exclusion() {
    let mut rig = Rig::idle();
    rig.world.cluster_mut().settings.excluded_names.transient = Some("theirs, data-3".to_owned());
    rig.until(Some("draining"));
    assert_eq!(rig.excluded(), Some("theirs,data-3,data-2"));
    rig.until(None);
    assert_eq!((rig.size(), rig.excluded()), ((2, 1), Some("theirs, data-3")));
    assert_eq!(rig.deeds, ["exclude", "resize", "remove-exclusion"]);
}

#[test]
fn dropping_a_replica_copies_only_what_the_placement_forces() {
    let cases: [([&[u32]; 2], u64); 4] = [
        ([&[0, 1, 4], &[2, 3, 5]], 0),
        ([&[4, 0, 1], &[5, 2, 3]], 0),
        ([&[0, 4, 5], &[1, 2, 3]], 1),
        ([&[4, 5, 0], &[1, 2, 3]], 1),
    ];
    for (placement, shards_copied) in cases {
        let mut rig = with_a_replica_to_spare(placement);
        rig.step();
        rig.minutes(5);
        assert_eq!(
            (rig.size(), rig.world.bytes_copied()),
            ((4, 1), shards_copied * 100),
            "{placement:?}"
        );
    }
}

#[test]
fn a_leaving_primary_hands_over_to_the_replica_that_is_kept() {
    let scaling = Scaling {
        min_index_replicas: Replicas(0),
        max_index_replicas: Replicas(0),
        ..one_shard_a_node()
    };
    let mut rig = Rig::new(scaling, 3, 1, 2, 10.0);
    rig.place(&[&[2, 1, 0]]);
    rig.step();
    assert_eq!((rig.size(), rig.world.bytes_copied()), ((2, 0), 0));
}

#[test]
fn no_copy_is_cancelled_unless_another_stands_on_a_staying_node() {
    let scaling = Scaling { min_index_replicas: Replicas(0), ..one_shard_a_node() };
    let mut rig = Rig::new(scaling, 4, 2, 1, 15.0);
    rig.place(&[&[2, 3], &[0, 1]]);
    rig.until(Some("trimming"));
    let Action::CancelCopies { copies } = &rig.plan().actions[1] else {
        panic!("{:?}", rig.plan())
    };
    assert_eq!(
        copies.iter().map(|copy| (copy.shard, copy.node.as_str())).collect::<Vec<_>>(),
        [(1, "data-1")]
    );
}

#[test]
fn a_leaving_node_that_dies_is_not_removed_and_is_given_back_in_the_end() {
    let mut rig = Rig::idle();
    rig.until(Some("draining"));
    rig.world.crash("data-3", Period::minutes(600));
    assert_eq!(waits(&rig.minutes(15)), Some("leaving-node-missing"));
    rig.until(None);
    assert_eq!((rig.size(), rig.excluded(), rig.world.budget.holder()), ((4, 1), None, None));
    assert!(matches!(rig.plan().stuck, Some(Failure::TimedOut(_))));
}

#[test]
fn losing_a_staying_node_gives_the_others_back_at_once() {
    let mut rig = in_a_slow_drain(Rig::idle());
    rig.world.crash("data-0", Period::minutes(5));
    rig.look();
    assert_eq!((rig.phase(), rig.excluded(), rig.plan().stuck), (None, None, None));
}

#[test]
fn load_that_returns_gives_back_the_nodes_and_the_replica() {
    let mut rig = in_a_slow_drain(with_a_replica_to_spare([&[0, 4, 5], &[1, 2, 3]]));
    assert_eq!(rig.size(), (6, 1));
    rig.world.load = 1.8;
    rig.look();
    assert_eq!((rig.size(), rig.phase(), rig.excluded()), ((6, 2), None, None));
}

#[test]
fn a_short_peak_or_unknown_load_delays_the_removal_but_does_not_end_the_drain() {
    let mut rig =
        Rig::new(Scaling { scale_up_threshold_duration_seconds: 900, ..scaling() }, 4, 2, 1, 15.0);
    rig.minutes(2);
    let silent = rig.plan_with(|it| {
        it.stateful_set.as_mut().unwrap().pods.get_mut("data-0").unwrap().cpu = None
    });
    rig.world.load = 3.0;
    assert_eq!([waits(&silent), waits(&rig.look())], [Some("load-uncertain"); 2]);
    rig.world.load = 0.6;
    rig.until(None);
    assert_eq!(rig.size(), (2, 1));
}

#[test]
fn a_campaign_that_draws_near_ends_a_drain() {
    let at = |minutes| {
        Period::minutes(minutes).after(Rig::idle().world.now()).to_string().parse().unwrap()
    };
    let campaigns = vec![Campaign::new("sale", at(15), at(600), Nodes(4))];
    let mut rig = in_a_slow_drain(Rig::new(Scaling { campaigns, ..scaling() }, 4, 2, 1, 15.0));
    rig.until(None);
    assert_eq!((rig.size(), &rig.deeds[..]), ((4, 1), &["exclude", "remove-exclusion"][..]));
}

#[test]
fn an_exclusion_that_someone_overwrites_or_hides_is_made_again() {
    let mut rig = in_a_slow_drain(Rig::idle());
    rig.world.cluster_mut().settings.excluded_names.transient = Some("theirs".to_owned());
    rig.until(None);
    let left = &rig.world.cluster().settings.excluded_names;
    assert_eq!(
        (rig.size(), left.transient.as_deref(), left.persistent.as_deref()),
        ((2, 1), Some("theirs"), None)
    );
}

#[test]
fn a_resize_by_someone_else_ends_the_step_and_is_not_fought() {
    let mut rig = in_a_slow_drain(Rig::idle());
    rig.world
        .apply(&Action::Resize { revision: rig.world.stateful_set().revision.clone(), nodes: 5 })
        .unwrap();
    let plan = rig.minutes(5);
    assert_eq!(
        (rig.size(), rig.excluded(), plan.stuck),
        ((5, 1), None, Some(Failure::ChangedElsewhere))
    );
}

#[test]
fn a_late_request_cannot_remove_nodes_that_were_given_back() {
    let mut rig = Rig::idle();
    let [intent, _, late, _] = &rig.minutes(2).actions[..] else { panic!("{:?}", rig.plan()) };
    rig.world.apply(intent).unwrap();
    (rig.state, rig.world.load) = (rig.world.stored().clone(), 1.5);
    rig.look();
    assert_eq!((rig.phase(), rig.excluded()), (None, None));
    assert!(matches!(late, Action::Resize { nodes: 2, .. }) && rig.world.apply(late).is_err());
}

#[test]
fn release_undoes_a_drain_but_sees_removed_nodes_off_first() {
    for (phase, size, wait) in [
        ("trimming", (6, 2), None),
        ("draining", (6, 2), None),
        ("leaving", (4, 1), Some("nodes-leaving")),
    ] {
        let mut rig = with_a_replica_to_spare([&[0, 4, 5], &[1, 2, 3]]);
        let checker = Checker::new(&rig.world);
        rig.until(Some(phase));
        let release = |world: &World| {
            plan_release("products", world.stored(), &world.snapshot(), world.now())
        };
        assert_eq!(waits(&release(&rig.world).unwrap()), wait);
        while let Some(plan) = release(&rig.world) {
            plan.actions.iter().for_each(|action| rig.world.apply(action).unwrap());
            rig.world.advance_to(Period::minutes(1).after(rig.world.now()));
        }
        assert_eq!((rig.size(), checker.always(&rig.world)), (size, Ok(())), "{phase}");
    }
}

#[test]
fn format_1_of_the_stored_state_is_carried_on() {
    let drain = r#"{"advisor":{"lastUp":"2027-01-15T07:00:00Z"},"setback":{"at":"2027-01-15T06:00:00Z",
        "direction":"up","failure":{"timed-out":"Waiting."},"awaitsNodes":true,"resumes":0},"strainedSince":null,
        "storedAt":"2027-01-15T08:00:00Z","step":{"started":"2027-01-15T08:00:00Z","cluster":"search",
        "statefulSet":"default/data","reason":"cpu-low","explanation":"CPU is low.","nodes":{"from":6,"to":4},
        "replicas":{"a":{"from":2,"to":1}},"mainIndex":"a","generation":0,"failure":null,"work":{"reduction":
        {"phase":"trimming","leaving":["data-4","data-5"],"unscheduled":[],"allocation":{"a":null},
        "exclusion":{"transient":null,"persistent":null,"default":null}}}}}"#;
    let growth = r#"{"advisor":{},"step":{"started":"2027-01-15T08:00:00Z","cluster":"search",
        "statefulSet":"default/data","reason":"cpu-high","explanation":"CPU is high.","nodes":{"from":6,"to":8},
        "replicas":{"a":{"from":2,"to":3}},"mainIndex":"a","generation":0,"failure":null,"work":{"growth":
        {"phase":"raising","rebalance":{"transient":null,"persistent":null,"default":null}}}}}"#;
    for (stored, size) in [(drain, (4, 1)), (growth, (8, 3))] {
        let mut rig = with_a_replica_to_spare([&[0, 1, 4], &[2, 3, 5]]);
        rig.state = serde_json::from_str(stored).unwrap();
        rig.step();
        assert_eq!(rig.size(), size);
    }
}

#[test]
fn a_staying_node_that_is_still_empty_is_not_taken_for_returning_load() {
    let scaling = Scaling { min_index_replicas: Replicas(0), ..one_shard_a_node() };
    let mut rig = Rig::new(scaling, 6, 3, 1, 19.0);
    rig.place(&[&[0, 1], &[2, 3], &[4, 5]]);
    rig.world.recovery_time = Period::minutes(5);
    rig.step();
    assert_eq!(rig.size(), (3, 0));
}
