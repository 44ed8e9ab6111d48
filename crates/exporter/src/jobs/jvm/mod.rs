//! The audit of running JVMs: its entries in the configuration, and its part of the page.

mod demo;

use std::sync::Arc;

use leadsman_jvm_options::adapter::{self, ClusterFinding};
use leadsman_runtime::StatusStore;

pub(crate) use self::demo::Demo;
use crate::{config::Config, output::table};

pub(crate) fn entries(config: &Config) -> impl Iterator<Item = (String, adapter::Config)> {
    config.clusters.iter().map(|cluster| {
        let mut entry = adapter::Config::new(&cluster.name);
        entry.uses_reported_name = cluster.is_from_flags();
        (cluster.name.clone(), entry)
    })
}

pub(crate) fn findings(store: &StatusStore) -> Arc<[ClusterFinding]> {
    let statuses = store.statuses::<adapter::Status>();
    statuses.iter().flat_map(|status| status.findings.iter().cloned()).collect()
}

pub(crate) fn for_people(findings: &[ClusterFinding]) -> String {
    let cells = |finding: &ClusterFinding| {
        [
            finding.cluster.clone(),
            finding.node.clone().unwrap_or_default(),
            finding.code.to_string(),
            finding.message.clone(),
        ]
    };
    table(["CLUSTER", "NODE", "JVM FINDING", "WHY"], findings.iter().map(cells))
}
