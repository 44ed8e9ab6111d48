//! The rules of sleep and wake, for one application.

use jiff::Timestamp;
use leadsman_control::{Period, quantity};

use super::Reason;
use crate::{
    Activity, App, AppId, Kind, Obstacle, Phase, Record, Requests, Rule, Snapshot, Warning,
};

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
    /// The name of its group.
    pub group: Option<&'a str>,
    /// What its owner should look at.
    pub warnings: Vec<Warning>,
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
    let by_size = if workload.replicas == 0 { State::Asleep } else { State::Awake };
    let (state, recommendation, reason) = match *phase {
        _ if !app.belongs_to(snapshot.install.as_deref()) => {
            let install = app.install().unwrap_or_default().to_owned();
            (by_size, Recommendation::None, Reason::OtherInstall(install))
        }
        Phase::Unreadable(ref error) => {
            (by_size, Recommendation::None, Reason::UnreadableState(error.clone()))
        }
        Phase::Stopped => (State::Asleep, Recommendation::None, Reason::ScaledToZero),
        Phase::Asleep { .. } if was_deployed(app) => {
            (State::Asleep, Recommendation::Wake, Reason::Deployed)
        }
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
            reason @ (Reason::Idle(..) | Reason::SleepWindow) => {
                (State::Awake, Recommendation::Sleep, reason)
            }
            reason => (State::Awake, Recommendation::None, reason),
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
        group: app.group,
        warnings: warnings(app, state),
    }
}

/// Keeps a whole group awake if any of its members must be.
pub(super) fn judge_together(verdicts: &mut [Verdict<'_>]) {
    let would_sleep = |verdict: &Verdict<'_>| {
        verdict.recommendation == Recommendation::Sleep
            || matches!(verdict.reason, Reason::Asleep(_))
    };
    let objects = |it: &&Verdict<'_>| !would_sleep(it) && it.reason != Reason::ScaledToZero;
    let Some(objector) = verdicts.iter().find(objects) else { return };
    if !verdicts.iter().any(would_sleep) {
        return;
    }
    let reason = Reason::GroupAwake(objector.app.clone(), Box::new(objector.reason.clone()));
    for verdict in verdicts.iter_mut().filter(|verdict| would_sleep(verdict)) {
        verdict.reason = reason.clone();
        verdict.recommendation = match verdict.state {
            State::Asleep => Recommendation::Wake,
            _ => Recommendation::None,
        };
    }
}

fn warnings(app: &App<'_>, state: State) -> Vec<Warning> {
    let of_services = app.services.iter().flat_map(|service| &service.annotation_problems);
    let problems = app.workload.annotation_problems.iter().chain(of_services);
    let id = &app.workload.id;
    let trouble = app.pods.iter().filter(|_| state == State::Waking).find_map(|pod| pod.trouble);
    let slow = trouble.map(|it| format!("It was woken, but {}.", it.for_operators()));
    let slow = slow.map(|text| Warning::new(id, "not-starting", &text));
    problems.map(|problem| Warning::new(id, "bad-annotation", problem)).chain(slow).collect()
}

fn was_deployed(app: &App<'_>) -> bool {
    app.workload.template_at_sleep.is_some_and(|template| template != app.workload.template)
}

fn in_sleep_window(rule: &Rule, now: Timestamp) -> bool {
    rule.sleep_during.iter().any(|window| window.contains(now))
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
    let workload = app.workload;
    let is_lone_cron_job = workload.id.kind == Kind::CronJob && app.group.is_none();
    let rule = app.rule.filter(|_| !is_lone_cron_job).ok_or(Reason::NoRule)?;
    let is_scheduled = in_sleep_window(rule, now);
    let is_left_at_zero =
        rule.sleep_autoscaled && !snapshot.autoscaled_from_zero.contains(&workload.id);
    let autoscaler = snapshot.autoscalers.get(&workload.id).filter(|_| !is_left_at_zero);
    // With no Service no request is missed, and the end of the window wakes it.
    let obstacle =
        app.obstacle(snapshot.waker).filter(|it| !(is_scheduled && *it == Obstacle::NoService));
    if workload.keep_awake.holds(now) {
        Err(Reason::KeepAwakeAnnotation)
    } else if let Some(name) = autoscaler {
        Err(Reason::Autoscaler(name.clone()))
    } else if let Some(owner) = &workload.operator {
        Err(Reason::ControlledByOperator(owner.clone()))
    } else if !is_scheduled && !rule.has_source() {
        Err(Reason::OutsideSleepWindow)
    } else if let Some(obstacle) = obstacle {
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
) -> Reason {
    let workload = app.workload;
    if matches!(workload.record, Ok(Some(Record::Asleep { .. }))) {
        return Reason::ScaledUp;
    }
    let rule = match rule_that_lets_it_sleep(app, snapshot, now) {
        Ok(rule) => rule,
        Err(reason) => return reason,
    };
    if workload.loses_volumes {
        return Reason::WouldLoseVolumes;
    }
    if workload.id.kind == Kind::CronJob {
        let idle = Reason::Idle(app.idle_after, app.idle_after);
        return if workload.has_active_job { Reason::JobRunning } else { idle };
    }
    let limit = app.idle_after;
    let awake = app.awake_since().map(|since| Period::between(since, now));
    let activity = snapshot.activity.get(&workload.id);
    let busy = busy_at.map(|time| Reason::Busy(Period::between(time, now)));
    let unread = || Reason::ActivityUnknown("its source has not been read yet".to_owned());
    let is_unread = activity.is_none() && app.is_front_end && rule.has_source();
    if in_sleep_window(rule, now) {
        let was_woken = matches!(workload.record, Ok(Some(Record::Woken { .. })));
        return match (activity.and_then(Activity::quiet), awake) {
            (Some(quiet), _) if quiet <= limit => Reason::InUse(quiet, limit),
            (_, Some(awake)) if was_woken && awake <= limit => {
                Reason::RecentlyStarted(awake, limit)
            }
            _ if is_unread && app.is_ready() => unread(),
            _ => busy.unwrap_or(Reason::SleepWindow),
        };
    }

    let Some(awake) = awake else { return Reason::NotReady };
    let quiet = match activity {
        Some(Activity::Quiet(quiet)) => Some(*quiet),
        Some(Activity::Unknown(cause)) => return Reason::ActivityUnknown(cause.clone()),
        None if is_unread => return unread(),
        None => None,
    };
    if let Some(quiet) = quiet.filter(|quiet| *quiet <= limit) {
        Reason::InUse(quiet, limit)
    } else if awake <= limit {
        Reason::RecentlyStarted(awake, limit)
    } else if let Some(busy) = busy {
        busy
    } else if rule.busy.is_some() && !snapshot.millicores.contains_key(&workload.id) {
        Reason::CpuUnknown
    } else {
        Reason::Idle(quiet.unwrap_or(awake), limit)
    }
}
