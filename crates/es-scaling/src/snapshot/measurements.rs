use std::collections::{BTreeMap, HashMap};

/// What is known of a data set's load beside its nodes' CPU. A [`LoadMeter`](crate::LoadMeter)
/// gives all but `signals`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Measurements {
    /// The indices whose load is known, by name.
    pub index_loads: HashMap<String, IndexLoad>,
    /// Whether the first loads are still to come. Until then, load moves nothing.
    pub awaits_loads: bool,
    /// The mean size of one copy of one shard, by index.
    pub shard_bytes: HashMap<String, u64>,
    /// The share of searches that the nodes have lately rejected.
    pub rejected_searches_percent: Option<f64>,
    /// The value of each of `signals.prometheus` that has one.
    pub signals: BTreeMap<String, f64>,
}

/// What an index costs a data set, in fully busy nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct IndexLoad {
    /// Its searches, on all its copies together.
    pub search: f64,
    /// Its writes, on one copy of all its shards.
    pub indexing: f64,
}

impl IndexLoad {
    /// So many fully busy nodes in searches, and in writes for each copy.
    pub fn new(search: f64, indexing: f64) -> Self {
        Self { search, indexing }
    }
}
