use std::sync::Arc;

use leadsman_runtime::metrics::Samples;
use serde::Serialize;

use super::metrics::FINDING;
use crate::{Code, Finding, Severity};

/// What the last audit of one cluster found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// Empty too while the cluster does not answer, and its source is down.
    pub findings: Arc<[ClusterFinding]>,
}

/// A [`Finding`] on a running cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClusterFinding {
    /// The cluster's name.
    pub cluster: String,
    /// `None` for a finding about the whole cluster.
    pub node: Option<String>,
    /// Its kind.
    pub code: Code,
    /// How bad it is.
    pub severity: Severity,
    /// What is wrong, and what to do about it.
    pub message: String,
}

impl ClusterFinding {
    pub(super) fn new(cluster: &str, finding: Finding) -> Self {
        let Finding { node, code, severity, message, .. } = finding;
        Self { cluster: cluster.to_owned(), node, code, severity, message }
    }

    pub(super) fn labels(&self) -> [&str; 4] {
        let node = self.node.as_deref().unwrap_or_default();
        [&self.cluster, node, self.code.into(), self.severity.into()]
    }
}

impl leadsman_runtime::Status for Status {
    fn measure(&self, samples: &mut Samples) {
        self.findings.iter().for_each(|finding| samples.set(&FINDING, &finding.labels(), 1));
    }
}
