//! The few fields of the nodes APIs that the audit reads. A node may leave out any of them.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

/// The reply to `GET` [`NodesInfo::PATH`].
#[derive(Clone, Default, Deserialize)]
pub struct NodesInfo {
    pub(super) cluster_name: Option<String>,
    #[serde(rename = "_nodes", default)]
    pub(super) summary: Summary,
    #[serde(default)]
    pub(super) nodes: BTreeMap<String, NodeInfo>,
}

impl NodesInfo {
    /// The API's path.
    pub const PATH: &str = "_nodes/jvm,settings";
    /// A `filter_path` that keeps all that is read.
    pub const FILTER_PATH: &str = "_nodes.failed,cluster_name,nodes.*.name,nodes.*.roles,nodes.*.\
                                   version,nodes.*.jvm.version,nodes.*.jvm.input_arguments,nodes.*\
                                   .jvm.gc_collectors,nodes.*.jvm.mem.heap_max_in_bytes,nodes.*.\
                                   jvm.using_compressed_ordinary_object_pointers,nodes.*.settings.\
                                   indices.breaker.total.use_real_memory";
}

/// Leaves out the nodes' options, which may hold secrets.
impl fmt::Debug for NodesInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NodesInfo").field("nodes", &self.nodes.keys()).finish_non_exhaustive()
    }
}

/// The reply to `GET` [`NodesStats::PATH`].
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodesStats {
    pub(super) nodes: BTreeMap<String, NodeStats>,
}

impl NodesStats {
    /// The API's path.
    pub const PATH: &str = "_nodes/stats/os,breaker";
    /// A `filter_path` that keeps all that is read.
    pub const FILTER_PATH: &str = "nodes.*.os.mem.total_in_bytes,nodes.*.os.cgroup.memory.\
                                   limit_in_bytes,nodes.*.breakers.parent.limit_size_in_bytes,\
                                   nodes.*.breakers.parent.tripped";
}

/// Declares structures in which every field may be missing.
macro_rules! lenient {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default)]
        pub(super) struct $name { $(pub(super) $field: $type),* }
    )*};
}

lenient! {
    Summary { failed: u64 }
    NodeInfo {
        name: Option<String>, roles: Vec<String>, version: String, jvm: Jvm, settings: Settings
    }
    Jvm {
        version: String,
        input_arguments: Option<Vec<String>>,
        gc_collectors: Vec<String>,
        mem: JvmMemory,
        using_compressed_ordinary_object_pointers: Option<Scalar>
    }
    JvmMemory { heap_max_in_bytes: Option<Scalar> }
    Settings { indices: IndicesSettings }
    IndicesSettings { breaker: BreakerSettings }
    BreakerSettings { total: ParentSettings }
    ParentSettings { use_real_memory: Option<Scalar> }

    NodeStats { os: Os, breakers: Breakers }
    Os { mem: OsMemory, cgroup: Cgroup }
    OsMemory { total_in_bytes: Option<Scalar> }
    Cgroup { memory: CgroupMemory }
    CgroupMemory { limit_in_bytes: Option<Scalar> }
    Breakers { parent: ParentBreaker }
    ParentBreaker { limit_size_in_bytes: Option<Scalar>, tripped: Option<u64> }
}

/// Nodes write numbers and booleans now bare and now as strings, and an unknown size as `-1` or
/// `max`.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub(super) enum Scalar {
    Switch(bool),
    Count(u64),
    Text(String),
    Other(serde::de::IgnoredAny),
}

impl Scalar {
    pub(super) fn size(&self) -> Option<u64> {
        let size = match self {
            Self::Count(count) => *count,
            Self::Text(text) => text.parse().ok()?,
            _ => return None,
        };
        (size > 0).then_some(size)
    }

    pub(super) fn switch(&self) -> Option<bool> {
        match self {
            Self::Switch(on) => Some(*on),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
    }
}
