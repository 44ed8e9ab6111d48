//! Polls one cluster under `leadsman-runtime`.

use leadsman_clients::{Error, search::SearchClient};
use leadsman_runtime::{Attention, Context, Report, Status, cluster_source};

pub use crate::poll::ClusterLabel;
use crate::{ClusterMetrics, Collect, cluster_metrics::RedCluster, poll::Poller};

/// A cluster to poll.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cluster {
    /// Its name among the runtime's sources.
    pub name: String,
    /// What to collect.
    pub collect: Collect,
    /// Its `cluster` label. By default, its name.
    pub label: ClusterLabel,
}

impl Cluster {
    /// See the fields.
    pub fn new(name: impl Into<String>, collect: Collect) -> Self {
        let name = name.into();
        Self { label: ClusterLabel::Fixed(name.clone()), name, collect }
    }
}

/// Its status is [`ClusterMetrics`]. Those series are not among the status store's own: serve
/// [`ClusterMetrics::sections`] of its statuses.
#[derive(Default)]
pub struct Reconciler(Option<Poller>);

impl Status for ClusterMetrics {
    fn attention(&self) -> Vec<Attention> {
        let Some(RedCluster { source, url }) = &self.red else { return Vec::new() };
        let text = "The cluster is red: a primary shard is unassigned, so some of its data can be \
                    neither read nor written. Nothing shrinks or is drained until it is green.";
        let explain = format!("{}/_cluster/allocation/explain?pretty", url.trim_end_matches('/'));
        vec![Attention::new(source, "cluster-red", text).with_command(&["curl", &explain])]
    }
}

impl leadsman_runtime::Reconciler for Reconciler {
    const JOB: &'static str = "collect";
    type Config = Cluster;
    type Status = ClusterMetrics;

    async fn reconcile(
        &mut self,
        cluster: &Cluster,
        context: &Context,
        report: &mut Report,
    ) -> ClusterMetrics {
        let source = cluster_source(&cluster.name);
        let client = match context.sources.search(&cluster.name) {
            Ok(client) if !context.only_once => client,
            // A command that runs once serves no metrics, and only tells how each cluster is.
            client => {
                self.0 = None;
                let red = async { red_cluster(&source, &client?).await }.await;
                report.source(source, &red);
                return ClusterMetrics { red: red.unwrap_or_default(), ..Default::default() };
            }
        };
        self.0.take_if(|poller| !poller.has_settings(&client, &cluster.collect, &cluster.label));
        let poller = self.0.get_or_insert_with(|| {
            Poller::new(source.clone(), client, cluster.collect.clone(), cluster.label.clone())
        });
        let interval = context.interval.duration();
        poller.poll(interval).await;
        poller.health().inspect(|health| report.source(source, health));
        report.again_in(poller.next_round_in(interval));
        poller.metrics()
    }

    async fn changed(&mut self) {
        match &mut self.0 {
            Some(poller) => poller.changed().await,
            None => std::future::pending().await,
        }
    }
}

async fn red_cluster(source: &str, client: &SearchClient) -> Result<Option<RedCluster>, Error> {
    let reply = client.get("/_cluster/health", &[]).await?;
    let health: serde_json::Value = serde_json::from_slice(&reply).unwrap_or_default();
    let url = client.connection().uri().to_string();
    Ok((health["status"] == "red").then(|| RedCluster { source: source.to_owned(), url }))
}
