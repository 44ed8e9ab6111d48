//! What the audit shows.

use leadsman_jvm_options::{Code, Finding, Severity};
use serde::Serialize;

use crate::{metrics, output::table};

metrics::declare! {
    FINDING = Gauge "leadsman_jvm_finding" ["cluster", "name", "code", "severity"] "1 for each finding on a node's JVM. `name` is empty if it is about the whole cluster.";
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FindingRow {
    pub(crate) cluster: String,
    /// `None` for a finding about the whole cluster.
    pub(crate) node: Option<String>,
    pub(crate) code: Code,
    pub(crate) severity: Severity,
    pub(crate) message: String,
}

impl FindingRow {
    pub(crate) fn new(cluster: &str, finding: Finding) -> Self {
        let Finding { node, code, severity, message, .. } = finding;
        Self { cluster: cluster.to_owned(), node, code, severity, message }
    }

    pub(super) fn labels(&self) -> [&str; 4] {
        [
            &self.cluster,
            self.node.as_deref().unwrap_or_default(),
            self.code.into(),
            self.severity.into(),
        ]
    }
}

pub(crate) fn for_people(rows: &[FindingRow]) -> String {
    let cells = |row: &FindingRow| {
        [
            row.cluster.clone(),
            row.node.clone().unwrap_or_default(),
            row.code.to_string(),
            row.message.clone(),
        ]
    };
    table(["CLUSTER", "NODE", "JVM FINDING", "WHY"], rows.iter().map(cells))
}
