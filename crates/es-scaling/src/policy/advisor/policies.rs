//! What CPU calls for, under each policy.

use jiff::Timestamp;
use leadsman_control::Period;

use super::Advisor;
use crate::policy::{
    CpuSample, Decision, Direction, History, Load, Policy, Reason, Scaling, Situation,
    cpu::FRESH,
    demand::Demand,
    ladder::{self, hold},
    layout::Layout,
    size::Size,
    sizer::Sizer,
};

/// The busiest node may do more than its shards explain, as when one shard is hotter than the rest.
/// The load is taken as that much higher, but only so far: more nodes may not help such a node.
const MOST_SKEW: f64 = 1.3;

/// One reading of CPU, as the policy takes it.
pub(super) struct Reading {
    pub cpu: CpuSample,
    pub now: Timestamp,
    /// What is compared with the policy's limits.
    pub percent: Option<f64>,
    /// The load, in fully busy nodes.
    pub total: f64,
    /// The same by index, if that is known.
    pub by_index: Option<Demand>,
}

impl Reading {
    pub fn of(scaling: &Scaling, situation: &Situation, cpu: CpuSample, now: Timestamp) -> Self {
        let by_index = Demand::of(situation, cpu.known_total());
        let percent = match scaling.policy {
            Policy::Ladder => cpu.percent(),
            _ if by_index.is_some() => cpu.busiest(),
            _ => cpu.typical(),
        };
        let total = match &by_index {
            Some(demand) => demand.total(&Size::of(situation)),
            None => cpu.typical().unwrap_or(0.0) / 100.0 * f64::from(cpu.pods()),
        };
        Self { cpu, now, percent, total, by_index }
    }

    /// A load of `total` fully busy nodes that falls where the present one does.
    pub fn scaled_to(&self, total: f64) -> Demand {
        match &self.by_index {
            Some(demand) if self.total > 0.0 => demand.times(total / self.total),
            _ => Demand::even(total),
        }
    }

    /// How much busier the busiest node is than the indices' loads explain.
    fn skew(&self, layout: &Layout) -> f64 {
        let all_serve = self.cpu.is_whole_load() && self.cpu.pods() == layout.nodes().0;
        let explained = self.by_index.as_ref().map(|it| 100.0 * it.busiest(&layout.present()));
        match explained.zip(self.cpu.busiest()) {
            Some((explained, measured)) if all_serve && explained > 0.0 => {
                (measured / explained).clamp(1.0, MOST_SKEW)
            }
            _ => 1.0,
        }
    }

    fn uneven(&self, limit: f64) -> Option<Reason> {
        let busiest = self.cpu.busiest().filter(|busiest| *busiest > limit)?;
        let median = self.cpu.percent().filter(|median| *median < busiest)?;
        Some(Reason::UnevenLoad { busiest, median, limit })
    }

    /// Where the busiest node is what counts, a sentence says so.
    fn naming_the_node(&self, decision: Decision) -> Decision {
        match decision.reason {
            _ if self.by_index.is_none() => decision,
            Reason::CpuHigh { .. }
            | Reason::CpuLow { .. }
            | Reason::Steady { .. }
            | Reason::AtCeiling { .. }
            | Reason::NotSustained { .. } => {
                let text =
                    decision.cause().replacen("CPU is at", "The busiest node's CPU is at", 1);
                decision.saying(text.replacen(": The", ": the", 1))
            }
            _ => decision,
        }
    }
}

impl Advisor {
    pub(super) fn climb(&self, layout: &Layout, reading: &Reading) -> Decision {
        let scaling = layout.scaling;
        let Reading { cpu, now, .. } = *reading;
        let Some(percent) = cpu.percent() else { return hold(layout, cpu.missing()) };
        let boundary = scaling.scale_up_cpu_boundary;
        if let Some(reason) = reading.uneven(boundary).filter(|_| self.high.is_none()) {
            let remedy = match &reading.by_index {
                Some(demand) => crate::policy::limits::remedy(layout, demand, boundary),
                None => "`policy: target` goes by the busiest node.".to_owned(),
            };
            return ladder::into_node_bounds(layout).unwrap_or_else(|| {
                layout.stay(reason).adding(format!("The ladder goes by the median. {remedy}"))
            });
        }
        let (load, direction) = match (self.high, self.low) {
            (Some(_), _) => (Load::High, Direction::Up),
            (_, Some(_)) => (Load::Low, Direction::Down),
            _ if percent < scaling.scale_down_cpu_boundary => return hold(layout, cpu.missing()),
            _ => return hold(layout, Reason::Steady { percent: Some(percent) }),
        };
        match self.wait(scaling, direction, percent, now) {
            Some(reason) => hold(layout, reason),
            None if layout.situation.awaits_loads && load == Load::High => {
                hold(layout, Reason::LoadUnknown)
            }
            None => ladder::step(layout, load, Some(percent), reading.by_index.as_ref()),
        }
    }

    /// `target` and `forecast`, which differ only in the load that they provide for.
    pub(super) fn track(&self, layout: &Layout, reading: &Reading) -> Decision {
        let Some(percent) = reading.percent else { return hold(layout, reading.cpu.missing()) };
        if layout.situation.awaits_loads {
            return hold(layout, Reason::LoadUnknown);
        }
        let decision = self
            .growth(layout, reading, percent)
            .or_else(|| self.overload(layout, reading, percent))
            .unwrap_or_else(|| self.shrink(layout, reading, percent));
        reading.naming_the_node(decision)
    }

    fn growth(&self, layout: &Layout, reading: &Reading, percent: f64) -> Option<Decision> {
        let scaling = layout.scaling;
        let now = reading.now;
        let limit = scaling.target_cpu;
        let sizer = Sizer::of(layout);
        // Just after growth, CPU figures are still those of the size before.
        let has_settled = self.last_relief.is_none_or(|at| FRESH.after(at) <= now);
        let skew = if has_settled { reading.skew(layout) } else { 1.0 };
        let demand = |load: f64| reading.scaled_to(load * skew);
        let forecast = self.outlook.map(|outlook| (outlook, self.pace.caution(now)));
        let ample = |load| {
            demand(forecast.map_or(load, |(outlook, caution)| outlook.to_grow_for(load, caution)))
        };
        let is_high = percent > limit && !sizer.carries(&demand(reading.total));
        let unsustained = self.wait(scaling, Direction::Up, percent, now);
        if is_high && unsustained.is_none() {
            let reason = Reason::CpuHigh { percent: Some(percent), limit };
            return Some(sizer.grow(&ample(reading.total), reason));
        }
        let expected = forecast.map(|(outlook, _)| outlook.load + outlook.margin);
        if let Some(expected) = expected.filter(|load| !sizer.carries(&demand(*load))) {
            let percent = 100.0 * demand(expected).busiest(&layout.present());
            let reason = Reason::LoadExpected { percent, within: scaling.node_start_delay };
            return Some(sizer.grow(&ample(expected), reason));
        }
        unsustained.filter(|_| is_high).map(|reason| hold(layout, reason))
    }

    /// Why a node is above the target, although the size is large enough.
    fn overload(&self, layout: &Layout, reading: &Reading, percent: f64) -> Option<Decision> {
        let is_growing = reading.cpu.pods() < layout.nodes().0;
        if is_growing {
            return None;
        }
        let reason = reading.uneven(layout.scaling.target_cpu).or_else(|| {
            (percent > layout.scaling.target_cpu)
                .then_some(Reason::Steady { percent: Some(percent) })
        })?;
        let text = match reason {
            Reason::Steady { .. } => format!("CPU is at {percent:.1}%."),
            _ => reason.to_string(),
        };
        Some(ladder::into_node_bounds(layout).unwrap_or_else(|| {
            layout.stay(reason).saying(text).adding(
                "This size is enough once the load is spread. If that does not happen, look for a \
                 hot shard, or for clients that all use one node.",
            )
        }))
    }

    fn shrink(&self, layout: &Layout, reading: &Reading, percent: f64) -> Decision {
        let scaling = layout.scaling;
        let Reading { cpu, now, total, .. } = *reading;
        let limit = scaling.target_cpu;
        let sizer = Sizer::of(layout);
        let skew = reading.skew(layout);
        if sizer.shrink(&reading.scaled_to(total * skew)).is_none() {
            return steady(layout, cpu, percent);
        }
        if !cpu.is_whole_load() {
            return hold(layout, cpu.missing());
        }
        let (kept, otherwise) = match self.outlook {
            Some(outlook) => (
                reading.scaled_to(outlook.to_keep_for(total, self.pace.caution(now))),
                Reason::ShortDip { within: History::dip(scaling) },
            ),
            None => {
                let within = Period::seconds(scaling.scale_down_threshold_duration_seconds.into());
                (self.recent_peak(layout, reading), Reason::RecentPeak { within })
            }
        };
        let Some(shrink) = sizer.shrink(&kept.times(skew)) else { return hold(layout, otherwise) };
        let paced = self.outlook.and_then(|_| {
            let share = layout.nodes().share_apart(shrink.nodes);
            self.cooling_down(Direction::Down, self.pace.caution(now).cooldown(share), now)
        });
        if let Some(reason) = self.wait(scaling, Direction::Down, percent, now).or(paced) {
            return hold(layout, reason);
        }
        let decision = layout.reach(&shrink.next, Reason::CpuLow { percent: Some(percent), limit });
        if decision.direction == Direction::Up {
            decision.adding("Fewer nodes will do once the searches are spread over more replicas.")
        } else {
            decision
        }
    }

    /// Each index at its highest within the scale-down threshold.
    fn recent_peak(&self, layout: &Layout, reading: &Reading) -> Demand {
        let highest = self.peak.highest().max(reading.total);
        let Some(present) = &reading.by_index else { return Demand::even(highest) };
        let mut peaks = Demand::with(layout.situation, |index| self.index_peaks.of(index), 0.0);
        // Only the total survives a restart. What the indices' peaks lack of it is spread evenly.
        let lacking = highest - peaks.total(&layout.present());
        peaks.even = (peaks.even + lacking.max(0.0)).max(present.even);
        peaks
    }
}

fn steady(layout: &Layout, cpu: CpuSample, percent: f64) -> Decision {
    let decision = hold(layout, Reason::Steady { percent: Some(percent) });
    if decision.direction != Direction::None || percent <= layout.scaling.target_cpu {
        return decision;
    }
    decision.saying(format!(
        "CPU is at {percent:.1}% on the {} of {} nodes that count so far. The others should bring \
         it down.",
        cpu.pods(),
        layout.nodes()
    ))
}
