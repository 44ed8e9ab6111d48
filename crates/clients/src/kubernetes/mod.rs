//! The Kubernetes API.

mod cache;
#[cfg(feature = "act")]
mod holders;
mod kubeconfig;
#[cfg(feature = "act")]
mod lease;
mod pod_metrics;
mod query;
mod reader;
pub mod state;
#[cfg(feature = "act")]
mod writer;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::{Serialize, de::DeserializeOwned};

pub use self::{
    cache::{Cache, Objects},
    pod_metrics::PodMetrics,
    query::Query,
    reader::Kube,
};
#[cfg(feature = "act")]
pub use self::{
    lease::Leadership,
    writer::{Event, KubeWriter},
};

/// The former name of [`Event`].
#[cfg(feature = "act")]
#[deprecated(note = "renamed to `Event`")]
pub type Notice = Event;

/// The name under which Leadsman's writes show in `managedFields`.
pub const FIELD_MANAGER: &str = "leadsman";

/// A kind of Kubernetes object, such as those of `k8s-openapi`.
pub trait Object:
    kube::Resource<DynamicType = ()>
    + Clone
    + std::fmt::Debug
    + Serialize
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
}

impl<K> Object for K where
    K: kube::Resource<DynamicType = ()>
        + Clone
        + std::fmt::Debug
        + Serialize
        + DeserializeOwned
        + Send
        + Sync
        + 'static
{
}

/// For the fields that `k8s-openapi` makes optional in some versions of Kubernetes and not in
/// others.
pub fn optional<T>(field: impl Into<Option<T>>) -> Option<T> {
    field.into()
}

/// A time from an object, to the second.
pub fn timestamp(time: &Time) -> Timestamp {
    Timestamp::from_second(time.0.as_second()).unwrap_or(Timestamp::MAX)
}

fn collection_path<K: Object>(namespace: Option<&str>) -> String {
    K::url_path(&(), namespace.map(crate::path_segment).as_deref())
}

fn object_path<K: Object>(namespace: Option<&str>, name: &str) -> String {
    format!("{}/{}", collection_path::<K>(namespace), crate::path_segment(name))
}
