use crate::{
    index::{Index, ShardCopy},
    node::Node,
    settings::Settings,
};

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

impl Cluster {
    /// Every copy of every shard.
    pub fn copies(&self) -> impl Iterator<Item = &ShardCopy> {
        self.indices.iter().flat_map(Index::copies)
    }

    /// The name of each shard, such as `products[3]`, in the order of `indices`.
    pub fn shard_names(&self) -> impl Iterator<Item = String> {
        self.indices.iter().flat_map(|index| {
            (0..index.shards.len()).map(|number| format!("{}[{number}]", index.name))
        })
    }
}
