use std::{
    collections::{BTreeSet, HashSet},
    fmt,
};

use super::{groups::Groups, input::PlanInput, members::joined};
use crate::{Advisor, CpuSource, Recommendation, SizingWarning, State, snapshot::Index, text::few};

/// Something that stops no resize, but that people should see to.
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
    /// These StatefulSets have pods that have waited long for a machine.
    NoRoom(Vec<String>),
    /// These indices also have copies outside the data set, so their replicas are left alone.
    SharedIndices(Vec<String>),
    /// The cluster withholds the settings and sizes of these indices.
    RestrictedIndices(Vec<String>),
    /// These nodes run in containers with no CPU limit, so their own CPU figure is a share of the
    /// whole machine.
    NoCpuLimit(Vec<String>),
    /// The settings or the load need a person. It has a code of its own.
    Sizing(SizingWarning),
}

impl Warning {
    /// Its name in metrics and JSON.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Sizing(warning) => warning.code,
            _ => self.into(),
        }
    }

    pub(super) fn of_sizing(
        input: &PlanInput,
        advisor: &Advisor,
        advice: &Recommendation,
    ) -> impl Iterator<Item = Self> + use<> {
        let scaling = &input.config.scaling;
        let mut warnings = SizingWarning::all(scaling, &input.situation, &advice.index_replicas);
        let doubts: Vec<_> =
            scaling.warnings(input.now).iter().map(|it| format!("{it}.")).collect();
        if !doubts.is_empty() {
            warnings.push(SizingWarning::new("doubtful-settings", doubts.join(" ")));
        }
        warnings.extend(advisor.history_warning());
        warnings.into_iter().map(Self::Sizing)
    }

    pub(super) fn all(input: &PlanInput, groups: &Groups, state: &State) -> Vec<Self> {
        let PlanInput { config, snapshot, members, .. } = input;
        let operation = state.step.as_ref();
        let settings = &snapshot.cluster.settings;
        let managers = snapshot.sets().flat_map(|set| &set.replicas_managers);
        let managers: BTreeSet<_> = managers.chain(state.former_managers.keys()).collect();
        let volumes = snapshot.sets().flat_map(|set| &set.leftover_volumes);
        let excluded: HashSet<_> = settings.excluded_names.names().collect();
        let staying = members.split(|member| operation.is_none_or(|it| it.keeps(member))).staying;
        let excluded = joined(&staying).map(|it| &it.name).filter(|it| excluded.contains(&***it));
        let indices = |wanted: &dyn Fn(&Index) -> bool| {
            let indices = snapshot.cluster.indices.iter().filter(|index| wanted(index));
            names(indices.map(|index| &index.name))
        };
        let is_ours =
            |index: &Index| index.copies().flat_map(|it| it.nodes()).any(|it| members.includes(it));
        let uses_own_figure = config.effective_cpu_source() == CpuSource::Elasticsearch;
        let unlimited = joined(members.all()).filter(|it| it.lacks_cpu_limit && uses_own_figure);
        let warnings = [
            names(managers).map(Self::ReplicasManagedElsewhere),
            names(volumes).map(Self::VolumesLeftBehind),
            names(excluded).map(Self::NodesExcluded),
            (operation.is_none() && settings.rebalance.is_frozen()).then_some(Self::RebalancingOff),
            names(groups.long_without_room()).map(Self::NoRoom),
            indices(&|it| !it.keeps_replicas && input.outside_holder(it).is_some())
                .map(Self::SharedIndices),
            indices(&|it| it.settings_withheld && is_ours(it)).map(Self::RestrictedIndices),
            names(unlimited.map(|node| &node.name)).map(Self::NoCpuLimit),
        ];
        warnings.into_iter().flatten().collect()
    }
}

fn names(names: impl IntoIterator<Item = impl ToString>) -> Option<Vec<String>> {
    let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    (!names.is_empty()).then_some(names)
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
            Self::NoRoom(sets) => write!(
                f,
                "Pods of {} have no machine, so the other nodes take their load.",
                few(sets.iter())
            ),
            Self::SharedIndices(indices) => write!(
                f,
                "The replicas of {} are left alone, because there are also copies outside this \
                 data set. If that is another zone, use one data set with `statefulSets`.",
                few(indices.iter())
            ),
            Self::RestrictedIndices(indices) => write!(
                f,
                "The cluster withholds the settings and sizes of {}, so the checks on a shrink \
                 estimate them. Let Leadsman's role monitor restricted indices \
                 (allow_restricted_indices).",
                few(indices.iter())
            ),
            Self::NoCpuLimit(nodes) => write!(
                f,
                "The containers of {} have no CPU limit, so their CPU figure is a share of the \
                 whole machine. Set a limit, or use `cpuSource: metricsApi`.",
                few(nodes.iter())
            ),
            Self::Sizing(warning) => warning.fmt(f),
            Self::RebalancingOff => {
                write!(f, "Rebalancing is turned off, so added nodes would stay empty.")
            }
        }
    }
}
