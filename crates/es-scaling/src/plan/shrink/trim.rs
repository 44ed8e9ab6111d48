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
    /// Whether it is the primary, whose role then passes to a replica.
    pub primary: bool,
}

/// The copies to cancel so that, with the lower counts of `replicas`, as few as possible need move.
pub(crate) fn surplus_copies(
    cluster: &Cluster,
    replicas: &BTreeMap<&str, u32>,
    leaving: &HashSet<&str>,
) -> Vec<Cancel> {
    let attribute = cluster.settings.awareness.keys().next();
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
            cancels.extend(chooser.choose(shard, replicas as usize + 1).into_iter().map(
                |(node, primary)| Cancel {
                    index: index.name.clone(),
                    shard: count(number),
                    node: node.to_owned(),
                    primary,
                },
            ));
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

impl<'a> Chooser<'a> {
    fn choose(&mut self, shard: &'a Shard, keep: usize) -> Vec<(&'a str, bool)> {
        let assigned = shard.copies.iter().filter(|copy| copy.placement != Placement::Unassigned);
        let started: Option<Vec<_>> =
            assigned.map(|copy| Some((copy.at_rest()?, copy.primary))).collect();
        // A shard in motion, or with no copy on a staying node, is left to the cluster.
        let stays = |(node, _): &(&str, bool)| !self.leaving.contains(node);
        let Some(mut kept) = started.filter(|copies| copies.iter().any(stays)) else {
            return Vec::new();
        };
        let mut chosen = Vec::new();
        while kept.len() > keep {
            let Some(worst) =
                (0..kept.len()).max_by_key(|&at| self.dispensability(kept[at], &kept))
            else {
                break;
            };
            let (node, primary) = kept.swap_remove(worst);
            self.load.entry(node).and_modify(|load| *load -= 1);
            chosen.push((node, primary));
        }
        // The primary goes last, or its role could pass to a copy that is about to go too.
        chosen.sort_by_key(|&(_, primary)| primary);
        chosen
    }

    /// Leaving replicas, then a leaving primary, then the replicas of crowded zones and of full
    /// nodes, so that the cluster has nothing to even out.
    fn dispensability(
        &self,
        (node, primary): (&str, bool),
        kept: &[(&str, bool)],
    ) -> impl Ord + use<> {
        let in_zone =
            kept.iter().filter(|(other, _)| self.zones.get(other) == self.zones.get(node)).count();
        (self.leaving.contains(node), !primary, in_zone, self.load.get(node).copied())
    }
}
