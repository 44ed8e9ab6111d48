//! The audit of every configured cluster.

use std::{collections::BTreeMap, time::Instant};

use async_trait::async_trait;
use futures::future::join_all;
use leadsman_clients::{
    Error,
    search::{Connection, SearchClient},
};
use leadsman_jvm_options::{Code, NodesInfo, NodesStats, RunningCluster, Severity};

use super::{Findings, NAME, publish, view::FindingRow};
use crate::{
    config::Cluster,
    jobs::{Job, Look, Report},
};

/// Options change only when a node restarts, so most looks can pass without asking.
const INTERVALS_BETWEEN_AUDITS: u32 = 20;

#[derive(Default)]
pub(crate) struct Live {
    clusters: BTreeMap<String, Audited>,
}

#[derive(Default)]
struct Audited {
    findings: Findings,
    /// When and where they were found. `None` after a failure, when they are kept only to tell old
    /// from new.
    found: Option<(Instant, Connection)>,
}

#[async_trait]
impl Job for Live {
    fn name(&self) -> &'static str {
        NAME
    }

    async fn look(&mut self, look: &Look) -> Report {
        self.clusters.retain(|name, _| look.config.cluster(name).is_some());
        let pace = look.config.interval.duration().saturating_mul(INTERVALS_BETWEEN_AUDITS);
        let is_due = |cluster: &&Cluster| {
            let found = self.clusters.get(&cluster.name).and_then(|audited| audited.found.as_ref());
            found.is_none_or(|(at, connection)| {
                at.elapsed() >= pace || *connection != cluster.connection()
            })
        };
        let due: Vec<&Cluster> = look.config.clusters.iter().filter(is_due).collect();
        let outcomes =
            join_all(due.iter().map(|cluster| audit(cluster, look.sources.search(cluster)))).await;

        let mut report = Report::default();
        for (cluster, outcome) in due.into_iter().zip(outcomes) {
            report.source(cluster.source(), &outcome);
            let audited = self.clusters.entry(cluster.name.clone()).or_default();
            audited.found = outcome.is_ok().then(|| (Instant::now(), cluster.connection()));
            if let Ok(rows) = outcome {
                report.history.extend(audited.findings.replace(rows, look.now));
            }
        }
        let current = self.clusters.values().filter(|audited| audited.found.is_some());
        publish(current.map(|audited| &audited.findings), &mut report);
        report
    }
}

async fn audit(cluster: &Cluster, client: SearchClient) -> Result<Vec<FindingRow>, Error> {
    match read_cluster(&client).await {
        Ok(running) => {
            let name = running.name().filter(|_| cluster.is_from_flags()).unwrap_or(&cluster.name);
            Ok(running.audit().into_iter().map(|finding| FindingRow::new(name, finding)).collect())
        }
        // A proxy or a hosted service may withhold these APIs from a cluster that is up all the
        // same.
        Err(error @ Error::Refused { status: 400 | 403 | 404 | 410, .. }) => Ok(vec![FindingRow {
            cluster: cluster.name.clone(),
            node: None,
            code: Code::Unverified,
            severity: Severity::Warning,
            message: format!("the nodes APIs are not available, so no JVM was audited: {error}"),
        }]),
        Err(error) => Err(error),
    }
}

pub(crate) async fn read_cluster(client: &SearchClient) -> Result<RunningCluster, Error> {
    // Statistics come second, so that they cover a node that has just joined.
    let info: NodesInfo =
        client.get_json(NodesInfo::PATH, &[("filter_path", NodesInfo::FILTER_PATH)]).await?;
    let stats: NodesStats =
        client.get_json(NodesStats::PATH, &[("filter_path", NodesStats::FILTER_PATH)]).await?;
    Ok(RunningCluster::new(&info, &stats))
}
