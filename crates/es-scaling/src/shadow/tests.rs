//! The shadow of a world that is only advised, beside a world that acts.

use super::*;
use crate::{Mode, Policy, Scaling, State, sim::World};

const MINUTE: Period = Period::minutes(1);

/// Three days of a shop's load on a data set that starts with 24 nodes.
fn run(config: &DataSet, peak: f64) -> Savings {
    let mut world = World::new(config, 24, Timestamp::from_second(1_800_057_600).unwrap());
    world.add_index("a", 6, 3);
    let mut state = State::default();
    let mut shadow = Shadow::default();
    let mut noise = fastrand::Rng::with_seed(1);
    for minute in 0..3 * 24 * 60 {
        let day = (f64::from(minute) / 1440.0 * std::f64::consts::TAU).cos();
        world.load = peak * (0.65 - 0.35 * day) * (0.98 + 0.04 * noise.f64());
        let plan = world.act(&mut state);
        shadow.follow(config, &plan, MINUTE, world.now());
        world.advance_to(MINUTE.after(world.now()));
    }
    shadow.savings()
}

fn config(policy: Policy, sets: &[&str], mode: Mode) -> DataSet {
    let scaling = Scaling {
        policy,
        max_replicas: Nodes(24),
        max_shards_per_node: 4,
        node_start_delay: Period::minutes(6),
        ..Scaling::default()
    };
    DataSet { mode, ..DataSet::of_stateful_sets("a", "search", sets, scaling) }
}

#[test]
fn its_node_hours_are_within_two_percent_of_those_of_acting() {
    for (policy, peak) in [(Policy::Ladder, 8.0), (Policy::Target, 13.0), (Policy::Forecast, 13.0)]
    {
        for sets in [&["s/a"][..], &["s/a", "s/b"]] {
            let acted = run(&config(policy, sets, Mode::Act), peak);
            let advised = run(&config(policy, sets, Mode::Advise), peak);
            let mean = |node_hours: f64, of: Savings| node_hours / of.hours;
            let ratio =
                mean(advised.shadow_node_hours, advised) / mean(acted.actual_node_hours, acted);
            println!("{policy} in {} zones: {ratio:.4}", sets.len());
            assert!((mean(advised.actual_node_hours, advised) - 24.0).abs() < 1e-6);
            assert!(advised.node_hours() > 0.1 * advised.actual_node_hours, "{advised:?}");
            assert!((0.98..=1.02).contains(&ratio), "{policy}: {acted:?} {advised:?}");
        }
    }
}

#[test]
fn time_at_risk_counts_only_where_the_shadow_is_too_small() {
    let mut config = config(Policy::Target, &["s/a"], Mode::Advise);
    assert_eq!(run(&config, 13.0).minutes_at_risk, 0.0);
    // Twelve nodes are at 80% for a load of 9.6, which the day passes for 8.6 hours.
    config.scaling.max_replicas = Nodes(12);
    let hours_a_day = run(&config, 12.0).minutes_at_risk / 60.0 / 3.0;
    assert!((8.0..9.2).contains(&hours_a_day), "{hours_a_day}");
}

#[test]
fn parts_of_a_second_count_and_a_long_gap_does_not() {
    let config = config(Policy::Target, &["s/a"], Mode::Advise);
    let mut world = World::new(&config, 2, Timestamp::UNIX_EPOCH);
    world.add_index("a", 1, 1);
    let plan = world.act(&mut State::default());
    let mut shadow = Shadow::default();
    for millis in [0, 900, 1_800, 600_000, 600_900] {
        shadow.follow(&config, &plan, MINUTE, Timestamp::from_millisecond(millis).unwrap());
    }
    assert!((3600.0 * shadow.savings().hours - 2.7).abs() < 1e-9);
}
