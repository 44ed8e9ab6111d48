use std::fmt;

use leadsman_search::ReplicaRule;

use crate::text::{self, few};

/// What in the live cluster keeps a data set at its present size.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's sentence explains its fields")]
pub enum Obstacle {
    /// A StatefulSet that it names does not exist.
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
    /// The cluster would refuse this replica count, because of this setting.
    ReplicasForbidden { index: String, replicas: u32, setting: String },
    /// So many nodes would leave the zones uneven, and the load allows no level size below.
    ZonesUneven { nodes: u32 },
    /// These StatefulSets have pods without a machine, and `maxReplicas` lets no other make up for
    /// them.
    NoRoom { groups: Vec<String> },
    /// This StatefulSet is in the middle of a rolling update.
    RollingUpdate { stateful_set: String },
    /// The index behind `mainIndexAlias` also has a copy on this node, outside the data set.
    IndexShared { index: String, node: String },
}

impl Obstacle {
    /// Its name in metrics and JSON.
    pub fn code(&self) -> &'static str {
        self.into()
    }

    pub(crate) fn forbidden(index: &str, replicas: u32, rule: ReplicaRule) -> Option<Self> {
        let setting = rule.objection(replicas)?;
        Some(Self::ReplicasForbidden { index: index.to_owned(), replicas, setting })
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StatefulSetMissing => write!(f, "A StatefulSet of the data set is missing."),
            Self::ReplicasForbidden { index, replicas, setting } => {
                write!(f, "{index} cannot have a replica count of {replicas}: {setting}.")
            }
            Self::ZonesUneven { nodes } => {
                write!(f, "Going to {} would leave the zones uneven.", text::nodes(*nodes))
            }
            Self::NoRoom { groups } => write!(
                f,
                "{} has pods without a machine, and maxReplicas allows no more in other zones.",
                few(groups.iter())
            ),
            Self::RollingUpdate { stateful_set } => {
                write!(f, "{stateful_set} is in the middle of a rolling update.")
            }
            Self::IndexShared { index, node } => write!(
                f,
                "{index} also has a copy on {node}, outside this data set, so its replicas cannot \
                 follow the nodes. List the StatefulSets of all its zones under `statefulSets` in \
                 one data set."
            ),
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
                let nodes = text::nodes(*nodes);
                write!(
                    f,
                    "On {nodes} CPU would be {percent:.1}%, above the {ceiling}% that calls for \
                     more."
                )
            }
            Self::Unplaceable { index, copies, nodes, rule } => {
                let nodes = text::nodes(*nodes);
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
