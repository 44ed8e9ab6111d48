//! One reading of a search cluster and of a data set's StatefulSets.

mod measurements;
mod operator;
mod stateful_set;

use std::sync::Arc;

use leadsman_control::{DisruptionLock, Pause};
#[doc(inline)]
pub use leadsman_search::{
    Cluster, CpuFigure, Disk, Index, Layer, Layered, Node, NodeFilters, Placement, Settings, Shard,
    ShardCopy, Watermark,
    reply::{IndexWork, SearchPools},
};

pub use self::{
    measurements::{IndexLoad, Measurements},
    operator::OperatorCount,
    stateful_set::{Owner, Pod, StatefulSet},
};

/// All that [`plan`](crate::plan) knows of the world.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The search cluster. Data sets of one cluster share it.
    pub cluster: Arc<Cluster>,
    /// `None` if the data set names none, or the one that it names does not exist.
    pub stateful_set: Option<StatefulSet>,
    /// Those that exist of a data set that names several.
    pub stateful_sets: Vec<StatefulSet>,
    /// The cluster's own reason for not moving the copy that a stalled drain last named.
    pub stall_cause: Option<String>,
    /// Whether someone has paused the data set.
    pub hold: Pause,
    /// What people have approved, or asked for with `leadsman scale`.
    pub requests: crate::Requests,
    /// Who is taking capacity from the cluster.
    pub budget: DisruptionLock,
    /// Where the load is, and the signals beside CPU. Without them it sizes by shard counts.
    pub measurements: Measurements,
}

impl Snapshot {
    /// A cluster with no StatefulSet, no pause and a free disruption lock.
    pub fn of(cluster: impl Into<Arc<Cluster>>) -> Self {
        Self { cluster: cluster.into(), ..Self::default() }
    }

    pub(crate) fn sets(&self) -> impl Iterator<Item = &StatefulSet> {
        self.stateful_set.iter().chain(&self.stateful_sets)
    }
}
