use std::collections::{HashMap, HashSet};

use leadsman_search::entries;
use wildmatch::WildMatch;

use crate::snapshot::{Cluster, Node, Pod, StatefulSet};

/// The nodes of one data set, in the order in which they came: the last is the first to leave.
pub(crate) struct Members<'a> {
    slots: Vec<Member<'a>>,
    /// Nodes of the StatefulSet that are past its size but still in the cluster.
    pub departing: Vec<&'a Node>,
    names: HashSet<&'a str>,
}

/// A place in a data set, filled or not.
pub(crate) struct Member<'a> {
    /// The node's name or, if it has not joined, its pod's.
    pub name: String,
    pub node: Option<&'a Node>,
    pub pod: Option<&'a Pod>,
}

impl<'a> Members<'a> {
    pub fn of_stateful_set(set: &'a StatefulSet, cluster: &'a Cluster) -> Self {
        let joined =
            cluster.nodes.iter().filter_map(|node| Some((set.position(&node.name)?, node)));
        let (within, past): (Vec<_>, Vec<_>) =
            joined.partition(|(position, _)| *position < set.replicas);
        let within: HashMap<_, _> = within.into_iter().collect();
        let member = |position| {
            let pod_name = set.pod_name(position);
            let node = within.get(&position).copied();
            Member {
                pod: set.pods.get(&pod_name),
                name: node.map_or(pod_name, |node| node.name.clone()),
                node,
            }
        };
        Self::new(
            (0..set.replicas).map(member).collect(),
            past.into_iter().map(|(_, node)| node).collect(),
        )
    }

    /// The data nodes whose names match one of the comma-separated `patterns`.
    pub fn named(patterns: &str, cluster: &'a Cluster) -> Self {
        let patterns: Vec<_> = entries(Some(patterns)).map(WildMatch::new).collect();
        let belongs = |node: &&Node| {
            node.holds_data && patterns.iter().any(|pattern| pattern.matches(&node.name))
        };
        let member =
            |node: &'a Node| Member { name: node.name.clone(), node: Some(node), pod: None };
        let mut slots: Vec<_> = cluster.nodes.iter().filter(belongs).map(member).collect();
        // By length first, so that `search-10` follows `search-9`.
        slots.sort_by(|a, b| (a.name.len(), &a.name).cmp(&(b.name.len(), &b.name)));
        Self::new(slots, Vec::new())
    }

    fn new(slots: Vec<Member<'a>>, departing: Vec<&'a Node>) -> Self {
        let joined = slots.iter().filter_map(|member| member.node).chain(departing.iter().copied());
        Self { names: joined.map(|node| node.name.as_str()).collect(), slots, departing }
    }

    pub fn all(&self) -> &[Member<'a>] {
        &self.slots
    }

    pub fn count(&self) -> u32 {
        crate::text::count(self.slots.len())
    }

    /// Those that stay and those that leave, if the data set goes to `nodes`.
    pub fn split(&self, nodes: u32) -> (&[Member<'a>], &[Member<'a>]) {
        self.slots.split_at(self.slots.len().min(nodes as usize))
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
