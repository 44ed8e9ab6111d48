use std::fmt;

use jiff::Timestamp;
use leadsman_control::Claimant;
use serde::{Deserialize, Serialize};

use crate::snapshot::OperatorCount;

/// Why a recommendation is not begun, or what a resize under way waits for.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's sentence explains its fields")]
pub enum Wait {
    /// The data set is chosen by node name, so there is nothing to resize.
    NoStatefulSet,
    /// An operator or an autoscaler sizes the StatefulSet.
    OwnedElsewhere { owner: String },
    /// It cannot be told whether one does.
    OwnerUnknown { cause: String },
    /// Someone has paused the data set.
    Paused { until: Option<Timestamp> },
    /// The cluster is losing capacity for another reason.
    BudgetHeld { holder: Claimant },
    /// The last resize in this direction was given up.
    BackingOff { until: Timestamp },
    /// The newest pod has no machine, so more would have none either.
    PodUnscheduled { pod: String },
    /// The resize under way was begun on another cluster or StatefulSet than the configuration now
    /// names.
    OtherTarget { cluster: String, stateful_set: String },
    /// The last write does not show yet.
    CatchingUp,
    /// So many new nodes have yet to join, of which so many have no machine.
    NodesJoining { missing: u32, unscheduled: u32 },
    /// So many new copies have yet to start.
    CopiesRecovering { copies: u32 },
    /// So many copies are still on leaving nodes.
    Draining { copies: u32 },
    /// A leaving node is not in the cluster, so it cannot be seen to be empty.
    LeavingNodeMissing { node: String },
    /// So many copies are unassigned or recovering.
    ClusterNotGreen { copies: u32 },
    /// The nodes that stay are not known to cope.
    LoadUncertain,
    /// So many removed nodes or their pods are still there.
    NodesLeaving { nodes: u32 },
    /// This leaving node may have a scroll or a point-in-time search open.
    SearchesOpen { node: String, until: Timestamp },
    /// So many copies are on leaving nodes, and none is moving. This is one of them, with the
    /// cluster's own reason if that is known.
    DrainStalled {
        copies: u32,
        index: String,
        shard: u32,
        primary: bool,
        node: String,
        cause: Option<String>,
    },
    /// This StatefulSet is in the middle of a rolling update.
    RollingUpdate { stateful_set: String },
    /// `resizeThrough: operator` cannot be followed.
    OperatorUnusable { cause: String },
    /// The operator has yet to bring the StatefulSet to the count in this resource.
    OperatorBusy { resource: String },
    /// The operator of this resource would remove nodes without draining them.
    OperatorWouldNotDrain { resource: String },
    /// The operator of this resource has so many nodes left to drain and remove.
    OperatorDraining { resource: String, nodes: u32 },
    /// The data set has `mode: advise`.
    AdviseOnly,
    /// It has `mode: growOnly`, and this is a shrink.
    GrowOnly,
    /// It has `mode: approve`, and nobody has approved this resize.
    AwaitingApproval,
}

/// Why a resize was given up.
#[derive(
    Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Failure {
    /// `stepTimeout` passed. This is what it was waiting for.
    TimedOut(String),
    /// The leaving nodes are needed after all.
    LoadReturned,
    /// This node dropped out of the cluster.
    NodeLost(String),
    /// Something else resized, took over or deleted the StatefulSet.
    ChangedElsewhere,
    /// `mainIndexAlias` moved to another index.
    AliasMoved,
    /// Another job claimed the disruption lock first.
    BudgetTaken,
    /// Someone asked for everything to be released.
    Released,
    /// A server refused one of its writes. This is the write, and the server's reason.
    Refused(String),
}

impl Wait {
    /// Its name in metrics and JSON.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}

impl Failure {
    /// Its name in metrics and JSON.
    pub fn code(&self) -> &'static str {
        self.into()
    }

    /// Whether trying again at once would end the same way.
    pub(crate) fn needs_attention(&self) -> bool {
        matches!(self, Self::TimedOut(_) | Self::ChangedElsewhere | Self::Refused(_))
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoStatefulSet => write!(f, "A data set chosen by `nodes` is only advised."),
            Self::OwnedElsewhere { owner } => {
                write!(f, "{owner} sizes this StatefulSet, so it is only advised.")?;
                let kind = owner.split(' ').next().unwrap_or_default();
                if OperatorCount::KINDS.contains(&kind) {
                    write!(
                        f,
                        " To resize it through that resource, set `resizeThrough: operator`."
                    )?;
                }
                Ok(())
            }
            Self::OwnerUnknown { cause } => {
                write!(f, "Something else may be sizing this StatefulSet: {cause}.")
            }
            Self::Paused { until: None } => write!(f, "Paused until `leadsman resume`."),
            Self::Paused { until: Some(until) } => write!(f, "Paused until {until:.0}."),
            Self::BudgetHeld { holder } => {
                write!(f, "{holder} is already taking capacity from this cluster.")
            }
            Self::BackingOff { until } => {
                write!(
                    f,
                    "The last attempt was given up; the next is at {until:.0}, or after `leadsman \
                     resume`."
                )
            }
            Self::PodUnscheduled { pod } => {
                write!(f, "{pod} has no machine yet, so more pods would not help.")
            }
            Self::OtherTarget { cluster, stateful_set } => write!(
                f,
                "A resize of {stateful_set} in cluster {cluster} is unfinished; name them again, \
                 or run `leadsman release`."
            ),
            Self::CatchingUp => write!(f, "Waiting for the last change to take effect."),
            Self::NodesJoining { missing, unscheduled } => {
                write!(
                    f,
                    "Waiting for new nodes to join ({missing} to go, {unscheduled} without a \
                     machine)."
                )
            }
            Self::CopiesRecovering { copies } => {
                write!(f, "Waiting for new shard copies to start ({copies} to go).")
            }
            Self::Draining { copies } => {
                write!(f, "Waiting for shard copies to move off leaving nodes ({copies} to go).")
            }
            Self::LeavingNodeMissing { node } => {
                write!(f, "{node} is not in the cluster, so it cannot be seen to be empty.")
            }
            Self::ClusterNotGreen { copies } => {
                write!(
                    f,
                    "Waiting for the cluster to be green (shard copies unassigned or recovering: \
                     {copies})."
                )
            }
            Self::SearchesOpen { node, until } => write!(
                f,
                "{node} may have scrolls or point-in-time searches open. Waiting for them until \
                 {until:.0} at most."
            ),
            Self::DrainStalled { copies, index, shard, node, cause, .. } => {
                write!(f, "{index}[{shard}] is not moving off {node} (copies to go: {copies}).")?;
                cause.iter().try_for_each(|cause| write!(f, " The cluster says: {cause}"))
            }
            Self::RollingUpdate { stateful_set } => {
                write!(f, "Waiting for the rolling update of {stateful_set} to end.")
            }
            Self::OperatorUnusable { cause } => {
                write!(f, "It cannot be resized through an operator: {cause}.")
            }
            Self::OperatorBusy { resource } => {
                write!(f, "Waiting for the StatefulSet to reach the count in {resource}.")
            }
            Self::OperatorWouldNotDrain { resource } => write!(
                f,
                "The operator of {resource} would remove nodes without draining them. {}",
                if resource.starts_with("OpenSearch") {
                    "Set spec.confMgmt.smartScaler to true."
                } else {
                    "Set spec.skipDraining to false."
                }
            ),
            Self::OperatorDraining { resource, nodes } => write!(
                f,
                "Waiting for the operator of {resource} to drain and remove nodes ({nodes} to go)."
            ),
            Self::AdviseOnly => write!(f, "It has `mode: advise`, so nothing is changed."),
            Self::GrowOnly => write!(f, "It has `mode: growOnly`, so it does not shrink."),
            Self::AwaitingApproval => write!(f, "Waiting for `leadsman approve`."),
            Self::LoadUncertain => write!(f, "CPU use on the nodes that stay is high or unknown."),
            Self::NodesLeaving { nodes } => {
                write!(f, "Waiting for removed nodes to stop ({nodes} to go).")
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut(wait) => write!(f, "It did not finish within stepTimeout. {wait}"),
            Self::LoadReturned => write!(f, "The leaving nodes are needed again."),
            Self::NodeLost(node) => write!(f, "{node} dropped out of the cluster."),
            Self::ChangedElsewhere => {
                write!(f, "Something else resized, took over or deleted the StatefulSet.")
            }
            Self::AliasMoved => write!(f, "mainIndexAlias moved to another index."),
            Self::BudgetTaken => {
                write!(f, "Another job claimed the cluster's disruption lock first.")
            }
            Self::Refused(cause) => write!(f, "{cause}"),
            Self::Released => write!(f, "It was released by hand."),
        }
    }
}
