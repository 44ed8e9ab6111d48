//! The ladder's next size up or down, in integers only.

use super::{
    Nodes, ScaleDownOrder, Scaling,
    layout::{Adjustment, Layout},
    one_shard::OneShard,
};

pub(super) fn up(layout: &Layout) -> Option<(Nodes, Adjustment)> {
    if let Some(main) = OneShard::of(layout) {
        return main.up();
    }
    let scaling = layout.scaling;
    let nodes = layout.nodes();
    let shards = layout.shards_after(Adjustment::Keep);
    if let Some(spread) = spread(scaling, shards, nodes) {
        return (spread >= nodes).then_some((spread, Adjustment::Keep));
    }
    // es-operator stops once any index is at the maximum. Where indices have bounds or loads of
    // their own, one says nothing of the others.
    let is_stopped = scaling.indices.is_empty()
        && !layout.situation.has_loads()
        && layout.adjustable().any(|entry| entry.index.replicas == scaling.max_index_replicas);
    let more_shards = layout.shards_after(Adjustment::OneMore);
    let more_nodes = with_more_shards(scaling, shards, more_shards, nodes).min(layout.doubled());
    (more_shards > shards && !is_stopped).then_some((more_nodes, Adjustment::OneMore))
}

pub(super) fn down(layout: &Layout) -> Option<(Nodes, Adjustment)> {
    if let Some(main) = OneShard::of(layout) {
        return main.down();
    }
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

fn pack(layout: &Layout) -> Option<(Nodes, Adjustment)> {
    let scaling = layout.scaling;
    let nodes = layout.nodes().count().max(1);
    let shards = layout.shards_after(Adjustment::Keep);
    let packed =
        scaling.clamp_nodes((nodes - 1).min(shards.div_ceil((shards / nodes).saturating_add(1))));
    let fits = shards <= u64::from(scaling.max_shards_per_node) * packed.count()
        && packed.count() >= layout.most_copies_after(Adjustment::Keep);
    (packed < layout.nodes() && fits).then_some((packed, Adjustment::Keep))
}

fn drop_replica(layout: &Layout) -> Option<(Nodes, Adjustment)> {
    let shards = layout.shards_after(Adjustment::Keep);
    let fewer = layout.shards_after(Adjustment::OneFewer);
    let nodes = keeping_density(layout.scaling, shards, fewer, layout.nodes());
    let copies = Nodes::saturating(layout.most_copies_after(Adjustment::OneFewer));
    (fewer < shards).then(|| (nodes.max(copies.min(layout.nodes())), Adjustment::OneFewer))
}
