use std::{collections::HashSet, fmt};

use super::input::PlanInput;
use super::members::joined;
use crate::{Operation, text::few};

/// Something that stops no step, but that people should see to.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Warning {
    /// These field managers declare `spec.replicas`, and a sync of theirs would remove nodes
    /// undrained.
    ReplicasManagedElsewhere(Vec<String>),
    /// These volume claims belong to pods that were removed.
    VolumesLeftBehind(Vec<String>),
    /// Someone else has excluded these nodes of the data set, so they stay empty.
    NodesExcluded(Vec<String>),
    /// Someone else has turned rebalancing off, so new nodes stay empty.
    RebalancingOff,
}

impl Warning {
    /// Its name in metrics and JSON.
    pub fn code(&self) -> &'static str {
        self.into()
    }

    pub(super) fn all(input: &PlanInput, step: Option<&Operation>) -> Vec<Self> {
        let set = input.snapshot.stateful_set.as_ref();
        let settings = &input.snapshot.cluster.settings;
        let some = |names: Vec<String>| Some(names).filter(|names| !names.is_empty());
        let excluded: HashSet<_> = settings.excluded_names.names().collect();
        let staying = joined(input.members.split(step.map_or(u32::MAX, |step| step.nodes.to)).0);
        let excluded =
            staying.map(|node| &node.name).filter(|name| excluded.contains(name.as_str()));
        let warnings = [
            set.and_then(|set| some(set.replicas_managers.clone()))
                .map(Self::ReplicasManagedElsewhere),
            set.and_then(|set| some(set.leftover_volumes.clone())).map(Self::VolumesLeftBehind),
            some(excluded.cloned().collect()).map(Self::NodesExcluded),
            (step.is_none() && settings.rebalance.is_frozen()).then_some(Self::RebalancingOff),
        ];
        warnings.into_iter().flatten().collect()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ReplicasManagedElsewhere(managers) => write!(
                f,
                "spec.replicas is declared by {}, whose next sync could remove nodes undrained. \
                 Take it out of the manifest.",
                few(managers.iter())
            ),
            Self::VolumesLeftBehind(claims) => {
                write!(f, "Removed pods have left volume claims behind: {}.", few(claims.iter()))
            }
            Self::NodesExcluded(nodes) => {
                write!(f, "Someone else's exclusion keeps shards off {}.", few(nodes.iter()))
            }
            Self::RebalancingOff => {
                write!(f, "Rebalancing is turned off, so added nodes would stay empty.")
            }
        }
    }
}
