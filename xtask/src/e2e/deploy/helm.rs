//! The chart, installed with real Helm.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::harness::{Kube, Run};
use crate::workspace::root;

/// The name of the release, of its namespace and of most of its objects.
pub(super) const NAME: &str = "leadsman";

/// The chart's service account, as the API server names it.
pub(super) const USER: &str = "system:serviceaccount:leadsman:leadsman";

/// Makes the release's namespace, which admits only pods that meet the strictest Pod Security
/// Standard.
pub(super) fn make_namespace(kube: &Kube) -> Result<()> {
    kube.apply(&format!(
        "---\n{{apiVersion: v1, kind: Namespace,
           metadata: {{name: {NAME}, labels: {{pod-security.kubernetes.io/enforce: restricted}}}}}}"
    ))
}

/// Runs a command such as `lint` on the chart with these values.
pub(super) fn helm(words: &[&str], values: &Value) -> Result<String> {
    let mut helm = Command::new("helm");
    helm.args(words).arg(root().join("deploy/chart")).args(["--namespace", NAME, "--values", "-"]);
    helm.input(values.to_string())?.text()
}

/// Installs or upgrades the release, and does not wait for its pods.
pub(super) fn install(values: &Value) -> Result<()> {
    helm(&["upgrade", "--install", "--reset-values", NAME], values).map(drop)
}

pub(super) fn uninstall() -> Result<()> {
    Command::new("helm").args(["uninstall", NAME, "--namespace", NAME]).text().map(drop)
}
