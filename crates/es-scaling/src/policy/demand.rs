//! What each index's load does to the busiest node.
//!
//! Loads are in fully busy nodes. Searches are shared among an index's copies, and every copy
//! repeats every write. The cluster balances shard counts and knows little of load, so one node may
//! hold the larger share of every busy index at once.

use super::{Index, Nodes, Replicas, Situation, size::Size};

/// So many indices are always taken at their worst. It is unlikely that dozens of light ones all
/// fall on the same node, so the rest count as evenly spread.
const BUSIEST_INDICES: usize = 5;
/// An index is busy whatever its rank if one of its shard copies takes this share of a node.
const HEAVY_COPY: f64 = 0.25;

/// A move must take this share off the busiest node to be worth its copying.
const WORTHWHILE: f64 = 0.01;

/// The load on a data set, by index.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Demand {
    pub busy: Vec<BusyIndex>,
    /// The light indices' load, and the work that belongs to no shard.
    pub even: f64,
}

/// An index whose placement decides which node is busiest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BusyIndex {
    /// Where it is among the situation's indices.
    pub position: usize,
    pub search: f64,
    pub indexing: f64,
    primaries: u64,
    copies: Copies,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Copies {
    ByReplicas,
    /// So many shard copies, whatever the replica count says.
    Fixed(u64),
    OnEveryNode,
}

impl BusyIndex {
    fn of(position: usize, index: &Index, search: f64, indexing: f64) -> Self {
        let copies = match index.fixed_shards {
            _ if index.on_every_node => Copies::OnEveryNode,
            Some(shards) => Copies::Fixed(shards.max(1).into()),
            None => Copies::ByReplicas,
        };
        Self { position, search, indexing, primaries: index.primaries.max(1).into(), copies }
    }

    /// The shard copies that find a node.
    fn shards(&self, nodes: Nodes, replicas: Replicas) -> u64 {
        match self.copies {
            Copies::ByReplicas => self.primaries * replicas.copies().min(nodes.count().max(1)),
            Copies::Fixed(shards) => shards,
            Copies::OnEveryNode => self.primaries * nodes.count().max(1),
        }
    }

    fn copy_cost(&self, shards: u64) -> f64 {
        self.search / shards as f64 + self.indexing / self.primaries as f64
    }

    /// What it costs the node that holds the most of it.
    pub fn worst(&self, nodes: Nodes, replicas: Replicas) -> f64 {
        let shards = self.shards(nodes, replicas);
        shards.div_ceil(nodes.count().max(1)) as f64 * self.copy_cost(shards)
    }

    /// What it costs all nodes together.
    fn total(&self, nodes: Nodes, replicas: Replicas) -> f64 {
        let shards = self.shards(nodes, replicas);
        shards as f64 * self.copy_cost(shards)
    }

    /// What one shard copy costs, by a measure that a change of replicas leaves as it is.
    fn weight(&self) -> f64 {
        self.copy_cost(2 * self.primaries)
    }
}

impl Demand {
    /// `None` if no index has a load. Of `cpu`, the CPU of all nodes together, what the indices do
    /// not explain is spread evenly.
    pub fn of(situation: &Situation, cpu: f64) -> Option<Self> {
        let own = |index: &Index| [index.search_load, index.indexing_load].map(sound);
        situation.has_loads().then(|| Self::with(situation, own, cpu))
    }

    /// As [`of`](Self::of), with each index's search and indexing load from `loads`.
    pub fn with(situation: &Situation, loads: impl Fn(&Index) -> [f64; 2], cpu: f64) -> Self {
        let loaded = situation.indices.iter().enumerate().filter_map(|(position, index)| {
            let [search, indexing] = loads(index);
            (search + indexing > 0.0).then(|| BusyIndex::of(position, index, search, indexing))
        });
        let mut busy: Vec<BusyIndex> = loaded.collect();
        busy.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        let total = |indices: &[BusyIndex]| -> f64 {
            let each =
                |it: &BusyIndex| it.total(situation.nodes, situation.indices[it.position].replicas);
            indices.iter().map(each).sum()
        };
        let unexplained = (cpu - total(&busy)).max(0.0);
        let count = busy.partition_point(|it| it.weight() >= HEAVY_COPY).max(BUSIEST_INDICES);
        let light = busy.split_off(count.min(busy.len()));
        Self { busy, even: unexplained + total(&light) }
    }

    /// A load that every node shares alike.
    pub fn even(load: f64) -> Self {
        Self { busy: Vec::new(), even: load }
    }

    pub fn times(&self, factor: f64) -> Self {
        let scaled = |it: &BusyIndex| BusyIndex {
            search: it.search * factor,
            indexing: it.indexing * factor,
            ..*it
        };
        Self { busy: self.busy.iter().map(scaled).collect(), even: self.even * factor }
    }

    /// The CPU of all nodes together.
    pub fn total(&self, size: &Size) -> f64 {
        let each = |it: &BusyIndex| it.total(size.nodes, size.replicas[it.position]);
        self.even + self.busy.iter().map(each).sum::<f64>()
    }

    /// The CPU of the busiest node, where 1 is all of it.
    pub fn busiest(&self, size: &Size) -> f64 {
        self.at_rank(size, 0)
    }

    /// The CPU of the node that has `rank` busier ones, when the same nodes hold the larger share
    /// of every index.
    pub fn at_rank(&self, size: &Size, rank: u64) -> f64 {
        let nodes = size.nodes.count().max(1);
        let each = |it: &BusyIndex| {
            let shards = it.shards(size.nodes, size.replicas[it.position]);
            (shards / nodes + u64::from(rank < shards % nodes)) as f64 * it.copy_cost(shards)
        };
        self.even / nodes as f64 + self.busy.iter().map(each).sum::<f64>()
    }

    /// Whether going from `from` to `to` takes load off the busiest node.
    pub fn is_relieved(&self, from: &Size, to: &Size) -> bool {
        self.busiest(to) < self.busiest(from) * (1.0 - WORTHWHILE)
    }

    /// The index that costs the busiest node the most.
    pub fn heaviest(&self, size: &Size) -> Option<&BusyIndex> {
        let cost = |it: &BusyIndex| it.worst(size.nodes, size.replicas[it.position]);
        self.busy.iter().max_by(|a, b| cost(a).total_cmp(&cost(b)))
    }
}

/// What is no load, such as NaN, counts for nothing.
pub(super) fn sound(load: Option<f64>) -> f64 {
    load.filter(|load| load.is_finite() && *load > 0.0).unwrap_or(0.0)
}

/// Whether `cpu` is at most `limit`. Both come from divisions, whose last digit must not cost a
/// node.
pub(crate) fn is_within(cpu: f64, limit: f64) -> bool {
    cpu * (1.0 - 1e-9) <= limit
}
