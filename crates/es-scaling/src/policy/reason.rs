use std::fmt;

use jiff::Timestamp;
use leadsman_control::Period;

use super::{Direction, Nodes, Replicas};

/// Why a data set changes size, or does not. `Display` gives a sentence with the numbers.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Reason {
    /// `enabled` is false.
    Disabled,
    /// No index has a shard on the data set.
    NoIndices,
    /// The main alias points to no index.
    AliasMissing { alias: String },
    /// The main alias points to several indices.
    AliasAmbiguous { alias: String, indices: usize },
    /// The index behind the main alias keeps its replica count, so there is no step to take.
    MainIndexFixed { index: String },
    /// The nodes hold more than `limit` shards each.
    TooManyShards { shards: u64, nodes: Nodes, limit: u32 },
    /// An index's replicas are outside their bounds.
    ReplicasOutOfBounds { index: String, replicas: Replicas, bound: Replicas },
    /// The node count is outside its bounds.
    NodesOutOfBounds { nodes: Nodes, bound: Nodes },
    /// The index behind the main alias is too small for the nodes, as after a reindex.
    MainIndexTooSmall { index: String, shards: u64, nodes: Nodes },
    /// CPU is above `limit`. `percent` is absent where the load was described, not measured.
    CpuHigh { percent: Option<f64>, limit: f64 },
    /// CPU is below `limit`. `percent` is absent where the load was described, not measured.
    CpuLow { percent: Option<f64>, limit: f64 },
    /// The size suits the load.
    Steady { percent: Option<f64> },
    /// Too few of the pods have a CPU figure.
    CpuUnknown { known: u32, pods: u32 },
    /// CPU calls for a move, but has not done so for long enough.
    NotSustained { direction: Direction, percent: f64, so_far: Period, needed: Period },
    /// CPU calls for a move, but the last one in that direction is too recent.
    Cooldown { direction: Direction, remaining: Period },
    /// More is called for, but the bounds allow no larger size.
    AtCeiling { nodes: Nodes },
    /// Less would do, but the bounds allow no smaller size.
    AtFloor { nodes: Nodes },
    /// The move would leave an index with more copies than there are nodes.
    MoreCopiesThanNodes { copies: u64, nodes: Nodes },
    /// A disk is too full for a shrink.
    DiskFull { percent: f64, watermark: f64 },
    /// A campaign that is open, or about to open, sets a floor.
    Campaign { name: String, floor: Nodes, opens: Timestamp, closes: Timestamp },
    /// The forecast has CPU at `percent` on the present nodes by the time that new ones could
    /// serve.
    LoadExpected { percent: f64, within: Period },
    /// Fewer nodes would do now, but the forecast needs them again too soon.
    ShortDip { within: Period },
    /// Fewer nodes would do now, but these were needed too recently.
    RecentPeak { within: Period },
    /// The fullest disk is above `targetDiskPercent`.
    DiskHigh { percent: f64, limit: f64 },
    /// The nodes reject this percentage of searches.
    SearchesRejected { percent: f64 },
    /// A value from Prometheus is above its limit.
    SignalHigh { name: String, value: f64, limit: f64 },
    /// A value from Prometheus is too near its limit for a shrink.
    SignalNearLimit { name: String, value: f64, limit: f64 },
    /// A value from Prometheus is missing, so nothing shrinks.
    SignalUnknown { name: String },
    /// One node is above `limit`, although the data set as a whole is large enough.
    UnevenLoad { busiest: f64, median: f64, limit: f64 },
    /// The ladder's step to `nodes` would leave the busiest node as it is.
    NoRelief { nodes: Nodes },
    /// Someone else has set the node count, and it stands for a while yet.
    SetByHand { nodes: Nodes, remaining: Period },
    /// The indices' loads are measured between two readings, and there has been only one.
    LoadUnknown,
    /// A person has set a floor with `leadsman scale`.
    FloorByHand { floor: Nodes, until: Timestamp },
}

impl Reason {
    /// A short kebab-case word for this kind of reason.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disabled => write!(f, "Scaling is turned off by `enabled: false`."),
            Self::NoIndices => write!(f, "No index has shards on these nodes."),
            Self::AliasMissing { alias } => {
                write!(f, "The alias {alias:?} points to no index on these nodes.")
            }
            Self::AliasAmbiguous { alias, indices } => {
                write!(f, "The alias {alias:?} points to {indices} indices, and must point to one.")
            }
            Self::MainIndexFixed { index } => {
                write!(
                    f,
                    "The main index {index:?} keeps its replica count, so there is no step to \
                     take."
                )
            }
            Self::TooManyShards { shards, nodes, limit } => {
                write!(f, "{shards} shards on {nodes} nodes is more than {limit} a node.")
            }
            Self::ReplicasOutOfBounds { index, replicas, bound } => {
                write!(
                    f,
                    "The replica count of {index:?} is {replicas}, and the nearest within bounds \
                     is {bound}."
                )
            }
            Self::NodesOutOfBounds { nodes, bound } => {
                let key = if nodes < bound { "minReplicas" } else { "maxReplicas" };
                write!(f, "The node count is {nodes}, and the nearest within {key} is {bound}.")
            }
            Self::MainIndexTooSmall { index, shards, nodes } => {
                write!(f, "The main index {index:?} has {shards} shards for {nodes} nodes.")
            }
            Self::CpuHigh { percent: Some(percent), limit } => {
                write!(f, "CPU is at {percent:.1}%, above {limit}%.")
            }
            Self::CpuHigh { percent: None, limit } => write!(f, "CPU has stayed above {limit}%."),
            Self::CpuLow { percent: Some(percent), limit } if percent >= limit => write!(
                f,
                "CPU is at {percent:.1}% on the nodes that serve. Fewer than were asked for will \
                 keep it within {limit}%."
            ),
            Self::CpuLow { percent: Some(percent), limit } => {
                write!(f, "CPU is at {percent:.1}%, below {limit}%.")
            }
            Self::CpuLow { percent: None, limit } => write!(f, "CPU has stayed below {limit}%."),
            Self::Steady { percent: Some(percent) } => {
                write!(f, "The size suits the load: CPU is at {percent:.1}%.")
            }
            Self::Steady { percent: None } => write!(f, "The size suits the load."),
            Self::CpuUnknown { pods: 0, .. } => {
                write!(f, "No node is ready and past its warm-up, so CPU is unknown.")
            }
            Self::CpuUnknown { known, pods } => {
                write!(f, "Only {known} of {pods} nodes have a CPU figure that counts.")
            }
            Self::NotSustained { direction, percent, so_far, needed } => {
                write!(
                    f,
                    "CPU is at {percent:.1}% and has called for scaling {direction} for {so_far}. \
                     That must last {needed}."
                )
            }
            Self::Cooldown { direction, remaining } => {
                write!(
                    f,
                    "The load calls for scaling {direction}, but the cooldown since the last time \
                     has {remaining} to run."
                )
            }
            Self::AtCeiling { nodes } => {
                write!(f, "More is needed, but the bounds allow nothing larger than {nodes} nodes.")
            }
            Self::AtFloor { nodes } => {
                write!(f, "Load is low, but the bounds allow no fewer than {nodes} nodes.")
            }
            Self::MoreCopiesThanNodes { copies, nodes } => {
                write!(f, "The next step would put {copies} copies of a shard on {nodes} nodes.")
            }
            Self::DiskFull { percent, watermark } => {
                write!(f, "A disk is {percent:.1}% full, and nothing shrinks above {watermark}%.")
            }
            Self::Campaign { name, floor, opens, closes } => {
                write!(
                    f,
                    "The campaign {name:?} needs at least {floor} nodes from {opens} to {closes}."
                )
            }
            Self::LoadExpected { percent, within } => {
                write!(f, "Within {within}, CPU on the present nodes may reach {percent:.1}%.")
            }
            Self::RecentPeak { within } => {
                write!(
                    f,
                    "Fewer nodes would do now, but these were needed within the last {within}."
                )
            }
            Self::DiskHigh { percent, limit } => {
                write!(f, "A disk is {percent:.1}% full, above {limit}%.")
            }
            Self::SearchesRejected { percent } if *percent < 0.1 => {
                write!(f, "A few searches are being rejected.")
            }
            Self::SearchesRejected { percent } => {
                write!(f, "{percent:.1}% of searches are being rejected.")
            }
            Self::SignalHigh { name, value, limit } => {
                write!(f, "The signal {name:?} is at {}, above {limit}.", rounded(*value))
            }
            Self::SignalNearLimit { name, value, limit } => write!(
                f,
                "The signal {name:?} is at {} with a limit of {limit}, so nothing shrinks.",
                rounded(*value)
            ),
            Self::SignalUnknown { name } => {
                write!(f, "The signal {name:?} has no value, so nothing shrinks.")
            }
            Self::UnevenLoad { busiest, median, limit } => write!(
                f,
                "The busiest node is at {busiest:.1}% CPU, above {limit}%, and the median is \
                 {median:.1}%."
            ),
            Self::NoRelief { nodes } => {
                write!(f, "The next step, to {nodes} nodes, would not relieve the busiest node.")
            }
            Self::SetByHand { nodes, remaining } => write!(
                f,
                "Someone else changed the node count to {nodes}, so nothing shrinks for another \
                 {remaining}."
            ),
            Self::FloorByHand { floor, until } => {
                write!(f, "`leadsman scale` asks for at least {floor} nodes until {until:.0}.")
            }
            Self::LoadUnknown => {
                write!(f, "Each index's load is being measured, which takes a second reading.")
            }
            Self::ShortDip { within } => {
                write!(
                    f,
                    "Fewer nodes would do now, but these may be needed again within {within}."
                )
            }
        }
    }
}

/// Four significant digits.
fn rounded(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}
