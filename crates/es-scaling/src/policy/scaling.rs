use leadsman_control::{Period, Problem, Zone};
use serde::{Deserialize, Serialize};

use super::{
    Campaign, IndexBounds, Nodes, Replicas, Signals,
    size::{MOST_NODES, MOST_REPLICAS},
};

/// The bounds of a data set, and the policy that moves it between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(!from))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default, from = "super::keys::Keys")]
#[non_exhaustive]
pub struct Scaling {
    /// With `false` the data set is watched and its size is left alone.
    pub enabled: bool,
    /// The fewest data nodes. 0 sets no bound.
    pub min_replicas: Nodes,
    /// The most data nodes. 0 sets no bound.
    pub max_replicas: Nodes,
    /// The fewest replicas of an index, not counting the primary. Left out, it changes no index
    /// that has fewer.
    pub min_index_replicas: Replicas,
    /// The most replicas of an index, not counting the primary. Left out, it changes no index that
    /// has more.
    pub max_index_replicas: Replicas,
    /// The only indices whose replicas may change. The first entry that matches counts. Without
    /// any, those of every ordinary index may.
    pub indices: Vec<IndexBounds>,
    /// At this many shards a node, the ladder adds a replica instead of spreading them further.
    pub min_shards_per_node: u32,
    /// Above this many shards a node, nodes are added whatever the load.
    pub max_shards_per_node: u32,
    /// Under `ladder`, the CPU percentage above which load is high.
    #[serde(rename = "scaleUpCPUBoundary")]
    pub scale_up_cpu_boundary: f64,
    /// How long load must stay high, in seconds or as `10m`. `target` and `forecast` wait a minute
    /// at most.
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["integer", "string"])))]
    pub scale_up_threshold_duration_seconds: u32,
    /// Under `ladder`, the least time between two scale-ups, in seconds or as `10m`.
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["integer", "string"])))]
    pub scale_up_cooldown_seconds: u32,
    /// Under `ladder`, the CPU percentage below which load is low.
    #[serde(rename = "scaleDownCPUBoundary")]
    pub scale_down_cpu_boundary: f64,
    /// How long load must stay low, in seconds or as `10m`. With a day of history, `forecast` goes
    /// by its prediction instead.
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["integer", "string"])))]
    pub scale_down_threshold_duration_seconds: u32,
    /// The least time between two scale-downs, in seconds or as `10m`. With a day of history,
    /// `forecast` sets its own pace.
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["integer", "string"])))]
    pub scale_down_cooldown_seconds: u32,
    /// Nothing shrinks while a node's disk is fuller than this percentage. 0 turns the check off.
    pub disk_usage_percent_scaledown_watermark: f64,
    /// Keep one shard a node of the index behind this alias, and ignore the other indices.
    pub main_index_alias: Option<String>,
    /// Under `ladder`, what low load gives up first.
    pub scale_down_order: ScaleDownOrder,
    /// How load becomes a size.
    pub policy: Policy,
    /// Under `target` and `forecast`, the CPU percentage that the busiest node should not pass.
    #[serde(rename = "targetCPU")]
    pub target_cpu: f64,
    /// Add nodes to keep the disks at or below this percentage. 0 turns that off. By default
    /// `target` and `forecast` grow at 75, and `ladder` warns there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_disk_percent: Option<f64>,
    /// Other signs of too few nodes.
    pub signals: Signals,
    /// The time from asking for a node until it serves, the copying of its shards included.
    pub node_start_delay: Period,
    /// The zone whose days and weeks the load follows, and that of campaigns which name none.
    pub time_zone: Zone,
    /// Times with a higher floor on the nodes, under any policy.
    pub campaigns: Vec<Campaign>,
    /// The keys that its file gave.
    #[serde(skip)]
    pub(crate) written: Vec<&'static str>,
}

/// How load becomes a size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
#[non_exhaustive]
pub enum Policy {
    /// One step at a time, when CPU has stayed beyond a boundary.
    #[default]
    Ladder,
    /// In one move to the smallest size that brings CPU to `targetCPU`.
    Target,
    /// As `target`, for the load that is expected when new nodes would be serving.
    Forecast,
}

/// What low load gives up first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ScaleDownOrder {
    /// Pack the shards on fewer nodes, and drop a replica only when they pack no tighter.
    #[default]
    RatioFirst,
    /// Drop replicas, then pack: es-operator's order.
    ReplicasFirst,
}

impl Default for Scaling {
    fn default() -> Self {
        Self {
            enabled: true,
            min_replicas: Nodes(0),
            max_replicas: Nodes(0),
            min_index_replicas: MIN_INDEX_REPLICAS,
            max_index_replicas: MAX_INDEX_REPLICAS,
            indices: Vec::new(),
            min_shards_per_node: 1,
            max_shards_per_node: 1_000,
            scale_up_cpu_boundary: 40.0,
            scale_up_threshold_duration_seconds: 900,
            scale_up_cooldown_seconds: 1800,
            scale_down_cpu_boundary: 20.0,
            scale_down_threshold_duration_seconds: 1800,
            scale_down_cooldown_seconds: 2700,
            disk_usage_percent_scaledown_watermark: 75.0,
            main_index_alias: None,
            scale_down_order: ScaleDownOrder::default(),
            policy: Policy::default(),
            target_cpu: 60.0,
            target_disk_percent: None,
            signals: Signals::default(),
            node_start_delay: Period::minutes(10),
            time_zone: Zone::default(),
            campaigns: Vec::new(),
            written: Vec::new(),
        }
    }
}

const MIN_INDEX_REPLICAS: Replicas = Replicas(1);
const MAX_INDEX_REPLICAS: Replicas = Replicas(3);
const TARGET_DISK_PERCENT: f64 = 75.0;
const MOST_INDEX_ENTRIES: usize = 1_000;
/// A pod may use more CPU than it requests, so a boundary may pass 100.
const MOST_CPU: f64 = 1_000.0;
const MOST_SHARDS_PER_NODE: u32 = 100_000;
const LONGEST_START: Period = Period::minutes(6 * 60);

impl Scaling {
    /// The CPU percentage above which the policy adds nodes, so a shrink must not lead there.
    pub fn cpu_ceiling(&self) -> f64 {
        if self.policy == Policy::Ladder { self.scale_up_cpu_boundary } else { self.target_cpu }
    }

    /// Everything that is wrong with these settings.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = self.range_problems();
        let most_nodes = self.most_nodes();
        for (bound, min, max) in [
            ("Replicas", self.min_replicas.0, most_nodes.0),
            ("IndexReplicas", self.min_index_replicas.0, self.max_index_replicas.0),
            ("ShardsPerNode", self.min_shards_per_node, self.max_shards_per_node),
        ] {
            if min > max {
                problems.push(Problem::new(
                    format!("min{bound}"),
                    format!("{min} is above max{bound} ({max})"),
                ));
            }
        }
        let down = self.scale_down_cpu_boundary;
        let up = self.scale_up_cpu_boundary;
        if down >= up {
            let message = format!("{down} must be below scaleUpCPUBoundary ({up})");
            problems.push(Problem::new("scaleDownCPUBoundary", message));
        }
        if self.node_start_delay > LONGEST_START {
            problems
                .push(Problem::new("nodeStartDelay", format!("must be at most {LONGEST_START}")));
        }
        problems.extend(self.signals.problems().into_iter().map(|it| it.within("signals")));
        if self.alias().is_some() && !self.indices.is_empty() {
            let message = "give either `indices` or `mainIndexAlias`, not both";
            problems.push(Problem::new("indices", message));
        }
        if self.indices.len() > MOST_INDEX_ENTRIES {
            problems
                .push(Problem::new("indices", format!("may have {MOST_INDEX_ENTRIES} at most")));
        }
        for (position, entry) in self.indices.iter().enumerate() {
            let path = format!("indices[{position}]");
            problems.extend(entry.problems().into_iter().map(|problem| problem.within(&path)));
        }
        for (position, campaign) in self.campaigns.iter().enumerate() {
            let mut found = campaign.problems(most_nodes, &self.time_zone);
            if self.campaigns[..position].iter().any(|earlier| earlier.name == campaign.name) {
                found.push(Problem::new(
                    "name",
                    format!("another campaign is already named {:?}", campaign.name),
                ));
            }
            problems.extend(
                found.into_iter().map(|problem| problem.within(&format!("campaigns[{position}]"))),
            );
        }
        problems
    }

    fn range_problems(&self) -> Vec<Problem> {
        let ranges: [(&str, f64, f64, f64); 10] = [
            ("minReplicas", self.min_replicas.0.into(), 0.0, MOST_NODES.0.into()),
            ("maxReplicas", self.max_replicas.0.into(), 0.0, MOST_NODES.0.into()),
            ("maxIndexReplicas", self.max_index_replicas.0.into(), 0.0, MOST_REPLICAS.0.into()),
            ("minShardsPerNode", self.min_shards_per_node.into(), 1.0, MOST_SHARDS_PER_NODE.into()),
            ("maxShardsPerNode", self.max_shards_per_node.into(), 1.0, MOST_SHARDS_PER_NODE.into()),
            ("scaleUpCPUBoundary", self.scale_up_cpu_boundary, 0.0, MOST_CPU),
            ("scaleDownCPUBoundary", self.scale_down_cpu_boundary, 0.0, MOST_CPU),
            ("targetCPU", self.target_cpu, 1.0, MOST_CPU),
            ("targetDiskPercent", self.target_disk_percent.unwrap_or(0.0), 0.0, 100.0),
            (
                "diskUsagePercentScaledownWatermark",
                self.disk_usage_percent_scaledown_watermark,
                0.0,
                100.0,
            ),
        ];
        let outside =
            ranges.into_iter().filter(|(_, value, least, most)| !(least..=most).contains(&value));
        outside
            .map(|(key, value, least, most)| {
                Problem::new(key, format!("{value} is not from {least} to {most}"))
            })
            .collect()
    }

    /// es-operator's manifests spell "no alias" as an empty one.
    pub(crate) fn alias(&self) -> Option<&str> {
        self.main_index_alias.as_deref().filter(|alias| !alias.is_empty())
    }

    pub(crate) fn most_nodes(&self) -> Nodes {
        if self.max_replicas.0 == 0 { Nodes(u32::MAX) } else { self.max_replicas }
    }

    pub(crate) fn clamp_nodes(&self, nodes: u64) -> Nodes {
        Nodes::saturating(nodes).max(self.min_replicas).min(self.most_nodes()).max(Nodes(1))
    }

    /// Makes `min_index_replicas` and `max_index_replicas` bind every index even at their default
    /// values, as they do when a file gives them.
    pub fn enforce_index_replica_bounds(&mut self) {
        self.written.extend(["minIndexReplicas", "maxIndexReplicas"]);
    }

    pub(super) fn sets_min_index_replicas(&self) -> bool {
        self.min_index_replicas != MIN_INDEX_REPLICAS || self.written.contains(&"minIndexReplicas")
    }

    pub(super) fn sets_max_index_replicas(&self) -> bool {
        self.max_index_replicas != MAX_INDEX_REPLICAS || self.written.contains(&"maxIndexReplicas")
    }

    /// The disk use above which people are warned.
    pub(crate) fn disk_warning(&self) -> Option<f64> {
        Some(self.target_disk_percent.unwrap_or(TARGET_DISK_PERCENT)).filter(|it| *it > 0.0)
    }

    /// The disk use above which nodes are added.
    pub(super) fn disk_target(&self) -> Option<f64> {
        let acts = self.policy != Policy::Ladder || self.target_disk_percent.is_some();
        self.disk_warning().filter(|_| acts)
    }
}
