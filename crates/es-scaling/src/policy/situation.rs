use std::collections::BTreeSet;

use leadsman_control::Problem;
use serde::{Deserialize, Serialize};

use super::{
    Nodes, Replicas,
    size::{MOST_NODES, MOST_REPLICAS},
};

/// A data set as it stands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Situation {
    /// The data nodes that have been asked for, whether or not they serve yet.
    pub nodes: Nodes,
    /// The indices with shards on them.
    pub indices: Vec<Index>,
    /// How full the fullest node's disk is. Without it the disk vetoes nothing.
    pub disk_used_percent: Option<f64>,
}

/// An index of a data set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Index {
    /// Its name.
    pub name: String,
    /// Its primary shards.
    pub primaries: u32,
    /// Its replicas of each.
    pub replicas: Replicas,
    /// The aliases that point to it.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Set for an index that keeps its replica count: how many of its shards take up room on the
    /// data set's nodes.
    #[serde(default)]
    pub fixed_shards: Option<u32>,
}

impl Situation {
    /// `indices` on `nodes`, with nothing known of the disks.
    pub fn new(nodes: Nodes, indices: Vec<Index>) -> Self {
        Self { nodes, indices, disk_used_percent: None }
    }

    /// Everything in a described situation that no cluster could have.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.nodes.0 == 0 || self.nodes > MOST_NODES {
            problems.push(Problem::new(
                "nodes",
                format!("{} is not from 1 to {MOST_NODES}", self.nodes),
            ));
        }
        if let Some(percent) =
            self.disk_used_percent.filter(|percent| !(0.0..=100.0).contains(percent))
        {
            problems
                .push(Problem::new("diskUsedPercent", format!("{percent} is not from 0 to 100")));
        }
        let mut names = BTreeSet::new();
        for (position, index) in self.indices.iter().enumerate() {
            let mut report = |key, message| {
                problems.push(Problem::new(format!("indices[{position}].{key}"), message))
            };
            if !names.insert(&index.name) {
                report("name", format!("another index is already named {:?}", index.name));
            }
            if !(1..=MOST_NODES.0).contains(&index.primaries) {
                report("primaries", format!("{} is not from 1 to {MOST_NODES}", index.primaries));
            }
            if index.replicas > MOST_REPLICAS {
                report("replicas", format!("{} is not from 0 to {MOST_REPLICAS}", index.replicas));
            }
        }
        problems
    }
}

impl Index {
    /// An index without aliases whose replica count may change.
    pub fn new(name: impl Into<String>, primaries: u32, replicas: Replicas) -> Self {
        Self { name: name.into(), primaries, replicas, aliases: Vec::new(), fixed_shards: None }
    }

    /// The same index, behind `alias` too.
    #[must_use]
    pub fn with_alias(mut self, alias: impl Into<String>) -> Self {
        self.aliases.push(alias.into());
        self
    }

    /// The same index with a replica count that no decision changes, and `shards` on the data set's
    /// nodes.
    #[must_use]
    pub fn keeping_replicas(self, shards: u32) -> Self {
        Self { fixed_shards: Some(shards), ..self }
    }

    pub(crate) fn is_adjustable(&self) -> bool {
        self.fixed_shards.is_none()
    }

    pub(crate) fn shards_at(&self, replicas: Replicas) -> u64 {
        self.fixed_shards
            .map_or_else(|| replicas.copies().saturating_mul(self.primaries.into()), u64::from)
    }
}
