//! The cluster as the planner sees it. Start from a type's default or constructor, and set its
//! fields.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use leadsman_control::Pause;

pub use crate::objects::{
    node::{Node, Resources, Taint},
    pod::{HostPort, Neighbours, Owner, Placement, Pod, PodState, Profile, Spread, Toleration},
    query::{Operator, PodQuery, Query},
    search::{Member, SearchCluster, SearchView, Shard},
    workload::{Volume, Workload, WorkloadId},
};
use crate::{
    config::{Rollout, RolloutLimits, Version},
    progress::Progress,
    requests::NodeRequests,
};

/// Everything that a rollout depends on, at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// The oldest API server's version if the API is ready, or else what it said.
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
    /// The name that tells this install's marks from those of others: its state namespace.
    pub install: String,
    /// What people asked with `skip` and `resume --node`.
    pub requests: NodeRequests,
    /// The bounds on all rollouts together.
    pub limits: RolloutLimits,
    /// What the other rollouts have stored, by name. No other rollout may store its progress
    /// between this reading and the storing of the plan.
    pub other_rollouts: BTreeMap<String, RolloutRecords>,
    /// Every Deployment and StatefulSet, sorted by ID.
    pub workloads: Vec<Arc<Workload>>,
    /// Every bound volume, by its claim's `NAMESPACE/NAME`.
    pub claims: HashMap<String, Volume>,
    /// For those of `jobs` whose container cannot start, the cause.
    pub stuck_jobs: BTreeMap<String, String>,
    /// The service accounts that the rollout names and that do not exist.
    pub missing_service_accounts: Vec<String>,
    /// Whether the executor's pod is known to start.
    pub executor_check: ExecutorCheck,
}

/// What is stored about one rollout.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RolloutRecords {
    /// Its progress.
    pub progress: Progress,
    /// The nodes that people told it to skip or retry.
    pub requests: NodeRequests,
}

/// The result of starting the executor's pod with a harmless command, before the first drain.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExecutorCheck {
    /// It started, or was not tried. Nodes may start.
    #[default]
    NoObjection,
    /// A Job of this name has to find out.
    Needed(String),
    /// The Job of this name is finding out.
    Running(String),
    /// It cannot start, for this cause.
    Failed(String),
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
            install: String::new(),
            requests: NodeRequests::default(),
            limits: RolloutLimits::default(),
            other_rollouts: BTreeMap::new(),
            workloads: Vec::new(),
            claims: HashMap::new(),
            stuck_jobs: BTreeMap::new(),
            missing_service_accounts: Vec::new(),
            executor_check: ExecutorCheck::default(),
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
    /// Whether it would allow no eviction even if all its pods were ready.
    pub never_allows: bool,
    /// Whether it would allow one eviction if it had two ready pods.
    pub allows_one_of_two: bool,
    /// Whether it now refuses the eviction of pods that are not ready, too.
    pub holds_unready_pods: bool,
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
