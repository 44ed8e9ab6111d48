//! Thresholds and cooldowns, over many reconciles.

use super::*;

#[test]
fn the_ladder_waits_for_the_threshold_and_then_for_the_cooldown() {
    let mut bench = Bench::new(shop(json!({})));
    assert_eq!(bench.moves(60, |it| it.at_cpu(40.0)), [], "the boundary itself is not high");
    assert_eq!(bench.moves(100, |it| it.at_cpu(40.1)), [(15, 24), (45, 36), (75, 48)]);
    assert_eq!(bench.moves(130, |it| it.at_cpu(5.0)), [(30, 32), (75, 24), (120, 18)]);
}

#[test]
fn one_ordinary_sample_starts_the_wait_again() {
    let mut bench = Bench::new(shop(json!({})));
    bench.moves(14, |it| it.at_cpu(90.0));
    bench.at_cpu(30.0);
    assert_eq!(bench.moves(20, |it| it.at_cpu(90.0)), [(15, 24)]);
}

#[test]
fn high_load_outlasts_a_short_silence_and_low_load_none() {
    for (percent, silent_reconciles, first_move) in [(90.0, 1, 4), (90.0, 2, 15), (5.0, 1, 30)] {
        let mut bench = Bench::new(shop(json!({})));
        bench.situation.nodes = Nodes(24);
        bench.moves(10, |it| it.at_cpu(percent));
        bench.moves(silent_reconciles, |it| it.reconcile(CpuSample::default()));
        assert_eq!(
            bench.moves(31, |it| it.at_cpu(percent))[0].0,
            first_move,
            "{percent}%, {silent_reconciles} silent"
        );
    }
}

#[test]
fn samples_and_cooldowns_survive_being_stored() {
    let mut bench = Bench::new(shop(json!({})));
    let restarting = |bench: &mut Bench| {
        bench.advisor = serde_json::from_value(json!(bench.advisor)).unwrap();
        bench.at_cpu(90.0)
    };
    assert_eq!(bench.moves(50, restarting), [(15, 24), (45, 36)]);
}

#[test]
fn a_clock_that_went_back_delays_a_move_by_one_cooldown_at_most() {
    let mut bench = Bench::new(shop(json!({})));
    bench.moves(16, |it| it.at_cpu(90.0));
    bench.now = Period::minutes(10_000).before(bench.now);
    assert_eq!(bench.moves(40, |it| it.at_cpu(90.0)), [(30, 36)]);
}

#[test]
fn target_goes_in_one_move_and_comes_down_after_the_threshold() {
    let mut bench = Bench::new(shop(json!({"policy": "target", "targetCPU": 50})));
    assert_eq!(bench.moves(40, |it| it.under(9.0)), [], "18 nodes are at the target exactly");
    assert_eq!(bench.moves(40, |it| it.under(17.0)), [(0, 36)]);
    assert_eq!(bench.under(3.0).reason.code(), "recent-peak");
    assert_eq!(bench.moves(90, |it| it.under(3.0)), [(29, 18)]);
}

#[test]
fn target_ignores_a_spike_of_less_than_a_minute() {
    let mut bench =
        Bench { interval: Period::seconds(15), ..Bench::new(shop(json!({"policy": "target"}))) };
    assert_eq!(bench.moves(3, |it| it.at_cpu(70.0)), []);
    bench.at_cpu(50.0);
    assert_eq!(bench.moves(4, |it| it.at_cpu(70.0)), [(3, 24)]);
}

#[test]
fn target_does_not_shrink_while_a_pod_warms_up() {
    let mut bench = Bench::new(shop(json!({"policy": "target"})));
    bench.situation.nodes = Nodes(36);
    let reconcile = |bench: &mut Bench| {
        let pods = [PodCpu::Measured { percent: 1.0, at: bench.now }; 35]
            .into_iter()
            .chain([PodCpu::WarmingUp]);
        bench.reconcile(CpuSample::of(pods, bench.now))
    };
    assert_eq!(bench.moves(60, reconcile), []);
    assert_eq!(reconcile(&mut bench).reason, Reason::CpuUnknown { known: 35, pods: 36 });
}
