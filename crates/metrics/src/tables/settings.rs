//! The series that are worked out from settings and mappings.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

use crate::json::Json;
use crate::text::{Family, Labels, SeriesWriter};

/// The block that a full disk puts on an index.
pub const READ_ONLY_BLOCK: &str = "settings.index.blocks.read_only_allow_delete";
pub const READ_ONLY: Family = Family::gauge(
    "indices_settings_stats_read_only_indices",
    "Indices that allow only reads and deletes.",
);
pub const FIELDS: Family = Family::gauge(
    "indices_mappings_stats_fields",
    "Fields that the index maps, with objects and multi-fields.",
);

struct Setting {
    key: &'static str,
    family: Family,
    value: fn(&str) -> Option<f64>,
}

const fn setting(
    key: &'static str,
    name: &'static str,
    value: fn(&str) -> Option<f64>,
    help: &'static str,
) -> Setting {
    Setting { key, family: Family::gauge(name, help), value }
}

const LOW: &str = "cluster.routing.allocation.disk.watermark.low";
const HIGH: &str = "cluster.routing.allocation.disk.watermark.high";
const FLOOD: &str = "cluster.routing.allocation.disk.watermark.flood_stage";

#[rustfmt::skip]
const CLUSTER: &[Setting] = &[
    setting("cluster.max_shards_per_node", "clustersettings_stats_max_shards_per_node", number,
        "The most shards that the cluster takes for each data node."),
    setting("cluster.routing.allocation.enable", "clustersettings_stats_shard_allocation_enabled",
        allocation_mode,
        "Which shards may be allocated: 0 all, 1 primaries, 2 new primaries, 3 none."),
    setting("cluster.routing.allocation.disk.threshold_enabled",
        "clustersettings_allocation_threshold_enabled", switch,
        "1 if the disk watermarks are in force."),
    setting(LOW, "clustersettings_allocation_watermark_low_ratio", ratio,
        "Share of a disk in use above which its node gets no more shards."),
    setting(LOW, "clustersettings_allocation_watermark_low_bytes", bytes,
        "Free space below which a node gets no more shards."),
    setting(HIGH, "clustersettings_allocation_watermark_high_ratio", ratio,
        "Share of a disk in use above which shards leave its node."),
    setting(HIGH, "clustersettings_allocation_watermark_high_bytes", bytes,
        "Free space below which shards leave a node."),
    setting(FLOOD, "clustersettings_allocation_watermark_flood_stage_ratio", ratio,
        "Share of a disk in use above which its indices refuse writes."),
    setting(FLOOD, "clustersettings_allocation_watermark_flood_stage_bytes", bytes,
        "Free space below which a node's indices refuse writes."),
];

/// The fields of `/_cluster/settings?flat_settings`. Servers differ on how a filter spells a dot
/// within a key, but agree on `*`.
pub fn cluster_fields() -> impl Iterator<Item = String> {
    CLUSTER.iter().map(|setting| format!("*.{}", setting.key.replace('.', "*")))
}

pub fn cluster_families() -> impl Iterator<Item = Family> {
    CLUSTER.iter().map(|setting| setting.family)
}

pub fn write_cluster(reply: Json<'_>, cluster: &Labels, out: &mut SeriesWriter) {
    let layers = ["transient", "persistent", "defaults"].map(|layer| reply.get(layer));
    for Setting { key, family, value } in CLUSTER {
        let in_force = layers.iter().find_map(|layer| look_up(*layer, key));
        out.write_one(
            *family,
            cluster,
            in_force.and_then(|text| value(&text.trim().to_ascii_lowercase())),
        );
    }
}

/// A dot in a setting's name may be a step into an object or part of a key, and one reply may have
/// both.
fn look_up<'a>(settings: Json<'a>, name: &str) -> Option<Cow<'a, str>> {
    settings.entries().into_iter().find_map(|(key, value)| match name.strip_prefix(&*key)? {
        "" => value.text(),
        rest => look_up(value, rest.strip_prefix('.')?),
    })
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

fn switch(text: &str) -> Option<f64> {
    text.parse::<bool>().ok().map(f64::from)
}

fn allocation_mode(text: &str) -> Option<f64> {
    ["all", "primaries", "new_primaries", "none"]
        .iter()
        .position(|mode| *mode == text)
        .map(|mode| mode as f64)
}

fn ratio(text: &str) -> Option<f64> {
    text.strip_suffix('%').map_or_else(|| number(text), |percent| Some(number(percent)? / 100.0))
}

fn bytes(text: &str) -> Option<f64> {
    let (amount, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let power = ["", "k", "m", "g", "t", "p"]
        .iter()
        .position(|known| *known == unit.trim_end_matches('b'))?;
    Some(number(amount)? * 1024_f64.powi(power as i32))
}

/// One index's at a time. Its depth is bounded by the parser's.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Mapping {
    properties: HashMap<String, Mapping>,
    fields: HashMap<String, Mapping>,
}

impl Mapping {
    fn count(&self) -> usize {
        self.properties.values().chain(self.fields.values()).map(|field| 1 + field.count()).sum()
    }
}

/// The number of fields that one index of `/_mapping` has.
pub fn mapped_fields(index: Json<'_>) -> Option<f64> {
    index.get("mappings").read::<Mapping>().map(|mapping| mapping.count() as f64)
}
