//! Cluster and index settings, as replies with `flat_settings` spell them.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::request::{BadReply, Reply};
use crate::{Cluster, Index, Layered, NodeFilters, Settings, Watermark, entries};

/// Values as text. A list is joined by commas, which means the same to the cluster.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Value>")]
struct Flat(BTreeMap<String, String>);

/// The cluster's routing settings, in each of their layers.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Layers")]
pub struct ClusterSettings(Layers);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Layers {
    transient: Flat,
    persistent: Flat,
    defaults: Flat,
}

/// The settings of every index that bear on where its shards go.
#[derive(Debug, Deserialize)]
pub struct IndexSettings(HashMap<String, OfIndex>);

#[derive(Debug, Deserialize)]
struct OfIndex {
    settings: Flat,
}

/// The aliases of every index.
#[derive(Debug, Deserialize)]
pub struct Aliases(HashMap<String, AliasesOfIndex>);

#[derive(Debug, Deserialize)]
struct AliasesOfIndex {
    #[serde(default)]
    aliases: BTreeMap<String, IgnoredAny>,
}

impl Reply for ClusterSettings {
    const PATH: &str = "_cluster/settings";
    // A dot in `filter_path` would mean nesting, which flat keys do not have.
    const QUERY: &[(&str, &str)] = &[
        ("flat_settings", "true"),
        ("include_defaults", "true"),
        ("filter_path", "*.cluster*routing*"),
    ];
}

impl Reply for IndexSettings {
    const PATH: &str = concat!(
        "_all/_settings/index.number_of_replicas,index.auto_expand_replicas,index.hidden,",
        "index.routing.allocation.*,index.blocks.*,index.verified_before_close,index.store.type,",
        "index.write.wait_for_active_shards",
    );
    const QUERY: &[(&str, &str)] = &[("flat_settings", "true"), ("expand_wildcards", "all")];
}

impl Reply for Aliases {
    const PATH: &str = "_alias";
    const QUERY: &[(&str, &str)] = &[];
}

impl TryFrom<Layers> for ClusterSettings {
    type Error = BadReply;

    /// The defaults always name the rebalancing setting, so a reply without it was not understood.
    fn try_from(layers: Layers) -> Result<Self, BadReply> {
        let settings = Self(layers);
        match settings.layered(Settings::REBALANCE).effective() {
            Some(_) => Ok(settings),
            None => Err(BadReply::new("it lacks the routing settings")),
        }
    }
}

impl Aliases {
    /// Gives each index its aliases.
    pub fn add_to(mut self, cluster: &mut Cluster) {
        for index in &mut cluster.indices {
            let listed = self.0.remove(&index.name);
            index.aliases = listed.into_iter().flat_map(|it| it.aliases.into_keys()).collect();
        }
    }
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
    /// One setting, by its full key.
    pub fn layered(&self, key: &str) -> Layered {
        let value = |layer: &Flat| layer.get(key).map(str::to_owned);
        Layered {
            transient: value(&self.0.transient),
            persistent: value(&self.0.persistent),
            default: value(&self.0.defaults).filter(|value| !value.is_empty()),
        }
    }

    /// What is in force.
    pub fn into_settings(self) -> Settings {
        let excluded_names = self.layered(Settings::EXCLUDED_NAMES);
        let rebalance = self.layered(Settings::REBALANCE);
        let layers = [self.0.defaults, self.0.persistent, self.0.transient];
        let mut in_force = Flat(layers.into_iter().flat_map(|layer| layer.0).collect());
        in_force.0.remove(Settings::EXCLUDED_NAMES);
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
            awareness_balance: get("awareness.balance") == Some("true"),
            low_watermark,
        }
    }
}

impl IndexSettings {
    /// Completes the indices that the routing table gave.
    pub fn add_to(&self, cluster: &mut Cluster) {
        let data_nodes = cluster.nodes.iter().filter(|node| node.holds_data).count();
        for index in &mut cluster.indices {
            match self.0.get(&index.name) {
                Some(listed) => complete(index, &listed.settings),
                None => complete_unlisted(index, data_nodes),
            }
        }
    }
}

fn is_system(name: &str) -> bool {
    name.strip_prefix(".ds-").unwrap_or(name).starts_with('.')
}

fn complete(index: &mut Index, flat: &Flat) {
    const BLOCKS: [&str; 4] = [
        "index.blocks.read_only",
        "index.blocks.read_only_allow_delete",
        "index.blocks.metadata",
        "index.verified_before_close",
    ];
    let is_set = |key| flat.get(key) == Some("true");
    let replicas = flat.get("index.number_of_replicas").and_then(|count| count.parse().ok());
    let expands = flat.get("index.auto_expand_replicas").and_then(|range| range.split_once('-'));
    index.least_expanded_replicas = expands.and_then(|(least, _)| least.parse().ok());
    index.expands_to_all = expands.is_some_and(|(_, most)| most == "all");
    index.auxiliary = is_system(&index.name)
        || expands.is_some()
        || (is_set("index.hidden") && !index.name.starts_with(".ds-"));
    // The counts differ while someone else changes the index.
    index.keeps_replicas = index.auxiliary
        || replicas != Some(index.replicas)
        || index.copies().any(|copy| copy.search_only)
        || flat.get("index.store.type").is_some_and(|store| store.ends_with("snapshot"))
        || BLOCKS.into_iter().any(is_set);
    index.write_quorum = flat.limit("index.write.wait_for_active_shards");
    index.allocation = flat.get("index.routing.allocation.enable").map(str::to_owned);
    index.shards_per_node = flat.limit("index.routing.allocation.total_shards_per_node");
    index.filters = flat.filters("index");
}

/// An index that is newer than the reply, or a restricted one. Restricted indices set their own
/// replicas: `0-1`, or `0-all` where one has more than that, as an enrich index does.
fn complete_unlisted(index: &mut Index, data_nodes: usize) {
    index.keeps_replicas = true;
    if is_system(&index.name) {
        index.auxiliary = true;
        index.settings_withheld = true;
        index.least_expanded_replicas = Some(0);
        index.expands_to_all = index.replicas > 1 || index.replicas as usize + 1 >= data_nodes;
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
    use crate::Shard;

    #[test]
    fn the_upper_layer_wins_and_lists_may_be_arrays() {
        let reply = json!({
            "transient": {"cluster.routing.allocation.disk.watermark.low": "1.5GB"},
            "persistent": {
                Settings::EXCLUDED_NAMES: ["a", "b"],
                "cluster.routing.allocation.exclude.rack": "r1",
                "cluster.routing.allocation.disk.watermark.low": "70%",
                "cluster.routing.allocation.awareness.attributes": "zone",
                "cluster.routing.allocation.awareness.force.zone.values": ["x", "y"],
            },
            "defaults": {
                Settings::REBALANCE: "all",
                "cluster.routing.allocation.total_shards_per_node": "-1",
                "cluster.routing.allocation.awareness.balance": "true",
            },
        });
        let settings = serde_json::from_value::<ClusterSettings>(reply).unwrap().into_settings();
        assert_eq!(settings.excluded_names.persistent.as_deref(), Some("a,b"));
        assert_eq!(settings.filters.exclude, [("rack".to_owned(), "r1".to_owned())].into());
        assert_eq!(settings.awareness["zone"], ["x", "y"]);
        assert!(settings.awareness_balance);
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

    fn index_with(name: &str, reply: Value) -> Index {
        let index = Index::new(name, vec![Shard::started_on(["a", "b", "c"], 1)]);
        let mut cluster = Cluster { indices: vec![index], ..Cluster::default() };
        serde_json::from_value::<IndexSettings>(reply).unwrap().add_to(&mut cluster);
        cluster.indices.remove(0)
    }

    fn index_with_setting(name: &str, key: &str, value: &str) -> Index {
        let mut settings = json!({"index.number_of_replicas": "2"});
        settings[format!("index.{key}")] = value.into();
        index_with(name, json!({name: {"settings": settings}}))
    }

    #[test]
    fn only_ordinary_indices_may_change_their_replicas() {
        let keeps = |name, key, value| index_with_setting(name, key, value).keeps_replicas;
        assert!(!keeps("products", "auto_expand_replicas", "false"));
        assert!(!keeps(".ds-logs-1", "blocks.write", "true"));
        assert!(!keeps(".ds-logs-1", "hidden", "true"));
        assert!(keeps(".kibana_1", "x", "") && keeps(".ds-.fleet-1", "x", ""));
        for (key, value) in [
            ("auto_expand_replicas", "0-all"),
            ("hidden", "true"),
            ("blocks.read_only", "true"),
            ("verified_before_close", "true"),
            ("store.type", "remote_snapshot"),
            ("number_of_replicas", "0"),
        ] {
            assert!(keeps("products", key, value), "{key}");
        }
    }

    #[test]
    fn a_write_quorum_of_all_sets_no_floor() {
        let quorum = |value| index_with_setting("a", "write.wait_for_active_shards", value);
        assert_eq!(["3", "all"].map(|value| quorum(value).write_quorum), [Some(3), None]);
    }

    #[test]
    fn a_withheld_enrich_index_is_taken_to_contract() {
        let enrich = index_with(".enrich-users-1", json!({}));
        assert!(enrich.settings_withheld && enrich.expands_to_all && enrich.keeps_replicas);
        assert_eq!(enrich.least_expanded_replicas, Some(0));
        let new = index_with("logs", json!({}));
        assert!(new.keeps_replicas && !new.settings_withheld && !new.expands_to_all);
    }

    #[test]
    fn a_reply_without_the_routing_settings_is_refused() {
        assert!(serde_json::from_str::<ClusterSettings>("{}").is_err());
    }
}
