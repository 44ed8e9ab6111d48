//! What a team asks for.

mod amount;
mod job;
mod target;

use leadsman_control::{Claimant, Controller, Labels, Period, Problem, Selector, Window};
use serde::Deserialize;

pub use self::{
    amount::Amount,
    job::JobTemplate,
    target::{Target, Version},
};

pub(crate) const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";
const MASTER: &str = "node-role.kubernetes.io/master";

/// One change to make to a set of nodes, and the limits within which to make it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Rollout {
    /// Its name in metrics, commands and marks on nodes: up to 63 lower-case letters, digits,
    /// hyphens and dots.
    pub name: String,
    /// The nodes to change. A control-plane node counts only if this asks for its role or its host
    /// name.
    #[serde(default)]
    pub node_selector: Selector,
    /// What a changed node looks like. A new target starts a new rollout.
    pub target: Target,
    /// How many selected nodes may be out of service, whoever took them out. A percentage rounds
    /// down, but to at least 1 when `maxSurge` is 0. Default: 1.
    #[serde(default = "one_node")]
    pub max_unavailable: Amount,
    /// How many standby nodes to put into service first. Each lets one more node out. A percentage
    /// rounds up.
    #[serde(default)]
    pub max_surge: Amount,
    /// The spare nodes for `maxSurge`, which are kept cordoned between rollouts.
    pub standby_selector: Option<Selector>,
    /// How many nodes to work on at once, at most 500. Default: 1.
    #[serde(default = "one_node")]
    pub max_parallel: Amount,
    /// How many failed nodes halt the rollout until `resume`. Default: 1.
    #[serde(default = "one_node")]
    pub max_failed_nodes: Amount,
    /// The least time from one node's start or end to the next node's start.
    #[serde(default)]
    pub wait_between_nodes: Period,
    /// When nodes may start. At any time if empty.
    #[serde(default)]
    pub windows: Vec<Window>,
    /// A few nodes to change and watch before the rest.
    pub canary: Option<Canary>,
    /// Whether to finish each `topology.kubernetes.io/zone` before the next begins.
    #[serde(default)]
    pub zone_by_zone: bool,
    /// What must hold for a node to start.
    #[serde(default)]
    pub gates: Gates,
    /// How a node is emptied.
    #[serde(default)]
    pub drain: Drain,
    /// The Job that changes one node. It runs on another node.
    pub executor: JobTemplate,
    /// How long a node may take, after its executor, to be Ready at the target with its DaemonSets.
    /// Default: 10m.
    #[serde(default = "ten_minutes")]
    pub ready_timeout: Period,
    /// Jobs that must pass, one after the other, on the changed node before it returns to service.
    #[serde(default)]
    pub tests: Vec<JobTemplate>,
}

/// The first nodes of a rollout.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Canary {
    /// How many there are.
    pub nodes: usize,
    /// How long to wait after the last of them is done.
    #[serde(default)]
    pub soak: Period,
}

/// Conditions on the cluster. While one fails, no new node starts.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Gates {
    /// How many of the cluster's nodes may be NotReady, besides those that a rollout holds.
    /// Default: 0.
    pub max_not_ready_nodes: usize,
    /// How many pods may be without a node, or still Pending five minutes after their creation.
    /// Default: 10.
    pub max_pending_pods: usize,
    /// Whether a node's pods must fit on other nodes. Turn it off where an autoscaler adds nodes.
    /// Default: true.
    pub capacity: bool,
    /// A query that closes the gate by returning any series.
    pub prometheus: Option<PrometheusGate>,
}

/// A PromQL query written like an alert's.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct PrometheusGate {
    /// The server, such as `http://prometheus:9090`.
    pub uri: String,
    /// The query.
    pub query: String,
}

/// How a node is emptied.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Drain {
    /// After this long the node fails. Its pods are never deleted by force. Default: 15m.
    pub timeout: Period,
    /// Whether pods with `emptyDir` volumes may be evicted, which loses that data.
    pub delete_empty_dir_data: bool,
}

impl Default for Gates {
    fn default() -> Self {
        Self { max_not_ready_nodes: 0, max_pending_pods: 10, capacity: true, prometheus: None }
    }
}

impl Default for Drain {
    fn default() -> Self {
        Self { timeout: Period::minutes(15), delete_empty_dir_data: false }
    }
}

impl Canary {
    /// So many nodes, then a wait.
    pub fn new(nodes: usize, soak: Period) -> Self {
        Self { nodes, soak }
    }
}

impl PrometheusGate {
    /// A query for the server at `uri`.
    pub fn new(uri: impl Into<String>, query: impl Into<String>) -> Self {
        Self { uri: uri.into(), query: query.into() }
    }
}

fn one_node() -> Amount {
    Amount::Nodes(1)
}

fn ten_minutes() -> Period {
    Period::minutes(10)
}

impl Rollout {
    /// A rollout over every worker, one at a time.
    pub fn new(name: impl Into<String>, target: Target, executor: JobTemplate) -> Self {
        Self {
            name: name.into(),
            node_selector: Selector::default(),
            target,
            max_unavailable: one_node(),
            max_surge: Amount::default(),
            standby_selector: None,
            max_parallel: one_node(),
            max_failed_nodes: one_node(),
            wait_between_nodes: Period::ZERO,
            windows: Vec::new(),
            canary: None,
            zone_by_zone: false,
            gates: Gates::default(),
            drain: Drain::default(),
            executor,
            ready_timeout: ten_minutes(),
            tests: Vec::new(),
        }
    }

    /// Everything that is wrong with it whatever the cluster looks like.
    pub fn problems(&self) -> Vec<Problem> {
        let no_surge = self.max_surge.is_zero();
        let standby = self.standby_selector.as_ref();
        let prometheus = self.gates.prometheus.as_ref();
        let checks = [
            (
                !is_name(&self.name, 63, "-."),
                "name",
                "write lower-case letters and digits, with - or . between them",
            ),
            (
                self.max_unavailable.is_zero() && no_surge,
                "maxUnavailable",
                "maxUnavailable and maxSurge are both 0, so no node could ever start",
            ),
            (
                self.max_parallel.is_zero(),
                "maxParallel",
                "with 0 no node could ever start; write 1 or more",
            ),
            (
                self.max_failed_nodes.is_zero(),
                "maxFailedNodes",
                "write 1 to halt at the first failure",
            ),
            (
                !no_surge && standby.is_none(),
                "maxSurge",
                "name the spare nodes with standbySelector",
            ),
            (
                standby.is_some_and(|nodes| nodes.as_str().is_empty()),
                "standbySelector",
                "this selects every node",
            ),
            (
                self.canary.as_ref().is_some_and(|canary| canary.nodes == 0),
                "canary.nodes",
                "write 1 or more",
            ),
            (self.drain.timeout.as_secs() == 0, "drain.timeout", "write 1s or more"),
            (self.ready_timeout.as_secs() == 0, "readyTimeout", "write 1s or more"),
            (
                prometheus.is_some_and(|gate| gate.query.trim().is_empty()),
                "gates.prometheus.query",
                "it is empty",
            ),
            (
                prometheus.is_some_and(|gate| {
                    !gate.uri.starts_with("http://") && !gate.uri.starts_with("https://")
                }),
                "gates.prometheus.uri",
                "write an address that starts with http:// or https://",
            ),
        ];
        let mut problems = failed(checks);
        problems.extend(self.target.problems().into_iter().map(|problem| problem.within("target")));
        for (path, job) in self.jobs() {
            problems.extend(job.problems().into_iter().map(|problem| problem.within(&path)));
        }
        problems
    }

    /// The executor and the tests, each with its key.
    pub(crate) fn jobs(&self) -> impl Iterator<Item = (String, &JobTemplate)> {
        let tests = self
            .tests
            .iter()
            .enumerate()
            .map(|(position, test)| (format!("tests[{position}]"), test));
        std::iter::once(("executor".to_owned(), &self.executor)).chain(tests)
    }

    pub(crate) fn claimant(&self) -> Claimant {
        Claimant::new(Controller::NodeUpgrade, &self.name)
    }

    pub(crate) fn is_standby(&self, labels: &Labels) -> bool {
        self.standby_selector.as_ref().is_some_and(|standby| standby.matches(labels))
    }

    pub(crate) fn selects(&self, labels: &Labels) -> bool {
        if !self.node_selector.matches(labels) || self.is_standby(labels) {
            return false;
        }
        if !labels.contains_key(CONTROL_PLANE) && !labels.contains_key(MASTER) {
            return true;
        }
        // The selector names a control-plane node if it would miss the same node without its role
        // and name.
        let mut anonymous = labels.clone();
        anonymous.retain(|key, _| ![CONTROL_PLANE, MASTER, HOSTNAME].contains(&key.as_str()));
        !self.node_selector.matches(&anonymous)
    }
}

fn failed<'a>(checks: impl IntoIterator<Item = (bool, &'a str, &'a str)>) -> Vec<Problem> {
    checks
        .into_iter()
        .filter(|(wrong, ..)| *wrong)
        .map(|(_, path, message)| Problem::new(path, message))
        .collect()
}

/// Whether Kubernetes would take `text` as a name, with `inner` as the punctuation allowed inside
/// it.
fn is_name(text: &str, longest: usize, inner: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.len() <= longest
        && text.starts_with(plain)
        && text.ends_with(plain)
        && text.chars().all(|c| plain(c) || inner.contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rollout() -> Rollout {
        Rollout::new("os", Target::revision("1"), JobTemplate::new("image"))
    }

    #[test]
    fn a_file_and_the_constructor_have_the_same_defaults() {
        let written =
            json!({"name": "os", "target": {"revision": 1}, "executor": {"image": "image"}});
        assert_eq!(serde_json::from_value::<Rollout>(written).unwrap(), rollout());
        assert_eq!(rollout().problems(), []);
    }

    #[test]
    fn every_problem_is_reported_at_its_key() {
        let written = json!({
            "name": "Kubelet 1.34", "target": {}, "maxUnavailable": "0%", "maxParallel": 0, "maxFailedNodes": 0,
            "executor": {"image": "", "attempts": 0, "tolerations": [{"operator": "exists"}]},
            "tests": [{"image": "a", "env": [{"name": "TARGET"}]}],
        });
        let problems = serde_json::from_value::<Rollout>(written).unwrap().problems();
        let paths: Vec<_> = problems.iter().map(|problem| problem.path.as_str()).collect();
        let limits = ["name", "maxUnavailable", "maxParallel", "maxFailedNodes"];
        let executor = ["executor.image", "executor.attempts", "executor.tolerations"];
        assert_eq!(paths, [&limits[..], &["target"], &executor, &["tests[0].env"]].concat());
    }

    #[test]
    fn a_control_plane_node_is_selected_only_by_its_role_or_name() {
        let labels = [(CONTROL_PLANE, ""), (HOSTNAME, "cp-1"), ("os", "linux")];
        let labels: Labels =
            labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let selects = |text: &str| {
            Rollout { node_selector: text.parse().unwrap(), ..rollout() }.selects(&labels)
        };
        assert!(selects(CONTROL_PLANE) && selects("kubernetes.io/hostname=cp-1"));
        assert!(
            !selects("") && !selects("os=linux") && !selects("kubernetes.io/hostname!=worker-1")
        );
    }
}
