//! The nodes, divided by the value of one label.

use std::{cell::RefCell, rc::Rc, sync::Arc};

use rustc_hash::FxHashMap;

use crate::objects::{node::Node, query::Query};

pub(super) struct Domains<'a> {
    /// `None` for a node without the label.
    pub of_node: Vec<Option<usize>>,
    by_value: FxHashMap<&'a str, usize>,
    sizes: Vec<usize>,
    /// Whether no two nodes share a value, as with host names.
    pub is_per_node: bool,
}

/// Divides the nodes by each label that is asked for, once.
pub(super) struct NodeLabels<'a> {
    nodes: &'a [Arc<Node>],
    known: RefCell<FxHashMap<&'a str, Rc<Domains<'a>>>>,
}

impl<'a> NodeLabels<'a> {
    pub fn new(nodes: &'a [Arc<Node>]) -> Self {
        Self { nodes, known: RefCell::default() }
    }

    pub fn domains(&self, key: &'a str) -> Rc<Domains<'a>> {
        Rc::clone(self.known.borrow_mut().entry(key).or_insert_with(|| self.divide(key).into()))
    }

    /// Whether the queries ask for labels that this node has, and no other.
    pub fn admit_only(&self, queries: &'a [Query], node: usize) -> bool {
        let names_no_other = |(key, values): (&'a str, &[String])| {
            let domains = self.domains(key);
            let mut listed = values.iter().filter_map(|it| domains.by_value.get(it.as_str()));
            listed.all(|it| domains.sizes[*it] == 1 && domains.of_node[node] == Some(*it))
        };
        !queries.is_empty()
            && Query::any_admits(queries, &self.nodes[node])
            && queries.iter().all(|query| query.listed_values().any(names_no_other))
    }

    fn divide(&self, key: &str) -> Domains<'a> {
        let mut by_value = FxHashMap::default();
        let mut sizes = Vec::new();
        let domain_of = |node: &'a Arc<Node>| {
            let value = if key == Query::NODE_NAME { &node.name } else { node.labels.get(key)? };
            let domain = *by_value.entry(value.as_str()).or_insert(sizes.len());
            sizes.resize(sizes.len().max(domain + 1), 0);
            sizes[domain] += 1;
            Some(domain)
        };
        let of_node = self.nodes.iter().map(domain_of).collect();
        Domains { of_node, by_value, is_per_node: sizes.iter().all(|size| *size == 1), sizes }
    }
}
