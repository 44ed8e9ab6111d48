use std::fmt;

use leadsman_control::Problem;
use serde::{Deserialize, Deserializer};

use super::{
    checks::failed,
    scalar::scalar,
    version::{Version, numbers_in},
};
use crate::{action::NodeEdit, mark, names::is_name, objects::node::Node};

/// What a changed node looks like. Give exactly one key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Target {
    /// The kubelet's version, such as `v1.34.3`. A vendor's suffix must match only if it is written
    /// here.
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    kubelet_version: Option<Version>,
    /// The container runtime, such as `containerd`, or with the start of its version,
    /// `containerd://2.1`.
    container_runtime: Option<String>,
    /// Any text, for a change that a node does not report. It is noted on each node after success.
    #[serde(default, deserialize_with = "revision")]
    revision: Option<String>,
    /// A label, as `KEY` or `KEY=VALUE`. Nodes that have it need the work, and lose it after
    /// success. The rollout goes on whenever a node gets it.
    clear_label: Option<String>,
}

impl Target {
    /// Nodes whose kubelet reports this version.
    pub fn kubelet_version(version: Version) -> Self {
        Self { kubelet_version: Some(version), ..Self::default() }
    }

    /// Nodes that report this container runtime.
    pub fn container_runtime(runtime: impl Into<String>) -> Self {
        Self { container_runtime: Some(runtime.into()), ..Self::default() }
    }

    /// Nodes on which the executor has succeeded for this revision.
    pub fn revision(revision: impl Into<String>) -> Self {
        Self { revision: Some(revision.into()), ..Self::default() }
    }

    /// Nodes without this label, which is `KEY` or `KEY=VALUE`.
    pub fn clear_label(label: impl Into<String>) -> Self {
        Self { clear_label: Some(label.into()), ..Self::default() }
    }

    /// The key of the label that asks for the work, if this is a standing rollout.
    pub(crate) fn label_key(&self) -> Option<&str> {
        self.clear_label.as_deref()?.split('=').next()
    }

    fn is_asked_for(&self, node: &Node) -> bool {
        self.clear_label.as_deref().is_some_and(|label| match label.split_once('=') {
            Some((key, value)) => node.labels.get(key).is_some_and(|found| found == value),
            None => node.labels.contains_key(label),
        })
    }

    /// Adds to an edit what shows success, for the targets that a node does not report itself.
    pub(crate) fn record_success(&self, rollout: &str, node: &Node, edit: &mut NodeEdit) {
        if let Some(revision) = &self.revision {
            edit.annotations.insert(mark::revision_key(rollout), Some(revision.clone()));
        }
        edit.remove_label = self.label_key().filter(|_| self.is_asked_for(node)).map(Into::into);
    }

    /// Whether the node reports a later version of the kubelet, or of the same runtime.
    pub(crate) fn is_exceeded_by(&self, node: &Node) -> bool {
        let kubelet = |wanted: &Version| {
            node.kubelet_version.parse().is_ok_and(|seen| wanted.is_older_than(&seen))
        };
        let runtime = |wanted: &str| {
            let (name, version) = wanted.split_once("://")?;
            let seen = node.container_runtime.strip_prefix(name)?.strip_prefix("://")?;
            let wanted = numbers_in(version);
            Some(numbers_in(seen).iter().take(wanted.len()).gt(&wanted))
        };
        self.kubelet().is_some_and(kubelet) || self.runtime().and_then(runtime) == Some(true)
    }

    /// A node at this target, if `other` is about the same thing that nodes report.
    pub(super) fn sample_node(&self, other: &Self) -> Option<Node> {
        match (self.kubelet().zip(other.kubelet()), self.runtime().zip(other.runtime())) {
            (Some((own, _)), _) => {
                Some(Node { kubelet_version: own.to_string(), ..Node::default() })
            }
            (_, Some((own, _))) => Some(Node { container_runtime: own.into(), ..Node::default() }),
            _ => None,
        }
    }

    pub(crate) fn kubelet(&self) -> Option<&Version> {
        self.kubelet_version.as_ref()
    }

    pub(crate) fn runtime(&self) -> Option<&str> {
        self.container_runtime.as_deref()
    }

    pub(crate) fn is_reached(&self, rollout: &str, node: &Node) -> bool {
        let noted = |revision| node.annotations.get(&mark::revision_key(rollout)) == Some(revision);
        self.is_reported_by(node)
            && self.revision.as_ref().is_none_or(noted)
            && !self.is_asked_for(node)
    }

    /// Whether the node reports the kubelet or the runtime of the target, if that names one.
    pub(crate) fn is_reported_by(&self, node: &Node) -> bool {
        let kubelet =
            |wanted: &Version| node.kubelet_version.parse().is_ok_and(|seen| wanted.admits(&seen));
        let runtime = |wanted: &str| {
            let rest = node.container_runtime.strip_prefix(wanted);
            let boundaries: &[char] =
                if wanted.contains(':') { &['.', '-', '+', '~'] } else { &[':'] };
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(boundaries))
        };
        self.kubelet().is_none_or(kubelet) && self.runtime().is_none_or(runtime)
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let given = [
            self.kubelet().is_some(),
            self.runtime().is_some(),
            self.revision.is_some(),
            self.clear_label.is_some(),
        ];
        let is_label = |text: &str| {
            text.parse::<leadsman_control::Selector>().is_ok()
                && !text.is_empty()
                && !text.contains([' ', ',', '!', '('])
                && !text.contains("==")
        };
        let is_runtime = |text: &str| {
            let (name, version) = text.split_once("://").unwrap_or((text, "any"));
            is_name(name, 63, "-") && !version.is_empty()
        };
        failed([
            (
                self.clear_label.as_deref().is_some_and(|label| !is_label(label)),
                "clearLabel",
                "write one label, as KEY or KEY=VALUE",
            ),
            (
                given.iter().filter(|given| **given).count() != 1,
                "",
                "give exactly one of kubeletVersion, containerRuntime, revision and clearLabel",
            ),
            (
                self.runtime().is_some_and(|runtime| !is_runtime(runtime)),
                "containerRuntime",
                "write it as a node reports it, such as containerd, cri-o or containerd://2.1",
            ),
            (
                self.revision
                    .as_ref()
                    .is_some_and(|text| text.trim().is_empty() || text.len() > 253),
                "revision",
                "write 1 to 253 bytes of text",
            ),
        ])
    }
}

/// The value that an executor gets as `TARGET`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kubelet() {
            Some(version) => version.fmt(f),
            None => {
                let texts = [&self.container_runtime, &self.revision, &self.clear_label];
                texts.into_iter().flatten().take(1).try_for_each(|text| f.write_str(text))
            }
        }
    }
}

fn revision<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    scalar(deserializer, "text, in quotes if it looks like a fraction").map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_matches_by_name_or_by_whole_parts_of_its_version() {
        let node = Node { container_runtime: "containerd://2.10.1".into(), ..Node::default() };
        let reached = |text: &str| Target::container_runtime(text).is_reached("any", &node);
        assert!(
            reached("containerd") && reached("containerd://2") && reached("containerd://2.10.1")
        );
        assert!(!reached("container") && !reached("containerd://2.1") && !reached("cri-o"));
    }
}
