//! The collectors: groups of requests that are switched on together, and the series that say how
//! they fare.

use std::time::Duration;

use jiff::Timestamp;
use strum::VariantArray;

use super::endpoint::Endpoint;
use super::page::{Family, Labels, Sheet};

/// Spelt as in the `collector` label.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Collector {
    ClusterHealth,
    ClusterInfo,
    Nodes,
    Indices,
    NodeShards,
    Shards,
    Aliases,
    IndexSettings,
    IndexMappings,
    #[strum(serialize = "clustersettings")]
    ClusterSettings,
    Snapshots,
    DataStream,
    Slm,
    Ilm,
    HealthReport,
    Tasks,
}

/// How a collector has fared.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Why the last reading failed, if it did.
    pub error: Option<String>,
    pub took: Duration,
    pub readings: u64,
    pub unusable_replies: u64,
    pub last_success: Option<Timestamp>,
    pub last_failure: Option<Timestamp>,
}

const UP: &str = "1 if the collector's last reading succeeded.";
const READINGS: &str = "Readings that the collector has made.";
const UNUSABLE: &str = "Replies that were not the JSON asked for.";
const SUCCESS: Family = Family::gauge("scrape_success", UP);
const DURATION: Family =
    Family::gauge("scrape_duration_seconds", "How long the collector's last reading took.");
const INFO_UP: Family = Family::gauge("clusterinfo_up", UP);
const INFO_SUCCESS: Family =
    Family::gauge("clusterinfo_last_retrieval_success_ts", "When the version was last read.");
const INFO_FAILURE: Family =
    Family::gauge("clusterinfo_last_retrieval_failure_ts", "When reading the version last failed.");
const SHARDS_UNUSABLE: Family = Family::counter("node_shards_json_parse_failures", UNUSABLE);

macro_rules! named_after {
    ($stem:literal) => {
        [
            concat!($stem, "_up"),
            concat!($stem, "_total_scrapes"),
            concat!($stem, "_json_parse_failures"),
        ]
    };
}

impl Collector {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What it asks first. A reply may lead to more.
    pub fn endpoints(self) -> Vec<Endpoint> {
        match self {
            Self::ClusterHealth => vec![Endpoint::Health],
            Self::ClusterInfo => vec![Endpoint::Info],
            Self::Nodes => vec![Endpoint::Nodes],
            Self::Indices => vec![Endpoint::Indices],
            Self::NodeShards => vec![Endpoint::NodeShards],
            Self::Shards => vec![Endpoint::Shards],
            Self::Aliases => vec![Endpoint::Aliases],
            Self::IndexSettings => vec![Endpoint::IndexSettings],
            Self::IndexMappings => vec![Endpoint::IndexMappings],
            Self::ClusterSettings => vec![Endpoint::ClusterSettings],
            Self::Snapshots => vec![Endpoint::Repositories],
            Self::DataStream => vec![Endpoint::DataStreams],
            Self::Slm => vec![Endpoint::SlmStats, Endpoint::SlmStatus],
            Self::Ilm => vec![Endpoint::IlmIndices, Endpoint::IlmStatus],
            Self::HealthReport => vec![Endpoint::HealthReport],
            Self::Tasks => vec![Endpoint::Tasks],
        }
    }

    /// The names under which elasticsearch_exporter 1.5.0 gives its state, its readings and its
    /// unusable replies.
    fn own_series(self) -> Option<[Family; 3]> {
        let [up, readings, unusable] = match self {
            Self::ClusterHealth => named_after!("cluster_health"),
            Self::Nodes => named_after!("node_stats"),
            Self::Indices => named_after!("index_stats"),
            Self::IndexSettings => named_after!("indices_settings_stats"),
            Self::ClusterSettings => named_after!("clustersettings_stats"),
            Self::Snapshots => named_after!("snapshot_stats"),
            Self::DataStream => named_after!("data_stream_stats"),
            Self::Slm => named_after!("slm_stats"),
            Self::IndexMappings => [
                "indices_mappings_stats_up",
                "indices_mappings_stats_scrapes_total",
                "indices_mappings_stats_json_parse_failures_total",
            ],
            _ => return None,
        };
        Some([
            Family::gauge(up, UP),
            Family::counter(readings, READINGS),
            Family::counter(unusable, UNUSABLE),
        ])
    }

    /// Writes how it has fared at the cluster at `url`.
    pub fn write_record(self, record: &Record, url: &str, cluster: &Labels, sheet: &mut Sheet) {
        let up = f64::from(record.error.is_none());
        let unusable = record.unusable_replies as f64;
        let by_collector = cluster.with("collector", self.name());
        sheet.write_one(SUCCESS, &by_collector, up);
        sheet.write_one(DURATION, &by_collector, record.took.as_secs_f64());
        if let Some([own_up, own_readings, own_unusable]) = self.own_series() {
            sheet.write_one(own_up, cluster, up);
            sheet.write_one(own_readings, cluster, record.readings as f64);
            sheet.write_one(own_unusable, cluster, unusable);
        } else if self == Self::NodeShards {
            sheet.write_one(SHARDS_UNUSABLE, cluster, unusable);
        } else if self == Self::ClusterInfo {
            let by_url = cluster.with("url", url.trim_end_matches('/'));
            sheet.write_one(INFO_UP, &by_url, up);
            for (family, time) in
                [(INFO_SUCCESS, record.last_success), (INFO_FAILURE, record.last_failure)]
            {
                sheet.write_one(family, &by_url, time.map(|time| time.as_second() as f64));
            }
        }
    }
}

/// Every family that any collector can give, in the order of their names.
pub fn families() -> Vec<Family> {
    let mut all = vec![SUCCESS, DURATION, INFO_UP, INFO_SUCCESS, INFO_FAILURE, SHARDS_UNUSABLE];
    for collector in Collector::VARIANTS {
        all.extend(collector.own_series().into_iter().flatten());
        all.extend(collector.endpoints().iter().flat_map(Endpoint::families));
    }
    all.sort_by_key(|family| family.name);
    all.dedup_by_key(|family| family.name);
    all
}
