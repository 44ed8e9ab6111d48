use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
};

use jiff::Timestamp;
use leadsman_control::Period;

use super::{Entry, Noise};
use crate::{Activity, App, AppId};

/// The last hit of each application in a log that many share, such as an ingress controller's.
///
/// A line belongs to the application behind its upstream Service or pod or, failing that, behind
/// its host. Where a name fits several, it counts for all of them. Memory grows with the
/// applications, never with the log.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    by_upstream: HashMap<String, Vec<AppId>>,
    by_address: HashMap<IpAddr, Vec<AppId>>,
    by_host: HashMap<String, Vec<AppId>>,
    /// `None` for one that has had none since the log began.
    last_hits: HashMap<AppId, Option<Timestamp>>,
    /// The times of the earliest and the latest line.
    span: Option<(Timestamp, Timestamp)>,
    names_upstreams: bool,
    names_hosts: bool,
}

impl Traffic {
    /// Sets whose hits are kept from now on.
    pub fn look_for(&mut self, apps: &[App<'_>]) {
        self.by_upstream.clear();
        self.by_address.clear();
        self.by_host.clear();
        for app in apps {
            let id = &app.workload.id;
            for service in &app.services {
                let namespace = &service.namespace;
                let name = &service.name;
                let ports = service
                    .ports
                    .iter()
                    .flat_map(|port| [port.number.to_string(), port.name.clone()]);
                let names = ports.map(|port| format!("{namespace}-{name}-{port}"));
                for name in names.chain([format!("{name}.{namespace}")]) {
                    self.by_upstream.entry(name).or_default().push(id.clone());
                }
            }
            for address in app.pods.iter().filter_map(|pod| pod.address) {
                self.by_address.entry(address).or_default().push(id.clone());
            }
            for backend in &app.backends {
                self.by_host.entry(backend.host.clone()).or_default().push(id.clone());
            }
        }
        // The lines read so far may have held hits of one that was not looked for then.
        let last_hit =
            |id| self.last_hits.get(id).copied().unwrap_or(self.span.map(|(_, last)| last));
        self.last_hits =
            apps.iter().map(|app| (app.workload.id.clone(), last_hit(&app.workload.id))).collect();
    }

    /// Takes in one request, which is [read at](Entry::time_when_read_at) `now`.
    pub fn record(&mut self, entry: &Entry<'_>, noise: &Noise, now: Timestamp) {
        let time = entry.time_when_read_at(now);
        self.span =
            Some(self.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
        self.names_upstreams |= entry.upstream.is_some() || entry.address.is_some();
        self.names_hosts |= entry.host.is_some();
        if noise.covers(&entry.target, entry.agent.as_deref()) {
            return;
        }
        let by_upstream = || self.by_upstream.get(service_in(entry.upstream.as_deref()?));
        let by_address = || self.by_address.get(&ip_in(entry.address.as_deref()?)?);
        let by_host = || {
            let host = entry
                .host
                .as_deref()?
                .split(':')
                .next()?
                .trim_end_matches('.')
                .to_ascii_lowercase();
            let wildcard = || self.by_host.get(&format!("*.{}", host.split_once('.')?.1));
            self.by_host.get(&host).or_else(wildcard).or_else(|| self.by_host.get(""))
        };
        for id in by_upstream().or_else(by_address).or_else(by_host).into_iter().flatten() {
            let last = self.last_hits.entry(id.clone()).or_default();
            *last = Some(time).max(*last);
        }
    }

    /// Why the log cannot be trusted at `now`, if it has had no line for longer than `limit`.
    pub fn stall(&self, limit: Period, now: Timestamp) -> Option<String> {
        match self.span.map(|(_, last)| Period::between(last, now)) {
            None => Some("the access log holds no readable line".to_owned()),
            Some(silence) => {
                (silence > limit).then(|| format!("the access log has had no line for {silence}"))
            }
        }
    }

    /// How long the log shows `app` to have been quiet: at most as far back as the log goes.
    pub fn activity(&self, app: &App<'_>, now: Timestamp) -> Activity {
        let would_show = self.names_upstreams || (self.names_hosts && !app.backends.is_empty());
        match self.span.filter(|_| would_show) {
            Some((first, _)) => Activity::Quiet(Period::between(
                self.last_hits.get(&app.workload.id).copied().flatten().unwrap_or(first),
                now,
            )),
            None => Activity::Unknown(
                "the access log names no upstream, and no host of its Ingresses".to_owned(),
            ),
        }
    }
}

/// `ada-web-80` from ingress-nginx and Traefik, or `web.ada` from Istio's
/// `outbound|80||web.ada.svc.cluster.local`.
fn service_in(upstream: &str) -> &str {
    let name = upstream.rsplit('|').next().unwrap_or(upstream);
    name.split_once(".svc").or_else(|| name.split_once('@')).map_or(name, |(service, _)| service)
}

fn ip_in(address: &str) -> Option<IpAddr> {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest).split(',').next()?;
    address.parse().map(|socket: SocketAddr| socket.ip()).or_else(|_| address.parse()).ok()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{Backend, Config, fixtures::*, log::Format};

    /// The quiet seconds of ada's and bob's applications, 100 s after the log began and 10 s after
    /// a line with `field`.
    fn quiet_after(field: &str) -> Vec<Option<u64>> {
        let mut snapshot = world(["ada", "bob"]).0.snapshot().clone();
        snapshot.backends.push(Arc::new(Backend::new("ada", "web", "*.ada.test")));
        let config = Config::default();
        let mut traffic = Traffic::default();
        let apps = snapshot.apps(&config);
        traffic.look_for(&apps);
        for (second, path) in [(0, "/healthz"), (90, "/")] {
            let line = format!(r#"{{"time": "{}", "path": "{path}", {field}}}"#, at(second));
            traffic.record(&Format::default().read(&line).unwrap(), &Noise::default(), at(second));
        }
        assert_eq!(traffic.stall(Period::seconds(10), at(100)), None);
        assert!(traffic.stall(Period::seconds(9), at(100)).is_some());
        apps.iter().map(|app| traffic.activity(app, at(100)).quiet().map(Period::as_secs)).collect()
    }

    #[test]
    fn a_line_belongs_to_its_upstream_before_its_host() {
        for upstream in
            ["bob-web-80", "bob-web-http@kubernetes", "outbound|80||web.bob.svc.cluster.local"]
        {
            let field = format!(r#""ServiceName": "{upstream}", "host": "www.ada.test""#);
            assert_eq!(quiet_after(&field), [Some(100), Some(10)], "{upstream}");
        }
        assert_eq!(quiet_after(r#""upstream_addr": "10.0.0.2:8080""#), [Some(100), Some(10)]);
    }

    #[test]
    fn an_application_that_opts_in_late_is_quiet_only_from_then() {
        let snapshot = world(["ada"]).0.snapshot().clone();
        let config = config();
        let mut traffic = Traffic::default();
        for second in [0, 90] {
            let line = format!(
                r#"{{"time": "{}", "path": "/", "ServiceName": "ada-web-80"}}"#,
                at(second)
            );
            traffic.record(&Format::default().read(&line).unwrap(), &Noise::default(), at(second));
        }
        let apps = snapshot.apps(&config);
        traffic.look_for(&apps);
        assert_eq!(traffic.activity(&apps[0], at(100)), Activity::Quiet(Period::seconds(10)));
    }

    #[test]
    fn an_application_that_the_log_could_not_name_is_unknown() {
        assert_eq!(quiet_after(r#""host": "WWW.ada.test:443""#), [Some(10), None]);
        assert_eq!(quiet_after(r#""status": 200"#), [None, None]);
    }
}
