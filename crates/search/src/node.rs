use std::collections::BTreeMap;

use jiff::Timestamp;

/// A node that has joined its cluster.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// `node.name`. In a StatefulSet it is the pod's name, with or without a domain.
    pub name: String,
    /// Whether it has a data role.
    pub holds_data: bool,
    /// Whether it votes in the election of a master.
    pub master_eligible: bool,
    /// Its roles, for data tiers.
    pub roles: Vec<String>,
    /// Custom attributes, and `_id`, `_ip` and `_host`.
    pub attributes: BTreeMap<String, String>,
    /// Its data disk, if known.
    pub disk: Option<Disk>,
    /// `process.cpu.percent`, if known.
    pub cpu: Option<CpuFigure>,
    /// When its JVM started, if known.
    pub started: Option<Timestamp>,
    /// Its scrolls and point-in-time searches, if known.
    pub search_contexts: Option<SearchContexts>,
    /// The disk in use that no shard of known size accounts for, once sizes have been read.
    pub unexplained_bytes: Option<u64>,
    /// Whether it reports a container with no CPU limit, where `cpu` is a share of the machine.
    pub lacks_cpu_limit: bool,
}

/// A node's data disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Disk {
    /// Its size.
    pub total_bytes: u64,
    /// What the node can still write.
    pub available_bytes: u64,
}

/// One reading of CPU use.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CpuFigure {
    /// It may pass 100, where a pod uses more than it requests.
    pub percent: f64,
    /// When it was measured.
    pub at: Timestamp,
}

/// The scrolls and point-in-time searches on a node, each counted once for every shard there.
///
/// A context outlives its shard's move to another node, and still needs the node that it was opened
/// on. From then on it is missing from `open`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchContexts {
    /// Those that are open on the node's present shards. Elasticsearch does not tell a point in
    /// time from an ordinary search under way, so there this counts both.
    pub open: u64,
    /// Those opened since the node started. Elasticsearch counts only scrolls.
    pub opened: u64,
}

impl Node {
    /// A data node that is not master-eligible and has never served a scroll. Nothing else is
    /// known.
    pub fn data(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            holds_data: true,
            roles: vec!["data".to_owned()],
            search_contexts: Some(SearchContexts::default()),
            ..Self::default()
        }
    }

    /// Whether it is an OpenSearch search node, which holds search replicas and nothing else.
    pub fn is_search_node(&self) -> bool {
        self.roles == ["search"]
    }

    /// What an allocation filter on `key` is compared with.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        match key {
            "_name" | "name" => Some(&self.name),
            "_host_ip" | "_publish_ip" => self.attribute("_ip"),
            _ => self.attributes.get(key).map(String::as_str),
        }
    }
}

impl Disk {
    /// A disk of `total_bytes`, of which `available_bytes` are free.
    pub fn new(total_bytes: u64, available_bytes: u64) -> Self {
        Self { total_bytes, available_bytes: available_bytes.min(total_bytes) }
    }

    /// How full it would be with `more_bytes` on it.
    pub fn used_percent_with(self, more_bytes: u64) -> f64 {
        let used = self.total_bytes.saturating_sub(self.available_bytes).saturating_add(more_bytes);
        100.0 * used as f64 / self.total_bytes.max(1) as f64
    }
}

impl CpuFigure {
    /// A reading taken at `at`.
    pub fn new(percent: f64, at: Timestamp) -> Self {
        Self { percent, at }
    }
}
