use std::collections::{HashMap, HashSet};

use leadsman_search::entries;
use wildmatch::WildMatch;

use crate::{
    snapshot::{Cluster, Node, Pod, StatefulSet},
    text::count,
};

/// The nodes of one data set.
pub(crate) struct Members<'a> {
    slots: Vec<Member<'a>>,
    /// Nodes that are past the size asked of their StatefulSet, but still in the cluster.
    pub departing: Vec<Member<'a>>,
    names: HashSet<&'a str>,
}

/// A place in a data set, filled or not.
#[derive(Clone)]
pub(crate) struct Member<'a> {
    /// The node's name or, if it has not joined, its pod's.
    pub name: String,
    /// The name of its StatefulSet, or empty if there is none.
    pub group: &'a str,
    /// Its place in the group, from 0. The highest leaves first.
    pub position: u32,
    pub node: Option<&'a Node>,
    pub pod: Option<&'a Pod>,
}

/// The members on either side of a shrink.
pub(crate) struct Split<'a> {
    pub staying: Vec<Member<'a>>,
    pub leaving: Vec<Member<'a>>,
}

impl<'a> Members<'a> {
    pub fn of_stateful_sets(sets: &[&'a StatefulSet], cluster: &'a Cluster) -> Self {
        let mut slots = Vec::new();
        let mut departing = Vec::new();
        for set in sets {
            let nodes: HashMap<_, _> =
                cluster.nodes.iter().filter_map(|it| Some((set.position(&it.name)?, it))).collect();
            let member = |position| {
                let pod_name = set.pod_name(position);
                let node = nodes.get(&position).copied();
                Member {
                    pod: set.pods.get(&pod_name),
                    name: node.map_or(pod_name, |node| node.name.clone()),
                    group: &set.name,
                    position,
                    node,
                }
            };
            slots.extend((0..set.requested()).map(member));
            departing.extend(nodes.keys().copied().filter(|at| *at >= set.requested()).map(member));
        }
        departing.sort_by_key(|member| (member.group, member.position));
        Self::new(slots, departing)
    }

    /// The data nodes whose names match one of the comma-separated `patterns`.
    pub fn named(patterns: &str, cluster: &'a Cluster) -> Self {
        let patterns: Vec<_> = entries(Some(patterns)).map(WildMatch::new).collect();
        let belongs = |node: &&Node| {
            node.holds_data && patterns.iter().any(|pattern| pattern.matches(&node.name))
        };
        let mut nodes: Vec<_> = cluster.nodes.iter().filter(belongs).collect();
        // By length first, so that `search-10` follows `search-9`.
        nodes.sort_by_key(|node| (node.name.len(), &node.name));
        let member = |(position, node): (u32, &'a Node)| Member {
            name: node.name.clone(),
            group: "",
            position,
            node: Some(node),
            pod: None,
        };
        Self::new((0..).zip(nodes).map(member).collect(), Vec::new())
    }

    fn new(slots: Vec<Member<'a>>, departing: Vec<Member<'a>>) -> Self {
        let nodes = joined(&slots).chain(joined(&departing));
        Self { names: nodes.map(|node| node.name.as_str()).collect(), slots, departing }
    }

    pub fn all(&self) -> &[Member<'a>] {
        &self.slots
    }

    pub fn count(&self) -> u32 {
        count(self.slots.len())
    }

    pub fn have_all_joined(&self) -> bool {
        self.slots.iter().all(|member| member.node.is_some())
    }

    pub fn split(&self, stays: impl Fn(&Member) -> bool) -> Split<'a> {
        let (staying, leaving) = self.slots.iter().cloned().partition(|member| stays(member));
        Split { staying, leaving }
    }

    pub fn includes(&self, node: &str) -> bool {
        self.names.contains(node)
    }
}

impl Member<'_> {
    /// Whether its pod has no machine, so that it cannot be running or about to.
    pub fn is_unscheduled(&self) -> bool {
        self.node.is_none() && self.pod.is_none_or(|pod| !pod.scheduled)
    }
}

/// The nodes among `members` that are in the cluster.
pub(crate) fn joined<'a>(members: &[Member<'a>]) -> impl Iterator<Item = &'a Node> {
    members.iter().filter_map(|member| member.node)
}
