//! Signals beside CPU, and what holds a move back.

use super::*;

fn target(more: Value) -> Bench {
    let mut bench = Bench::new(shop(more));
    bench.scaling.policy = Policy::Target;
    bench
}

fn with_pods(bench: &mut Bench, percents: &[f64]) -> Decision {
    let pods = percents.iter().map(|&percent| PodCpu::Measured { percent, at: bench.now });
    bench.reconcile(CpuSample::of(pods, bench.now))
}

#[test]
fn half_the_nodes_at_99_percent_is_not_low_load() {
    let percents = [[99.0; 12], [10.0; 12]].concat();
    let mut ladder = Bench::new(shop(json!({"scaleDownThresholdDurationSeconds": 0})));
    ladder.situation.nodes = Nodes(24);
    let held = with_pods(&mut ladder, &percents);
    assert_eq!((held.direction, held.reason.code()), (Direction::None, "uneven-load"));
    let mut target = target(json!({}));
    target.situation.nodes = Nodes(24);
    assert_eq!(with_pods(&mut target, &percents).nodes, Nodes(48));
}

#[test]
fn rejections_grow_target_and_are_named_by_the_ladder() {
    let mut target = target(json!({}));
    target.situation.rejected_searches_percent = Some(20.0);
    assert_eq!(target.moves(12, |it| it.at_cpu(30.0)), [(0, 24), (10, 36)]);
    target.situation.rejected_searches_percent = Some(0.0);
    assert_eq!(target.moves(40, |it| it.at_cpu(10.0)), [(29, 18)]);

    let mut ladder = Bench::new(shop(json!({})));
    ladder.situation.rejected_searches_percent = Some(80.0);
    let decision = ladder.at_cpu(30.0);
    assert_eq!((decision.nodes, decision.reason.code()), (Nodes(18), "searches-rejected"));
    ladder.scaling.signals.search_rejections = Some(true);
    assert_eq!(ladder.moves(20, |it| it.at_cpu(30.0)), [(15, 24)]);
}

#[test]
fn full_disks_grow_target_unless_more_nodes_would_not_help() {
    let full = |mut bench: Bench, disk| {
        bench.situation.disk_used_percent = Some(95.0);
        bench.situation.disk = disk;
        let decision = bench.at_cpu(30.0);
        assert_eq!(decision.reason.code(), "disk-high");
        decision.nodes.0
    };
    assert_eq!(full(target(json!({})), None), 23);
    assert_eq!(full(target(json!({})), Some(DiskUse { shards: 18.0, other: 94.0 })), 18);
    assert_eq!(full(Bench::new(shop(json!({}))), None), 18);
    assert_eq!(full(Bench::new(shop(json!({"targetDiskPercent": 60}))), None), 29);
}

#[test]
fn a_shrink_stops_short_of_the_disk_target() {
    let mut bench = target(json!({"scaleDownThresholdDurationSeconds": 0}));
    bench.situation.nodes = Nodes(36);
    bench.situation.disk_used_percent = Some(40.0);
    assert_eq!(bench.at_cpu(1.0).nodes, Nodes(24));
}

#[test]
fn the_signal_that_needs_the_most_wins_and_one_that_is_near_or_unknown_holds_a_shrink() {
    let p99 = json!({"name": "p99", "uri": "http://prometheus", "query": "q", "above": 0.25});
    let mut bench = target(json!({"signals": {"prometheus": [p99]}}));
    let at = |bench: &mut Bench, value: f64, cpu| {
        bench.situation.signals.insert("p99".to_owned(), value);
        let decision = bench.advisor.advise_once(&bench.scaling, &bench.situation, cpu, bench.now);
        (decision.nodes.0, decision.reason.code())
    };
    let cpu = |percent| CpuSample::uniform(percent, Nodes(18));
    assert_eq!(at(&mut bench, 0.45, cpu(70.0)), (36, "signal-high"));
    assert_eq!(at(&mut bench, 0.26, cpu(99.0)), (36, "cpu-high"));
    bench.situation.nodes = Nodes(36);
    let idle = CpuSample::uniform(1.0, Nodes(36));
    assert_eq!(at(&mut bench, 0.24, idle), (36, "signal-near-limit"));
    assert_eq!(at(&mut bench, f64::NAN, idle), (36, "signal-unknown"));
    assert_eq!(at(&mut bench, 0.1, idle), (18, "cpu-low"));
}

#[test]
fn a_size_set_by_hand_stands_for_the_threshold() {
    for policy in ["ladder", "target"] {
        let mut bench = Bench::new(shop(json!({"policy": policy})));
        bench.moves(60, |it| it.under(1.0));
        bench.situation.nodes = Nodes(36);
        assert_eq!(bench.under(1.0).reason.code(), "set-by-hand");
        bench.advisor = serde_json::from_value(json!(bench.advisor)).unwrap();
        assert_eq!(bench.moves(31, |it| it.under(1.0))[0].0, 29, "{policy}");
    }
}

#[test]
fn a_change_of_replicas_alone_starts_no_cooldown() {
    let mut bench = Bench::new(shop(json!({})));
    bench.situation.indices[0].replicas = Replicas(1);
    assert_eq!(bench.moves(20, |it| it.at_cpu(90.0)), [(0, 18), (15, 24)]);
}

#[test]
fn a_history_in_percent_is_refused_and_one_in_nodes_is_used() {
    for (recorded, is_used) in [(40.0, false), (7.2, true), (1.9, false)] {
        let mut bench = Bench::new(shop(json!({"policy": "forecast"})));
        let past = (1..3000).rev().map(|ago| (Period::minutes(ago).before(bench.now), recorded));
        let history = History::of(&bench.scaling, past);
        let offering = |bench: &mut Bench| {
            bench.advisor.offer_history(&history);
            bench.at_cpu(40.0)
        };
        bench.advisor.offer_history(&history);
        bench.at_cpu(1.0);
        assert_eq!(bench.moves(30, offering), []);
        assert_eq!(bench.advisor.outlook().is_some(), is_used, "{recorded}");
        assert_eq!(bench.advisor.history_warning().is_none(), is_used);
    }
}

#[test]
fn no_sentence_contradicts_its_figures_while_nodes_start() {
    let mut bench = target(json!({"scaleDownThresholdDurationSeconds": 0}));
    bench.situation.nodes = Nodes(36);
    let starting = bench.reconcile(CpuSample::uniform(97.0, Nodes(18))).explanation();
    assert!(starting.contains("on the 18 of 36 nodes") && !starting.contains("suits"));
    bench.moves(2, |it| it.reconcile(CpuSample::default()));
    let decision = bench.reconcile(CpuSample::uniform(73.3, Nodes(18)));
    assert_eq!(decision.nodes, Nodes(24));
    assert!(!decision.explanation().contains("below"), "{}", decision.explanation());
}
