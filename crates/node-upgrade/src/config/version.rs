use std::{fmt, str::FromStr};

use leadsman_control::InvalidValue;
use serde::{Deserialize, Deserializer, de};

use super::scalar::scalar;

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

    pub(super) fn admits(&self, seen: &Self) -> bool {
        self.numbers == seen.numbers && (self.suffix.is_empty() || self.suffix == seen.suffix)
    }

    /// Suffixes have an order only if they differ in their numbers alone, as `+k3s1` and `+k3s2`.
    pub(crate) fn is_older_than(&self, other: &Self) -> bool {
        let letters = |suffix: &str| suffix.replace(|c: char| c.is_ascii_digit(), "");
        self.numbers < other.numbers
            || (self.numbers == other.numbers
                && !self.suffix.is_empty()
                && letters(&self.suffix) == letters(&other.suffix)
                && numbers_in(&self.suffix) < numbers_in(&other.suffix))
    }

    /// Whether a node may be brought to this version beside that API server: at most three minor
    /// versions older, and no minor version newer, or one if the node is of the control plane.
    pub(crate) fn may_join(&self, server: &Self, control_plane: bool) -> bool {
        let ahead = i64::from(self.numbers[1]) - i64::from(server.numbers[1]);
        self.numbers[0] == server.numbers[0] && (-3..=i64::from(control_plane)).contains(&ahead)
    }
}

pub(super) fn numbers_in(text: &str) -> Vec<u64> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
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
    fn skew_compares_minor_versions_and_lets_the_control_plane_go_one_ahead() {
        let server = version("v1.34.10-gke.5");
        for (kubelet, worker, control_plane) in [
            ("v1.34.11", true, true),
            ("v1.31.99+k3s1", true, true),
            ("v1.35.0", false, true),
            ("v1.36.0", false, false),
            ("v1.30.0", false, false),
            ("v0.34.0", false, false),
        ] {
            let may_join = |role| version(kubelet).may_join(&server, role);
            assert_eq!([may_join(false), may_join(true)], [worker, control_plane], "{kubelet}");
        }
    }

    #[test]
    fn a_suffix_orders_versions_only_by_its_numbers() {
        let is_older = |a, b| version(a).is_older_than(&version(b));
        assert!(is_older("v1.34.9", "v1.34.10") && is_older("v1.34.3+k3s2", "v1.34.3+k3s10"));
        assert!(!is_older("v1.34.3", "v1.34.3+k3s1") && !is_older("v1.34.3+k3s2", "v1.34.3+k3s1"));
        assert!(!is_older("v1.34.3-eks-1a", "v1.34.3-eks-2f"));
    }

    #[test]
    fn refuses_what_is_no_version() {
        for text in
            ["", "v1.34", "1.34.3.1", "latest", "v1.34.x", "v1.34.3-$(id)", "v1.99999999999.0"]
        {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
