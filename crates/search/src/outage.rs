//! The last-copy and quorum checks.

use std::collections::HashMap;

use crate::{cluster::Cluster, index::Shard};

/// A cluster with some of its nodes counted as down. Nodes and shards go by their positions, and
/// each change costs only as much as the node has shards.
#[derive(Clone, Debug, Default)]
pub struct Outage {
    nodes: Vec<Member>,
    /// For each shard, its serving copies on nodes that are up.
    copies_left: Vec<usize>,
    quorum: Quorum,
}

#[derive(Clone, Debug)]
struct Member {
    master_eligible: bool,
    down: bool,
    shards: Vec<usize>,
}

/// The nodes that elect the master.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quorum {
    /// All master-eligible nodes.
    pub masters: usize,
    /// Those of them that are down.
    pub down: usize,
}

impl Quorum {
    /// The same with more master-eligible nodes that are not in the cluster.
    #[must_use]
    pub fn with_absent(self, masters: usize) -> Self {
        Self { masters: self.masters + masters, down: self.down + masters }
    }

    /// Whether more than half are up.
    pub fn holds(self) -> bool {
        2 * self.down < self.masters
    }
}

impl Outage {
    /// `cluster` with every node up. Positions are those of [`Cluster::nodes`] and
    /// [`Cluster::shard_names`]. A search replica does not count as a copy.
    pub fn of(cluster: &Cluster) -> Self {
        let positions: HashMap<_, _> =
            cluster.nodes.iter().zip(0..).map(|(node, at)| (node.name.as_str(), at)).collect();
        let holders = |shard: &Shard| -> Vec<usize> {
            let serving = shard.writable_copies().filter_map(|copy| copy.serving_on());
            serving.filter_map(|node| positions.get(node).copied()).collect()
        };
        Self::new(
            cluster.nodes.iter().map(|node| node.master_eligible),
            cluster.indices.iter().flat_map(|index| &index.shards).map(holders),
        )
    }

    /// The same from whether each node is master-eligible, and from the nodes that serve each
    /// shard.
    pub fn new(
        master_eligible: impl IntoIterator<Item = bool>,
        shards: impl IntoIterator<Item = impl IntoIterator<Item = usize>>,
    ) -> Self {
        let member = |master_eligible| Member { master_eligible, down: false, shards: Vec::new() };
        let mut nodes: Vec<_> = master_eligible.into_iter().map(member).collect();
        let mut copies_left = Vec::new();
        for (shard, holders) in shards.into_iter().enumerate() {
            let mut copies = 0;
            for holder in holders {
                if let Some(node) = nodes.get_mut(holder) {
                    node.shards.push(shard);
                    copies += 1;
                }
            }
            copies_left.push(copies);
        }
        let masters = nodes.iter().filter(|node| node.master_eligible).count();
        Self { nodes, copies_left, quorum: Quorum { masters, down: 0 } }
    }

    /// Counts a node as down, and says whether it was up.
    pub fn take_down(&mut self, node: usize) -> bool {
        let Some(node) = self.nodes.get_mut(node).filter(|node| !node.down) else { return false };
        node.down = true;
        node.shards.iter().for_each(|shard| self.copies_left[*shard] -= 1);
        self.quorum.down += usize::from(node.master_eligible);
        true
    }

    /// Counts a node as up again.
    pub fn bring_back(&mut self, node: usize) {
        let Some(node) = self.nodes.get_mut(node).filter(|node| node.down) else { return };
        node.down = false;
        node.shards.iter().for_each(|shard| self.copies_left[*shard] += 1);
        self.quorum.down -= usize::from(node.master_eligible);
    }

    /// Whether a node is counted as down.
    pub fn is_down(&self, node: usize) -> bool {
        self.nodes.get(node).is_some_and(|node| node.down)
    }

    /// A shard of `node` that no node that is up serves.
    pub fn lost_shard(&self, node: usize) -> Option<usize> {
        self.nodes.get(node)?.shards.iter().copied().find(|shard| self.copies_left[*shard] == 0)
    }

    /// The master-eligible nodes, and how many are down.
    pub fn quorum(&self) -> Quorum {
        self.quorum
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Index, Node, Placement};

    #[test]
    fn a_recovering_copy_or_a_search_replica_does_not_save_a_shard() {
        let mut shard = Shard::started_on(["a", "b", "c"], 1);
        shard.copies[1].placement = Placement::Initializing("b".into());
        shard.copies[2].search_only = true;
        let mut outage = Outage::of(&Cluster {
            nodes: ["a", "b", "c"].map(Node::data).into(),
            indices: vec![Index::new("i", vec![Shard::started_on(["a", "b"], 1), shard])],
            ..Cluster::default()
        });
        assert!(outage.take_down(0) && !outage.take_down(0));
        assert_eq!(outage.lost_shard(0), Some(1));
        outage.bring_back(0);
        assert_eq!(outage.lost_shard(0), None);
    }

    #[test]
    fn a_quorum_needs_more_than_half() {
        let mut outage = Outage::new([true, true, true, false], [[0]]);
        outage.take_down(0);
        outage.take_down(3);
        assert!(outage.quorum().holds());
        assert!(!outage.quorum().with_absent(1).holds());
        outage.take_down(1);
        assert!(!outage.quorum().holds());
    }
}
