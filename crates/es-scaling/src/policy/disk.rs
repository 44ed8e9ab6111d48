//! How full the disks would be at another size.

use super::{Nodes, Situation, size::Size};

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

/// The shards' bytes or, where those are unknown, their number.
fn weight(situation: &Situation, copies: impl Iterator<Item = u64>) -> f64 {
    let sized = situation.indices.iter().any(|index| index.shard_bytes.is_some());
    let each = situation.indices.iter().zip(copies).map(|(index, copies)| {
        let shards = index.fixed_shards.map_or(copies * u64::from(index.primaries), u64::from);
        shards as f64 * if sized { index.shard_bytes.unwrap_or(0) as f64 } else { 1.0 }
    });
    each.sum()
}
