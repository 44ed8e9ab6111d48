use serde_json::json;

use super::*;
use crate::Replicas;

const FORECAST: Strategy = Strategy::Policy(Policy::Forecast);

/// Minutes since a Monday's midnight.
fn at(minute: u64) -> Timestamp {
    Period::minutes(minute).after("2026-03-02T00:00Z".parse().unwrap())
}

/// From 8 to 40 nodes in steps of 4, starting at 8. Loads are in fully busy nodes.
fn backtest(loads: impl IntoIterator<Item = (u64, f64)>) -> Backtest {
    let scaling = json!({"mainIndexAlias": "main", "maxIndexReplicas": 9, "targetCPU": 75});
    let situation =
        Situation::new(Nodes(8), vec![Index::new("a", 4, Replicas(1)).with_alias("main")]);
    let trace = Trace::new(loads.into_iter().map(|(minute, load)| (at(minute), load))).unwrap();
    Backtest::new(&serde_json::from_value(scaling).unwrap(), &situation, &trace, 1.0, 80.0).unwrap()
}

fn steps(replay: &Replay) -> Vec<(u64, u32)> {
    replay
        .steps
        .iter()
        .map(|step| (Period::between(at(0), step.time).as_secs() / 60, step.nodes.0))
        .collect()
}

#[test]
fn a_plateau_costs_what_can_be_worked_out_by_hand() {
    let plateau = backtest([(0, 3.0), (59, 3.0), (60, 11.0), (119, 11.0), (120, 3.0), (240, 3.0)]);
    let figures = |strategy| {
        let replay = plateau.run(strategy);
        (steps(&replay), (replay.node_hours * 60.0).round(), replay.minutes_overloaded)
    };
    assert_eq!(figures(Strategy::Static), (vec![(0, 16)], 16.0 * 240.0, 0));
    assert_eq!(
        figures(Strategy::Optimal),
        (vec![(0, 8), (50, 16), (120, 8)], 8.0 * (240.0 + 70.0), 0)
    );
    // CPU stops at 100%, so the first move falls short.
    let target =
        (vec![(0, 8), (60, 12), (70, 16), (150, 8)], 8.0 * 240.0 + 4.0 * 10.0 + 8.0 * 80.0, 20);
    assert_eq!(figures(Strategy::Policy(Policy::Target)), target);
    let hpa = figures(Strategy::Hpa { target_cpu: 75.0, window: Period::minutes(5) });
    assert_eq!(hpa.0, [(0, 8), (60, 12), (70, 16), (125, 8)]);
}

#[test]
fn close_boundaries_do_not_make_the_ladder_flap() {
    let mut steady = backtest([(0, 5.2), (1440, 5.2)]);
    (steady.scaling.scale_up_cpu_boundary, steady.scaling.scale_down_cpu_boundary) = (60.0, 45.0);
    // 8 nodes are at 65% and 12 at 43%.
    assert_eq!(steps(&steady.run(Strategy::Policy(Policy::Ladder))), [(0, 8), (15, 12)]);
}

#[test]
fn a_shrink_takes_the_nodes_that_are_still_starting() {
    let size = |nodes| Size { nodes: Nodes(nodes), replicas: Vec::new() };
    let mut fleet = Fleet::new(size(4), 10);
    fleet.resize(size(8), 0);
    fleet.resize(size(6), 5);
    fleet.resize(size(9), 6);
    let serving = [9, 10, 15, 16].map(|minute| {
        fleet.advance_to(minute);
        fleet.serving().nodes.0
    });
    assert_eq!(serving, [4, 6, 6, 9]);
}

#[test]
fn merging_indices_changes_no_size() {
    let scaling = Scaling { max_shards_per_node: 6, ..Scaling::default() };
    let indices = (1..9).map(|at| Index::new(format!("index-{at}"), at, Replicas(1 + at % 2)));
    let fixed = Index::new("system", 1, Replicas(1)).keeping_replicas(2);
    let situation = Situation::new(Nodes(20), [fixed].into_iter().chain(indices).collect());
    let trace = Trace::new([(at(0), 1.0), (at(600), 50.0), (at(1500), 1.0)]).unwrap();
    let merged = Backtest::new(&scaling, &situation, &trace, 1.0, 80.0).unwrap();
    assert_eq!(merged.situation.indices.len(), 3);
    let ladder = Strategy::Policy(Policy::Ladder);
    assert_eq!(merged.run(ladder), Backtest { situation, ..merged }.run(ladder));
}

/// A site with a noon and an evening peak.
#[derive(Clone, Copy, Debug)]
struct Site {
    step: usize,
    noise: f64,
    weekend: f64,
    /// Over the whole trace.
    growth: f64,
    bursts_a_day: f64,
    /// A day with this many times the usual load.
    holiday: f64,
}

const DAYS: u64 = 12;
const PLAIN: Site =
    Site { step: 5, noise: 0.05, weekend: 1.0, growth: 0.0, bursts_a_day: 0.0, holiday: 1.0 };

impl Site {
    fn loads(self) -> Vec<(u64, f64)> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut burst = 0.0;
        let load = |minute: u64| {
            let day = minute / 1440;
            let hour = (minute % 1440) as f64 / 60.0;
            let hump = |centre: f64, width: f64| (-((hour - centre) / width).powi(2)).exp();
            let kind = [1.0, self.weekend][usize::from(day % 7 >= 5)]
                * [1.0, self.holiday][usize::from(day == 9)];
            let usual = (4.0 + kind * (9.0 * hump(11.0, 3.5) + 12.0 * hump(19.0, 2.2)))
                * (1.0 + self.growth * minute as f64 / (DAYS * 1440) as f64);
            burst *= (-(self.step as f64) / 20.0).exp();
            burst += f64::from(random.f64() < self.bursts_a_day * self.step as f64 / 1440.0)
                * random.f64();
            let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
            (minute, usual * (1.0 + burst) * (self.noise * normal).exp())
        };
        (0..=DAYS * 1440).step_by(self.step).map(load).collect()
    }
}

#[test]
fn on_varied_sites_the_forecast_is_calm_safe_and_near_hindsight() {
    // The most overload in percent, and the most node-hours over optimal.
    for (site, overload, cost) in [
        (Site { step: 30, noise: 0.01, weekend: 0.5, ..PLAIN }, 0.1, 1.10),
        (Site { step: 1, noise: 0.1, growth: 0.5, ..PLAIN }, 1.0, 1.25),
        (Site { holiday: 1.7, weekend: 0.3, ..PLAIN }, 0.5, 1.15),
        (Site { noise: 0.15, ..PLAIN }, 1.0, 1.45),
        (Site { noise: 0.3, bursts_a_day: 4.0, ..PLAIN }, 3.0, 1.70),
    ] {
        let backtest = backtest(site.loads());
        let forecast = backtest.run(FORECAST);
        let optimal = backtest.run(Strategy::Optimal);
        let figures = (
            100.0 * f64::from(forecast.minutes_overloaded) / (DAYS * 1440) as f64,
            forecast.node_hours / optimal.node_hours,
            f64::from(forecast.scale_ups + forecast.scale_downs) / DAYS as f64,
        );
        assert!(
            figures.0 < overload && figures.1 < cost && figures.2 <= 24.0,
            "{site:?}: {figures:?}"
        );
    }
}

#[test]
fn the_forecast_follows_target_for_a_day_and_then_is_ahead_of_it() {
    let backtest = backtest(Site { noise: 0.0, ..PLAIN }.loads().into_iter().take(4 * 288));
    let [forecast, target] =
        [FORECAST, Strategy::Policy(Policy::Target)].map(|it| backtest.run(it).serving);
    assert_eq!(forecast[..1439], target[..1439]);
    let above_target = |serving: &[Nodes]| {
        serving
            .iter()
            .zip(backtest.load())
            .skip(2 * 1440)
            .filter(|(nodes, load)| !nodes.cover(*load / 0.75))
            .count()
    };
    assert!(4 * above_target(&forecast) < above_target(&target));
}

#[test]
fn a_sudden_daily_rise_that_saturates_the_nodes_is_met_from_its_fourth_day() {
    let backtest = backtest(
        (0..=6 * 1440).map(|at| (at, if (540..1020).contains(&(at % 1440)) { 23.5 } else { 5.0 })),
    );
    let replay = backtest.run(FORECAST);
    let overloaded = |at: &usize| backtest.overloads(backtest.load()[*at], replay.serving[*at]);
    assert!(overloaded(&540));
    assert_eq!((3 * 1440..6 * 1440).find(overloaded), None);
    assert!(replay.node_hours < 1.1 * backtest.run(Strategy::Optimal).node_hours);
}

#[test]
fn the_forecast_never_has_fewer_nodes_than_the_cpu_that_it_sees_needs() {
    let backtest =
        backtest(Site { noise: 0.2, bursts_a_day: 4.0, ..PLAIN }.loads().into_iter().take(4 * 288));
    let mut policy = backtest.policy(Policy::Forecast);
    let checked = |reading: Reading| {
        let needed = reading.load / 0.75;
        let size = policy(reading);
        let nodes = size.as_ref().map_or(reading.asked, |size| size.nodes);
        assert!(nodes.cover(needed.min(40.0)), "{nodes} nodes where {needed} are needed");
        size
    };
    assert!(backtest.replay(backtest.layout().present(), checked, |_| {}).scale_ups > 20);
}

#[test]
fn cutting_a_trace_short_changes_no_earlier_decision() {
    let loads = Site { noise: 0.1, ..PLAIN }.loads();
    let [short, long] =
        [700, 1000].map(|rows| steps(&backtest(loads[..rows].to_vec()).run(FORECAST)));
    assert_eq!(
        short,
        long.into_iter().take_while(|(minute, _)| *minute < loads[699].0).collect::<Vec<_>>()
    );
}

/// One index of 3 primaries that takes all the load, and 50 that take none.
fn beside_tiny_indices(scaling: serde_json::Value) -> Backtest {
    let tiny = (0..50).map(|number| Index::new(format!("tiny-{number}"), 1, Replicas(1)));
    let hot = Index::new("hot", 3, Replicas(1)).with_load(7.0, 0.0);
    let situation = Situation::new(Nodes(6), tiny.chain([hot]).collect());
    let trace = Trace::new([(at(0), 3.0), (at(600), 9.0), (at(1200), 3.0)]).unwrap();
    Backtest::new(&serde_json::from_value(scaling).unwrap(), &situation, &trace, 1.0, 80.0).unwrap()
}

#[test]
fn nodes_that_hold_none_of_the_busy_index_relieve_no_overload() {
    let bounded = beside_tiny_indices(json!({"maxIndexReplicas": 1, "maxReplicas": 40}));
    let hpa = bounded.run(Strategy::Hpa { target_cpu: 30.0, window: Period::minutes(5) });
    assert!(hpa.serving.iter().any(|it| it.0 > 16));
    // Six copies carry 4.8, and the load is above that for 840 of the 1,200 minutes.
    assert_eq!(hpa.minutes_overloaded, 839);
    assert_eq!(bounded.run(Strategy::Optimal).minutes_overloaded, 839);
    assert_eq!(
        bounded.bound_in_the_way().unwrap(),
        "\"hot\" needs more replicas, but its maxIndexReplicas is 1."
    );
    let few_nodes = beside_tiny_indices(json!({"maxIndexReplicas": 9, "maxReplicas": 9}));
    assert_eq!(few_nodes.bound_in_the_way().unwrap(), "It needs 12 nodes, but maxReplicas is 9.");
}

#[test]
fn target_gives_the_busy_index_replicas_and_is_never_overloaded_by_a_slow_rise() {
    let free = beside_tiny_indices(json!({"maxIndexReplicas": 9}));
    let target = free.run(Strategy::Policy(Policy::Target));
    assert_eq!((target.minutes_overloaded, target.serving[600]), (0, Nodes(15)));
    assert_eq!(free.run(Strategy::Optimal).minutes_overloaded, 0);
    assert_eq!(free.bound_in_the_way(), None);
}
