//! The nodes or shards that a successful reply says are missing from it.

use crate::{endpoint::Endpoint, json::Json};

/// Deeper than servers nest their causes.
const MAX_CAUSES: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Failed {
    pub(crate) parts: Parts,
    pub(crate) count: u64,
    /// Why the first of them failed.
    pub(crate) cause: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Parts {
    Nodes,
    Shards,
}

impl Parts {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Nodes => "nodes",
            Self::Shards => "shards",
        }
    }
}

impl Failed {
    /// `None` if the reply does not say.
    pub(super) fn read(endpoint: &Endpoint, reply: Json<'_>) -> Option<Self> {
        let (parts, summary) = match endpoint {
            Endpoint::Nodes => (Parts::Nodes, reply.get("_nodes")),
            Endpoint::Indices | Endpoint::Shards | Endpoint::DataStreams => {
                (Parts::Shards, reply.get("_shards"))
            }
            Endpoint::Tasks => {
                let failures = reply.get("node_failures").items();
                let cause = failures.first().and_then(|first| cause(*first));
                return Some(Self { parts: Parts::Nodes, count: failures.len() as u64, cause });
            }
            _ => return None,
        };
        let cause = summary.get("failures").items().first().and_then(|first| cause(*first));
        Some(Self { parts, count: summary.get("failed").read()?, cause })
    }
}

/// The node or index, and the innermost exception, which says what happened.
fn cause(failure: Json<'_>) -> Option<String> {
    let mut innermost = failure;
    // A shard's failure has an exception where a node's has its text.
    if failure.get("reason").text().is_none() && !failure.get("reason").is_absent() {
        innermost = failure.get("reason");
    }
    for _ in 0..MAX_CAUSES {
        if !innermost.get("caused_by").is_absent() {
            innermost = innermost.get("caused_by");
        }
    }
    let place = ["node_id", "index"].iter().find_map(|key| failure.get(key).text());
    let words = [place, innermost.get("type").text(), innermost.get("reason").text()];
    let words: Vec<_> = words.into_iter().flatten().collect();
    (!words.is_empty()).then(|| words.join(": "))
}
