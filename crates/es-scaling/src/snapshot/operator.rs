/// The number of nodes that an operator's resource asks for in one StatefulSet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperatorCount {
    /// The resource's kind.
    pub kind: String,
    /// The resource's name.
    pub name: String,
    /// The resource's path at the API server.
    pub path: String,
    /// Its `metadata.uid`.
    pub uid: String,
    /// Its `metadata.generation`: the precondition of a write to it. Unlike `resourceVersion`, it
    /// does not change when the operator writes the status.
    pub generation: i64,
    /// The name of the StatefulSet that the count is for.
    pub stateful_set: String,
    /// Where the count is in the resource, as a JSON pointer.
    pub pointer: String,
    /// The count.
    pub nodes: u32,
    /// Whether the operator drains a node before it removes it.
    pub drains: bool,
}

impl OperatorCount {
    /// The kinds of resource that a data set can be resized through.
    pub(crate) const KINDS: [&str; 3] =
        ["Elasticsearch", "OpenSearchCluster", "ElasticsearchDataSet"];

    /// The resource, as `Kind name`.
    pub fn resource(&self) -> String {
        format!("{} {}", self.kind, self.name)
    }
}
