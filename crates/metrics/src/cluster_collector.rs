//! One cluster's metrics for a registry of the `prometheus` crate.

use std::{collections::HashMap, sync::Arc, time::Duration};

use leadsman_clients::search::SearchClient;
use leadsman_control::Period;
use prometheus::{
    core::{Collector, Desc},
    proto::MetricFamily,
};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::poll::{ClusterLabel, Poller};
use crate::{ClusterMetrics, Collect, outcome::SUCCESS, text::PREFIX};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

/// Polls one cluster in the background, until its last clone is dropped. Several clusters can share
/// a registry.
#[derive(Clone)]
pub struct ClusterCollector {
    description: Desc,
    latest: watch::Receiver<Option<Latest>>,
    _task: Arc<AbortOnDropHandle<()>>,
}

struct Latest {
    metrics: ClusterMetrics,
    health: Option<Result<(), String>>,
}

impl ClusterCollector {
    /// Starts polling, with `cluster` as the label of every series. Call it inside a Tokio runtime.
    pub fn start(cluster: &str, client: SearchClient, collect: Collect, interval: Period) -> Self {
        let description = Desc::new(
            format!("{PREFIX}{}", SUCCESS.name),
            SUCCESS.help.to_owned(),
            vec!["collector".to_owned()],
            HashMap::from([("cluster".to_owned(), cluster.to_owned())]),
        );
        let label = ClusterLabel::Fixed(cluster.to_owned());
        let mut poller = Poller::new(format!("cluster/{cluster}"), client, collect, label);
        let interval = interval.duration().max(SHORTEST_INTERVAL);
        let (publish, latest) = watch::channel(None);
        let task = tokio::spawn(async move {
            loop {
                poller.poll(interval).await;
                let health = poller.health().map(|health| health.map_err(String::from));
                publish.send_replace(Some(Latest { metrics: poller.metrics(), health }));
                drop(tokio::time::timeout(poller.next_round_in(interval), poller.changed()).await);
            }
        });
        Self {
            description: description.expect("its names are valid"),
            latest,
            _task: Arc::new(AbortOnDropHandle::new(task)),
        }
    }

    /// Whether the cluster answered its last poll, or why not. It waits for the first.
    pub async fn health(&self) -> Result<(), String> {
        let health_of = |latest: &Option<Latest>| latest.as_ref()?.health.clone();
        let mut latest = self.latest.clone();
        let known = latest.wait_for(|latest| health_of(latest).is_some()).await;
        let health = known.ok().and_then(|latest| health_of(&latest));
        health.unwrap_or_else(|| Err("polling has stopped".to_owned()))
    }

    /// What the last polls gave. Nothing, if polling has stopped with its Tokio runtime.
    pub fn metrics(&self) -> ClusterMetrics {
        let is_polling = self.latest.has_changed().is_ok();
        let latest = self.latest.borrow();
        latest.as_ref().filter(|_| is_polling).map(|it| it.metrics.clone()).unwrap_or_default()
    }
}

impl Collector for ClusterCollector {
    fn desc(&self) -> Vec<&Desc> {
        vec![&self.description]
    }

    fn collect(&self) -> Vec<MetricFamily> {
        self.metrics().gather()
    }
}
