use std::{collections::BTreeMap, fmt};

use crate::snapshot::Node;

/// One write. Each can be repeated, or arrive late, without harm.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Step {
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
}

/// One of a rollout's Jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The executor.
    Executor,
    /// The test at this position.
    Test(usize),
}

impl Step {
    /// The kind of step, as a kebab-case word.
    pub fn action(&self) -> &'static str {
        self.into()
    }

    /// Whether it edits a node. The effect shows at once, so the next look should come soon.
    pub fn changes_a_node(&self) -> bool {
        matches!(self, Self::Cordon(_) | Self::Surge(_) | Self::Return(_))
    }

    /// The node that it is about.
    pub fn node(&self) -> &str {
        match self {
            Self::Cordon(edit) | Self::Surge(edit) | Self::Return(edit) => &edit.node,
            Self::Evict(eviction) => &eviction.node,
            Self::Launch(launch) => &launch.node,
        }
    }
}

impl NodeEdit {
    pub(crate) fn of(node: &Node, unschedulable: bool) -> Self {
        let resource_version = node.resource_version.clone();
        let node = node.name.clone();
        Self { node, resource_version, unschedulable, annotations: BTreeMap::new() }
    }

    /// Makes the change to a node in memory.
    pub fn apply_to(&self, node: &mut Node) {
        node.unschedulable = self.unschedulable;
        for (key, value) in &self.annotations {
            match value {
                Some(value) => node.annotations.insert(key.clone(), value.clone()),
                None => node.annotations.remove(key),
            };
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let node = self.node();
        match self {
            Self::Cordon(_) => write!(f, "cordon {node}"),
            Self::Surge(_) => write!(f, "put the standby node {node} into service"),
            Self::Return(edit) if edit.unschedulable => {
                write!(f, "let go of {node}, which stays cordoned")
            }
            Self::Return(_) => write!(f, "uncordon {node}"),
            Self::Evict(Eviction { namespace, pod, .. }) => {
                write!(f, "evict {namespace}/{pod} from {node}")
            }
            Self::Launch(Launch { job, stage, .. }) => {
                write!(f, "start {stage} for {node} as the Job {job}")
            }
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Executor => f.write_str("the executor"),
            Self::Test(position) => write!(f, "test {}", position + 1),
        }
    }
}
