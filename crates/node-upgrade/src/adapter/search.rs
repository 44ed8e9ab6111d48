use std::collections::{BTreeMap, HashMap};

use leadsman_clients::{Error, search::SearchClient};
use leadsman_control::Selector;
use serde::Deserialize;

use crate::snapshot::{Member, SearchView, Shard};

/// A search cluster to protect: where to ask it, and which pods are its nodes.
#[derive(Clone, Debug)]
pub struct SearchSource {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) selector: Selector,
    client: SearchClient,
}

#[derive(Deserialize)]
struct Health {
    status: String,
}

#[derive(Deserialize)]
struct ListedNode {
    id: String,
    name: String,
    ip: Option<String>,
    #[serde(rename = "node.role")]
    roles: String,
}

/// The cluster's name is asked for so that a cluster without indices can be told from an empty
/// reply.
#[derive(Deserialize)]
struct ClusterState {
    #[serde(rename = "cluster_name")]
    _name: String,
    #[serde(default)]
    routing_table: RoutingTable,
}

#[derive(Default, Deserialize)]
struct RoutingTable {
    indices: BTreeMap<String, Index>,
}

#[derive(Deserialize)]
struct Index {
    shards: BTreeMap<String, Vec<ShardCopy>>,
}

#[derive(Deserialize)]
struct ShardCopy {
    state: String,
    node: Option<String>,
    /// OpenSearch's search replicas can never become primaries.
    #[serde(default, rename = "searchOnly")]
    search_only: bool,
}

impl SearchSource {
    /// The cluster `name`, whose pods are those in `namespace` that match `selector`.
    pub fn new(
        name: impl Into<String>,
        client: SearchClient,
        namespace: impl Into<String>,
        selector: Selector,
    ) -> Self {
        Self { name: name.into(), namespace: namespace.into(), selector, client }
    }

    pub(super) async fn view(&self) -> Result<SearchView, Error> {
        let columns = [("format", "json"), ("full_id", "true"), ("h", "id,name,ip,node.role")];
        let copies =
            "cluster_name,routing_table.**.state,routing_table.**.node,routing_table.**.searchOnly";
        let copies = [("filter_path", copies)];
        let (health, nodes, state) = futures::try_join!(
            self.client.get_json("/_cluster/health", &[("filter_path", "status")]),
            self.client.get_json("/_cat/nodes", &columns),
            self.client.get_json("/_cluster/state/routing_table", &copies),
        )?;
        Ok(view(&health, nodes, state))
    }
}

fn view(health: &Health, nodes: Vec<ListedNode>, state: ClusterState) -> SearchView {
    let positions: HashMap<_, _> =
        nodes.iter().enumerate().map(|(position, node)| (node.id.as_str(), position)).collect();
    let mut view = SearchView { green: health.status == "green", ..SearchView::default() };
    for (index, Index { shards }) in state.routing_table.indices {
        for (number, mut all) in shards {
            all.retain(|copy| !copy.search_only);
            let working =
                all.iter().filter(|copy| matches!(copy.state.as_str(), "STARTED" | "RELOCATING"));
            let copies: Vec<_> =
                working.filter_map(|copy| positions.get(copy.node.as_deref()?).copied()).collect();
            // The three replies are not of one instant, so each has to agree that all is well.
            view.green &= copies.len() == all.len();
            view.shards.push(Shard { name: format!("{index}[{number}]"), copies });
        }
    }
    let member = |node: ListedNode| Member {
        name: node.name,
        address: node.ip.and_then(|address| address.parse().ok()),
        master_eligible: node.roles.contains('m'),
    };
    view.members = nodes.into_iter().map(member).collect();
    view
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_working_copies_on_listed_nodes_count() {
        let node = |id: &str, roles: &str| json!({"id": id, "name": id, "ip": "10.0.0.1", "node.role": roles});
        let copy = |state: &str, node: &str| json!({"state": state, "node": node});
        let shards = json!({
            "0": [copy("RELOCATING", "b"), copy("INITIALIZING", "a"), {"state": "STARTED", "node": "a", "searchOnly": true}],
            "1": [copy("STARTED", "a"), copy("STARTED", "departed")],
        });
        let state = json!({"cluster_name": "c", "routing_table": {"indices": {".tasks": {"shards": shards}}}});
        let nodes = from_value(json!([node("a", "dim"), node("b", "d")])).unwrap();
        let view = view(&Health { status: "green".into() }, nodes, from_value(state).unwrap());
        let copies: Vec<_> =
            view.shards.iter().map(|shard| (shard.name.as_str(), &shard.copies[..])).collect();
        assert_eq!(copies, [(".tasks[0]", &[1][..]), (".tasks[1]", &[0][..])]);
        assert_eq!(
            (view.green, view.members[0].master_eligible, view.members[1].master_eligible),
            (false, true, false)
        );
        assert!(from_value::<ClusterState>(json!({})).is_err());
    }
}
