use std::collections::BTreeMap;

use leadsman_control::Labels;

pub(crate) const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
pub(crate) const MASTER: &str = "node-role.kubernetes.io/master";
pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";
/// The labels of nodes that run an API server or etcd. RKE spells one without the hyphen.
pub(crate) const CONTROL_PLANE_ROLES: [&str; 4] =
    [CONTROL_PLANE, MASTER, "node-role.kubernetes.io/etcd", "node-role.kubernetes.io/controlplane"];
/// The taints with which Karpenter and cluster-autoscaler announce that they will remove a node.
const REMOVAL_TAINTS: [&str; 3] =
    ["karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"];

pub(crate) fn has_control_plane_role(labels: &Labels) -> bool {
    let mut roles = labels.keys().filter(|key| key.starts_with("node-role."));
    roles.any(|role| CONTROL_PLANE_ROLES.contains(&role.as_str()))
}

/// A Kubernetes node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// Its name.
    pub name: String,
    /// The version of the object, which is the precondition of every edit.
    pub resource_version: String,
    /// Its labels.
    pub labels: Labels,
    /// Its annotations. Those that no [`NodeEdit`](crate::NodeEdit) writes may be left out.
    pub annotations: BTreeMap<String, String>,
    /// Its internal address.
    pub address: String,
    /// Whether its condition `Ready` is true.
    pub ready: bool,
    /// Whether it is cordoned.
    pub unschedulable: bool,
    /// Its taints that keep pods away.
    pub taints: Vec<Taint>,
    /// What it has for pods.
    pub allocatable: Resources,
    /// The kubelet's version, as reported.
    pub kubelet_version: String,
    /// The runtime and its version, such as `containerd://2.1.4`.
    pub container_runtime: String,
    /// The ID that changes with each boot of its machine.
    pub boot_id: String,
    /// The names in its `status.volumesAttached`.
    pub attached_volumes: Vec<String>,
    /// Its taints `upgrade-pending.leadsman/ROLLOUT`: the install, by the rollout's name.
    pub pending_taints: BTreeMap<String, String>,
}

impl Node {
    pub(crate) fn zone(&self) -> Option<&str> {
        self.labels.get("topology.kubernetes.io/zone").map(String::as_str)
    }

    pub(crate) fn in_service(&self) -> bool {
        self.ready && !self.unschedulable && self.removal_taint().is_none()
    }

    pub(crate) fn removal_taint(&self) -> Option<&str> {
        self.taints.iter().map(|taint| taint.key.as_str()).find(|key| REMOVAL_TAINTS.contains(key))
    }
}

/// A taint with the effect `NoSchedule` or `NoExecute`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Taint {
    /// Its key.
    pub key: String,
    /// Its value, often empty.
    pub value: String,
    /// Its effect.
    pub effect: String,
}

/// What a node offers or a pod requests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Resources {
    /// CPU, in thousandths of a core.
    pub millicores: u64,
    /// Memory, in bytes.
    pub memory: u64,
    /// Places for pods. A pod takes 1.
    pub pods: u64,
    /// Everything else by name, such as GPUs.
    pub other: BTreeMap<String, u64>,
}

impl Resources {
    /// CPU, memory and places for pods.
    pub fn new(millicores: u64, memory: u64, pods: u64) -> Self {
        Self { millicores, memory, pods, other: BTreeMap::new() }
    }

    /// Replaces each amount by `merge` of it and its counterpart.
    #[cfg(feature = "adapter")]
    pub(crate) fn combine(&mut self, with: &Self, merge: impl Fn(u64, u64) -> u64) {
        self.millicores = merge(self.millicores, with.millicores);
        self.memory = merge(self.memory, with.memory);
        self.pods = merge(self.pods, with.pods);
        for (name, amount) in &with.other {
            let own = self.other.entry(name.clone()).or_default();
            *own = merge(*own, *amount);
        }
    }
}
