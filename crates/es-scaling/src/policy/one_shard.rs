use std::ops::RangeInclusive;

use super::{
    Decision, Index, Nodes, Reason, Replicas,
    layout::{Layout, ReplicaChange},
};

/// The ladder under `mainIndexAlias`: every node holds one shard of the main index.
#[derive(Clone, Copy)]
pub(super) struct OneShard<'a> {
    layout: &'a Layout<'a>,
    index: &'a Index,
}

impl<'a> OneShard<'a> {
    pub fn of(layout: &'a Layout<'a>) -> Option<Self> {
        layout.main_index().map(|index| Self { layout, index })
    }

    /// The replica counts whose nodes are within bounds; if there is none, the one that comes
    /// nearest.
    pub fn legal_replicas(&self) -> RangeInclusive<Replicas> {
        let scaling = self.layout.scaling;
        let most = scaling
            .clamp_replicas(Replicas::for_copies(scaling.most_nodes().count() / self.primaries()));
        let fewest = Replicas::for_copies(scaling.min_replicas.count().div_ceil(self.primaries()));
        scaling.clamp_replicas(fewest).min(most)..=most
    }

    pub fn nodes_at(&self, replicas: Replicas) -> Nodes {
        self.layout.scaling.clamp_nodes(self.index.shards_at(replicas))
    }

    /// Brings the index and the nodes into line with each other and with their bounds.
    pub fn repair(&self) -> Option<Decision> {
        let scaling = self.layout.scaling;
        let nodes = self.layout.nodes();
        let index = self.index;
        let (fewest, most) = self.legal_replicas().into_inner();
        let filling = Replicas::for_copies(nodes.count() / self.primaries());
        let replicas = index.replicas.max(filling).clamp(fewest, most);
        let shards = index.shards_at(index.replicas);
        let bound = scaling.clamp_nodes(nodes.count());

        // Nodes that do not match the index were sized for the one before it, and stay.
        let sized_for_it = shards == nodes.count() || bound < nodes;
        let wanted =
            if sized_for_it { self.nodes_at(replicas) } else { self.nodes_at(replicas).max(nodes) };
        if wanted == nodes && replicas == index.replicas {
            return None;
        }
        let reason = if bound != nodes {
            Reason::NodesOutOfBounds { nodes, bound }
        } else if replicas < index.replicas || index.replicas < scaling.min_index_replicas {
            Reason::ReplicasOutOfBounds {
                index: index.name.clone(),
                replicas: index.replicas,
                bound: replicas,
            }
        } else if replicas > index.replicas {
            Reason::MainIndexTooSmall { index: index.name.clone(), shards, nodes }
        } else {
            Reason::TooManyShards { shards, nodes, limit: 1 }
        };
        Some(self.layout.move_to(wanted, self.change_to(replicas), reason))
    }

    pub fn up(&self) -> Option<(Nodes, ReplicaChange)> {
        let more = self.index.replicas.one_more();
        self.legal_replicas().contains(&more).then(|| (self.nodes_at(more), self.change_to(more)))
    }

    pub fn down(&self) -> Option<(Nodes, ReplicaChange)> {
        let fewer = self.index.replicas.one_fewer().max(*self.legal_replicas().start());
        let nodes = self.nodes_at(fewer);
        (nodes < self.layout.nodes()).then(|| (nodes, self.change_to(fewer)))
    }

    fn change_to(&self, replicas: Replicas) -> ReplicaChange {
        if replicas < self.index.replicas {
            ReplicaChange::AtMost(replicas)
        } else {
            ReplicaChange::AtLeast(replicas)
        }
    }

    fn primaries(&self) -> u64 {
        self.index.primaries.max(1).into()
    }
}
