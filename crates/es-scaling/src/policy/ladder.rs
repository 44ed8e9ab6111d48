//! One step up or down, in integers only.

use super::{
    Decision, Load, Nodes, Reason, ScaleDownOrder, Scaling, Situation,
    layout::{Layout, ReplicaChange},
    one_shard::OneShard,
};

/// The ladder's step from `situation` under `load`, whatever `policy` says. It knows no clock, so
/// no campaign.
pub fn decide(scaling: &Scaling, situation: &Situation, load: Load) -> Decision {
    match Layout::of(scaling, situation) {
        Ok(layout) => repair(&layout).unwrap_or_else(|| step(&layout, load, None)),
        Err(reason) => Decision::stay(situation, reason),
    }
}

/// What is due at any load: crowded nodes, or replicas outside their bounds.
pub(super) fn repair(layout: &Layout) -> Option<Decision> {
    if let Some(main) = OneShard::of(layout) {
        return main.repair();
    }
    let scaling = layout.scaling;
    let nodes = layout.nodes();
    let shards = layout.shards_after(ReplicaChange::Keep);
    let limit = scaling.max_shards_per_node;
    if shards > u64::from(limit) * nodes.count() {
        let enough = scaling.clamp_nodes(shards.div_ceil(limit.max(1).into()));
        return Some(layout.move_to(
            enough,
            ReplicaChange::Keep,
            Reason::TooManyShards { shards, nodes, limit },
        ));
    }
    let index = layout
        .adjustable()
        .find(|index| scaling.clamp_replicas(index.replicas) != index.replicas)?;
    let bound = scaling.clamp_replicas(index.replicas);
    let reason =
        Reason::ReplicasOutOfBounds { index: index.name.clone(), replicas: index.replicas, bound };
    Some(layout.move_to(scaling.clamp_nodes(nodes.count()), ReplicaChange::IntoBounds, reason))
}

/// The move into the node bounds, if one is due.
pub(super) fn into_node_bounds(layout: &Layout) -> Option<Decision> {
    let nodes = layout.nodes();
    let bound = layout.scaling.clamp_nodes(layout.nodes().count());
    (nodes != bound).then(|| {
        layout.move_to(bound, ReplicaChange::Keep, Reason::NodesOutOfBounds { nodes, bound })
    })
}

/// The step that `load` calls for, in a layout that needs no repair.
pub(super) fn step(layout: &Layout, load: Load, percent: Option<f64>) -> Decision {
    let scaling = layout.scaling;
    let nodes = layout.nodes();
    let main = OneShard::of(layout);
    let (step, reason, otherwise) = match load {
        Load::High => (
            main.map_or_else(|| up(layout), |main| main.up()),
            Reason::CpuHigh { percent, limit: scaling.scale_up_cpu_boundary },
            Reason::AtCeiling { nodes },
        ),
        Load::Low => (
            main.map_or_else(|| down(layout), |main| main.down()),
            Reason::CpuLow { percent, limit: scaling.scale_down_cpu_boundary },
            Reason::AtFloor { nodes },
        ),
        Load::Normal => (None, Reason::Steady { percent }, Reason::Steady { percent }),
    };
    match step {
        Some((nodes, change)) => layout.move_to(nodes, change, reason),
        None => into_node_bounds(layout).unwrap_or_else(|| layout.stay(otherwise)),
    }
}

fn up(layout: &Layout) -> Option<(Nodes, ReplicaChange)> {
    let scaling = layout.scaling;
    let nodes = layout.nodes();
    let shards = layout.shards_after(ReplicaChange::Keep);
    if let Some(spread) = spread(scaling, shards, nodes) {
        return (spread >= nodes).then_some((spread, ReplicaChange::Keep));
    }
    let most = layout.adjustable().map(|index| index.replicas).max()?;
    let more_shards = layout.shards_after(ReplicaChange::OneMore);
    (most < scaling.max_index_replicas)
        .then(|| (with_more_shards(scaling, shards, more_shards, nodes), ReplicaChange::OneMore))
}

fn down(layout: &Layout) -> Option<(Nodes, ReplicaChange)> {
    match layout.scaling.scale_down_order {
        ScaleDownOrder::RatioFirst => pack(layout).or_else(|| drop_replica(layout)),
        ScaleDownOrder::ReplicasFirst => drop_replica(layout).or_else(|| pack(layout)),
    }
}

/// The nodes for one shard fewer on each, unless the shards are as thin as allowed.
pub(super) fn spread(scaling: &Scaling, shards: u64, nodes: Nodes) -> Option<Nodes> {
    let nodes = nodes.count().max(1);
    (shards > u64::from(scaling.min_shards_per_node.max(1)) * nodes)
        .then(|| scaling.clamp_nodes(shards.div_ceil(shards.div_ceil(nodes) - 1)))
}

/// The nodes that go with an added replica.
pub(super) fn with_more_shards(
    scaling: &Scaling,
    shards: u64,
    more_shards: u64,
    nodes: Nodes,
) -> Nodes {
    if more_shards >= u64::from(scaling.min_shards_per_node) * nodes.count() {
        keeping_density(scaling, shards, more_shards, nodes)
    } else {
        scaling.clamp_nodes(nodes.count())
    }
}

fn keeping_density(scaling: &Scaling, shards: u64, new_shards: u64, nodes: Nodes) -> Nodes {
    let scaled = (u128::from(new_shards) * u128::from(nodes.0))
        .div_ceil(shards.max(nodes.count()).max(1).into());
    scaling.clamp_nodes(scaled.try_into().unwrap_or(u64::MAX))
}

fn pack(layout: &Layout) -> Option<(Nodes, ReplicaChange)> {
    let scaling = layout.scaling;
    let nodes = layout.nodes().count().max(1);
    let shards = layout.shards_after(ReplicaChange::Keep);
    let packed =
        scaling.clamp_nodes((nodes - 1).min(shards.div_ceil((shards / nodes).saturating_add(1))));
    let fits = shards <= u64::from(scaling.max_shards_per_node) * packed.count()
        && packed.count() >= layout.most_copies_after(ReplicaChange::Keep);
    (packed < layout.nodes() && fits).then_some((packed, ReplicaChange::Keep))
}

fn drop_replica(layout: &Layout) -> Option<(Nodes, ReplicaChange)> {
    let shards = layout.shards_after(ReplicaChange::Keep);
    let fewer = layout.shards_after(ReplicaChange::OneFewer);
    (fewer < shards).then(|| {
        (keeping_density(layout.scaling, shards, fewer, layout.nodes()), ReplicaChange::OneFewer)
    })
}
