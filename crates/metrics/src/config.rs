//! What to collect from a cluster, and how often.

use std::fmt;

use leadsman_control::{Period, Problem};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};

use crate::collector::Collector;

/// What is left of a server's 4 KB for a request line once the rest of the longest request is in
/// it.
pub(crate) const MAX_SELECTOR_BYTES: usize = 800;

/// Which `elasticsearch_*` metrics are collected. Cluster health always is.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Collect {
    /// The cluster's version. On by default, every 5m.
    pub cluster_info: Pace,
    /// Statistics of nodes. On by default, at every poll.
    pub nodes: Pace,
    /// Which nodes, in the cluster's own syntax: `_local`, `data:true`, a name. By default, all.
    pub node_selector: Option<String>,
    /// Statistics of indices, and the number of shards on each node, at every poll.
    pub indices: Pace,
    /// The indices that any collector asks about, such as `[logs-*, -logs-old-*]`. By default, all.
    pub index_patterns: Vec<String>,
    /// Documents and size of each copy of each shard, at every poll.
    pub shards: Pace,
    /// The aliases of each index, every 1m. By default it follows `indices`.
    pub aliases: Option<Pace>,
    /// Shards, replicas, field limit and age of each index, every 1m.
    pub index_settings: Pace,
    /// The number of fields that each index maps, every 5m.
    pub index_mappings: Pace,
    /// Allocation settings and disk watermarks, every 1m.
    pub cluster_settings: Pace,
    /// The snapshots in each repository, every 5m.
    pub snapshots: Pace,
    /// The size of each data stream, at every poll.
    pub data_streams: Pace,
    /// Elasticsearch's snapshot lifecycle management, every 1m.
    pub slm: Pace,
    /// Elasticsearch's index lifecycle management, every 1m.
    pub ilm: Pace,
    /// The health report of Elasticsearch 8.7 and later, every 1m.
    pub health_report: Pace,
    /// The number of running tasks by action, at every poll.
    pub tasks: Pace,
    /// The actions whose tasks count. By default, `indices:*`.
    pub task_actions: String,
}

/// Whether a collector runs, and how often.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pace {
    /// It does not run.
    Off,
    /// As often as its field of [`Collect`] says.
    Usual,
    /// This often, rounded to whole intervals.
    Every(Period),
}

impl Pace {
    /// Once in each interval.
    pub const EVERY_POLL: Pace = Pace::Every(Period::ZERO);
}

impl Default for Collect {
    fn default() -> Self {
        Self {
            cluster_info: Pace::Usual,
            nodes: Pace::Usual,
            node_selector: None,
            indices: Pace::Off,
            index_patterns: Vec::new(),
            shards: Pace::Off,
            aliases: None,
            index_settings: Pace::Off,
            index_mappings: Pace::Off,
            cluster_settings: Pace::Off,
            snapshots: Pace::Off,
            data_streams: Pace::Off,
            slm: Pace::Off,
            ilm: Pace::Off,
            health_report: Pace::Off,
            tasks: Pace::Off,
            task_actions: "indices:*".to_owned(),
        }
    }
}

impl Collect {
    /// The time between the collector's polls, if it runs. Zero is every poll.
    pub(crate) fn period(&self, collector: Collector) -> Option<Period> {
        let like_indices = if self.indices == Pace::Off { Pace::Off } else { Pace::Usual };
        let (pace, usual_minutes) = match collector {
            Collector::ClusterHealth => (Pace::Usual, 0),
            Collector::ClusterInfo => (self.cluster_info, 5),
            Collector::Nodes => (self.nodes, 0),
            Collector::Indices | Collector::NodeShards => (self.indices, 0),
            Collector::Shards => (self.shards, 0),
            Collector::Aliases => (self.aliases.unwrap_or(like_indices), 1),
            Collector::IndexSettings => (self.index_settings, 1),
            Collector::IndexMappings => (self.index_mappings, 5),
            Collector::ClusterSettings => (self.cluster_settings, 1),
            Collector::Snapshots => (self.snapshots, 5),
            Collector::DataStream => (self.data_streams, 0),
            Collector::Slm => (self.slm, 1),
            Collector::Ilm => (self.ilm, 1),
            Collector::HealthReport => (self.health_report, 1),
            Collector::Tasks => (self.tasks, 0),
        };
        match pace {
            Pace::Off => None,
            Pace::Usual => Some(Period::minutes(usual_minutes)),
            Pace::Every(period) => Some(period),
        }
    }

    /// What is wrong with it, by key.
    pub fn problems(&self) -> Vec<Problem> {
        let patterns = self
            .index_patterns
            .iter()
            .enumerate()
            .map(|(n, text)| (format!("indexPatterns[{n}]"), text));
        let nodes = self.node_selector.iter().map(|text| ("nodeSelector".to_owned(), text));
        let selectors =
            patterns.chain(nodes).chain([("taskActions".to_owned(), &self.task_actions)]);
        let mut problems: Vec<_> = selectors
            .filter_map(|(key, text)| Some(Problem::new(key, Self::check_selector(text).err()?)))
            .collect();
        if problems.is_empty() && !self.index_patterns.is_empty() {
            problems.extend(
                Self::check_index_patterns(&self.index_patterns.join(","))
                    .err()
                    .map(|e| Problem::new("indexPatterns", e)),
            );
        }
        problems
    }

    /// Checks text that goes into a request to choose nodes, indices or actions.
    pub fn check_selector(text: &str) -> Result<String, String> {
        // A URL takes dots alone for a step up, however they are encoded.
        if text.trim().trim_matches('.').is_empty() {
            Err("must hold a name or a pattern".to_owned())
        } else if leadsman_clients::path_segment(text).len() > MAX_SELECTOR_BYTES {
            Err(format!("must be at most {MAX_SELECTOR_BYTES} bytes long in a URL; use wildcards"))
        } else {
            Ok(text.to_owned())
        }
    }

    /// Checks index patterns with commas between them.
    pub fn check_index_patterns(text: &str) -> Result<String, String> {
        if text.starts_with('-') {
            return Err("must name indices before it excludes any, as in `*,-logs-*`".to_owned());
        }
        if text.contains(char::is_whitespace) {
            return Err("must not contain spaces, which no index name does".to_owned());
        }
        Self::check_selector(text)
    }
}

/// A collector's own pace.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(deny_unknown_fields)]
struct Every {
    /// The time between its polls, rounded to whole intervals.
    every: Period,
}

impl<'de> Deserialize<'de> for Pace {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PaceVisitor)
    }
}

struct PaceVisitor;

impl<'de> Visitor<'de> for PaceVisitor {
    type Value = Pace;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false or a pace such as {every: 10m}")
    }

    fn visit_bool<E>(self, on: bool) -> Result<Pace, E> {
        Ok(if on { Pace::Usual } else { Pace::Off })
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Pace, M::Error> {
        Every::deserialize(MapAccessDeserializer::new(map))
            .map(|Every { every }| Pace::Every(every))
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Pace {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Pace".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "true, false or a pace such as {every: 10m}",
            "anyOf": [{"type": "boolean"}, generator.subschema_for::<Every>()],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collector_is_switched_on_at_its_usual_pace_or_given_one() {
        let collect = serde_json::json!({
            "indices": true, "slm": true, "snapshots": {"every": "10m"}, "nodes": false,
        });
        let collect = Collect::deserialize(collect).unwrap();
        let minutes = |collector| collect.period(collector).map(|period| period.as_secs() / 60);
        assert_eq!(minutes(Collector::Indices), Some(0));
        assert_eq!(minutes(Collector::Aliases), Some(1));
        assert_eq!(minutes(Collector::Slm), Some(1));
        assert_eq!(minutes(Collector::Snapshots), Some(10));
        assert_eq!(minutes(Collector::Nodes), None);
        assert_eq!(minutes(Collector::Shards), None);
    }
}
