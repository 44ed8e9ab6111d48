//! What people ask of one data set: an approval, and a floor on its nodes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Nodes;

/// What `leadsman approve` and `leadsman scale` have asked of a data set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Requests {
    approved: Option<PendingResize>,
    floor: Option<Floor>,
}

/// The fewest nodes that a person wants, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Floor {
    pub nodes: Nodes,
    pub until: Timestamp,
}

/// A resize that waits for approval. Advice that changes and comes back is another one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PendingResize {
    /// The nodes that it leads to.
    pub nodes: Nodes,
    /// Every change that it makes, in words.
    pub changes: String,
    /// Since when it has been advised without a break.
    pub since: Timestamp,
}

impl Requests {
    /// Lets this one resize go ahead.
    pub fn approve(&mut self, resize: &PendingResize) {
        self.approved = Some(resize.clone());
    }

    /// Keeps at least `nodes` until then, in place of any earlier floor.
    pub fn set_floor(&mut self, nodes: Nodes, until: Timestamp) {
        self.floor = Some(Floor { nodes, until });
    }

    /// Ends the floor, and says whether one was in force.
    pub fn clear_floor(&mut self, now: Timestamp) -> bool {
        self.floor.take().is_some_and(|floor| now < floor.until)
    }

    pub(crate) fn approves(&self, resize: &PendingResize) -> bool {
        self.approved.as_ref() == Some(resize)
    }

    pub(crate) fn floor(&self, now: Timestamp) -> Option<Floor> {
        self.floor.filter(|floor| now < floor.until)
    }
}
