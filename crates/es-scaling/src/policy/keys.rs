//! Reading `scaling`, with a note of which keys were written. A default binds less than a bound
//! that a person chose, and only a key that was written can be one that the policy ignores.

use std::fmt;

use leadsman_control::{Period, Zone};
use serde::{Deserialize, Deserializer, de};

use super::{Campaign, IndexBounds, Nodes, Policy, Replicas, ScaleDownOrder, Scaling, Signals};

macro_rules! keys {
    ($($field:ident: $kind:ty = $key:literal,)*) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct Keys {
            $(
                #[serde(default, rename = $key, deserialize_with = "written")]
                $field: Option<$kind>,
            )*
        }

        impl From<Keys> for Scaling {
            fn from(keys: Keys) -> Self {
                let mut scaling = Self::default();
                $(
                    if let Some(value) = keys.$field {
                        scaling.$field = value.into();
                        scaling.written.push($key);
                    }
                )*
                scaling
            }
        }
    };
}

keys! {
    enabled: bool = "enabled",
    min_replicas: Nodes = "minReplicas",
    max_replicas: Nodes = "maxReplicas",
    min_index_replicas: Replicas = "minIndexReplicas",
    max_index_replicas: Replicas = "maxIndexReplicas",
    indices: Vec<IndexBounds> = "indices",
    min_shards_per_node: u32 = "minShardsPerNode",
    max_shards_per_node: u32 = "maxShardsPerNode",
    scale_up_cpu_boundary: f64 = "scaleUpCPUBoundary",
    scale_up_threshold_duration_seconds: Seconds = "scaleUpThresholdDurationSeconds",
    scale_up_cooldown_seconds: Seconds = "scaleUpCooldownSeconds",
    scale_down_cpu_boundary: f64 = "scaleDownCPUBoundary",
    scale_down_threshold_duration_seconds: Seconds = "scaleDownThresholdDurationSeconds",
    scale_down_cooldown_seconds: Seconds = "scaleDownCooldownSeconds",
    disk_usage_percent_scaledown_watermark: f64 = "diskUsagePercentScaledownWatermark",
    main_index_alias: Option<String> = "mainIndexAlias",
    scale_down_order: ScaleDownOrder = "scaleDownOrder",
    policy: Policy = "policy",
    target_cpu: f64 = "targetCPU",
    target_disk_percent: Option<f64> = "targetDiskPercent",
    signals: Signals = "signals",
    node_start_delay: Period = "nodeStartDelay",
    time_zone: Zone = "timeZone",
    campaigns: Vec<Campaign> = "campaigns",
}

/// Unlike `Option`'s own reading, this does not take `null` for a key that was left out.
fn written<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// A number of seconds, or a length of time with its unit.
struct Seconds(u32);

impl From<Seconds> for u32 {
    fn from(Seconds(seconds): Seconds) -> Self {
        seconds
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(SecondsVisitor)
    }
}

struct SecondsVisitor;

impl de::Visitor<'_> for SecondsVisitor {
    type Value = Seconds;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number of seconds, or a length of time such as 10m")
    }

    fn visit_u64<E: de::Error>(self, seconds: u64) -> Result<Seconds, E> {
        let refused = |_| E::invalid_value(de::Unexpected::Unsigned(seconds), &self);
        seconds.try_into().map(Seconds).map_err(refused)
    }

    fn visit_i64<E: de::Error>(self, seconds: i64) -> Result<Seconds, E> {
        let refused = |_| E::invalid_value(de::Unexpected::Signed(seconds), &self);
        seconds.try_into().map(Seconds).map_err(refused)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Seconds, E> {
        match text.parse::<Period>() {
            Ok(period) => self.visit_u64(period.as_secs()),
            Err(_) => Err(E::invalid_type(de::Unexpected::Str(text), &self)),
        }
    }
}
