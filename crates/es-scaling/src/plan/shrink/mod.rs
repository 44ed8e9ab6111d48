//! Whether a live cluster can bear a shrink, and which copies should go.

mod obstacle;
mod placement;
mod trim;

use std::collections::{BTreeMap, HashSet};

use self::placement::Targets;
pub use self::{obstacle::Obstacle, trim::Cancel};
pub(crate) use self::{placement::fitting_replicas, trim::surplus_copies};
use crate::{
    plan::members::{Member, Members, Split, joined},
    snapshot::{Cluster, Index, ShardCopy},
    text::count,
};

/// A shrink that is being considered.
pub(crate) struct Shrink<'a> {
    pub cluster: &'a Cluster,
    pub members: &'a Members<'a>,
    pub split: Split<'a>,
    /// The indices whose replica count changes.
    pub replicas: &'a BTreeMap<String, u32>,
    /// CPU use on the nodes that stay, once they bear the whole load.
    pub projected_cpu: Option<f64>,
    /// The CPU use that would call for nodes again.
    pub cpu_ceiling: f64,
}

impl<'a> Shrink<'a> {
    /// The first thing that stands in its way.
    pub fn check(&self) -> Result<(), Obstacle> {
        let Split { staying, leaving } = &self.split;
        if let Some(node) = joined(leaving).find(|node| node.master_eligible) {
            return Err(Obstacle::MasterEligible { node: node.name.clone() });
        }
        self.check_members(staying, leaving)?;
        self.check_shards()?;
        let leaving: HashSet<_> = joined(leaving).map(|node| node.name.as_str()).collect();
        if leaving.is_empty() {
            return Ok(());
        }
        // A node that gave no statistics gave no roles either.
        if let Some(node) = joined(self.members.all()).find(|node| node.disk.is_none()) {
            return Err(Obstacle::DiskUnknown { node: node.name.clone() });
        }
        self.check_cpu()?;
        let mut targets = Targets::without(self.cluster, &leaving);
        for index in &self.cluster.indices {
            if index.copies().flat_map(ShardCopy::nodes).any(|node| leaving.contains(node)) {
                targets.check(index, self.replicas_after(index))?;
            }
        }
        targets.check_total(|index| self.replicas_after(index))?;
        self.check_disks(staying, &leaving, &mut targets)
    }

    fn replicas_after(&self, index: &Index) -> u32 {
        self.replicas.get(&index.name).copied().unwrap_or(index.replicas)
    }

    /// Pods that never found a machine may be withdrawn, but no running node goes while another is
    /// missing.
    fn check_members(&self, staying: &[Member], leaving: &[Member]) -> Result<(), Obstacle> {
        if let Some(node) = self.members.departing.first() {
            return Err(Obstacle::NodeDeparting { node: node.name.clone() });
        }
        let unready = |member: &&Member| {
            member.node.is_some() && member.pod.is_some_and(|pod| pod.ready_since.is_none())
        };
        if let Some(member) = self.members.all().iter().find(unready) {
            return Err(Obstacle::PodNotReady { node: member.name.clone() });
        }
        let only_withdraws = !leaving.is_empty() && leaving.iter().all(Member::is_unscheduled);
        let missing = (staying.iter().find(|member| member.node.is_none() && !only_withdraws))
            .or_else(|| {
                leaving.iter().find(|member| member.node.is_none() && !member.is_unscheduled())
            });
        missing.map_or(Ok(()), |member| Err(Obstacle::NodeMissing { node: member.name.clone() }))
    }

    fn check_shards(&self) -> Result<(), Obstacle> {
        let copies = count(self.cluster.copies().filter(|copy| !copy.serves()).count());
        if copies > 0 {
            return Err(Obstacle::ClusterNotGreen { copies });
        }
        let ours = self
            .cluster
            .copies()
            .filter(|copy| copy.nodes().any(|node| self.members.includes(node)));
        let copies = count(ours.filter(|copy| copy.at_rest().is_none()).count());
        if copies > 0 {
            return Err(Obstacle::ShardsMoving { copies });
        }
        if restricts(self.cluster.settings.allocation.as_deref()) {
            return Err(Obstacle::AllocationRestricted { index: None });
        }
        let is_ours = |index: &Index| {
            index.copies().flat_map(|copy| copy.nodes()).any(|n| self.members.includes(n))
        };
        match self
            .cluster
            .indices
            .iter()
            .find(|index| restricts(index.allocation.as_deref()) && is_ours(index))
        {
            Some(index) => Err(Obstacle::AllocationRestricted { index: Some(index.name.clone()) }),
            None => Ok(()),
        }
    }

    fn check_cpu(&self) -> Result<(), Obstacle> {
        let percent = self.projected_cpu.ok_or(Obstacle::CpuUnknown)?;
        if percent > self.cpu_ceiling {
            return Err(Obstacle::ProjectedCpu {
                nodes: count(self.split.staying.len()),
                percent,
                ceiling: self.cpu_ceiling,
            });
        }
        Ok(())
    }

    /// The cluster chooses where shards go, so each staying node needs room for an even share, and
    /// for the largest. Shards of withheld size together are at most the bytes that no other shard
    /// explains, so those count once for each leaving node.
    fn check_disks(
        &self,
        staying: &[Member],
        leaving: &HashSet<&str>,
        targets: &mut Targets<'a>,
    ) -> Result<(), Obstacle> {
        let mut moving = 0u64;
        let mut largest = 0;
        let unexplained: BTreeMap<_, _> = joined(self.members.all())
            .filter_map(|node| Some((node.name.as_str(), node.unexplained_bytes?)))
            .collect();
        let mut with_withheld = HashSet::new();
        for index in &self.cluster.indices {
            let after = targets.copies(index, self.replicas_after(index));
            for shard in &index.shards {
                let is_leaving = |copy: &&ShardCopy| copy.nodes().any(|it| leaving.contains(it));
                let leaving_copies = shard.copies.iter().filter(is_leaving);
                let droppable = leaving_copies.clone().filter(|it| !it.primary && !it.search_only);
                let dropped = shard.writable_copies().count().saturating_sub(after);
                let moves = leaving_copies.count() - droppable.count().min(dropped);
                if moves > 0 && index.sizes_withheld {
                    let holders = || shard.copies.iter().filter_map(|copy| copy.at_rest());
                    let bound = holders().filter_map(|node| unexplained.get(node)).min();
                    largest = largest.max(bound.copied().unwrap_or(0));
                    with_withheld.extend(holders().filter(|node| leaving.contains(node)));
                } else if moves > 0 {
                    let bytes = shard
                        .bytes
                        .ok_or_else(|| Obstacle::ShardSizeUnknown { index: index.name.clone() })?;
                    moving = moving.saturating_add(bytes.saturating_mul(moves as u64));
                    largest = largest.max(bytes);
                }
            }
        }
        let withheld = with_withheld.iter().filter_map(|node| unexplained.get(node).copied());
        moving = withheld.fold(moving, u64::saturating_add);
        let incoming_bytes = moving.div_ceil(staying.len().max(1) as u64).max(largest);
        for node in joined(staying) {
            let unknown = || Obstacle::DiskUnknown { node: node.name.clone() };
            let disk = node.disk.ok_or_else(unknown)?;
            let watermark =
                self.cluster.settings.low_watermark.percent_of(disk).ok_or_else(unknown)?;
            let percent = disk.used_percent_with(incoming_bytes);
            if percent > watermark {
                return Err(Obstacle::ProjectedDisk {
                    node: node.name.clone(),
                    incoming_bytes,
                    percent,
                    watermark,
                });
            }
        }
        Ok(())
    }
}

fn restricts(allocation: Option<&str>) -> bool {
    allocation.is_some_and(|value| !value.eq_ignore_ascii_case("all"))
}
