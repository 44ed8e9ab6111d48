use crate::filters::NodeFilters;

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
    /// Whether its replica count is not ours to change: it is auxiliary, closed or read-only, or
    /// has search replicas.
    pub keeps_replicas: bool,
    /// Whether it is a system, hidden or auto-expanding index. A data stream's backing indices are
    /// hidden, but are not auxiliary.
    pub auxiliary: bool,
    /// Whether the cluster withholds its settings, as it does those of restricted indices.
    pub settings_withheld: bool,
    /// Whether the cluster withholds the sizes of its shards.
    pub sizes_withheld: bool,
    /// Whether `auto_expand_replicas` ends in `all`, which exempts it from allocation awareness.
    pub expands_to_all: bool,
    /// `index.write.wait_for_active_shards`, if it is a number.
    pub write_quorum: Option<u32>,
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
    /// Whether it is one of OpenSearch's search replicas, which can never become the primary.
    pub search_only: bool,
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

impl Index {
    /// An ordinary index. Its replica count is that of its first shard.
    pub fn new(name: impl Into<String>, shards: Vec<Shard>) -> Self {
        let copies = shards.first().map_or(0, |shard| shard.writable_copies().count());
        let replicas = copies.saturating_sub(1).try_into().unwrap_or(u32::MAX);
        Self { name: name.into(), replicas, shards, ..Self::default() }
    }

    /// Every copy of every shard.
    pub fn copies(&self) -> impl Iterator<Item = &ShardCopy> {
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

    /// The primary and the replicas that can take its place: all but search replicas.
    pub fn writable_copies(&self) -> impl Iterator<Item = &ShardCopy> {
        self.copies.iter().filter(|copy| !copy.search_only)
    }
}

impl ShardCopy {
    /// A primary or a replica in this place.
    pub fn new(primary: bool, placement: Placement) -> Self {
        Self { primary, placement, search_only: false }
    }

    /// The nodes that hold any of its data.
    pub fn nodes(&self) -> impl Iterator<Item = &str> {
        let nodes = match &self.placement {
            Placement::Unassigned => [None, None],
            Placement::Initializing(node) | Placement::Started(node) => [Some(node), None],
            Placement::Relocating { from, to } => [Some(from), Some(to)],
        };
        nodes.into_iter().flatten().map(String::as_str)
    }

    /// Its node, if it serves there and is going nowhere.
    pub fn at_rest(&self) -> Option<&str> {
        match &self.placement {
            Placement::Started(node) => Some(node),
            _ => None,
        }
    }

    /// The node where it serves, be it at rest or being moved.
    pub fn serving_on(&self) -> Option<&str> {
        match &self.placement {
            Placement::Started(node) | Placement::Relocating { from: node, .. } => Some(node),
            Placement::Unassigned | Placement::Initializing(_) => None,
        }
    }

    /// Whether it answers requests.
    pub fn serves(&self) -> bool {
        self.serving_on().is_some()
    }
}
