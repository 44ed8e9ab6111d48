use serde::de::DeserializeOwned;

/// The reply to one `GET`.
pub trait Reply: DeserializeOwned {
    /// The path to ask for.
    const PATH: &str;
    /// The query, which keeps the reply to the fields that are read.
    const QUERY: &[(&str, &str)];
}

/// A reply that is valid JSON, but cannot be true of a cluster.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadReply(String);

impl BadReply {
    pub(super) fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}
