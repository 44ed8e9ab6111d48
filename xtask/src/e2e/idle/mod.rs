//! Scenarios for sleeping and waking applications.

mod browser;
mod deploys;
pub(crate) mod environment;
mod faults;
mod hits;
mod ingress;
mod log_formats;
mod origin;
mod protocols;
mod race;
pub(crate) mod site;
mod sources;
mod traefik;
mod upgrade;
mod wake;

use crate::harness::Tool::{
    Apache, Chromium, Kubernetes, LogWriters, Nginx, Postgresql, Prometheus, Traefik,
};
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[
    Scenario::new(
        "idle-hits",
        "Apache pipes to `hits`, which also follows files and counts connections",
        hits::run,
    )
    .needs(&[Apache]),
    Scenario::new("idle-log-formats", "the logs of HAProxy, Caddy and Jupyter", log_formats::run)
        .needs(&[LogWriters]),
    Scenario::new(
        "idle-wake",
        "advice, sleep, kill -9, 200 held requests, and the ways out",
        wake::run,
    )
    .needs(&[Kubernetes, Nginx, Traefik])
    .in_ci(),
    Scenario::new(
        "idle-environment",
        "web, worker, CronJob and PostgreSQL as one group behind Traefik, with two kills",
        environment::run,
    )
    .needs(&[Kubernetes, Postgresql, Traefik]),
    Scenario::new(
        "idle-protocols",
        "TLS, HTTP/2, probes and ignored ports; a WebSocket in use; an autoscaler",
        protocols::run,
    )
    .needs(&[Kubernetes, Nginx, Postgresql, Traefik]),
    Scenario::new(
        "idle-traefik",
        "Traefik's quiet access log, and the documented PromQL",
        sources::run,
    )
    .needs(&[Kubernetes, Nginx, Prometheus, Traefik]),
    Scenario::new(
        "idle-deploys",
        "Helm and server-side apply, asleep and awake; two installs; `wake` with no file",
        deploys::run,
    )
    .needs(&[Kubernetes, Nginx]),
    Scenario::new(
        "idle-upgrade",
        "what the last release left asleep, falling asleep and waking",
        upgrade::run,
    )
    .needs(&[Kubernetes, Nginx]),
    Scenario::new(
        "idle-browser",
        "the holding page in Chromium, a failed start, and the limits",
        browser::run,
    )
    .needs(&[Kubernetes, Nginx, Chromium]),
    Scenario::new(
        "idle-ingress",
        "the error backend behind nginx; a shared log, PromQL and CPU",
        ingress::run,
    )
    .needs(&[Kubernetes, Nginx, Prometheus]),
    Scenario::new(
        "idle-faults",
        "races with sleep, a leader killed and frozen, an API outage, and unreadable state",
        faults::run,
    )
    .needs(&[Kubernetes, Nginx]),
];
