//! How full the disks would be at another size.

use super::{DiskUse, Nodes, Situation, size::Size};

/// A limit on the mean use of the disks.
#[derive(Clone, Copy)]
pub(super) struct DiskLimit<'a> {
    situation: &'a Situation,
    /// In percent of one disk for each unit of [`weight`].
    density: f64,
    /// What is left for shards on each node, in percent.
    room: f64,
}

impl<'a> DiskLimit<'a> {
    /// `None` if the disks are unknown, or would be above `percent` without any shard.
    pub fn of(situation: &'a Situation, percent: f64) -> Option<Self> {
        let disk = situation.disk_use()?;
        let present = weight(situation, situation.indices.iter().map(|it| it.replicas.copies()));
        let room = percent - disk.other;
        (room > 0.0 && present > 0.0).then(|| Self {
            situation,
            density: disk.shards / present,
            room,
        })
    }

    /// The fewest nodes that hold the shards of `size` within the limit.
    pub fn nodes_for(&self, size: &Size) -> Nodes {
        let weight = weight(self.situation, size.replicas.iter().map(|it| it.copies()));
        Nodes::at_least(self.density * weight / self.room)
    }
}

impl Situation {
    /// The same data set as it would be at `size`.
    pub(crate) fn at(&self, size: &Size) -> Self {
        let mut other = Self { nodes: size.nodes, ..self.clone() };
        other.indices.iter_mut().zip(&size.replicas).for_each(|(it, to)| it.replicas = *to);
        let weight = |it: &Self| weight(it, it.indices.iter().map(|it| it.replicas.copies()));
        if let Some(disk) = self.disk_use().filter(|_| weight(self) > 0.0) {
            let shards = disk.shards * weight(&other) / weight(self);
            let each = |shards: f64, nodes: Nodes| shards / f64::from(nodes.0.max(1));
            let change = each(shards, size.nodes) - each(disk.shards, self.nodes);
            other.disk = Some(DiskUse { shards, ..disk });
            other.disk_used_percent = self.disk_used_percent.map(|it| (it + change).max(0.0));
        }
        other
    }
}

/// The shards' bytes or, where those are unknown, their number.
fn weight(situation: &Situation, copies: impl Iterator<Item = u64>) -> f64 {
    let sized = situation.indices.iter().any(|index| index.shard_bytes.is_some());
    let each = situation.indices.iter().zip(copies).map(|(index, copies)| {
        let shards = index.fixed_shards.map_or(copies * u64::from(index.primaries), u64::from);
        shards as f64 * if sized { index.shard_bytes.unwrap_or(0) as f64 } else { 1.0 }
    });
    each.sum()
}
