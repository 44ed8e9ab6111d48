//! The cluster as the planner sees it. Start from a type's default or constructor, and set its
//! fields.

mod node;
mod pod;
mod query;
mod search;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use leadsman_control::Pause;

pub(crate) use self::query::PodQueries;
pub use self::{
    node::{Node, Resources, Taint},
    pod::{Neighbours, Owner, Placement, Pod, PodState, Profile, Toleration},
    query::{Operator, PodQuery, Query},
    search::{Member, SearchCluster, SearchView, Shard},
};
use crate::{Rollout, Version};

/// One look at everything that a rollout depends on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// The API server's version if it is ready, or else what it said.
    pub api_server: Result<Version, String>,
    /// Every node, selected or not.
    pub nodes: Vec<Arc<Node>>,
    /// Every pod.
    pub pods: Vec<Arc<Pod>>,
    /// Every PodDisruptionBudget.
    pub budgets: Vec<Arc<DisruptionBudget>>,
    /// The nodes from which a volume can be reached, by its claim's `NAMESPACE/NAME`. Only volumes
    /// with such a limit.
    pub volumes: HashMap<String, Vec<Query>>,
    /// The search clusters whose pods run here.
    pub search: Vec<SearchCluster>,
    /// Those of [`Progress::jobs`](crate::Progress::jobs) that exist, read after the progress was.
    pub jobs: BTreeMap<String, JobState>,
    /// The ConfigMaps that the rollout names and that do not exist.
    pub missing_config_maps: Vec<String>,
    /// How many series the Prometheus gate's query returned, or why that is unknown.
    pub alarms: Result<usize, String>,
    /// What people asked with `pause` and `resume`.
    pub hold: Pause,
    /// Every configured rollout, to find those that share a node.
    pub rollouts: Vec<Rollout>,
    /// The node on which the planner itself runs.
    pub own_node: Option<String>,
}

impl Snapshot {
    /// An empty cluster whose API server is ready.
    pub fn new(api_server: Version) -> Self {
        Self::empty(Ok(api_server))
    }

    pub(crate) fn empty(api_server: Result<Version, String>) -> Self {
        Self {
            api_server,
            nodes: Vec::new(),
            pods: Vec::new(),
            budgets: Vec::new(),
            volumes: HashMap::new(),
            search: Vec::new(),
            jobs: BTreeMap::new(),
            missing_config_maps: Vec::new(),
            alarms: Err("the query was not run".into()),
            hold: Pause::default(),
            rollouts: Vec::new(),
            own_node: None,
        }
    }
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DisruptionBudget {
    /// Its `NAMESPACE/NAME`.
    pub name: String,
    /// The pods that it covers.
    pub pods: PodQuery,
    /// How many of them may be evicted now.
    pub disruptions_allowed: u32,
}

/// How far a Job has come.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobState {
    /// It has neither of the final conditions.
    Running,
    /// It has the condition `Complete`.
    Complete,
    /// It has the condition `Failed`: Kubernetes' reason, and the end of the log.
    Failed(String),
}
