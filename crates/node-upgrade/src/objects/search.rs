use std::net::IpAddr;

use leadsman_control::{Claimant, Selector};

/// An Elasticsearch or OpenSearch cluster that runs as pods.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchCluster {
    /// Its name in the configuration.
    pub name: String,
    /// The namespace of its pods.
    pub namespace: String,
    /// All of its pods, masters too.
    pub selector: Selector,
    /// Who holds its disruption lock.
    pub budget_holder: Option<Claimant>,
    /// What it says of itself, or why that is unknown.
    pub view: Result<SearchView, String>,
}

impl SearchCluster {
    /// A cluster that has not been asked yet.
    pub fn new(name: impl Into<String>, namespace: impl Into<String>, selector: Selector) -> Self {
        let view = Err("it was not asked".into());
        Self { name: name.into(), namespace: namespace.into(), selector, budget_holder: None, view }
    }

    /// What identifies it whatever its name.
    pub(crate) fn pods_key(&self) -> String {
        format!("{}/{}", self.namespace, self.selector)
    }
}

/// The nodes and shards that a search cluster reports.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchView {
    /// Whether its health is green.
    pub green: bool,
    /// The nodes that have joined.
    pub members: Vec<Member>,
    /// Its shards.
    pub shards: Vec<Shard>,
}

/// A node of a search cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Its name, usually its pod's.
    pub name: String,
    /// The address that it publishes.
    pub address: Option<IpAddr>,
    /// Whether it can be elected master.
    pub master_eligible: bool,
}

/// A shard and its working copies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shard {
    /// Its index and number, such as `products[3]`.
    pub name: String,
    /// The members that hold a started copy, by their positions in [`SearchView::members`].
    pub copies: Vec<usize>,
    /// The members to which one of those copies is relocating, likewise by position.
    pub relocating_to: Vec<usize>,
}
