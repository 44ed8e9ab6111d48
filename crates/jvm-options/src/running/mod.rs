//! The audit of nodes that run.

mod drift;
mod node;
mod pending;
mod replies;

use std::fmt;

use self::node::Node;
use self::replies::NodeStats;
pub use self::replies::{NodesInfo, NodesStats};
use crate::finding::Fault;
use crate::{Code, Finding, Setup, TooLarge};

/// The JVMs of a cluster's nodes. No finding about them holds the value of a `-D` option.
#[derive(Clone)]
pub struct RunningCluster {
    name: Option<String>,
    /// By name.
    nodes: Vec<Node>,
    /// The names of those that did not tell their options.
    silent: Vec<String>,
    /// How many did not answer at all.
    failed: u64,
}

impl RunningCluster {
    /// Joins the two replies.
    pub fn new(info: &NodesInfo, stats: &NodesStats) -> Self {
        let mut cluster = Self {
            name: info.cluster_name.clone(),
            nodes: Vec::new(),
            silent: Vec::new(),
            failed: info.summary.failed,
        };
        for (id, node) in &info.nodes {
            let name = node.name.as_ref().unwrap_or(id);
            match Node::read(name, node, stats.nodes.get(id).unwrap_or(&NodeStats::default())) {
                Some(node) => cluster.nodes.push(node),
                None => cluster.silent.push(name.clone()),
            }
        }
        cluster.nodes.sort_by(|a, b| a.name.cmp(&b.name));
        cluster
    }

    /// The name that the cluster gives itself.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The names of the nodes that answered.
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.nodes
            .iter()
            .map(|node| node.name.as_str())
            .chain(self.silent.iter().map(String::as_str))
    }

    /// Settings that hurt, and nodes that differ from their peers, in the order of the nodes'
    /// names.
    pub fn audit(&self) -> Vec<Finding> {
        let unverified = |message: String| Fault::warning(Code::Unverified, message);
        let mut findings: Vec<_> = self
            .nodes
            .iter()
            .flat_map(|node| node.faults().map(|fault| fault.on_node(&node.name)))
            .collect();
        findings.extend(drift::findings(&self.nodes));
        let silent = unverified(
            "the node did not report its Java and its options, so it was not audited".into(),
        );
        findings.extend(self.silent.iter().map(|name| silent.clone().on_node(name)));
        if self.failed > 0 {
            findings.push(
                unverified(format!(
                    "{} of the nodes did not answer, and were not audited",
                    self.failed
                ))
                .among(&[]),
            );
        } else if self.node_names().next().is_none() {
            findings.push(
                unverified("the cluster listed no node, so none was audited".into()).among(&[]),
            );
        }
        findings.sort_by(|a, b| a.node.cmp(&b.node));
        findings
    }

    /// The nodes that run with other options than `setup` gives them, as after an edit that waits
    /// for a restart.
    ///
    /// Each node is resolved with its own release, Java, roles and memory. If `setup` names roles,
    /// only nodes with just those roles are compared.
    pub fn compare(&self, setup: &Setup) -> Result<Vec<Finding>, TooLarge> {
        let mut roles = setup.roles.clone();
        roles.sort();
        roles.dedup();
        let chosen: Vec<_> =
            self.nodes.iter().filter(|node| roles.is_empty() || node.roles == roles).collect();
        if chosen.is_empty() && !roles.is_empty() {
            let message = format!(
                "no node has just the roles {}, so none was compared with the files",
                roles.join(",")
            );
            return Ok(vec![Fault::warning(Code::Unverified, message).among(&[])]);
        }
        chosen.into_iter().filter_map(|node| pending::finding(node, setup).transpose()).collect()
    }
}

impl fmt::Debug for RunningCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RunningCluster").field(&self.node_names().collect::<Vec<_>>()).finish()
    }
}

/// A list for a sentence, cut short where nobody would read on.
fn listed(items: &[String]) -> String {
    const SHOWN: usize = 8;
    let more = items
        .len()
        .checked_sub(SHOWN)
        .filter(|more| *more > 0)
        .map(|more| format!("; and {more} more"));
    items[..items.len().min(SHOWN)].join("; ") + &more.unwrap_or_default()
}
