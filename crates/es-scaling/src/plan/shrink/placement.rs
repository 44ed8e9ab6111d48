//! Whether the shards of leaving nodes have anywhere to go. It counts rather than places, so its
//! cost is linear.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use wildmatch::WildMatch;

use super::{Obstacle, Shrink};
use crate::{
    snapshot::{Cluster, Index, Node, NodeFilters},
    text::count,
};

/// The nodes that indices with the same filters may use after the shrink.
struct Room<'a> {
    nodes: usize,
    /// For each awareness attribute: how many zones the cluster knows, and how many of these nodes
    /// each has.
    zones: Vec<(&'a str, usize, BTreeMap<&'a str, usize>)>,
}

pub(super) fn check(shrink: &Shrink, leaving: &HashSet<&str>) -> Result<(), Obstacle> {
    let cluster = shrink.cluster;
    let staying = usable(cluster, leaving);
    let mut rooms = HashMap::new();
    for index in &cluster.indices {
        if !index.copies().flat_map(|copy| copy.nodes()).any(|node| leaving.contains(node)) {
            continue;
        }
        let room = rooms
            .entry(&index.filters)
            .or_insert_with(|| Room::new(cluster, &staying, &index.filters));
        let shards = index.shards.len();
        let copies = copies_on(room.nodes, index, shrink);
        let per_node = index.shards_per_node.map_or(shards, |limit| shards.min(limit as usize));
        if let Some(rule) = room.broken_rule(shards, copies, per_node, staying.len()) {
            let copies = count(shards.saturating_mul(copies));
            let nodes = count(room.nodes);
            return Err(Obstacle::Unplaceable { index: index.name.clone(), copies, nodes, rule });
        }
    }
    let Some(limit) = cluster.settings.shards_per_node else { return Ok(()) };
    let copies = cluster
        .indices
        .iter()
        .map(|index| index.shards.len().saturating_mul(copies_on(staying.len(), index, shrink)));
    let copies = copies.fold(0, usize::saturating_add);
    if copies > staying.len().saturating_mul(limit as usize) {
        return Err(Obstacle::Unplaceable {
            index: "all indices".to_owned(),
            copies: count(copies),
            nodes: count(staying.len()),
            rule: "cluster.routing.allocation.total_shards_per_node".to_owned(),
        });
    }
    Ok(())
}

/// An index that expands by itself also contracts, to the nodes that exclusions leave it.
fn copies_on(nodes: usize, index: &Index, shrink: &Shrink) -> usize {
    let copies = shrink.copies_after(index);
    index.least_expanded_replicas.map_or(copies, |least| copies.min(nodes.max(least as usize + 1)))
}

/// The data nodes that stay and that the cluster's own filters allow.
fn usable<'a>(cluster: &'a Cluster, leaving: &HashSet<&str>) -> Vec<&'a Node> {
    let excluded: Vec<_> = cluster.settings.excluded_names.names().map(WildMatch::new).collect();
    let allows = cluster.settings.filters.matcher();
    let stays =
        |node: &&Node| node.holds_data && !leaving.contains(node.name.as_str()) && allows(node);
    cluster
        .nodes
        .iter()
        .filter(stays)
        .filter(|node| !excluded.iter().any(|name| name.matches(&node.name)))
        .collect()
}

impl<'a> Room<'a> {
    fn new(cluster: &'a Cluster, staying: &[&'a Node], filters: &NodeFilters) -> Self {
        // Leaving nodes are in the cluster while they drain, so they still count towards tiers and
        // zones.
        let in_tier = |node: &Node, tier: &String| {
            node.roles.iter().any(|role| role == tier || role == "data")
        };
        let tier =
            filters.tiers.iter().find(|tier| cluster.nodes.iter().any(|node| in_tier(node, tier)));
        let allows = filters.matcher();
        let mut nodes = staying.to_vec();
        nodes.retain(|node| allows(node) && tier.is_none_or(|tier| in_tier(node, tier)));
        let zones = cluster.settings.awareness.iter().map(|(attribute, forced)| {
            let present = cluster
                .nodes
                .iter()
                .filter(|node| node.holds_data)
                .filter_map(|n| n.attribute(attribute));
            let known: BTreeSet<_> = present.chain(forced.iter().map(String::as_str)).collect();
            let mut sizes = BTreeMap::new();
            for zone in nodes.iter().filter_map(|node| node.attribute(attribute)) {
                *sizes.entry(zone).or_default() += 1;
            }
            (attribute.as_str(), known.len(), sizes)
        });
        Self { nodes: nodes.len(), zones: zones.collect() }
    }

    fn broken_rule(
        &self,
        shards: usize,
        copies: usize,
        per_node: usize,
        unfiltered: usize,
    ) -> Option<String> {
        if copies > self.nodes {
            let rule = if copies > unfiltered {
                "the rule of one copy of a shard a node"
            } else {
                "allocation filters"
            };
            return Some(rule.to_owned());
        }
        if shards * copies > per_node * self.nodes {
            return Some("index.routing.allocation.total_shards_per_node".to_owned());
        }
        let too_tight = |(_, known, sizes): &&(&str, usize, BTreeMap<&str, usize>)| {
            let per_zone = copies.div_ceil((*known).max(1));
            sizes
                .values()
                .map(|size| (size * per_node).min(shards * per_zone.min(*size)))
                .sum::<usize>()
                < shards * copies
        };
        self.zones
            .iter()
            .find(too_tight)
            .map(|(attribute, ..)| format!("awareness of the attribute `{attribute}`"))
    }
}
