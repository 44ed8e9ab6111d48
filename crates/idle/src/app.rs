//! An application: a workload joined with its rule, its pods and the ways to it.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
    num::NonZeroU32,
    sync::Arc,
};

use jiff::Timestamp;
use leadsman_control::Period;

use crate::{
    AppId, Backend, Config, GroupBy, Kind, Obstacle, Pod, Record, Route, Rule, Service,
    ServicePort, Snapshot, UnreadableRecord, WakeBy, Workload, config::DEFAULT_WAKE_TIMEOUT,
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
    /// The name of its group: its namespace, or the value of the rule's label.
    pub group: Option<&'a str>,
    /// Its pods that are being deleted or have finished.
    pub(crate) leaving: Vec<&'a Pod>,
    /// Clients from outside its group are expected to connect to it.
    pub(crate) is_front_end: bool,
    /// The rule's `idleAfter`, or the longest that an annotation in its group asks for.
    pub(crate) idle_after: Period,
    group_has_service: bool,
    /// What is wrong with the ways to it, as found while joining.
    blocked: Option<Obstacle>,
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

impl<'a> App<'a> {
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
        let first_ready = self.pods.iter().filter_map(|pod| pod.ready_since).min();
        // A worker that crashes must not keep its whole group awake.
        if first_ready.is_none() && self.is_front_end {
            return None;
        }
        let woken = match self.workload.record {
            Ok(Some(Record::Woken { since })) => Some(since),
            _ => None,
        };
        self.pods.iter().map(|pod| pod.created).chain(woken).chain(first_ready).max()
    }

    pub(crate) fn is_grouped_with(&self, other: &Self) -> bool {
        self.group.is_some()
            && self.group_key() == other.group_key()
            && self.workload.id.namespace == other.workload.id.namespace
    }

    fn group_key(&self) -> Option<(&'a str, &'a str)> {
        Some((&self.rule?.name, self.group?))
    }

    /// The ports of `service` that its rule does not ignore.
    pub(crate) fn ports(
        &self,
        service: &'a Service,
    ) -> impl Iterator<Item = &'a ServicePort> + use<'a> {
        let ignored = self.rule.map_or(&[][..], |rule| &rule.ignore_ports);
        service.ports.iter().filter(|port| !ignored.iter().any(|name| port.is_called(name)))
    }

    /// The install whose sleeper it is, or which is putting it to sleep.
    pub(crate) fn install(&self) -> Option<&'a str> {
        let marked = self.workload.install.as_deref().filter(|_| self.workload.record != Ok(None));
        marked.or_else(|| self.routes.iter().find_map(|route| route.install.as_deref()))
    }

    /// Whether `install` may change it. With no name on it, that is the one whose rule selects it.
    pub(crate) fn belongs_to(&self, install: Option<&str>) -> bool {
        install.is_none_or(|own| self.install().map_or(self.rule.is_some(), |name| name == own))
    }

    pub(crate) fn obstacle(&self, waker: Option<IpAddr>) -> Option<Obstacle> {
        if waker.is_some() && self.pods.iter().any(|pod| pod.address == waker) {
            return Some(Obstacle::HostsTheWaker);
        }
        if !self.group_has_service {
            return Some(Obstacle::NoService);
        }
        let waker = waker.filter(|_| self.needs_routes());
        let of_pods = || {
            let balancer = self.pods.iter().find_map(|pod| pod.load_balancer)?;
            Some(Obstacle::IgnoresEndpointSlice(self.services.first()?.name.clone(), balancer))
        };
        (self.blocked.clone())
            .or_else(|| self.services.iter().find_map(|service| service.obstacle(waker)))
            .or_else(of_pods)
            .or_else(|| self.protocol_obstacle())
    }

    fn protocol_obstacle(&self) -> Option<Obstacle> {
        let port_without = |quality: fn(&ServicePort) -> bool| {
            self.services.iter().find_map(|service| {
                let port = self.ports(service).find(|port| !quality(port))?;
                Some((service.name.clone(), port.number))
            })
        };
        if self.needs_routes() {
            port_without(ServicePort::is_tcp).map(|(name, port)| Obstacle::NotTcp(name, port))
        } else if !self.is_front_end {
            None
        } else if let Some(backend) = self.backends.iter().find(|backend| !backend.plain_http) {
            Some(Obstacle::IngressNotHttp(backend.service.clone()))
        } else if self.backends.is_empty() {
            Some(Obstacle::NoIngress)
        } else {
            let found = port_without(ServicePort::is_plain_http);
            found.map(|(name, port)| Obstacle::NotHttp(name, port))
        }
    }

    fn new(workload: &'a Workload, rule: Option<&'a Rule>) -> Self {
        let group = rule.and_then(|rule| match rule.group_by.as_ref()? {
            GroupBy::Namespace => Some(&*workload.id.namespace),
            GroupBy::Label(key) => workload.labels.get(key).map(String::as_str),
        });
        Self {
            workload,
            rule,
            group,
            pods: Vec::new(),
            leaving: Vec::new(),
            services: Vec::new(),
            backends: Vec::new(),
            routes: Vec::new(),
            is_front_end: true,
            idle_after: Period::MAX,
            group_has_service: false,
            blocked: None,
        }
    }

    /// The members of a group find each other through headless Services, which need no route.
    fn is_reached_by(&self, service: &'a Service) -> bool {
        let is_internal = self.group.is_some()
            && service.headless
            && !self.backends.iter().any(|backend| backend.service == service.name);
        !is_internal && (service.ports.is_empty() || self.ports(service).next().is_some())
    }

    fn looks_like_front_end(&self) -> bool {
        let serves_pages = |service: &&'a Service| {
            self.ports(service).any(|port| port.is_plain_http() && !port.name.contains("metrics"))
        };
        !self.backends.is_empty()
            || (self.needs_routes()
                && self.services.iter().any(|it| it.has_node_ports || serves_pages(it)))
    }
}

impl Snapshot {
    /// Every workload as an application, by namespace, with the members of a group side by side.
    /// For lists in the API server's order this takes linear time.
    pub fn apps<'a>(&'a self, config: &'a Config) -> Vec<App<'a>> {
        let workloads = self.workloads.iter().chain(&self.cron_jobs);
        let workloads = ByNamespace::of(workloads, |one| &one.id.namespace);
        let mut pods = ByNamespace::of(&self.pods, |one| &one.app.namespace);
        let mut services = ByNamespace::of(&self.services, |one| &one.namespace);
        let mut backends = ByNamespace::of(&self.backends, |one| &one.namespace);
        let mut routes = ByNamespace::of(&self.routes, |one| &one.namespace);

        let mut apps = Vec::with_capacity(self.workloads.len());
        for neighbours in workloads.items.chunk_by(|(one, _), (other, _)| one == other) {
            let namespace = neighbours[0].0;
            let first = apps.len();
            let labels = self.namespaces.get(namespace);
            apps.extend(neighbours.iter().filter_map(|&(_, workload)| {
                let selects = |rule: &&Rule| {
                    labels.is_some_and(|labels| rule.namespace_selector.matches(labels))
                        && rule.workload_selector.matches(&workload.labels)
                };
                let app = App::new(workload, config.rules.iter().find(selects));
                let is_lone_cron_job = workload.id.kind == Kind::CronJob && app.group.is_none();
                (!is_lone_cron_job || workload.record != Ok(None)).then_some(app)
            }));
            let own = &mut apps[first..];
            own.sort_by_key(App::group_key);
            join_pods(own, pods.within(namespace));
            join_services(
                own,
                services.within(namespace),
                backends.within(namespace),
                routes.within(namespace),
            );
            own.iter_mut().for_each(|app| self.check_ingresses(app));
            own.chunk_by_mut(App::is_grouped_with).for_each(join_group);
        }
        apps
    }

    fn check_ingresses(&self, app: &mut App<'_>) {
        let direct = app.backends.iter().find_map(|backend| {
            let service = app.services.iter().find(|service| service.name == backend.service)?;
            let controller = backend.direct_controller(service, &self.ingress_controllers)?;
            Some(Obstacle::IgnoresEndpointSlice(service.name.clone(), controller))
        });
        app.blocked = app.blocked.take().or(direct);
    }
}

fn join_group(members: &mut [App<'_>]) {
    let has_service = members.iter().any(|app| !app.services.is_empty());
    let has_front_end = members.iter().any(App::looks_like_front_end);
    let annotated = members.iter().filter_map(|app| app.workload.idle_after).max();
    for app in members {
        app.group_has_service = has_service;
        app.idle_after =
            annotated.or(app.rule.map(Rule::idle_after_or_default)).unwrap_or(Period::MAX);
        app.is_front_end = match app.group {
            None => true,
            Some(_) if has_front_end => app.looks_like_front_end(),
            Some(_) if has_service => !app.services.is_empty(),
            Some(_) => app.workload.id.kind != Kind::CronJob,
        };
    }
}

/// Objects sorted by namespace. Joining them a namespace at a time keeps the tables small.
struct ByNamespace<'a, T> {
    items: Vec<(&'a str, &'a T)>,
    next: usize,
}

impl<'a, T: 'a> ByNamespace<'a, T> {
    fn of(
        objects: impl IntoIterator<Item = &'a Arc<T>>,
        namespace: impl Fn(&'a T) -> &'a str,
    ) -> Self {
        let mut items: Vec<_> =
            objects.into_iter().map(|object| (namespace(object), &**object)).collect();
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
    for pod in pods {
        let Some(&at) = by_name.get(&key(&pod.app)) else { continue };
        if pod.leaving { &mut apps[at].leaving } else { &mut apps[at].pods }.push(pod);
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
    let mut shared = HashSet::new();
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
        }
        if selected.iter().skip(1).any(|&at| !apps[at].is_grouped_with(&apps[selected[0]])) {
            shared.insert(&service.name);
        }
        by_service.insert(&service.name, selected);
    }
    let behind = |service: &str| by_service.get(service).into_iter().flatten().copied();
    backends.for_each(|one| behind(&one.service).for_each(|at| apps[at].backends.push(one)));
    routes.for_each(|one| behind(&one.service).for_each(|at| apps[at].routes.push(one)));
    for app in apps {
        let mut services = std::mem::take(&mut app.services);
        services.retain(|service| app.is_reached_by(service));
        let shared = services.iter().find(|service| shared.contains(&service.name));
        app.blocked = shared.map(|service| Obstacle::Shared(service.name.clone()));
        app.services = services;
    }
}
