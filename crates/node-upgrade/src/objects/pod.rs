use std::{fmt, sync::Arc};

use jiff::Timestamp;
use leadsman_control::Labels;
use serde::{Deserialize, Serialize};

use super::{
    node::{Node, Resources, Taint},
    query::{PodQuery, Query},
    workload::WorkloadId,
};

/// A Kubernetes pod.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pod {
    /// Its name.
    pub name: String,
    /// Its UID, which is the precondition of its eviction.
    pub uid: String,
    /// The node that it is bound to.
    pub node: Option<String>,
    /// Its address, by which a search node with another name is recognised.
    pub address: Option<std::net::IpAddr>,
    /// How far it has come.
    pub state: PodState,
    /// When it was created.
    pub created: Timestamp,
    /// Its volume claims, each as `NAMESPACE/NAME`.
    pub claims: Vec<String>,
    /// When one of its containers last crashed, if that keeps happening.
    pub last_crash: Option<Timestamp>,
    /// What it has in common with the other replicas. Planning is faster when they share one.
    pub profile: Arc<Profile>,
}

impl Pod {
    /// Its workload as `KIND NAMESPACE/NAME`, or the pod itself if it has none.
    pub(crate) fn owner_key(&self) -> String {
        self.profile.workload.as_ref().map_or_else(|| format!("Pod {self}"), ToString::to_string)
    }

    /// Whether a drain evicts it and lets its replacement stay.
    pub(crate) fn is_evicted_once(&self) -> bool {
        self.profile.owner == Owner::Controller && self.profile.ignores_cordon()
    }
}

/// Its `NAMESPACE/NAME`.
impl fmt::Display for Pod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.profile.namespace, self.name)
    }
}

/// How far a pod has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PodState {
    /// Its containers have not started.
    #[default]
    Pending,
    /// It runs, and is not ready.
    Unready,
    /// It is ready.
    Ready,
    /// It is being deleted.
    Terminating,
    /// It has succeeded or failed.
    Finished,
}

/// What the replicas of one workload have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Profile {
    /// Their namespace.
    pub namespace: String,
    /// Their labels.
    pub labels: Labels,
    /// What would replace them.
    pub owner: Owner,
    /// Whether they have an `emptyDir` volume.
    pub empty_dir: bool,
    /// What the scheduler sets aside for each.
    pub requests: Resources,
    /// The nodes that may take them.
    pub placement: Placement,
    /// Their required pod affinity.
    pub near: Vec<Neighbours>,
    /// Their required pod anti-affinity.
    pub apart: Vec<Neighbours>,
    /// Their topology spread constraints that the scheduler must keep.
    pub spread: Vec<Spread>,
    /// The ports that each takes on its node.
    pub host_ports: Vec<HostPort>,
    /// The object that keeps them running.
    pub workload: Option<WorkloadId>,
    /// Whether their template sets `nodeName`, so that they bypass the scheduler.
    pub names_its_node: bool,
    /// Whether an annotation asks autoscalers not to evict them.
    pub do_not_disrupt: bool,
}

impl Profile {
    /// Whether a replacement can land on a cordoned node.
    pub(crate) fn ignores_cordon(&self) -> bool {
        self.names_its_node
            || self.placement.tolerations.iter().any(|toleration| {
                toleration.covers("node.kubernetes.io/unschedulable", "", "NoSchedule")
            })
    }

    pub(crate) fn is_job(&self) -> bool {
        self.workload.as_ref().is_some_and(|workload| workload.kind == "Job")
    }
}

/// A topology spread constraint with `whenUnsatisfiable: DoNotSchedule`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Spread {
    /// The pods that are counted, and the node label that divides them into domains.
    pub among: Neighbours,
    /// Its `maxSkew`.
    pub max_skew: u32,
    /// Its `minDomains`, or 0.
    pub min_domains: u32,
    /// Whether `nodeAffinityPolicy` is `Ignore`.
    pub ignores_node_affinity: bool,
    /// Whether `nodeTaintsPolicy` is `Honor`. If not, a cordoned node still counts as a domain.
    pub honors_taints: bool,
}

/// A container's `hostPort`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct HostPort {
    /// The port.
    pub port: u16,
    /// `TCP`, `UDP` or `SCTP`.
    pub protocol: String,
    /// Its `hostIP`. Every address if empty.
    pub address: String,
}

impl HostPort {
    pub(crate) fn clashes_with(&self, other: &Self) -> bool {
        self.port == other.port
            && self.protocol == other.protocol
            && (self.address.is_empty()
                || other.address.is_empty()
                || self.address == other.address)
    }
}

/// What looks after a pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Owner {
    /// Nothing, so an eviction would be its end.
    #[default]
    Nobody,
    /// A controller that replaces it on another node.
    Controller,
    /// A DaemonSet.
    DaemonSet,
    /// The kubelet, from a static manifest.
    Kubelet,
    /// A rollout's executor or test, which a drain waits for and never evicts.
    Rollout,
}

/// A pod's node selector, required node affinity and tolerations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Placement {
    /// A node must match one of these, if there are any.
    pub any_of: Vec<Query>,
    /// The taints that it tolerates.
    pub tolerations: Vec<Toleration>,
}

impl Placement {
    pub(crate) fn admits(&self, node: &Node) -> bool {
        Query::any_admits(&self.any_of, node) && self.tolerates(node)
    }

    pub(crate) fn tolerates(&self, node: &Node) -> bool {
        node.taints.iter().all(|Taint { key, value, effect }| {
            self.tolerations.iter().any(|toleration| toleration.covers(key, value, effect))
        })
    }
}

/// A term of pod affinity or anti-affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Neighbours {
    /// The other pods.
    pub pods: PodQuery,
    /// The node label whose value says what counts as the same place.
    pub topology_key: String,
}

/// A toleration, as in a pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Toleration {
    /// The taint's key. Any if empty.
    pub key: String,
    /// `Exists`, or by default `Equal`.
    pub operator: String,
    /// The taint's value, for `Equal`.
    pub value: String,
    /// The taint's effect. Any if empty.
    pub effect: String,
    /// How long the pod may stay after a `NoExecute` taint appears.
    pub toleration_seconds: Option<i64>,
}

impl Toleration {
    pub(crate) fn of(key: &str) -> Self {
        Self { key: key.to_owned(), operator: "Exists".into(), ..Self::default() }
    }

    pub(crate) fn is_valid(&self) -> bool {
        ["", "Equal", "Exists"].contains(&self.operator.as_str())
            && ["", "NoSchedule", "PreferNoSchedule", "NoExecute"].contains(&self.effect.as_str())
    }

    fn covers(&self, key: &str, value: &str, effect: &str) -> bool {
        (self.key.is_empty() || self.key == key)
            && (self.effect.is_empty() || self.effect == effect)
            && (self.operator == "Exists" || self.value == value)
    }
}
