use std::collections::HashMap;

use jiff::Timestamp;
use leadsman_control::Period;
use serde::Deserialize;
use serde_json::Value;

use super::request::{BadReply, Reply};
use crate::{Cluster, CpuFigure, Disk, Node, SearchContexts};

/// Each node's roles, CPU, disk and search contexts. Add `timeout` to the query, so that a node
/// that hangs is left out.
#[derive(Debug, Deserialize)]
pub struct NodeStats {
    #[serde(default)]
    nodes: HashMap<String, Value>,
}

/// Which nodes are master-eligible. Unlike [`NodeStats`], it also lists nodes that do not answer.
#[derive(Debug, Deserialize)]
pub struct NodeList(Vec<ListedNode>);

#[derive(Debug, Deserialize)]
struct ListedNode {
    id: String,
    #[serde(rename = "node.role")]
    roles: String,
}

impl Reply for NodeStats {
    const PATH: &str = "_nodes/stats/process,fs,jvm,os,indices/search";
    const QUERY: &[(&str, &str)] = &[(
        "filter_path",
        concat!(
            "nodes.*.roles,nodes.*.host,nodes.*.process.cpu.percent,nodes.*.jvm.uptime_in_millis,",
            "nodes.*.fs.total.total_in_bytes,nodes.*.fs.total.available_in_bytes,",
            "nodes.*.os.cgroup.cpu.control_group,nodes.*.os.cgroup.cpu.cfs_quota_micros,",
            "nodes.*.indices.search.open_contexts,nodes.*.indices.search.scroll_*,",
            "nodes.*.indices.search.point_in_time_*",
        ),
    )];
}

impl Reply for NodeList {
    const PATH: &str = "_cat/nodes";
    const QUERY: &[(&str, &str)] =
        &[("format", "json"), ("full_id", "true"), ("h", "id,node.role")];
}

impl NodeList {
    /// Marks the master-eligible nodes. It fails if a node joined between the two replies.
    pub fn add_to(&self, cluster: &mut Cluster) -> Result<(), BadReply> {
        let roles: HashMap<_, _> = self.0.iter().map(|it| (it.id.as_str(), &it.roles)).collect();
        for node in &mut cluster.nodes {
            let roles = node.attribute("_id").and_then(|id| roles.get(id));
            let unlisted = || BadReply::new(format!("the roles of {} are not listed", node.name));
            node.master_eligible = roles.ok_or_else(unlisted)?.contains('m');
        }
        Ok(())
    }
}

impl NodeStats {
    /// Completes the nodes that answered, as of `now`.
    pub fn add_to(&self, cluster: &mut Cluster, now: Timestamp) {
        for node in &mut cluster.nodes {
            if let Some(stats) = node.attribute("_id").and_then(|id| self.nodes.get(id)) {
                complete(node, stats, now);
            }
        }
    }
}

fn complete(node: &mut Node, stats: &Value, now: Timestamp) {
    let roles = stats["roles"].as_array().into_iter().flatten().filter_map(Value::as_str);
    node.roles = roles.map(str::to_owned).collect();
    node.holds_data |= node.is_search_node() || node.roles.iter().any(|it| it.starts_with("data"));
    node.master_eligible =
        node.roles.iter().any(|role| role == "master" || role == "cluster_manager");
    let percent = stats["process"]["cpu"]["percent"].as_f64();
    node.cpu = percent.map(|percent| CpuFigure::new(percent, now));
    node.lacks_cpu_limit = is_unlimited_container(&stats["os"]["cgroup"]["cpu"]);
    let uptime = stats["jvm"]["uptime_in_millis"].as_u64();
    node.started = uptime.map(|millis| Period::seconds(millis / 1000).before(now));
    node.disk = disk(&stats["fs"]["total"]);
    node.search_contexts = search_contexts(&stats["indices"]["search"]);
    let host = stats["host"].as_str().map(|host| ("_host".to_owned(), host.to_owned()));
    node.attributes.extend(host);
}

fn disk(stats: &Value) -> Option<Disk> {
    let total = stats["total_in_bytes"].as_u64().filter(|total| *total > 0)?;
    Some(Disk::new(total, stats["available_in_bytes"].as_u64()?))
}

/// A container with a cgroup namespace of its own sees its group as the root.
fn is_unlimited_container(cgroup: &Value) -> bool {
    const RUNTIMES: [&str; 4] = ["kubepods", "docker", "containerd", "libpod"];
    let is_container = |group: &str| group == "/" || RUNTIMES.iter().any(|it| group.contains(it));
    cgroup["cfs_quota_micros"] == -1 && cgroup["control_group"].as_str().is_some_and(is_container)
}

fn search_contexts(stats: &Value) -> Option<SearchContexts> {
    let sum = |keys: &[&str]| {
        keys.iter().filter_map(|key| stats[key].as_u64()).fold(0, u64::saturating_add)
    };
    let mut open = stats["open_contexts"].as_u64()?;
    // OpenSearch goes on counting a point in time whose shard has moved, even after it is closed.
    if stats["point_in_time_current"].is_u64() {
        open = open.min(sum(&["scroll_current", "point_in_time_current"]));
    }
    let opened =
        sum(&["scroll_total", "scroll_current", "point_in_time_total", "point_in_time_current"]);
    Some(SearchContexts { open, opened })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cluster() -> Cluster {
        let node = |id: &str| Node {
            attributes: [("_id".to_owned(), id.to_owned())].into(),
            ..Node::default()
        };
        Cluster { nodes: vec![node("A"), node("B")], ..Cluster::default() }
    }

    #[test]
    fn a_node_that_gives_no_statistics_has_nothing_known() {
        let stats = json!({"nodes": {"A": {
            "roles": ["data_hot", "master"],
            "fs": {"total": {"total_in_bytes": 100, "available_in_bytes": 40}},
            "os": {"cgroup": {"cpu": {"control_group": "/", "cfs_quota_micros": -1}}},
        }}});
        let mut cluster = cluster();
        let stats: NodeStats = serde_json::from_value(stats).unwrap();
        stats.add_to(&mut cluster, Timestamp::UNIX_EPOCH);
        let [a, b] = &cluster.nodes[..] else { panic!("{cluster:?}") };
        assert!(a.master_eligible && a.holds_data && a.lacks_cpu_limit);
        assert_eq!(a.disk, Some(Disk::new(100, 40)));
        assert_eq!((b.cpu, b.disk, b.search_contexts), (None, None, None));
    }

    #[test]
    fn a_service_on_a_machine_or_a_container_with_a_limit_lacks_none() {
        for (group, quota) in [("/system.slice/opensearch.service", -1), ("/", 200_000)] {
            let cgroup = json!({"control_group": group, "cfs_quota_micros": quota});
            assert!(!is_unlimited_container(&cgroup), "{group}");
        }
    }

    #[test]
    fn neither_a_search_under_way_nor_a_stale_point_in_time_is_open_on_opensearch() {
        let open = |stats| search_contexts(&stats).unwrap().open;
        assert_eq!(open(json!({"open_contexts": 5, "point_in_time_current": 0})), 0);
        assert_eq!(open(json!({"open_contexts": 0, "point_in_time_current": 1})), 0);
        assert_eq!(open(json!({"open_contexts": 2, "scroll_current": 0})), 2);
    }

    #[test]
    fn a_node_of_unlisted_roles_is_not_taken_for_a_data_node() {
        let list = |nodes| serde_json::from_value::<NodeList>(nodes).unwrap();
        let a = json!({"id": "A", "node.role": "dim"});
        let mut cluster = cluster();
        assert!(list(json!([a])).add_to(&mut cluster).is_err());
        list(json!([a, {"id": "B", "node.role": "d"}])).add_to(&mut cluster).unwrap();
        assert!(cluster.nodes[0].master_eligible && !cluster.nodes[1].master_eligible);
    }
}
