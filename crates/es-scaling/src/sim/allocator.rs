//! The cluster's master: it places, moves and recovers shard copies.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::settings::{in_force, list};
use crate::snapshot::{Cluster, Placement, Shard, ShardCopy};

const RECOVERIES_PER_NODE: usize = 2;

/// An index's name, a shard's number and a node's name.
type CopyOnNode = (String, usize, String);

#[derive(Clone, Debug, Default)]
pub(super) struct Allocator {
    pub bytes_copied: u64,
    /// Shards whose only data is on a node that is not in the cluster.
    pub stranded: BTreeSet<CopyOnNode>,
    /// Nodes that an operator is draining.
    pub closed: BTreeSet<String>,
    /// The end of a snapshot, until the first reroute after it.
    pub snapshot_end: Option<Timestamp>,
    recoveries: BTreeMap<CopyOnNode, Timestamp>,
}

/// The nodes that may be given a copy.
struct Targets {
    nodes: BTreeMap<String, Target>,
    /// The zone of every node, if the cluster is aware of zones.
    zones: BTreeMap<String, String>,
    zone_count: usize,
    moves_primaries: bool,
}

#[derive(Default)]
struct Target {
    copies: usize,
    incoming: usize,
}

/// A copy, by its index's, its shard's and its own position, and its new place.
struct Change(usize, usize, usize, Placement);

impl Allocator {
    /// Whether there were any.
    pub fn finish_recoveries(&mut self, cluster: &mut Arc<Cluster>, now: Timestamp) -> bool {
        let under_way = self.recoveries.len();
        for ((index, number, node), _) in self.recoveries.extract_if(.., |_, done| *done <= now) {
            let index =
                Arc::make_mut(cluster).indices.iter_mut().find(|candidate| candidate.name == index);
            for copy in index.into_iter().flat_map(|index| &mut index.shards[number].copies) {
                if incoming(&copy.placement) == Some(&node) {
                    copy.placement = Placement::Started(node.clone());
                }
            }
        }
        self.recoveries.len() < under_way
    }

    pub fn lose_node(&mut self, cluster: &mut Cluster, node: &str) {
        cluster.nodes.retain(|candidate| candidate.name != node);
        for index in &mut cluster.indices {
            for (number, shard) in index.shards.iter_mut().enumerate() {
                if fail_copy(shard, node) {
                    self.stranded.insert((index.name.clone(), number, node.to_owned()));
                }
            }
        }
    }

    /// Begins every recovery that the settings allow. Each ends at `done`.
    pub fn reroute(&mut self, cluster: &mut Arc<Cluster>, done: Timestamp) {
        let present: BTreeSet<_> = cluster.nodes.iter().map(|node| node.name.as_str()).collect();
        let returned: Vec<_> =
            self.stranded.extract_if(.., |(.., node)| present.contains(node.as_str())).collect();
        for (index, number, node) in returned {
            let index =
                Arc::make_mut(cluster).indices.iter_mut().find(|candidate| candidate.name == index);
            if let Some(primary) =
                index.and_then(|index| index.shards[number].copies.iter_mut().find(|c| c.primary))
            {
                primary.placement = Placement::Started(node);
            }
        }
        let mut targets = Targets::of(cluster, self);
        while let Some(Change(index, number, copy, placement)) = targets.next_change(cluster) {
            let index = &mut Arc::make_mut(cluster).indices[index];
            self.bytes_copied += index.shards[number].bytes.unwrap_or(0);
            self.recoveries.extend(
                incoming(&placement).map(|to| ((index.name.clone(), number, to.clone()), done)),
            );
            targets.note(&placement);
            index.shards[number].copies[copy].placement = placement;
        }
    }
}

/// Takes the shard off `node`, and says whether its last serving copy went with it.
pub(super) fn fail_copy(shard: &mut Shard, node: &str) -> bool {
    let Some(copy) = shard.copies.iter_mut().find(|copy| copy.nodes().any(|held| held == node))
    else {
        return false;
    };
    copy.placement = match &copy.placement {
        Placement::Relocating { from, to } if to == node => Placement::Started(from.clone()),
        _ => Placement::Unassigned,
    };
    if !copy.primary || copy.serves() {
        return false;
    }
    let heir = shard.copies.iter().position(|copy| copy.serves());
    for (position, copy) in shard.copies.iter_mut().enumerate() {
        copy.primary = heir.map_or(copy.primary, |heir| heir == position);
        if !copy.serves() {
            copy.placement = Placement::Unassigned;
        }
    }
    heir.is_none()
}

fn incoming(placement: &Placement) -> Option<&String> {
    match placement {
        Placement::Initializing(node) | Placement::Relocating { to: node, .. } => Some(node),
        _ => None,
    }
}

impl Targets {
    fn of(cluster: &Cluster, allocator: &Allocator) -> Self {
        let excluded = list(in_force(&cluster.settings.excluded_names));
        let names = cluster.nodes.iter().map(|node| &node.name);
        let allowed =
            names.filter(|it| !excluded.contains(&&***it) && !allocator.closed.contains(*it));
        let awareness = cluster.settings.awareness.first_key_value();
        let zones: BTreeMap<_, _> = (cluster.nodes.iter())
            .filter_map(|it| Some((it.name.clone(), it.attributes.get(awareness?.0)?.clone())))
            .collect();
        let forced = awareness.into_iter().flat_map(|(_, forced)| forced);
        let mut targets = Self {
            nodes: allowed.map(|name| (name.clone(), Target::default())).collect(),
            zone_count: zones.values().chain(forced).collect::<BTreeSet<_>>().len().max(1),
            zones,
            moves_primaries: allocator.snapshot_end.is_none(),
        };
        for copy in cluster.copies() {
            if let Some(target) = copy.nodes().last().and_then(|node| targets.nodes.get_mut(node)) {
                target.copies += 1;
                target.incoming += usize::from(copy.at_rest().is_none());
            }
        }
        targets
    }

    fn note(&mut self, placement: &Placement) {
        if let Some(target) = incoming(placement).and_then(|node| self.nodes.get_mut(node)) {
            target.copies += 1;
            target.incoming += 1;
        }
        if let Placement::Relocating { from, .. } = placement {
            self.nodes.entry(from.clone()).and_modify(|source| source.copies -= 1);
        }
    }

    /// The emptiest node without a copy of `shard`, in a zone that has room for one when the copy
    /// on `from` has gone. If that node is busy, the copy waits for it.
    fn best_for(&self, shard: &Shard, from: Option<&str>) -> Option<(&String, &Target)> {
        let lacks =
            |node: &str| !shard.copies.iter().flat_map(|it| it.nodes()).any(|it| it == node);
        let zone_has_room = |node: &str| {
            let others = shard.copies.iter().filter_map(|copy| copy.nodes().last());
            let zone = self.zones.get(node);
            let in_zone = others.filter(|it| Some(*it) != from && self.zones.get(*it) == zone);
            in_zone.count() < shard.copies.len().div_ceil(self.zone_count)
        };
        let candidates = self.nodes.iter().filter(|(node, _)| lacks(node) && zone_has_room(node));
        let emptiest = candidates.min_by_key(|(_, it)| (it.copies, it.incoming));
        emptiest.filter(|(_, target)| target.incoming < RECOVERIES_PER_NODE)
    }

    fn next_change(&self, cluster: &Cluster) -> Option<Change> {
        let rebalances = !in_force(&cluster.settings.rebalance).eq_ignore_ascii_case("none")
            && cluster.copies().all(|copy| copy.serves());
        let fewest = self.nodes.values().map(|target| target.copies).min()?;
        let new_place = |shard: &Shard, copy: &ShardCopy| match &copy.placement {
            Placement::Unassigned if shard.copies.iter().any(|copy| copy.serves()) => {
                Some(Placement::Initializing(self.best_for(shard, None)?.0.clone()))
            }
            Placement::Started(from) if self.moves_primaries || !copy.primary => {
                // A node that is no target is excluded.
                let relieves = |copies| {
                    self.nodes
                        .get(from)
                        .is_none_or(|source| rebalances && source.copies > copies + 1)
                };
                let (to, target) = relieves(fewest).then(|| self.best_for(shard, Some(from)))??;
                relieves(target.copies)
                    .then(|| Placement::Relocating { from: from.clone(), to: to.clone() })
            }
            _ => None,
        };
        let mut movable = cluster
            .indices
            .iter()
            .enumerate()
            .filter(|(_, it)| it.allocation.as_deref().is_none_or(|v| v == "all"));
        movable.find_map(|(position, index)| {
            index.shards.iter().enumerate().find_map(|(number, shard)| {
                let mut copies = shard.copies.iter().enumerate();
                copies.find_map(|(at, copy)| {
                    Some(Change(position, number, at, new_place(shard, copy)?))
                })
            })
        })
    }
}
