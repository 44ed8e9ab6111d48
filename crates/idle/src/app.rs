//! An application: a workload joined with its rule, its pods and the ways to it.

use std::{collections::HashMap, net::IpAddr, num::NonZeroU32, sync::Arc};

use jiff::Timestamp;
use leadsman_control::Period;

use crate::{
    AppId, Backend, Config, Obstacle, Pod, Record, Route, Rule, Service, Snapshot,
    UnreadableRecord, WakeBy, Workload, config::DEFAULT_WAKE_TIMEOUT,
};

/// A workload, with all that belongs to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct App<'a> {
    /// The workload.
    pub workload: &'a Workload,
    /// The first rule that selects it.
    pub rule: Option<&'a Rule>,
    /// Its pods, but for those being deleted.
    pub pods: Vec<&'a Pod>,
    /// The Services that select them.
    pub services: Vec<&'a Service>,
    /// The Ingresses' ways to those.
    pub backends: Vec<&'a Backend>,
    /// The routes of those to the waker.
    pub routes: Vec<&'a Route>,
    shared: Option<&'a Service>,
}

/// Where a workload stands, going by its size, its record and its pods.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// It has a size above zero.
    Running,
    /// Leadsman scaled it to zero.
    Asleep {
        /// Its size before that.
        replicas: NonZeroU32,
        /// When.
        since: Timestamp,
    },
    /// Leadsman restored its size, and no pod has been ready yet.
    Waking {
        /// When.
        since: Timestamp,
    },
    /// Someone else scaled it to zero.
    Stopped,
    /// Its record cannot be read.
    Unreadable(UnreadableRecord),
}

impl Phase {
    pub(crate) fn of(workload: &Workload, pods: &[&Pod], wake_timeout: Period) -> Self {
        // The record outlives the wake, so pods that came much later belong to some other start.
        let from_this_wake = |since| {
            let first = pods.iter().filter(|pod| !pod.leaving).map(|pod| pod.created).min();
            first.is_none_or(|created| created <= wake_timeout.after(since))
        };
        match (&workload.record, workload.replicas) {
            (Err(error), _) => Self::Unreadable(error.clone()),
            (&Ok(Some(Record::Asleep { replicas, since })), 0) => Self::Asleep { replicas, since },
            (_, 0) => Self::Stopped,
            (&Ok(Some(Record::Woken { since })), _)
                if !pods.iter().any(|pod| pod.has_served()) && from_this_wake(since) =>
            {
                Self::Waking { since }
            }
            _ => Self::Running,
        }
    }
}

impl App<'_> {
    /// Where it stands.
    pub fn phase(&self) -> Phase {
        Phase::of(self.workload, &self.pods, self.wake_timeout())
    }

    pub(crate) fn wake_timeout(&self) -> Period {
        self.rule.map_or(DEFAULT_WAKE_TIMEOUT, |rule| rule.wake_timeout)
    }

    pub(crate) fn needs_routes(&self) -> bool {
        self.rule.map_or(!self.routes.is_empty(), |rule| rule.wake_by == WakeBy::EndpointSlice)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.pods.iter().any(|pod| pod.is_ready())
    }

    /// A new pod starts the count again, and so does the time that the first one took to get ready.
    pub(crate) fn awake_since(&self) -> Option<Timestamp> {
        let first_ready = self.pods.iter().filter_map(|pod| pod.ready_since).min()?;
        let woken = match self.workload.record {
            Ok(Some(Record::Woken { since })) => Some(since),
            _ => None,
        };
        self.pods.iter().map(|pod| pod.created).chain(woken).chain([first_ready]).max()
    }

    pub(crate) fn obstacle(&self, waker: Option<IpAddr>) -> Option<Obstacle> {
        if waker.is_some() && self.pods.iter().any(|pod| pod.address == waker) {
            Some(Obstacle::HostsTheWaker)
        } else if self.services.is_empty() {
            Some(Obstacle::NoService)
        } else if let Some(service) = self.shared {
            Some(Obstacle::Shared(service.name.clone()))
        } else if let Some(backend) = self.backends.iter().find(|backend| !backend.plain_http) {
            Some(Obstacle::IngressNotHttp(backend.service.clone()))
        } else if !self.needs_routes() && self.backends.is_empty() {
            Some(Obstacle::NoIngress)
        } else {
            self.services
                .iter()
                .find_map(|service| service.obstacle(waker.filter(|_| self.needs_routes())))
        }
    }
}

impl Snapshot {
    /// Every workload as an application, by namespace. For lists in the API server's order this
    /// takes linear time.
    pub fn apps<'a>(&'a self, config: &'a Config) -> Vec<App<'a>> {
        let workloads = ByNamespace::of(&self.workloads, |one| &one.id.namespace);
        let mut pods = ByNamespace::of(&self.pods, |one| &one.app.namespace);
        let mut services = ByNamespace::of(&self.services, |one| &one.namespace);
        let mut backends = ByNamespace::of(&self.backends, |one| &one.namespace);
        let mut routes = ByNamespace::of(&self.routes, |one| &one.namespace);

        let mut apps = Vec::with_capacity(self.workloads.len());
        for group in workloads.items.chunk_by(|(one, _), (other, _)| one == other) {
            let namespace = group[0].0;
            let first = apps.len();
            let labels = self.namespaces.get(namespace);
            apps.extend(group.iter().map(|&(_, workload)| {
                let selects = |rule: &&Rule| {
                    labels.is_some_and(|labels| rule.namespace_selector.matches(labels))
                        && rule.workload_selector.matches(&workload.labels)
                };
                let (pods, services, backends, routes) = Default::default();
                App {
                    workload,
                    rule: config.rules.iter().find(selects),
                    pods,
                    services,
                    backends,
                    routes,
                    shared: None,
                }
            }));
            let own = &mut apps[first..];
            join_pods(own, pods.within(namespace));
            join_services(
                own,
                services.within(namespace),
                backends.within(namespace),
                routes.within(namespace),
            );
        }
        apps
    }
}

/// Objects sorted by namespace. Joining them a namespace at a time keeps the tables small.
struct ByNamespace<'a, T> {
    items: Vec<(&'a str, &'a T)>,
    next: usize,
}

impl<'a, T> ByNamespace<'a, T> {
    fn of(objects: &'a [Arc<T>], namespace: impl Fn(&'a T) -> &'a str) -> Self {
        let mut items: Vec<_> =
            objects.iter().map(|object| (namespace(object), &**object)).collect();
        items.sort_by_key(|&(namespace, _)| namespace);
        Self { items, next: 0 }
    }

    /// Namespaces must be asked for in rising order.
    fn within(&mut self, namespace: &str) -> impl Iterator<Item = &'a T> {
        let first = self.next
            + self.items[self.next..].iter().take_while(|(other, _)| *other < namespace).count();
        self.next =
            first + self.items[first..].iter().take_while(|(other, _)| *other == namespace).count();
        self.items[first..self.next].iter().map(|&(_, object)| object)
    }
}

fn join_pods<'a>(apps: &mut [App<'a>], pods: impl Iterator<Item = &'a Pod>) {
    let key = |id: &'a AppId| (id.kind, &*id.name);
    let by_name: HashMap<_, _> =
        apps.iter().enumerate().map(|(at, app)| (key(&app.workload.id), at)).collect();
    for pod in pods.filter(|pod| !pod.leaving) {
        by_name.get(&key(&pod.app)).into_iter().for_each(|&at| apps[at].pods.push(pod));
    }
}

fn join_services<'a>(
    apps: &mut [App<'a>],
    services: impl Iterator<Item = &'a Service>,
    backends: impl Iterator<Item = &'a Backend>,
    routes: impl Iterator<Item = &'a Route>,
) {
    let mut by_label: HashMap<(&String, &String), Vec<usize>> = HashMap::new();
    for (at, &App { workload, .. }) in apps.iter().enumerate() {
        workload.pod_labels.iter().for_each(|label| by_label.entry(label).or_default().push(at));
    }
    let mut by_service: HashMap<&str, Vec<usize>> = HashMap::new();
    for service in services {
        // Only the holders of its rarest label need a closer look.
        let holders = service
            .selector
            .iter()
            .map(|label| by_label.get(&label).map_or(&[][..], Vec::as_slice));
        let mut selected = holders.min_by_key(|holders| holders.len()).unwrap_or_default().to_vec();
        selected.retain(|&at| service.selects(&apps[at].workload.pod_labels));
        for &at in &selected {
            apps[at].services.push(service);
            apps[at].shared = apps[at].shared.or((selected.len() > 1).then_some(service));
        }
        by_service.insert(&service.name, selected);
    }
    let behind = |service: &str| by_service.get(service).into_iter().flatten().copied();
    backends.for_each(|one| behind(&one.service).for_each(|at| apps[at].backends.push(one)));
    routes.for_each(|one| behind(&one.service).for_each(|at| apps[at].routes.push(one)));
}
