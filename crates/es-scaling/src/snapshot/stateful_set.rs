use std::collections::BTreeMap;

use jiff::Timestamp;
use leadsman_search::CpuFigure;

use super::operator::OperatorCount;

/// The StatefulSet of a data set's nodes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StatefulSet {
    /// Its name, which with an ordinal names each pod.
    pub name: String,
    /// `metadata.uid`.
    pub uid: String,
    /// `metadata.resourceVersion`: the precondition of every write to it.
    pub revision: String,
    /// `metadata.generation`, which tells a read from before a write from one after it.
    pub generation: i64,
    /// `spec.replicas`.
    pub replicas: u32,
    /// `spec.ordinals.start`.
    pub first_ordinal: u32,
    /// Whether something else sizes it.
    pub owner: Owner,
    /// Other field managers that declare `spec.replicas`, and so may reset it.
    pub replicas_managers: Vec<String>,
    /// When each other field manager last wrote to it.
    pub manager_times: BTreeMap<String, Timestamp>,
    /// Whether a rolling update is replacing its pods.
    pub is_updating: bool,
    /// Its pods by name, terminating ones too.
    pub pods: BTreeMap<String, Pod>,
    /// The volume claims that pods beyond `replicas` have left behind.
    pub leftover_volumes: Vec<String>,
}

/// What else sizes a StatefulSet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Owner {
    /// Nothing does.
    #[default]
    Nobody,
    /// An operator's resource or an autoscaler, as `Kind name`.
    Other(String),
    /// It cannot be told, for this reason.
    Unknown(String),
    /// An operator's resource that the data set is to be resized through.
    Operator(Box<OperatorCount>),
    /// Such a resource, which cannot be used for this reason.
    UnusableOperator(String),
}

impl Owner {
    pub(crate) fn operator(&self) -> Option<&OperatorCount> {
        match self {
            Self::Operator(count) => Some(count),
            _ => None,
        }
    }
}

/// A pod of a StatefulSet.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pod {
    /// Whether it has been given a machine.
    pub scheduled: bool,
    /// Since when it has been ready. `None` if it is not, or is terminating.
    pub ready_since: Option<Timestamp>,
    /// CPU used as a share of CPU requested, if both are known.
    pub cpu: Option<CpuFigure>,
}

impl StatefulSet {
    /// A StatefulSet that nothing else sizes, with no pods yet.
    pub fn new(name: impl Into<String>, replicas: u32) -> Self {
        Self { name: name.into(), replicas, ..Self::default() }
    }

    /// The size that has been asked for. Under an operator, `replicas` follows it later.
    pub(crate) fn requested(&self) -> u32 {
        self.owner.operator().map_or(self.replicas, |count| count.nodes)
    }

    /// The generation of the object that holds that size.
    pub(crate) fn size_generation(&self) -> i64 {
        self.owner.operator().map_or(self.generation, |count| count.generation)
    }

    /// The name of the pod at `position`, counted from 0.
    pub(crate) fn pod_name(&self, position: u32) -> String {
        format!("{}-{}", self.name, self.first_ordinal.saturating_add(position))
    }

    /// The position of the pod that a pod's or a node's name stands for, be it within `replicas` or
    /// not.
    pub(crate) fn position(&self, name: &str) -> Option<u32> {
        let suffix = name.strip_prefix(&self.name)?.strip_prefix('-')?;
        let digits = suffix.split_once('.').map_or(suffix, |(digits, _domain)| digits);
        let is_ordinal = digits.starts_with(|c| matches!(c, '1'..='9')) || digits == "0";
        digits.parse::<u32>().ok().filter(|_| is_ordinal)?.checked_sub(self.first_ordinal)
    }
}

impl Pod {
    /// A pod that has been ready since `since`.
    pub fn ready(since: Timestamp, cpu: Option<CpuFigure>) -> Self {
        Self { scheduled: true, ready_since: Some(since), cpu }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_pods_have_a_position() {
        let set = StatefulSet { first_ordinal: 5, ..StatefulSet::new("data", 2) };
        assert_eq!(set.pod_name(1), "data-6");
        assert_eq!(
            ["data-5", "data-12.data.search.svc"].map(|name| set.position(name)),
            [Some(0), Some(7)]
        );
        for stranger in
            ["data-4", "data-warm-5", "data-05", "data-+5", "data-5-0", "data", "metadata-5"]
        {
            assert_eq!(set.position(stranger), None, "{stranger}");
        }
    }
}
