//! From the world as it is to verdicts and the next writes.

mod ports;
mod reason;
mod step;
#[cfg(test)]
mod tests;
mod verdict;

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
};

use jiff::Timestamp;
use leadsman_control::Period;

use self::ports::{Ledger, Ports};
pub use self::{
    reason::Reason,
    step::Step,
    verdict::{Recommendation, State, Verdict},
};
use crate::{
    App, AppId, Config, Obstacle, Phase, Record, Route, Snapshot, TargetPort,
    config::DEFAULT_WAKE_TIMEOUT,
};

/// How long a route stands before the pods go, so that every proxy has heard of it.
const ROUTE_SETTLES: Period = Period::seconds(3);

/// What one plan hands to the next. Losing it is safe: everything that must last is in the cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    ledger: Ledger,
    busy_at: HashMap<AppId, Timestamp>,
    routed_since: HashMap<AppId, Timestamp>,
}

impl Memory {
    /// Keeps a port that could not be opened out of use for a while.
    pub fn avoid_port(&mut self, port: u16, now: Timestamp) {
        self.ledger.avoid(port, now);
    }
}

/// What should be done, and why.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Plan<'a> {
    /// One for each application that a rule selects or that Leadsman still holds.
    pub verdicts: Vec<Verdict<'a>>,
    /// The ports that the waker must have open before any step is taken.
    pub doors: Vec<Door<'a>>,
    /// The writes, most urgent first. None depends on another, so any of them may fail or be left
    /// out.
    pub steps: Vec<Step<'a>>,
    /// For the next plan.
    pub memory: Memory,
}

/// One port of the waker, and where its requests belong.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Door<'a> {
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
        ports: Ports::new(config.waker.ports.0.clone(), memory.ledger.clone(), routes, now),
        wanted: HashSet::with_capacity(snapshot.routes.len()),
        plan: Plan::default(),
        can_wait: Vec::new(),
    };
    snapshot.apps(config).iter().for_each(|app| planner.consider(app));

    let Planner { mut plan, wanted, ports, mut can_wait, .. } = planner;
    let unwanted = snapshot
        .routes
        .iter()
        .filter(|route| !wanted.contains(&(&*route.namespace, &*route.service)));
    plan.steps.extend(unwanted.map(|route| Step::Unroute(route)));
    // Those that are routed already send some of their traffic through the waker, so they go first.
    can_wait.sort_by_key(|step| !matches!(step, Step::Sleep(_)));
    plan.steps.extend(can_wait);
    plan.memory.ledger = ports.ledger;
    plan
}

struct Planner<'a, 'm> {
    snapshot: &'a Snapshot,
    before: &'m Memory,
    now: Timestamp,
    ports: Ports,
    /// The Services whose routes stay.
    wanted: HashSet<(&'a str, &'a str)>,
    plan: Plan<'a>,
    /// Steps towards sleep, which come after all that restores service.
    can_wait: Vec<Step<'a>>,
}

impl<'a> Planner<'a, '_> {
    fn consider(&mut self, app: &App<'a>) {
        let phase = app.phase();
        let workload = app.workload;
        let busy_at = self.busy_at(app);
        let mut verdict = verdict::judge(app, &phase, self.snapshot, busy_at, self.now);
        let held = !app.routes.is_empty()
            || matches!(phase, Phase::Asleep { .. } | Phase::Unreadable(_))
            || verdict.reason == Reason::ScaledUp;
        if app.rule.is_none() && !held {
            self.can_wait.extend(self.wake_is_long_over(app).then_some(Step::Forget(workload)));
            return;
        }

        let going_to_sleep = verdict.recommendation == Recommendation::Sleep;
        let routed = match self.snapshot.waker {
            _ if !self.wants_routes(app, &phase, &verdict) => Ok(!app.needs_routes()),
            Some(waker) if !matches!(phase, Phase::Unreadable(_)) => {
                self.route(app, waker, going_to_sleep)
            }
            _ => {
                self.wanted
                    .extend(app.routes.iter().map(|route| (&*route.namespace, &*route.service)));
                Ok(false)
            }
        };
        match (routed, &phase) {
            (Err(obstacle), Phase::Asleep { .. }) => {
                (verdict.recommendation, verdict.reason) =
                    (Recommendation::Wake, Reason::CannotBeWoken(obstacle));
            }
            (Err(obstacle), _) if going_to_sleep => {
                (verdict.recommendation, verdict.reason) =
                    (Recommendation::None, Reason::CannotBeWoken(obstacle));
            }
            (Ok(true), _) if going_to_sleep && self.has_settled(app) => {
                self.can_wait.push(Step::Sleep(workload))
            }
            _ => {}
        }
        match phase {
            Phase::Asleep { replicas, .. } if verdict.recommendation == Recommendation::Wake => {
                self.plan.steps.push(Step::Wake { workload, replicas });
            }
            _ if verdict.reason == Reason::ScaledUp => self.plan.steps.push(Step::Forget(workload)),
            Phase::Running if !going_to_sleep && self.wake_is_long_over(app) => {
                self.can_wait.push(Step::Forget(workload))
            }
            _ => {}
        }
        self.plan.verdicts.push(verdict);
    }

    /// When it was last above its CPU limit, if that is within `idleAfter`.
    fn busy_at(&mut self, app: &App<'_>) -> Option<Timestamp> {
        let id = &app.workload.id;
        let earlier = || self.before.busy_at.get(id).copied();
        let time = verdict::is_busy(app, self.snapshot).then_some(self.now).or_else(earlier)?;
        (self.now <= app.rule?.idle_after.after(time)).then(|| {
            self.plan.memory.busy_at.insert(id.clone(), time);
            time
        })
    }

    /// If its record stayed, a later restart of its pods would look like a wake that has failed.
    fn wake_is_long_over(&self, app: &App<'_>) -> bool {
        let over = |since| app.wake_timeout().max(DEFAULT_WAKE_TIMEOUT).after(since) < self.now;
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
            let present = app.routes.iter().copied().find(|route| route.service == service.name);
            let ports = service
                .ports
                .iter()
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
            self.plan.doors.extend(ports.iter().map(|&(of, port)| Door {
                port,
                app: id,
                target: &of.target,
                in_use,
            }));
            if !in_use {
                let route = Route {
                    namespace: service.namespace.clone(),
                    service: service.name.clone(),
                    version: present.map(|route| route.version.clone()).unwrap_or_default(),
                    address: Some(waker),
                    ports: named().map(|(name, number)| (name.clone(), number)).collect(),
                };
                let steps = if can_wait { &mut self.can_wait } else { &mut self.plan.steps };
                steps.push(Step::Route { app: id, service_uid: &service.uid, route });
                all_in_place = false;
            }
        }
        Ok(all_in_place)
    }
}
