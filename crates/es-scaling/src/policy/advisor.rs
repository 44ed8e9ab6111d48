use jiff::Timestamp;
use leadsman_control::Period;
use serde::{Deserialize, Serialize};

use super::{
    CpuSample, Decision, Direction, History, Load, Outlook, Policy, Reason, Scaling, Situation,
    campaign::Calendar,
    cpu::FRESH,
    ladder,
    layout::Layout,
    pace::Pace,
    recent::Peak,
    rungs::{Rung, Rungs},
    streak::Streak,
};

/// What a data set's policy remembers from look to look. Store it, with serde, to carry it over a
/// restart.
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
    #[serde(skip)]
    interval: Option<Period>,
    #[serde(skip)]
    calendar: Calendar,
    #[serde(skip)]
    load: Option<f64>,
    #[serde(skip)]
    outlook: Option<Outlook>,
}

impl PartialEq for Advisor {
    fn eq(&self, other: &Self) -> bool {
        (self.high, self.low, self.last_up, self.last_down)
            == (other.high, other.low, other.last_up, other.last_down)
            && (&self.peak, self.pace, &self.history) == (&other.peak, other.pace, &other.history)
    }
}

impl Advisor {
    /// Says how far apart the looks are, which is a minute by default. Not stored.
    pub fn set_interval(&mut self, interval: Period) {
        self.interval = Some(interval);
    }

    /// Takes in one look, and decides under the configured policy and campaigns. Call it at every
    /// look.
    pub fn advise(
        &mut self,
        scaling: &Scaling,
        situation: &Situation,
        cpu: CpuSample,
        now: Timestamp,
    ) -> Decision {
        self.observe(scaling, cpu, now);
        let layout = match Layout::of(scaling, situation) {
            Ok(layout) => layout,
            Err(reason) => return Decision::stay(situation, reason),
        };
        let decision = ladder::repair(&layout).unwrap_or_else(|| match scaling.policy {
            Policy::Ladder => self.climb(&layout, cpu, now),
            Policy::Target | Policy::Forecast => self.track(&layout, cpu, now),
        });
        self.keep_floor(&layout, decision, now)
    }

    /// The decision from a single look, as if `cpu` had held for as long as the policy asks.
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
        self.clone().advise(&at_once, situation, cpu, now)
    }

    /// Starts the cooldown for a move that was made at `now`.
    pub fn record_move(&mut self, direction: Direction, now: Timestamp) {
        match direction {
            Direction::Up => self.last_up = Some(now),
            Direction::Down => self.last_down = Some(now),
            Direction::None => return,
        }
        self.pace.record_move(now);
    }

    /// What `policy: forecast` has learnt so far.
    pub fn history(&self) -> Option<&History> {
        self.history.as_deref()
    }

    /// Takes `history` in place of its own, if that is shorter.
    pub fn offer_history(&mut self, history: &History) {
        if self.history().is_none_or(|own| own.length() < history.length()) {
            self.history = Some(Box::new(history.clone()));
        }
    }

    /// The load at the last look, in fully busy nodes, if every node had a figure.
    pub fn load(&self) -> Option<f64> {
        self.load
    }

    /// What `policy: forecast` expected at the last look, if it had history enough.
    pub fn outlook(&self) -> Option<Outlook> {
        self.outlook
    }

    fn interval(&self) -> Period {
        self.interval.unwrap_or(Period::minutes(1))
    }

    fn observe(&mut self, scaling: &Scaling, cpu: CpuSample, now: Timestamp) {
        // After the clock has gone back, a cooldown runs from now and not from a day to come.
        self.last_up = self.last_up.min(Some(now));
        self.last_down = self.last_down.min(Some(now));
        let patience = FRESH.max(Period::seconds(2 * self.interval().as_secs()));
        let up = scaling.cpu_ceiling();
        let down = scaling.scale_down_cpu_boundary;
        if let Some(percent) = cpu.percent() {
            self.high = (percent > up).then(|| Streak::extended(self.high, up, now, patience));
        }
        let low =
            cpu.is_complete() && (scaling.policy != Policy::Ladder || cpu.percent() < Some(down));
        self.low = low.then(|| Streak::extended(self.low, down, now, patience));

        if let Some(busy) = cpu.busy_nodes().filter(|_| scaling.policy != Policy::Ladder) {
            self.peak.push(
                now.as_second(),
                busy,
                scaling.scale_down_threshold_duration_seconds.into(),
            );
        }
        if scaling.policy != Policy::Forecast {
            self.history = None;
        } else if let Some(load) = cpu.total() {
            let interval = self.interval();
            self.history.get_or_insert_default().observe(scaling, interval, load, now);
        }
        (self.load, self.outlook) =
            (cpu.total(), self.history().and_then(|history| history.outlook(now)));
    }

    /// Why a move that CPU calls for is not yet due.
    fn wait(
        &self,
        scaling: &Scaling,
        direction: Direction,
        percent: f64,
        now: Timestamp,
    ) -> Option<Reason> {
        let (streak, last) = if direction == Direction::Up {
            (self.high, self.last_up)
        } else {
            (self.low, self.last_down)
        };
        let (needed, cooldown) = self.delays(scaling, direction, now);
        let so_far = streak.map_or(Period::ZERO, |streak| streak.length());
        if so_far < needed {
            return Some(Reason::NotSustained { direction, percent, so_far, needed });
        }
        let over = cooldown.after(last?);
        (now < over).then(|| Reason::Cooldown { direction, remaining: Period::between(now, over) })
    }

    /// How long CPU must have called for a move, and the least time since the last one in that
    /// direction.
    fn delays(&self, scaling: &Scaling, direction: Direction, now: Timestamp) -> (Period, Period) {
        let seconds = |seconds: u32| Period::seconds(seconds.into());
        // A look stands for the interval before it.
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
            _ if self.outlook.is_some() => {
                (a_minute_at_most(down), self.pace.caution(now).cooldown())
            }
            _ => (seconds(down), seconds(scaling.scale_down_cooldown_seconds)),
        }
    }

    fn climb(&self, layout: &Layout, cpu: CpuSample, now: Timestamp) -> Decision {
        let scaling = layout.scaling;
        let hold = |reason| hold(layout, reason);
        let Some(percent) = cpu.percent() else { return hold(cpu.missing()) };
        let (load, direction) = match (self.high, self.low) {
            (Some(_), _) => (Load::High, Direction::Up),
            (_, Some(_)) => (Load::Low, Direction::Down),
            _ if percent < scaling.scale_down_cpu_boundary => return hold(cpu.missing()),
            _ => return hold(Reason::Steady { percent: Some(percent) }),
        };
        self.wait(scaling, direction, percent, now)
            .map_or_else(|| ladder::step(layout, load, Some(percent)), hold)
    }

    /// `target` and `forecast`, which differ only in the load that they provide for.
    fn track(&self, layout: &Layout, cpu: CpuSample, now: Timestamp) -> Decision {
        let scaling = layout.scaling;
        let limit = layout.scaling.target_cpu;
        let Some((percent, busy)) = cpu.percent().zip(cpu.busy_nodes()) else {
            return hold(layout, cpu.missing());
        };
        let forecast = self.outlook.map(|outlook| (outlook, self.pace.caution(now)));
        let ample =
            |load| forecast.map_or(load, |(outlook, caution)| outlook.to_grow_for(load, caution));
        let unsustained = self.wait(scaling, Direction::Up, percent, now);
        if !layout.carries(busy) && unsustained.is_none() {
            return grow(layout, ample(busy), Reason::CpuHigh { percent: Some(percent), limit });
        }
        if let Some(expected) =
            forecast.map(|(it, _)| it.load + it.margin).filter(|load| !layout.carries(*load))
        {
            let percent = 100.0 * expected / f64::from(layout.nodes().0.max(1));
            return grow(
                layout,
                ample(expected),
                Reason::LoadExpected { percent, within: scaling.node_start_delay },
            );
        }
        if let Some(reason) = unsustained.filter(|_| !layout.carries(busy)) {
            return hold(layout, reason);
        }

        let rungs = Rungs::of(layout);
        if rungs.carrying(scaling, busy).nodes >= layout.nodes() {
            return hold(layout, Reason::Steady { percent: Some(percent) });
        }
        if !cpu.is_whole_load() {
            return hold(layout, cpu.missing());
        }
        let (kept, otherwise) = match forecast {
            Some((outlook, caution)) => (
                outlook.to_keep_for(busy, caution),
                Reason::ShortDip { within: History::dip(scaling) },
            ),
            None => {
                let within = Period::seconds(scaling.scale_down_threshold_duration_seconds.into());
                (self.peak.highest().max(busy), Reason::RecentPeak { within })
            }
        };
        let rung = rungs.carrying(scaling, kept);
        if rung.nodes >= layout.nodes() {
            return hold(layout, otherwise);
        }
        match self.wait(scaling, Direction::Down, percent, now) {
            Some(reason) => hold(layout, reason),
            None => rung.reach(layout, Reason::CpuLow { percent: Some(percent), limit }),
        }
    }

    /// Overrules a decision that would leave fewer nodes than a campaign needs.
    fn keep_floor(&mut self, layout: &Layout, decision: Decision, now: Timestamp) -> Decision {
        if layout.scaling.campaigns.is_empty() {
            return decision;
        }
        // What the next look would ask for too late, this one asks for.
        let horizon = layout.scaling.node_start_delay.after(self.interval().after(now));
        let Some((floor, reason)) = self.calendar.floor(layout.scaling, now, horizon) else {
            return decision;
        };
        if decision.nodes >= floor {
            return decision;
        }
        let rung = Rungs::of(layout).covering(floor.0.into());
        if layout.nodes() >= floor && rung.nodes >= layout.nodes() {
            return layout.stay(reason);
        }
        // A floor above the top rung is met with nodes alone, as `minReplicas` would be.
        let nodes = rung.nodes.max(layout.scaling.clamp_nodes(floor.count()));
        if nodes == layout.nodes() {
            layout.stay(reason)
        } else {
            Rung { nodes, ..rung }.reach(layout, reason)
        }
    }
}

/// No change, unless the nodes are outside their bounds.
fn hold(layout: &Layout, reason: Reason) -> Decision {
    ladder::into_node_bounds(layout).unwrap_or_else(|| layout.stay(reason))
}

fn grow(layout: &Layout, load: f64, reason: Reason) -> Decision {
    let rung = Rungs::of(layout).carrying(layout.scaling, load);
    if rung.nodes > layout.nodes() {
        rung.reach(layout, reason)
    } else {
        hold(layout, Reason::AtCeiling { nodes: layout.nodes() })
    }
}
