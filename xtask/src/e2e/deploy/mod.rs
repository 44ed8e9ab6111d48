//! Scenarios for the chart, the image, the dashboard and the alerts.

mod alerts;
mod chart;
mod dashboard;
mod embedding;
mod helm;
mod image;
mod pods;

use anyhow::Result;

use crate::harness::{Lab, Tool};
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[
    Scenario::new(
        "deploy-pods",
        "the chart's pods advise, then act in each job, with the chart's own rights",
        pods::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3, Tool::Buildah]),
    Scenario::new("deploy-image", "the image's program runs with no library", image::run)
        .needs(&[Tool::Buildah]),
    Scenario::new(
        "deploy-embedded",
        "the example with its own Kubernetes client advises, then resizes",
        embedding::run,
    )
    .needs(&[Tool::Kubernetes, Tool::OpenSearch3]),
    Scenario::new(
        "deploy-chart",
        "each job adds only its own rights; wrong values are refused",
        chart::run,
    )
    .needs(&[Tool::Kubernetes, Tool::Prometheus])
    .in_ci(),
    Scenario::new(
        "deploy-monitoring",
        "every alert fires and clears; every dashboard query has data",
        monitoring,
    )
    .needs(&[Tool::Prometheus])
    .on_a_quiet_machine()
    .in_ci(),
];

fn monitoring(lab: &Lab) -> Result<()> {
    alerts::fire_and_clear(lab)?;
    let demo = lab.leadsman().subcommand("demo").start()?;
    // A scaling step in the demo lasts a fifth of a second.
    let prometheus = lab.prometheus_every("250ms", &[&demo.url])?;
    dashboard::every_query_has_data(&prometheus)?;
    alerts::cases_are_like_real_series(&prometheus)
}
