//! Kubernetes objects and search clusters, cut down to the fields that the planner reads.

pub(crate) mod node;
pub(crate) mod pod;
pub(crate) mod query;
pub(crate) mod search;
pub(crate) mod workload;
