use leadsman_control::Problem;
use serde::{Deserialize, Serialize};

use super::{Replicas, size::MOST_REPLICAS};

/// Indices whose replicas may change, and their bounds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct IndexBounds {
    /// The name of an index, an alias or a data stream, in which `*` matches anything.
    #[serde(rename = "match")]
    pub pattern: String,
    /// The fewest replicas of each. By default the data set's `minIndexReplicas`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_index_replicas: Option<Replicas>,
    /// The most replicas of each. By default the data set's `maxIndexReplicas`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_index_replicas: Option<Replicas>,
}

impl IndexBounds {
    /// The indices that `pattern` matches, within the data set's bounds.
    pub fn new(pattern: impl Into<String>) -> Self {
        Self { pattern: pattern.into(), min_index_replicas: None, max_index_replicas: None }
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.pattern.is_empty() || self.pattern.contains([',', ' ']) {
            let message = "must be one name or pattern, such as \"products*\"";
            problems.push(Problem::new("match", message));
        }
        let least = self.min_index_replicas;
        let most = self.max_index_replicas;
        for (key, bound) in [("minIndexReplicas", least), ("maxIndexReplicas", most)] {
            if let Some(bound) = bound.filter(|bound| *bound > MOST_REPLICAS) {
                let message = format!("{bound} is not from 0 to {MOST_REPLICAS}");
                problems.push(Problem::new(key, message));
            }
        }
        if let Some((least, most)) = least.zip(most).filter(|(least, most)| least > most) {
            let message = format!("{least} is above maxIndexReplicas ({most})");
            problems.push(Problem::new("minIndexReplicas", message));
        }
        problems
    }
}
