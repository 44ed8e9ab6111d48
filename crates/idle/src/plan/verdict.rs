//! The rules of sleep and wake, for one application.

use jiff::Timestamp;
use leadsman_control::{Period, quantity};

use super::Reason;
use crate::{Activity, App, AppId, Phase, Record, Requests, Rule, Snapshot};

/// What the planner makes of one application.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict<'a> {
    /// Which one.
    pub app: &'a AppId,
    /// The name of its rule.
    pub rule: Option<&'a str>,
    /// How it is now.
    pub state: State,
    /// What should change.
    pub recommendation: Recommendation,
    /// Why.
    pub reason: Reason,
    /// The time since its last request, if it runs and that is known.
    pub quiet: Option<Period>,
    /// Its size when awake.
    pub replicas: u32,
    /// What it reserves when awake.
    pub requests: Requests,
}

/// How an application is now.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum State {
    /// Its size is above zero.
    Awake,
    /// Its size is zero.
    Asleep,
    /// Its size has been restored, and no pod has been ready yet.
    Waking,
}

/// What should happen to an application.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Recommendation {
    /// Scale it to zero.
    Sleep,
    /// Restore its size, without waiting for a request.
    Wake,
    /// Nothing.
    None,
}

/// `busy_at` is when it was last seen above its CPU limit.
pub(super) fn judge<'a>(
    app: &App<'a>,
    phase: &Phase,
    snapshot: &Snapshot,
    busy_at: Option<Timestamp>,
    now: Timestamp,
) -> Verdict<'a> {
    let workload = app.workload;
    let ago = |time| Period::between(time, now);
    let (state, recommendation, reason) = match *phase {
        Phase::Unreadable(ref error) => {
            let state = if workload.replicas == 0 { State::Asleep } else { State::Awake };
            (state, Recommendation::None, Reason::UnreadableState(error.clone()))
        }
        Phase::Stopped => (State::Asleep, Recommendation::None, Reason::ScaledToZero),
        Phase::Asleep { since, .. } => match rule_that_lets_it_sleep(app, snapshot, now) {
            Ok(_) => (State::Asleep, Recommendation::None, Reason::Asleep(ago(since))),
            Err(reason) => (State::Asleep, Recommendation::Wake, reason),
        },
        Phase::Waking { since } if ago(since) > app.wake_timeout() => {
            let trouble = app.pods.iter().find_map(|pod| pod.trouble);
            (State::Waking, Recommendation::None, Reason::WakeFailed(ago(since), trouble))
        }
        Phase::Waking { since } => {
            (State::Waking, Recommendation::None, Reason::Waking(ago(since)))
        }
        Phase::Running => match idleness(app, snapshot, busy_at, now) {
            Ok(reason) => (State::Awake, Recommendation::Sleep, reason),
            Err(reason) => (State::Awake, Recommendation::None, reason),
        },
    };
    let replicas = match phase {
        Phase::Asleep { replicas, .. } => replicas.get(),
        _ => workload.replicas,
    };
    Verdict {
        app: &workload.id,
        rule: app.rule.map(|rule| rule.name.as_str()),
        state,
        recommendation,
        reason,
        quiet: snapshot
            .activity
            .get(&workload.id)
            .filter(|_| state == State::Awake)
            .and_then(Activity::quiet),
        replicas,
        requests: workload.requests.times(replicas),
    }
}

pub(super) fn is_busy(app: &App<'_>, snapshot: &Snapshot) -> bool {
    // A limit that cannot be read is reported with the configuration; here it keeps the application
    // awake.
    let limit = app
        .rule
        .and_then(|rule| rule.busy.as_ref())
        .map(|busy| quantity::millicores(&busy.cpu).ok());
    limit.is_some_and(|limit| snapshot.millicores.get(&app.workload.id).copied() > limit)
}

/// What holds for sleepers too: each error here wakes one.
fn rule_that_lets_it_sleep<'a>(
    app: &App<'a>,
    snapshot: &Snapshot,
    now: Timestamp,
) -> Result<&'a Rule, Reason> {
    let rule = app.rule.ok_or(Reason::NoRule)?;
    if app.workload.keep_awake.holds(now) {
        Err(Reason::KeepAwakeAnnotation)
    } else if let Some(name) = snapshot.autoscalers.get(&app.workload.id) {
        Err(Reason::Autoscaler(name.clone()))
    } else if let Some(obstacle) = app.obstacle(snapshot.waker) {
        Err(Reason::CannotBeWoken(obstacle))
    } else if rule.keep_awake.iter().any(|window| window.contains(now)) {
        Err(Reason::KeepAwakeWindow)
    } else {
        Ok(rule)
    }
}

/// Why a running application should sleep, or the first reason why not.
fn idleness(
    app: &App<'_>,
    snapshot: &Snapshot,
    busy_at: Option<Timestamp>,
    now: Timestamp,
) -> Result<Reason, Reason> {
    let workload = app.workload;
    if matches!(workload.record, Ok(Some(Record::Asleep { .. }))) {
        return Err(Reason::ScaledUp);
    }
    let rule = rule_that_lets_it_sleep(app, snapshot, now)?;
    if workload.loses_volumes {
        return Err(Reason::WouldLoseVolumes);
    }
    let limit = rule.idle_after;
    let awake = Period::between(app.awake_since().ok_or(Reason::NotReady)?, now);
    let quiet = match snapshot.activity.get(&workload.id) {
        Some(Activity::Quiet(quiet)) => *quiet,
        Some(Activity::Unknown(cause)) => return Err(Reason::ActivityUnknown(cause.clone())),
        None => return Err(Reason::ActivityUnknown("its source has not been read yet".to_owned())),
    };
    if quiet <= limit {
        Err(Reason::InUse(quiet, limit))
    } else if awake <= limit {
        Err(Reason::RecentlyStarted(awake, limit))
    } else if let Some(time) = busy_at {
        Err(Reason::Busy(Period::between(time, now)))
    } else if rule.busy.is_some() && !snapshot.millicores.contains_key(&workload.id) {
        Err(Reason::CpuUnknown)
    } else {
        Ok(Reason::Idle(quiet, limit))
    }
}
