//! Meeting a floor on the nodes.

use super::{
    Decision, Direction, Nodes, Reason, Scaling,
    demand::Demand,
    layout::{Adjustment, Layout},
    rungs::{Rung, Rungs},
    size::Size,
    solver::{Changes, Solver},
};
use crate::requests::Floor;

/// Overrules a decision that would leave fewer than `floor` nodes.
pub(super) fn keep(layout: &Layout, decision: Decision, floor: Nodes, reason: Reason) -> Decision {
    if decision.nodes >= floor {
        return decision;
    }
    let floor = layout.scaling.clamp_nodes(floor.count());
    let size = by_load(layout, floor).unwrap_or_else(|| by_shards(layout, floor));
    if layout.nodes() >= floor && size.nodes >= layout.nodes() {
        layout.stay(reason)
    } else {
        layout.reach(&size, reason)
    }
}

/// The same for a person's floor, which gets just the nodes that were asked for.
pub(super) fn keep_by_hand(layout: &Layout, decision: Decision) -> Decision {
    let Some(Floor { nodes: floor, until }) = layout.situation.floor else { return decision };
    let reason = Reason::FloorByHand { floor, until };
    let nodes = layout.scaling.clamp_nodes(floor.count());
    if decision.nodes >= floor || (decision.nodes >= nodes && decision.direction == Direction::Up) {
        return decision;
    }
    let scaling = Scaling { max_replicas: nodes, ..layout.scaling.clone() };
    let decision = match Layout::of(&scaling, layout.situation) {
        Ok(exact) if layout.nodes() < nodes => keep(&exact, decision, nodes, reason),
        _ => keep(layout, decision, floor, reason),
    };
    if nodes < floor {
        decision.adding(format!("maxReplicas allows only {nodes}."))
    } else {
        decision
    }
}

/// The most that a floor is rounded up to, so that its nodes are of use.
fn rounded_at_most(layout: &Layout, floor: Nodes) -> Nodes {
    layout.scaling.clamp_nodes(floor.count() + floor.count() / 2)
}

/// The fewest nodes from `floor` up of which the last one relieves the busiest. A floor is there
/// for searches to come, so only those count.
fn by_load(layout: &Layout, floor: Nodes) -> Option<Size> {
    let searches = |index: &super::Index| [super::demand::sound(index.search_load), 0.0];
    let demand = Demand { even: 0.0, ..Demand::with(layout.situation, searches, 0.0) };
    if layout.main().is_some() || demand.busy.is_empty() {
        return None;
    }
    let changes = if floor > layout.nodes() { Changes::Additions } else { Changes::Removals };
    let solver = Solver::new(layout, &demand, layout.scaling.target_cpu).changing(changes);
    let below = solver.best_on(Nodes(floor.0.saturating_sub(1).max(1)));
    let mut sizes =
        (floor.0..=rounded_at_most(layout, floor).0).map(|it| solver.best_on(Nodes(it)));
    let useful = sizes.find(|size| demand.is_relieved(&below, size));
    Some(useful.unwrap_or_else(|| solver.best_on(floor)))
}

fn by_shards(layout: &Layout, floor: Nodes) -> Size {
    let rung = Rungs::of(layout).covering(floor.0.into());
    let shards = layout.shards_after(Adjustment::Nearest(rung.replicas));
    let is_far = layout.main().is_none() && rung.nodes > rounded_at_most(layout, floor);
    let has_room = shards <= u64::from(layout.scaling.max_shards_per_node) * floor.count()
        && layout.most_copies_after(Adjustment::Nearest(rung.replicas)) <= floor.count();
    // A floor above the top rung is met with nodes alone, as `minReplicas` would be.
    let nodes = if is_far && has_room { floor } else { rung.nodes.max(floor) };
    Rung { nodes, ..rung }.reached_from(layout)
}
