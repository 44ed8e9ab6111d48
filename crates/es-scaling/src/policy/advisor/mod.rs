//! Decisions over time.

mod guards;
mod memory;
mod policies;

use jiff::Timestamp;
use leadsman_control::Period;
use serde::{Deserialize, Serialize};

use self::{
    memory::{IndexPeaks, Refusal},
    policies::Reading,
};
use super::{
    CpuSample, Decision, Direction, History, Nodes, Outlook, Policy, Reason, Scaling, Situation,
    SizingWarning, campaign::Calendar, cpu::FRESH, floor, ladder, layout::Layout, pace::Pace,
    recent::Peak, streak::Streak,
};

/// What a data set's policy remembers from one reading to the next. Store it, with serde, to carry
/// it over a restart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Advisor {
    high: Option<Streak>,
    low: Option<Streak>,
    last_up: Option<Timestamp>,
    last_down: Option<Timestamp>,
    peak: Peak,
    pace: Pace,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Box<History>>,
    /// Whether the history came from outside, and has yet to be compared with the live load.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    history_unchecked: bool,
    /// The node count at the last reading, unless a move of its own has ended since.
    #[serde(skip_serializing_if = "Option::is_none")]
    seen_nodes: Option<Nodes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    set_by_hand: Option<Timestamp>,
    /// How long a signal has been over its limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    excess: Option<Streak>,
    /// When a signal was last near its limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_signal: Option<Timestamp>,
    /// When a move up last ended, be it of replicas alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_relief: Option<Timestamp>,
    #[serde(skip)]
    interval: Option<Period>,
    #[serde(skip)]
    calendar: Calendar,
    #[serde(skip)]
    load: Option<f64>,
    #[serde(skip)]
    outlook: Option<Outlook>,
    #[serde(skip)]
    index_peaks: IndexPeaks,
    /// Its own history, while one from outside is unchecked.
    #[serde(skip)]
    own_history: Option<Box<History>>,
    #[serde(skip)]
    refusal: Option<Refusal>,
    /// The share of the nodes that the last decision added or removed, if it was a move.
    #[serde(skip)]
    advised_share: Option<f64>,
}

impl PartialEq for Advisor {
    fn eq(&self, other: &Self) -> bool {
        let times =
            |it: &Self| [it.last_up, it.last_down, it.set_by_hand, it.last_signal, it.last_relief];
        times(self) == times(other)
            && [self.high, self.low, self.excess] == [other.high, other.low, other.excess]
            && (self.seen_nodes, self.history_unchecked)
                == (other.seen_nodes, other.history_unchecked)
            && (&self.peak, self.pace, &self.history) == (&other.peak, other.pace, &other.history)
    }
}

impl Advisor {
    /// Says how far apart the readings are, which is a minute by default. Not stored.
    pub fn set_interval(&mut self, interval: Period) {
        self.interval = Some(interval);
    }

    /// Takes in one reading, and decides under the configured policy, signals and campaigns. Call
    /// it at every reading.
    pub fn advise(
        &mut self,
        scaling: &Scaling,
        situation: &Situation,
        cpu: CpuSample,
        now: Timestamp,
    ) -> Decision {
        self.decide(scaling, situation, cpu, now, scaling.scale_down_threshold_duration_seconds)
    }

    /// The decision from a single reading, as if `cpu` had held for as long as the policy asks.
    /// Nothing is remembered.
    pub fn advise_once(
        &self,
        scaling: &Scaling,
        situation: &Situation,
        cpu: CpuSample,
        now: Timestamp,
    ) -> Decision {
        let at_once = Scaling {
            scale_up_threshold_duration_seconds: 0,
            scale_down_threshold_duration_seconds: 0,
            ..scaling.clone()
        };
        let threshold = scaling.scale_down_threshold_duration_seconds;
        // The situation may be one that is only being tried, which nobody has set by hand.
        Self { seen_nodes: None, ..self.clone() }.decide(&at_once, situation, cpu, now, threshold)
    }

    /// Starts the cooldown for the move that was last advised, and was made at `now`. Adding
    /// replicas alone starts none.
    pub fn record_move(&mut self, direction: Direction, now: Timestamp) {
        self.record_resize(direction, self.advised_share.unwrap_or(1.0), now);
    }

    /// The resize added or removed `share` of the nodes.
    pub(crate) fn record_resize(&mut self, direction: Direction, share: f64, now: Timestamp) {
        let of_nodes = share > 0.0;
        match direction {
            Direction::Up if of_nodes => self.last_up = Some(now),
            Direction::Up => {}
            Direction::Down => self.last_down = Some(now),
            Direction::None => return,
        }
        if direction == Direction::Up {
            self.last_relief = Some(now);
        }
        if of_nodes {
            self.seen_nodes = None;
            self.set_by_hand = None;
        }
        self.advised_share = None;
        self.pace.record_move(share, now);
    }

    /// What `policy: forecast` has learnt so far.
    pub fn history(&self) -> Option<&History> {
        self.history.as_deref()
    }

    /// Takes `history` in place of its own, if that is shorter. The next reading refuses it if it
    /// contradicts the live load.
    pub fn offer_history(&mut self, history: &History) {
        let was_refused = self.refusal.is_some_and(|refusal| refusal.is_final_for(history));
        if !was_refused && self.history().is_none_or(|own| own.length() < history.length()) {
            let former = self.history.replace(Box::new(history.clone()));
            if !self.history_unchecked {
                self.own_history = former;
            }
            self.history_unchecked = true;
        }
    }

    /// Why the history that was offered is not used.
    pub fn history_warning(&self) -> Option<SizingWarning> {
        self.refusal.map(Refusal::warning)
    }

    /// The load at the last reading, in fully busy nodes, if every node had a figure.
    pub fn load(&self) -> Option<f64> {
        self.load
    }

    /// What `policy: forecast` expected at the last reading, if it had history enough.
    pub fn outlook(&self) -> Option<Outlook> {
        self.outlook
    }

    /// `threshold` is how long, in seconds, a size set by hand and a signal hold a shrink back.
    fn decide(
        &mut self,
        scaling: &Scaling,
        situation: &Situation,
        cpu: CpuSample,
        now: Timestamp,
        threshold: u32,
    ) -> Decision {
        let reading = Reading::of(scaling, situation, cpu, now);
        self.observe(scaling, situation, &reading);
        let layout = match Layout::of(scaling, situation) {
            Ok(layout) => layout,
            Err(reason) => return Decision::stay(situation, reason),
        };
        let decision = ladder::due_repair(&layout, self.high.is_some()).unwrap_or_else(|| {
            match scaling.policy {
                Policy::Ladder => self.climb(&layout, &reading),
                Policy::Target | Policy::Forecast => self.track(&layout, &reading),
            }
        });
        let decision = self.heed_signals(&layout, &reading, decision);
        let decision = self.guard_shrink(&layout, decision, now, Period::seconds(threshold.into()));
        let decision = self.keep_floor(&layout, decision, now);
        let decision = floor::keep_by_hand(&layout, decision);
        self.advised_share = (decision.direction != Direction::None)
            .then(|| layout.nodes().share_apart(decision.nodes));
        match &reading.by_index {
            Some(demand) => layout.predicting(decision, demand),
            None => decision,
        }
    }

    /// The same, for a data set whose size from now on is not the one that it has seen.
    pub(crate) fn fork(&self) -> Self {
        Self { seen_nodes: None, ..self.clone() }
    }

    fn interval(&self) -> Period {
        self.interval.unwrap_or(Period::minutes(1))
    }

    /// The longest gap in the data that a streak ignores.
    fn patience(&self) -> Period {
        FRESH.max(Period::seconds(2 * self.interval().as_secs()))
    }

    fn observe(&mut self, scaling: &Scaling, situation: &Situation, reading: &Reading) {
        let Reading { cpu, now, .. } = *reading;
        // After the clock has gone back, a cooldown runs from now and not from a day to come.
        for time in [
            &mut self.last_up,
            &mut self.last_down,
            &mut self.set_by_hand,
            &mut self.last_signal,
            &mut self.last_relief,
        ] {
            *time = (*time).min(Some(now));
        }
        if situation.nodes.0 > 0 {
            let seen = self.seen_nodes.replace(situation.nodes);
            if seen.is_some_and(|seen| seen != situation.nodes) {
                self.set_by_hand = Some(now);
            }
        }
        let patience = self.patience();
        let up = scaling.cpu_ceiling();
        let down = scaling.scale_down_cpu_boundary;
        if let Some(percent) = reading.percent {
            self.high = (percent > up).then(|| Streak::extended(self.high, up, now, patience));
        }
        let low =
            cpu.is_complete() && (scaling.policy != Policy::Ladder || cpu.percent() < Some(down));
        self.low = low.then(|| Streak::extended(self.low, down, now, patience));

        if reading.percent.is_some() && scaling.policy != Policy::Ladder {
            let window = scaling.scale_down_threshold_duration_seconds.into();
            self.peak.push(now.as_second(), reading.total, window);
            self.index_peaks.push(situation, now, window);
        }
        self.load = cpu.total();
        self.learn(scaling, now);
    }

    fn learn(&mut self, scaling: &Scaling, now: Timestamp) {
        if scaling.policy != Policy::Forecast {
            self.history = None;
            self.history_unchecked = false;
            self.refusal = None;
        } else if let Some(load) = self.load {
            if std::mem::take(&mut self.history_unchecked) {
                let own = self.own_history.take();
                let refuse = |history| Refusal::of(history, scaling, load, now, self.refusal);
                self.refusal = self.history().and_then(refuse);
                if self.refusal.is_some() {
                    self.history = own;
                }
            }
            let interval = self.interval();
            self.history.get_or_insert_default().observe(scaling, interval, load, now);
        }
        let checked = self.history().filter(|_| !self.history_unchecked);
        self.outlook = checked.and_then(|history| history.outlook(now));
    }

    /// Why a move that CPU calls for is not yet due.
    fn wait(
        &self,
        scaling: &Scaling,
        direction: Direction,
        percent: f64,
        now: Timestamp,
    ) -> Option<Reason> {
        let streak = if direction == Direction::Up { self.high } else { self.low };
        let (needed, cooldown) = self.delays(scaling, direction);
        let so_far = streak.map_or(Period::ZERO, |streak| streak.length());
        if so_far < needed {
            return Some(Reason::NotSustained { direction, percent, so_far, needed });
        }
        self.cooling_down(direction, cooldown, now)
    }

    fn cooling_down(&self, direction: Direction, length: Period, now: Timestamp) -> Option<Reason> {
        let last = if direction == Direction::Up { self.last_up } else { self.last_down };
        let over = length.after(last?);
        (now < over).then(|| Reason::Cooldown { direction, remaining: Period::between(now, over) })
    }

    /// How long CPU must have called for a move, and the least time since the last one in that
    /// direction.
    fn delays(&self, scaling: &Scaling, direction: Direction) -> (Period, Period) {
        let seconds = |seconds: u32| Period::seconds(seconds.into());
        // A reading stands for the interval before it.
        let a_minute_at_most = |seconds: u32| {
            Period::seconds(u64::from(seconds.min(60)).saturating_sub(self.interval().as_secs()))
        };
        let up = scaling.scale_up_threshold_duration_seconds;
        let down = scaling.scale_down_threshold_duration_seconds;
        match direction {
            Direction::Up if scaling.policy == Policy::Ladder => {
                (seconds(up), seconds(scaling.scale_up_cooldown_seconds))
            }
            Direction::Up => (a_minute_at_most(up), Period::ZERO),
            // The forecast's cooldown depends on the shrink: see `Caution`.
            _ if self.outlook.is_some() => (a_minute_at_most(down), Period::ZERO),
            _ => (seconds(down), seconds(scaling.scale_down_cooldown_seconds)),
        }
    }

    /// Overrules a decision that would leave fewer nodes than a campaign needs.
    fn keep_floor(&mut self, layout: &Layout, decision: Decision, now: Timestamp) -> Decision {
        if layout.scaling.campaigns.is_empty() {
            return decision;
        }
        // What the next reading would ask for too late, this one asks for.
        let horizon = layout.scaling.node_start_delay.after(self.interval().after(now));
        match self.calendar.floor(
            &layout.scaling.campaigns,
            &layout.scaling.time_zone,
            now,
            horizon,
        ) {
            Some((nodes, reason)) => floor::keep(layout, decision, nodes, reason),
            None => decision,
        }
    }
}
