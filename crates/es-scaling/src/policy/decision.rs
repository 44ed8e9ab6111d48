use std::{collections::BTreeMap, fmt::Write};

use serde::{Serialize, Serializer, ser::SerializeStruct};

use super::{Direction, Nodes, Reason, Replicas, Situation, size::Size};

/// The size that a data set should have, and why.
///
/// It serialises as `direction`, `nodes`, `indexReplicas`, `replicaChanges`, `reason` (the code),
/// `explanation` and, where known, `predictedCpuPercent`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// Which way the nodes move or, where they stay, the replicas.
    pub direction: Direction,
    /// The resulting number of nodes.
    pub nodes: Nodes,
    /// The resulting replicas of every index, changed or not.
    pub index_replicas: BTreeMap<String, Replicas>,
    /// The indices whose replicas change.
    pub replica_changes: Vec<ReplicaChange>,
    /// Why. [`explanation`](Self::explanation) says it in full.
    pub reason: Reason,
    /// The CPU of the busiest node at the resulting size and the present load, if each index's load
    /// is known.
    pub predicted_cpu_percent: Option<f64>,
    /// Takes the place of the reason's own sentence, where there is more to say.
    wording: Option<String>,
}

/// A change of one index's replica count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ReplicaChange {
    /// The index.
    pub index: String,
    /// Its replicas now.
    pub from: Replicas,
    /// Its replicas afterwards.
    pub to: Replicas,
}

/// A sentence names this many indices for each kind of change. It is stored, and must stay small.
const NAMED: usize = 20;

impl Decision {
    /// No change to `situation`.
    pub fn stay(situation: &Situation, reason: Reason) -> Self {
        Self {
            direction: Direction::None,
            nodes: situation.nodes,
            index_replicas: situation
                .indices
                .iter()
                .map(|it| (it.name.clone(), it.replicas))
                .collect(),
            replica_changes: Vec::new(),
            reason,
            predicted_cpu_percent: None,
            wording: None,
        }
    }

    pub(super) fn go(from: &Situation, direction: Direction, size: &Size, reason: Reason) -> Self {
        let mut decision = Self { direction, nodes: size.nodes, ..Self::stay(from, reason) };
        for (index, &to) in from.indices.iter().zip(&size.replicas) {
            if to != index.replicas {
                decision.index_replicas.insert(index.name.clone(), to);
                let change = ReplicaChange { index: index.name.clone(), from: index.replicas, to };
                decision.replica_changes.push(change);
            }
        }
        decision
    }

    /// The same, with its account brought into line after its nodes or replicas were edited.
    pub(crate) fn restated(&self, from: &Situation, predicted_cpu_percent: Option<f64>) -> Self {
        let mut goal = from.clone();
        self.apply_to(&mut goal);
        Self {
            predicted_cpu_percent: self.predicted_cpu_percent.and(predicted_cpu_percent),
            wording: self.wording.clone(),
            ..Self::go(from, self.direction, &Size::of(&goal), self.reason.clone())
        }
    }

    /// Makes `situation` what it would be once this decision is carried out.
    pub fn apply_to(&self, situation: &mut Situation) {
        situation.nodes = self.nodes;
        for index in &mut situation.indices {
            index.replicas =
                self.index_replicas.get(&index.name).copied().unwrap_or(index.replicas);
        }
    }

    /// Why, with the numbers, each change of replicas, and what the move should achieve.
    pub fn explanation(&self) -> String {
        let mut text = self.cause();
        let mut alike: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for change in &self.replica_changes {
            alike.entry((change.from, change.to)).or_default().push(&change.index);
        }
        for ((from, to), names) in alike {
            let named: Vec<_> = names.iter().take(NAMED).map(|it| format!("{it:?}")).collect();
            let _ = write!(text, " Replicas go from {from} to {to} for {}", named.join(", "));
            if names.len() > NAMED {
                let _ = write!(text, " and {} more", names.len() - NAMED);
            }
            text.push('.');
        }
        if let Some(percent) = self.predicted_cpu_percent
            && self.direction != Direction::None
        {
            let _ = write!(text, " At this load the busiest node should then be at {percent:.0}%.");
        }
        text
    }

    /// The part of the explanation that stays true if the move is not made.
    pub(crate) fn cause(&self) -> String {
        self.wording.clone().unwrap_or_else(|| self.reason.to_string())
    }

    pub(super) fn saying(self, wording: String) -> Self {
        Self { wording: Some(wording), ..self }
    }

    pub(super) fn adding(self, sentence: impl AsRef<str>) -> Self {
        let wording = format!("{} {}", self.cause(), sentence.as_ref());
        self.saying(wording)
    }
}

impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let count = 6 + usize::from(self.predicted_cpu_percent.is_some());
        let mut fields = serializer.serialize_struct("Decision", count)?;
        fields.serialize_field("direction", &self.direction)?;
        fields.serialize_field("nodes", &self.nodes)?;
        fields.serialize_field("indexReplicas", &self.index_replicas)?;
        fields.serialize_field("replicaChanges", &self.replica_changes)?;
        if let Some(percent) = self.predicted_cpu_percent {
            fields.serialize_field("predictedCpuPercent", &percent)?;
        }
        fields.serialize_field("reason", self.reason.code())?;
        fields.serialize_field("explanation", &self.explanation())?;
        fields.end()
    }
}
