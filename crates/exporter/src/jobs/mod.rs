//! Which reconcilers a configuration asks for.

mod clusters;
pub(crate) mod idle;
pub(crate) mod jvm;
pub(crate) mod rollout;
pub(crate) mod scaling;
mod simulation;

use std::sync::Arc;

use axum::Router;
use jiff::Timestamp;
use leadsman_jvm_options::adapter as jvm_options;
use leadsman_runtime::{Entry, Reconciler, Runtime, Sources, StatusStore, metrics::Metric};
use tokio::sync::watch;

pub(crate) use self::simulation::{DEMO_STEP, Simulation};
use crate::{config::Config, exposition::Section};

/// The metrics that the jobs declare.
pub(crate) const METRICS: &[&[Metric]] = &[
    leadsman_es_scaling::adapter::METRICS,
    leadsman_node_upgrade::adapter::METRICS,
    leadsman_idle::adapter::metrics::ALL,
    leadsman_idle::hits::metrics::ALL,
    jvm_options::metrics::ALL,
];

/// Puts a configuration into force.
pub(crate) fn configure(runtime: &mut Runtime, config: &Arc<Config>) {
    set_sources(runtime.sources(), config);
    runtime.set_interval(config.interval);
    runtime.configure::<leadsman_metrics::adapter::Reconciler>(clusters::entries(config));
    runtime.configure::<leadsman_es_scaling::adapter::Reconciler>(scaling_entries(config));
    runtime.configure::<leadsman_node_upgrade::adapter::Reconciler>(rollout::entries(config));
    runtime.configure::<leadsman_idle::adapter::Reconciler>(idle_entries(config));
    runtime.configure::<jvm_options::Reconciler>(jvm::entries(config));
}

/// Undoes all that the jobs have changed and not yet put back.
pub(crate) async fn release(
    config: &Arc<Config>,
    context: &leadsman_runtime::Context,
) -> Vec<Entry> {
    set_sources(&context.sources, config);
    let scaling =
        release_job::<leadsman_es_scaling::adapter::Reconciler>(scaling_entries(config), context)
            .await;
    let nodes = release_job::<leadsman_node_upgrade::adapter::Reconciler>(
        rollout::entries(config),
        context,
    )
    .await;
    let apps =
        release_job::<leadsman_idle::adapter::Reconciler>(idle_entries(config), context).await;
    [scaling, nodes, apps].concat()
}

/// The jobs' own routes, which follow the configuration in force.
pub(crate) fn routes(sources: &Arc<Sources>, config: watch::Receiver<Arc<Config>>) -> Router {
    scaling::route::live(Arc::clone(sources), config)
}

/// The jobs on simulated worlds that begin at `start`.
pub(crate) fn demo(start: Timestamp, store: &StatusStore) -> Simulation {
    let mut simulation = Simulation::new(start, store);
    simulation.add(clusters::Demo::new(start), ());
    for reconciler in scaling::demo::reconcilers(start) {
        simulation.add(reconciler, ());
    }
    simulation.routes = simulation.routes.merge(scaling::route::simulated(store));
    simulation.add(rollout::Demo::new(start), ());
    simulation.add(idle::Demo::new(start), ());
    simulation.add(jvm::Demo::new(start), ());
    simulation
}

/// The search clusters' metrics, which their collectors render themselves.
pub(crate) fn cluster_sections(store: &StatusStore) -> Vec<Section> {
    let clusters = store.statuses::<leadsman_metrics::ClusterMetrics>();
    leadsman_metrics::ClusterMetrics::sections(clusters.iter().map(Arc::as_ref))
}

fn scaling_entries(config: &Config) -> Vec<(String, leadsman_es_scaling::DataSet)> {
    config.data_sets.iter().map(|it| (it.name.clone(), it.clone())).collect()
}

/// There is one even with no rules, so that sleepers which have lost theirs are woken.
fn idle_entries(config: &Config) -> [(String, leadsman_idle::Config); 1] {
    [(String::new(), config.idle.clone())]
}

pub(crate) fn set_sources(sources: &Sources, config: &Config) {
    sources.set_uses_kubernetes(config.uses_kubernetes());
    sources
        .set_search_clusters(config.clusters.iter().map(|it| (it.name.clone(), it.connection())));
}

async fn release_job<R: Reconciler>(
    entries: impl IntoIterator<Item = (String, R::Config)>,
    context: &leadsman_runtime::Context,
) -> Vec<Entry> {
    let configs: Vec<_> = entries.into_iter().map(|(_, config)| Arc::new(config)).collect();
    R::release(&configs, context).await.into_iter().map(|entry| entry.by(R::JOB)).collect()
}
