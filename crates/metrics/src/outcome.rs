//! The series that say how a collector's polls have gone.

use std::time::Duration;

use jiff::Timestamp;
use strum::VariantArray;

use crate::collector::Collector;
use crate::reply::{Failed, Parts};
use crate::text::{Family, Labels, SeriesWriter};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Why the last poll failed, if it did.
    pub error: Option<String>,
    pub failed: Option<Failed>,
    pub took: Duration,
    pub polls: u64,
    pub unusable_replies: u64,
    pub last_success: Option<Timestamp>,
    pub last_failure: Option<Timestamp>,
}

const UP: &str = "1 if the collector's last poll succeeded.";
const POLLS: &str = "Polls that the collector has made.";
const UNUSABLE: &str = "Replies that were not the JSON asked for.";
pub const SUCCESS: Family = Family::gauge("scrape_success", UP);
const DURATION: Family =
    Family::gauge("scrape_duration_seconds", "How long the collector's last poll took.");
const INFO_UP: Family = Family::gauge("clusterinfo_up", UP);
const INFO_SUCCESS: Family =
    Family::gauge("clusterinfo_last_retrieval_success_ts", "When the version was last read.");
const INFO_FAILURE: Family =
    Family::gauge("clusterinfo_last_retrieval_failure_ts", "When reading the version last failed.");
const SHARDS_UNUSABLE: Family = Family::counter("node_shards_json_parse_failures", UNUSABLE);
const FAILED_NODES: Family = Family::gauge(
    "scrape_failed_nodes",
    "Nodes that did not answer the collector's last poll. Their series are missing.",
);
const FAILED_SHARDS: Family = Family::gauge(
    "scrape_failed_shards",
    "Shard copies that did not answer the collector's last poll. Their indices' sums are too low.",
);

macro_rules! named_after {
    ($stem:literal) => {
        [
            concat!($stem, "_up"),
            concat!($stem, "_total_scrapes"),
            concat!($stem, "_json_parse_failures"),
        ]
    };
}

/// The names under which elasticsearch_exporter 1.5.0 gives a collector's state, its polls and its
/// unusable replies.
fn own_series(collector: Collector) -> Option<[Family; 3]> {
    let [up, polls, unusable] = match collector {
        Collector::ClusterHealth => named_after!("cluster_health"),
        Collector::Nodes => named_after!("node_stats"),
        Collector::Indices => named_after!("index_stats"),
        Collector::IndexSettings => named_after!("indices_settings_stats"),
        Collector::ClusterSettings => named_after!("clustersettings_stats"),
        Collector::Snapshots => named_after!("snapshot_stats"),
        Collector::DataStream => named_after!("data_stream_stats"),
        Collector::Slm => named_after!("slm_stats"),
        Collector::IndexMappings => [
            "indices_mappings_stats_up",
            "indices_mappings_stats_scrapes_total",
            "indices_mappings_stats_json_parse_failures_total",
        ],
        _ => return None,
    };
    Some([
        Family::gauge(up, UP),
        Family::counter(polls, POLLS),
        Family::counter(unusable, UNUSABLE),
    ])
}

impl Outcome {
    /// Writes it for `collector` at the cluster at `url`.
    pub fn write(&self, collector: Collector, url: &str, cluster: &Labels, out: &mut SeriesWriter) {
        let up = f64::from(self.error.is_none());
        let unusable = self.unusable_replies as f64;
        let by_collector = cluster.with("collector", collector.name());
        out.write_one(SUCCESS, &by_collector, up);
        out.write_one(DURATION, &by_collector, self.took.as_secs_f64());
        if let Some(failed) = &self.failed {
            let family = match failed.parts {
                Parts::Nodes => FAILED_NODES,
                Parts::Shards => FAILED_SHARDS,
            };
            out.write_one(family, &by_collector, failed.count as f64);
        }
        if let Some([own_up, own_polls, own_unusable]) = own_series(collector) {
            out.write_one(own_up, cluster, up);
            out.write_one(own_polls, cluster, self.polls as f64);
            out.write_one(own_unusable, cluster, unusable);
        } else if collector == Collector::NodeShards {
            out.write_one(SHARDS_UNUSABLE, cluster, unusable);
        } else if collector == Collector::ClusterInfo {
            let by_url = cluster.with("url", url.trim_end_matches('/'));
            let seconds = |time: Timestamp| time.as_second() as f64;
            out.write_one(INFO_UP, &by_url, up);
            out.write_one(INFO_SUCCESS, &by_url, self.last_success.map(seconds));
            out.write_one(INFO_FAILURE, &by_url, self.last_failure.map(seconds));
        }
    }
}

pub fn families() -> Vec<Family> {
    let shared = [SUCCESS, DURATION, FAILED_NODES, FAILED_SHARDS];
    let odd = [INFO_UP, INFO_SUCCESS, INFO_FAILURE, SHARDS_UNUSABLE];
    let own = Collector::VARIANTS.iter().copied().filter_map(own_series).flatten();
    own.chain(shared).chain(odd).collect()
}
