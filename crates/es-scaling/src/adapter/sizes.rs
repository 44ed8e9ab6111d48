//! How large a cluster's shards are.

use std::collections::HashMap;

use leadsman_clients::{Error, search::SearchClient};
use serde::Deserialize;

use super::cluster::{Reads, json};
use crate::snapshot::Cluster;

/// Unlike `_cat/shards`, this covers hidden and closed indices on every version.
const QUERY: &[(&str, &str)] = &[
    ("level", "shards"),
    ("expand_wildcards", "all"),
    ("forbid_closed_indices", "false"),
    ("filter_path", "indices.*.shards.*.routing.node,indices.*.shards.*.store.size_in_bytes"),
];

#[derive(Deserialize)]
struct Sizes {
    #[serde(default)]
    indices: HashMap<String, IndexSizes>,
}

#[derive(Deserialize)]
struct IndexSizes {
    shards: HashMap<u32, Vec<CopySize>>,
}

#[derive(Deserialize)]
struct CopySize {
    routing: Routing,
    store: Option<Store>,
}

#[derive(Deserialize)]
struct Routing {
    node: String,
}

#[derive(Deserialize)]
struct Store {
    size_in_bytes: u64,
}

/// Fills in the shards' sizes. That costs the cluster more than the rest of a look and waits for
/// every node, so call it only when a plan is held back by
/// [`Obstacle::ShardSizeUnknown`](crate::Obstacle::ShardSizeUnknown), and plan again.
pub async fn add_shard_sizes(client: &SearchClient, cluster: &mut Cluster) -> Result<(), Error> {
    measure(client, cluster).await
}

pub(super) async fn measure(client: &impl Reads, cluster: &mut Cluster) -> Result<(), Error> {
    json::<Sizes>(client, "_stats/store", QUERY).await.map(|sizes| sizes.fill_in(cluster))
}

impl Sizes {
    fn fill_in(&self, cluster: &mut Cluster) {
        let unexplained = self.unexplained_bytes(cluster);
        for index in &mut cluster.indices {
            let sizes = self.indices.get(&index.name);
            // Elasticsearch withholds the statistics of its own indices from most users.
            let is_withheld = sizes.is_none() && index.name.starts_with('.');
            for (number, shard) in (0..).zip(&mut index.shards) {
                shard.bytes = if is_withheld {
                    shard
                        .copies
                        .iter()
                        .filter_map(|copy| unexplained.get(copy.at_rest()?).copied())
                        .min()
                } else {
                    let copies =
                        sizes.and_then(|sizes| sizes.shards.get(&number)).into_iter().flatten();
                    copies.filter_map(CopySize::bytes).max()
                };
            }
        }
    }

    /// By node name, the disk in use that no reported shard accounts for: no other shard there can
    /// be larger.
    fn unexplained_bytes(&self, cluster: &Cluster) -> HashMap<String, u64> {
        let mut reported: HashMap<&str, u64> = HashMap::new();
        for copy in self.indices.values().flat_map(|index| index.shards.values().flatten()) {
            let sum = reported.entry(&copy.routing.node).or_default();
            *sum = sum.saturating_add(copy.bytes().unwrap_or(0));
        }
        let nodes = cluster.nodes.iter().filter_map(|node| {
            let used =
                node.disk.map(|disk| disk.total_bytes.saturating_sub(disk.available_bytes))?;
            let explained = reported.get(node.attribute("_id")?).copied().unwrap_or(0);
            Some((node.name.clone(), used.saturating_sub(explained)))
        });
        nodes.collect()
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
    use crate::snapshot::{Disk, Index, Node, Shard};

    #[test]
    fn a_withheld_system_shard_is_bounded_by_its_disk_and_any_other_stays_unknown() {
        let mut node =
            Node { name: "a".to_owned(), disk: Some(Disk::new(100, 40)), ..Node::default() };
        node.attributes.insert("_id".to_owned(), "A".to_owned());
        let indices = ["products", ".security-7", "new"]
            .map(|name| Index::new(name, vec![Shard::started_on(["a"], 0)]));
        let mut cluster =
            Cluster { nodes: vec![node], indices: indices.into(), ..Cluster::default() };
        let copy = json!({"routing": {"node": "A"}, "store": {"size_in_bytes": 45}});
        let sizes: Sizes =
            serde_json::from_value(json!({"indices": {"products": {"shards": {"0": [copy]}}}}))
                .unwrap();
        sizes.fill_in(&mut cluster);
        let bytes: Vec<_> = cluster.indices.iter().map(|index| index.shards[0].bytes).collect();
        assert_eq!(bytes, [Some(45), Some(15), None]);
    }
}
