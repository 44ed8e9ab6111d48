//! Who each node is: the labels of its series, and its roles.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use super::node::{INDEXING_PRESSURE, WITH_ROLES};
use crate::json::Json;
use crate::table::{Columns, Table};
use crate::text::{Family, Labels, SeriesWriter};

const MAX_NODES: usize = 10_000;
pub const NO_NODE: &str = "it lists no node; does the node selector match any?";
const ROLES: Family = Family::gauge("nodes_roles", "1 if the node has the role.");
/// Every node has a series for each of these, and for any other role that it holds.
const USUAL_ROLES: [&str; 12] = [
    "client",
    "data",
    "data_cold",
    "data_content",
    "data_frozen",
    "data_hot",
    "data_warm",
    "ingest",
    "master",
    "ml",
    "remote_cluster_client",
    "transform",
];

struct Node<'a> {
    id: Cow<'a, str>,
    host: Cow<'a, str>,
    name: Cow<'a, str>,
    roles: BTreeSet<Cow<'a, str>>,
    stats: Json<'a>,
    /// The members of `stats`.
    groups: Vec<(Cow<'a, str>, Json<'a>)>,
}

impl<'a> Node<'a> {
    fn read((id, stats): (Cow<'a, str>, Json<'a>)) -> Self {
        let groups = stats.entries();
        let field = |name| groups.iter().find(|(key, _)| key == name).map(|(_, value)| *value);
        let text = |name| field(name).and_then(Json::text).unwrap_or_default();
        let listed = field("roles").map(Json::items).unwrap_or_default();
        let mut roles: BTreeSet<_> = listed.into_iter().filter_map(Json::text).collect();
        if roles.contains("cluster_manager") {
            roles.insert("master".into());
        }
        if field("http").is_some_and(|http| !http.is_absent()) {
            roles.insert("client".into());
        }
        Node { id, host: text("host"), name: text("name"), roles, stats, groups }
    }

    fn with_roles(&self, mut labels: Labels) -> Labels {
        let holds_data = self.roles.iter().any(|role| role == "data" || role.starts_with("data_"));
        labels.set("es_data_node", &holds_data.to_string());
        for (label, role) in [
            ("es_master_node", "master"),
            ("es_ingest_node", "ingest"),
            ("es_client_node", "client"),
        ] {
            labels.set(label, &self.roles.contains(role).to_string());
        }
        labels
    }

    fn role_series(&self, labels: &Labels) -> Vec<(String, f64)> {
        let labels = labels.with("node", &self.id);
        let all: BTreeSet<&str> =
            self.roles.iter().map(|role| &**role).chain(USUAL_ROLES).collect();
        all.into_iter()
            .map(|role| (labels.with("role", role).text(), self.roles.contains(role).into()))
            .collect()
    }
}

/// The fields of `/_nodes/stats` that are read.
pub fn fields() -> impl Iterator<Item = String> {
    let identity = ["host", "name", "roles", "http.current_open"].map(String::from);
    let stats = WITH_ROLES.iter().chain([&INDEXING_PRESSURE]).flat_map(Table::fields);
    identity.into_iter().chain(stats).map(|field| format!("nodes.*.{field}"))
}

pub fn families() -> impl Iterator<Item = Family> {
    WITH_ROLES.iter().chain([&INDEXING_PRESSURE]).flat_map(Table::families).chain([ROLES])
}

pub fn write(reply: Json<'_>, cluster: &Labels, out: &mut SeriesWriter) -> Result<(), String> {
    let listed = reply.get("nodes").entries();
    if listed.len() > MAX_NODES {
        return Err("it has more than the limit of 10000 nodes".to_owned());
    }
    let nodes: Vec<_> = listed.into_iter().map(Node::read).collect();
    if nodes.is_empty() {
        return Err(NO_NODE.to_owned());
    }
    let mut namesakes = HashMap::new();
    for node in &nodes {
        *namesakes.entry((&node.host, &node.name)).or_insert(0) += 1;
    }
    let label = |node: &Node<'_>| {
        let labels = cluster.with("host", &node.host).with("name", &node.name);
        if namesakes[&(&node.host, &node.name)] > 1 {
            labels.with("node", &node.id)
        } else {
            labels
        }
    };

    out.write(ROLES, nodes.iter().flat_map(|node| node.role_series(&label(node))));
    let plain: Vec<_> = nodes.iter().map(label).collect();
    let with_roles: Vec<_> = nodes.iter().map(|node| node.with_roles(label(node))).collect();
    let tables = WITH_ROLES.iter().map(|table| (table, &with_roles));
    for (table, labels) in tables.chain([(&INDEXING_PRESSURE, &plain)]) {
        let mut columns = Columns::new(table);
        for (node, labels) in nodes.iter().zip(labels) {
            columns.add_object(labels, node.stats, &node.groups)?;
        }
        columns.write(out);
    }
    Ok(())
}
