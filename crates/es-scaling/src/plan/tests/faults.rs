//! A thousand seeded runs in which everything goes wrong for a while.

use std::{collections::BTreeSet, ops::Range};

use fastrand::Rng;

use super::*;
use crate::{
    Direction, Policy, ScaleDownOrder,
    sim::{Faults, Trial},
};

const STORM_MINUTES: u32 = 40;
const LONGEST_RECOVERY_MINUTES: u32 = 150;

fn random_world(rng: &mut Rng) -> World {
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
    let mut positions: Vec<_> =
        (0..primaries * (replicas + 1)).map(|position| format!("data-{position}")).collect();
    let mut world = world(scaling, crate::text::count(positions.len()));
    rng.shuffle(&mut positions);
    let index = world.add_index("a", primaries, replicas);
    index.aliases.push("live".to_owned());
    index.shards = positions
        .chunks(replicas as usize + 1)
        .map(|nodes| Shard::started_on(nodes, 100))
        .collect();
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
    let mut trial = Trial::new(random_world(&mut rng), seed);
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
        let set = trial.world.stateful_set();
        let at_rest = plan.recommendation.direction == Direction::None
            && ["steady", "at-floor", "at-ceiling", "projected-cpu", "more-copies-than-nodes"]
                .contains(&plan.recommendation.reason)
            && (trial.world.stored().step(), &plan.stuck) == (None, &None)
            && cluster.copies().all(|copy| copy.at_rest().is_some())
            && cluster.nodes.len() == set.replicas as usize;
        if minute >= STORM_MINUTES && at_rest {
            return Ok(());
        }
    }
    let Plan { recommendation, wait, stuck, .. } = trial.minute()?;
    Err(format!("it did not converge: {recommendation:?}, {wait:?}, {stuck:?}"))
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
