//! What the planner knows of the world.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    net::IpAddr,
    sync::Arc,
};

use jiff::Timestamp;
use leadsman_control::{Labels, Period};

use crate::{Backend, Record, Route, Service, UnreadableRecord};

/// The cluster at one moment. Values are shared, so that making one from watch caches copies
/// little.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Snapshot {
    /// The labels of each namespace.
    pub namespaces: HashMap<String, Arc<Labels>>,
    /// All Deployments and StatefulSets: one that no rule selects may still share a Service with
    /// one that is.
    pub workloads: Vec<Arc<Workload>>,
    /// The CronJobs, each of size 0 if it is suspended and 1 if not.
    pub cron_jobs: Vec<Arc<Workload>>,
    /// Their pods.
    pub pods: Vec<Arc<Pod>>,
    /// The Services that select pods.
    pub services: Vec<Arc<Service>>,
    /// Where Ingresses send requests.
    pub backends: Vec<Arc<Backend>>,
    /// Leadsman's EndpointSlices.
    pub routes: Vec<Arc<Route>>,
    /// The Services, by namespace and name, whose own EndpointSlices list no ready pod.
    pub unserved: HashSet<(String, String)>,
    /// The name of the autoscaler that holds a workload above zero.
    pub autoscalers: HashMap<AppId, String>,
    /// The workloads whose autoscaler acts at zero too, as KEDA does.
    pub autoscaled_from_zero: HashSet<AppId>,
    /// The controller of each IngressClass. The default class is also under the empty name.
    pub ingress_controllers: HashMap<String, String>,
    /// This install's state namespace. Without it, every sleeper counts as this install's.
    pub install: Option<String>,
    /// What the rules' sources say. An application that is missing here is unknown.
    pub activity: HashMap<AppId, Activity>,
    /// The CPU use of each application's busiest pod, where all of its pods have been measured.
    pub millicores: HashMap<AppId, u64>,
    /// Where the cluster reaches the waker. Without it no route is planned, and so no sleep that
    /// needs one.
    pub waker: Option<IpAddr>,
}

/// The kinds of workload that can sleep.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::IntoStaticStr,
)]
#[non_exhaustive]
pub enum Kind {
    /// A Deployment.
    Deployment,
    /// A StatefulSet.
    StatefulSet,
    /// A CronJob. It sleeps only with a group, by being suspended.
    CronJob,
}

/// Names an application. Clones share their text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct AppId {
    /// Its namespace.
    pub namespace: Arc<str>,
    /// Its workload's name.
    pub name: Arc<str>,
    /// Its workload's kind.
    pub kind: Kind,
}

/// A Deployment, StatefulSet or CronJob.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Workload {
    /// Which one.
    pub id: AppId,
    /// Its `uid`, for Events.
    pub uid: String,
    /// Its `resourceVersion`: the precondition of a write.
    pub version: String,
    /// Its own labels, which rules select.
    pub labels: Labels,
    /// Its pods' labels, which Services select.
    pub pod_labels: Labels,
    /// The size that it is set to.
    pub replicas: u32,
    /// What each pod reserves.
    pub requests: Requests,
    /// What Leadsman last did to it.
    pub record: Result<Option<Record>, UnreadableRecord>,
    /// Its `leadsman/keep-awake` annotation.
    pub keep_awake: KeepAwake,
    /// Scaling it down deletes its volumes.
    pub loses_volumes: bool,
    /// The install that made its record. The first release did not say.
    pub install: Option<String>,
    /// Its `leadsman/idle-after` annotation.
    pub idle_after: Option<Period>,
    /// The kind and name of the resource that controls it, unless it has opted in.
    pub operator: Option<String>,
    /// A hash of its pod template.
    pub template: u64,
    /// That hash when it was put to sleep.
    pub template_at_sleep: Option<u64>,
    /// `managedFields` has Leadsman as a manager of its size, which makes server-side apply fail.
    pub size_is_managed: bool,
    /// It is a CronJob, and one of its Jobs runs.
    pub has_active_job: bool,
    /// What is wrong with its `leadsman/` annotations.
    pub annotation_problems: Vec<String>,
}

/// CPU and memory that pods reserve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requests {
    /// Thousandths of a core.
    pub millicores: u64,
    /// Bytes of memory.
    pub bytes: u64,
}

/// What an application's owner has asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeepAwake {
    /// Nothing.
    #[default]
    No,
    /// That it stay awake until then.
    Until(Timestamp),
    /// That it stay awake.
    Always,
}

/// One pod of an application.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pod {
    /// Whose it is.
    pub app: AppId,
    /// Its name.
    pub name: String,
    /// When it was made.
    pub created: Timestamp,
    /// Its IP, once it has one.
    pub address: Option<IpAddr>,
    /// Its named container ports.
    pub ports: Vec<(String, u16)>,
    /// Since when it is ready, if it is.
    pub ready_since: Option<Timestamp>,
    /// It is not ready now, but has been.
    pub was_ready: bool,
    /// It is being deleted.
    pub leaving: bool,
    /// What keeps it from starting.
    pub trouble: Option<Trouble>,
    /// Its node.
    pub node: Option<String>,
    /// Its containers' names.
    pub containers: Vec<String>,
    /// It shares its node's address.
    pub host_network: bool,
    /// The seconds between runs of each of its probes that use the network.
    pub probe_periods: Vec<u32>,
    /// When it ended, if it is a finished pod of a Job. It then counts as leaving.
    pub finished: Option<Timestamp>,
    /// The load balancer that has it as a direct target, going by its readiness gates.
    pub load_balancer: Option<&'static str>,
}

/// Why a pod does not start, in words fit for a visitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Trouble {
    /// No node has room.
    #[strum(to_string = "there is no room for it in the cluster")]
    Unschedulable,
    /// Its image cannot be pulled.
    #[strum(to_string = "its software could not be downloaded")]
    Image,
    /// A Secret or ConfigMap is missing, or its container cannot be made.
    #[strum(to_string = "part of its configuration is missing or wrong")]
    Configuration,
    /// It exits again and again.
    #[strum(to_string = "it stops again each time it is started")]
    Crashing,
}

impl Trouble {
    /// The same in the words of `kubectl get pods`.
    pub(crate) fn for_operators(self) -> &'static str {
        match self {
            Self::Unschedulable => "a pod fits on no node (Unschedulable)",
            Self::Image => "a pod's image cannot be pulled (ImagePullBackOff)",
            Self::Configuration => "a container cannot be created; a Secret may be missing",
            Self::Crashing => "a container keeps exiting (CrashLoopBackOff)",
        }
    }
}

/// What a source says of an application's requests.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// None for this long.
    Quiet(Period),
    /// Not known, for this reason.
    Unknown(String),
}

impl AppId {
    /// The workload of this kind and name.
    pub fn new(namespace: &str, kind: Kind, name: &str) -> Self {
        Self { namespace: namespace.into(), kind, name: name.into() }
    }
}

impl fmt::Display for AppId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

impl Workload {
    /// A workload of this size whose pods have these labels.
    pub fn new(id: AppId, replicas: u32, pod_labels: Labels) -> Self {
        Self {
            id,
            uid: String::new(),
            version: String::new(),
            labels: Labels::new(),
            pod_labels,
            replicas,
            requests: Requests::default(),
            record: Ok(None),
            keep_awake: KeepAwake::No,
            loses_volumes: false,
            install: None,
            idle_after: None,
            operator: None,
            template: 0,
            template_at_sleep: None,
            size_is_managed: false,
            has_active_job: false,
            annotation_problems: Vec::new(),
        }
    }
}

impl Requests {
    /// So much CPU and memory.
    pub fn new(millicores: u64, bytes: u64) -> Self {
        Self { millicores, bytes }
    }

    /// What so many pods reserve.
    #[must_use]
    pub fn times(self, pods: u32) -> Self {
        Self::new(
            self.millicores.saturating_mul(pods.into()),
            self.bytes.saturating_mul(pods.into()),
        )
    }
}

impl KeepAwake {
    /// The annotation's key.
    pub const ANNOTATION: &str = "leadsman/keep-awake";

    /// Reads `true`, `false` or a time. Whoever wrote anything else most likely wants it awake.
    pub fn decode(text: &str) -> Self {
        match text.trim() {
            text if text.eq_ignore_ascii_case("false") => Self::No,
            text => text.parse().map_or(Self::Always, Self::Until),
        }
    }

    pub(crate) fn holds(self, now: Timestamp) -> bool {
        self == Self::Always || matches!(self, Self::Until(end) if now < end)
    }
}

impl Pod {
    /// A pod that has just been made.
    pub fn new(app: AppId, name: impl Into<String>, created: Timestamp) -> Self {
        Self {
            app,
            name: name.into(),
            created,
            address: None,
            ports: Vec::new(),
            ready_since: None,
            was_ready: false,
            leaving: false,
            trouble: None,
            node: None,
            containers: Vec::new(),
            host_network: false,
            probe_periods: Vec::new(),
            finished: None,
            load_balancer: None,
        }
    }

    /// Whether it takes requests.
    pub fn is_ready(&self) -> bool {
        self.ready_since.is_some() && !self.leaving
    }

    /// Whether it could have answered a request lately.
    pub(crate) fn has_served(&self) -> bool {
        (self.ready_since.is_some() || self.was_ready) && !self.leaving
    }
}

impl Activity {
    /// The time since the last hit, if it is known.
    pub fn quiet(&self) -> Option<Period> {
        match self {
            Self::Quiet(period) => Some(*period),
            Self::Unknown(_) => None,
        }
    }
}
