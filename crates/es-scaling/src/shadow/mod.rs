//! The size that a data set would have had by following the advice, and how that would have gone.

#[cfg(all(test, feature = "sim"))]
mod tests;

use std::collections::BTreeMap;

use jiff::Timestamp;
use leadsman_control::Period;
use serde::Serialize;

use crate::{
    Advisor, CpuSample, DataSet, Decision, Direction, Nodes, Plan, Reason, Replicas, Situation,
    policy::{Demand, Size, is_within},
};

/// A longer gap between two plans is not counted, unless the interval itself is that long.
const LONGEST_GAP: Period = Period::minutes(2);
/// How many of the ladder's steps may be joined to reach a size that leaves the zones level.
const MOST_STEPS: usize = 8;

/// A data set in thought: it gets the real load, and follows its own advice.
///
/// Added nodes cost from when they are asked for, and serve after `nodeStartDelay`. Removed ones
/// stop serving at once, and cost for half that time, as a drain would.
#[derive(Clone, Debug, Default)]
pub struct Shadow {
    advisor: Advisor,
    /// `None` before the first plan.
    serving: Option<Shape>,
    resize: Option<Resize>,
    last_seen: Option<Timestamp>,
    savings: Savings,
}

/// What the real size and the shadow have cost, over the time in which the load was known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Savings {
    /// That time.
    pub hours: f64,
    /// Of the real size.
    pub actual_node_hours: f64,
    /// Of the shadow.
    pub shadow_node_hours: f64,
    /// The time in which the shadow would have been too small for the real load.
    pub minutes_at_risk: f64,
}

/// Nodes, and the replicas of the indices that the shadow has changed. The rest follow the real
/// ones.
#[derive(Clone, Debug)]
struct Shape {
    nodes: Nodes,
    replicas: BTreeMap<String, Replicas>,
}

#[derive(Clone, Debug)]
struct Resize {
    from: Nodes,
    to: Shape,
    direction: Direction,
    ends: Timestamp,
}

impl Savings {
    /// What following the advice would have saved. It is negative where it calls for more nodes.
    pub fn node_hours(&self) -> f64 {
        self.actual_node_hours - self.shadow_node_hours
    }
}

impl Shape {
    fn size(&self, real: &Situation) -> Size {
        let replicas =
            real.indices.iter().map(|it| *self.replicas.get(&it.name).unwrap_or(&it.replicas));
        Size { nodes: self.nodes, replicas: replicas.collect() }
    }
}

impl Shadow {
    /// The nodes that it pays for now. `None` before the first plan that had any.
    pub fn nodes(&self) -> Option<Nodes> {
        let during = self.resize.as_ref().map(|resize| resize.from.max(resize.to.nodes));
        during.or(self.serving.as_ref().map(|shape| shape.nodes))
    }

    /// The totals since it began.
    pub fn savings(&self) -> Savings {
        self.savings
    }

    /// Takes in the real data set's plan. Call it after each one, `interval` apart.
    pub fn follow(&mut self, config: &DataSet, plan: &Plan, interval: Period, now: Timestamp) {
        let real = &plan.situation;
        if real.nodes.0 == 0 {
            return;
        }
        self.learn_from(plan, interval);
        let elapsed = now.duration_since(self.last_seen.replace(now).unwrap_or(now)).as_secs_f64();
        let longest_gap = LONGEST_GAP.as_secs().max(3 * interval.as_secs());
        let paid = self.nodes().unwrap_or(real.nodes);
        let Some(serving) = self.serving.as_ref().map(|shape| shape.size(real)) else { return };
        let demand = demand(plan);
        if let Some(demand) = &demand
            && (0.0..=longest_gap as f64).contains(&elapsed)
        {
            let hours = elapsed / 3600.0;
            let is_hot =
                !is_within(100.0 * demand.busiest(&serving), config.effective_overload_cpu());
            let rejects = real.rejected_searches_percent > Some(0.0) && serving.nodes <= real.nodes;
            self.savings.hours += hours;
            self.savings.actual_node_hours += hours * f64::from(plan.current_nodes.0);
            self.savings.shadow_node_hours += hours * f64::from(paid.0);
            self.savings.minutes_at_risk += if is_hot || rejects { 60.0 * hours } else { 0.0 };
        }
        if let Some(Resize { from, to, direction, .. }) = self.resize.take_if(|it| it.ends <= now) {
            self.advisor.record_resize(direction, from.share_apart(to.nodes), now);
            self.serving = Some(to);
        }
        self.decide(config, plan, demand.as_ref(), now);
    }

    /// It starts at the real size, and shares any history that the real advisor is given later.
    fn learn_from(&mut self, plan: &Plan, interval: Period) {
        let real = plan.state.advisor();
        if self.serving.is_none() {
            self.advisor = real.fork();
            self.serving = Some(Shape { nodes: plan.situation.nodes, replicas: BTreeMap::new() });
        }
        self.advisor.set_interval(interval);
        let own = self.advisor.history().map_or(0, |history| history.length().as_secs());
        if let Some(history) = real.history().filter(|it| it.length().as_secs() > own + 3600) {
            self.advisor.offer_history(history);
        }
    }

    fn decide(&mut self, config: &DataSet, plan: &Plan, demand: Option<&Demand>, now: Timestamp) {
        let real = &plan.situation;
        let Some(present) = self.serving.clone() else { return };
        let serving = present.size(real);
        let asked = self.resize.as_ref().map_or(serving.clone(), |resize| resize.to.size(real));
        let cpu = demand.map_or_else(CpuSample::default, |demand| sample(demand, &serving));
        let decision = self.advisor.advise(&config.scaling, &real.at(&asked), cpu, now);
        // A signal tells of the real size, so it cannot say that a larger one is too small.
        let is_for_a_signal =
            matches!(decision.reason, Reason::SearchesRejected { .. } | Reason::SignalHigh { .. });
        if self.resize.is_some()
            || decision.direction == Direction::None
            || (is_for_a_signal && serving.nodes > real.nodes)
        {
            return;
        }
        let direction = decision.direction;
        let Some(to) = self.level(config, plan, demand, decision, now) else { return };
        let delay = config.scaling.node_start_delay;
        let mut ends = delay.after(now);
        if direction == Direction::Down {
            let total = demand.map(|demand| 100.0 * demand.total(&to.size(real)));
            if !total.is_some_and(|total| to.nodes.cover(total / config.scaling.cpu_ceiling())) {
                return;
            }
            ends = Period::seconds(delay.as_secs() / 2).after(now);
            self.serving = Some(to.clone());
        }
        // The advisor would take a change that it was not told of for a person's.
        self.advisor = self.advisor.fork();
        self.resize = Some(Resize { from: present.nodes, to, direction, ends });
    }

    /// What `decision` leads to once the zones are level, as the planner would have it.
    fn level(
        &self,
        config: &DataSet,
        plan: &Plan,
        demand: Option<&Demand>,
        mut decision: Decision,
        now: Timestamp,
    ) -> Option<Shape> {
        let real = &plan.situation;
        let mut shape = self.serving.clone()?;
        let present = shape.nodes;
        shape.replicas.retain(|name, _| decision.index_replicas.contains_key(name));
        for _ in 0..MOST_STEPS {
            let changes = decision.replica_changes.iter();
            shape.replicas.extend(changes.map(|change| (change.index.clone(), change.to)));
            shape.nodes = decision.nodes;
            let level = Nodes(decision.nodes.0.next_multiple_of(plan.zones.max(1)));
            let level = level.min(config.scaling.most_nodes().max(decision.nodes));
            if decision.nodes >= present || level < present {
                let nodes = if decision.nodes == present { present } else { level };
                return Some(Shape { nodes, ..shape });
            }
            let size = shape.size(real);
            let cpu = sample(demand?, &size);
            decision = self.advisor.advise_once(&config.scaling, &real.at(&size), cpu, now);
            if decision.direction != Direction::Down {
                break;
            }
        }
        None
    }
}

/// The real load, if it is known.
fn demand(plan: &Plan) -> Option<Demand> {
    let total = plan.cpu.total().or(plan.cpu.busy_nodes())?;
    Some(Demand::of(&plan.situation, total).unwrap_or_else(|| Demand::even(total)))
}

fn sample(demand: &Demand, size: &Size) -> CpuSample {
    let percent = |rank| 100.0 * demand.at_rank(size, rank);
    let median = percent(size.nodes.count() / 2);
    CpuSample::summary(median, percent(0), 100.0 * demand.total(size), size.nodes)
}
