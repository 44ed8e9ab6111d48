use std::collections::BTreeMap;

use leadsman_control::Labels;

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
}

impl Node {
    pub(crate) fn zone(&self) -> Option<&str> {
        self.labels.get("topology.kubernetes.io/zone").map(String::as_str)
    }

    pub(crate) fn in_service(&self) -> bool {
        self.ready && !self.unschedulable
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

    pub(crate) fn covers(&self, request: &Self) -> bool {
        self.millicores >= request.millicores
            && self.memory >= request.memory
            && self.pods >= request.pods
            && request
                .other
                .iter()
                .all(|(name, amount)| self.other.get(name).unwrap_or(&0) >= amount)
    }

    /// Replaces each amount by `merge` of it and its counterpart.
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
