use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Settings;

/// A search cluster's nodes, shards and allocation settings.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Cluster {
    /// Every node that has joined.
    pub nodes: Vec<Node>,
    /// Every index, hidden and closed ones too.
    pub indices: Vec<Index>,
    /// What steers allocation.
    pub settings: Settings,
}

/// A node that has joined its cluster.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// `node.name`. In a StatefulSet it is the pod's name, with or without a domain.
    pub name: String,
    /// Whether it has a data role.
    pub holds_data: bool,
    /// Whether it votes in the election of a master.
    pub master_eligible: bool,
    /// Its roles, for data tiers.
    pub roles: Vec<String>,
    /// Custom attributes, and `_id`, `_ip` and `_host`.
    pub attributes: BTreeMap<String, String>,
    /// Its data disk, if known.
    pub disk: Option<Disk>,
    /// `process.cpu.percent`, if known.
    pub cpu: Option<CpuFigure>,
    /// When its JVM started, if known.
    pub started: Option<Timestamp>,
}

/// A node's data disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Disk {
    /// Its size.
    pub total_bytes: u64,
    /// What the node can still write.
    pub available_bytes: u64,
}

/// One reading of CPU use.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CpuFigure {
    /// It may pass 100, where a pod uses more than it requests.
    pub percent: f64,
    /// When it was measured.
    pub at: Timestamp,
}

/// An index and where its shards are.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Index {
    /// Its name.
    pub name: String,
    /// `number_of_replicas`.
    pub replicas: u32,
    /// The aliases that point at it.
    pub aliases: Vec<String>,
    /// Whether its replica count is not ours to change: it is a system index, expands by itself, is
    /// closed or is read-only.
    pub keeps_replicas: bool,
    /// The lower end of `auto_expand_replicas`, if set.
    pub least_expanded_replicas: Option<u32>,
    /// `index.routing.allocation.enable`, if set.
    pub allocation: Option<String>,
    /// `index.routing.allocation.total_shards_per_node`, if set.
    pub shards_per_node: Option<u32>,
    /// The nodes that it may use.
    pub filters: NodeFilters,
    /// Its shards, by number.
    pub shards: Vec<Shard>,
}

/// Allocation filters: for each attribute, comma-separated values in which `*` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct NodeFilters {
    /// A node must match every one.
    pub require: BTreeMap<String, String>,
    /// A node must match one, if there are any.
    pub include: BTreeMap<String, String>,
    /// A node must match none.
    pub exclude: BTreeMap<String, String>,
    /// `_tier_preference`: data tiers, best first.
    pub tiers: Vec<String>,
}

/// One shard of an index.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Shard {
    /// The size of its largest copy, if known.
    pub bytes: Option<u64>,
    /// Its primary and its replicas.
    pub copies: Vec<ShardCopy>,
}

/// A primary or a replica.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShardCopy {
    /// Whether it is the primary.
    pub primary: bool,
    /// Where it is.
    pub placement: Placement,
}

/// Where a copy is, by node name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// On no node.
    Unassigned,
    /// Being built on this node.
    Initializing(String),
    /// Serving on this node.
    Started(String),
    /// Serving on one node while it is copied to another.
    Relocating {
        /// Where it serves.
        from: String,
        /// Where it goes.
        to: String,
    },
}

impl Cluster {
    pub(crate) fn copies(&self) -> impl Iterator<Item = &ShardCopy> {
        self.indices.iter().flat_map(Index::copies)
    }
}

impl Node {
    /// A data node that is not master-eligible, of which nothing else is known.
    pub fn data(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            holds_data: true,
            roles: vec!["data".to_owned()],
            ..Self::default()
        }
    }

    pub(crate) fn attribute(&self, key: &str) -> Option<&str> {
        match key {
            "_name" | "name" => Some(&self.name),
            "_host_ip" | "_publish_ip" => self.attribute("_ip"),
            _ => self.attributes.get(key).map(String::as_str),
        }
    }
}

impl Disk {
    /// A disk of `total_bytes`, of which `available_bytes` are free.
    pub fn new(total_bytes: u64, available_bytes: u64) -> Self {
        Self { total_bytes, available_bytes: available_bytes.min(total_bytes) }
    }

    /// How full it would be with `more_bytes` on it.
    pub(crate) fn used_percent_with(self, more_bytes: u64) -> f64 {
        let used = self.total_bytes.saturating_sub(self.available_bytes).saturating_add(more_bytes);
        100.0 * used as f64 / self.total_bytes.max(1) as f64
    }
}

impl CpuFigure {
    /// A reading taken at `at`.
    pub fn new(percent: f64, at: Timestamp) -> Self {
        Self { percent, at }
    }
}

impl Index {
    /// An ordinary index. Its replica count is that of its first shard.
    pub fn new(name: impl Into<String>, shards: Vec<Shard>) -> Self {
        let copies = shards.first().map_or(0, |shard| crate::count(shard.copies.len()));
        Self { name: name.into(), replicas: copies.saturating_sub(1), shards, ..Self::default() }
    }

    pub(crate) fn copies(&self) -> impl Iterator<Item = &ShardCopy> {
        self.shards.iter().flat_map(|shard| &shard.copies)
    }
}

impl Shard {
    /// A shard that serves on each of `nodes`, with its primary on the first.
    pub fn started_on<N: Into<String>>(nodes: impl IntoIterator<Item = N>, bytes: u64) -> Self {
        let copy =
            |(at, node): (usize, N)| ShardCopy::new(at == 0, Placement::Started(node.into()));
        Self { bytes: Some(bytes), copies: nodes.into_iter().enumerate().map(copy).collect() }
    }
}

impl ShardCopy {
    /// A primary or a replica in this place.
    pub fn new(primary: bool, placement: Placement) -> Self {
        Self { primary, placement }
    }

    /// The nodes that hold any of its data.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &str> {
        let nodes = match &self.placement {
            Placement::Unassigned => [None, None],
            Placement::Initializing(node) | Placement::Started(node) => [Some(node), None],
            Placement::Relocating { from, to } => [Some(from), Some(to)],
        };
        nodes.into_iter().flatten().map(String::as_str)
    }

    /// Its node, if it serves there and is going nowhere.
    pub(crate) fn at_rest(&self) -> Option<&str> {
        match &self.placement {
            Placement::Started(node) => Some(node),
            _ => None,
        }
    }

    pub(crate) fn serves(&self) -> bool {
        matches!(self.placement, Placement::Started(_) | Placement::Relocating { .. })
    }
}
