use std::time::Instant;

use jiff::Timestamp;
use leadsman_clients::{Error, search::Connection};
use leadsman_runtime::{Context, Entry, Report, cluster_source};

use super::{
    observer::observe,
    status::{ClusterFinding, Status, only_in, subject},
};
use crate::{Code, RunningCluster, finding::Fault};

/// Options change only when a node restarts, so most reconciles need no request.
const INTERVALS_BETWEEN_AUDITS: u32 = 20;

/// Which cluster to audit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// Its name among the runtime's [`Sources`](leadsman_runtime::Sources).
    pub cluster: String,
    /// Findings carry the name that the cluster gives itself, in place of `cluster`.
    pub uses_reported_name: bool,
}

impl Config {
    /// For the cluster of this name.
    pub fn new(cluster: impl Into<String>) -> Self {
        Self { cluster: cluster.into(), uses_reported_name: false }
    }
}

/// Audits the JVMs of one cluster, once in 20 intervals.
#[derive(Default)]
pub struct Reconciler {
    /// Kept through an outage, so that the history does not repeat it afterwards.
    status: Status,
    /// `None` after a failure.
    last_audit: Option<Audit>,
}

struct Audit {
    time: Instant,
    config: Config,
    connection: Connection,
}

impl leadsman_runtime::Reconciler for Reconciler {
    const JOB: &'static str = "jvm";
    type Config = Config;
    type Status = Status;

    async fn reconcile(
        &mut self,
        config: &Config,
        context: &Context,
        report: &mut Report,
    ) -> Status {
        if self.is_current(config, context) {
            return self.status.clone();
        }
        self.last_audit = None;
        let outcome = self.observe_and_audit(config, context, report).await;
        report.source(cluster_source(&config.cluster), &outcome);
        outcome.unwrap_or_default()
    }
}

impl Reconciler {
    /// Audits a cluster that you have read yourself, and records in `report` what has changed.
    pub fn audit(
        &mut self,
        name: &str,
        cluster: &RunningCluster,
        now: Timestamp,
        report: &mut Report,
    ) -> Status {
        let findings = cluster.audit().into_iter().map(|it| ClusterFinding::new(name, it));
        self.replace(findings.collect(), now, report)
    }

    fn is_current(&self, config: &Config, context: &Context) -> bool {
        let period = context.interval.duration().saturating_mul(INTERVALS_BETWEEN_AUDITS);
        let client = context.sources.search(&config.cluster);
        self.last_audit.as_ref().is_some_and(|last| {
            last.time.elapsed() < period
                && last.config == *config
                && client.is_ok_and(|client| *client.connection() == last.connection)
        })
    }

    async fn observe_and_audit(
        &mut self,
        config: &Config,
        context: &Context,
        report: &mut Report,
    ) -> Result<Status, Error> {
        let client = context.sources.search(&config.cluster)?;
        let status = match observe(&client).await {
            Ok(cluster) => {
                let reported = cluster.name().filter(|_| config.uses_reported_name);
                self.audit(reported.unwrap_or(&config.cluster), &cluster, context.now, report)
            }
            // A proxy or a hosted service may withhold these APIs from a cluster that is up.
            Err(error @ Error::Refused { status: 400 | 403 | 404 | 410, .. }) => {
                let message =
                    format!("the nodes APIs are not available, so no JVM was audited: {error}");
                let finding = Fault::warning(Code::Unverified, message).among(&[]);
                let findings = vec![ClusterFinding::new(&config.cluster, finding)];
                self.replace(findings, context.now, report)
            }
            Err(error) => return Err(error),
        };
        let connection = client.connection().clone();
        self.last_audit = Some(Audit { time: Instant::now(), config: config.clone(), connection });
        Ok(status)
    }

    /// Records each kind of finding that came or went. Nodes share an entry, so that one mistake on
    /// hundreds of them does not push all else out of the history.
    fn replace(
        &mut self,
        findings: Vec<ClusterFinding>,
        now: Timestamp,
        report: &mut Report,
    ) -> Status {
        for (code, new) in only_in(&findings, &self.status.findings) {
            report.record(Entry::decision(now, subject(&new), code.into(), &new[0].message));
        }
        for (code, gone) in only_in(&self.status.findings, &findings) {
            let explanation = format!("{code} is no longer found");
            report.record(Entry::decision(now, subject(&gone), "finding-cleared", explanation));
        }
        self.status.findings = findings.into();
        self.status.clone()
    }
}
