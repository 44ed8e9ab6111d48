use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{filters::NodeFilters, list::entries, node::Disk};

/// The cluster settings that steer allocation.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// `cluster.routing.allocation.exclude._name`.
    pub excluded_names: Layered,
    /// `cluster.routing.rebalance.enable`.
    pub rebalance: Layered,
    /// `cluster.routing.allocation.enable`, if set.
    pub allocation: Option<String>,
    /// The other `require`, `include` and `exclude` filters.
    pub filters: NodeFilters,
    /// `cluster.routing.allocation.total_shards_per_node`, if set.
    pub shards_per_node: Option<u32>,
    /// Each awareness attribute, with the values that are forced.
    pub awareness: BTreeMap<String, Vec<String>>,
    /// OpenSearch's `cluster.routing.allocation.awareness.balance`.
    pub awareness_balance: bool,
    /// The disk use above which a node is given no shard.
    pub low_watermark: Watermark,
}

/// One cluster setting. A transient value hides a persistent one, which hides that of the nodes'
/// own files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layered {
    /// Its transient value.
    pub transient: Option<String>,
    /// Its persistent value.
    pub persistent: Option<String>,
    /// Its value when neither is set.
    pub default: Option<String>,
}

/// Where a cluster setting is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Layer {
    /// Until the whole cluster restarts.
    Transient,
    /// For good.
    Persistent,
}

/// A disk watermark.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Watermark {
    /// A share of the disk may be used.
    UsedPercent {
        /// The share.
        percent: f64,
        /// No more than this need stay free, however large the disk.
        max_headroom_bytes: Option<u64>,
    },
    /// So much must stay free.
    FreeBytes(u64),
    /// The setting could not be read.
    Unknown,
}

pub(crate) const FROZEN: &str = "none";

impl Settings {
    /// The key of [`excluded_names`](Self::excluded_names).
    pub const EXCLUDED_NAMES: &str = "cluster.routing.allocation.exclude._name";
    /// The key of [`rebalance`](Self::rebalance).
    pub const REBALANCE: &str = "cluster.routing.rebalance.enable";

    /// The awareness attribute that stands for zones: one with forced values, or one that is named
    /// after zones or racks. Others, such as ECK's `k8s_node_name`, tell machines apart.
    pub fn zone_attribute(&self) -> Option<&str> {
        let is_named_so = |name: &str| {
            let name = name.to_ascii_lowercase();
            name == "az" || name.contains("zone") || name.contains("rack")
        };
        let forced = self.awareness.iter().find(|(_, forced)| !forced.is_empty());
        let named = || self.awareness.keys().find(|name| is_named_so(name));
        forced.map(|(name, _)| name).or_else(named).map(String::as_str)
    }
}

impl Layered {
    /// The value in force.
    pub fn effective(&self) -> Option<&str> {
        self.transient.as_deref().or(self.persistent.as_deref()).or(self.default.as_deref())
    }

    /// The entries of the comma-separated list in force.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        entries(self.effective())
    }

    /// Whether the value in force is `none`.
    pub fn is_frozen(&self) -> bool {
        self.effective().is_some_and(|value| value.eq_ignore_ascii_case(FROZEN))
    }
}

impl Watermark {
    /// The share of `disk` that may be used.
    pub fn percent_of(self, disk: Disk) -> Option<f64> {
        let leaving = |free_bytes| Disk::new(disk.total_bytes, free_bytes).used_percent_with(0);
        match self {
            Self::UsedPercent { percent, max_headroom_bytes: None } => Some(percent),
            Self::UsedPercent { percent, max_headroom_bytes: Some(bytes) } => {
                Some(percent.max(leaving(bytes)))
            }
            Self::FreeBytes(bytes) => Some(leaving(bytes)),
            Self::Unknown => None,
        }
    }
}

impl Default for Watermark {
    fn default() -> Self {
        Self::UsedPercent { percent: 85.0, max_headroom_bytes: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watermark_is_a_share_a_capped_share_or_free_bytes() {
        let disk = Disk::new(1000, 500);
        let capped = Watermark::UsedPercent { percent: 85.0, max_headroom_bytes: Some(20) };
        let shares = [Watermark::default(), capped, Watermark::FreeBytes(300), Watermark::Unknown];
        assert_eq!(
            shares.map(|mark| mark.percent_of(disk)),
            [Some(85.0), Some(98.0), Some(70.0), None]
        );
    }
}
