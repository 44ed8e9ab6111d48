//! From Kubernetes objects to the few fields that are used. Caches keep only these.

mod annotations;
mod meta;
mod network;
mod pod;
mod workload;

#[cfg(feature = "act")]
pub(super) use self::workload::manages_size;
pub(super) use self::{
    annotations::of_namespace as namespace_problems,
    network::{Class, backends, ingress_class, route, served, service},
    pod::pod,
    workload::{Autoscaled, autoscaled, cron_job, deployment, stateful_set},
};
