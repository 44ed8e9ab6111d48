//! A thousand seeded runs in which everything goes wrong for a while.

use std::{collections::BTreeSet, ops::Range};

use fastrand::Rng;

use super::*;
use crate::{
    Cancel, Direction, Policy, ScaleDownOrder,
    sim::{Faults, Trial},
};

const AT_REST: [&str; 6] =
    ["steady", "at-floor", "at-ceiling", "projected-cpu", "more-copies-than-nodes", "zones-uneven"];
const STORM_MINUTES: u32 = 40;
const LONGEST_RECOVERY_MINUTES: u32 = 150;

/// Of every four seeds, two have several zones and two have an operator.
fn random_world(seed: u64, rng: &mut Rng) -> World {
    let primaries = rng.u32(1..=3);
    let replicas = rng.u32(1..=2);
    let scaling = Scaling {
        min_replicas: Nodes(0),
        max_replicas: Nodes(9),
        min_index_replicas: Replicas(rng.u32(0..=1)),
        max_shards_per_node: rng.u32(1..=3),
        main_index_alias: rng.bool().then(|| "live".to_owned()),
        scale_down_order: if rng.bool() {
            ScaleDownOrder::RatioFirst
        } else {
            ScaleDownOrder::ReplicasFirst
        },
        policy: [Policy::Ladder, Policy::Ladder, Policy::Target, Policy::Forecast][rng.usize(0..4)],
        scale_up_cooldown_seconds: 180,
        scale_down_cooldown_seconds: 180,
        ..scaling()
    };
    let through = [ResizeThrough::StatefulSet, ResizeThrough::Operator][seed as usize % 2];
    let copies = primaries * (replicas + 1);
    let mut world = if seed % 4 < 2 {
        let mut world = zoned_world(scaling, &[copies], through);
        let mut pods: Vec<_> = (0..copies).map(|ordinal| format!("zone0-{ordinal}")).collect();
        rng.shuffle(&mut pods);
        let shards = pods.chunks(replicas as usize + 1).map(|it| Shard::started_on(it, 100));
        world.add_index("a", primaries, replicas).shards = shards.collect();
        world
    } else {
        let zones = rng.u32(2..=3);
        let mut sizes = vec![copies.div_ceil(zones); zones as usize];
        sizes[0] += u32::from(copies < 6 && rng.bool());
        let mut world = zoned_world(scaling, &sizes, through);
        world.add_index("a", primaries, replicas);
        world
    };
    world.cluster_mut().indices[0].aliases.push("live".to_owned());
    world.operator.one_at_a_time = rng.bool();
    world.recovery_time = Period::minutes(rng.u64(1..=4));
    let settings = &mut world.cluster_mut().settings;
    settings.excluded_names.persistent = rng.bool().then(|| "theirs-a, theirs-b".to_owned());
    settings.excluded_names.transient = rng.bool().then(|| "theirs-c".to_owned());
    settings.rebalance.transient = rng.bool().then(|| "all".to_owned());
    world
}

/// Notes in `seen` what the planner met on its way.
fn run(seed: u64, seen: &mut BTreeSet<&'static str>) -> Result<(), String> {
    let mut rng = Rng::with_seed(seed);
    let mut trial = Trial::new(random_world(seed, &mut rng), seed);
    let calm = Faults { crash_after_each_write: true, ..Faults::default() };
    trial.faults = Faults {
        refusal: 0.03,
        lost_reply: 0.05,
        late_resize: 0.2,
        stale_look: 0.15,
        node_loss: 0.04,
        meddling: 0.05,
        ..calm
    };
    for minute in 0..STORM_MINUTES + LONGEST_RECOVERY_MINUTES {
        if minute == 0 || (minute < STORM_MINUTES && rng.u8(0..8) == 0) {
            trial.world.load = if rng.u8(0..3) == 0 { 4.0 * rng.f64() } else { 0.5 * rng.f64() };
        } else if minute == STORM_MINUTES {
            trial.faults = calm;
        }
        let plan = trial.minute()?;
        seen.extend(waits(&plan).into_iter().chain([plan.recommendation.reason]));
        let cluster = trial.world.cluster();
        let sizes = trial.world.sizes();
        let nodes: u32 = sizes.iter().sum();
        let is_level = sizes.iter().all(|size| *size == sizes[0]) || nodes == 9;
        let at_rest = plan.recommendation.direction == Direction::None
            && AT_REST.contains(&plan.recommendation.reason)
            && (trial.world.stored().step(), &plan.stuck) == (None, &None)
            && cluster.copies().all(|copy| copy.at_rest().is_some())
            && cluster.nodes.len() == nodes as usize
            && is_level;
        if minute >= STORM_MINUTES && at_rest {
            return Ok(());
        }
    }
    let Plan { recommendation, wait, stuck, .. } = trial.minute()?;
    let sizes = trial.world.sizes();
    Err(format!("it did not converge at {sizes:?}: {recommendation:?}, {wait:?}, {stuck:?}"))
}

fn run_all(seeds: Range<u64>) {
    let mut seen = BTreeSet::new();
    let harms: Vec<_> = seeds
        .filter_map(|seed| Some(format!("seed {seed}: {}", run(seed, &mut seen).err()?)))
        .collect();
    assert!(harms.is_empty(), "{}", harms.join("\n"));
    let expected = [
        "nodes-joining",
        "draining",
        "nodes-leaving",
        "leaving-node-missing",
        "catching-up",
        "budget-held",
        "operator-draining",
        "levelling-zones",
    ];
    assert!(expected.iter().all(|code| seen.contains(code)), "the runs met only {seen:?}");
}

#[test]
fn no_harm_is_done_and_every_run_converges_seeds_0_to_499() {
    run_all(0..500);
}

#[test]
fn no_harm_is_done_and_every_run_converges_seeds_500_to_999() {
    run_all(500..1000);
}

#[test]
fn the_checker_sees_what_a_careless_controller_does() {
    let harm = |action: Action| {
        let mut world = Fixture::idle().world;
        let checker = Checker::new(&world);
        assert!(checker.before(&action, &world).unwrap_err().contains("with no step stored"));
        world.apply(&action).unwrap();
        checker.always(&world).unwrap_err()
    };
    assert!(
        harm(Action::Resize { revision: String::new(), nodes: 3 })
            .contains("data-3 is being removed while")
    );
    assert!(harm(Action::Exclude { nodes: vec!["data-3".to_owned()] }).contains("was left as"));
    assert!(
        harm(Action::HoldAllocation { indices: vec!["a".to_owned()] }).contains("was left held")
    );
    assert!(harm(Action::ClaimBudget).contains("not released"));
}

#[test]
fn the_checker_catches_a_planner_that_cancels_a_last_copy() {
    let mut fixture = Fixture::new(one_shard_a_node(), 6, 2, 2, 15.0);
    let checker = Checker::new(&fixture.world);
    fixture.until(Some("trimming"));
    // The broken planner drops every copy on a leaving node, and one shard has no other.
    fixture.place(&[&[4, 5], &[0, 1, 2]]);
    let cancel =
        |node: &str, primary| Cancel { index: "a".into(), shard: 0, node: node.into(), primary };
    let careless =
        Action::CancelCopies { copies: vec![cancel("data-5", false), cancel("data-4", true)] };
    assert!(checker.before(&careless, &fixture.world).unwrap_err().contains("cancels a primary"));
    assert_eq!(checker.always(&fixture.world), Ok(()));
    fixture.world.apply(&careless).unwrap();
    assert_eq!(checker.always(&fixture.world), Err("a[0] has no serving copy".to_owned()));
}
