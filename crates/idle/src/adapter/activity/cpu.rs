//! CPU use from the metrics API.

use std::collections::HashMap;

use jiff::Timestamp;
use leadsman_clients::{Error, kubernetes::Kube};
use leadsman_control::Period;

use crate::{App, AppId};

const OLDEST_SAMPLE: Period = Period::minutes(5);

pub(crate) type Millicores = HashMap<AppId, u64>;

/// The millicores of each application's busiest pod, where every pod has a recent sample.
pub(crate) async fn busiest_pods(kube: &Kube, apps: Vec<&App<'_>>) -> Result<Millicores, Error> {
    let all = kube.pod_metrics(None, "").await?;
    let oldest = OLDEST_SAMPLE.before(Timestamp::now());
    let by_pod: HashMap<_, _> = (all.iter())
        .filter(|pod| pod.time() >= Some(oldest))
        .filter_map(|pod| {
            Some(((pod.namespace(), pod.name()), pod.nanocores()?.div_ceil(1_000_000)))
        })
        .collect();
    let busiest = |app: &App<'_>| {
        let each =
            app.pods.iter().map(|pod| by_pod.get(&(&*pod.app.namespace, &*pod.name)).copied());
        Some((app.workload.id.clone(), each.collect::<Option<Vec<_>>>()?.into_iter().max()?))
    };
    Ok(apps.into_iter().filter_map(busiest).collect())
}
