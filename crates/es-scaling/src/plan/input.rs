//! A snapshot as the policy sees it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::members::{Member, Members, joined};
use crate::{
    CpuSample, CpuSource, DataSet, Index, Nodes, PodCpu, Replicas, Situation,
    policy::{Demand, DiskUse, Size},
    snapshot::{self, Snapshot},
    text::count,
};

pub(super) struct PlanInput<'a> {
    pub config: &'a DataSet,
    pub snapshot: &'a Snapshot,
    pub members: Members<'a>,
    pub situation: Situation,
    pub now: Timestamp,
}

impl<'a> PlanInput<'a> {
    pub fn of(config: &'a DataSet, snapshot: &'a Snapshot, now: Timestamp) -> Self {
        let members = if config.uses_kubernetes() {
            Members::of_stateful_sets(&snapshot.sets().collect::<Vec<_>>(), &snapshot.cluster)
        } else {
            Members::named(config.nodes.as_deref().unwrap_or_default(), &snapshot.cluster)
        };
        let indices = snapshot.cluster.indices.iter();
        let indices = indices.filter_map(|index| counted(index, &members, snapshot)).collect();
        let mut situation = Situation::new(Nodes(members.count()), indices);
        situation.floor = snapshot.requests.floor(now);
        situation.awaits_loads = snapshot.measurements.awaits_loads;
        situation.rejected_searches_percent = snapshot.measurements.rejected_searches_percent;
        situation.signals.clone_from(&snapshot.measurements.signals);
        situation.disk = disk_use(&members, &situation.indices);
        let disks = joined(members.all()).filter_map(|node| node.disk);
        situation.disk_used_percent =
            disks.map(|disk| disk.used_percent_with(0)).max_by(f64::total_cmp);
        Self { config, snapshot, members, situation, now }
    }

    /// The one index behind `mainIndexAlias`.
    pub fn main_index(&self) -> Option<&str> {
        let alias = self.config.scaling.main_index_alias.as_ref()?;
        let mut behind =
            self.snapshot.cluster.indices.iter().filter(|index| index.aliases.contains(alias));
        behind.next().filter(|_| behind.next().is_none()).map(|index| index.name.as_str())
    }

    /// A node outside the data set that has a copy of an index which also has one inside.
    pub fn outside_holder<'i>(&self, index: &'i snapshot::Index) -> Option<&'i str> {
        let nodes = || index.copies().flat_map(|copy| copy.nodes());
        let is_inside = nodes().any(|node| self.members.includes(node));
        nodes().find(|node| is_inside && !self.members.includes(node))
    }

    pub fn sample(&self, members: &[Member]) -> CpuSample {
        CpuSample::of(members.iter().filter_map(|member| self.cpu(member)), self.now)
    }

    /// The sample that `staying` would give if they shared the whole load. A sum holds at
    /// any point of a drain, while a median would take empty nodes for busy ones, or the reverse.
    pub fn sample_on(&self, staying: &[Member]) -> CpuSample {
        let sample = self.sample(staying);
        let serving = count(joined(staying).count());
        let Some(median) = sample.percent().filter(|_| serving > 0) else { return sample };
        let all = self.members.all().iter().chain(&self.members.departing);
        let ready = all.filter_map(|member| self.cpu(member));
        let load: f64 =
            ready.map(|cpu| CpuSample::of([cpu], self.now).percent().unwrap_or(median)).sum();
        CpuSample::uniform(load / f64::from(serving), Nodes(serving))
    }

    /// Each node that has a CPU figure that counts, and that percentage.
    pub fn node_cpu(&self) -> impl Iterator<Item = (&'a str, f64)> {
        self.members.all().iter().filter_map(|member| {
            let percent = CpuSample::of([self.cpu(member)?], self.now).percent()?;
            Some((member.node?.name.as_str(), percent))
        })
    }

    /// The busiest node's CPU at this size.
    pub fn predicted_cpu(
        &self,
        nodes: Nodes,
        replicas: &BTreeMap<String, Replicas>,
        cpu: CpuSample,
    ) -> Option<f64> {
        let demand = Demand::of(&self.situation, cpu.known_total())?;
        let after = |it: &Index| replicas.get(&it.name).map_or(it.replicas, |to| *to);
        let replicas = self.situation.indices.iter().map(after).collect();
        Some(100.0 * demand.busiest(&Size { nodes, replicas }))
    }

    /// `None` for a pod that is not ready.
    fn cpu(&self, member: &Member) -> Option<PodCpu> {
        let since = if self.config.uses_kubernetes() {
            Some(member.pod?.ready_since?)
        } else {
            member.node?.started
        };
        if since.is_some_and(|since| {
            self.now < self.config.effective_warm_up().after(since.min(self.now))
        }) {
            return Some(PodCpu::WarmingUp);
        }
        let figure = match self.config.effective_cpu_source() {
            CpuSource::MetricsApi => member.pod.and_then(|pod| pod.cpu),
            CpuSource::Elasticsearch => member.node.and_then(|node| node.cpu),
        };
        Some(figure.map_or(PodCpu::Unknown, |figure| PodCpu::Measured {
            percent: figure.percent,
            at: figure.at,
        }))
    }
}

/// The index as the policy counts it, if it has a shard on the data set.
fn counted(index: &snapshot::Index, members: &Members, snapshot: &Snapshot) -> Option<Index> {
    let mut inside = 0;
    let mut elsewhere = false;
    for copy in index.copies() {
        inside += u32::from(copy.nodes().any(|node| members.includes(node)));
        elsewhere |= copy.nodes().any(|node| !members.includes(node));
    }
    let mut counted = Index::new(&index.name, count(index.shards.len()), Replicas(index.replicas));
    counted.aliases.clone_from(&index.aliases);
    counted.is_ordinary = !index.auxiliary;
    counted.on_every_node = index.expands_to_all;
    counted.replica_rule = snapshot.cluster.settings.replica_rule(index);
    let load = snapshot.measurements.index_loads.get(&index.name);
    counted.search_load = load.map(|load| load.search);
    counted.indexing_load = load.map(|load| load.indexing);
    let sizes: Option<Vec<u64>> = index.shards.iter().map(|shard| shard.bytes).collect();
    let mean = |sizes: Vec<u64>| sizes.iter().map(|size| size / sizes.len() as u64).sum();
    let measured = snapshot.measurements.shard_bytes.get(&index.name).copied();
    counted.shard_bytes = measured.or(sizes.map(mean));
    (inside > 0).then(|| {
        if index.keeps_replicas || elsewhere { counted.keeping_replicas(inside) } else { counted }
    })
}

/// Where no shard's size is known, shards are taken to be all that is on the disks.
fn disk_use(members: &Members, indices: &[Index]) -> Option<DiskUse> {
    let disks: Vec<_> = joined(members.all()).filter_map(|node| node.disk).collect();
    if disks.is_empty() {
        return None;
    }
    let nodes = joined(members.all()).count() as f64;
    let mean =
        |of: fn(&snapshot::Disk) -> f64| disks.iter().map(of).sum::<f64>() / disks.len() as f64;
    let used = nodes * mean(|disk| disk.used_percent_with(0));
    let bytes = |it: &Index| Some(it.shard_bytes? as f64 * it.shards_at(it.replicas) as f64);
    let bytes = indices.iter().filter_map(bytes).reduce(|a, b| a + b);
    let shards = bytes.map_or(used, |it| used.min(100.0 * it / mean(|it| it.total_bytes as f64)));
    Some(DiskUse { shards, other: (used - shards) / nodes })
}
