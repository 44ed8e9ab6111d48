use std::{collections::BTreeMap, fmt};

use crate::{
    Cancel, State,
    snapshot::{Layered, OperatorCount},
    text::few,
};

/// The value of `index.routing.allocation.enable` that keeps an index's copies where they are.
pub(crate) const HELD: &str = "new_primaries";

/// One write. Each may be repeated without harm. A plan's actions are applied in order, up to the
/// first that fails.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's sentence explains its fields")]
pub enum Action {
    /// Store this state, unless someone has written it since it was read. It is the state of the
    /// next plan.
    Store(Box<State>),
    /// Take the cluster's disruption lock, or fail.
    ClaimBudget,
    /// Give the lock back.
    ReleaseBudget,
    /// Set `spec.replicas`, if the StatefulSet is still at this revision.
    Resize { revision: String, nodes: u32 },
    /// Move the StatefulSet past this revision, or fail, so that no earlier
    /// [`Resize`](Self::Resize) can still land.
    Fence { revision: String },
    /// Set `cluster.routing.rebalance.enable` to `none`, if it is still as it was found.
    FreezeRebalancing { found: Layered },
    /// Put it back as it was found, if it is still `none`.
    RestoreRebalancing { found: Layered },
    /// Add these nodes to `cluster.routing.allocation.exclude._name`.
    Exclude { nodes: Vec<String> },
    /// Take them out again, but for those that were found there.
    RemoveExclusion { nodes: Vec<String>, found: Layered },
    /// Set `index.routing.allocation.enable` to `new_primaries`, so that cancelled copies stay
    /// unassigned.
    HoldAllocation { indices: Vec<String> },
    /// Put that setting back to what was found on each index.
    RestoreAllocation { found: BTreeMap<String, Option<String>> },
    /// Take these copies off their nodes: all or none.
    CancelCopies { copies: Vec<Cancel> },
    /// Set `number_of_replicas` on each index.
    SetReplicas { replicas: BTreeMap<String, u32> },
    /// [`Resize`](Self::Resize), for one of several StatefulSets, given as `namespace/name`.
    ResizeGroup { stateful_set: String, revision: String, nodes: u32 },
    /// [`Fence`](Self::Fence), for one of several StatefulSets.
    FenceGroup { stateful_set: String, revision: String },
    /// Set these counts, all in one operator's resource, if that is still at their generation.
    SetCounts { counts: Vec<OperatorCount> },
    /// Ask the cluster to consider again which shards can move.
    Reroute,
}

impl Action {
    /// Its name in metrics and history.
    pub fn code(&self) -> &'static str {
        self.into()
    }

    /// Whether it writes to the search cluster or a StatefulSet, and not to Leadsman's own records.
    pub fn changes_the_cluster(&self) -> bool {
        !matches!(self, Self::Store(_) | Self::ClaimBudget | Self::ReleaseBudget)
    }

    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Exclude { nodes } | Self::RemoveExclusion { nodes, .. } => nodes.is_empty(),
            Self::HoldAllocation { indices } => indices.is_empty(),
            Self::RestoreAllocation { found } => found.is_empty(),
            Self::CancelCopies { copies } => copies.is_empty(),
            Self::SetCounts { counts } => counts.is_empty(),
            Self::SetReplicas { replicas } => replicas.is_empty(),
            _ => false,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Store(_) => write!(f, "Store the progress"),
            Self::ClaimBudget => write!(f, "Claim the cluster's disruption lock"),
            Self::ReleaseBudget => write!(f, "Release the cluster's disruption lock"),
            Self::Resize { nodes, .. } => write!(f, "Set the StatefulSet's size to {nodes}"),
            Self::Fence { .. } => {
                write!(f, "Make sure that no earlier request can still lower the StatefulSet")
            }
            Self::ResizeGroup { stateful_set, nodes, .. } => {
                write!(f, "Set the size of {stateful_set} to {nodes}")
            }
            Self::FenceGroup { stateful_set, .. } => {
                write!(f, "Make sure that no earlier request can still lower {stateful_set}")
            }
            Self::SetCounts { counts } => {
                let resource = counts.first().map(OperatorCount::resource).unwrap_or_default();
                let counts = counts.iter().map(|it| format!("{} to {}", it.stateful_set, it.nodes));
                write!(f, "In {resource}, set the count of {}", few(counts))
            }
            Self::Reroute => write!(f, "Ask the cluster to try moving shards again"),
            Self::FreezeRebalancing { .. } => write!(f, "Freeze rebalancing"),
            Self::RestoreRebalancing { .. } => write!(f, "Restore rebalancing"),
            Self::Exclude { nodes } => write!(f, "Exclude {}", few(nodes.iter())),
            Self::RemoveExclusion { nodes, .. } => {
                write!(f, "Remove the exclusion of {}", few(nodes.iter()))
            }
            Self::HoldAllocation { indices } => {
                write!(f, "Hold allocation of {}", few(indices.iter()))
            }
            Self::RestoreAllocation { found } => {
                write!(f, "Restore allocation of {}", few(found.keys()))
            }
            Self::CancelCopies { copies } => {
                let copies = copies
                    .iter()
                    .map(|copy| format!("{}[{}] on {}", copy.index, copy.shard, copy.node));
                write!(f, "Drop the copies {}", few(copies))
            }
            Self::SetReplicas { replicas } => {
                write!(
                    f,
                    "Set replicas: {}",
                    few(replicas.iter().map(|(index, count)| format!("{index} to {count}")))
                )
            }
        }
    }
}
