//! A simulated cluster that the real planner can run against, for tests and demonstrations.

#[cfg(test)]
pub(crate) mod checker;

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr},
    num::NonZeroU32,
    sync::Arc,
};

use jiff::Timestamp;
use leadsman_control::{Labels, Period};

use crate::{
    Action, Activity, AppId, Kind, Pod, Record, Requests, Service, ServicePort, Snapshot,
    TargetPort, Workload,
};

/// Workloads whose pods start and stop as they are scaled, with an API server that checks
/// preconditions.
#[derive(Clone, Debug)]
pub struct World {
    snapshot: Snapshot,
    now: Timestamp,
    start_up: Period,
    last_hits: HashMap<AppId, Timestamp>,
    writes: u64,
}

/// What became of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visit {
    /// A pod answered.
    Served,
    /// The waker has it, and woke the application.
    Woke,
    /// The waker has it, and the application is starting.
    Held,
    /// Nothing was there to take it.
    Refused,
}

impl World {
    /// An empty cluster whose pods take `start_up` to get ready.
    pub fn new(now: Timestamp, start_up: Period) -> Self {
        let snapshot =
            Snapshot { waker: Some(Ipv4Addr::new(192, 0, 2, 1).into()), ..Snapshot::default() };
        Self { snapshot, now, start_up, last_hits: HashMap::new(), writes: 0 }
    }

    /// Adds a Deployment with a Service of its name, in a namespace that opts in. Its pods come
    /// with the next tick.
    pub fn deploy(
        &mut self,
        namespace: &str,
        name: &str,
        replicas: u32,
        requests: Requests,
    ) -> AppId {
        let label = |key: &str, value: &str| Labels::from([(key.to_owned(), value.to_owned())]);
        let id = AppId::new(namespace, Kind::Deployment, name);
        let workload = Workload::new(id.clone(), replicas, label("app", name));
        let port = ServicePort::new("http", 80, TargetPort::Number(8080));
        self.snapshot
            .namespaces
            .insert(namespace.to_owned(), label("leadsman/idle", "enabled").into());
        self.snapshot
            .workloads
            .push(Workload { requests, labels: label("app", name), ..workload }.into());
        self.snapshot
            .services
            .push(Service::new(namespace, name, label("app", name), vec![port]).into());
        id
    }

    /// What a planner would see.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// The cluster, to change as a person would.
    pub fn snapshot_mut(&mut self) -> &mut Snapshot {
        &mut self.snapshot
    }

    /// Changes a workload, which gives it a new version.
    pub fn edit(&mut self, app: &AppId, change: impl FnOnce(&mut Workload)) {
        let version = self.next_version();
        let Snapshot { workloads, cron_jobs, .. } = &mut self.snapshot;
        if let Some(workload) = workloads.iter_mut().chain(cron_jobs).find(|it| it.id == *app) {
            let workload = Arc::make_mut(workload);
            change(workload);
            workload.version = version;
        }
    }

    /// Moves the clock to `now`, and lets Kubernetes catch up.
    pub fn tick(&mut self, now: Timestamp) {
        self.now = now;
        let Snapshot { workloads, pods, activity, .. } = &mut self.snapshot;
        let created: HashMap<_, _> =
            pods.drain(..).map(|pod| ((pod.app.clone(), pod.name.clone()), pod.created)).collect();
        activity.clear();
        for Workload { id, replicas, .. } in workloads.iter().map(|workload| &**workload) {
            for name in (0..*replicas).map(|ordinal| format!("{}-{ordinal}", id.name)) {
                let mut pod = Pod::new(
                    id.clone(),
                    &name,
                    created.get(&(id.clone(), name.clone())).map_or(now, |at| *at),
                );
                pod.ready_since =
                    Some(self.start_up.after(pod.created)).filter(|ready| *ready <= now);
                pod.address =
                    Some(IpAddr::V4(Ipv4Addr::from_bits(0x0a00_0001 + pods.len() as u32)));
                let last = self.last_hits.get(id).map_or(pod.created, |hit| pod.created.max(*hit));
                activity.insert(id.clone(), Activity::Quiet(Period::between(last, now)));
                pods.push(pod.into());
            }
        }
    }

    /// Sends a request to an application's Service.
    pub fn visit(&mut self, app: &AppId) -> Visit {
        let Snapshot { workloads, pods, routes, waker, .. } = &self.snapshot;
        let Some(workload) = workloads.iter().find(|workload| workload.id == *app).cloned() else {
            return Visit::Refused;
        };
        let routed = routes.iter().any(|route| {
            (&*route.namespace, &*route.service, route.address)
                == (&*app.namespace, &*app.name, *waker)
        });
        if workload.replicas > 0 && pods.iter().any(|pod| pod.app == *app && pod.is_ready()) {
            self.last_hits.insert(app.clone(), self.now);
            return Visit::Served;
        }
        match workload.record {
            _ if !routed => Visit::Refused,
            _ if workload.replicas > 0 => Visit::Held,
            Ok(Some(Record::Asleep { replicas, .. })) => {
                self.apply(&Action::Wake { workload: &workload, replicas });
                Visit::Woke
            }
            _ => Visit::Refused,
        }
    }

    /// Makes a write, and says whether its precondition held.
    pub fn apply(&mut self, step: &Action<'_>) -> bool {
        let since = self.now;
        let install = self.snapshot.install.clone();
        match *step {
            Action::Sleep(seen) => self.write(seen, |workload| {
                let size = NonZeroU32::new(std::mem::take(&mut workload.replicas));
                workload.record = Ok(size.map(|replicas| Record::Asleep { replicas, since }));
                workload.template_at_sleep = Some(workload.template);
                workload.install = install;
            }),
            Action::Wake { workload: seen, replicas } => self.write(seen, |workload| {
                let has_pods = workload.id.kind != Kind::CronJob;
                workload.replicas = replicas.get();
                workload.record = Ok(has_pods.then_some(Record::Woken { since }));
                workload.install = install;
            }),
            Action::Forget(seen) => self.write(seen, |workload| workload.record = Ok(None)),
            Action::Adopt(seen) => self.write(seen, |workload| workload.install = install),
            Action::ReleaseField(seen) => self.write(seen, |it| it.size_is_managed = false),
            Action::Route { ref route, .. } => self.write_route(route, true),
            Action::Unroute(route) => self.write_route(route, false),
        }
    }

    fn write(&mut self, seen: &Workload, change: impl FnOnce(&mut Workload)) -> bool {
        let mut all = self.snapshot.workloads.iter().chain(&self.snapshot.cron_jobs);
        let holds = all.any(|now| now.id == seen.id && now.version == seen.version);
        if holds {
            self.edit(&seen.id, change);
        }
        holds
    }

    fn write_route(&mut self, route: &crate::Route, stays: bool) -> bool {
        let version = self.next_version();
        let routes = &mut self.snapshot.routes;
        let at = routes
            .iter()
            .position(|now| (&now.namespace, &now.service) == (&route.namespace, &route.service));
        let holds = at.map_or("", |at| &routes[at].version) == route.version;
        if holds {
            at.map(|at| routes.remove(at));
            routes.extend(stays.then(|| Arc::new(crate::Route { version, ..route.clone() })));
        }
        holds
    }

    fn next_version(&mut self) -> String {
        self.writes += 1;
        self.writes.to_string()
    }
}
