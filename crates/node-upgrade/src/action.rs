use std::{collections::BTreeMap, fmt};

use crate::objects::{node::Node, workload::WorkloadId};

/// One write. Each can be repeated, or arrive late, without harm.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Action {
    /// Marks a node and takes it out of service.
    Cordon(NodeEdit),
    /// Puts a standby node into service.
    Surge(NodeEdit),
    /// Removes the mark, and the cordon if the rollout made it.
    Return(NodeEdit),
    /// Asks a pod to leave.
    Evict(Eviction),
    /// Creates a Job.
    Launch(Launch),
    /// Adds the `PreferNoSchedule` taint that steers pods away from a node still to be upgraded.
    Taint(PendingTaint),
    /// Removes that taint.
    Untaint(PendingTaint),
    /// Gives a Deployment of one replica a second pod, and marks it.
    ScaleUp(Resize),
    /// Gives that Deployment its size back, and removes the mark.
    ScaleBack(Resize),
}

/// The former name of [`Action`].
#[deprecated(note = "renamed to `Action`")]
pub type Step = Action;

/// The taint `upgrade-pending.leadsman/ROLLOUT=INSTALL:PreferNoSchedule` on one node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingTaint {
    /// The node.
    pub node: String,
    /// The part of the key after the slash.
    pub rollout: String,
    /// The install.
    pub install: String,
}

/// A change to one Deployment, to be made in one request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resize {
    /// The node being drained.
    pub node: String,
    /// The Deployment.
    pub workload: WorkloadId,
    /// The change must be refused if the Deployment is no longer at this version.
    pub resource_version: String,
    /// Its size afterwards.
    pub replicas: u32,
    /// Its annotation `leadsman/surge` afterwards.
    pub mark: Option<String>,
}

/// A change to one node, to be made in one request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeEdit {
    /// The node.
    pub node: String,
    /// The edit must be refused if the node is no longer at this version.
    pub resource_version: String,
    /// Whether it is cordoned afterwards.
    pub unschedulable: bool,
    /// Annotations to set, or with `None` to remove.
    pub annotations: BTreeMap<String, Option<String>>,
    /// The label to remove: that of `target.clearLabel`, after success.
    pub remove_label: Option<String>,
}

/// A request to the eviction API.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Eviction {
    /// The node being drained.
    pub node: String,
    /// The pod's namespace.
    pub namespace: String,
    /// The pod's name.
    pub pod: String,
    /// The eviction must be refused if the pod of that name has another UID.
    pub uid: String,
}

/// A Job to create unless it exists.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// The node that it is about.
    pub node: String,
    /// That node's address.
    pub address: String,
    /// The Job's name.
    pub job: String,
    /// Which of the rollout's Jobs it is.
    pub stage: Stage,
    /// The node's boot ID before its executor first ran.
    pub boot_id: String,
}

/// One of a rollout's Jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The executor.
    Executor,
    /// The test at this position.
    Test(usize),
    /// The executor's pod with a harmless command, to see that it starts.
    Check,
}

impl Launch {
    pub(crate) fn new(node: &Node, job: &str, stage: Stage) -> Self {
        Self {
            node: node.name.clone(),
            address: node.address.clone(),
            job: job.to_owned(),
            stage,
            boot_id: node.boot_id.clone(),
        }
    }
}

impl Action {
    /// The kind of action, as a kebab-case word.
    pub fn action(&self) -> &'static str {
        self.into()
    }

    /// Whether it edits a node. The effect shows at once, so the next plan should come soon.
    pub fn changes_a_node(&self) -> bool {
        matches!(self, Self::Cordon(_) | Self::Surge(_) | Self::Return(_))
    }

    /// The node that it is about.
    pub fn node(&self) -> &str {
        match self {
            Self::Cordon(edit) | Self::Surge(edit) | Self::Return(edit) => &edit.node,
            Self::Evict(eviction) => &eviction.node,
            Self::Launch(launch) => &launch.node,
            Self::Taint(taint) | Self::Untaint(taint) => &taint.node,
            Self::ScaleUp(resize) | Self::ScaleBack(resize) => &resize.node,
        }
    }
}

impl NodeEdit {
    pub(crate) fn of(node: &Node, unschedulable: bool) -> Self {
        let resource_version = node.resource_version.clone();
        let node = node.name.clone();
        Self {
            node,
            resource_version,
            unschedulable,
            annotations: BTreeMap::new(),
            remove_label: None,
        }
    }

    /// Makes the change to a node in memory.
    pub fn apply_to(&self, node: &mut Node) {
        node.unschedulable = self.unschedulable;
        if let Some(label) = &self.remove_label {
            node.labels.remove(label);
        }
        for (key, value) in &self.annotations {
            match value {
                Some(value) => node.annotations.insert(key.clone(), value.clone()),
                None => node.annotations.remove(key),
            };
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let node = self.node();
        match self {
            Self::Cordon(_) => write!(f, "cordon {node}"),
            Self::Surge(_) => write!(f, "put the standby node {node} into service"),
            Self::Return(edit) if edit.unschedulable => {
                write!(f, "remove the annotations from {node}, which stays cordoned")
            }
            Self::Return(_) => write!(f, "uncordon {node}"),
            Self::Evict(Eviction { namespace, pod, .. }) => {
                write!(f, "evict {namespace}/{pod} from {node}")
            }
            Self::Launch(Launch { job, stage, .. }) => {
                write!(f, "start {stage} for {node} as the Job {job}")
            }
            Self::Taint(_) => write!(f, "taint {node}, so that pods prefer upgraded nodes"),
            Self::Untaint(_) => write!(f, "remove the upgrade-pending taint from {node}"),
            Self::ScaleUp(Resize { workload, .. }) => {
                write!(f, "start a second pod of the {workload} before its pod leaves {node}")
            }
            Self::ScaleBack(Resize { workload, replicas, .. }) => {
                write!(f, "remove the surge from the {workload}, leaving it at {replicas}")
            }
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Executor => f.write_str("the executor"),
            Self::Check => f.write_str("a check of the executor's pod"),
            Self::Test(position) => write!(f, "test {}", position + 1),
        }
    }
}
