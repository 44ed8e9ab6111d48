//! The requests to a cluster: what each asks, and how its reply becomes series.

use std::collections::BTreeMap;

use leadsman_clients::path_segment;

use super::config::Collect;
use super::json::Json;
use super::page::{Family, Labels, Sheet};
use super::table::{Table, filter_path};
use super::tables::{cluster, index};
use super::{nodes, settings, snapshots};

const NODE_SHARDS: Family = Family::gauge("node_shards_total", "Started shard copies on the node.");
const TASKS: Family = Family::gauge("task_stats_action", "Running tasks of the action.");

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Endpoint {
    Info,
    Health,
    HealthReport,
    Nodes,
    Indices,
    NodeShards,
    Shards,
    Aliases,
    IndexSettings,
    IndexMappings,
    ClusterSettings,
    Repositories,
    Snapshots { repository: String },
    DataStreams,
    SlmStats,
    SlmStatus,
    IlmIndices,
    IlmStatus,
    Tasks,
}

impl Endpoint {
    pub fn path(&self, collect: &Collect) -> String {
        let patterns = (!collect.index_patterns.is_empty())
            .then(|| path_segment(&collect.index_patterns.join(",")));
        let indices = patterns.as_deref().unwrap_or("_all");
        match self {
            Self::Info => "/".into(),
            Self::Health => "/_cluster/health".into(),
            Self::HealthReport => "/_health_report".into(),
            Self::Nodes => match &collect.node_selector {
                Some(nodes) => format!("/_nodes/{}/stats", path_segment(nodes)),
                None => "/_nodes/stats".into(),
            },
            Self::Indices | Self::Shards => format!("/{indices}/_stats"),
            Self::NodeShards => "/_cat/shards".into(),
            Self::Aliases if patterns.is_none() => "/_alias".into(),
            Self::Aliases => format!("/{indices}/_alias"),
            Self::IndexSettings => format!("/{indices}/_settings"),
            Self::IndexMappings => format!("/{indices}/_mapping"),
            Self::ClusterSettings => "/_cluster/settings".into(),
            Self::Repositories => "/_snapshot".into(),
            Self::Snapshots { repository } => {
                format!("/_snapshot/{}/_all", path_segment(repository))
            }
            Self::DataStreams => "/_data_stream/*/_stats".into(),
            Self::SlmStats => "/_slm/stats".into(),
            Self::SlmStatus => "/_slm/status".into(),
            Self::IlmIndices => format!("/{indices}/_ilm/explain"),
            Self::IlmStatus => "/_ilm/status".into(),
            Self::Tasks => "/_tasks".into(),
        }
    }

    pub fn query(&self, collect: &Collect) -> Vec<(&'static str, String)> {
        const LENIENT: (&str, &str) = ("ignore_unavailable", "true");
        let parameters: &[(&str, &str)] = match self {
            Self::Indices | Self::Aliases | Self::IndexSettings | Self::IndexMappings => &[LENIENT],
            Self::Shards => &[LENIENT, ("level", "shards")],
            Self::NodeShards => &[("format", "json"), ("h", "index,state,node")],
            Self::ClusterSettings => &[("include_defaults", "true"), ("flat_settings", "true")],
            Self::Tasks => &[("group_by", "none"), ("actions", &collect.task_actions)],
            _ => &[],
        };
        let filter = Some(filter_path(self.fields())).filter(|filter| !filter.is_empty());
        let parameters = parameters.iter().map(|&(name, value)| (name, value.to_owned()));
        parameters.chain(filter.map(|filter| ("filter_path", filter))).collect()
    }

    /// Whether the reply has a `cluster_name`.
    pub fn names_the_cluster(&self) -> bool {
        matches!(self, Self::Info | Self::Health | Self::Nodes)
    }

    /// Writes the series of `reply`, and gives the requests that it leads to, or why it is not the
    /// reply asked for.
    pub fn read(
        &self,
        reply: Json<'_>,
        cluster: &Labels,
        sheet: &mut Sheet,
    ) -> Result<Vec<Endpoint>, &'static str> {
        // Some proxies answer anything with 200 and JSON of their own. Other replies may rightly be
        // empty.
        match self {
            Self::Info if reply.get("version.number").is_absent() => {
                return Err("it names no version");
            }
            Self::Health if reply.get("number_of_nodes").is_absent() => {
                return Err("it is not a cluster's health");
            }
            Self::Nodes => nodes::write(reply, cluster, sheet)?,
            Self::NodeShards => {
                let started =
                    reply.items().into_iter().filter(|copy| copy.get("state").is("STARTED"));
                write_counts(NODE_SHARDS, started, "node", cluster, sheet);
            }
            Self::Tasks => {
                write_counts(TASKS, reply.get("tasks").items(), "action", cluster, sheet)
            }
            Self::IndexSettings => settings::write_read_only(reply, cluster, sheet),
            Self::IndexMappings => settings::write_mappings(reply, cluster, sheet),
            Self::ClusterSettings => settings::write_cluster(reply, cluster, sheet),
            Self::Snapshots { repository } => {
                snapshots::write(reply, &cluster.with("repository", repository), sheet)
            }
            Self::Repositories => {
                let names = reply.entries().into_iter().map(|(name, _)| name.into_owned());
                return Ok(names.map(|repository| Self::Snapshots { repository }).collect());
            }
            _ => {}
        }
        self.tables()
            .iter()
            .try_for_each(|table| table.write(&[(cluster.clone(), reply)], sheet))?;
        if sheet.is_empty() && self.is_foreign(reply) {
            Err("it is not what was asked for")
        } else {
            Ok(Vec::new())
        }
    }

    /// Whether the reply has something, but nothing that belongs in it.
    fn is_foreign(&self, reply: Json<'_>) -> bool {
        let own: &[&str] = match self {
            Self::Indices | Self::Shards | Self::IlmIndices => &["indices"],
            Self::ClusterSettings => &["defaults", "persistent", "transient"],
            Self::DataStreams => &["data_streams"],
            Self::Tasks => &["tasks"],
            _ => return false,
        };
        let entries = reply.entries();
        !entries.is_empty() && !entries.iter().any(|(key, _)| own.contains(&&**key))
    }

    /// The families that its reply, and those of the requests that it leads to, can give.
    pub fn families(&self) -> Vec<Family> {
        let mut families: Vec<_> = self.tables().iter().flat_map(Table::families).collect();
        match self {
            Self::Nodes => families.extend(nodes::families()),
            Self::NodeShards => families.push(NODE_SHARDS),
            Self::Tasks => families.push(TASKS),
            Self::IndexSettings => families.push(settings::READ_ONLY),
            Self::IndexMappings => families.push(settings::FIELDS),
            Self::ClusterSettings => families.extend(settings::cluster_families()),
            Self::Repositories | Self::Snapshots { .. } => families.extend(snapshots::families()),
            _ => {}
        }
        families
    }

    /// The tables that start at the top of the reply.
    fn tables(&self) -> &'static [Table] {
        match self {
            Self::Info => &[cluster::INFO],
            Self::Health => &[cluster::HEALTH],
            Self::HealthReport => &[cluster::HEALTH_REPORT],
            Self::Indices => &[index::STATS],
            Self::Shards => &[index::SHARDS],
            Self::Aliases => &[index::ALIASES],
            Self::IndexSettings => &[index::SETTINGS],
            Self::DataStreams => &[index::DATA_STREAMS],
            Self::SlmStats => &[cluster::SLM_TOTALS, cluster::SLM_POLICIES],
            Self::SlmStatus => &[cluster::SLM_STATUS],
            Self::IlmIndices => &[index::LIFECYCLES],
            Self::IlmStatus => &[cluster::ILM_STATUS],
            _ => &[],
        }
    }

    /// The fields that are read. With none the whole reply is asked for, since a filter drops empty
    /// objects.
    pub fn fields(&self) -> Vec<String> {
        let mut fields: Vec<String> = self.tables().iter().flat_map(Table::fields).collect();
        fields.extend(self.names_the_cluster().then(|| "cluster_name".to_owned()));
        match self {
            Self::Nodes => fields.extend(nodes::fields()),
            Self::IndexSettings => fields.push(format!("*.{}", settings::READ_ONLY_BLOCK)),
            Self::ClusterSettings => fields.extend(settings::cluster_fields()),
            Self::Repositories => fields.push("*.type".to_owned()),
            Self::Snapshots { .. } => fields.extend(snapshots::fields()),
            Self::Tasks => fields.push("tasks.action".to_owned()),
            _ => {}
        }
        fields
    }
}

/// Counts `rows` by their field `key`, which also names the label.
fn write_counts<'a>(
    family: Family,
    rows: impl IntoIterator<Item = Json<'a>>,
    key: &'static str,
    cluster: &Labels,
    sheet: &mut Sheet,
) {
    let mut counts = BTreeMap::new();
    for value in rows.into_iter().filter_map(|row| row.get(key).text()) {
        *counts.entry(value).or_insert(0.0) += 1.0;
    }
    sheet.write(
        family,
        counts.into_iter().map(|(value, count)| (cluster.with(key, &value).text(), count)),
    );
}
