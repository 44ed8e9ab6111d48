//! The order in which a group's members start and stop. The planner and the waker both follow it.
//!
//! Nothing is stored for a group as a whole. Its members' records tell how far it has come, so
//! whoever comes after a crash can go on from there.

use jiff::Timestamp;
use leadsman_control::Period;

use crate::{App, Kind, Phase, Record, Workload};

/// What the order of a start depends on.
pub(crate) struct Member<'a> {
    pub(crate) workload: &'a Workload,
    pub(crate) phase: Phase,
    pub(crate) ready_pods: usize,
}

impl<'a> Member<'a> {
    pub(crate) fn of(app: &App<'a>) -> Self {
        let ready_pods = app.pods.iter().filter(|pod| pod.is_ready()).count();
        Self { workload: app.workload, phase: app.phase(), ready_pods }
    }

    /// It sleeps, or was woken less than `patience` ago and is not ready.
    pub(crate) fn is_awaited(&self, patience: Period, now: Timestamp) -> bool {
        // A database may need all its members for a quorum.
        let needed = match self.workload.id.kind {
            Kind::StatefulSet => self.workload.replicas,
            _ => self.workload.replicas.min(1),
        };
        match self.workload.record {
            Ok(Some(Record::Woken { since })) => {
                self.ready_pods < needed as usize && now < patience.after(since)
            }
            _ => matches!(self.phase, Phase::Asleep { .. }),
        }
    }
}

fn start_order(kind: Kind) -> u8 {
    match kind {
        Kind::StatefulSet => 0,
        Kind::Deployment => 1,
        Kind::CronJob => 2,
    }
}

/// Whether all that start before `kind` are ready. They get half of `wake_timeout`, since a
/// StatefulSet may itself be waiting for a Deployment.
pub(crate) fn may_start(
    kind: Kind,
    members: &[Member<'_>],
    wake_timeout: Period,
    now: Timestamp,
) -> bool {
    let patience = Period::seconds(wake_timeout.as_secs() / 2);
    let mut earlier =
        members.iter().filter(|it| start_order(it.workload.id.kind) < start_order(kind));
    !earlier.any(|member| member.is_awaited(patience, now))
}

/// Whether all that stop before `kind` have stopped. A pod that is stuck terminating, as on a dead
/// node, is waited for only as long as a wake would be.
pub(crate) fn may_stop(kind: Kind, members: &[App<'_>], now: Timestamp) -> bool {
    let has_stopped = |app: &App<'_>| match app.phase() {
        Phase::Asleep { since, .. } => {
            let mut pods = app.pods.iter().chain(&app.leaving);
            pods.all(|pod| pod.finished.is_some()) || app.wake_timeout().after(since) < now
        }
        phase => phase == Phase::Stopped,
    };
    let later = members.iter().filter(|app| start_order(app.workload.id.kind) > start_order(kind));
    later.into_iter().all(has_stopped)
}
