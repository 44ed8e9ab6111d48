use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// What people have asked of one rollout's single nodes, with `skip` and `resume --node`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeRequests {
    skipped: BTreeSet<String>,
    /// The progress stores the count that it has answered, so no clocks are compared.
    resumes: BTreeMap<String, u64>,
}

impl NodeRequests {
    /// Leaves the node out until [`resume`](Self::resume).
    pub fn skip(&mut self, node: &str) {
        self.skipped.insert(node.to_owned());
    }

    /// Ends a skip, and retries the node if it has failed.
    pub fn resume(&mut self, node: &str) {
        self.skipped.remove(node);
        let count = self.resumes.entry(node.to_owned()).or_default();
        *count = count.wrapping_add(1);
    }

    /// Whether the node is left out.
    pub fn is_skipped(&self, node: &str) -> bool {
        self.skipped.contains(node)
    }

    pub(crate) fn resumes(&self, node: &str) -> u64 {
        self.resumes.get(node).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_stays_readable() {
        let sample = r#"{"skipped":["a"],"resumes":{"b":2}}"#;
        let requests: NodeRequests = serde_json::from_str(sample).unwrap();
        assert!(requests.is_skipped("a") && requests.resumes("b") == 2);
        assert_eq!(serde_json::to_string(&requests).unwrap(), sample);
    }
}
