use super::{
    Decision, Nodes, Reason, Replicas, Scaling, Situation, ladder,
    layout::{Layout, ReplicaChange},
    one_shard::OneShard,
    size::{MOST_NODES, MOST_REPLICAS},
};

/// A legal size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rung {
    pub nodes: Nodes,
    pub replicas: Replicas,
}

/// The sizes that the ladder passes on its way from the bottom to the top. Never empty.
#[derive(Clone, Debug)]
pub(crate) struct Rungs(Vec<Rung>);

impl Rungs {
    /// Fails with the reason why there is nothing to decide.
    pub fn within(scaling: &Scaling, situation: &Situation) -> Result<Self, Reason> {
        Layout::of(scaling, situation).map(|layout| Self::of(&layout))
    }

    pub(super) fn of(layout: &Layout) -> Self {
        let mut rungs = match OneShard::of(layout) {
            Some(main) => {
                let (fewest, most) = main.legal_replicas().into_inner();
                let replicas = (fewest.0..=most.min(MOST_REPLICAS).max(fewest).0).map(Replicas);
                replicas.map(|replicas| Rung { nodes: main.nodes_at(replicas), replicas }).collect()
            }
            None => climb(layout),
        };
        rungs.dedup_by_key(|rung| rung.nodes);
        Self(rungs)
    }

    /// The smallest size that has CPU at the target or below with `busy` fully busy nodes, or the
    /// largest.
    pub fn carrying(&self, scaling: &Scaling, busy: f64) -> Rung {
        self.covering(busy * 100.0 / scaling.target_cpu)
    }

    /// The smallest size with at least `nodes`, or the largest that there is.
    pub fn covering(&self, nodes: f64) -> Rung {
        let position = self.0.partition_point(|rung| !rung.nodes.cover(nodes));
        self.0[position.min(self.0.len() - 1)]
    }
}

impl Rung {
    /// The decision to go here. Growth takes no replica away, and a shrink adds none.
    pub(super) fn reach(self, layout: &Layout, reason: Reason) -> Decision {
        let change = if self.nodes < layout.nodes() {
            ReplicaChange::AtMost(self.replicas)
        } else {
            ReplicaChange::AtLeast(self.replicas)
        };
        layout.move_to(self.nodes, change, reason)
    }
}

fn climb(layout: &Layout) -> Vec<Rung> {
    let scaling = layout.scaling;
    let primaries: u64 = layout.adjustable().map(|index| u64::from(index.primaries)).sum();
    let fixed: u64 =
        layout.counted.iter().filter_map(|index| index.fixed_shards).map(u64::from).sum();
    let shards_at =
        |replicas: Replicas| primaries.saturating_mul(replicas.copies()).saturating_add(fixed);
    let most_replicas =
        if primaries == 0 { Replicas(0) } else { scaling.max_index_replicas.min(MOST_REPLICAS) };

    let replicas = scaling.min_index_replicas.min(most_replicas);
    let packed = shards_at(replicas).div_ceil(scaling.max_shards_per_node.max(1).into());
    let bottom = Rung { nodes: scaling.clamp_nodes(packed.max(replicas.copies())), replicas };
    let next = |&Rung { nodes, replicas }: &Rung| {
        if nodes >= scaling.most_nodes().min(MOST_NODES) {
            return None;
        }
        if let Some(nodes) = ladder::spread(scaling, shards_at(replicas), nodes) {
            return Some(Rung { nodes, replicas });
        }
        let more = replicas.one_more();
        let nodes = ladder::with_more_shards(scaling, shards_at(replicas), shards_at(more), nodes)
            .max(nodes);
        (more <= most_replicas && more.copies() <= nodes.count())
            .then_some(Rung { nodes, replicas: more })
    };
    std::iter::successors(Some(bottom), next).collect()
}
