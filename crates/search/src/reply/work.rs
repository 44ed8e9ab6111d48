use std::collections::HashMap;

use serde::Deserialize;

use super::request::Reply;

/// The time that each index's shards have spent on searches and on writes. It waits for every node.
#[derive(Clone, Debug, Deserialize)]
pub struct IndexWork {
    #[serde(rename = "_shards")]
    shards: Shards,
    #[serde(default)]
    indices: HashMap<String, IndexCounters>,
}

/// One index's counters, summed over the copies that it has now. They fall when a copy moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkCounters {
    /// In queries and fetches, by the clock.
    pub search_millis: u64,
    /// In indexing, merges and refreshes, by the clock.
    pub write_millis: u64,
    /// On disk.
    pub bytes: Option<u64>,
}

/// Each node's count of searches that it ran, and that it rejected.
#[derive(Clone, Debug, Deserialize)]
pub struct SearchPools {
    #[serde(default)]
    nodes: HashMap<String, NodePools>,
}

/// One node's counters since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct PoolCounters {
    /// The tasks that it ran.
    pub completed: u64,
    /// The tasks for which its queue had no room.
    pub rejected: u64,
}

#[derive(Clone, Debug, Deserialize)]
struct Shards {
    failed: u64,
}

/// Summed as it is read, since the sections take eight times the room.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "IndexStats")]
struct IndexCounters(WorkCounters);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct IndexStats {
    total: Sections,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Sections {
    search: Section,
    indexing: Section,
    merges: Section,
    refresh: Section,
    store: Section,
}

/// Signed, since some versions let a time go below zero.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Section {
    query_time_in_millis: i64,
    fetch_time_in_millis: i64,
    index_time_in_millis: i64,
    total_time_in_millis: i64,
    total_throttled_time_in_millis: i64,
    size_in_bytes: Option<i64>,
}

#[derive(Clone, Debug, Deserialize)]
struct NodePools {
    thread_pool: Pools,
}

#[derive(Clone, Debug, Deserialize)]
struct Pools {
    search: Option<PoolCounters>,
}

impl Reply for IndexWork {
    const PATH: &str = "_stats/search,indexing,merge,refresh,store";
    const QUERY: &[(&str, &str)] = &[
        ("expand_wildcards", "all"),
        ("forbid_closed_indices", "false"),
        (
            "filter_path",
            concat!(
                "_shards.failed,indices.*.total.store.size_in_bytes,",
                "indices.*.total.search.query_time_in_millis,",
                "indices.*.total.search.fetch_time_in_millis,",
                "indices.*.total.indexing.index_time_in_millis,",
                "indices.*.total.merges.total_time_in_millis,",
                "indices.*.total.merges.total_throttled_time_in_millis,",
                "indices.*.total.refresh.total_time_in_millis",
            ),
        ),
    ];
}

impl Reply for SearchPools {
    const PATH: &str = "_nodes/stats/thread_pool";
    const QUERY: &[(&str, &str)] = &[(
        "filter_path",
        "nodes.*.thread_pool.search.completed,nodes.*.thread_pool.search.rejected",
    )];
}

impl IndexWork {
    /// Whether every copy answered. If not, the sums are too low.
    pub fn is_complete(&self) -> bool {
        self.shards.failed == 0
    }

    /// `None` for an index that is new, or whose statistics are withheld.
    pub fn of(&self, index: &str) -> Option<WorkCounters> {
        self.indices.get(index).map(|counters| counters.0)
    }
}

impl From<IndexStats> for IndexCounters {
    fn from(stats: IndexStats) -> Self {
        let Sections { search, indexing, merges, refresh, store } = stats.total;
        let sum = |times: &[i64]| {
            times.iter().fold(0, |sum: u64, time| sum.saturating_add(time.max(&0).unsigned_abs()))
        };
        // A throttled merge sleeps.
        let merging =
            merges.total_time_in_millis.saturating_sub(merges.total_throttled_time_in_millis);
        Self(WorkCounters {
            search_millis: sum(&[search.query_time_in_millis, search.fetch_time_in_millis]),
            write_millis: sum(&[
                indexing.index_time_in_millis,
                merging,
                refresh.total_time_in_millis,
            ]),
            bytes: store.size_in_bytes.and_then(|bytes| bytes.try_into().ok()),
        })
    }
}

impl SearchPools {
    /// `None` if the node with this ID did not answer.
    pub fn of(&self, node_id: &str) -> Option<PoolCounters> {
        self.nodes.get(node_id)?.thread_pool.search
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn times_are_summed_without_throttling_or_negative_values() {
        let total = json!({
            "search": {"query_time_in_millis": 70, "fetch_time_in_millis": -5},
            "indexing": {"index_time_in_millis": 100},
            "merges": {"total_time_in_millis": 50, "total_throttled_time_in_millis": 30},
            "refresh": {"total_time_in_millis": 3},
        });
        let reply = json!({"_shards": {"failed": 0}, "indices": {"a": {"total": total}}});
        let work: IndexWork = serde_json::from_value(reply).unwrap();
        let counters = WorkCounters { search_millis: 70, write_millis: 123, bytes: None };
        assert_eq!([work.of("a"), work.of("b")], [Some(counters), None]);
        assert!(serde_json::from_value::<IndexWork>(json!({})).is_err());
    }
}
