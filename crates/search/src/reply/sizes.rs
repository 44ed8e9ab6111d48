use std::collections::HashMap;

use serde::Deserialize;

use super::request::Reply;
use crate::Cluster;

/// How large the shards are. It waits for every node, and costs the cluster more than the rest.
#[derive(Clone, Debug, Deserialize)]
pub struct ShardSizes {
    #[serde(default)]
    indices: HashMap<String, IndexSizes>,
}

#[derive(Clone, Debug, Deserialize)]
struct IndexSizes {
    shards: HashMap<u32, Vec<CopySize>>,
}

#[derive(Clone, Debug, Deserialize)]
struct CopySize {
    routing: Routing,
    store: Option<Store>,
}

#[derive(Clone, Debug, Deserialize)]
struct Routing {
    node: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Store {
    size_in_bytes: u64,
}

impl Reply for ShardSizes {
    // Unlike `_cat/shards`, this covers hidden and closed indices on every version.
    const PATH: &str = "_stats/store";
    const QUERY: &[(&str, &str)] = &[
        ("level", "shards"),
        ("expand_wildcards", "all"),
        ("forbid_closed_indices", "false"),
        ("filter_path", "indices.*.shards.*.routing.node,indices.*.shards.*.store.size_in_bytes"),
    ];
}

impl ShardSizes {
    /// Gives each shard its size, and each node the bytes that those sizes do not explain.
    pub fn add_to(&self, cluster: &mut Cluster) {
        for index in &mut cluster.indices {
            let sizes = self.indices.get(&index.name);
            // Elasticsearch withholds the statistics of its own indices from most users.
            index.sizes_withheld = sizes.is_none() && index.name.starts_with('.');
            for (number, shard) in (0..).zip(&mut index.shards) {
                let copies = sizes.and_then(|sizes| sizes.shards.get(&number));
                shard.bytes = copies.into_iter().flatten().filter_map(CopySize::bytes).max();
            }
        }
        let mut reported: HashMap<&str, u64> = HashMap::new();
        for copy in self.indices.values().flat_map(|index| index.shards.values().flatten()) {
            let sum = reported.entry(&copy.routing.node).or_default();
            *sum = sum.saturating_add(copy.bytes().unwrap_or(0));
        }
        for node in &mut cluster.nodes {
            let explained = node.attribute("_id").and_then(|id| reported.get(id)).unwrap_or(&0);
            let used = node.disk.map(|disk| disk.total_bytes.saturating_sub(disk.available_bytes));
            node.unexplained_bytes = used.map(|used| used.saturating_sub(*explained));
        }
    }
}

impl CopySize {
    fn bytes(&self) -> Option<u64> {
        self.store.as_ref().map(|store| store.size_in_bytes)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Disk, Index, Node, Shard};

    #[test]
    fn only_a_system_index_counts_as_withheld_and_its_node_bounds_its_size() {
        let mut node = Node { disk: Some(Disk::new(100, 40)), ..Node::data("a") };
        node.attributes.insert("_id".to_owned(), "A".to_owned());
        let indices = ["products", ".security-7", "new"]
            .map(|name| Index::new(name, vec![Shard::started_on(["a"], 0)]));
        let mut cluster =
            Cluster { nodes: vec![node], indices: indices.into(), ..Cluster::default() };
        let copy = json!({"routing": {"node": "A"}, "store": {"size_in_bytes": 45}});
        let reply = json!({"indices": {"products": {"shards": {"0": [copy]}}}});
        serde_json::from_value::<ShardSizes>(reply).unwrap().add_to(&mut cluster);
        let sizes: Vec<_> =
            cluster.indices.iter().map(|it| (it.shards[0].bytes, it.sizes_withheld)).collect();
        assert_eq!(sizes, [(Some(45), false), (None, true), (None, false)]);
        assert_eq!(cluster.nodes[0].unexplained_bytes, Some(15));
    }
}
