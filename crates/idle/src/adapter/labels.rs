//! The labels that Leadsman puts on sleepers and on its EndpointSlices.

use jiff::Timestamp;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use leadsman_clients::kubernetes::{FIELD_MANAGER, Query};

use crate::Record;

pub(super) const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
pub(super) const SERVICE_NAME: &str = "kubernetes.io/service-name";
/// The hash of a sleeper's pod template, to notice a deploy by.
pub(super) const TEMPLATE: &str = "leadsman/template";
/// A sleeper's record once more, since `kubectl rollout undo` replaces a Deployment's annotations.
pub(super) const SPARE_RECORD: &str = "leadsman/sleep-v1";
const SEPARATOR: &str = "-since-";

pub(super) fn own_slices() -> Query<EndpointSlice> {
    Query::all().labels(format!("{MANAGED_BY}={FIELD_MANAGER}"))
}

#[cfg(feature = "act")]
pub(super) fn encode(record: Record) -> Option<String> {
    let Record::Asleep { replicas, since } = record else { return None };
    Some(format!("{replicas}{SEPARATOR}{}", since.as_second()))
}

pub(super) fn decode(label: &str) -> Option<Record> {
    let (replicas, since) = label.split_once(SEPARATOR)?;
    let replicas = u32::try_from(replicas.parse::<i32>().ok()?).ok()?.try_into().ok()?;
    Some(Record::Asleep { replicas, since: Timestamp::from_second(since.parse().ok()?).ok()? })
}
