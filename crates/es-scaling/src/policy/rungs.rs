use super::{
    Nodes, Replicas,
    layout::{Adjustment, Layout},
    one_shard::OneShard,
    size::{MOST_NODES, Size},
    steps,
};

/// A legal size. Each index has the replica count within its own bounds that is nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rung {
    pub nodes: Nodes,
    pub replicas: Replicas,
}

/// The sizes that the ladder passes on its way from the bottom to the top. Never empty.
#[derive(Clone, Debug)]
pub(crate) struct Rungs(Vec<Rung>);

impl Rungs {
    pub fn of(layout: &Layout) -> Self {
        let mut rungs: Vec<Rung> = match OneShard::of(layout) {
            Some(main) => {
                let rung = |replicas| Rung { nodes: main.nodes_at(replicas), replicas };
                main.legal_replicas().into_iter().map(rung).collect()
            }
            None => climb(layout),
        };
        rungs.dedup_by_key(|rung| rung.nodes);
        Self(rungs)
    }

    /// The smallest size with at least `nodes`, or the largest that there is.
    pub fn covering(&self, nodes: f64) -> Rung {
        let position = self.0.partition_point(|rung| !rung.nodes.cover(nodes));
        self.0[position.min(self.0.len() - 1)]
    }

    /// From the bottom to the top.
    pub fn all(&self) -> &[Rung] {
        &self.0
    }
}

impl Rung {
    pub fn size(self, layout: &Layout) -> Size {
        layout.size(self.nodes, Adjustment::Nearest(self.replicas))
    }

    /// The size after one move to here. Growth takes no replica away, and a shrink adds none.
    pub fn reached_from(self, layout: &Layout) -> Size {
        let adjustment = if self.nodes < layout.nodes() {
            Adjustment::AtMost(self.replicas)
        } else {
            Adjustment::AtLeast(self.replicas)
        };
        layout.size(self.nodes, adjustment)
    }
}

fn climb(layout: &Layout) -> Vec<Rung> {
    let scaling = layout.scaling;
    let bounds = layout.adjustable().filter_map(|entry| entry.bounds);
    let mut replicas = bounds.clone().map(|it| it.least).min().unwrap_or_default();
    let most_replicas = bounds.map(|it| it.most).max().unwrap_or_default();
    let shards_at = |replicas| layout.shards_after(Adjustment::Nearest(replicas));
    let copies_at = |replicas| layout.most_copies_after(Adjustment::Nearest(replicas));

    let mut shards = shards_at(replicas);
    let packed = shards.div_ceil(scaling.max_shards_per_node.max(1).into());
    let mut nodes = scaling.clamp_nodes(packed.max(copies_at(replicas)));
    let mut rungs = vec![Rung { nodes, replicas }];
    while nodes < scaling.most_nodes().min(MOST_NODES) {
        if let Some(spread) = steps::spread(scaling, shards, nodes) {
            nodes = spread;
        } else if replicas < most_replicas {
            replicas = replicas.one_more();
            let more_shards = shards_at(replicas);
            nodes = steps::with_more_shards(scaling, shards, more_shards, nodes).max(nodes);
            shards = more_shards;
            if copies_at(replicas) > nodes.count() {
                break;
            }
        } else {
            break;
        }
        rungs.push(Rung { nodes, replicas });
    }
    rungs
}
