//! Searching for settings on the earlier part of a trace, and trying them on the rest.

use jiff::Timestamp;
use leadsman_control::{Period, Problem};
use serde::Serialize;

use super::{Backtest, Replay, Strategy};
use crate::{Policy, Scaling, policy::is_within};

/// The forecast needs a day to start, and the rest must hold a whole day too.
const SHORTEST: Period = Period::minutes(3 * 24 * 60);
/// The share of minutes that settings may overload, beyond those that the bounds make unavoidable.
const OVERLOAD_ALLOWED: f64 = 0.001;
/// How far below the overload level `targetCPU` is tried.
const MARGINS: [f64; 7] = [5.0, 10.0, 15.0, 20.0, 25.0, 30.0, 40.0];
const SCALE_DOWN_MINUTES: [u32; 2] = [15, 60];

/// The best settings for the first two thirds of a trace, and how they do on the last third.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The data set's settings, with the policy and its keys changed.
    pub scaling: Scaling,
    /// Where the last third begins.
    pub tested_from: Timestamp,
    /// Whether they kept to a thousandth of the minutes overloaded in the first two thirds.
    pub is_safe: bool,
    /// The last third under them.
    pub tuned: Score,
    /// The same under the settings as they were.
    pub configured: Score,
    /// The same at the present size.
    pub present: Score,
}

/// What a part of a replay came to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Score {
    /// What it cost.
    pub node_hours: f64,
    /// The minutes with the busiest node's CPU above the overload level.
    pub minutes_overloaded: u32,
}

impl Backtest {
    /// Tries `target` and `forecast` at several CPU targets. `progress` is told what share is done.
    pub fn tune(&self, mut progress: impl FnMut(f64)) -> Result<Tuning, Problem> {
        let minutes = self.load().len();
        if Period::minutes(minutes as u64) < SHORTEST {
            return Err(Problem::new("", format!("tuning needs at least {SHORTEST} of load")));
        }
        let split = minutes * 2 / 3;
        let earlier = Self { load: self.load[..=split].to_vec(), ..self.clone() };
        let allowed = f64::from(earlier.run(Strategy::Static).minutes_overloaded)
            + OVERLOAD_ALLOWED * split as f64;
        let candidates = self.candidates();
        let tried = candidates.iter().enumerate().map(|(position, scaling)| {
            progress(position as f64 / candidates.len() as f64);
            let replay = earlier.run_under(scaling);
            let excess = (f64::from(replay.minutes_overloaded) - allowed).max(0.0);
            (excess, replay.node_hours, scaling)
        });
        let best = tried.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let no_room = || Problem::new("", "the overload CPU leaves no targetCPU to try");
        let (excess, _, scaling) = best.ok_or_else(no_room)?;
        Ok(Tuning {
            tested_from: Period::minutes(split as u64).after(self.start),
            is_safe: excess == 0.0,
            tuned: self.score(&self.run_under(scaling), split),
            configured: self.score(&self.run_under(&self.scaling), split),
            present: self.score(&self.run(Strategy::Present), split),
            scaling: scaling.clone(),
        })
    }

    fn candidates(&self) -> Vec<Scaling> {
        let targets = MARGINS.iter().map(|margin| (self.overload_cpu - margin).round());
        let mut all = Vec::new();
        for target_cpu in targets.filter(|target| *target >= 1.0) {
            let forecast = Scaling { policy: Policy::Forecast, target_cpu, ..self.scaling.clone() };
            all.push(forecast.clone());
            all.extend(SCALE_DOWN_MINUTES.map(|minutes| Scaling {
                policy: Policy::Target,
                scale_down_threshold_duration_seconds: 60 * minutes,
                scale_down_cooldown_seconds: 60 * minutes,
                ..forecast.clone()
            }));
        }
        all
    }

    fn run_under(&self, scaling: &Scaling) -> Replay {
        Self { scaling: scaling.clone(), ..self.clone() }.run(Strategy::Policy(scaling.policy))
    }

    /// The replay from the minute `first` on.
    fn score(&self, replay: &Replay, first: usize) -> Score {
        let mut score = Score { node_hours: 0.0, minutes_overloaded: 0 };
        for (minute, load) in self.load().iter().enumerate().skip(first) {
            let now = Period::minutes(minute as u64).after(self.start);
            let step = replay.steps.partition_point(|step| step.time <= now) - 1;
            score.node_hours += f64::from(replay.steps[step].nodes.0) / 60.0;
            score.minutes_overloaded += u32::from(!is_within(*load, replay.capacity[minute]));
        }
        score
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Index, Nodes, Replicas, Situation, backtest::Trace};

    fn tuned(last_day: f64) -> Tuning {
        let load = |hour: u64| {
            let shape = 8.0 - 5.0 * (hour as f64 / 24.0 * std::f64::consts::TAU).cos();
            let time = Period::minutes(60 * hour).after(Timestamp::UNIX_EPOCH);
            (time, if hour > 48 { last_day * shape } else { shape })
        };
        let trace = Trace::new((0..=72).map(load)).unwrap();
        let situation = Situation::new(Nodes(24), vec![Index::new("a", 24, Replicas(1))]);
        Backtest::new(&Scaling::default(), &situation, &trace, 1.0, 80.0)
            .unwrap()
            .tune(|_| {})
            .unwrap()
    }

    #[test]
    fn the_settings_come_from_the_earlier_part_and_the_figures_from_the_rest() {
        let usual = tuned(1.0);
        assert!(usual.is_safe && usual.tuned.minutes_overloaded == 0, "{usual:?}");
        assert!((usual.present.node_hours - 24.0 * 24.0).abs() < 1e-6);
        assert!(usual.tuned.node_hours < 0.6 * usual.present.node_hours, "{usual:?}");
        let overrun = tuned(4.0);
        assert_eq!(overrun.scaling, usual.scaling);
        // No setting has nodes ready for a fourfold jump, and new ones take ten minutes.
        assert!(overrun.tuned.minutes_overloaded >= 10, "{overrun:?}");
    }
}
