use leadsman_control::{Claimant, Controller, Period, Problem};
use leadsman_search::entries;
use serde::{Deserialize, Serialize};

use crate::{Scaling, text::without_namespace};

const WARM_UP: Period = Period::minutes(2);
const SEARCH_CONTEXT_TIMEOUT: Period = Period::minutes(5);
const OVERLOAD_CPU: f64 = 80.0;
const MOST_STATEFUL_SETS: usize = 32;
const STEP_TIMEOUT: Period = Period::minutes(60);

/// Data nodes that are sized together, and the indices that have shards on them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct DataSet {
    /// Its name in metrics, and for `pause` and `resume`.
    pub name: String,
    /// The name of its entry under `clusters`.
    pub cluster: String,
    /// Its StatefulSet, as `namespace/name`. Each node must be named after its pod.
    #[serde(default)]
    pub stateful_set: Option<String>,
    /// Instead of `statefulSet`: several, one for each zone. They grow and shrink level with each
    /// other, and the bounds under `scaling` are for all of them together.
    #[serde(default)]
    pub stateful_sets: Vec<String>,
    /// What Leadsman changes to resize it.
    #[serde(default)]
    pub resize_through: ResizeThrough,
    /// How much it may do by itself under `--act es-scaling`.
    #[serde(default)]
    pub mode: Mode,
    /// What one node costs for an hour, in any currency. Savings are then also given in money.
    #[serde(default)]
    pub node_price_per_hour: Option<f64>,
    /// The CPU percentage of the busiest node above which the shadow size counts as too small. By
    /// default 80, or 5 above the CPU at which nodes are added if that is higher.
    #[serde(default, rename = "overloadCPU")]
    pub overload_cpu: Option<f64>,
    /// Instead of `statefulSet`: node names, separated by commas, in which `*` matches anything.
    /// Such a data set needs no Kubernetes and is only advised.
    #[serde(default)]
    pub nodes: Option<String>,
    /// Where CPU figures come from. By default `metricsApi` with `statefulSet`, and `elasticsearch`
    /// with `nodes`.
    #[serde(default)]
    pub cpu_source: Option<CpuSource>,
    /// How long a pod must have been ready for its CPU to count; 2m by default. With `nodes` it is
    /// counted from the start of the JVM, and there is none by default.
    #[serde(default)]
    pub warm_up: Option<Period>,
    /// How long a change may take before it is given up, and then how long until it is tried again.
    #[serde(default = "step_timeout")]
    pub step_timeout: Period,
    /// How long a shrink waits for scrolls and point-in-time searches on leaving nodes: once before
    /// the drain, and once more after it if any may be left. By default 5m, or a quarter of
    /// `stepTimeout` if that is less.
    #[serde(default)]
    pub search_context_timeout: Option<Period>,
    /// Its bounds and policy.
    #[serde(default)]
    pub scaling: Scaling,
    /// Under `policy: forecast`, the Prometheus that the last four weeks of load are read from at
    /// start.
    #[serde(default)]
    pub history: Option<HistorySource>,
}

/// How much a data set may do by itself, where the job acts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Mode {
    /// It grows and shrinks.
    #[default]
    Act,
    /// It grows, and never shrinks.
    GrowOnly,
    /// Each resize waits for `leadsman approve`.
    Approve,
    /// It is only advised.
    Advise,
}

/// What Leadsman changes to resize a data set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ResizeThrough {
    /// The StatefulSet's `spec.replicas`. Leadsman drains the nodes.
    #[default]
    StatefulSet,
    /// The count in the resource that owns the StatefulSet: that of ECK, the OpenSearch operator or
    /// es-operator. The operator drains the nodes.
    Operator,
}

/// Where past load can be read.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct HistorySource {
    /// The server, such as `http://prometheus:9090`.
    pub uri: String,
    /// A query for one series: the load in fully busy nodes, so 6 for 12 nodes at 50% CPU. By
    /// default the data set's own `leadsman_scaling_load_nodes`.
    #[serde(default)]
    pub query: Option<String>,
}

/// Leaves out the address, which may hold a password.
impl std::fmt::Debug for HistorySource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HistorySource").field("query", &self.query).finish_non_exhaustive()
    }
}

/// Where CPU figures come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum CpuSource {
    /// Kubernetes' metrics API, as a share of the pod's CPU request.
    MetricsApi,
    /// Each node's own `process.cpu.percent`.
    Elasticsearch,
}

fn step_timeout() -> Period {
    STEP_TIMEOUT
}

impl DataSet {
    /// The nodes of the StatefulSet `namespace/name`.
    pub fn of_stateful_set(
        name: &str,
        cluster: &str,
        stateful_set: &str,
        scaling: Scaling,
    ) -> Self {
        Self {
            stateful_set: Some(stateful_set.to_owned()),
            nodes: None,
            ..Self::of_nodes(name, cluster, "", scaling)
        }
    }

    /// The nodes of several StatefulSets, one for each zone.
    pub fn of_stateful_sets(
        name: &str,
        cluster: &str,
        stateful_sets: &[&str],
        scaling: Scaling,
    ) -> Self {
        Self {
            stateful_sets: stateful_sets.iter().map(|it| (*it).to_owned()).collect(),
            nodes: None,
            ..Self::of_nodes(name, cluster, "", scaling)
        }
    }

    /// The data nodes whose names match `patterns`.
    pub fn of_nodes(name: &str, cluster: &str, patterns: &str, scaling: Scaling) -> Self {
        Self {
            name: name.to_owned(),
            cluster: cluster.to_owned(),
            stateful_set: None,
            stateful_sets: Vec::new(),
            resize_through: ResizeThrough::default(),
            mode: Mode::default(),
            node_price_per_hour: None,
            overload_cpu: None,
            search_context_timeout: None,
            nodes: Some(patterns.to_owned()),
            cpu_source: None,
            warm_up: None,
            step_timeout: STEP_TIMEOUT,
            scaling,
            history: None,
        }
    }

    /// Whether its nodes are the pods of StatefulSets, so that it can be resized.
    pub fn uses_kubernetes(&self) -> bool {
        self.stateful_set.is_some() || !self.stateful_sets.is_empty()
    }

    /// What `statefulSet` or `statefulSets` names, each as `namespace/name`.
    pub fn stateful_set_names(&self) -> Vec<&str> {
        self.stateful_set.iter().chain(&self.stateful_sets).map(String::as_str).collect()
    }

    /// `cpuSource`, or its default.
    pub fn effective_cpu_source(&self) -> CpuSource {
        let default =
            if self.uses_kubernetes() { CpuSource::MetricsApi } else { CpuSource::Elasticsearch };
        self.cpu_source.unwrap_or(default)
    }

    pub(crate) fn effective_overload_cpu(&self) -> f64 {
        self.overload_cpu.unwrap_or(OVERLOAD_CPU.max(self.scaling.cpu_ceiling() + 5.0))
    }

    pub(crate) fn effective_warm_up(&self) -> Period {
        self.warm_up.unwrap_or(if self.uses_kubernetes() { WARM_UP } else { Period::ZERO })
    }

    pub(crate) fn effective_search_context_timeout(&self) -> Period {
        let quarter = Period::seconds(self.step_timeout.as_secs() / 4);
        self.search_context_timeout.unwrap_or(SEARCH_CONTEXT_TIMEOUT.min(quarter))
    }

    pub(crate) fn claimant(&self) -> Claimant {
        Claimant::new(Controller::EsScaling, &self.name)
    }

    /// Everything that is wrong with these settings.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<_> =
            self.scaling.problems().into_iter().map(|it| it.within("scaling")).collect();
        problems.extend(self.node_problems());
        let mut report = |key: &str, message: &str| problems.push(Problem::new(key, message));
        if !self.uses_kubernetes() && self.resize_through == ResizeThrough::Operator {
            report("resizeThrough", "`operator` needs `statefulSet` or `statefulSets`");
        }
        let half = Period::seconds(self.step_timeout.as_secs() / 2);
        if self.search_context_timeout.is_some_and(|timeout| timeout >= half) {
            let message = "must be less than half of stepTimeout, since a shrink may wait it twice";
            report("searchContextTimeout", message);
        }
        if !self.uses_kubernetes() && self.cpu_source == Some(CpuSource::MetricsApi) {
            report("cpuSource", "`metricsApi` needs `statefulSet`");
        }
        if let Some(HistorySource { uri, query }) = &self.history {
            if !uri.starts_with("http://") && !uri.starts_with("https://") {
                report("history.uri", "must start with http:// or https://");
            }
            if query.as_ref().is_some_and(|query| query.trim().is_empty()) {
                report("history.query", "is empty; leave it out for the default");
            }
        }
        if self.node_price_per_hour.is_some_and(|price| !(0.0..=f64::MAX).contains(&price)) {
            report("nodePricePerHour", "must be a number from 0 up");
        }
        if self.overload_cpu.is_some_and(|percent| !(1.0..=f64::MAX).contains(&percent)) {
            report("overloadCPU", "must be a percentage from 1 up");
        }
        if self.step_timeout < Period::seconds(1) {
            report("stepTimeout", "must be at least 1s");
        }
        problems
    }

    fn node_problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut report = |key: &str, message: &str| problems.push(Problem::new(key, message));
        match &self.nodes {
            None if !self.uses_kubernetes() => {
                report("", "name its nodes with `statefulSet: NAMESPACE/NAME` or `nodes: PATTERN`");
            }
            Some(_) if self.uses_kubernetes() => {
                report("nodes", "give either `statefulSet` or `nodes`, not both");
            }
            Some(patterns) if entries(Some(patterns)).next().is_none() => {
                report("nodes", "names no node; write a name or a pattern, such as \"search-*\"");
            }
            _ => {}
        }
        if let Some(message) = self.stateful_set.as_deref().and_then(malformed) {
            report("statefulSet", &message);
        }
        let sets = &self.stateful_sets;
        if self.stateful_set.is_some() && !sets.is_empty() {
            report("statefulSets", "give either `statefulSet` or `statefulSets`, not both");
        }
        if sets.len() > MOST_STATEFUL_SETS {
            report("statefulSets", &format!("may name at most {MOST_STATEFUL_SETS}"));
        }
        for (position, set) in sets.iter().enumerate().take(MOST_STATEFUL_SETS) {
            let key = format!("statefulSets[{position}]");
            let name = without_namespace(set);
            if let Some(message) = malformed(set) {
                report(&key, &message);
            } else if sets[..position].iter().any(|earlier| without_namespace(earlier) == name) {
                report(&key, &format!("an earlier one is named {name} too"));
            }
        }
        let zones = sets.len() as u64;
        if self.scaling.most_nodes().count() < zones {
            report("scaling.maxReplicas", &format!("must allow a node in each of {zones} zones"));
        }
        problems
    }
}

fn malformed(set: &str) -> Option<String> {
    let is_valid = set.split_once('/').is_some_and(|(space, name)| is_name(space) && is_name(name));
    (!is_valid).then(|| format!("{set:?} is not NAMESPACE/NAME, such as default/search-data"))
}

fn is_name(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '.';
    text.len() <= 253
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(allowed)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn faults(keys: Value) -> Vec<String> {
        let mut all = json!({"name": "products", "cluster": "search"});
        all.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        serde_json::from_value::<DataSet>(all)
            .unwrap()
            .problems()
            .into_iter()
            .map(|it| it.path)
            .collect()
    }

    #[test]
    fn each_fault_is_reported_at_its_key() {
        assert_eq!(faults(json!({"statefulSet": "default/search-data"})), [""; 0]);
        assert_eq!(faults(json!({})), [""]);
        assert_eq!(faults(json!({"statefulSet": "a/b", "nodes": "b-*"})), ["nodes"]);
        assert_eq!(
            faults(json!({"nodes": " , ", "cpuSource": "metricsApi"})),
            ["nodes", "cpuSource"]
        );
        for set in ["search-data", "a/", "a/b/c", "../b", "A/b"] {
            assert_eq!(faults(json!({"statefulSet": set})), ["statefulSet"], "{set}");
        }
        let sets = json!({"statefulSets": ["a/x", "y", "b/x"], "scaling": {"maxReplicas": 2}});
        assert_eq!(faults(sets), ["statefulSets[1]", "statefulSets[2]", "scaling.maxReplicas"]);
        assert_eq!(
            faults(json!({"statefulSet": "a/b", "statefulSets": ["a/c"]})),
            ["statefulSets"]
        );
        let unusable =
            json!({"nodes": "*", "resizeThrough": "operator", "searchContextTimeout": "30m"});
        assert_eq!(faults(unusable), ["resizeThrough", "searchContextTimeout"]);
        let several =
            json!({"nodes": "*", "stepTimeout": "0s", "scaling": {"minIndexReplicas": 9}});
        assert_eq!(faults(several), ["scaling.minIndexReplicas", "stepTimeout"]);
    }
}
