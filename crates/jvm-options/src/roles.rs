//! A node's roles, as people write them.

/// Those of either product.
#[rustfmt::skip]
const BUILT_IN: [&str; 16] = [
    "cluster_manager", "data", "data_cold", "data_content", "data_frozen", "data_hot", "data_warm",
    "index", "ingest", "master", "ml", "remote_cluster_client", "search", "transform",
    "voting_only", "warm",
];

/// The value of `node.roles`, for [`Setup::roles`](crate::Setup::roles).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roles(Vec<String>);

/// A role that neither product has. Elasticsearch refuses it; OpenSearch takes any name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{role}` is not a built-in role; the nearest is `{nearest}`")]
pub struct UnknownRole {
    role: String,
    nearest: &'static str,
}

impl Roles {
    /// From `master,data`, or from a YAML list with its brackets and quotes.
    pub fn new(text: &str) -> Self {
        let names = text.split([',', ' ', '[', ']', '"', '\'']).filter(|name| !name.is_empty());
        Self(names.map(str::to_owned).collect())
    }

    /// Their names.
    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// The first that is probably misspelt.
    pub fn unknown(&self) -> Option<UnknownRole> {
        let role = self.0.iter().find(|role| !BUILT_IN.contains(&role.as_str()))?;
        let role: String = role.chars().take(100).collect();
        let likeness = |name: &str| strsim::jaro_winkler(&role.to_lowercase(), name);
        let nearest = BUILT_IN.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
        Some(UnknownRole { role, nearest })
    }
}
