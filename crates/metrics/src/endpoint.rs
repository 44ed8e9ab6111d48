//! The requests to a cluster: what each asks, and which tables read its reply.

use elasticsearch::cat::CatShardsParts;
use elasticsearch::cluster::{ClusterGetSettingsParts, ClusterHealthParts};
use elasticsearch::ilm::{IlmExplainLifecycleParts, IlmGetStatusParts};
use elasticsearch::indices::{
    IndicesDataStreamsStatsParts, IndicesGetAliasParts, IndicesGetMappingParts,
    IndicesGetSettingsParts, IndicesStatsParts,
};
use elasticsearch::nodes::NodesStatsParts;
use elasticsearch::slm::{SlmGetStatsParts, SlmGetStatusParts};
use elasticsearch::snapshot::{SnapshotGetParts, SnapshotGetRepositoryParts};
use elasticsearch::{HealthReportParts, InfoParts};

use crate::table::{Table, filter_path};
use crate::tables::{cluster, index, node_identity, settings, snapshots};
use crate::{Collect, collector::Collector, splitter::List, text::Family};

pub const NODE_SHARDS: Family =
    Family::gauge("node_shards_total", "Started shard copies on the node.");
pub const TASKS: Family = Family::gauge("task_stats_action", "Running tasks of the action.");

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
    /// What `collector` asks first. A reply may lead to more.
    pub fn of(collector: Collector) -> Vec<Self> {
        match collector {
            Collector::ClusterHealth => vec![Self::Health],
            Collector::ClusterInfo => vec![Self::Info],
            Collector::Nodes => vec![Self::Nodes],
            Collector::Indices => vec![Self::Indices],
            Collector::NodeShards => vec![Self::NodeShards],
            Collector::Shards => vec![Self::Shards],
            Collector::Aliases => vec![Self::Aliases],
            Collector::IndexSettings => vec![Self::IndexSettings],
            Collector::IndexMappings => vec![Self::IndexMappings],
            Collector::ClusterSettings => vec![Self::ClusterSettings],
            Collector::Snapshots => vec![Self::Repositories],
            Collector::DataStream => vec![Self::DataStreams],
            Collector::Slm => vec![Self::SlmStats, Self::SlmStatus],
            Collector::Ilm => vec![Self::IlmIndices, Self::IlmStatus],
            Collector::HealthReport => vec![Self::HealthReport],
            Collector::Tasks => vec![Self::Tasks],
        }
    }

    pub fn path(&self, collect: &Collect) -> String {
        let patterns: Vec<_> = collect.index_patterns.iter().map(String::as_str).collect();
        let indices = if patterns.is_empty() { &["_all"] } else { &patterns[..] };
        let path = match self {
            Self::Info => InfoParts::None.url(),
            Self::Health => ClusterHealthParts::None.url(),
            Self::HealthReport => HealthReportParts::None.url(),
            Self::Nodes => match &collect.node_selector {
                Some(nodes) => NodesStatsParts::NodeId(&[nodes]).url(),
                None => NodesStatsParts::None.url(),
            },
            Self::Indices | Self::Shards => IndicesStatsParts::Index(indices).url(),
            Self::NodeShards => CatShardsParts::None.url(),
            Self::Aliases if patterns.is_empty() => IndicesGetAliasParts::None.url(),
            Self::Aliases => IndicesGetAliasParts::Index(indices).url(),
            Self::IndexSettings => IndicesGetSettingsParts::Index(indices).url(),
            Self::IndexMappings => IndicesGetMappingParts::Index(indices).url(),
            Self::ClusterSettings => ClusterGetSettingsParts::None.url(),
            Self::Repositories => SnapshotGetRepositoryParts::None.url(),
            Self::Snapshots { repository } => {
                SnapshotGetParts::RepositorySnapshot(repository, &["_all"]).url()
            }
            Self::DataStreams => IndicesDataStreamsStatsParts::Name(&["*"]).url(),
            Self::SlmStats => SlmGetStatsParts::None.url(),
            Self::SlmStatus => SlmGetStatusParts::None.url(),
            Self::IlmIndices => IlmExplainLifecycleParts::Index(&indices.join(",")).url(),
            Self::IlmStatus => IlmGetStatusParts::None.url(),
            // The `elasticsearch` crate counts this one as experimental.
            Self::Tasks => "/_tasks".into(),
        };
        path.into_owned()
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

    /// The part of the reply that grows with the number of indices, and so is read as a stream.
    pub fn list(&self) -> List {
        match self {
            Self::Indices | Self::Shards | Self::IlmIndices => List::Under("indices"),
            Self::NodeShards | Self::Aliases | Self::IndexSettings | Self::IndexMappings => {
                List::Whole
            }
            _ => List::None,
        }
    }

    /// The families that its reply, and those of the requests that it leads to, can give.
    pub fn families(&self) -> Vec<Family> {
        let mut families: Vec<_> = self.tables().iter().flat_map(Table::families).collect();
        match self {
            Self::Nodes => families.extend(node_identity::families()),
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
    pub fn tables(&self) -> &'static [Table] {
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
            Self::Nodes => fields.extend(node_identity::fields().chain(["_nodes.fail*".into()])),
            Self::Indices | Self::Shards | Self::DataStreams => fields.push("_shards.fail*".into()),
            Self::IndexSettings => fields.push(format!("*.{}", settings::READ_ONLY_BLOCK)),
            Self::ClusterSettings => fields.extend(settings::cluster_fields()),
            Self::Repositories => fields.push("*.type".to_owned()),
            Self::Snapshots { .. } => fields.extend(snapshots::fields()),
            Self::Tasks => fields.extend(["tasks.action", "node_failures"].map(String::from)),
            _ => {}
        }
        fields
    }
}
