use super::{
    Decision, Index, Nodes, Reason, Replicas,
    bounds::Bounds,
    layout::{Adjustment, Layout},
};

/// The ladder under `mainIndexAlias`: every node holds one shard of the main index.
#[derive(Clone, Copy)]
pub(super) struct OneShard<'a> {
    layout: &'a Layout<'a>,
    index: &'a Index,
    bounds: Bounds,
}

impl<'a> OneShard<'a> {
    pub fn of(layout: &'a Layout<'a>) -> Option<Self> {
        let main = layout.main()?;
        Some(Self { layout, index: main.index, bounds: main.bounds? })
    }

    /// The replica counts whose nodes are within bounds, in rising order; if there is none, the one
    /// that comes nearest.
    pub fn legal_replicas(&self) -> Vec<Replicas> {
        let scaling = self.layout.scaling;
        let counts = self.bounds.counts();
        let most = Replicas::for_copies(scaling.most_nodes().count() / self.primaries());
        let most = counts.clone().rfind(|count| *count <= most).or_else(|| counts.clone().next());
        let Some(most) = most else { return vec![self.index.replicas] };
        let fewest = Replicas::for_copies(scaling.min_replicas.count().div_ceil(self.primaries()));
        counts.filter(|count| (fewest.min(most)..=most).contains(count)).collect()
    }

    pub fn nodes_at(&self, replicas: Replicas) -> Nodes {
        self.layout.scaling.clamp_nodes(self.index.shards_at(replicas))
    }

    /// Brings the index and the nodes into line with each other and with their bounds.
    pub fn repair(&self) -> Option<Decision> {
        let nodes = self.layout.nodes();
        let index = self.index;
        let legal = self.legal_replicas();
        let filling = index.replicas.max(Replicas::for_copies(nodes.count() / self.primaries()));
        let replicas = *legal.iter().find(|count| **count >= filling).or(legal.last())?;
        let shards = index.shards_at(index.replicas);
        let bound = self.layout.scaling.clamp_nodes(nodes.count());

        // Nodes that do not match the index were sized for the one before it, and stay.
        let sized_for_it = shards == nodes.count() || bound < nodes;
        let wanted =
            if sized_for_it { self.nodes_at(replicas) } else { self.nodes_at(replicas).max(nodes) };
        if wanted == nodes && replicas == index.replicas {
            return None;
        }
        let reason = if bound != nodes {
            Reason::NodesOutOfBounds { nodes, bound }
        } else if replicas < index.replicas || index.replicas < self.bounds.least {
            Reason::ReplicasOutOfBounds {
                index: index.name.clone(),
                replicas: index.replicas,
                bound: replicas,
            }
        } else if replicas > index.replicas {
            Reason::MainIndexTooSmall { index: index.name.clone(), shards, nodes }
        } else {
            let wanted = wanted.min(self.layout.doubled());
            let reason = Reason::TooManyShards { shards, nodes, limit: 1 };
            return Some(self.layout.move_to(wanted, Adjustment::Keep, reason));
        };
        Some(self.layout.move_to(wanted, Adjustment::Nearest(replicas), reason))
    }

    pub fn up(&self) -> Option<(Nodes, Adjustment)> {
        let more = self.legal_replicas().into_iter().find(|it| *it > self.index.replicas)?;
        Some((self.nodes_at(more), Adjustment::Nearest(more)))
    }

    pub fn down(&self) -> Option<(Nodes, Adjustment)> {
        let legal = self.legal_replicas();
        let fewer = *legal.iter().rfind(|it| **it < self.index.replicas).or(legal.first())?;
        let nodes = self.nodes_at(fewer);
        (nodes < self.layout.nodes()).then_some((nodes, Adjustment::Nearest(fewer)))
    }

    fn primaries(&self) -> u64 {
        self.index.primaries.max(1).into()
    }
}
