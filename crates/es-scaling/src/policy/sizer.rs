//! From a load to a move, under `target` and `forecast`.

use super::{
    Decision, Direction, Nodes, Reason, Scaling, Situation,
    demand::{Demand, is_within},
    disk::DiskLimit,
    ladder,
    layout::Layout,
    limits,
    rungs::{Rung, Rungs},
    size::Size,
    solver::{Changes, Solver},
};
use crate::text;

/// Sizes a data set by each index's load or, where that is unknown, among the ladder's sizes.
#[derive(Clone, Copy)]
pub(super) struct Sizer<'a> {
    layout: &'a Layout<'a>,
    by_index: bool,
}

/// A way to fewer nodes.
pub(super) struct Shrink {
    /// The next move, which may only add the replicas that fewer nodes need.
    pub next: Size,
    /// The nodes that it leads to.
    pub nodes: Nodes,
}

impl Shrink {
    fn straight_to(size: Size) -> Self {
        Self { nodes: size.nodes, next: size }
    }
}

/// The size that `target` settles at under the load that the situation's indices give, whatever
/// `policy` says. `None` if no index has a load. It knows no clock, so no campaign.
pub fn size_for_load(scaling: &Scaling, situation: &Situation) -> Option<Decision> {
    let demand = Demand::of(situation, 0.0)?;
    let scaling = Scaling { policy: super::Policy::Target, ..scaling.clone() };
    Some(match Layout::of(&scaling, situation) {
        Ok(layout) => layout.predicting(Sizer::of(&layout).destination(&demand), &demand),
        Err(reason) => Decision::stay(situation, reason),
    })
}

impl<'a> Sizer<'a> {
    pub fn of(layout: &'a Layout<'a>) -> Self {
        Self { layout, by_index: layout.situation.has_loads() }
    }

    /// Whether the present size has the busiest node at the target or below.
    pub fn carries(&self, demand: &Demand) -> bool {
        self.is_enough(demand, &self.layout.present())
    }

    /// The move towards a size for `demand`, or why there is none.
    pub fn grow(&self, demand: &Demand, reason: Reason) -> Decision {
        let layout = self.layout;
        let size = self.growth(demand, layout.doubled());
        let at_ceiling = || {
            let stay = layout.stay(Reason::AtCeiling { nodes: layout.nodes() });
            let cause = limits::ceiling(layout, demand, layout.scaling.target_cpu);
            ladder::into_node_bounds(layout)
                .unwrap_or_else(|| stay.saying(format!("{reason} {cause}")))
        };
        if !demand.is_relieved(&layout.present(), &size) && !self.is_enough(demand, &size) {
            // Fewer replicas of a written index may be all that is left.
            let here = self.solver(demand).at_least(layout.nodes()).at_most(layout.nodes());
            let trimmed = here.changing(Changes::Removals).solve();
            let helps = self.by_index && demand.is_relieved(&layout.present(), &trimmed);
            return if helps { layout.reach(&trimmed, reason) } else { at_ceiling() };
        }
        if size.nodes < layout.nodes() || size == layout.present() {
            return at_ceiling();
        }
        let decision = layout.reach(&size, reason);
        if self.is_enough(demand, &size) {
            return decision;
        }
        match self.growth(demand, Nodes(u32::MAX)).nodes {
            needed if needed > size.nodes => decision.adding(format!(
                "It needs {}, and one move at most doubles a data set.",
                text::nodes(needed.0)
            )),
            _ => decision,
        }
    }

    /// The next move towards fewer nodes, if fewer would carry `demand`.
    pub fn shrink(&self, demand: &Demand) -> Option<Shrink> {
        let layout = self.layout;
        let disk = layout.scaling.disk_target().map(|percent| percent * super::signals::NEAR);
        if !self.by_index {
            let needed = demand.even * 100.0 / layout.scaling.target_cpu;
            let disk = disk.and_then(|percent| DiskLimit::of(layout.situation, percent));
            let rungs = Rungs::of(layout);
            let top = rungs.covering(needed).nodes;
            let smaller = rungs.all().iter().filter(|it| (top..layout.nodes()).contains(&it.nodes));
            let mut sizes = smaller.map(|rung| rung.reached_from(layout));
            let has_room = |size: &Size| disk.is_none_or(|disk| disk.nodes_for(size) <= size.nodes);
            return sizes.find(has_room).map(Shrink::straight_to);
        }
        let solver = self.solver(demand).filling_disks_to(disk).at_most(layout.nodes());
        let is_smaller = |size: &Size| size.nodes < layout.nodes() && self.is_enough(demand, size);
        let by_removals = Some(solver.changing(Changes::Removals).solve()).filter(is_smaller);
        by_removals.map(Shrink::straight_to).or_else(|| {
            // Fewer nodes need more replicas of some index. Those are added first.
            let goal = Some(solver.solve()).filter(is_smaller)?;
            let mut first = layout.present();
            first.replicas.iter_mut().zip(goal.replicas).for_each(|(it, to)| *it = to.max(*it));
            let shards = layout.shards(first.replicas.iter().copied());
            let fits =
                shards <= u64::from(layout.scaling.max_shards_per_node) * first.nodes.count();
            (fits && first != layout.present() && self.is_enough(demand, &first))
                .then_some(Shrink { next: first, nodes: goal.nodes })
        })
    }

    fn is_enough(&self, demand: &Demand, size: &Size) -> bool {
        is_within(demand.busiest(size), self.layout.scaling.target_cpu / 100.0)
    }

    fn solver<'b>(&'b self, demand: &'b Demand) -> Solver<'b> {
        let scaling = self.layout.scaling;
        Solver::new(self.layout, demand, scaling.target_cpu).filling_disks_to(scaling.disk_target())
    }

    fn growth(&self, demand: &Demand, most: Nodes) -> Size {
        let layout = self.layout;
        if self.by_index {
            let solver = self.solver(demand).changing(Changes::Additions);
            return solver.at_least(layout.nodes()).at_most(most).solve();
        }
        let rungs = Rungs::of(layout);
        let wanted = rungs.covering(demand.even * 100.0 / layout.scaling.target_cpu);
        if wanted.nodes <= most {
            return wanted.reached_from(layout);
        }
        let below = rungs.all().iter().rfind(|it| it.nodes <= most && it.nodes > layout.nodes());
        let nodes_alone = Rung { nodes: most, ..rungs.all()[0] };
        below.unwrap_or(&nodes_alone).reached_from(layout)
    }

    fn destination(&self, demand: &Demand) -> Decision {
        let layout = self.layout;
        let scaling = layout.scaling;
        let mut within_bounds = layout.situation.clone();
        let repair = ladder::into_replica_bounds(layout);
        repair.iter().for_each(|repair| repair.apply_to(&mut within_bounds));
        let repaired = Layout::of(scaling, &within_bounds);
        let size = Sizer::of(repaired.as_ref().unwrap_or(layout)).settled(demand);

        let percent = 100.0 * demand.busiest(&layout.present());
        let limit = scaling.target_cpu;
        let state = format!("The busiest node is at {percent:.1}% CPU");
        let is_high = !self.carries(demand);
        let disk = super::signals::full_disk(layout).filter(|_| size.nodes > layout.nodes());
        let decision = if size == layout.present() && is_high {
            layout.stay(Reason::AtCeiling { nodes: size.nodes })
        } else if size == layout.present() {
            let stay = layout.stay(Reason::Steady { percent: Some(percent) });
            return super::signals::qualify(layout, stay);
        } else if is_high {
            layout.reach(&size, Reason::CpuHigh { percent: Some(percent), limit })
        } else if let Some(reason) = disk {
            return layout.reach(&size, reason);
        } else if size.nodes < layout.nodes() {
            layout.reach(&size, Reason::CpuLow { percent: Some(percent), limit })
        } else {
            let cause = ladder::repair(layout).or_else(|| ladder::into_node_bounds(layout));
            let steady = Reason::Steady { percent: Some(percent) };
            return layout.reach(&size, cause.map_or(steady, |it| it.reason));
        };
        if decision.direction == Direction::None && size != layout.present() {
            return decision;
        }
        let side = if is_high { "above" } else { "within" };
        let mut decision = decision.saying(format!("{state}, {side} the target of {limit}%."));
        if !self.is_enough(demand, &size) {
            decision = decision.adding(limits::ceiling(layout, demand, limit));
        }
        if size.nodes > layout.doubled() {
            decision = decision.adding("One move at most doubles a data set, so it takes several.");
        }
        decision
    }

    /// Growth fills the disks up to their target, and a shrink stops short of it.
    fn settled(&self, demand: &Demand) -> Size {
        let layout = self.layout;
        let size = self.solver(demand).solve();
        if size.nodes >= layout.nodes() {
            return size;
        }
        let near = layout.scaling.disk_target().map(|percent| percent * super::signals::NEAR);
        self.solver(demand).filling_disks_to(near).at_most(layout.nodes()).solve()
    }
}
