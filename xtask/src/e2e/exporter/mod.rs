//! Scenarios for the exporter.

mod aws;
mod embedded;
mod faults;
pub(crate) mod peer;
mod secured;
mod side_by_side;
pub(crate) mod stand_in;
mod tls;
mod web_config;

use anyhow::{Result, ensure};

use crate::harness::{Leadsman, Metrics, Tool, wait_for};
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[
    Scenario::new(
        "exporter-secured",
        "Prometheus scrapes it through TLS, passwords and keys",
        secured::run,
    )
    .needs(&[Tool::OpenSearch3, Tool::Nginx, Tool::Prometheus])
    .in_ci(),
    Scenario::new("exporter-tls", "the certificates that clusters have, on nginx", tls::run)
        .needs(&[Tool::Nginx])
        .in_ci(),
    Scenario::new(
        "exporter-web-config",
        "Prometheus scrapes it with TLS, a client certificate and a password",
        web_config::run,
    )
    .needs(&[Tool::Prometheus])
    .in_ci(),
    // The lab has no route out, so no search for credentials can leave it.
    Scenario::new("exporter-aws", "requests are signed, also under a role", aws::run).in_ci(),
    Scenario::new("exporter-embedded", "the example with its own registry", embedded::run)
        .needs(&[Tool::OpenSearch3]),
    Scenario::new(
        "exporter-peer-3",
        "the series of elasticsearch_exporter, on OpenSearch 3",
        |lab| side_by_side::run(lab, 3),
    )
    .needs(&[Tool::OpenSearch3, Tool::PeerExporter]),
    Scenario::new("exporter-peer-2", "the same on OpenSearch 2", |lab| side_by_side::run(lab, 2))
        .needs(&[Tool::OpenSearch2, Tool::PeerExporter]),
    Scenario::new(
        "exporter-faults",
        "a cluster that refuses, garbles, dawdles, hangs and stops",
        faults::run,
    )
    .needs(&[Tool::OpenSearch3])
    .on_a_quiet_machine(),
];

/// Waits for a scrape in which each named series of `cluster` has its value or, for `None`, is
/// absent.
fn wait_for_series(
    leadsman: &Leadsman,
    what: &str,
    cluster: &str,
    wanted: &[(&str, Option<f64>)],
) -> Result<Metrics> {
    wait_for(what, 180, || {
        let metrics = leadsman.metrics()?;
        for (name, value) in wanted {
            let found = metrics.select(&format!("elasticsearch_{name}"), &[("cluster", cluster)]);
            ensure!(found.first().map(|sample| sample.value) == *value, "{name}: {found:?}");
        }
        Ok(metrics)
    })
}
