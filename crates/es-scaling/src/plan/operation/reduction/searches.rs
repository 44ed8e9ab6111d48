//! Scrolls and point-in-time searches on leaving nodes.
//!
//! A search context needs its node even after its shard has moved, but from then on the node no
//! longer counts it as open. So a node is known to have none only if it had none before the drain
//! and has opened none since.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    plan::members::{Member, joined},
    snapshot::Node,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Searches {
    /// How many contexts each leaving node had ever opened before the drain. It is `None` for a
    /// node on which some were still open.
    opened: BTreeMap<String, Option<u64>>,
    /// Since when the leaving nodes have held no shard, if one of them may have a context.
    pub emptied_at: Option<Timestamp>,
}

/// A node that has an open context, or does not say.
pub(super) fn first_in_use(leaving: &[Member]) -> Option<String> {
    joined(leaving).find(|node| opened_if_idle(node).is_none()).map(|node| node.name.clone())
}

fn opened_if_idle(node: &Node) -> Option<u64> {
    node.search_contexts.filter(|contexts| contexts.open == 0).map(|contexts| contexts.opened)
}

impl Searches {
    pub fn before_the_drain(leaving: &[Member]) -> Self {
        let opened = joined(leaving).map(|node| (node.name.clone(), opened_if_idle(node)));
        Self { opened: opened.collect(), emptied_at: None }
    }

    /// A drained node that may still have a context.
    pub fn first_in_doubt(&self, leaving: &[Member]) -> Option<String> {
        let is_in_doubt = |node: &&Node| {
            let before = self.opened.get(&node.name).copied().unwrap_or(Some(0));
            before.is_none() || opened_if_idle(node) != before
        };
        joined(leaving).find(is_in_doubt).map(|node| node.name.clone())
    }
}
