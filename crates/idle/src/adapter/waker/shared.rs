//! What the waker's tasks share.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use governor::DefaultDirectRateLimiter;
use jiff::Timestamp;
use leadsman_clients::Error;
use leadsman_control::Permit;
use tokio::{runtime::Handle, sync::Notify};

use super::{
    directory::{Directory, Group},
    hold::HeldRequests,
    page::Page,
    readiness::GroupState,
    visits::Visits,
};
use crate::{AppId, adapter::cluster::Cluster};

/// Who makes the write that wakes an application.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Role {
    /// This process, for as long as the permit holds.
    Leader(Permit),
    /// The waker that listens at this address, if one is known. This one holds requests, and passes
    /// wakes on.
    Standby(Option<SocketAddr>),
}

/// Something that the waker did between two reconciles.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum WakerEvent {
    /// It restored an application's size, or tried to.
    Woke(AppId, Result<(), Error>),
    /// An application that it woke was ready, with its group, this long after the request.
    Ready(AppId, Duration),
}

pub(super) struct Shared {
    pub(super) cluster: Arc<Cluster>,
    pub(super) install: Option<String>,
    /// The caller's runtime. Requests to the API server are made there, so a flood does not slow
    /// them.
    pub(super) home: Handle,
    pub(super) role: Mutex<Role>,
    /// `None` until the first plan.
    pub(super) directory: Mutex<Option<Arc<Directory>>>,
    pub(super) page: Mutex<Arc<Page>>,
    pub(super) visits: Mutex<Visits>,
    pub(super) held: HeldRequests,
    pub(super) wake_rate: DefaultDirectRateLimiter,
    pub(super) events: Mutex<Vec<WakerEvent>>,
    pub(super) answered: Mutex<BTreeMap<&'static str, u64>>,
    pub(super) changed: Notify,
}

impl Shared {
    /// How a group is now. This wakes nothing.
    pub(super) fn state(&self, group: &Group) -> GroupState {
        self.state_in(&lock(&self.visits), group)
    }

    pub(super) fn state_in(&self, visits: &Visits, group: &Group) -> GroupState {
        let mut members = Vec::new();
        for id in &group.members {
            match self.cluster.app(id) {
                Ok(None) => {}
                Ok(Some((workload, pods))) if !visits.is_closing(&workload) => {
                    members.push((workload, pods));
                }
                _ => return GroupState::unknown(),
            }
        }
        GroupState::of(group, &members, Timestamp::now())
    }

    pub(super) fn count(&self, outcome: &'static str) {
        *lock(&self.answered).entry(outcome).or_default() += 1;
    }

    pub(super) fn tell(&self, event: WakerEvent) {
        lock(&self.events).push(event);
        self.changed.notify_one();
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
