//! Which copies go when an index loses replicas. Left alone, a cluster drops any; given unassigned
//! ones, it drops those.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::{
    snapshot::{Cluster, Placement, Shard},
    text::count,
};

/// A shard copy to take off its node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cancel {
    /// Its index.
    pub index: String,
    /// Its shard's number.
    pub shard: u32,
    /// Its node's name.
    pub node: String,
    /// Whether it is the primary. The planner never cancels one: that would fail a snapshot under
    /// way, and hang writes under segment replication.
    pub primary: bool,
}

/// The replicas to cancel so that, with the lower counts of `replicas`, as few copies as possible
/// need move. A primary on a leaving node stays, and relocates.
pub(crate) fn surplus_copies(
    cluster: &Cluster,
    replicas: &BTreeMap<&str, u32>,
    leaving: &HashSet<&str>,
) -> Vec<Cancel> {
    let settings = &cluster.settings;
    let attribute = settings.zone_attribute().or(settings.awareness.keys().next().map(|it| &**it));
    let zones = cluster
        .nodes
        .iter()
        .filter_map(|node| Some((node.name.as_str(), node.attribute(attribute?)?)));
    let mut chooser = Chooser { leaving, zones: zones.collect(), load: HashMap::new() };
    for node in cluster.copies().filter_map(|copy| copy.at_rest()) {
        *chooser.load.entry(node).or_default() += 1;
    }
    let mut cancels = Vec::new();
    for index in &cluster.indices {
        let Some(&replicas) = replicas.get(index.name.as_str()) else { continue };
        for (number, shard) in index.shards.iter().enumerate() {
            let cancel = |node: &str| Cancel {
                index: index.name.clone(),
                shard: count(number),
                node: node.to_owned(),
                primary: false,
            };
            cancels.extend(chooser.choose(shard, replicas as usize + 1).into_iter().map(cancel));
        }
    }
    cancels
}

struct Chooser<'a> {
    leaving: &'a HashSet<&'a str>,
    zones: HashMap<&'a str, &'a str>,
    /// Copies on each node, less those chosen so far.
    load: HashMap<&'a str, usize>,
}

#[derive(Clone, Copy)]
struct Started<'a> {
    node: &'a str,
    primary: bool,
}

impl<'a> Chooser<'a> {
    fn choose(&mut self, shard: &'a Shard, keep: usize) -> Vec<&'a str> {
        let assigned = shard.copies.iter().filter(|copy| copy.placement != Placement::Unassigned);
        let started: Option<Vec<_>> =
            assigned.map(|it| Some(Started { node: it.at_rest()?, primary: it.primary })).collect();
        // A shard in motion is left to the cluster.
        let Some(mut kept) = started else { return Vec::new() };
        let zones: HashSet<_> = kept.iter().map(|copy| self.zones.get(copy.node)).collect();
        let share = keep / zones.len().max(1)..=keep.div_ceil(zones.len().max(1));
        let mut chosen = Vec::new();
        while kept.len() > keep {
            // Zones come first, so that none is left without a copy. Then leaving nodes, and then
            // full ones, so that the cluster has nothing to even out.
            let dispensability = |at: &usize| {
                let node = kept[*at].node;
                let zone = self.zones.get(node);
                let in_zone = kept.iter().filter(|it| self.zones.get(it.node) == zone).count();
                let surplus = (in_zone > *share.end(), in_zone > *share.start());
                (surplus, self.leaving.contains(node), in_zone, self.load.get(node).copied())
            };
            let replicas = (0..kept.len()).filter(|at| !kept[*at].primary);
            let Some(worst) = replicas.max_by_key(dispensability) else { break };
            let node = kept.swap_remove(worst).node;
            self.load.entry(node).and_modify(|load| *load -= 1);
            chosen.push(node);
        }
        chosen
    }
}
