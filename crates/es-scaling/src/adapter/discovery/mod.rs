//! Finds the data sets of a cluster that Leadsman has never seen.

mod bounds;

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use jiff::Timestamp;
use k8s_openapi::api::{apps::v1 as apps, core::v1::Pod};
use leadsman_clients::{
    Error,
    kubernetes::{Kube, Query, optional},
    search::SearchClient,
};
use leadsman_search::{Cluster, Node, reply::IndexWork};

use super::{observe_cluster, observer::read, operator::Operator};
use crate::{CpuSource, DataSet, Policy, ResizeThrough, Scaling, snapshot::StatefulSet, text};

/// A data set as it was found, with settings that are safe to start from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FoundDataSet {
    /// Its configuration, under `policy: forecast`.
    pub config: DataSet,
    /// The nodes that it has.
    pub nodes: u32,
    /// The zones that they are in, if the cluster knows of any.
    pub zones: Vec<String>,
    /// What else was found, and what it means for the configuration.
    pub notes: Vec<String>,
}

/// Data nodes of one StatefulSet, or those of one kind that are in none.
struct NodeGroup<'a> {
    workload: Option<Workload>,
    nodes: Vec<&'a Node>,
}

#[derive(Clone)]
struct Workload {
    namespace: String,
    name: String,
    /// The resource that owns it, and whether Leadsman can resize through that.
    owner: Option<(String, bool)>,
    requests_cpu: bool,
}

/// Reads the cluster and, if given, Kubernetes. Nodes that are in no StatefulSet there are chosen
/// by name. `cluster` is the name that the data sets refer to.
pub async fn discover(
    cluster: &str,
    search: &SearchClient,
    kube: Option<&Kube>,
) -> Result<Vec<FoundDataSet>, Error> {
    let observed = observe_cluster(search, Timestamp::now()).await?;
    let work = read::<IndexWork>(search).await.ok();
    let sets = match kube {
        Some(kube) => stateful_sets(kube).await?,
        None => Vec::new(),
    };
    let mut groups = BTreeMap::<_, NodeGroup>::new();
    for node in observed.nodes.iter().filter(|node| node.holds_data && !node.is_search_node()) {
        let workload = match kube {
            Some(kube) => workload_of(node, &sets, kube).await?,
            None => None,
        };
        let key = workload.as_ref().map(|it| format!("{}/{}", it.namespace, it.name));
        let key = key.unwrap_or_else(|| data_roles(node).join(","));
        groups.entry(key).or_insert(NodeGroup { workload, nodes: Vec::new() }).nodes.push(node);
    }
    let mut found: Vec<FoundDataSet> = Vec::new();
    for groups in join_zones(groups.into_values(), &observed) {
        let mut data_set = describe(cluster, &groups, &observed);
        let nodes: Vec<_> = groups.iter().flat_map(|group| group.nodes.clone()).collect();
        bounds::choose(&mut data_set, &nodes, &observed, work.as_ref());
        if let (Some(kube), Some(workload)) = (kube, &groups[0].workload) {
            choose_cpu_source(&mut data_set, workload, kube).await;
        }
        if found.iter().any(|earlier| earlier.config.name == data_set.config.name) {
            data_set.config.name += &format!("-{}", found.len() + 1);
        }
        found.push(data_set);
    }
    Ok(found)
}

async fn stateful_sets(kube: &Kube) -> Result<Vec<Workload>, Error> {
    let all = match kube.list(&Query::<apps::StatefulSet>::all()).await {
        Err(error) if error.status() == Some(403) => {
            kube.list(&Query::within(kube.namespace())).await?
        }
        all => all?,
    };
    let workload = |set: apps::StatefulSet| {
        let owners = set.metadata.owner_references.unwrap_or_default();
        let owner =
            owners.iter().find(|it| it.controller == Some(true) || Operator::of(it).is_some());
        let containers = optional::<apps::StatefulSetSpec>(set.spec)?.template.spec?.containers;
        let mut resources = containers.iter().filter_map(|it| it.resources.as_ref());
        Some(Workload {
            namespace: set.metadata.namespace?,
            name: set.metadata.name?,
            owner: owner.map(|it| (format!("{} {}", it.kind, it.name), Operator::of(it).is_some())),
            requests_cpu: resources
                .any(|it| it.requests.iter().chain(&it.limits).any(|all| all.contains_key("cpu"))),
        })
    };
    Ok(all.into_iter().filter_map(workload).collect())
}

/// The address must agree too: staging may have a StatefulSet of the same name.
async fn workload_of(
    node: &Node,
    sets: &[Workload],
    kube: &Kube,
) -> Result<Option<Workload>, Error> {
    let pod_name = node.name.split('.').next().unwrap_or_default();
    // Behind a proxy in its pod, a node may publish only a loopback address.
    let own_address = node.attribute("_ip").and_then(|it| it.parse::<IpAddr>().ok());
    let own_address = own_address.filter(|address| !address.is_loopback());
    for set in sets.iter().filter(|it| StatefulSet::new(&it.name, 0).position(&node.name).is_some())
    {
        let pod = kube.get::<Pod>(Some(&set.namespace), pod_name).await?;
        let addresses = pod.and_then(|pod| pod.status?.pod_ips).unwrap_or_default();
        if addresses.iter().any(|it| own_address.is_none_or(|own| it.ip.parse() == Ok(own))) {
            return Ok(Some(set.clone()));
        }
    }
    Ok(None)
}

fn data_roles(node: &Node) -> Vec<&str> {
    let mut roles: Vec<_> = node.roles.iter().map(String::as_str).collect();
    roles.retain(|role| role.starts_with("data") || *role == "warm");
    roles.sort_unstable();
    roles
}

/// StatefulSets of one tier that hold copies of the same ordinary index are zones of one data set.
fn join_zones<'a>(
    groups: impl Iterator<Item = NodeGroup<'a>>,
    cluster: &Cluster,
) -> Vec<Vec<NodeGroup<'a>>> {
    let indices = |group: &NodeGroup| -> BTreeSet<usize> {
        let own: BTreeSet<_> = group.nodes.iter().map(|node| node.name.as_str()).collect();
        let held = cluster.indices.iter().enumerate().filter(|(_, index)| {
            !index.auxiliary && index.copies().flat_map(|it| it.nodes()).any(|it| own.contains(it))
        });
        held.map(|(position, _)| position).collect()
    };
    let mut joined: Vec<Vec<NodeGroup>> = Vec::new();
    for group in groups {
        let own = indices(&group);
        let belongs_with = |other: &NodeGroup| {
            let theirs = indices(other);
            let [a, b] = [&group, other].map(|it| it.workload.as_ref().map(|it| &it.namespace));
            a.is_some()
                && a == b
                && data_roles(group.nodes[0]) == data_roles(other.nodes[0])
                && (!own.is_disjoint(&theirs) || (own.is_empty() && theirs.is_empty()))
        };
        let (near, far): (Vec<_>, Vec<_>) =
            joined.into_iter().partition(|others| others.iter().any(belongs_with));
        joined = far;
        joined.push(near.into_iter().flatten().chain([group]).collect());
    }
    joined
}

fn describe(cluster_name: &str, groups: &[NodeGroup], cluster: &Cluster) -> FoundDataSet {
    let nodes: Vec<_> = groups.iter().flat_map(|group| &group.nodes).collect();
    let workloads: Vec<_> = groups.iter().filter_map(|group| group.workload.as_ref()).collect();
    let attribute = cluster.settings.zone_attribute();
    let zones: BTreeSet<_> = nodes.iter().filter_map(|it| it.attribute(attribute?)).collect();
    let scaling = Scaling { policy: Policy::Forecast, ..Scaling::default() };
    let mut notes = Vec::new();
    let config = if workloads.is_empty() {
        let names: Vec<_> = nodes.iter().map(|node| node.name.as_str()).collect();
        notes.push(
            "No StatefulSet has these nodes as its pods, so they can only be advised.".into(),
        );
        let pattern = format!("{}*", common_start(&names));
        let is_own = |node: &&Node| node.holds_data && node.name.starts_with(common_start(&names));
        let is_exact = cluster.nodes.iter().filter(is_own).count() == names.len();
        let pattern = if is_exact { pattern } else { names.join(",") };
        DataSet::of_nodes(&name_for(&names), cluster_name, &pattern, scaling)
    } else {
        let name = name_for(&workloads.iter().map(|it| it.name.as_str()).collect::<Vec<_>>());
        let sets: Vec<_> =
            workloads.iter().map(|it| format!("{}/{}", it.namespace, it.name)).collect();
        let mut config = match &sets.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [only] => DataSet::of_stateful_set(&name, cluster_name, only, scaling),
            all => DataSet::of_stateful_sets(&name, cluster_name, all, scaling),
        };
        match &workloads[0].owner {
            Some((owner, true)) => {
                config.resize_through = ResizeThrough::Operator;
                notes.push(format!("{owner} owns the nodes, so its count is what would change."));
            }
            Some((owner, false)) => {
                notes.push(format!("{owner} owns the nodes, so they can only be advised."));
            }
            None => {}
        }
        config
    };
    let zones = zones.into_iter().map(str::to_owned).collect();
    FoundDataSet { config, nodes: text::count(nodes.len()), zones, notes }
}

async fn choose_cpu_source(found: &mut FoundDataSet, workload: &Workload, kube: &Kube) {
    let cause = match kube.pod_metrics(Some(&workload.namespace), "").await {
        Err(_) => "The metrics API does not answer",
        Ok(_) if !workload.requests_cpu => "The pods request no CPU",
        Ok(_) => return,
    };
    found.config.cpu_source = Some(CpuSource::Elasticsearch);
    found.notes.push(format!("{cause}, so each node's own CPU figure is used."));
}

fn common_start<'a>(names: &[&'a str]) -> &'a str {
    let first = names.first().copied().unwrap_or_default();
    let ends = (0..=first.len()).rev().filter(|end| first.is_char_boundary(*end));
    let mut starts = ends.map(|end| &first[..end]);
    let start = starts.find(|start| names.iter().all(|name| name.starts_with(start)));
    start.unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit())
}

fn name_for(names: &[&str]) -> String {
    let start = match names {
        [only] => only,
        _ => common_start(names).rsplit_once('-').map_or("", |(start, _)| start),
    };
    let name: String = start.chars().filter(char::is_ascii_graphic).take(56).collect();
    if name.is_empty() { "data".to_owned() } else { name }
}

#[cfg(test)]
mod tests {
    use leadsman_search::{Index, Shard};

    use super::*;

    #[test]
    fn zones_are_joined_and_tiers_are_not() {
        let mut cluster = Cluster::default();
        let names = ["es-hot-a", "es-hot-b", "es-warm", "es-hot-c"];
        cluster.nodes = names.map(|name| Node::data(format!("{name}-0"))).into();
        let index =
            |name, nodes: &[&str]| Index::new(name, vec![Shard::started_on(nodes.to_vec(), 1)]);
        let mut everywhere = index(".security", &["es-hot-a-0", "es-warm-0"]);
        everywhere.auxiliary = true;
        cluster.indices = vec![
            index("a", &["es-hot-a-0", "es-hot-c-0"]),
            index("b", &["es-hot-b-0", "es-hot-c-0"]),
            index("old", &["es-warm-0"]),
            everywhere,
        ];
        let group = |(name, node): (&str, _)| {
            let owner = Some(("Elasticsearch es".to_owned(), true));
            let name = name.to_owned();
            let workload = Workload { namespace: "ns".to_owned(), name, owner, requests_cpu: true };
            NodeGroup { workload: Some(workload), nodes: vec![node] }
        };
        let joined = join_zones(names.into_iter().zip(&cluster.nodes).map(group), &cluster);
        let found: Vec<_> = joined.iter().map(|it| describe("c", it, &cluster).config).collect();
        assert_eq!(
            (&*found[0].name, found[0].stateful_set.as_deref()),
            ("es-warm", Some("ns/es-warm"))
        );
        assert_eq!((&*found[1].name, found[1].stateful_sets.len()), ("es-hot", 3));
        assert_eq!(found[1].resize_through, ResizeThrough::Operator);
    }
}
