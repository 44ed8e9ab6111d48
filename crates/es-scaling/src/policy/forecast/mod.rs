//! Learns the load's shape, and says what to expect of it.
//!
//! Each minute makes a dozen guesses: the load as it is now or has been over three lengths of time,
//! taken as it stands or carried along the daily or the weekly profile. Least squares weigh them by
//! their record, so smooth load comes to be extrapolated and noisy load to be averaged, with
//! nothing to tune.

mod blend;
mod predictor;
mod profile;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use leadsman_control::Period;
use serde::{Deserialize, Serialize};

use self::{
    blend::{GUESSES, Guesses},
    predictor::{Prediction, Predictor, Question, yardstick},
    profile::{Profiles, SLOT_MINUTES},
};
use super::{Scaling, pace::Caution};

const DAY: f64 = 24.0 * 60.0;
/// The minutes over which the load is averaged for the guesses.
const SPANS: [f64; 4] = [1.0, 5.0, 30.0, 180.0];
/// A silence of up to this many minutes is bridged with a straight line.
const LONGEST_BRIDGE: i64 = 15;
/// Nodes that would be needed again this many minutes after they could be back are kept.
const SHORTEST_DIP: i64 = 45;
/// How often the load may pass what was provided for: when new nodes serve, and at any time in a
/// dip.
const RISK: f64 = 0.05;
const DIP_RISK: f64 = 0.15;
/// The share of the load that the room above `targetCPU` is trusted to absorb, before any margin is
/// added.
const SLACK: f64 = 0.05;
/// A usual load that multiplies by this much before new nodes could serve is a rush.
const RUSH: f64 = 1.5;
/// More busy nodes than this is a fault in the source.
const MOST_LOAD: f64 = 1e9;

/// What `policy: forecast` has learnt of a data set's load. Its size does not grow with time.
///
/// Load is counted in fully busy nodes: 12 nodes at 50% CPU are a load of 6.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct History {
    version: Version,
    minutes: u32,
    /// The last minute that was learnt, in Unix time.
    latest: Option<Minute>,
    /// The sum and count of the samples since then.
    samples: (f64, u32),
    mean_load: f64,
    /// For each span: the mean of the load, of the daily profile and of the weekly one.
    levels: [[f64; 3]; SPANS.len()],
    profiles: Profiles,
    arrival: Predictor,
    dip: Predictor,
    predictions: [Prediction; 2],
    /// The load of a rush that is about to begin, or 0.
    rush: f64,
}

/// What the forecast expects, in fully busy nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outlook {
    /// The load by the time that a node asked for now would serve.
    pub load: f64,
    /// What is provided for on top of that, given the recent errors and any sudden rise that is
    /// usual at this time.
    pub margin: f64,
    /// The usual size of a recent miss, as a share of the load.
    pub error: f64,
    /// The highest load to expect before a shrink would have paid off.
    peak: f64,
    peak_margin: f64,
    /// How far the load may stray from `load`.
    spread: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Version;

/// Narrow, so that no stored value can overflow the arithmetic. It reaches the year 6053.
type Minute = i32;

impl History {
    /// How much load is worth replaying into a new history: the weekly profile remembers no more.
    pub const USEFUL: Period = Period::minutes(28 * 24 * 60);

    /// Learns from past loads, oldest first and at most 15 minutes apart. What is no load, such as
    /// NaN, is left out.
    pub fn of(scaling: &Scaling, loads: impl IntoIterator<Item = (Timestamp, f64)>) -> Self {
        let mut history = Self::default();
        for (time, load) in loads {
            history.observe(scaling, Period::minutes(1), load, time);
        }
        history
    }

    /// How much time it has seen, without the gaps. The forecast starts at one day.
    pub fn length(&self) -> Period {
        Period::minutes(self.minutes.into())
    }

    /// What to expect at `now`, if there is enough history and it is up to date.
    pub fn outlook(&self, now: Timestamp) -> Option<Outlook> {
        let is_current = (minute_of(now) - i64::from(self.latest?)).abs() <= LONGEST_BRIDGE;
        let [arrival, dip] = self.predictions;
        let beyond_slack =
            |prediction: Prediction| (prediction.margin - SLACK * prediction.load).max(0.0);
        let outlook = Outlook {
            load: arrival.load,
            margin: beyond_slack(arrival).max(self.rush - arrival.margin - arrival.load),
            error: self.arrival.error(),
            peak: dip.load,
            peak_margin: beyond_slack(dip),
            spread: arrival.margin,
        };
        let is_sound =
            (arrival.load + arrival.margin + dip.load + dip.margin + self.rush).is_finite();
        (f64::from(self.minutes) >= DAY && is_current && is_sound).then_some(outlook)
    }

    /// The load that it has for `now`, if that is too far from the live `load` to be in the same
    /// unit.
    pub(super) fn contradicts(&self, scaling: &Scaling, load: f64, now: Timestamp) -> Option<f64> {
        let minute = minute_of(now);
        let (expected, tolerance) = if (minute - i64::from(self.latest?)).abs() <= LONGEST_BRIDGE {
            (self.levels[0][0], 2.5)
        } else {
            let offset = i64::from(scaling.time_zone.rules().to_offset(now).seconds() / 60);
            (self.profiles.at(minute + offset, self.mean_load)[0], 4.0)
        };
        // Near zero, a ratio says nothing.
        let is_far_above = |a: f64, b: f64| a > tolerance * b + 0.5;
        (is_far_above(expected, load) || is_far_above(load, expected)).then_some(expected)
    }

    /// How far ahead a shrink must hold.
    pub(super) fn dip(scaling: &Scaling) -> Period {
        Period::seconds(scaling.node_start_delay.as_secs() + 60 * SHORTEST_DIP.unsigned_abs())
    }

    /// Takes in one sample. The first of each minute is learnt, as a mean with those since the
    /// last.
    pub(super) fn observe(
        &mut self,
        scaling: &Scaling,
        interval: Period,
        load: f64,
        now: Timestamp,
    ) {
        let minute = minute_of(now);
        let (Ok(stored), true) = (Minute::try_from(minute), (0.0..=MOST_LOAD).contains(&load))
        else {
            return;
        };
        let elapsed = self
            .latest
            .map(|latest| minute - i64::from(latest))
            .filter(|it| it.abs() <= LONGEST_BRIDGE);
        let (sum, count) = if elapsed.is_some() { self.samples } else { (0.0, 0) };
        self.samples = (sum + load, count.saturating_add(1));
        if elapsed.is_some_and(|elapsed| elapsed <= 0) {
            return;
        }
        let load = self.samples.0 / f64::from(self.samples.1);
        let offset = i64::from(scaling.time_zone.rules().to_offset(now).seconds() / 60);
        // What the next reconcile would ask for too late, this one asks for.
        let lead = (scaling.node_start_delay.as_secs() + interval.as_secs())
            .div_ceil(60)
            .saturating_sub(1)
            .max(1);
        if elapsed.is_none() {
            self.resume(minute + offset, load);
        }
        let before = self.levels[0][0];
        let elapsed = elapsed.unwrap_or(1);
        for back in (0..elapsed).rev() {
            let bridged = load + (before - load) * back as f64 / elapsed as f64;
            self.learn(minute - back, offset, bridged, lead as i64);
        }
        (self.latest, self.samples) = (Some(stored), (0.0, 0));
    }

    /// After a gap, the recent past says nothing of the present.
    fn resume(&mut self, local_minute: i64, load: f64) {
        let [daily, weekly] =
            self.profiles.at(local_minute, if self.minutes == 0 { load } else { self.mean_load });
        self.levels.fill([load, daily, weekly]);
        self.arrival.interrupt();
        self.dip.interrupt();
    }

    fn learn(&mut self, minute: i64, offset: i64, load: f64, lead: i64) {
        let local = minute + offset;
        self.minutes = self.minutes.saturating_add(1);
        self.mean_load += (load - self.mean_load) / f64::from(self.minutes).min(DAY);
        self.profiles.learn(local, load);
        let mean_load = self.mean_load;
        let [daily, weekly] = self.profiles.at(local, mean_load);
        for ([of_load, of_daily, of_weekly], span) in self.levels.iter_mut().zip(&SPANS) {
            *of_load += (load - *of_load) / span;
            *of_daily += (daily - *of_daily) / span;
            *of_weekly += (weekly - *of_weekly) / span;
        }

        let scale = yardstick(self.levels[2][0], mean_load);
        let ask = |window, risk, usual| Question {
            window,
            risk,
            guesses: self.guesses(usual, scale),
            scale,
            mean_load,
        };
        let arrival = ask((lead, lead), RISK, self.profiles.at(local + lead, mean_load));
        let dip = ask(
            (1, lead + SHORTEST_DIP),
            DIP_RISK,
            self.profiles.peak(local, lead + SHORTEST_DIP, mean_load),
        );
        self.predictions =
            [self.arrival.advance(minute, load, &arrival), self.dip.advance(minute, load, &dip)];
        self.rush = self.coming_rush(local, lead);
    }

    /// The profiles blur a sudden rise, and learn it too low while it saturates the nodes. So they
    /// are read further on.
    fn coming_rush(&self, local_minute: i64, lead: i64) -> f64 {
        let usual = |ahead| self.profiles.at(local_minute + ahead, self.mean_load);
        let soon = usual(lead)[1].max(usual(lead + SLOT_MINUTES)[1]);
        let floor = self.floor();
        if soon <= RUSH * usual(0)[1] + floor {
            return 0.0;
        }
        let highest = usual(lead + 2 * SLOT_MINUTES).into_iter().fold(soon, f64::max);
        let [load, _, weekly] = self.levels[SPANS.len() - 1];
        (highest + floor) * (load + floor) / (weekly + floor) - floor
    }

    /// Added to both sides of a ratio of loads, so that it does not run wild near zero.
    fn floor(&self) -> f64 {
        0.1 * self.mean_load + 1e-3
    }

    /// Guesses at the load of a time for which the profiles say `daily` and `weekly`.
    fn guesses(&self, [daily, weekly]: [f64; 2], scale: f64) -> Guesses {
        let floor = self.floor();
        let relative = |guess: f64| ((guess - self.levels[0][0]) / scale).clamp(-3.0, 3.0);
        let mut guesses = [relative(weekly); GUESSES];
        for (span, &[load, daily_then, weekly_then]) in self.levels.iter().enumerate() {
            guesses[3 * span] = relative(load);
            guesses[3 * span + 1] =
                relative((load + floor) * (daily + floor) / (daily_then + floor) - floor);
            guesses[3 * span + 2] =
                relative((load + floor) * (weekly + floor) / (weekly_then + floor) - floor);
        }
        // The present load less itself says nothing, so its place goes to a constant: a peak lies
        // above any mean.
        guesses[0] = 0.3;
        guesses
    }
}

impl Outlook {
    /// The load to provide for when growing for `load`. After many moves, one takes in more of the
    /// coming rise.
    pub(super) fn to_grow_for(self, load: f64, caution: Caution) -> f64 {
        let needed = load.max(self.load + self.margin);
        needed + caution.stride() * ((self.peak - needed).max(0.0) + caution.room() * self.spread)
    }

    /// The load that a shrink must still provide for, with `load` at present.
    pub(super) fn to_keep_for(self, load: f64, caution: Caution) -> f64 {
        load.max(self.load + self.margin).max(self.peak + self.peak_margin)
            + caution.room() * self.spread
    }
}

fn minute_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(60)
}

impl From<Version> for u32 {
    fn from(Version: Version) -> Self {
        1
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        let known = u32::from(Self);
        (version == known)
            .then_some(Self)
            .ok_or_else(|| format!("the load history has format {version}, not {known}"))
    }
}
