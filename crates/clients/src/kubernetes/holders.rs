//! Who holds a Lease, and for which jobs.
//!
//! Processes that act in different jobs hold one Lease together, and list themselves in an
//! annotation. `holderIdentity` always names one of them and each renews the whole object, so a
//! process that knows nothing of the annotation sees a live leader and stands by.

use std::time::Duration;

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use leadsman_control::Controller;
use serde::{Deserialize, Serialize};

const ANNOTATION: &str = "leadsman/holders";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Annotation {
    version: u32,
    holders: Vec<Holder>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Holder {
    pub(super) identity: String,
    /// `None` for all of them. They are kept as text, since a later release may have more.
    pub(super) jobs: Option<Vec<String>>,
    /// Changes whenever the holder renews.
    pub(super) renewal: String,
    pub(super) duration_seconds: u64,
}

impl Holder {
    pub(super) fn acts_in(&self, job: &str) -> bool {
        self.jobs.as_ref().is_none_or(|jobs| jobs.iter().any(|own| own == job))
    }

    pub(super) fn excludes(&self, other: &Self) -> bool {
        self.jobs.as_ref().is_none_or(|jobs| jobs.iter().any(|job| other.acts_in(job)))
    }

    pub(super) fn duration(&self) -> Duration {
        Duration::from_secs(self.duration_seconds)
    }
}

/// A holder that is not in the annotation has the Lease to itself, and what the annotation says is
/// from before its time.
pub(super) fn read(lease: &Lease, default_duration_seconds: u64) -> Vec<Holder> {
    let Some(spec) = &lease.spec else { return Vec::new() };
    let Some(identity) = spec.holder_identity.clone().filter(|it| !it.is_empty()) else {
        return Vec::new();
    };
    let text = lease.metadata.annotations.as_ref().and_then(|all| all.get(ANNOTATION));
    match text.and_then(|text| serde_json::from_str(text).ok()) {
        Some(Annotation { version: VERSION, holders })
            if holders.iter().any(|holder| holder.identity == identity) =>
        {
            holders
        }
        _ => vec![Holder {
            identity,
            jobs: None,
            renewal: lease.metadata.resource_version.clone().unwrap_or_default(),
            duration_seconds: (spec.lease_duration_seconds)
                .and_then(|seconds| seconds.try_into().ok())
                .unwrap_or(default_duration_seconds),
        }],
    }
}

/// Makes `holders` the Lease's only holders. With none, it is free.
pub(super) fn write(lease: &mut Lease, holders: Vec<Holder>) {
    let now = Some(MicroTime(k8s_openapi::jiff::Timestamp::now()));
    let old = lease.spec.take().unwrap_or_default();
    // The idle job's leader comes first, since a standby finds the waker's address in its identity.
    let named = holders.iter().find(|it| it.acts_in(Controller::Idle.into())).or(holders.first());
    let identity = named.map(|holder| holder.identity.clone());
    let is_handover = identity.is_some() && identity != old.holder_identity;
    let longest = holders.iter().map(|holder| holder.duration_seconds).max();
    lease.spec = Some(LeaseSpec {
        holder_identity: identity,
        lease_duration_seconds: longest
            .map(|seconds| seconds.try_into().unwrap_or(i32::MAX))
            .or(old.lease_duration_seconds),
        acquire_time: if is_handover { now.clone() } else { old.acquire_time },
        renew_time: now,
        lease_transitions: Some(
            old.lease_transitions.map_or(0, |count| count.saturating_add(is_handover.into())),
        ),
        ..LeaseSpec::default()
    });
    let text = serde_json::json!(Annotation { version: VERSION, holders }).to_string();
    lease.metadata.annotations.get_or_insert_default().insert(ANNOTATION.to_owned(), text);
}
