//! The applications that the waker may answer for. It forwards to nothing else.

use std::{collections::HashMap, sync::Arc};

use leadsman_control::Period;

use crate::{App, AppId, Backend, Config, Service, Snapshot, TargetPort, log::Noise};

/// Workloads that sleep and wake together, or one that does so alone.
pub(super) struct Group {
    pub(super) key: Arc<str>,
    pub(super) members: Vec<AppId>,
    /// It has several members.
    pub(super) is_shared: bool,
    pub(super) wake_timeout: Period,
}

/// An application, with what its rule says of requests.
pub(super) struct ManagedApp {
    pub(super) id: AppId,
    pub(super) group: Arc<Group>,
    pub(super) noise: Arc<Noise>,
    /// Its rule has a source of activity.
    pub(super) is_measured: bool,
    services: Vec<Listing>,
}

/// Where one request belongs.
#[derive(Clone)]
pub(super) struct Destination {
    pub(super) app: Arc<ManagedApp>,
    /// The members that its Service selects.
    pub(super) workloads: Arc<[AppId]>,
    pub(super) target: TargetPort,
    /// Its port has `appProtocol: http`.
    pub(super) is_http: bool,
}

#[derive(Default)]
pub(super) struct Directory {
    apps: HashMap<AppId, Arc<ManagedApp>>,
    /// By `namespace/name` of a Service, and only for applications that a rule selects.
    by_service: HashMap<String, Arc<ManagedApp>>,
}

/// One Service of an application.
struct Listing {
    name: String,
    ports: Vec<crate::ServicePort>,
    workloads: Arc<[AppId]>,
    backends: Vec<Backend>,
}

impl Directory {
    pub(super) fn of(config: &Config, snapshot: &Snapshot) -> Self {
        let noises: HashMap<_, _> =
            config.rules.iter().map(|rule| (&rule.name, Arc::new(rule.noise()))).collect();
        let mut apps = snapshot.apps(config);
        apps.retain(|app| {
            (app.rule.is_some() || !app.routes.is_empty())
                && app.belongs_to(snapshot.install.as_deref())
        });
        let mut directory = Self::default();
        for members in apps.chunk_by(App::is_grouped_with) {
            let group = Arc::new(Group::of(members));
            for app in members {
                let noise = app.rule.and_then(|rule| noises.get(&rule.name));
                let managed = Arc::new(ManagedApp {
                    id: app.workload.id.clone(),
                    group: Arc::clone(&group),
                    noise: noise.cloned().unwrap_or_default(),
                    is_measured: app.rule.is_none_or(|rule| rule.has_source()),
                    services: app.services.iter().map(|it| Listing::of(it, app, members)).collect(),
                });
                for service in app.services.iter().filter(|_| app.rule.is_some()) {
                    let key = format!("{}/{}", service.namespace, service.name);
                    directory.by_service.insert(key, Arc::clone(&managed));
                }
                directory.apps.insert(app.workload.id.clone(), managed);
            }
        }
        directory
    }

    pub(super) fn app(&self, id: &AppId) -> Option<&Arc<ManagedApp>> {
        self.apps.get(id)
    }

    /// Where the requests for one port of an application's pods belong.
    pub(super) fn destination(&self, id: &AppId, target: &TargetPort) -> Option<Destination> {
        let app = self.apps.get(id)?;
        app.services.iter().find_map(|service| {
            Some(service.destination(app, service.ports.iter().find(|it| it.target == *target)?))
        })
    }

    /// Where an ingress meant to send a request. `port` is a name or a number. A Service that has
    /// Ingresses is found only under their hosts.
    pub(super) fn behind(
        &self,
        namespace: &str,
        service: &str,
        port: &str,
        host: &str,
    ) -> Option<Destination> {
        let app = self.by_service.get(&format!("{namespace}/{service}"))?;
        let listing = app.services.iter().find(|listing| listing.name == service)?;
        let host = host.split(':').next()?.trim_end_matches('.').to_ascii_lowercase();
        let serves = |backend: &Backend| match backend.host.strip_prefix("*.") {
            Some(domain) => host.split_once('.').is_some_and(|(_, rest)| rest == domain),
            None => backend.host.is_empty() || backend.host == host,
        };
        (listing.backends.is_empty() || listing.backends.iter().any(serves)).then_some(())?;
        let named = listing.ports.iter().find(|known| {
            port.is_empty() || known.name == port || port.parse() == Ok(known.number)
        })?;
        Some(listing.destination(app, named))
    }
}

impl Group {
    fn of(members: &[App<'_>]) -> Self {
        let first = &members[0];
        let id = &first.workload.id;
        let key = match (first.rule, first.group) {
            (Some(rule), Some(group)) => format!("{} {group} {}", id.namespace, rule.name),
            _ => format!("{id}/{}", id.kind),
        };
        Self {
            key: key.into(),
            members: members.iter().map(|app| app.workload.id.clone()).collect(),
            is_shared: members.len() > 1,
            wake_timeout: first.wake_timeout(),
        }
    }
}

impl Listing {
    fn of<'a>(service: &'a Service, app: &App<'a>, group: &[App<'_>]) -> Self {
        let name = &service.name;
        let selected = group.iter().filter(|it| it.services.iter().any(|own| own.name == *name));
        let backends = app.backends.iter().filter(|backend| backend.service == *name);
        Self {
            name: name.clone(),
            ports: app.ports(service).cloned().collect(),
            workloads: selected.map(|member| member.workload.id.clone()).collect(),
            backends: backends.map(|&backend| backend.clone()).collect(),
        }
    }

    fn destination(&self, app: &Arc<ManagedApp>, port: &crate::ServicePort) -> Destination {
        Destination {
            app: Arc::clone(app),
            workloads: Arc::clone(&self.workloads),
            target: port.target.clone(),
            is_http: port.protocol.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("http")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    #[test]
    fn only_what_has_opted_in_is_found_and_only_under_its_hosts() {
        let mut snapshot = world(["ada", "bob"]).0.snapshot().clone();
        snapshot.namespaces.insert("bob".into(), Arc::default());
        snapshot.backends.push(Backend::new("ada", "web", "*.ada.test").into());
        let directory = Directory::of(&config(), &snapshot);
        let found =
            |namespace, port, host| directory.behind(namespace, "web", port, host).is_some();
        assert!(
            found("ada", "80", "WWW.ada.test:443")
                && found("ada", "http", "a.ada.test")
                && found("ada", "", "a.ada.test")
        );
        for (namespace, port, host) in
            [("bob", "80", "x"), ("ada", "22", "a.ada.test"), ("ada", "80", "a.b.ada.test")]
        {
            assert!(!found(namespace, port, host), "{namespace} {port} {host}");
        }
    }
}
