//! Whether shard copies have anywhere to go. It counts rather than places, so its cost is linear.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use wildmatch::WildMatch;

use super::obstacle::Obstacle;
use crate::{
    snapshot::{Cluster, Index, Node, NodeFilters},
    text::count,
};

/// The nodes that stay and that the cluster's own filters allow.
pub(super) struct Targets<'a> {
    cluster: &'a Cluster,
    data_nodes: Vec<&'a Node>,
    /// OpenSearch's search nodes, which take search replicas and nothing else.
    search_nodes: usize,
    by_filters: HashMap<&'a NodeFilters, Eligible<'a>>,
}

/// The nodes that indices with the same filters may use.
struct Eligible<'a> {
    nodes: usize,
    awareness: Vec<Awareness<'a>>,
}

struct Awareness<'a> {
    attribute: &'a str,
    /// How many values the cluster knows, forced ones too.
    zones: usize,
    /// How many of the eligible nodes have each value.
    sizes: BTreeMap<&'a str, usize>,
}

/// The most replicas of `index`, up to `most`, that the cluster accepts and can place on the nodes
/// that it has. It fails if that is no more than the index has.
pub(crate) fn fitting_replicas(
    cluster: &Cluster,
    index: &Index,
    most: u32,
) -> Result<u32, Obstacle> {
    let mut targets = Targets::without(cluster, &HashSet::new());
    let rule = cluster.settings.replica_rule(index);
    let mut outcome = Ok(index.replicas);
    for replicas in (index.replicas + 1..=most).rev().filter(|count| rule.allows(*count)) {
        outcome = targets.check(index, replicas).map(|()| replicas);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

impl<'a> Targets<'a> {
    pub fn without(cluster: &'a Cluster, leaving: &HashSet<&str>) -> Self {
        let excluded: Vec<_> =
            cluster.settings.excluded_names.names().map(WildMatch::new).collect();
        let allows = cluster.settings.filters.matcher();
        let is_target = |node: &&Node| {
            node.holds_data
                && !leaving.contains(node.name.as_str())
                && allows(node)
                && !excluded.iter().any(|name| name.matches(&node.name))
        };
        let (search_nodes, data_nodes): (Vec<_>, Vec<_>) =
            cluster.nodes.iter().filter(is_target).partition(|node| node.is_search_node());
        Self { cluster, data_nodes, search_nodes: search_nodes.len(), by_filters: HashMap::new() }
    }

    /// The copies of each shard, search replicas aside. An index that expands by itself also
    /// contracts, to the nodes that exclusions leave it.
    pub fn copies(&mut self, index: &'a Index, replicas: u32) -> usize {
        let copies = (replicas as usize).saturating_add(1);
        let Some(least) = index.least_expanded_replicas else { return copies };
        copies.min(self.eligible(index).nodes.max(least as usize + 1))
    }

    /// Whether every copy of `index` would have a node, with this many replicas.
    pub fn check(&mut self, index: &'a Index, replicas: u32) -> Result<(), Obstacle> {
        let shards = index.shards.len();
        let unplaceable = |copies: usize, nodes, rule| Obstacle::Unplaceable {
            index: index.name.clone(),
            copies: count(shards.saturating_mul(copies)),
            nodes: count(nodes),
            rule,
        };
        let first = index.shards.iter().take(1).flat_map(|shard| &shard.copies);
        let search_replicas = first.filter(|copy| copy.search_only).count();
        if search_replicas > self.search_nodes {
            let rule = "the rule that search replicas go on search nodes".to_owned();
            return Err(unplaceable(search_replicas, self.search_nodes, rule));
        }
        let copies = self.copies(index, replicas);
        let unfiltered = self.data_nodes.len();
        let eligible = self.eligible(index);
        let rule = eligible.broken_rule(index, copies, unfiltered);
        rule.map_or(Ok(()), |rule| Err(unplaceable(copies, eligible.nodes, rule)))
    }

    /// Whether all indices together keep to the cluster's limit on shards a node.
    pub fn check_total(&mut self, replicas: impl Fn(&Index) -> u32) -> Result<(), Obstacle> {
        let Some(limit) = self.cluster.settings.shards_per_node else { return Ok(()) };
        let nodes = self.data_nodes.len();
        let indices = self.cluster.indices.iter();
        let copies =
            indices.map(|it| it.shards.len().saturating_mul(self.copies(it, replicas(it))));
        let copies = copies.fold(0, usize::saturating_add);
        if copies <= nodes.saturating_mul(limit as usize) {
            return Ok(());
        }
        Err(Obstacle::Unplaceable {
            index: "all indices".to_owned(),
            copies: count(copies),
            nodes: count(nodes),
            rule: "cluster.routing.allocation.total_shards_per_node".to_owned(),
        })
    }

    fn eligible(&mut self, index: &'a Index) -> &Eligible<'a> {
        let new = || Eligible::new(self.cluster, &self.data_nodes, &index.filters);
        self.by_filters.entry(&index.filters).or_insert_with(new)
    }
}

impl<'a> Eligible<'a> {
    fn new(cluster: &'a Cluster, targets: &[&'a Node], filters: &NodeFilters) -> Self {
        // Leaving nodes are in the cluster while they drain, so they still count towards tiers and
        // zones.
        let in_tier =
            |node: &Node, tier: &String| node.roles.iter().any(|it| it == tier || it == "data");
        let tier =
            filters.tiers.iter().find(|tier| cluster.nodes.iter().any(|node| in_tier(node, tier)));
        let allows = filters.matcher();
        let mut nodes = targets.to_vec();
        nodes.retain(|node| allows(node) && tier.is_none_or(|tier| in_tier(node, tier)));
        let awareness = cluster.settings.awareness.iter().map(|(attribute, forced)| {
            let data_nodes = cluster.nodes.iter().filter(|node| node.holds_data);
            let present = data_nodes.filter_map(|node| node.attribute(attribute));
            let known: BTreeSet<_> = present.chain(forced.iter().map(String::as_str)).collect();
            let mut sizes = BTreeMap::new();
            for zone in nodes.iter().filter_map(|node| node.attribute(attribute)) {
                *sizes.entry(zone).or_default() += 1;
            }
            Awareness { attribute, zones: known.len(), sizes }
        });
        Self { nodes: nodes.len(), awareness: awareness.collect() }
    }

    fn broken_rule(&self, index: &Index, copies: usize, unfiltered: usize) -> Option<String> {
        let shards = index.shards.len();
        let per_node = index.shards_per_node.map_or(shards, |limit| shards.min(limit as usize));
        if copies > unfiltered {
            return Some("the rule of one copy of a shard a node".to_owned());
        }
        if copies > self.nodes {
            return Some("allocation filters".to_owned());
        }
        if shards * copies > per_node * self.nodes {
            return Some("index.routing.allocation.total_shards_per_node".to_owned());
        }
        let is_too_tight = |awareness: &&Awareness| {
            let per_zone = copies.div_ceil(awareness.zones.max(1));
            let room = |size: &usize| (size * per_node).min(shards * per_zone.min(*size));
            awareness.sizes.values().map(room).sum::<usize>() < shards * copies
        };
        // The allocator exempts an index that has a copy on every node.
        let broken = self.awareness.iter().find(is_too_tight).filter(|_| !index.expands_to_all)?;
        Some(format!("awareness of the attribute `{}`", broken.attribute))
    }
}
