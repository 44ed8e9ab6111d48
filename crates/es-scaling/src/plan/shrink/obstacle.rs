use std::fmt;

/// What in the live cluster keeps a data set at its present size.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's sentence explains its fields")]
pub enum Obstacle {
    /// The StatefulSet does not exist.
    StatefulSetMissing,
    /// No data node of the cluster belongs to the data set.
    NoNodes,
    /// A leaving node votes for the master.
    MasterEligible { node: String },
    /// A node of the data set is not in the cluster.
    NodeMissing { node: String },
    /// A node is in the cluster, but its pod is not ready.
    PodNotReady { node: String },
    /// A node that the StatefulSet no longer counts is still in the cluster.
    NodeDeparting { node: String },
    /// So many shard copies are unassigned or recovering.
    ClusterNotGreen { copies: u32 },
    /// So many of the data set's shard copies are moving.
    ShardsMoving { copies: u32 },
    /// Someone has restricted allocation, for an index or the whole cluster.
    AllocationRestricted { index: Option<String> },
    /// There is no CPU figure to project from.
    CpuUnknown,
    /// The nodes that stay would be busy enough to call for more.
    ProjectedCpu { nodes: u32, percent: f64, ceiling: f64 },
    /// An index's copies would not fit on the nodes that it may use, because of this rule.
    Unplaceable { index: String, copies: u32, nodes: u32, rule: String },
    /// The size of a shard that would move is not known.
    ShardSizeUnknown { index: String },
    /// A node's disk use or watermark is not known.
    DiskUnknown { node: String },
    /// A staying node's disk would pass the low watermark.
    ProjectedDisk { node: String, incoming_bytes: u64, percent: f64, watermark: f64 },
}

impl Obstacle {
    /// Its name in metrics and JSON.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StatefulSetMissing => write!(f, "The StatefulSet does not exist."),
            Self::NoNodes => write!(
                f,
                "No data node in the cluster has the name of one of this data set's nodes."
            ),
            Self::MasterEligible { node } => {
                write!(f, "{node} would leave, but it is master-eligible.")
            }
            Self::NodeMissing { node } => write!(f, "{node} is not in the cluster."),
            Self::PodNotReady { node } => write!(f, "The pod of {node} is not ready."),
            Self::NodeDeparting { node } => {
                write!(f, "{node} is past the StatefulSet's size but has not left yet.")
            }
            Self::ClusterNotGreen { copies } => {
                write!(
                    f,
                    "The cluster is not green (shard copies unassigned or recovering: {copies})."
                )
            }
            Self::ShardsMoving { copies } => {
                write!(f, "The cluster is still moving shards (now {copies}).")
            }
            Self::AllocationRestricted { index: None } => {
                write!(
                    f,
                    "cluster.routing.allocation.enable is not `all`, so no node could be drained."
                )
            }
            Self::AllocationRestricted { index: Some(index) } => {
                write!(
                    f,
                    "index.routing.allocation.enable is not `all` on {index}, so its shards could \
                     not move."
                )
            }
            Self::CpuUnknown => {
                write!(f, "CPU use is unknown, so it cannot be projected onto fewer nodes.")
            }
            Self::ProjectedCpu { nodes, percent, ceiling } => {
                let nodes = crate::text::nodes(*nodes);
                write!(
                    f,
                    "On {nodes} CPU would be {percent:.1}%, above the {ceiling}% that calls for \
                     more."
                )
            }
            Self::Unplaceable { index, copies, nodes, rule } => {
                let nodes = crate::text::nodes(*nodes);
                write!(
                    f,
                    "The {copies} shard copies of {index} would not fit on {nodes}, because of \
                     {rule}."
                )
            }
            Self::ShardSizeUnknown { index } => {
                write!(f, "The size of a shard of {index} that would move is unknown.")
            }
            Self::DiskUnknown { node } => {
                write!(f, "The disk use or the low watermark of {node} is unknown.")
            }
            Self::ProjectedDisk { node, incoming_bytes, percent, watermark } => write!(
                f,
                "With {} MiB moved in, the disk of {node} would be {percent:.1}% full, past the \
                 low watermark of {watermark:.1}%.",
                incoming_bytes.div_ceil(1 << 20)
            ),
        }
    }
}
