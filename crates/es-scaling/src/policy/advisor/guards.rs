//! What overrules CPU: the other signals, and a size that a person set.

use jiff::Timestamp;
use leadsman_control::Period;

use super::{Advisor, policies::Reading};
use crate::policy::{
    Decision, Direction, Policy, Reason, ladder,
    layout::Layout,
    signals::{self, Excess},
    sizer::Sizer,
    streak::Streak,
};

/// A signal that is barely over its limit still asks for a move that can be felt.
const LEAST_GROWTH: f64 = 1.1;
/// Beyond this, a value says that something is wrong but not by how much.
const MOST_GROWTH: f64 = 2.0;

impl Advisor {
    /// Of CPU, the disks and the other signals, the one that needs the most wins.
    pub(super) fn heed_signals(
        &mut self,
        layout: &Layout,
        reading: &Reading,
        by_cpu: Decision,
    ) -> Decision {
        let now = reading.now;
        let excess = signals::excess(layout);
        let streak = Streak::extended(self.excess, 0.0, now, self.patience());
        self.excess = excess.is_some().then_some(streak);
        let by_signal = excess.map(|excess| self.relieve(layout, reading, excess, streak));
        let rank = |it: &Decision| (it.nodes, it.direction == Direction::Up);
        let mut decision = by_cpu;
        for other in [by_signal, signals::grow_for_disk(layout)].into_iter().flatten() {
            let is_news = decision.direction == Direction::None
                && !matches!(decision.reason, Reason::AtCeiling { .. });
            if rank(&other) > rank(&decision) || (rank(&other) == rank(&decision) && is_news) {
                decision = other;
            }
        }
        signals::qualify(layout, decision)
    }

    fn relieve(
        &self,
        layout: &Layout,
        reading: &Reading,
        Excess { factor, reason }: Excess,
        streak: Streak,
    ) -> Decision {
        let scaling = layout.scaling;
        let now = reading.now;
        let (needed, cooldown) = self.delays(scaling, Direction::Up);
        if streak.length() < needed {
            let wait = format!("That has lasted {}, and must last {needed}.", streak.length());
            return layout.stay(reason).adding(wait);
        }
        // Unlike CPU, a signal cannot be worked out for nodes that are yet to serve.
        let over = self.last_relief.map(|at| cooldown.max(scaling.node_start_delay).after(at));
        if let Some(over) = over.filter(|over| now < *over) {
            let remaining = Period::between(now, over);
            let wait = format!("The last growth has {remaining} more to take effect.");
            return layout.stay(reason).adding(wait);
        }
        if layout.situation.awaits_loads {
            return layout.stay(reason).adding(Reason::LoadUnknown.to_string());
        }
        if scaling.policy == Policy::Ladder {
            return ladder::step_up(layout, reason, reading.by_index.as_ref());
        }
        // The present size is taken to be too small by the signal's factor, whatever its CPU.
        let shape = reading.scaled_to(1.0);
        let at_target = scaling.target_cpu / 100.0 / shape.busiest(&layout.present());
        let demand = shape.times(at_target * factor.clamp(LEAST_GROWTH, MOST_GROWTH));
        Sizer::of(layout).grow(&demand, reason)
    }

    /// Holds a shrink while a signal is near its limit, and for `threshold` after that or after
    /// someone else has set the size.
    pub(super) fn guard_shrink(
        &mut self,
        layout: &Layout,
        decision: Decision,
        now: Timestamp,
        threshold: Period,
    ) -> Decision {
        let objection = signals::objection(layout);
        if objection.as_ref().is_some_and(|it| !matches!(it, Reason::SignalUnknown { .. })) {
            self.last_signal = Some(now);
        }
        let remaining = |since: Option<Timestamp>| {
            Some(Period::between(now, threshold.after(since?))).filter(|it| *it > Period::ZERO)
        };
        let by_hand = remaining(self.set_by_hand);
        let recent_signal = remaining(self.last_signal);
        self.set_by_hand = by_hand.and(self.set_by_hand);
        self.last_signal = recent_signal.and(self.last_signal);

        let is_for_low_load = matches!(decision.reason, Reason::CpuLow { .. });
        if decision.direction != Direction::Down && !is_for_low_load {
            return decision;
        }
        if let Some(remaining) = by_hand {
            layout.stay(Reason::SetByHand { nodes: layout.nodes(), remaining })
        } else if let Some(reason) = objection {
            layout.stay(reason)
        } else if recent_signal.is_some() && is_for_low_load {
            layout.stay(Reason::RecentPeak { within: threshold })
        } else {
            signals::disk_objection(layout, &decision).unwrap_or(decision)
        }
    }
}
