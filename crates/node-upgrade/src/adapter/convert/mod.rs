//! Kubernetes objects cut down to the fields that the planner reads.

mod node;
mod pod;
mod selectors;
#[cfg(test)]
mod tests;
mod workload;

#[cfg(feature = "act")]
pub(super) use self::node::PENDING_TAINT_PREFIX;
pub(super) use self::{
    node::{BoundVolume, node, volume},
    pod::{Profiles, api_server_version, pod},
    workload::{Autoscaler, autoscaler, budget, deployment, stateful_set},
};
