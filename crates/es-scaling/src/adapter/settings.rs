//! Cluster and index settings, as replies with `flat_settings` spell them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::snapshot::{Index, Layered, NodeFilters, Settings, Watermark, entries};

pub(super) const EXCLUDED_NAMES: &str = "cluster.routing.allocation.exclude._name";
pub(super) const REBALANCE: &str = "cluster.routing.rebalance.enable";
pub(super) const INDEX_ALLOCATION: &str = "index.routing.allocation.enable";
pub(super) const INDEX_REPLICAS: &str = "index.number_of_replicas";
/// A dot in `filter_path` would mean nesting, which flat keys do not have.
pub(super) const CLUSTER_QUERY: &[(&str, &str)] = &[
    ("flat_settings", "true"),
    ("include_defaults", "true"),
    ("filter_path", "*.cluster*routing*"),
];
pub(super) const INDEX_PATH: &str = "_all/_settings/index.number_of_replicas,index.\
                                     auto_expand_replicas,index.routing.allocation.*,index.blocks.\
                                     *,index.verified_before_close,index.store.type";

/// Values as text. A list is joined by commas, which means the same to the cluster.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Value>")]
pub(super) struct Flat(BTreeMap<String, String>);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ClusterSettings {
    transient: Flat,
    persistent: Flat,
    defaults: Flat,
}

#[derive(Deserialize)]
pub(super) struct IndexSettings {
    settings: Flat,
}

impl From<BTreeMap<String, Value>> for Flat {
    fn from(values: BTreeMap<String, Value>) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let entry = |(key, value)| match value {
            Value::Null => None,
            Value::Array(list) => Some((key, list.iter().map(text).collect::<Vec<_>>().join(","))),
            other => Some((key, text(&other))),
        };
        Self(values.into_iter().filter_map(entry).collect())
    }
}

impl Flat {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// -1 means no limit.
    fn limit(&self, key: &str) -> Option<u32> {
        self.get(key)?.parse().ok().filter(|limit| *limit > 0)
    }

    fn filters(&self, scope: &str) -> NodeFilters {
        let [require, mut include, exclude] = ["require", "include", "exclude"].map(|kind| {
            let prefix = format!("{scope}.routing.allocation.{kind}.");
            let filter = self
                .0
                .iter()
                .filter_map(|(key, list)| Some((key.strip_prefix(&prefix)?.into(), list.clone())));
            filter.collect::<BTreeMap<String, _>>()
        });
        let tiers =
            entries(include.remove("_tier_preference").as_deref()).map(str::to_owned).collect();
        NodeFilters { require, include, exclude, tiers }
    }
}

impl ClusterSettings {
    /// The defaults always name this setting, so a reply without it was not understood, and shows
    /// no absence.
    pub fn is_complete(&self) -> bool {
        self.layered(REBALANCE).effective().is_some()
    }

    pub fn layered(&self, key: &str) -> Layered {
        let [transient, persistent, default] = [&self.transient, &self.persistent, &self.defaults]
            .map(|layer| layer.get(key).map(str::to_owned));
        Layered { transient, persistent, default: default.filter(|value| !value.is_empty()) }
    }

    pub fn read(self) -> Settings {
        let excluded_names = self.layered(EXCLUDED_NAMES);
        let rebalance = self.layered(REBALANCE);
        let layers = [self.defaults, self.persistent, self.transient];
        let mut in_force = Flat(layers.into_iter().flat_map(|layer| layer.0).collect());
        in_force.0.remove(EXCLUDED_NAMES);
        let get = |key: &str| in_force.get(&format!("cluster.routing.allocation.{key}"));
        let forced = |attribute| {
            entries(get(&format!("awareness.force.{attribute}.values"))).map(str::to_owned)
        };
        let low_watermark = match get("disk.watermark.low") {
            _ if get("disk.threshold_enabled") == Some("false") => Watermark::FreeBytes(0),
            Some(text) => watermark(text, get("disk.watermark.low.max_headroom")),
            None => Watermark::Unknown,
        };
        Settings {
            excluded_names,
            rebalance,
            allocation: get("enable").map(str::to_owned),
            filters: in_force.filters("cluster"),
            shards_per_node: in_force.limit("cluster.routing.allocation.total_shards_per_node"),
            awareness: entries(get("awareness.attributes"))
                .map(|it| (it.to_owned(), forced(it).collect()))
                .collect(),
            low_watermark,
        }
    }
}

impl IndexSettings {
    /// Completes an index that the routing table gave.
    pub fn complete(&self, index: &mut Index) {
        let flat = &self.settings;
        let replicas = flat.get(INDEX_REPLICAS).and_then(|count| count.parse().ok());
        let locks = [
            "blocks.read_only",
            "blocks.read_only_allow_delete",
            "blocks.metadata",
            "verified_before_close",
        ];
        let is_system = index.name.starts_with('.') && !index.name.starts_with(".ds-")
            || index.name.starts_with(".ds-.");
        let expands = flat.get("index.auto_expand_replicas").filter(|range| *range != "false");
        index.least_expanded_replicas =
            expands.and_then(|range| range.split_once('-')?.0.parse().ok());
        // The counts differ where there are search replicas, or while someone else changes the
        // index.
        index.keeps_replicas = is_system
            || replicas != Some(index.replicas)
            || expands.is_some()
            || flat.get("index.store.type").is_some_and(|store| store.ends_with("snapshot"))
            || locks.iter().any(|lock| flat.get(&format!("index.{lock}")) == Some("true"));
        index.allocation = flat.get(INDEX_ALLOCATION).map(str::to_owned);
        index.shards_per_node = flat.limit("index.routing.allocation.total_shards_per_node");
        index.filters = flat.filters("index");
    }
}

/// `85%`, `0.85` or `100gb`.
fn watermark(text: &str, max_headroom: Option<&str>) -> Watermark {
    let percent = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse().ok(),
        None => text.parse().ok().map(|ratio: f64| 100.0 * ratio),
    };
    match percent.filter(|percent| (0.0..=100.0).contains(percent)) {
        Some(percent) => {
            Watermark::UsedPercent { percent, max_headroom_bytes: max_headroom.and_then(bytes) }
        }
        None => bytes(text).map_or(Watermark::Unknown, Watermark::FreeBytes),
    }
}

fn bytes(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let power = ["", "k", "m", "g", "t", "p"]
        .iter()
        .position(|it| *it == unit.strip_suffix('b').unwrap_or(unit))?;
    let number: f64 = number.trim().parse().ok().filter(|number| *number >= 0.0)?;
    Some((number * (1u64 << (10 * power)) as f64) as u64)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::snapshot::Shard;

    #[test]
    fn the_upper_layer_wins_and_lists_may_be_arrays() {
        let reply = json!({
            "transient": {"cluster.routing.allocation.disk.watermark.low": "1.5GB"},
            "persistent": {
                EXCLUDED_NAMES: ["a", "b"],
                "cluster.routing.allocation.exclude.rack": "r1",
                "cluster.routing.allocation.disk.watermark.low": "70%",
                "cluster.routing.allocation.awareness.attributes": "zone",
                "cluster.routing.allocation.awareness.force.zone.values": ["x", "y"],
            },
            "defaults": {REBALANCE: "all", "cluster.routing.allocation.total_shards_per_node": "-1"},
        });
        let settings = serde_json::from_value::<ClusterSettings>(reply).unwrap().read();
        assert_eq!(settings.excluded_names.persistent.as_deref(), Some("a,b"));
        assert_eq!(settings.filters.exclude, [("rack".to_owned(), "r1".to_owned())].into());
        assert_eq!(settings.awareness["zone"], ["x", "y"]);
        assert_eq!(
            (settings.low_watermark, settings.shards_per_node),
            (Watermark::FreeBytes(3 << 29), None)
        );
    }

    #[test]
    fn every_spelling_of_a_watermark_is_read() {
        let share =
            |percent, max_headroom_bytes| Watermark::UsedPercent { percent, max_headroom_bytes };
        assert_eq!(watermark("85%", Some("200GB")), share(85.0, Some(200 << 30)));
        assert_eq!(watermark("0.5", Some("-1")), share(50.0, None));
        assert_eq!(
            ["10b", "2k"].map(|text| watermark(text, None)),
            [10, 2048].map(Watermark::FreeBytes)
        );
        assert_eq!(
            ["lots", "120%", "-1gb", "NaN"].map(|text| watermark(text, None)),
            [Watermark::Unknown; 4]
        );
    }

    #[test]
    fn only_ordinary_indices_may_change_their_replicas() {
        let keeps = |name: &str, key: &str, value: &str| {
            let mut reply = json!({"settings": {INDEX_REPLICAS: "1"}});
            reply["settings"][format!("index.{key}")] = value.into();
            let mut index = Index::new(name, vec![Shard::started_on(["a", "b"], 1)]);
            serde_json::from_value::<IndexSettings>(reply).unwrap().complete(&mut index);
            index.keeps_replicas
        };
        assert!(
            !keeps("products", "auto_expand_replicas", "false")
                && !keeps(".ds-logs-1", "blocks.write", "true")
        );
        assert!(keeps(".kibana_1", "x", "") && keeps(".ds-.fleet-1", "x", ""));
        for (key, value) in [
            ("auto_expand_replicas", "0-all"),
            ("blocks.read_only", "true"),
            ("verified_before_close", "true"),
            ("store.type", "remote_snapshot"),
            ("number_of_replicas", "0"),
        ] {
            assert!(keeps("products", key, value), "{key}");
        }
    }
}
