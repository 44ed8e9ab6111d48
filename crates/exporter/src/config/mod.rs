//! The configuration file.

mod cluster;
mod files;
mod origin;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use leadsman_control::{Controller, Period, Problem};
use leadsman_es_scaling::DataSet;
use leadsman_idle::ActivitySource;
use leadsman_node_upgrade::{Rollout, RolloutLimits};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::{
    cluster::Cluster,
    origin::{ConfigFile, Origin},
};

const SHORTEST_INTERVAL: std::time::Duration = std::time::Duration::from_millis(100);
const MAX_NAME_BYTES: usize = 63;

/// Leadsman's configuration. Every section is optional.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct Config {
    /// The time between reconciles.
    pub(crate) interval: Period,
    /// Where progress and the leader's Lease are kept. It also tells installs apart. By default,
    /// the process's own namespace.
    pub(crate) state_namespace: Option<String>,
    /// How long other replicas wait for a silent leader.
    pub(crate) lease_duration: Period,
    /// The search clusters to watch.
    pub(crate) clusters: Vec<Cluster>,
    /// The groups of data nodes to size.
    pub(crate) data_sets: Vec<DataSet>,
    /// The changes to make to Kubernetes nodes.
    pub(crate) rollouts: Vec<Rollout>,
    /// The bounds on all rollouts together.
    pub(crate) rollout_limits: RolloutLimits,
    /// Which applications sleep when unused, and how they are woken.
    pub(crate) idle: leadsman_idle::Config,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            interval: Period::seconds(15),
            state_namespace: None,
            lease_duration: Period::seconds(15),
            clusters: Vec::new(),
            data_sets: Vec::new(),
            rollouts: Vec::new(),
            rollout_limits: RolloutLimits::default(),
            idle: leadsman_idle::Config::default(),
        }
    }
}

impl Config {
    pub(crate) fn cluster(&self, name: &str) -> Option<&Cluster> {
        self.clusters.iter().find(|cluster| cluster.name == name)
    }

    /// Whether any entry is on Kubernetes. If none is, and nothing acts, the API server is never
    /// asked.
    pub(crate) fn uses_kubernetes(&self) -> bool {
        self.state_namespace.is_some()
            || !self.rollouts.is_empty()
            || !self.idle.rules.is_empty()
            || self.data_sets.iter().any(DataSet::uses_kubernetes)
    }

    /// The names that `pause` and `resume` take.
    pub(crate) fn pausable(&self) -> Vec<(Controller, &str)> {
        let data_sets = self.data_sets.iter().filter(|it| it.uses_kubernetes());
        let data_sets = data_sets.map(|it| (Controller::EsScaling, it.name.as_str()));
        let rollouts = self.rollouts.iter().map(|it| (Controller::NodeUpgrade, it.name.as_str()));
        data_sets.chain(rollouts).collect()
    }

    fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.interval.duration() < SHORTEST_INTERVAL {
            problems.push(Problem::new("interval", "must be at least 100ms"));
        }
        if self.lease_duration < Period::seconds(3) {
            problems.push(Problem::new("leaseDuration", "must be at least 3s"));
        }
        if self.state_namespace.as_ref().is_some_and(|name| !is_namespace(name)) {
            problems.push(Problem::new(
                "stateNamespace",
                "write up to 63 lower-case letters, digits and inner dashes",
            ));
        }
        problems.extend(self.address_problems());
        problems.extend(section(
            "clusters",
            &self.clusters,
            |cluster| &cluster.name,
            Cluster::problems,
        ));
        problems.extend(section(
            "rollouts",
            &self.rollouts,
            |rollout| &rollout.name,
            |rollout| crate::jobs::rollout::problems(rollout, &self.rollouts),
        ));
        problems.extend(
            self.rollout_limits.problems().into_iter().map(|it| it.within("rolloutLimits")),
        );
        problems.extend(section(
            "dataSets",
            &self.data_sets,
            |it| &it.name,
            |it| self.data_set_problems(it),
        ));
        problems.extend(self.idle.problems().into_iter().map(|problem| problem.within("idle")));
        problems
    }

    /// Settings that are valid, but unlikely to do what was meant.
    pub(crate) fn warnings(&self, now: jiff::Timestamp) -> impl Iterator<Item = Problem> {
        self.data_sets.iter().enumerate().flat_map(move |(at, data_set)| {
            let warnings = data_set.scaling.warnings(now).into_iter();
            warnings.map(move |warning| warning.within(&format!("dataSets[{at}].scaling")))
        })
    }

    /// The pure crates check only the scheme of a Prometheus server's address.
    fn address_problems(&self) -> impl Iterator<Item = Problem> {
        let histories = (self.data_sets.iter().enumerate()).filter_map(|(at, it)| {
            Some((format!("dataSets[{at}].history.uri"), &it.history.as_ref()?.uri))
        });
        let signals = self.data_sets.iter().enumerate().flat_map(|(at, it)| {
            it.scaling.signals.prometheus.iter().enumerate().map(move |(number, signal)| {
                (format!("dataSets[{at}].scaling.signals.prometheus[{number}].uri"), &signal.uri)
            })
        });
        let histories = histories.chain(signals);
        let gates = self.rollouts.iter().enumerate().filter_map(|(at, it)| {
            Some((
                format!("rollouts[{at}].gates.prometheus.uri"),
                &it.gates.prometheus.as_ref()?.uri,
            ))
        });
        let queries =
            self.idle.rules.iter().enumerate().filter_map(|(at, it)| match &it.activity {
                ActivitySource::Prometheus(source) => {
                    Some((format!("idle.rules[{at}].activity.prometheus.uri"), &source.uri))
                }
                _ => None,
            });
        (histories.chain(gates).chain(queries))
            .filter(|(_, uri)| uri.starts_with("http://") || uri.starts_with("https://"))
            .filter_map(|(key, uri)| {
                Some(Problem::new(key, leadsman_clients::parse_address(uri).err()?))
            })
    }

    fn data_set_problems(&self, data_set: &DataSet) -> Vec<Problem> {
        let mut problems = data_set.problems();
        let name = &data_set.cluster;
        let may_be_drained = data_set.uses_kubernetes() && !self.rollouts.is_empty();
        match self.cluster(name) {
            None => problems.push(Problem::new(
                "cluster",
                format!("no entry under `clusters` is named `{name}`"),
            )),
            Some(cluster) if may_be_drained && cluster.pods.is_none() => {
                problems.push(Problem::new(
                    "cluster",
                    format!(
                        "give `{name}` its `pods` under `clusters`, or rollouts would drain its \
                         nodes unguarded"
                    ),
                ))
            }
            Some(_) => {}
        }
        let mut earlier = self.data_sets.iter().take_while(|other| !std::ptr::eq(*other, data_set));
        let names = data_set.stateful_set_names();
        if let Some(other) =
            earlier.find(|it| it.stateful_set_names().iter().any(|it| names.contains(it)))
        {
            problems.push(Problem::new(
                if data_set.stateful_set.is_some() { "statefulSet" } else { "statefulSets" },
                format!("the data set `{}` sizes it already", other.name),
            ));
        }
        problems
    }
}

fn is_namespace(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|c| is_plain(c) || c == '-')
}

/// The problems of a list of named entries, under the list's key.
fn section<T>(
    key: &str,
    entries: &[T],
    name: fn(&T) -> &str,
    problems: impl Fn(&T) -> Vec<Problem>,
) -> Vec<Problem> {
    let mut names = BTreeSet::new();
    let mut all = Vec::new();
    for (at, entry) in entries.iter().enumerate() {
        let name = name(entry);
        let mut own = problems(entry);
        if name.trim().is_empty() || name.len() > MAX_NAME_BYTES {
            own.push(Problem::new(
                "name",
                format!("must have 1 to {MAX_NAME_BYTES} bytes in UTF-8"),
            ));
        } else if !names.insert(name) {
            own.push(Problem::new("name", format!("`{name}` is the name of an earlier entry too")));
        }
        all.extend(own.into_iter().map(|problem| problem.within(&format!("{key}[{at}]"))));
    }
    all
}
