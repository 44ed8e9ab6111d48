//! The applications that the waker may answer for. It forwards to nothing else.

use std::{collections::HashMap, sync::Arc};

use leadsman_control::Period;

use crate::{AppId, Backend, Config, Service, Snapshot, TargetPort, log::Noise};

/// An application, with what its rule says of requests.
pub(super) struct Resident {
    pub(super) app: AppId,
    pub(super) noise: Arc<Noise>,
    pub(super) wake_timeout: Period,
}

/// Where one request belongs.
#[derive(Clone)]
pub(super) struct Destination {
    pub(super) resident: Arc<Resident>,
    pub(super) target: TargetPort,
}

#[derive(Default)]
pub(super) struct Directory {
    residents: HashMap<AppId, Arc<Resident>>,
    /// By `namespace/name`, and only for applications that a rule selects.
    services: HashMap<String, Listing>,
}

struct Listing {
    resident: Arc<Resident>,
    service: Service,
    backends: Vec<Backend>,
}

impl Directory {
    pub(super) fn of(config: &Config, snapshot: &Snapshot) -> Self {
        let noises: HashMap<_, _> =
            config.rules.iter().map(|rule| (&rule.name, Arc::new(rule.noise()))).collect();
        let mut directory = Self::default();
        for app in snapshot
            .apps(config)
            .into_iter()
            .filter(|app| app.rule.is_some() || !app.routes.is_empty())
        {
            let noise =
                app.rule.and_then(|rule| noises.get(&rule.name)).cloned().unwrap_or_default();
            let resident = Arc::new(Resident {
                app: app.workload.id.clone(),
                noise,
                wake_timeout: app.wake_timeout(),
            });
            for &service in app.services.iter().filter(|_| app.rule.is_some()) {
                let backends =
                    app.backends.iter().filter(|backend| backend.service == service.name);
                let listing = Listing {
                    resident: Arc::clone(&resident),
                    service: Service { selector: Default::default(), ..service.clone() },
                    backends: backends.map(|&backend| backend.clone()).collect(),
                };
                directory
                    .services
                    .insert(format!("{}/{}", service.namespace, service.name), listing);
            }
            directory.residents.insert(app.workload.id.clone(), resident);
        }
        directory
    }

    pub(super) fn resident(&self, app: &AppId) -> Option<&Arc<Resident>> {
        self.residents.get(app)
    }

    /// Where an ingress meant to send a request, and whether it would have changed the path on the
    /// way. `port` is a name or a number. A Service that has Ingresses is found only under their
    /// hosts.
    pub(super) fn behind(
        &self,
        namespace: &str,
        service: &str,
        port: &str,
        host: &str,
    ) -> Option<(Destination, bool)> {
        let Listing { resident, service, backends } =
            self.services.get(&format!("{namespace}/{service}"))?;
        let host = host.split(':').next()?.trim_end_matches('.').to_ascii_lowercase();
        let serves = |backend: &&Backend| match backend.host.strip_prefix("*.") {
            Some(domain) => host.split_once('.').is_some_and(|(_, rest)| rest == domain),
            None => backend.host.is_empty() || backend.host == host,
        };
        let mut ways = backends.iter().filter(serves).peekable();
        (backends.is_empty() || ways.peek().is_some()).then_some(())?;
        let mut ports = service.ports.iter();
        let named = ports.find(|known| {
            port.is_empty() || known.name == port || port.parse() == Ok(known.number)
        })?;
        let destination =
            Destination { resident: Arc::clone(resident), target: named.target.clone() };
        Some((destination, ways.any(|backend| backend.rewrites)))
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
