//! Reading a search cluster.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use leadsman_clients::{Error, search::SearchClient};
use leadsman_search::{
    Cluster,
    reply::{
        Aliases, AllocationExplanation, ClusterSettings, IndexSettings, NodeStats, Reply,
        RoutingTable, ShardSizes,
    },
};
use serde::de::DeserializeOwned;

use crate::Wait;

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

/// Reads a cluster, but for its shards' sizes. A node that is slow to answer is listed with its CPU
/// and disk unknown.
pub async fn observe_cluster(client: &SearchClient, now: Timestamp) -> Result<Cluster, Error> {
    observe(client, client.connection().timeout / 2, now).await
}

/// Fills in the shards' sizes. That costs the cluster more than [`observe_cluster`] and waits for
/// every node, so call it only when a plan is held back by
/// [`Obstacle::ShardSizeUnknown`](crate::Obstacle::ShardSizeUnknown), and plan again.
pub async fn add_shard_sizes(client: &SearchClient, cluster: &mut Cluster) -> Result<(), Error> {
    read::<ShardSizes>(client).await.map(|sizes| sizes.add_to(cluster))
}

async fn observe(
    client: &impl Reads,
    node_timeout: Duration,
    now: Timestamp,
) -> Result<Cluster, Error> {
    let node_timeout = format!("{}ms", node_timeout.as_millis());
    let stats_query = [NodeStats::QUERY, &[("timeout", &node_timeout)]].concat();
    let (settings, index_settings, aliases, stats) = futures::try_join!(
        read::<ClusterSettings>(client),
        read::<IndexSettings>(client),
        read::<Aliases>(client),
        read_at::<NodeStats>(client, NodeStats::PATH, &stats_query),
    )?;
    // Last, so that a node that is empty here was excluded, if at all, before it was empty.
    let routing = read::<RoutingTable>(client).await?;
    let mut cluster = routing.into_cluster().map_err(|it| Error::BadReply(it.to_string()))?;
    cluster.settings = settings.into_settings();
    stats.add_to(&mut cluster, now);
    index_settings.add_to(&mut cluster);
    aliases.add_to(&mut cluster);
    Ok(cluster)
}

/// The cluster's own reason for not moving the copy that a stalled drain names.
pub(super) async fn stall_cause(client: &SearchClient, wait: &Wait) -> Option<String> {
    let Wait::DrainStalled { index, shard, primary, node, .. } = wait else { return None };
    let query = AllocationExplanation::query(index, *shard, *primary, node);
    let query = query.each_ref().map(|(key, value)| (*key, value.as_str()));
    let reply = read_at::<AllocationExplanation>(client, AllocationExplanation::PATH, &query).await;
    match reply {
        Ok(explanation) if explanation.can_move() => Some("it can move now.".to_owned()),
        Ok(explanation) => explanation.reason(),
        Err(error) => Some(format!("no reason, since asking for one failed: {error}")),
    }
}

pub(super) async fn read<T: Reply>(client: &impl Reads) -> Result<T, Error> {
    read_at(client, T::PATH, T::QUERY).await
}

pub(super) async fn read_at<T: DeserializeOwned>(
    client: &impl Reads,
    path: &str,
    query: &[(&str, &str)],
) -> Result<T, Error> {
    serde_json::from_slice(&client.read(path, query).await?).map_err(|error| {
        let endpoint = path.split(',').next().unwrap_or(path);
        Error::BadReply(format!("{endpoint}: {:.200}", error.to_string()))
    })
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use leadsman_search::Settings;
    use serde_json::{Value, json};

    use super::*;

    const PATHS: [&str; 5] = ["_cluster/settings", "_all", "_alias", "_nodes", "_cluster/state"];

    fn sound_reply(path: &str) -> Value {
        let copies = json!([{"state": "STARTED", "primary": true, "node": "A"}]);
        let replies = [
            json!({"defaults": {Settings::REBALANCE: "all"}}),
            json!({"products": {"settings": {"index.number_of_replicas": "0"}}}),
            json!({"products": {"aliases": {"live": {}}}}),
            json!({"nodes": {"A": {"roles": ["data_hot", "master"]}}}),
            json!({
                "nodes": {"A": {"name": "a"}},
                "routing_table": {"indices": {"products": {"shards": {"0": copies}}}},
            }),
        ];
        replies[PATHS.iter().position(|start| path.starts_with(start)).unwrap()].clone()
    }

    fn observe_with(
        odd_path: &'static str,
        odd_reply: Result<Value, Error>,
    ) -> Result<Cluster, Error> {
        let mut client = MockReads::new();
        client.expect_read().returning(move |path, _| {
            let reply =
                if path.starts_with(odd_path) { odd_reply.clone()? } else { sound_reply(path) };
            Ok(reply.to_string().into_bytes())
        });
        block_on(observe(&client, Duration::from_secs(1), Timestamp::UNIX_EPOCH))
    }

    #[test]
    fn every_reply_goes_into_the_cluster() {
        let cluster = observe_with("nothing", Ok(Value::Null)).unwrap();
        assert!(cluster.nodes[0].master_eligible && !cluster.indices[0].keeps_replicas);
        assert_eq!(cluster.indices[0].aliases, ["live"]);
        assert_eq!(cluster.settings.rebalance.effective(), Some("all"));
    }

    #[test]
    fn any_failed_request_fails_the_reading() {
        for path in PATHS {
            let timeout = Error::Timeout(Duration::from_secs(5));
            assert_eq!(observe_with(path, Err(timeout.clone())), Err(timeout), "{path}");
        }
    }

    #[test]
    fn a_hollow_reply_is_not_taken_for_an_empty_cluster() {
        for path in ["_cluster/settings", "_cluster/state"] {
            assert!(matches!(observe_with(path, Ok(json!({}))), Err(Error::BadReply(_))), "{path}");
        }
    }
}
