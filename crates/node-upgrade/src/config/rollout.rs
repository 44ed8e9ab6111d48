use leadsman_control::{Claimant, Controller, Labels, Period, Problem, Selector, Window};
use serde::Deserialize;

use super::{amount::Amount, checks::failed, job::JobTemplate, target::Target};
use crate::objects::node::{CONTROL_PLANE_ROLES, HOSTNAME, Node, has_control_plane_role};

/// One change to make to a set of nodes, and the limits within which to make it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Rollout {
    /// Its name in metrics, commands and marks on nodes: one word of up to 63 bytes.
    pub name: String,
    /// The nodes to change. A control-plane or etcd node counts only if this asks for its role or
    /// its host name.
    #[serde(default)]
    pub node_selector: Selector,
    /// What a changed node looks like. A new target starts a new rollout.
    pub target: Target,
    /// Whether a node that is newer than the target is changed too. If not, it counts as done.
    #[serde(default)]
    pub allow_downgrade: bool,
    /// Whether a node is done only once it has a new boot ID. Set it if the executor asks for a
    /// reboot and returns.
    #[serde(default)]
    pub reboot: bool,
    /// The rollouts that must be complete before a node of this one starts.
    #[serde(default)]
    pub after: Vec<String>,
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
    /// The Job that changes one node. It runs on another node, unless it has `onNode`.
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
    /// Whether a node waits, uncordoned, while a PodDisruptionBudget would refuse one of its pods.
    /// Turn it off where an operator reacts to the cordon and opens its budget. Default: true.
    pub budgets: bool,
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
    /// Pods that must finish before the drain begins, besides those of Jobs and those that ask
    /// autoscalers not to evict them.
    pub wait_for: Option<Selector>,
    /// How long a cordoned node waits for such pods. Default: 1h.
    pub wait_timeout: Period,
    /// What happens when they have not finished by then. Default: evict.
    pub after_wait_timeout: AfterWait,
    /// Whether a Deployment of one replica gets a second pod before its only one is evicted.
    pub surge_singletons: bool,
    /// Whether nodes still to be upgraded get a `PreferNoSchedule` taint, so that pods move once.
    /// Default: true.
    pub steer_pods: bool,
    /// How long to wait for evicted pods' volumes to detach before the executor runs. Default: 2m.
    pub detach_timeout: Period,
}

/// What happens to pods that are still at work when `drain.waitTimeout` runs out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum AfterWait {
    /// They are evicted like any other pod.
    Evict,
    /// They stay, and the node fails.
    Fail,
}

impl Default for Gates {
    fn default() -> Self {
        Self {
            max_not_ready_nodes: 0,
            max_pending_pods: 10,
            capacity: true,
            budgets: true,
            prometheus: None,
        }
    }
}

impl Default for Drain {
    fn default() -> Self {
        Self {
            timeout: Period::minutes(15),
            delete_empty_dir_data: false,
            wait_for: None,
            wait_timeout: Period::minutes(60),
            after_wait_timeout: AfterWait::Evict,
            surge_singletons: false,
            steer_pods: true,
            detach_timeout: Period::minutes(2),
        }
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
            allow_downgrade: false,
            reboot: false,
            after: Vec::new(),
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
                self.name.is_empty()
                    || self.name.contains(|c: char| c.is_whitespace() || c.is_control()),
                "name",
                "write one word, without spaces",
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
            (
                self.drain.wait_for.as_ref().is_some_and(|pods| pods.as_str().is_empty()),
                "drain.waitFor",
                "this selects every pod",
            ),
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

    /// What is wrong with its `after`, given every configured rollout.
    pub fn order_problems(&self, all: &[Self]) -> Vec<Problem> {
        let problem = |(position, name): (usize, &String)| {
            let message = match all.iter().find(|other| other.name == *name) {
                _ if *name == self.name => "a rollout cannot wait for itself".to_owned(),
                None => format!("no rollout is named `{name}`"),
                Some(other) if other.comes_after(&self.name, all) => {
                    format!("`{name}` waits for this rollout, so neither could ever start")
                }
                Some(_) => return None,
            };
            Some(Problem::new(format!("after[{position}]"), message))
        };
        self.after.iter().enumerate().filter_map(problem).collect()
    }

    /// Whether `after` leads to that rollout, directly or through others.
    pub(crate) fn comes_after(&self, name: &str, all: &[Self]) -> bool {
        let mut earlier: Vec<&String> = self.after.iter().collect();
        let mut next = 0;
        while let Some(&current) = earlier.get(next) {
            for rollout in all.iter().filter(|rollout| rollout.name == *current) {
                let new: Vec<_> = rollout.after.iter().filter(|it| !earlier.contains(it)).collect();
                earlier.extend(new);
            }
            next += 1;
        }
        earlier.iter().any(|earlier| *earlier == name)
    }

    /// Whether the node is newer than the target, and must stay so.
    pub(crate) fn would_downgrade(&self, node: &Node) -> bool {
        !self.allow_downgrade && self.target.is_exceeded_by(node)
    }

    /// Whether the node needs the change, if it is selected.
    pub(crate) fn is_due(&self, node: &Node) -> bool {
        !self.target.is_reached(&self.name, node) && !self.would_downgrade(node)
    }

    /// Whether the two would undo each other's work for ever on a node that both select.
    pub(crate) fn contradicts(&self, other: &Self) -> bool {
        let undoes = |first: &Self, second: &Self| {
            first.target.sample_node(&second.target).is_some_and(|node| second.is_due(&node))
        };
        undoes(self, other) && undoes(other, self)
    }

    pub(crate) fn concerns(&self, labels: &Labels) -> bool {
        self.selects(labels) || self.is_standby(labels)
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
        if !has_control_plane_role(labels) {
            return true;
        }
        // The selector names a control-plane node if it would miss the same node without its role
        // and name.
        let mut anonymous = labels.clone();
        anonymous.retain(|key, _| key != HOSTNAME && !CONTROL_PLANE_ROLES.contains(&key.as_str()));
        !self.node_selector.matches(&anonymous)
    }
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
            "name": "Kubelet 1.34", "target": {}, "maxUnavailable": "0%", "maxParallel": 0,
            "maxFailedNodes": 0,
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
    fn a_control_plane_or_etcd_node_is_selected_only_by_its_role_or_name() {
        for role in ["control-plane", "master", "etcd", "controlplane"] {
            let role = format!("node-role.kubernetes.io/{role}");
            let labels = [(role.as_str(), "true"), (HOSTNAME, "cp-1"), ("os", "linux")];
            let labels: Labels = labels.map(|(key, value)| (key.into(), value.into())).into();
            let selects = |text: &str| {
                Rollout { node_selector: text.parse().unwrap(), ..rollout() }.selects(&labels)
            };
            assert!(selects(&role) && selects("kubernetes.io/hostname=cp-1"));
            assert!(!selects("") && !selects("os=linux") && !selects("kubernetes.io/hostname!=w"));
        }
    }

    #[test]
    fn after_must_name_other_rollouts_and_form_no_circle() {
        let named = |name: &str, after: &str| Rollout {
            name: name.into(),
            after: after.chars().map(String::from).collect(),
            ..rollout()
        };
        let all = [named("a", "b"), named("b", "c"), named("c", "a"), named("d", "adx")];
        let paths = |rollout: &Rollout| -> Vec<_> {
            rollout.order_problems(&all).into_iter().map(|problem| problem.path).collect()
        };
        assert_eq!(paths(&all[0]), ["after[0]"]);
        assert_eq!(paths(&all[3]), ["after[1]", "after[2]"]);
    }
}
