use std::{
    collections::{BTreeMap, HashSet},
    net::SocketAddr,
};

use serde::Deserialize;

use super::request::{BadReply, Reply};
use crate::{Cluster, Index, Node, Placement, Shard, ShardCopy};

/// The nodes and the place of every shard copy, from the master and of one instant.
#[derive(Debug, Deserialize)]
pub struct RoutingTable {
    nodes: BTreeMap<String, ListedNode>,
    #[serde(default)]
    routing_table: Indices,
}

#[derive(Debug, Deserialize)]
struct ListedNode {
    name: String,
    transport_address: Option<String>,
    #[serde(default)]
    attributes: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize)]
struct Indices {
    indices: BTreeMap<String, Shards>,
}

#[derive(Debug, Deserialize)]
struct Shards {
    shards: BTreeMap<u32, Vec<Routing>>,
}

#[derive(Debug, Deserialize)]
struct Routing {
    state: RoutingState,
    primary: bool,
    node: Option<String>,
    relocating_node: Option<String>,
    #[serde(default, rename = "searchOnly")]
    search_only: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum RoutingState {
    Unassigned,
    Initializing,
    Started,
    Relocating,
}

impl Reply for RoutingTable {
    const PATH: &str = "_cluster/state/nodes,routing_table";
    const QUERY: &[(&str, &str)] = &[(
        "filter_path",
        concat!(
            "nodes.*.name,nodes.*.attributes,nodes.*.transport_address,",
            "routing_table.indices.*.shards.*.state,routing_table.indices.*.shards.*.primary,",
            "routing_table.indices.*.shards.*.node,routing_table.indices.*.shards.*.searchOnly,",
            "routing_table.indices.*.shards.*.relocating_node",
        ),
    )];
}

impl RoutingTable {
    /// The cluster, with no roles, statistics or settings yet. Its indices are in order of name.
    pub fn into_cluster(self) -> Result<Cluster, BadReply> {
        let shard = |copies: Vec<Routing>| {
            let copies = copies.into_iter().map(|copy| copy.into_copy(&self.nodes));
            Ok(Shard { bytes: None, copies: copies.collect::<Result<_, _>>()? })
        };
        let mut indices = Vec::new();
        for (name, Shards { shards }) in self.routing_table.indices {
            let shards = shards.into_values().map(shard).collect::<Result<_, BadReply>>()?;
            indices.push(Index::new(name, shards));
        }
        let holders: HashSet<_> =
            indices.iter().flat_map(Index::copies).flat_map(ShardCopy::nodes).collect();
        let nodes = self.nodes.into_iter().map(|(id, listed)| {
            let ListedNode { name, transport_address, mut attributes } = listed;
            let address = transport_address.and_then(|text| text.parse::<SocketAddr>().ok());
            attributes.extend(address.map(|it| ("_ip".to_owned(), it.ip().to_string())));
            attributes.insert("_id".to_owned(), id);
            let holds_data = holders.contains(name.as_str());
            Node { name, holds_data, attributes, ..Node::default() }
        });
        Ok(Cluster { nodes: nodes.collect(), indices, ..Cluster::default() })
    }
}

impl Routing {
    fn into_copy(self, nodes: &BTreeMap<String, ListedNode>) -> Result<ShardCopy, BadReply> {
        let name = |id: Option<String>| match id.and_then(|id| nodes.get(&id)) {
            Some(node) => Ok(node.name.clone()),
            None => Err(BadReply::new("a shard is on a node that the cluster does not list")),
        };
        let placement = match self.state {
            RoutingState::Unassigned => Placement::Unassigned,
            RoutingState::Initializing => Placement::Initializing(name(self.node)?),
            RoutingState::Started => Placement::Started(name(self.node)?),
            RoutingState::Relocating => {
                Placement::Relocating { from: name(self.node)?, to: name(self.relocating_node)? }
            }
        };
        Ok(ShardCopy { primary: self.primary, placement, search_only: self.search_only })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(nodes: Value) -> Result<Cluster, BadReply> {
        let copies = json!([
            {"state": "RELOCATING", "primary": true, "node": "A", "relocating_node": "B"},
            {"state": "UNASSIGNED", "primary": false, "node": null, "relocating_node": null},
            {"state": "STARTED", "primary": false, "node": "B", "searchOnly": true},
        ]);
        let indices = json!({"products": {"shards": {"0": copies}}});
        let reply = json!({"nodes": nodes, "routing_table": {"indices": indices}});
        serde_json::from_value::<RoutingTable>(reply).unwrap().into_cluster()
    }

    #[test]
    fn copies_are_placed_by_node_name_and_search_replicas_are_no_replicas() {
        let a = json!({"name": "a", "transport_address": "[::1]:9300"});
        let cluster = read(json!({"A": a, "B": {"name": "b"}})).unwrap();
        let index = &cluster.indices[0];
        let moving = Placement::Relocating { from: "a".into(), to: "b".into() };
        assert_eq!(index.shards[0].copies[0].placement, moving);
        assert_eq!(index.replicas, 1);
        assert_eq!(cluster.nodes[0].attribute("_ip"), Some("::1"));
    }

    #[test]
    fn a_hollow_reply_is_not_taken_for_an_empty_cluster() {
        assert!(serde_json::from_str::<RoutingTable>("{}").is_err());
        assert!(read(json!({})).is_err());
    }
}
