//! Replays a load history through a policy, beside what hindsight and simpler rules would have
//! done.
//!
//! Time moves by the minute, with the load interpolated between rows. A node costs from when it is
//! asked for and serves after `nodeStartDelay`; a removed node stops at once. A policy sees only
//! the past, and CPU capped at 100%. Where the indices have loads, the trace falls on them in those
//! shares, and it is the busiest node that counts.

mod csv;
mod fleet;
#[cfg(test)]
mod tests;
mod trace;
mod tune;

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use leadsman_control::{Period, Problem};
use serde::Serialize;

use self::fleet::Fleet;
pub use self::{
    csv::{CsvFormat, DateOrder, DecimalMark},
    trace::{Gap, Trace, TraceError},
    tune::{Score, Tuning},
};
use crate::{
    Advisor, CpuSample, Direction, Index, Nodes, Policy, Scaling, Signals, Situation,
    policy::{Demand, Layout, Peak, Rungs, Size, Solver, ceiling, is_within},
};

/// Kubernetes' autoscaler leaves the size alone while CPU is within this share of its target.
const HPA_TOLERANCE: f64 = 0.1;
const MINUTES_BETWEEN_REPORTS: usize = 10_000;

/// A data set and the load to put on it.
#[derive(Clone, Debug)]
pub struct Backtest {
    scaling: Scaling,
    situation: Situation,
    rungs: Rungs,
    /// Where a load of one fully busy node falls.
    shares: Demand,
    start: Timestamp,
    /// In fully busy nodes, for each minute and for the end of the last.
    load: Vec<f64>,
    overload_cpu: f64,
}

/// A way to size the data set.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Strategy {
    /// One of Leadsman's policies, with the data set's other settings and its campaigns.
    Policy(Policy),
    /// The rule of Kubernetes' HorizontalPodAutoscaler, on the same legal sizes.
    Hpa {
        /// The CPU percentage that it aims at.
        target_cpu: f64,
        /// It shrinks only to the most that it has wanted within this time.
        window: Period,
    },
    /// The smallest legal size that is never overloaded, or else the largest.
    Static,
    /// Hindsight: at each minute, the smallest legal size that covers the next `nodeStartDelay`.
    Optimal,
    /// The size that the data set has now, throughout.
    Present,
}

/// What a strategy did.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Replay {
    /// What it cost.
    pub node_hours: f64,
    /// The minutes with the busiest node's CPU above the overload level.
    pub minutes_overloaded: u32,
    /// How often it asked for more nodes.
    pub scale_ups: u32,
    /// How often it gave nodes up.
    pub scale_downs: u32,
    /// The start, and every later change of the node count.
    pub steps: Vec<Resize>,
    /// The nodes that served in each minute.
    pub serving: Vec<Nodes>,
    /// The most load, in fully busy nodes, that would not have overloaded them in each minute.
    pub capacity: Vec<f64>,
}

/// A node count, and when it was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resize {
    /// When.
    pub time: Timestamp,
    /// How many.
    pub nodes: Nodes,
}

impl Backtest {
    /// `node_capacity` is the load, in the trace's unit, that takes one node to 100% CPU. A minute
    /// is overloaded when CPU is above the percentage `overload_cpu`.
    pub fn new(
        scaling: &Scaling,
        situation: &Situation,
        trace: &Trace,
        node_capacity: f64,
        overload_cpu: f64,
    ) -> Result<Self, Problem> {
        if let Some(problem) = scaling.problems().into_iter().chain(situation.problems()).next() {
            return Err(problem);
        }
        let load: Vec<f64> = trace.by_minute().map(|load| load / node_capacity).collect();
        for (name, value) in
            [("the node capacity", node_capacity), ("the overload CPU", overload_cpu)]
        {
            if !(value > 0.0 && value.is_finite()) {
                return Err(Problem::new(
                    "",
                    format!("{name} must be a number above 0, not {value}"),
                ));
            }
        }
        if load.iter().any(|load| *load > 1e12) {
            return Err(Problem::new(
                "",
                "the load is over a trillion times the node capacity; check their units",
            ));
        }
        let nothing = |reason| Problem::new("", format!("there is nothing to replay. {reason}"));
        let mut situation = condensed(&Layout::of(scaling, situation).map_err(nothing)?);
        let peak = load.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        Ok(Self {
            scaling: Scaling { signals: Signals::default(), ..scaling.clone() },
            shares: into_shares(&mut situation, peak.max(1.0)),
            rungs: Rungs::of(&Layout::of(scaling, &situation).map_err(nothing)?),
            situation,
            start: trace.start(),
            load,
            overload_cpu,
        })
    }

    /// Which bound keeps every size overloaded at the trace's peak, if one does.
    pub fn bound_in_the_way(&self) -> Option<String> {
        let layout = self.layout();
        let peak = self.load().iter().copied().fold(0.0, f64::max);
        let is_enough = is_within(peak, self.capacity(&self.enough(&layout, peak)));
        (!is_enough).then(|| ceiling(&layout, &self.shares.times(peak), self.overload_cpu))
    }

    /// The load in each minute, in fully busy nodes.
    pub fn load(&self) -> &[f64] {
        &self.load[..self.load.len() - 1]
    }

    /// Whether `load`, in fully busy nodes, overloads `serving` if they share it evenly.
    pub fn overloads(&self, load: f64, serving: Nodes) -> bool {
        !serving.cover(load * 100.0 / self.overload_cpu)
    }

    /// Replays the whole trace.
    pub fn run(&self, strategy: Strategy) -> Replay {
        self.run_with_progress(strategy, |_| {})
    }

    /// As [`run`](Self::run), telling `progress` now and then what share is done.
    pub fn run_with_progress(&self, strategy: Strategy, progress: impl FnMut(f64)) -> Replay {
        let layout = self.layout();
        match strategy {
            Strategy::Policy(policy) => {
                self.replay(layout.present(), self.policy(policy), progress)
            }
            Strategy::Hpa { target_cpu, window } => {
                self.replay(layout.present(), self.hpa(&layout, target_cpu, window), progress)
            }
            Strategy::Present => self.replay(layout.present(), |_| None, progress),
            Strategy::Static => {
                let peak = self.load.iter().copied().fold(0.0, f64::max);
                self.replay(self.enough(&layout, peak), |_| None, progress)
            }
            Strategy::Optimal => {
                let mut coming = Peak::default();
                let delay = self.delay() as i64;
                let from_the_end = self.load.iter().rev().zip(0..).map(|(load, minute)| {
                    coming.push_exact(minute, *load, delay);
                    coming.highest()
                });
                let mut peaks: Vec<f64> = from_the_end.collect();
                peaks.reverse();
                let size = |reading: Reading| Some(self.enough(&layout, peaks[reading.minute]));
                self.replay(self.enough(&layout, peaks[0]), size, progress)
            }
        }
    }

    fn layout(&self) -> Layout<'_> {
        Layout::of(&self.scaling, &self.situation).expect("`new` has laid the same out")
    }

    /// The smallest size that `load` does not overload, with the replicas that suit it best.
    fn enough(&self, layout: &Layout, load: f64) -> Size {
        if !self.situation.has_loads() {
            return self.rungs.covering(load * 100.0 / self.overload_cpu).size(layout);
        }
        let demand = self.shares.times(load.max(1e-6));
        let solver = Solver::new(layout, &demand, self.overload_cpu);
        let size = solver.solve();
        if self.scaling.alias().is_some() { size } else { solver.best_on(size.nodes) }
    }

    fn capacity(&self, size: &Size) -> f64 {
        self.overload_cpu / 100.0 / self.shares.busiest(size)
    }

    fn delay(&self) -> usize {
        self.scaling.node_start_delay.as_secs().div_ceil(60) as usize
    }

    fn policy(&self, policy: Policy) -> impl FnMut(Reading) -> Option<Size> {
        let scaling = Scaling { policy, ..self.scaling.clone() };
        let mut advisor = Advisor::default();
        let mut situation = self.situation.clone();
        move |Reading { now, load, serving, .. }| {
            for (index, share) in situation.indices.iter_mut().zip(&self.situation.indices) {
                index.search_load = share.search_load.map(|share| share * load);
                index.indexing_load = share.indexing_load.map(|share| share * load);
            }
            let percent = |rank| 100.0 * load * self.shares.at_rank(serving, rank);
            let sum = 100.0 * load * self.shares.total(serving);
            let median = percent(serving.nodes.count() / 2);
            let cpu = CpuSample::summary(median, percent(0), sum, serving.nodes);
            let decision = advisor.advise(&scaling, &situation, cpu, now);
            // Of the checks on a live shrink, this is the one that a trace can answer.
            let would_rebound = decision.nodes < serving.nodes
                && !decision.nodes.cover(sum / scaling.cpu_ceiling());
            (decision.direction != Direction::None && !would_rebound).then(|| {
                decision.apply_to(&mut situation);
                advisor.record_move(decision.direction, now);
                Size::of(&situation)
            })
        }
    }

    fn hpa(
        &self,
        layout: &Layout,
        target_cpu: f64,
        window: Period,
    ) -> impl FnMut(Reading) -> Option<Size> {
        let mut wishes = Peak::default();
        move |Reading { now, load, serving, asked, .. }| {
            let needed = 100.0 * load * self.shares.total(serving) / target_cpu;
            let is_near = (needed / f64::from(serving.nodes.0) - 1.0).abs() <= HPA_TOLERANCE;
            let wish = if is_near { asked } else { self.rungs.covering(needed).nodes };
            wishes.push_exact(now.as_second(), wish.0.into(), window.as_secs() as i64);
            let nodes = wish.max(asked.min(Nodes(wishes.highest() as u32)));
            let rung = || self.rungs.covering(nodes.0.into()).size(layout);
            (nodes != asked).then(|| Size { nodes, ..rung() })
        }
    }

    /// `strategy` gives the size to ask for, if it has one in mind.
    fn replay(
        &self,
        first: Size,
        mut strategy: impl FnMut(Reading) -> Option<Size>,
        mut progress: impl FnMut(f64),
    ) -> Replay {
        let mut steps = vec![Resize { time: self.start, nodes: first.nodes }];
        let mut fleet = Fleet::new(first, self.delay());
        let mut node_minutes = 0;
        let mut minutes_overloaded = 0;
        let mut serving = Vec::with_capacity(self.load.len());
        let mut capacity = Vec::with_capacity(self.load.len());
        for (minute, &load) in self.load().iter().enumerate() {
            if minute % MINUTES_BETWEEN_REPORTS == 0 {
                progress(minute as f64 / self.load.len() as f64);
            }
            let now = Period::minutes(minute as u64).after(self.start);
            fleet.advance_to(minute);
            let asked = fleet.asked().nodes;
            let seen = load.min(1.0 / self.shares.busiest(fleet.serving()));
            let reading = Reading { minute, now, load: seen, serving: fleet.serving(), asked };
            if let Some(size) = strategy(reading).filter(|size| size != fleet.asked()) {
                steps.extend(
                    (size.nodes != asked).then_some(Resize { time: now, nodes: size.nodes }),
                );
                fleet.resize(size, minute);
            }
            node_minutes += fleet.asked().nodes.count();
            let carried = self.capacity(fleet.serving());
            minutes_overloaded += u32::from(!is_within(load, carried));
            serving.push(fleet.serving().nodes);
            capacity.push(carried);
        }
        let scale_ups =
            steps.windows(2).filter(|pair| pair[0].nodes < pair[1].nodes).count() as u32;
        let scale_downs = steps.len() as u32 - 1 - scale_ups;
        Replay {
            node_hours: node_minutes as f64 / 60.0,
            minutes_overloaded,
            scale_ups,
            scale_downs,
            steps,
            serving,
            capacity,
        }
    }
}

/// What a strategy is shown each minute.
#[derive(Clone, Copy)]
struct Reading<'a> {
    minute: usize,
    now: Timestamp,
    /// As much of the load as gets through before the busiest node is at 100%.
    load: f64,
    serving: &'a Size,
    asked: Nodes,
}

/// Turns the indices' loads into shares of one fully busy node. Which indices are busy is judged at
/// `peak`.
fn into_shares(situation: &mut Situation, peak: f64) -> Demand {
    let loads = |index: &Index| [index.search_load, index.indexing_load];
    let sum: f64 = situation.indices.iter().flat_map(loads).flatten().sum();
    for index in &mut situation.indices {
        let shares = loads(index).map(|load| load.filter(|_| sum > 0.0).map(|load| load / sum));
        [index.search_load, index.indexing_load] = shares;
    }
    if !situation.has_loads() {
        return Demand::even(1.0);
    }
    let at_peak = |index: &Index| loads(index).map(|share| peak * share.unwrap_or(0.0));
    Demand::with(situation, at_peak, 0.0).times(1.0 / peak)
}

/// The same data set with as few indices as give the same node counts, since each is visited every
/// minute. A trace says nothing of the disks or of other signals, so those are left out.
fn condensed(layout: &Layout) -> Situation {
    let mut indices: Vec<Index> = Vec::new();
    let mut alike = BTreeMap::new();
    for (position, index) in layout.situation.indices.iter().enumerate() {
        let is_idle = index.search_load.unwrap_or(0.0) + index.indexing_load.unwrap_or(0.0) == 0.0;
        let kind = layout.treatment(position).filter(|_| is_idle).map(|it| (it, index.replicas));
        let merged = kind.and_then(|kind| alike.get(&kind)).map(|&at: &usize| &mut indices[at]);
        match merged.and_then(|it| Some((it.primaries.checked_add(index.primaries)?, it))) {
            Some((primaries, merged)) => merged.primaries = primaries,
            None if is_idle && layout.ignores(position) && position > 0 => {}
            None => {
                alike.extend(kind.map(|kind| (kind, indices.len())));
                indices.push(index.clone());
            }
        }
    }
    Situation::new(layout.nodes(), indices)
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Policy(policy) => policy.fmt(f),
            Self::Hpa { .. } => f.pad("hpa"),
            Self::Static => f.pad("static"),
            Self::Present => f.pad("present"),
            Self::Optimal => f.pad("optimal"),
        }
    }
}
