use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use leadsman_runtime::{Attention, metrics::Samples};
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

    fn attention(&self) -> Vec<Attention> {
        let kinds = only_in(&self.findings, &[]).into_iter();
        let faults = kinds.filter(|(code, _)| *code != Code::Unverified);
        faults
            .map(|(code, all)| Attention::new(subject(&all), code.into(), &all[0].message))
            .collect()
    }
}

pub(super) fn only_in<'a>(
    findings: &'a [ClusterFinding],
    others: &[ClusterFinding],
) -> BTreeMap<Code, Vec<&'a ClusterFinding>> {
    let known: BTreeSet<_> = others.iter().map(ClusterFinding::labels).collect();
    let mut by_code = BTreeMap::<_, Vec<_>>::new();
    for finding in findings.iter().filter(|finding| !known.contains(&finding.labels())) {
        by_code.entry(finding.code).or_default().push(finding);
    }
    by_code
}

pub(super) fn subject(findings: &[&ClusterFinding]) -> String {
    let first = findings[0].node.as_ref().unwrap_or(&findings[0].cluster);
    match findings.len() - 1 {
        0 => first.clone(),
        more => format!("{first} and {more} more"),
    }
}
