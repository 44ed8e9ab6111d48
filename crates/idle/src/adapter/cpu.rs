//! CPU use from the metrics API.

use std::collections::HashMap;

use jiff::Timestamp;
use leadsman_clients::{Error, kubernetes::Kube};
use leadsman_control::{Period, quantity};
use serde::Deserialize;

use crate::{App, AppId};

const OLDEST_SAMPLE: Period = Period::minutes(5);

pub(super) type Millicores = HashMap<AppId, u64>;

#[derive(Deserialize)]
struct List {
    items: Vec<PodMetrics>,
}

#[derive(Deserialize)]
struct PodMetrics {
    metadata: Name,
    timestamp: Option<Timestamp>,
    #[serde(default)]
    containers: Vec<Container>,
}

#[derive(Deserialize)]
struct Name {
    namespace: String,
    name: String,
}

#[derive(Deserialize)]
struct Container {
    usage: Usage,
}

#[derive(Deserialize)]
struct Usage {
    #[serde(default)]
    cpu: String,
}

/// The millicores of each application's busiest pod, where every pod has a recent sample.
pub(super) async fn busiest_pods(kube: &Kube, apps: Vec<&App<'_>>) -> Result<Millicores, Error> {
    let list: List = kube.get_json("/apis/metrics.k8s.io/v1beta1/pods").await?;
    let oldest = OLDEST_SAMPLE.before(Timestamp::now());
    let mut by_pod = HashMap::new();
    for pod in
        list.items.iter().filter(|pod| pod.timestamp >= Some(oldest) && !pod.containers.is_empty())
    {
        let add =
            |sum: u64, one: &Container| sum.checked_add(quantity::nanocores(&one.usage.cpu).ok()?);
        let nanocores = pod.containers.iter().try_fold(0, add);
        by_pod.extend(
            nanocores.map(|sum| {
                ((&*pod.metadata.namespace, &*pod.metadata.name), sum.div_ceil(1_000_000))
            }),
        );
    }
    let busiest = |app: &App<'_>| {
        let each =
            app.pods.iter().map(|pod| by_pod.get(&(&*pod.app.namespace, &*pod.name)).copied());
        Some((app.workload.id.clone(), each.collect::<Option<Vec<_>>>()?.into_iter().max()?))
    };
    Ok(apps.into_iter().filter_map(busiest).collect())
}
