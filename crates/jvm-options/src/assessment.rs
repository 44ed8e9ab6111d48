//! The whole answer of `leadsman jvm check`.

use serde::Serialize;

use crate::{Code, Finding, Resolution, RunningCluster, Setup, Severity, TooLarge};

/// Whether a node would start, with the options and the findings that say so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Assessment {
    /// It rests on the files alone, never on running nodes.
    pub verdict: Verdict,
    /// The options, with their secrets. See [`Resolution::without_secrets`].
    #[serde(flatten)]
    pub resolution: Resolution,
    /// Those on the files, then those on running nodes.
    pub findings: Vec<Finding>,
    /// The running nodes that answered, if a cluster was compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<String>>,
}

/// Whether a node would start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing is known to stop it.
    WouldStart,
    /// A finding is fatal.
    WouldNotStart,
    /// None is fatal, but one is [unverified](Code::Unverified).
    Unknown,
}

impl Assessment {
    /// Resolves and checks `setup`, and compares it with the nodes of `cluster` if there is one.
    pub fn new(setup: &Setup, cluster: Option<&RunningCluster>) -> Result<Self, TooLarge> {
        let mut findings = setup.check()?;
        let verdict = if findings.iter().any(|finding| finding.severity == Severity::Fatal) {
            Verdict::WouldNotStart
        } else if findings.iter().any(|finding| finding.code == Code::Unverified) {
            Verdict::Unknown
        } else {
            Verdict::WouldStart
        };
        if let Some(cluster) = cluster {
            // The nodes keep their files elsewhere than this copy.
            findings.extend(cluster.compare(&setup.in_any_config_dir())?);
            findings.extend(cluster.audit());
        }
        let nodes = cluster.map(|cluster| cluster.node_names().map(str::to_owned).collect());
        Ok(Self { verdict, resolution: setup.resolve()?, findings, nodes })
    }
}
