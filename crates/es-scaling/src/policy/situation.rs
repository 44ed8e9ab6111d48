use std::collections::{BTreeMap, BTreeSet};

use leadsman_control::Problem;
use leadsman_search::ReplicaRule;
use serde::{Deserialize, Serialize};

use super::{
    Nodes, Replicas,
    size::{MOST_NODES, MOST_REPLICAS, Size},
};
use crate::requests::Floor;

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
    /// The share of searches that the nodes have lately rejected.
    pub rejected_searches_percent: Option<f64>,
    /// The value of each of `signals.prometheus`, by name. One that is missing is unknown.
    pub signals: BTreeMap<String, f64>,
    /// What fills the disks. Without it, shards fill each as they do the fullest.
    pub(crate) disk: Option<DiskUse>,
    /// Whether the indices' loads are being measured, and the first figures are still to come.
    pub(crate) awaits_loads: bool,
    /// What a person has asked for with `leadsman scale`.
    pub(crate) floor: Option<Floor>,
}

/// What fills a data set's disks, in percent of one node's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DiskUse {
    /// The shards of all nodes together.
    pub shards: f64,
    /// What each node holds besides, which no added node relieves.
    pub other: f64,
}

/// An index of a data set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// Set for an index that keeps its replica count, as a system index does: how many of its
    /// shards take up room on the data set's nodes. They are not among the shards to spread.
    #[serde(default)]
    pub fixed_shards: Option<u32>,
    /// What its searches cost all its copies together, in fully busy nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search_load: Option<f64>,
    /// What its writes cost one copy of all its shards, in fully busy nodes. Each replica costs as
    /// much again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub indexing_load: Option<f64>,
    /// Whether it is an ordinary index for all its `fixed_shards`, such as a read-only one.
    #[serde(skip)]
    pub(crate) is_ordinary: bool,
    /// Whether it expands to every node.
    #[serde(skip)]
    pub(crate) on_every_node: bool,
    #[serde(skip)]
    pub(crate) replica_rule: ReplicaRule,
    /// The mean size of one copy of one of its shards.
    #[serde(skip)]
    pub(crate) shard_bytes: Option<u64>,
}

/// A load of NaN is one of a situation's [`problems`](Situation::problems).
impl Eq for Index {}

/// More busy nodes than this is a mistake in the unit.
const MOST_LOAD: f64 = 1e6;

impl Situation {
    /// `indices` on `nodes`, with nothing known of the disks.
    pub fn new(nodes: Nodes, indices: Vec<Index>) -> Self {
        Self {
            nodes,
            indices,
            disk_used_percent: None,
            rejected_searches_percent: None,
            signals: BTreeMap::new(),
            disk: None,
            awaits_loads: false,
            floor: None,
        }
    }

    /// Whether it is known which indices the load falls on.
    pub fn has_loads(&self) -> bool {
        self.indices.iter().any(|it| it.search_load.is_some() || it.indexing_load.is_some())
    }

    pub(super) fn disk_use(&self) -> Option<DiskUse> {
        let alike = |percent| DiskUse { shards: percent * f64::from(self.nodes.0), other: 0.0 };
        self.disk.or(self.disk_used_percent.map(alike))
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
        for (key, percent) in [
            ("diskUsedPercent", self.disk_used_percent),
            ("rejectedSearchesPercent", self.rejected_searches_percent),
        ] {
            if let Some(percent) = percent.filter(|percent| !(0.0..=100.0).contains(percent)) {
                problems.push(Problem::new(key, format!("{percent} is not from 0 to 100")));
            }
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
            for (key, load) in
                [("searchLoad", index.search_load), ("indexingLoad", index.indexing_load)]
            {
                if let Some(load) = load.filter(|load| !(0.0..=MOST_LOAD).contains(load)) {
                    report(key, format!("{load} is not from 0 to {MOST_LOAD} fully busy nodes"));
                }
            }
        }
        problems
    }
}

impl Index {
    /// An index without aliases whose replica count may change.
    pub fn new(name: impl Into<String>, primaries: u32, replicas: Replicas) -> Self {
        Self {
            name: name.into(),
            primaries,
            replicas,
            aliases: Vec::new(),
            fixed_shards: None,
            search_load: None,
            indexing_load: None,
            is_ordinary: false,
            on_every_node: false,
            replica_rule: ReplicaRule::default(),
            shard_bytes: None,
        }
    }

    /// The same index under this load, in fully busy nodes.
    #[must_use]
    pub fn with_load(self, search: f64, indexing: f64) -> Self {
        Self { search_load: Some(search), indexing_load: Some(indexing), ..self }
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
        self.fixed_shards.is_none() && !self.is_auxiliary()
    }

    /// Whether it is a system, hidden or auto-expanding index.
    pub(crate) fn is_auxiliary(&self) -> bool {
        let name = self.data_stream().unwrap_or(&self.name);
        !self.is_ordinary && (self.fixed_shards.is_some() || name.starts_with('.'))
    }

    /// Its own name, its aliases and its data stream.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let aliases = self.aliases.iter().map(String::as_str);
        [self.name.as_str()].into_iter().chain(aliases).chain(self.data_stream())
    }

    /// A backing index is `.ds-STREAM-GENERATION`. Elasticsearch puts a date between the two.
    pub(crate) fn data_stream(&self) -> Option<&str> {
        let (stream, _) = self.name.strip_prefix(".ds-")?.rsplit_once('-')?;
        let is_date = |text: &str| {
            text.len() == 10 && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        };
        Some(stream.rsplit_once('-').filter(|(_, date)| is_date(date)).map_or(stream, |it| it.0))
    }

    pub(crate) fn shards_at(&self, replicas: Replicas) -> u64 {
        self.fixed_shards
            .map_or_else(|| replicas.copies().saturating_mul(self.primaries.into()), u64::from)
    }
}

impl Size {
    /// The size that `situation` has.
    pub fn of(situation: &Situation) -> Self {
        let replicas = situation.indices.iter().map(|index| index.replicas).collect();
        Self { nodes: situation.nodes, replicas }
    }
}
