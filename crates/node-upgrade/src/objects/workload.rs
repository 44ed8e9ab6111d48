use std::fmt;

/// The object that keeps a group of pods running. A Deployment stands for all its ReplicaSets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct WorkloadId {
    /// Its kind, such as `Deployment` or `Job`.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

impl WorkloadId {
    /// The object of that kind, namespace and name.
    pub fn new(
        kind: impl Into<String>,
        namespace: impl Into<String>,
        name: impl Into<String>,
    ) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }
}

/// `KIND NAMESPACE/NAME`, which is also its key in the stored progress.
impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

/// A Deployment or a StatefulSet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workload {
    /// Which one it is.
    pub id: WorkloadId,
    /// The version of the object, which is the precondition of a resize.
    pub resource_version: String,
    /// Its `spec.replicas`.
    pub replicas: u32,
    /// Whether its strategy is `Recreate`, which says that two of its pods must not run together.
    pub recreates: bool,
    /// The operator's resource or the autoscaler that sets its size, as `KIND NAME`.
    pub sized_by: Option<String>,
    /// Its annotation `leadsman/surge`.
    pub surge_mark: Option<String>,
}

/// What a drain needs to know of a bound volume.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Volume {
    /// Whether several nodes can mount it at once.
    pub shared: bool,
    /// Its name in a node's `status.volumesAttached`, if it is a CSI volume.
    pub attachment: Option<String>,
}
