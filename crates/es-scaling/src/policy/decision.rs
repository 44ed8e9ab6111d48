use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer, ser::SerializeStruct};

use super::{Nodes, Reason, Replicas, Situation};

/// The size that a data set should have, and why.
///
/// It serialises as `direction`, `nodes`, `indexReplicas`, `reason` (the code) and `explanation`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// Which way the nodes move or, where they stay, the replicas.
    pub direction: Direction,
    /// The resulting number of nodes.
    pub nodes: Nodes,
    /// The resulting replicas of every index, changed or not.
    pub index_replicas: BTreeMap<String, Replicas>,
    /// Why.
    pub reason: Reason,
}

/// Which way a data set moves.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    /// It grows.
    Up,
    /// It shrinks.
    Down,
    /// It stays as it is.
    None,
}

impl Decision {
    /// No change to `situation`.
    pub fn stay(situation: &Situation, reason: Reason) -> Self {
        let mut index_replicas = BTreeMap::new();
        for index in &situation.indices {
            index_replicas.insert(index.name.clone(), index.replicas);
        }
        Self { direction: Direction::None, nodes: situation.nodes, index_replicas, reason }
    }

    /// Makes `situation` what it would be once this decision is carried out.
    pub fn apply_to(&self, situation: &mut Situation) {
        situation.nodes = self.nodes;
        for index in &mut situation.indices {
            index.replicas =
                self.index_replicas.get(&index.name).copied().unwrap_or(index.replicas);
        }
    }
}

impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Decision", 5)?;
        fields.serialize_field("direction", &self.direction)?;
        fields.serialize_field("nodes", &self.nodes)?;
        fields.serialize_field("indexReplicas", &self.index_replicas)?;
        fields.serialize_field("reason", self.reason.code())?;
        fields.serialize_field("explanation", &self.reason.to_string())?;
        fields.end()
    }
}
