use serde::Deserialize;
use serde_json::json;

/// Longer reasons quote whole lists of settings.
const LONGEST_REASON: usize = 400;

/// Why the cluster does or does not move one shard copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct AllocationExplanation {
    can_move_to_other_node: Option<String>,
    move_explanation: Option<String>,
    node_allocation_decisions: Vec<NodeDecision>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct NodeDecision {
    node_name: String,
    deciders: Vec<Decider>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct Decider {
    decider: String,
    explanation: String,
}

impl AllocationExplanation {
    /// The path to `GET`.
    pub const PATH: &str = "_cluster/allocation/explain";

    /// The query about the copy on `node`. It carries the request's body, which a `GET` cannot.
    pub fn query(
        index: &str,
        shard: u32,
        primary: bool,
        node: &str,
    ) -> [(&'static str, String); 2] {
        let body =
            json!({"index": index, "shard": shard, "primary": primary, "current_node": node});
        [("source", body.to_string()), ("source_content_type", "application/json".to_owned())]
    }

    /// Whether the copy would move if the cluster were asked to reroute.
    pub fn can_move(&self) -> bool {
        self.can_move_to_other_node.as_deref() == Some("yes")
    }

    /// The cluster's own words, about the node that comes nearest to taking the copy.
    pub fn reason(&self) -> Option<String> {
        // A node that has a copy already, or is excluded, was never a candidate.
        let distance = |node: &&NodeDecision| {
            let has = |name| node.deciders.iter().any(|it| it.decider == name);
            (has("same_shard"), has("filter"), node.deciders.len())
        };
        let nearest = self.node_allocation_decisions.iter().min_by_key(distance);
        let refusal = nearest.and_then(|node| {
            let Decider { decider, explanation } = node.deciders.first()?;
            Some(format!("{explanation} ({decider}, for {})", node.node_name))
        });
        let reason = refusal.or_else(|| self.move_explanation.clone())?;
        Some(reason.chars().filter(|c| !c.is_control()).take(LONGEST_REASON).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reason_is_that_of_a_node_that_could_otherwise_take_the_copy() {
        let node = |name: &str, decider: &str| {
            let refusal = json!({"decider": decider, "explanation": "no"});
            json!({"node_name": name, "deciders": [refusal]})
        };
        let nodes = [node("a", "same_shard"), node("b", "filter"), node("c", "disk_threshold")];
        let reply = json!({"can_move_to_other_node": "no", "node_allocation_decisions": nodes});
        let explanation: AllocationExplanation = serde_json::from_value(reply).unwrap();
        assert_eq!(explanation.reason().unwrap(), "no (disk_threshold, for c)");
        assert!(!explanation.can_move());
    }
}
