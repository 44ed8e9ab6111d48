//! The ladder's decisions, and the repairs that every policy makes.

use super::{
    Decision, Direction, Load, Nodes, Reason, Scaling, Situation,
    demand::Demand,
    layout::{Adjustment, Entry, Layout},
    limits,
    one_shard::OneShard,
    signals, steps,
};

/// The ladder's step from `situation` under `load`, whatever `policy` says. It knows no clock, so
/// no campaign.
pub fn decide(scaling: &Scaling, situation: &Situation, load: Load) -> Decision {
    let layout = match Layout::of(scaling, situation) {
        Ok(layout) => layout,
        Err(reason) => return Decision::stay(situation, reason),
    };
    let demand = Demand::of(situation, 0.0);
    let decision = due_repair(&layout, load == Load::High)
        .unwrap_or_else(|| step(&layout, load, None, demand.as_ref()));
    let decision = signals::qualify(&layout, decision);
    match &demand {
        Some(demand) => layout.predicting(decision, demand),
        None => decision,
    }
}

/// The repair to make now. Under high load, only one that adds goes before growth.
pub(super) fn due_repair(layout: &Layout, is_high: bool) -> Option<Decision> {
    let has_too_many_nodes = layout.nodes() > layout.scaling.most_nodes();
    repair(layout).filter(|it| !is_high || it.direction == Direction::Up || has_too_many_nodes)
}

/// What is due whatever the load: crowded nodes, or replicas outside their bounds.
pub(super) fn repair(layout: &Layout) -> Option<Decision> {
    if let Some(main) = OneShard::of(layout) {
        return main.repair();
    }
    let scaling = layout.scaling;
    let nodes = layout.nodes();
    let shards = layout.shards_after(Adjustment::Keep);
    let limit = scaling.max_shards_per_node;
    if shards <= u64::from(limit) * nodes.count() {
        return into_replica_bounds(layout);
    }
    let needed = Nodes::saturating(shards.div_ceil(limit.max(1).into()));
    let allowed = scaling.clamp_nodes(needed.count()).min(layout.doubled());
    let reason = Reason::TooManyShards { shards, nodes, limit };
    if allowed != nodes {
        return Some(layout.move_to(allowed, Adjustment::Keep, reason));
    }
    into_replica_bounds(layout).or_else(|| {
        let cause = limits::too_few_nodes(layout, needed).unwrap_or_default();
        Some(layout.stay(Reason::AtCeiling { nodes }).saying(format!("{reason} {cause}")))
    })
}

/// The move into the replica bounds, if one is due.
pub(super) fn into_replica_bounds(layout: &Layout) -> Option<Decision> {
    let is_outside = |it: &&Entry| it.after(Adjustment::IntoBounds) != it.index.replicas;
    let entry = layout.adjustable().find(is_outside)?;
    let reason = Reason::ReplicasOutOfBounds {
        index: entry.index.name.clone(),
        replicas: entry.index.replicas,
        bound: entry.after(Adjustment::IntoBounds),
    };
    let nodes = layout.scaling.clamp_nodes(layout.nodes().count());
    Some(layout.move_to(nodes, Adjustment::IntoBounds, reason))
}

/// The move into the node bounds, if one is due.
pub(super) fn into_node_bounds(layout: &Layout) -> Option<Decision> {
    let nodes = layout.nodes();
    let bound = layout.scaling.clamp_nodes(layout.nodes().count());
    (nodes != bound)
        .then(|| layout.move_to(bound, Adjustment::Keep, Reason::NodesOutOfBounds { nodes, bound }))
}

/// No change, unless the nodes are outside their bounds.
pub(super) fn hold(layout: &Layout, reason: Reason) -> Decision {
    into_node_bounds(layout).unwrap_or_else(|| layout.stay(reason))
}

/// The step that `load` calls for, in a layout that needs no repair.
pub(super) fn step(
    layout: &Layout,
    load: Load,
    percent: Option<f64>,
    demand: Option<&Demand>,
) -> Decision {
    let scaling = layout.scaling;
    match load {
        Load::Normal => hold(layout, Reason::Steady { percent }),
        Load::High => step_up(
            layout,
            Reason::CpuHigh { percent, limit: scaling.scale_up_cpu_boundary },
            demand,
        ),
        Load::Low => {
            let reason = Reason::CpuLow { percent, limit: scaling.scale_down_cpu_boundary };
            if layout.shards_after(Adjustment::Keep) == 0 {
                let stay = layout.stay(Reason::NoIndices).saying(NOTHING_COUNTS.to_owned());
                return into_node_bounds(layout).unwrap_or(stay);
            }
            match steps::down(layout) {
                Some((nodes, adjustment)) => layout.move_to(nodes, adjustment, reason),
                None => into_node_bounds(layout).unwrap_or_else(|| {
                    let text =
                        format!("{reason} It cannot shrink. {}", limits::bottom_step(layout));
                    layout.stay(Reason::AtFloor { nodes: layout.nodes() }).saying(text)
                }),
            }
        }
    }
}

const NOTHING_COUNTS: &str =
    "These nodes hold only system and hidden indices, or none that `indices` matches.";

/// One step up for `reason`, unless it would leave the busiest node as it is under `demand`.
pub(super) fn step_up(layout: &Layout, reason: Reason, demand: Option<&Demand>) -> Decision {
    let present = layout.present();
    let size = steps::up(layout).map(|(nodes, adjustment)| layout.size(nodes, adjustment));
    let size = size.filter(|size| *size != present);
    let boundary = layout.scaling.scale_up_cpu_boundary;
    let useless = demand.filter(|it| size.as_ref().is_some_and(|to| !it.is_relieved(&present, to)));
    match (size, useless) {
        (Some(size), None) => layout.reach(&size, reason),
        (Some(size), Some(demand)) => into_node_bounds(layout).unwrap_or_else(|| {
            let held = Reason::NoRelief { nodes: size.nodes };
            let text = format!("{reason} {held} {}", limits::remedy(layout, demand, boundary));
            layout.stay(held).saying(text)
        }),
        (None, _) => into_node_bounds(layout).unwrap_or_else(|| {
            let text = format!("{reason} {}", limits::top_step(layout));
            layout.stay(Reason::AtCeiling { nodes: layout.nodes() }).saying(text)
        }),
    }
}
