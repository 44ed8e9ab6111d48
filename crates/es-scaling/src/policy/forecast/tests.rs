use serde_json::{Value, json};

use super::*;
use crate::{Advisor, CpuSample, Index, Nodes, Policy, Replicas, Situation};

/// Minutes since a Monday's midnight.
fn at(minute: u64) -> Timestamp {
    Period::minutes(minute).after("2026-03-02T00:00Z".parse().unwrap())
}

/// 4 at night and 16 from 09:00 to 17:00, in the first `days_a_week`.
fn office(minute: u64, days_a_week: u64) -> f64 {
    if (540..1020).contains(&(minute % 1440)) && minute / 1440 % 7 < days_a_week {
        16.0
    } else {
        4.0
    }
}

fn learnt(minutes: u64, mut load: impl FnMut(u64) -> f64) -> History {
    History::of(&Scaling::default(), (0..=minutes).map(|minute| (at(minute), load(minute))))
}

fn outlook(minutes: u64, load: impl FnMut(u64) -> f64) -> Outlook {
    learnt(minutes, load).outlook(at(minutes)).unwrap()
}

fn provided(outlook: Outlook) -> f64 {
    outlook.load + outlook.margin
}

#[test]
fn there_is_no_outlook_within_the_first_day_or_from_old_data() {
    assert_eq!(learnt(1400, |_| 5.0).outlook(at(1400)), None);
    let history = learnt(1500, |_| 5.0);
    assert!(history.outlook(at(1505)).is_some_and(|it| it.load == 5.0 && it.margin == 0.0));
    assert_eq!(history.outlook(at(1520)), None);
}

#[test]
fn it_expects_the_morning_on_working_days_only() {
    let just_before = |day: u64| provided(outlook(day * 1440 + 530, |minute| office(minute, 5)));
    let friday = just_before(18);
    let saturday = just_before(19);
    assert!(friday > 15.0 && saturday < 8.0, "{friday} and {saturday}");
}

#[test]
fn it_keeps_the_local_hour_over_a_clock_change() {
    let scaling = Scaling { time_zone: "America/New_York".parse().unwrap(), ..Scaling::default() };
    let load = |minute| {
        let local = scaling.time_zone.rules().to_datetime(at(minute));
        (at(minute), if (9..17).contains(&local.hour()) { 16.0 } else { 4.0 })
    };
    // The clocks went forward that night, so this is 08:50.
    let now = 6 * 1440 + 12 * 60 + 50;
    assert!(provided(History::of(&scaling, (0..=now).map(load)).outlook(at(now)).unwrap()) > 15.0);
}

#[test]
fn the_margin_follows_the_recent_errors() {
    let margin = |noisy: std::ops::Range<u64>| {
        let mut random = fastrand::Rng::with_seed(1);
        outlook(4000, |minute| {
            10.0 + if noisy.contains(&minute) { 6.0 * random.f64() - 3.0 } else { 0.0 }
        })
        .margin
    };
    assert_eq!(margin(0..0), 0.0);
    assert!(margin(0..4001) > 1.5, "always noisy: {}", margin(0..4001));
    assert!(margin(3800..4001) > 0.5, "noisy for three hours: {}", margin(3800..4001));
    assert!(margin(0..1000) < 0.3, "calm for two days: {}", margin(0..1000));
}

#[test]
fn reconciles_of_any_spacing_learn_the_same_load() {
    let wave = |second: u64| 10.0 + 5.0 * (second as f64 * std::f64::consts::TAU / 86_400.0).sin();
    for seconds in [15, 60, 300] {
        let mut history = History::default();
        let end = 3 * 86_400;
        for second in (0..=end).step_by(seconds) {
            history.observe(
                &Scaling::default(),
                Period::minutes(1),
                wave(second),
                Period::seconds(second).after(at(0)),
            );
        }
        assert_eq!(history.length(), Period::minutes(end / 60 + 1));
        let expected = history.outlook(at(end / 60)).unwrap().load;
        assert!((expected - wave(end + 600)).abs() < 0.1, "every {seconds}s: {expected}");
    }
}

#[test]
fn wild_loads_and_a_jumping_clock_leave_a_history_that_can_be_stored() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut minute = 100_000;
    let loads = (0..6000).map(|_| {
        minute += if random.u8(..) == 0 { random.i64(-3000..3000) } else { 1 };
        (
            at(minute as u64),
            random.choice([0.0, 0.0, 1e-300, 3.0, 1e9, 1e300, f64::NAN, -1.0]).unwrap(),
        )
    });
    let history = History::of(&Scaling::default(), loads);
    let text = serde_json::to_string(&history).unwrap();
    assert!(serde_json::from_str::<History>(&text).is_ok());
}

#[test]
fn a_restart_changes_no_decision_and_the_record_stays_small() {
    let scaling = Scaling {
        policy: Policy::Forecast,
        max_index_replicas: Replicas(20),
        ..Scaling::default()
    };
    let run = |restart_every: u64| {
        let mut situation = Situation::new(Nodes(8), vec![Index::new("a", 2, Replicas(3))]);
        let mut advisor = Advisor::default();
        let mut random = fastrand::Rng::with_seed(1);
        let reconcile = |minute: u64| {
            if minute % restart_every == 1 {
                let text = serde_json::to_string(&advisor).unwrap();
                assert!(text.len() < 32 << 10, "{} bytes", text.len());
                advisor = serde_json::from_str(&text).unwrap();
            }
            let percent =
                (90.0 + 20.0 * random.f64()) * office(minute, 7) / f64::from(situation.nodes.0);
            let decision = advisor.advise(
                &scaling,
                &situation,
                CpuSample::uniform(percent, situation.nodes),
                at(minute),
            );
            decision.apply_to(&mut situation);
            advisor.record_move(decision.direction, at(minute));
            decision.nodes
        };
        (0..8 * 1440).map(reconcile).collect::<Vec<_>>()
    };
    assert!(run(500) == run(u64::MAX));
}

/// What the first release stored after one reconcile.
fn first_format() -> Value {
    let zeros = [0.0; 13];
    let predictor = json!({
        "blend": {"products": vec![zeros; 13], "outcomes": zeros, "weights": zeros},
        "pending": [
            {
                "opens": 29_540_161, "closes": 29_540_170, "guesses": zeros, "loadThen": 5.0,
                "scale": 5.0, "prediction": {"load": 5.0, "margin": 0.5}, "outcome": 0.0,
            },
        ],
        "minutesChecked": 0.0, "hourlyError": 0.05, "dailyError": 0.05, "errorsOfMargin": 2.0,
    });
    json!({
        "version": 1, "minutes": 1, "latest": 29_540_160, "samples": [0.0, 0], "meanLoad": 5.0,
        "rush": 0.0, "levels": vec![[5.0; 3]; 4], "arrival": predictor, "dip": predictor,
        "predictions": vec![json!({"load": 5.0, "margin": 0.5}); 2],
        "profiles": {
            "daily": vec![(0.0, 0); 96], "weekly": vec![(0.0, 0); 672],
            "open": {"number": 1_969_344, "sum": 5.0, "minutes": 1},
            "closed": {"number": 0, "sum": 0.0, "minutes": 0},
        },
    })
}

#[test]
fn the_first_format_is_read_and_a_newer_or_damaged_one_refused() {
    let read =
        |stored| serde_json::from_value::<History>(stored).map_err(|error| error.to_string());
    assert_eq!(json!(read(first_format()).unwrap()), first_format());

    let mut newer = first_format();
    let mut damaged = first_format();
    newer["version"] = json!(2);
    damaged["profiles"]["weekly"] = json!([[1.0, 1]]);
    assert_eq!(read(newer).unwrap_err(), "the load history has format 2, not 1");
    assert!(read(damaged).unwrap_err().contains("672"));
}
