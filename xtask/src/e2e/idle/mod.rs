//! Scenarios for sleeping and waking applications.

mod browser;
mod faults;
mod hits;
mod ingress;
mod log_formats;
mod origin;
mod race;
pub(crate) mod site;
mod wake;

use crate::harness::Tool::{Apache, Chromium, Kubernetes, LogWriters, Nginx, Prometheus};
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
    .needs(&[Kubernetes, Nginx])
    .in_ci(),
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
