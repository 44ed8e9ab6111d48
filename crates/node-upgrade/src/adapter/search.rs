use std::collections::HashMap;

use leadsman_clients::{Error, search::SearchClient};
use leadsman_control::Selector;
use leadsman_search::{
    Cluster, Placement,
    reply::{BadReply, NodeList, Reply, RoutingTable},
};

use crate::snapshot::{Member, SearchView, Shard};

/// A search cluster to protect: where to ask it, and which pods are its nodes.
#[derive(Clone, Debug)]
pub struct SearchSource {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) selector: Selector,
    client: SearchClient,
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
        let (routing, roles) =
            futures::try_join!(self.get::<RoutingTable>(), self.get::<NodeList>())?;
        let bad = |error: BadReply| Error::BadReply(error.to_string());
        let mut cluster = routing.into_cluster().map_err(bad)?;
        roles.add_to(&mut cluster).map_err(bad)?;
        Ok(view(&cluster))
    }

    async fn get<R: Reply + Send + 'static>(&self) -> Result<R, Error> {
        self.client.get_json(R::PATH, R::QUERY).await
    }
}

/// Green is read from the routing table, so that it is of the same instant as the copies.
fn view(cluster: &Cluster) -> SearchView {
    let positions: HashMap<_, _> =
        cluster.nodes.iter().zip(0..).map(|(node, at)| (node.name.as_str(), at)).collect();
    let shards = cluster.indices.iter().flat_map(|index| &index.shards);
    let shards = shards.zip(cluster.shard_names()).map(|(shard, name)| {
        let serving = shard.writable_copies().filter_map(|copy| copy.serving_on());
        let targets = shard.writable_copies().filter_map(|copy| match &copy.placement {
            Placement::Relocating { to, .. } => Some(to.as_str()),
            _ => None,
        });
        let position = |node: &str| positions.get(node).copied();
        Shard {
            name,
            copies: serving.filter_map(position).collect(),
            relocating_to: targets.filter_map(position).collect(),
        }
    });
    let members = cluster.nodes.iter().map(|node| Member {
        name: node.name.clone(),
        address: node.attribute("_ip").and_then(|address| address.parse().ok()),
        master_eligible: node.master_eligible,
    });
    let is_missing =
        |it: &Placement| matches!(it, Placement::Unassigned | Placement::Initializing(_));
    SearchView {
        green: !cluster.copies().any(|copy| is_missing(&copy.placement)),
        members: members.collect(),
        shards: shards.collect(),
    }
}

#[cfg(test)]
mod tests {
    use leadsman_search::{Index, Node};

    use super::*;

    #[test]
    fn only_serving_copies_that_can_become_primary_count() {
        let mut shard = leadsman_search::Shard::started_on(["c", "a", "b"], 1);
        shard.copies[0].placement = Placement::Relocating { from: "c".into(), to: "a".into() };
        shard.copies[1].placement = Placement::Initializing("d".into());
        shard.copies[2].search_only = true;
        let mut cluster = Cluster::default();
        cluster.nodes = ["a", "b", "c", "d"].map(Node::data).into();
        cluster.indices = vec![Index::new(".tasks", vec![shard])];
        let view = view(&cluster);
        let shard = Shard { name: ".tasks[0]".into(), copies: vec![2], relocating_to: vec![0] };
        assert_eq!(view.shards, [shard]);
        assert!(!view.green);
    }
}
