//! The groups that requests are asking for, and the sleeps that are being written.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use leadsman_control::Period;
use tokio::sync::{Semaphore, watch};

use super::{directory::Group, readiness::GroupState};
use crate::{Activity, AppId, Workload};

/// Longer than a write can take.
const CLOSING_TIME: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(super) struct Visits {
    /// By the group's key.
    pub(super) open: HashMap<Arc<str>, Visit>,
    /// The last request to each application whose rule has no source of activity.
    pub(super) unmeasured: HashMap<AppId, Instant>,
    /// The versions of workloads whose sleep is being written.
    closing: HashMap<AppId, (String, Instant)>,
}

pub(super) struct Visit {
    pub(super) group: Arc<Group>,
    pub(super) state: watch::Sender<GroupState>,
    pub(super) quota: Arc<Semaphore>,
    pub(super) last_request: Instant,
}

/// One request's view of its group, which does not sleep while this is held.
pub(super) struct Waiter {
    pub(super) state: watch::Receiver<GroupState>,
    /// The group's share of the held requests.
    pub(super) quota: Arc<Semaphore>,
}

impl Visits {
    pub(super) fn add_activity(&self, all: &mut HashMap<AppId, Activity>) {
        for (app, last) in &self.unmeasured {
            let quiet = Activity::Quiet(Period::seconds(last.elapsed().as_secs()));
            all.entry(app.clone()).or_insert(quiet);
        }
        for app in self.open.values().flat_map(|visit| &visit.group.members) {
            all.insert(app.clone(), Activity::Quiet(Period::ZERO));
        }
    }

    pub(super) fn close(&mut self, workload: &Workload) -> bool {
        self.closing.retain(|_, (_, since)| since.elapsed() < CLOSING_TIME);
        let is_visited = self.open.values().any(|it| it.group.members.contains(&workload.id));
        if !is_visited {
            self.closing.insert(workload.id.clone(), (workload.version.clone(), Instant::now()));
        }
        !is_visited
    }

    pub(super) fn is_closing(&self, workload: &Workload) -> bool {
        let closing = self.closing.get(&workload.id);
        closing.is_some_and(|(version, since)| {
            *version == workload.version && since.elapsed() < CLOSING_TIME
        })
    }
}
