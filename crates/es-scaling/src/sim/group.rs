//! One simulated StatefulSet, and the operator that may own it.

use crate::snapshot::{OperatorCount, Owner, StatefulSet};

#[derive(Clone, Debug)]
pub(super) struct Group {
    pub set: StatefulSet,
    /// The count in the operator's resource, if there is an operator.
    pub count: Option<u32>,
    /// How many of its pods the machines of its zone have room for.
    pub room: u32,
}

/// How a simulated operator goes about a lower count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Operator {
    /// It drains one node after another, as the OpenSearch operator and es-operator do, and not all
    /// at once as ECK does.
    pub one_at_a_time: bool,
    /// The generation of its one resource.
    pub generation: i64,
}

impl Group {
    pub fn pod(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.set.name)
    }

    pub fn ordinal(&self, pod: &str) -> Option<u32> {
        let (set, ordinal) = pod.rsplit_once('-')?;
        ordinal.parse().ok().filter(|_| set == self.set.name)
    }

    /// The pods that its operator is draining.
    pub fn draining(&self, operator: Operator) -> impl Iterator<Item = String> {
        let size = self.set.replicas;
        let count = self.count.unwrap_or(size);
        let first = if operator.one_at_a_time { count.max(size.saturating_sub(1)) } else { count };
        (first..size).map(|ordinal| self.pod(ordinal))
    }

    pub fn set_replicas(&mut self, replicas: u32) {
        self.set.generation += i64::from(self.set.replicas != replicas);
        self.set.replicas = replicas;
    }

    pub fn owner(&self, operator: Operator) -> Owner {
        let Some(nodes) = self.count else { return Owner::Nobody };
        Owner::Operator(Box::new(OperatorCount {
            kind: "Elasticsearch".to_owned(),
            name: "search".to_owned(),
            generation: operator.generation,
            stateful_set: self.set.name.clone(),
            nodes,
            drains: true,
            ..OperatorCount::default()
        }))
    }
}
