//! From the world as it is to verdicts and the next writes.

mod action;
mod ports;
mod reason;
#[cfg(test)]
mod tests;
mod verdict;

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
    num::NonZeroU32,
};

use jiff::Timestamp;
use leadsman_control::Period;

use self::ports::{Assignments, Ports};
pub use self::{
    action::Action,
    reason::Reason,
    verdict::{Recommendation, State, Verdict},
};
use crate::{
    App, AppId, Config, Kind, Obstacle, Phase, Record, Route, Snapshot, TargetPort,
    config::DEFAULT_WAKE_TIMEOUT,
    group::{self, Member},
};

/// How long a route stands before the pods go, so that every proxy has heard of it.
const ROUTE_SETTLES: Period = Period::seconds(3);

/// What one plan hands to the next. Losing it is safe: everything that must last is in the cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    assignments: Assignments,
    busy_at: HashMap<AppId, Timestamp>,
    routed_since: HashMap<AppId, Timestamp>,
}

impl Memory {
    /// Keeps a port that could not be opened out of use for a while.
    pub fn avoid_port(&mut self, port: u16, now: Timestamp) {
        self.assignments.avoid(port, now);
    }
}

/// What should be done, and why.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Plan<'a> {
    /// One for each application that a rule selects or that Leadsman has put to sleep.
    pub verdicts: Vec<Verdict<'a>>,
    /// The ports that the waker must have open before any write is made.
    pub doors: Vec<WakerPort<'a>>,
    /// The writes, most urgent first. None depends on another, so any of them may fail or be left
    /// out.
    pub steps: Vec<Action<'a>>,
    /// For the next plan.
    pub memory: Memory,
}

/// One port of the waker, and where its requests belong.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WakerPort<'a> {
    /// The waker's port.
    pub port: u16,
    /// The application.
    pub app: &'a AppId,
    /// The port on its pods.
    pub target: &'a TargetPort,
    /// A route already sends traffic here.
    pub in_use: bool,
}

/// Decides what sleeps and what wakes. A request wakes an application through the waker, not
/// through this.
pub fn plan<'a>(
    config: &'a Config,
    memory: &Memory,
    snapshot: &'a Snapshot,
    now: Timestamp,
) -> Plan<'a> {
    let routes = snapshot.routes.iter().map(|route| &**route);
    let mut planner = Planner {
        snapshot,
        before: memory,
        now,
        ports: Ports::new(config.waker.ports.0.clone(), memory.assignments.clone(), routes, now),
        wanted: HashSet::with_capacity(snapshot.routes.len()),
        adopted: HashSet::new(),
        plan: Plan::default(),
        can_wait: Vec::new(),
    };
    snapshot.apps(config).chunk_by(App::is_grouped_with).for_each(|group| planner.consider(group));

    let Planner { mut plan, wanted, adopted, ports, mut can_wait, .. } = planner;
    let unwanted = snapshot.routes.iter().filter(|route| {
        let key = (&*route.namespace, &*route.service);
        let is_own = snapshot.install.is_none() || route.install == snapshot.install;
        !wanted.contains(&key) && (is_own || adopted.contains(&key))
    });
    plan.steps.extend(unwanted.map(|route| Action::Unroute(route)));
    // Those that are routed already send some of their traffic through the waker, so they go first.
    can_wait.sort_by_key(|step| !matches!(step, Action::Sleep(_)));
    plan.steps.extend(can_wait);
    plan.memory.assignments = ports.assignments;
    plan
}

struct Planner<'a, 'm> {
    snapshot: &'a Snapshot,
    before: &'m Memory,
    now: Timestamp,
    ports: Ports,
    /// The Services whose routes stay.
    wanted: HashSet<(&'a str, &'a str)>,
    /// Those whose routes name no install, and lead to an application of this one.
    adopted: HashSet<(&'a str, &'a str)>,
    plan: Plan<'a>,
    /// Writes towards sleep, which come after all that restores service.
    can_wait: Vec<Action<'a>>,
}

impl<'a> Planner<'a, '_> {
    /// An application that is in no group is a group of one.
    fn consider(&mut self, apps: &[App<'a>]) {
        let install = self.snapshot.install.as_deref();
        if let [app] = apps
            && app.rule.is_none()
            && !self.needs_undoing(app)
        {
            return;
        }
        let only_cron_jobs = apps.iter().all(|app| app.workload.id.kind == Kind::CronJob);
        let members: Vec<_> = apps.iter().map(Member::of).collect();
        let mut verdicts = Vec::with_capacity(apps.len());
        for (app, member) in apps.iter().zip(&members) {
            let busy_at = self.busy_at(app);
            verdicts.push(verdict::judge(app, &member.phase, self.snapshot, busy_at, self.now));
        }
        verdict::judge_together(&mut verdicts);

        let mut is_routed = true;
        for ((app, member), verdict) in apps.iter().zip(&members).zip(&mut verdicts) {
            is_routed &= app.belongs_to(install) && self.plan_routes(app, &member.phase, verdict);
        }
        // The waker may have run out of ports.
        verdict::judge_together(&mut verdicts);

        for ((app, member), verdict) in apps.iter().zip(&members).zip(&verdicts) {
            let workload = app.workload;
            let kind = workload.id.kind;
            match (&member.phase, verdict.recommendation) {
                _ if !app.belongs_to(install) => {}
                (&Phase::Asleep { replicas, .. }, wanted)
                    if (wanted == Recommendation::Wake || only_cron_jobs)
                        && group::may_start(kind, &members, app.wake_timeout(), self.now) =>
                {
                    self.plan.steps.push(Action::Wake { workload, replicas });
                }
                (_, Recommendation::Sleep)
                    if is_routed && !only_cron_jobs && group::may_stop(kind, apps, self.now) =>
                {
                    self.can_wait.push(Action::Sleep(workload));
                }
                _ => self.tidy(app, &member.phase, verdict),
            }
        }
        let is_shown = |verdict: &Verdict<'_>| {
            verdict.app.kind != Kind::CronJob
                || !verdict.warnings.is_empty()
                || matches!(verdict.reason, Reason::UnreadableState(_) | Reason::JobRunning)
        };
        self.plan.verdicts.extend(verdicts.into_iter().filter(is_shown));
    }

    /// For an application that no rule selects. One that only has an old record loses that.
    fn needs_undoing(&mut self, app: &App<'a>) -> bool {
        if !app.belongs_to(self.snapshot.install.as_deref()) {
            return false;
        }
        self.can_wait.extend(
            (app.routes.is_empty() && self.wake_is_long_over(app))
                .then_some(Action::Forget(app.workload)),
        );
        !app.routes.is_empty()
            || match app.workload.record {
                Ok(Some(Record::Asleep { .. })) | Err(_) => true,
                Ok(_) => false,
            }
    }

    /// Says whether its routes are ready for the group to sleep.
    fn plan_routes(&mut self, app: &App<'a>, phase: &Phase, verdict: &mut Verdict<'a>) -> bool {
        let keys = || app.routes.iter().map(|route| (&*route.namespace, &*route.service));
        let unnamed = app.routes.iter().zip(keys()).filter(|(route, _)| route.install.is_none());
        self.adopted.extend(unnamed.map(|(_, key)| key));
        let going_to_sleep = verdict.recommendation == Recommendation::Sleep;
        let routed = match self.snapshot.waker {
            _ if !self.wants_routes(app, phase, verdict) => {
                Ok(!app.needs_routes() || app.services.is_empty() || *phase == Phase::Stopped)
            }
            Some(waker) if !matches!(phase, Phase::Unreadable(_)) => {
                self.route(app, waker, going_to_sleep)
            }
            _ => {
                self.wanted.extend(keys());
                Ok(false)
            }
        };
        match routed {
            Ok(in_place) => in_place && (!going_to_sleep || self.has_settled(app)),
            Err(obstacle) => {
                let is_asleep = matches!(phase, Phase::Asleep { .. });
                if is_asleep || going_to_sleep {
                    verdict.reason = Reason::CannotBeWoken(obstacle);
                    verdict.recommendation =
                        if is_asleep { Recommendation::Wake } else { Recommendation::None };
                }
                false
            }
        }
    }

    /// The write, if any, for a workload whose size stays as it is.
    fn tidy(&mut self, app: &App<'a>, phase: &Phase, verdict: &Verdict<'_>) {
        let workload = app.workload;
        let is_unnamed = self.snapshot.install.is_some() && workload.install.is_none();
        if verdict.reason == Reason::ScaledUp {
            // Recorded as a wake, or a deploy in a sleep window would be put back to sleep at once.
            let size = NonZeroU32::new(workload.replicas).filter(|_| has_schedule(app));
            let wake = size.map(|replicas| Action::Wake { workload, replicas });
            self.plan.steps.push(wake.unwrap_or(Action::Forget(workload)));
        } else if *phase == Phase::Running
            && verdict.recommendation != Recommendation::Sleep
            && self.wake_is_long_over(app)
        {
            self.can_wait.push(Action::Forget(workload));
        } else if is_unnamed && matches!(workload.record, Ok(Some(_))) {
            self.can_wait.push(Action::Adopt(workload));
        } else if workload.size_is_managed && workload.record.is_ok() {
            self.can_wait.push(Action::ReleaseField(workload));
        }
    }

    /// When it was last above its CPU limit, if that is within `idleAfter`.
    fn busy_at(&mut self, app: &App<'_>) -> Option<Timestamp> {
        let id = &app.workload.id;
        let earlier = || self.before.busy_at.get(id).copied();
        let time = verdict::is_busy(app, self.snapshot).then_some(self.now).or_else(earlier)?;
        (self.now <= app.rule.map(|_| app.idle_after)?.after(time)).then(|| {
            self.plan.memory.busy_at.insert(id.clone(), time);
            time
        })
    }

    /// If its record stayed, a later restart of its pods would look like a wake that has failed.
    fn wake_is_long_over(&self, app: &App<'_>) -> bool {
        let started = |since| app.wake_timeout().max(DEFAULT_WAKE_TIMEOUT).after(since);
        // In a sleep window only the record keeps it awake.
        let stay = if has_schedule(app) { app.idle_after } else { Period::ZERO };
        let over = |since| stay.after(started(since)) < self.now;
        matches!(app.workload.record, Ok(Some(Record::Woken { since })) if over(since))
    }

    fn has_settled(&mut self, app: &App<'_>) -> bool {
        let id = &app.workload.id;
        let since = self.before.routed_since.get(id).map_or(self.now, |since| self.now.min(*since));
        self.plan.memory.routed_since.insert(id.clone(), since);
        !app.needs_routes() || ROUTE_SETTLES.after(since) <= self.now
    }

    fn wants_routes(&self, app: &App<'_>, phase: &Phase, verdict: &Verdict<'_>) -> bool {
        let unserved = |route: &&Route| {
            self.snapshot.unserved.contains(&(route.namespace.clone(), route.service.clone()))
        };
        match phase {
            Phase::Unreadable(_) => true,
            Phase::Stopped => false,
            _ if !app.needs_routes() || app.obstacle(self.snapshot.waker).is_some() => false,
            Phase::Asleep { .. } => true,
            Phase::Waking { .. } => {
                app.rule.is_some() || matches!(verdict.reason, Reason::Waking(_))
            }
            _ if verdict.recommendation == Recommendation::Sleep => true,
            // A Service with no endpoint refuses connections, so the waker stays until Kubernetes
            // has listed a pod.
            _ if app.is_ready() => app.routes.iter().any(unserved),
            _ => app.rule.is_some() && !app.routes.is_empty(),
        }
    }

    /// Plans a route for each of its Services, and says whether all are in place already.
    fn route(&mut self, app: &App<'a>, waker: IpAddr, can_wait: bool) -> Result<bool, Obstacle> {
        let id = &app.workload.id;
        let mut assigned = Vec::with_capacity(app.services.len());
        for &service in &app.services {
            // Members of a group may share a Service.
            if self.wanted.contains(&(&*service.namespace, &*service.name)) {
                continue;
            }
            let present = app.routes.iter().copied().find(|route| route.service == service.name);
            let ports = app
                .ports(service)
                .map(|port| Some((port, self.ports.assign(service, &port.name, present)?)));
            assigned.push((
                service,
                present,
                ports.collect::<Option<Vec<_>>>().ok_or(Obstacle::NoFreePort)?,
            ));
        }
        let mut all_in_place = true;
        for (service, present, ports) in assigned {
            let named = || ports.iter().map(|&(port, number)| (&port.name, number));
            let in_use = present.is_some_and(|route| {
                route.address == Some(waker)
                    && named().eq(route.ports.iter().map(|(name, number)| (name, *number)))
            });
            self.wanted.insert((&service.namespace, &service.name));
            self.plan.doors.extend(ports.iter().map(|&(of, port)| WakerPort {
                port,
                app: id,
                target: &of.target,
                in_use,
            }));
            if !in_use || present.is_some_and(|route| route.install != self.snapshot.install) {
                let route = Route {
                    namespace: service.namespace.clone(),
                    service: service.name.clone(),
                    version: present.map(|route| route.version.clone()).unwrap_or_default(),
                    address: Some(waker),
                    install: self.snapshot.install.clone(),
                    ports: named().map(|(name, number)| (name.clone(), number)).collect(),
                };
                let steps = if can_wait { &mut self.can_wait } else { &mut self.plan.steps };
                steps.push(Action::Route { app: id, service_uid: &service.uid, route });
                all_in_place = false;
            }
        }
        Ok(all_in_place)
    }
}

fn has_schedule(app: &App<'_>) -> bool {
    app.rule.is_some_and(|rule| !rule.sleep_during.is_empty())
}
