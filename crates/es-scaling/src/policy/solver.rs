//! The fewest nodes that keep the busiest one within a limit, and then the fewest changes of
//! replicas.
//!
//! On a given number of nodes, each index's cost to the busiest node depends on its own replicas
//! alone, and its lowest cost never rises with more nodes. So the nodes are found by bisection.

use super::{
    Nodes, Replicas,
    demand::{BusyIndex, Demand, is_within},
    disk::DiskLimit,
    layout::{Adjustment, Layout},
    rungs::Rungs,
    size::{MOST_NODES, Size},
};

/// Where the limit is out of reach, a size this near the best is as good.
const NEAR_ENOUGH: f64 = 1.03;
/// The node counts that are tried one by one where shard counts or disks, not CPU, set the size.
const TRIES: u32 = 32;

/// Which way replicas may go. One move only adds or only takes away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Changes {
    Any,
    Additions,
    Removals,
}

/// A search for a size.
#[derive(Clone, Copy)]
pub(crate) struct Solver<'a> {
    layout: &'a Layout<'a>,
    demand: &'a Demand,
    /// The busiest node's share of its CPU.
    limit: f64,
    changes: Changes,
    fewest: Nodes,
    most: Nodes,
    disk: Option<DiskLimit<'a>>,
}

impl<'a> Solver<'a> {
    /// Any size within the data set's bounds, for CPU at `percent` or below.
    pub fn new(layout: &'a Layout<'a>, demand: &'a Demand, percent: f64) -> Self {
        Self {
            layout,
            demand,
            limit: percent / 100.0,
            changes: Changes::Any,
            fewest: layout.scaling.clamp_nodes(1),
            most: layout.scaling.most_nodes().min(MOST_NODES),
            disk: None,
        }
    }

    pub fn changing(self, changes: Changes) -> Self {
        Self { changes, ..self }
    }

    pub fn at_least(self, nodes: Nodes) -> Self {
        Self { fewest: self.fewest.max(nodes).min(self.most), ..self }
    }

    pub fn at_most(self, nodes: Nodes) -> Self {
        Self { most: self.most.min(nodes).max(self.fewest), ..self }
    }

    /// With the disks at `percent` or below, too.
    pub fn filling_disks_to(self, percent: Option<f64>) -> Self {
        Self { disk: percent.and_then(|it| DiskLimit::of(self.layout.situation, it)), ..self }
    }

    /// The smallest size that is within the limit or, if none is, that comes as near as any.
    pub fn solve(&self) -> Size {
        if self.layout.main().is_some() {
            return self.among_rungs();
        }
        let lowest = self.lowest(self.fewest);
        let copies = self.layout.most_copies_after(self.lowering());
        let fewest = match self.changes {
            Changes::Additions => self.room_for(&lowest),
            _ => self.room_for(&lowest).max(Nodes::saturating(copies)),
        };
        let fewest = fewest.clamp(self.fewest, self.most);
        let most = self.useful_nodes().clamp(fewest, self.most);
        let spare_shards = self.layout.shards(lowest.replicas.iter().copied());
        let best = |nodes| self.best_cpu(nodes, &lowest, spare_shards);
        let goal = self.goal(best(most));

        let mut range = fewest.0..most.0;
        while !range.is_empty() {
            let middle = range.start + (range.end - range.start) / 2;
            if is_within(best(Nodes(middle)), goal) {
                range.end = middle;
            } else {
                range.start = middle + 1;
            }
        }
        let last = range.start.saturating_add(TRIES).min(self.most.0);
        let on = |nodes| self.on(Nodes(nodes), goal, &lowest, spare_shards);
        (range.start..=last).map(on).find(|size| self.has_room(size)).unwrap_or_else(|| {
            let mut size = on(last);
            size.nodes = self.room_for(&size).clamp(size.nodes, self.most);
            // Replicas that no allowed size has room for are not added.
            if !self.has_room(&size) {
                let present = self.layout.entries.iter().map(|entry| entry.index.replicas);
                size.replicas.iter_mut().zip(present).for_each(|(it, was)| *it = was.min(*it));
            }
            size
        })
    }

    /// The replicas that leave the busiest of `nodes` the least to do.
    pub fn best_on(&self, nodes: Nodes) -> Size {
        let lowest = self.lowest(nodes);
        let shards = self.layout.shards(lowest.replicas.iter().copied());
        self.on(nodes, self.best_cpu(nodes, &lowest, shards), &lowest, shards)
    }

    fn goal(&self, best: f64) -> f64 {
        if is_within(best, self.limit) { self.limit } else { best * NEAR_ENOUGH }
    }

    /// Under `mainIndexAlias` each node holds one shard, which leaves few sizes.
    fn among_rungs(&self) -> Size {
        let rungs = Rungs::of(self.layout);
        let allowed = rungs.all().iter().filter(|it| (self.fewest..=self.most).contains(&it.nodes));
        let sizes = allowed.map(|rung| match self.changes {
            Changes::Any => rung.size(self.layout),
            _ => rung.reached_from(self.layout),
        });
        let best = sizes.clone().map(|size| self.demand.busiest(&size)).fold(f64::MAX, f64::min);
        let mut enough = sizes.filter(|it| is_within(self.demand.busiest(it), self.goal(best)));
        enough.next().unwrap_or_else(|| self.layout.present())
    }

    fn lowering(&self) -> Adjustment {
        match self.changes {
            Changes::Additions => Adjustment::Keep,
            _ => Adjustment::AtMost(Replicas(0)),
        }
    }

    fn lowest(&self, nodes: Nodes) -> Size {
        self.layout.size(nodes, self.lowering())
    }

    /// Beyond this, every copy of a busy index could have a node, and the even load is slight.
    fn useful_nodes(&self) -> Nodes {
        let shards = self.demand.busy.iter().map(|busy| {
            let entry = &self.layout.entries[busy.position];
            entry.index.shards_at(entry.after(Adjustment::AtLeast(Replicas(u32::MAX))))
        });
        let for_even_load = Nodes::at_least(2.0 * self.demand.even / self.limit);
        let holding_a_shard = self.layout.shards_after(Adjustment::AtLeast(Replicas(u32::MAX)));
        Nodes::saturating(shards.max().unwrap_or(0))
            .max(for_even_load.min(Nodes::saturating(holding_a_shard)))
    }

    /// The fewest nodes that `maxShardsPerNode` and the disks allow.
    fn room_for(&self, size: &Size) -> Nodes {
        let shards = self.layout.shards(size.replicas.iter().copied());
        let by_count = shards.div_ceil(self.layout.scaling.max_shards_per_node.max(1).into());
        let by_disk = self.disk.map(|disk| disk.nodes_for(size)).unwrap_or_default();
        Nodes::saturating(by_count).max(by_disk)
    }

    fn has_room(&self, size: &Size) -> bool {
        self.room_for(size) <= size.nodes
    }

    /// The replica counts that an index may have on `nodes`, in rising order. `shards` are those of
    /// all indices at `lowest`.
    fn choices(&self, position: usize, nodes: Nodes, lowest: &Size, shards: u64) -> Vec<Replicas> {
        let entry = &self.layout.entries[position];
        let present = entry.index.replicas;
        let least = lowest.replicas[position];
        let room = (u64::from(self.layout.scaling.max_shards_per_node) * nodes.count())
            .saturating_sub(shards);
        let fits = |count: &Replicas| {
            count.copies() <= nodes.count()
                && entry.index.shards_at(*count) - entry.index.shards_at(least) <= room
        };
        let counts = entry.bounds.iter().flat_map(|bounds| bounds.counts()).chain([present]);
        let above = counts
            .filter(|it| *it > least && (self.changes != Changes::Removals || *it <= present));
        let mut choices: Vec<Replicas> = [least].into_iter().chain(above.filter(fits)).collect();
        choices.sort_unstable();
        choices
    }

    fn best_cpu(&self, nodes: Nodes, lowest: &Size, shards: u64) -> f64 {
        let each = self.demand.busy.iter().map(|busy| {
            let choices = self.choices(busy.position, nodes, lowest, shards);
            busy.worst(nodes, cheapest(busy, nodes, &choices))
        });
        self.demand.even / f64::from(nodes.0) + each.sum::<f64>()
    }

    /// The fewest changes that bring the busiest of `nodes` to `goal`. An index that changes gets
    /// the fewest replicas that do.
    fn on(&self, nodes: Nodes, goal: f64, lowest: &Size, shards: u64) -> Size {
        let mut size = self.layout.size(nodes, Adjustment::Keep);
        let choices = |position| self.choices(position, nodes, lowest, shards);
        for (position, replicas) in size.replicas.iter_mut().enumerate() {
            if replicas.copies() > nodes.count() {
                *replicas = choices(position).pop().unwrap_or(*replicas);
            }
        }
        let mut gains: Vec<(f64, &BusyIndex, Replicas)> = Vec::new();
        for busy in &self.demand.busy {
            let best = cheapest(busy, nodes, &choices(busy.position));
            let now = size.replicas[busy.position];
            gains.push((busy.worst(nodes, now) - busy.worst(nodes, best), busy, best));
        }
        // An index that has to change anyway costs no further change.
        let has_changed = |size: &Size, position: usize| {
            size.replicas[position] != self.layout.entries[position].index.replicas
        };
        gains.sort_by(|a, b| {
            let changed = |busy: &BusyIndex| has_changed(&size, busy.position);
            changed(b.1).cmp(&changed(a.1)).then(b.0.total_cmp(&a.0))
        });
        let mut cpu = self.demand.busiest(&size);
        for &(gain, busy, best) in &gains {
            if !is_within(cpu, goal) && gain > 1e-12 {
                size.replicas[busy.position] = best;
                cpu -= gain;
            }
        }
        let mut lower = |size: &mut Size, busy: &BusyIndex| {
            let others = cpu - busy.worst(nodes, size.replicas[busy.position]);
            let enough = |it: &Replicas| is_within(others + busy.worst(nodes, *it), goal);
            if let Some(fewest) = choices(busy.position).into_iter().find(enough) {
                size.replicas[busy.position] = fewest;
                cpu = others + busy.worst(nodes, fewest);
            }
        };
        for (_, busy, _) in gains.iter().rev() {
            if has_changed(&size, busy.position) {
                lower(&mut size, busy);
            }
        }
        if !self.has_room(&size) {
            let busy: Vec<Replicas> = gains.iter().map(|it| size.replicas[it.1.position]).collect();
            size.replicas.clone_from(&lowest.replicas);
            gains.iter().zip(busy).for_each(|(it, kept)| size.replicas[it.1.position] = kept);
            gains.iter().for_each(|(_, busy, _)| lower(&mut size, busy));
        }
        size
    }
}

/// The fewest replicas among those that cost the busiest node the least.
fn cheapest(busy: &BusyIndex, nodes: Nodes, choices: &[Replicas]) -> Replicas {
    let least = choices.iter().map(|it| busy.worst(nodes, *it)).fold(f64::MAX, f64::min);
    *choices.iter().find(|it| is_within(busy.worst(nodes, **it), least)).unwrap_or(&choices[0])
}
