//! Replays a load history through a policy, beside what hindsight and simpler rules would have
//! done.
//!
//! Time moves by the minute, with the load interpolated between rows. A node costs from when it is
//! asked for and serves after `nodeStartDelay`; a removed node stops at once. A policy sees only
//! the past, and CPU capped at 100%.

mod csv;
mod fleet;
#[cfg(test)]
mod tests;
mod trace;

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use leadsman_control::{Period, Problem};
use serde::Serialize;

use self::fleet::Fleet;
pub use self::{
    csv::{CsvFormat, DateOrder, DecimalMark},
    trace::{Gap, Trace, TraceError},
};
use crate::{
    Advisor, CpuSample, Direction, Index, Nodes, Policy, Scaling, Situation,
    policy::{Peak, Rungs},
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
}

/// What a strategy did.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Replay {
    /// What it cost.
    pub node_hours: f64,
    /// The minutes with CPU above the overload level.
    pub minutes_overloaded: u32,
    /// How often it asked for more nodes.
    pub scale_ups: u32,
    /// How often it gave nodes up.
    pub scale_downs: u32,
    /// The start, and every later change of the node count.
    pub steps: Vec<Resize>,
    /// The nodes that served in each minute.
    pub serving: Vec<Nodes>,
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
        let rungs = Rungs::within(scaling, situation)
            .map_err(|reason| Problem::new("", format!("there is nothing to replay. {reason}")))?;
        let situation = condensed(scaling, situation);
        Ok(Self {
            scaling: scaling.clone(),
            situation,
            rungs,
            start: trace.start(),
            load,
            overload_cpu,
        })
    }

    /// The load in each minute, in fully busy nodes.
    pub fn load(&self) -> &[f64] {
        &self.load[..self.load.len() - 1]
    }

    /// Whether `load`, in fully busy nodes, overloads `serving`.
    pub fn overloads(&self, load: f64, serving: Nodes) -> bool {
        !serving.cover(load * 100.0 / self.overload_cpu)
    }

    /// Replays the whole trace.
    pub fn run(&self, strategy: Strategy) -> Replay {
        self.run_with_progress(strategy, |_| {})
    }

    /// As [`run`](Self::run), telling `progress` now and then what share is done.
    pub fn run_with_progress(&self, strategy: Strategy, progress: impl FnMut(f64)) -> Replay {
        let enough = |load: f64| self.rungs.covering(load * 100.0 / self.overload_cpu).nodes;
        match strategy {
            Strategy::Policy(policy) => {
                self.replay(self.situation.nodes, self.policy(policy), progress)
            }
            Strategy::Hpa { target_cpu, window } => {
                self.replay(self.situation.nodes, self.hpa(target_cpu, window), progress)
            }
            Strategy::Static => {
                let nodes = enough(self.load.iter().copied().fold(0.0, f64::max));
                self.replay(nodes, |_| nodes, progress)
            }
            Strategy::Optimal => {
                let mut coming = Peak::default();
                let delay = self.delay() as i64;
                let from_the_end = self.load.iter().rev().zip(0..).map(|(load, minute)| {
                    coming.push_exact(minute, *load, delay);
                    enough(coming.highest())
                });
                let mut sizes: Vec<Nodes> = from_the_end.collect();
                sizes.reverse();
                self.replay(sizes[0], |look| sizes[look.minute], progress)
            }
        }
    }

    fn delay(&self) -> usize {
        self.scaling.node_start_delay.as_secs().div_ceil(60) as usize
    }

    fn policy(&self, policy: Policy) -> impl FnMut(Look) -> Nodes {
        let scaling = Scaling { policy, ..self.scaling.clone() };
        let mut advisor = Advisor::default();
        let mut situation = self.situation.clone();
        move |Look { now, percent, serving, .. }| {
            let cpu = CpuSample::uniform(percent, serving);
            let decision = advisor.advise(&scaling, &situation, cpu, now);
            // Of the checks on a live shrink, this is the one that a trace can answer.
            let would_rebound = decision.nodes < serving
                && !decision.nodes.cover(percent * f64::from(serving.0) / scaling.cpu_ceiling());
            if decision.direction != Direction::None && !would_rebound {
                decision.apply_to(&mut situation);
                advisor.record_move(decision.direction, now);
            }
            situation.nodes
        }
    }

    fn hpa(&self, target_cpu: f64, window: Period) -> impl FnMut(Look) -> Nodes {
        let mut wishes = Peak::default();
        move |Look { now, percent, serving, asked, .. }| {
            let ratio = percent / target_cpu;
            let is_near = (ratio - 1.0).abs() <= HPA_TOLERANCE;
            let wish = if is_near {
                asked
            } else {
                self.rungs.covering(ratio * f64::from(serving.0)).nodes
            };
            wishes.push_exact(now.as_second(), wish.0.into(), window.as_secs() as i64);
            wish.max(asked.min(Nodes(wishes.highest() as u32)))
        }
    }

    fn replay(
        &self,
        first: Nodes,
        mut size: impl FnMut(Look) -> Nodes,
        mut progress: impl FnMut(f64),
    ) -> Replay {
        let mut fleet = Fleet::new(first, self.delay());
        let mut node_minutes = 0;
        let mut minutes_overloaded = 0;
        let mut steps = vec![Resize { time: self.start, nodes: first }];
        let mut serving = Vec::with_capacity(self.load.len());
        for (minute, &load) in self.load().iter().enumerate() {
            if minute % MINUTES_BETWEEN_REPORTS == 0 {
                progress(minute as f64 / self.load.len() as f64);
            }
            let now = Period::minutes(minute as u64).after(self.start);
            let asked = fleet.asked();
            let seen_on = fleet.serving(minute);
            let percent = (100.0 * load / f64::from(seen_on.0)).min(100.0);
            let nodes = size(Look { minute, now, percent, serving: seen_on, asked });
            if nodes != asked {
                fleet.resize(nodes, minute);
                steps.push(Resize { time: now, nodes });
            }
            node_minutes += nodes.count();
            let carried_by = fleet.serving(minute);
            minutes_overloaded += u32::from(self.overloads(load, carried_by));
            serving.push(carried_by);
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
        }
    }
}

/// What a strategy is shown each minute.
struct Look {
    minute: usize,
    now: Timestamp,
    percent: f64,
    serving: Nodes,
    asked: Nodes,
}

/// The same situation with as few indices as give the same node counts, since each is visited every
/// minute.
fn condensed(scaling: &Scaling, situation: &Situation) -> Situation {
    let mut indices: Vec<Index> = Vec::new();
    let mut alike = BTreeMap::new();
    for index in &situation.indices {
        if scaling.alias().is_some_and(|alias| !index.aliases.iter().any(|name| name == alias)) {
            continue;
        }
        let merged = alike
            .get(&index.replicas)
            .map(|&at: &usize| &mut indices[at])
            .filter(|_| index.is_adjustable());
        match merged
            .and_then(|merged| Some((merged.primaries.checked_add(index.primaries)?, merged)))
        {
            Some((primaries, merged)) => merged.primaries = primaries,
            None => {
                alike.extend(index.is_adjustable().then_some((index.replicas, indices.len())));
                indices.push(index.clone());
            }
        }
    }
    Situation { indices, ..*situation }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Policy(policy) => policy.fmt(f),
            Self::Hpa { .. } => f.pad("hpa"),
            Self::Static => f.pad("static"),
            Self::Optimal => f.pad("optimal"),
        }
    }
}
