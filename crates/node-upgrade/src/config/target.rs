use std::{fmt, str::FromStr};

use leadsman_control::{InvalidValue, Problem};
use serde::{Deserialize, Deserializer, de};

use crate::{mark, snapshot::Node};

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

    pub(crate) fn kubelet(&self) -> Option<&Version> {
        self.kubelet_version.as_ref()
    }

    pub(crate) fn runtime(&self) -> Option<&str> {
        self.container_runtime.as_deref()
    }

    pub(crate) fn revision_to_note(&self) -> Option<&str> {
        self.revision.as_deref()
    }

    pub(crate) fn is_reached(&self, rollout: &str, node: &Node) -> bool {
        let noted = |revision| node.annotations.get(&mark::revision_key(rollout)) == Some(revision);
        self.is_reported_by(node) && self.revision.as_ref().is_none_or(noted)
    }

    /// Whether the node says what it should. Of a revision it says nothing.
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
        let given = [self.kubelet().is_some(), self.runtime().is_some(), self.revision.is_some()];
        let is_runtime = |text: &str| {
            let (name, version) = text.split_once("://").unwrap_or((text, "any"));
            super::is_name(name, 63, "-") && !version.is_empty()
        };
        super::failed([
            (
                given.iter().filter(|given| **given).count() != 1,
                "",
                "give exactly one of kubeletVersion, containerRuntime and revision",
            ),
            (
                self.runtime().is_some_and(|runtime| !is_runtime(runtime)),
                "containerRuntime",
                "write it as a node reports it, such as containerd, cri-o or containerd://2.1",
            ),
            (
                self.revision_to_note()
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
            None => f.write_str(self.runtime().or(self.revision_to_note()).unwrap_or_default()),
        }
    }
}

/// A version of Kubernetes, with any vendor's suffix: `v1.34.3`, `v1.33.4-eks-1`, `1.33.4+k3s1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    numbers: [u32; 3],
    suffix: String,
}

const EXPECTED: &str = "a Kubernetes version with three numbers, such as v1.34.3";

impl Version {
    /// A version without a suffix.
    pub fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { numbers: [major, minor, patch], suffix: String::new() }
    }

    fn admits(&self, seen: &Self) -> bool {
        self.numbers == seen.numbers && (self.suffix.is_empty() || self.suffix == seen.suffix)
    }

    /// Whether a kubelet of this version may join that API server: not newer, and at most three
    /// minors older.
    pub(crate) fn may_join(&self, server: &Self) -> bool {
        let ([major, minor, _], [server_major, server_minor, _]) = (self.numbers, server.numbers);
        self.numbers <= server.numbers && major == server_major && server_minor - minor <= 3
    }
}

impl FromStr for Version {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let bare = text.trim().strip_prefix(['v', 'V']).unwrap_or(text.trim());
        let (numbers, suffix) = bare.split_at(bare.find(['-', '+']).unwrap_or(bare.len()));
        let numbers: Option<Vec<u32>> =
            numbers.split('.').map(|number| number.parse().ok()).collect();
        let plain = suffix.chars().all(|c| c.is_ascii_alphanumeric() || "-+._".contains(c));
        let numbers = numbers.and_then(|numbers| numbers.try_into().ok()).filter(|_| plain);
        Ok(Self {
            numbers: numbers.ok_or_else(|| InvalidValue::new(text, EXPECTED))?,
            suffix: suffix.to_owned(),
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "v{major}.{minor}.{patch}{}", self.suffix)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, EXPECTED)?.parse().map_err(de::Error::custom)
    }
}

fn revision<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    scalar(deserializer, "text, in quotes if it looks like a fraction").map(Some)
}

/// Reads text, or a whole number as its digits.
pub(super) fn scalar<'de, D: Deserializer<'de>>(
    deserializer: D,
    expected: &'static str,
) -> Result<String, D::Error> {
    struct Scalar(&'static str);

    impl de::Visitor<'_> for Scalar {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
            Ok(text.to_owned())
        }

        fn visit_u64<E: de::Error>(self, number: u64) -> Result<String, E> {
            Ok(number.to_string())
        }
    }

    deserializer.deserialize_any(Scalar(expected))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn a_suffix_counts_only_when_the_target_has_one() {
        assert!(version("1.33.4").admits(&version("v1.33.4-eks-1")));
        assert!(version("v1.33.4+k3s2").admits(&version("v1.33.4+k3s2")));
        assert!(!version("v1.33.4+k3s2").admits(&version("v1.33.4+k3s1")));
        assert!(!version("v1.33.4").admits(&version("v1.33.40")));
    }

    #[test]
    fn skew_compares_numbers_and_not_text() {
        let may_join = |kubelet| version(kubelet).may_join(&version("v1.34.10-gke.5"));
        assert!(may_join("v1.34.9") && may_join("v1.34.10+k3s1") && may_join("v1.31.99"));
        assert!(
            !may_join("v1.34.11")
                && !may_join("v1.35.0")
                && !may_join("v1.30.0")
                && !may_join("v0.99.0")
        );
    }

    #[test]
    fn refuses_what_is_no_version() {
        for text in
            ["", "v1.34", "1.34.3.1", "latest", "v1.34.x", "v1.34.3-$(id)", "v1.99999999999.0"]
        {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }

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
