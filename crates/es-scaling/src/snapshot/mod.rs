//! One reading of a search cluster and of a data set's StatefulSet.

mod stateful_set;

use std::sync::Arc;

use leadsman_control::{DisruptionLock, Pause};
#[doc(inline)]
pub use leadsman_search::{
    Cluster, CpuFigure, Disk, Index, Layer, Layered, Node, NodeFilters, Placement, Settings, Shard,
    ShardCopy, Watermark,
};

pub use self::stateful_set::{Owner, Pod, StatefulSet};

/// All that [`plan`](crate::plan) knows of the world.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The search cluster. Data sets of one cluster share it.
    pub cluster: Arc<Cluster>,
    /// `None` if the data set names none, or the one that it names does not exist.
    pub stateful_set: Option<StatefulSet>,
    /// Whether someone has paused the data set.
    pub hold: Pause,
    /// Who is taking capacity from the cluster.
    pub budget: DisruptionLock,
}

impl Snapshot {
    /// A cluster with no StatefulSet, no pause and a free budget.
    pub fn of(cluster: impl Into<Arc<Cluster>>) -> Self {
        Self { cluster: cluster.into(), ..Self::default() }
    }
}
