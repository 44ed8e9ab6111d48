//! Reading a search cluster.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use async_trait::async_trait;
use jiff::Timestamp;
use leadsman_clients::{Error, search::SearchClient};
use leadsman_control::Period;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use super::settings::{CLUSTER_QUERY, ClusterSettings, INDEX_PATH, IndexSettings};
use crate::snapshot::{Cluster, CpuFigure, Disk, Index, Node, Placement, Shard, ShardCopy};

const STATE_FIELDS: &str = "nodes.*.name,nodes.*.attributes,routing_table.indices.*.shards.*.\
                            state,routing_table.indices.*.shards.*.primary,routing_table.indices.*\
                            .shards.*.node,routing_table.indices.*.shards.*.relocating_node";
const STATS_FIELDS: &str = "nodes.*.roles,nodes.*.host,nodes.*.ip,nodes.*.process.cpu.percent,\
                            nodes.*.jvm.uptime_in_millis,nodes.*.fs.total.total_in_bytes,nodes.*.\
                            fs.total.available_in_bytes";

#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub(super) trait Reads: Sync {
    async fn read<'a>(&self, path: &str, query: &[(&'a str, &'a str)]) -> Result<Vec<u8>, Error>;
}

#[async_trait]
impl Reads for SearchClient {
    async fn read<'a>(&self, path: &str, query: &[(&'a str, &'a str)]) -> Result<Vec<u8>, Error> {
        self.get(path, query).await.map(Vec::from)
    }
}

#[derive(Deserialize)]
struct ClusterState {
    nodes: BTreeMap<String, StateNode>,
    #[serde(default)]
    routing_table: RoutingTable,
}

#[derive(Deserialize)]
struct StateNode {
    name: String,
    #[serde(default)]
    attributes: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
struct RoutingTable {
    indices: BTreeMap<String, IndexRouting>,
}

#[derive(Deserialize)]
struct IndexRouting {
    shards: BTreeMap<u32, Vec<Routing>>,
}

#[derive(Deserialize)]
struct Routing {
    state: RoutingState,
    primary: bool,
    node: Option<String>,
    relocating_node: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum RoutingState {
    Unassigned,
    Initializing,
    Started,
    Relocating,
}

#[derive(Deserialize)]
struct Stats {
    #[serde(default)]
    nodes: HashMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct Aliases {
    #[serde(default)]
    aliases: BTreeMap<String, IgnoredAny>,
}

/// One look at a cluster, with no shard sizes. A node that is slow to answer is listed with its CPU
/// and disk unknown.
pub async fn observe_cluster(client: &SearchClient, now: Timestamp) -> Result<Cluster, Error> {
    observe(client, client.connection().timeout / 2, now).await
}

async fn observe(
    cluster: &impl Reads,
    node_timeout: Duration,
    now: Timestamp,
) -> Result<Cluster, Error> {
    let node_timeout = format!("{}ms", node_timeout.as_millis());
    let stats_query = [("timeout", node_timeout.as_str()), ("filter_path", STATS_FIELDS)];
    let index_query = [("flat_settings", "true"), ("expand_wildcards", "all")];
    let (settings, index_settings, aliases, stats) = futures::join!(
        cluster_settings(cluster),
        json::<HashMap<String, IndexSettings>>(cluster, INDEX_PATH, &index_query),
        json::<HashMap<String, Aliases>>(cluster, "_alias", &[]),
        json::<Stats>(cluster, "_nodes/stats/process,fs,jvm", &stats_query),
    );
    let settings = settings?;
    let index_settings = index_settings?;
    let mut aliases = aliases?;
    let stats = stats?;
    // Last, and from the master in one piece: a node that is empty here was excluded, if at all,
    // before it was empty.
    let state_query = [("filter_path", STATE_FIELDS)];
    let state: ClusterState =
        json(cluster, "_cluster/state/nodes,routing_table", &state_query).await?;

    let mut indices = Vec::new();
    for (name, routing) in state.routing_table.indices {
        let shard = |copies: Vec<Routing>| {
            let copies =
                copies.into_iter().map(|copy| copy.read(&state.nodes)).collect::<Result<_, _>>()?;
            Ok(Shard { bytes: None, copies })
        };
        let mut index = Index::new(
            &name,
            routing.shards.into_values().map(shard).collect::<Result<_, Error>>()?,
        );
        index.aliases =
            aliases.remove(&name).map(|it| it.aliases.into_keys().collect()).unwrap_or_default();
        match index_settings.get(&name) {
            Some(settings) => settings.complete(&mut index),
            None => index.keeps_replicas = true,
        }
        indices.push(index);
    }
    let holders: HashSet<_> =
        indices.iter().flat_map(Index::copies).flat_map(ShardCopy::nodes).collect();
    let nodes = state.nodes.into_iter().map(|(id, StateNode { name, attributes })| {
        let mut node = Node {
            holds_data: holders.contains(name.as_str()),
            name,
            attributes,
            ..Node::default()
        };
        stats.nodes.get(&id).inspect(|stats| add_stats(&mut node, stats, now));
        node.attributes.insert("_id".to_owned(), id);
        node
    });
    Ok(Cluster { nodes: nodes.collect(), indices, settings: settings.read() })
}

pub(super) async fn cluster_settings(cluster: &impl Reads) -> Result<ClusterSettings, Error> {
    let settings: ClusterSettings = json(cluster, "_cluster/settings", CLUSTER_QUERY).await?;
    if settings.is_complete() {
        Ok(settings)
    } else {
        Err(Error::BadReply("it lacks the routing settings".to_owned()))
    }
}

pub(super) async fn json<T: DeserializeOwned>(
    cluster: &impl Reads,
    path: &str,
    query: &[(&str, &str)],
) -> Result<T, Error> {
    serde_json::from_slice(&cluster.read(path, query).await?).map_err(|error| {
        Error::BadReply(format!(
            "{}: {:.200}",
            path.split(',').next().unwrap_or(path),
            error.to_string()
        ))
    })
}

fn add_stats(node: &mut Node, stats: &serde_json::Value, now: Timestamp) {
    let roles = stats["roles"].as_array().into_iter().flatten().filter_map(|role| role.as_str());
    node.roles = roles.map(str::to_owned).collect();
    node.holds_data |= node.roles.iter().any(|role| role.starts_with("data"));
    node.master_eligible =
        node.roles.iter().any(|role| role == "master" || role == "cluster_manager");
    node.cpu =
        stats["process"]["cpu"]["percent"].as_f64().map(|percent| CpuFigure::new(percent, now));
    node.started = stats["jvm"]["uptime_in_millis"]
        .as_u64()
        .map(|uptime| Period::seconds(uptime / 1000).before(now));
    let [total, available] =
        ["total_in_bytes", "available_in_bytes"].map(|key| stats["fs"]["total"][key].as_u64());
    node.disk = total
        .filter(|total| *total > 0)
        .zip(available)
        .map(|(total, available)| Disk::new(total, available));
    // `ip` comes with the transport port.
    let ip = stats["ip"]
        .as_str()
        .map(|ip| ip.parse().map_or(ip.to_owned(), |it: std::net::SocketAddr| it.ip().to_string()));
    let addresses = [("_ip", ip), ("_host", stats["host"].as_str().map(str::to_owned))];
    node.attributes
        .extend(addresses.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
}

impl Routing {
    fn read(self, nodes: &BTreeMap<String, StateNode>) -> Result<ShardCopy, Error> {
        let name = |id: Option<String>| match id.and_then(|id| nodes.get(&id)) {
            Some(node) => Ok(node.name.clone()),
            None => Err(Error::BadReply(
                "a shard is on a node that the cluster does not list".to_owned(),
            )),
        };
        let placement = match self.state {
            RoutingState::Unassigned => Placement::Unassigned,
            RoutingState::Initializing => Placement::Initializing(name(self.node)?),
            RoutingState::Started => Placement::Started(name(self.node)?),
            RoutingState::Relocating => {
                Placement::Relocating { from: name(self.node)?, to: name(self.relocating_node)? }
            }
        };
        Ok(ShardCopy::new(self.primary, placement))
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use serde_json::{Value, json};

    use super::{
        super::{settings::REBALANCE, sizes::measure},
        *,
    };

    const PATHS: [&str; 6] =
        ["_cluster/settings", "_all", "_alias", "_nodes", "_stats", "_cluster/state"];

    fn sound_reply(path: &str) -> Value {
        let copies = json!([
            {"state": "RELOCATING", "primary": true, "node": "A", "relocating_node": "B"},
            {"state": "UNASSIGNED", "primary": false, "node": null, "relocating_node": null},
        ]);
        let replies = [
            json!({"defaults": {REBALANCE: "all"}}),
            json!({"products": {"settings": {"index.number_of_replicas": "1"}}}),
            json!({"products": {"aliases": {"live": {}}}}),
            json!({"nodes": {"A": {
                "roles": ["data_hot", "master"], "ip": "10.0.0.1:9300", "process": {"cpu": {"percent": 7}},
                "fs": {"total": {"total_in_bytes": 100, "available_in_bytes": 40}},
            }}}),
            json!({"indices": {"products": {"shards": {"0": [{"routing": {"node": "A"}, "store": {"size_in_bytes": 12}}]}}}}),
            json!({
                "nodes": {"A": {"name": "a"}, "B": {"name": "b"}},
                "routing_table": {"indices": {"products": {"shards": {"0": copies}}}},
            }),
        ];
        replies[PATHS.iter().position(|start| path.starts_with(start)).unwrap()].clone()
    }

    fn observe_with(
        odd_path: &'static str,
        odd_reply: Result<Value, Error>,
    ) -> Result<Cluster, Error> {
        let mut cluster = MockReads::new();
        cluster.expect_read().returning(move |path, _| {
            let reply =
                if path.starts_with(odd_path) { odd_reply.clone()? } else { sound_reply(path) };
            Ok(reply.to_string().into_bytes())
        });
        let mut seen = block_on(observe(&cluster, Duration::from_secs(1), Timestamp::UNIX_EPOCH))?;
        block_on(measure(&cluster, &mut seen)).map(|()| seen)
    }

    #[test]
    fn a_node_that_gives_no_statistics_is_listed_with_nothing_known() {
        let cluster = observe_with("nothing", Ok(Value::Null)).unwrap();
        let ([a, b], [index]) = (&cluster.nodes[..], &cluster.indices[..]) else {
            panic!("{cluster:?}")
        };
        assert_eq!(
            (a.master_eligible, a.disk, a.attribute("_ip")),
            (true, Some(Disk::new(100, 40)), Some("10.0.0.1"))
        );
        assert_eq!((b.holds_data, b.cpu, b.disk), (true, None, None));
        assert_eq!(
            (index.replicas, index.keeps_replicas, &index.aliases[..]),
            (1, false, &["live".to_owned()][..])
        );
        assert_eq!(index.shards[0].bytes, Some(12));
        assert_eq!(
            index.shards[0].copies[0].placement,
            Placement::Relocating { from: "a".into(), to: "b".into() }
        );
    }

    #[test]
    fn any_failed_request_fails_the_look() {
        for path in PATHS {
            let timeout = Error::Timeout(Duration::from_secs(5));
            assert_eq!(observe_with(path, Err(timeout.clone())), Err(timeout), "{path}");
        }
    }

    #[test]
    fn a_hollow_reply_is_not_taken_for_an_empty_cluster() {
        let mut nodeless = sound_reply("_cluster/state");
        nodeless["nodes"] = json!({});
        for (path, reply) in [
            ("_cluster/settings", json!({})),
            ("_cluster/state", json!({})),
            ("_cluster/state", nodeless),
        ] {
            assert!(matches!(observe_with(path, Ok(reply)), Err(Error::BadReply(_))), "{path}");
        }
    }
}
