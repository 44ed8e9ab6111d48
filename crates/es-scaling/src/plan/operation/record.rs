//! An operation as it is stored, in either format.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use super::{Change, GroupChange, Operation, Work};
use crate::{Failure, ResizeThrough};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Record {
    started: Timestamp,
    cluster: String,
    reason: String,
    explanation: String,
    replicas: BTreeMap<String, Change>,
    main_index: Option<String>,
    failure: Option<Failure>,
    work: Work,
    #[serde(default)]
    through: ResizeThrough,
    #[serde(default)]
    groups: Vec<GroupChange>,
    // Format 1 had one StatefulSet, in these three fields.
    stateful_set: Option<String>,
    nodes: Option<Change>,
    generation: Option<i64>,
}

impl TryFrom<Record> for Operation {
    type Error = &'static str;

    fn try_from(record: Record) -> Result<Self, Self::Error> {
        let groups = match (record.stateful_set, record.nodes, record.generation) {
            (Some(stateful_set), Some(nodes), Some(generation)) if record.groups.is_empty() => {
                vec![GroupChange { stateful_set, nodes, generation }]
            }
            (None, None, None) if !record.groups.is_empty() => record.groups,
            _ => return Err("the resize does not name its StatefulSets and their sizes"),
        };
        Ok(Self {
            started: record.started,
            cluster: record.cluster,
            through: record.through,
            groups,
            reason: record.reason,
            explanation: record.explanation,
            replicas: record.replicas,
            main_index: record.main_index,
            failure: record.failure,
            work: record.work,
        })
    }
}
