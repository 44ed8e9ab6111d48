//! The writes of a plan, as history.

use jiff::Timestamp;
use leadsman_runtime::Entry;

use super::Applied;
use crate::{Action, Plan};

pub(super) fn entry(data_set: &str, action: &Action) -> Entry {
    Entry::action(Timestamp::now(), data_set, action.code(), format!("{action}."))
}

/// Bookkeeping shows only where it fails.
pub(super) fn entries(data_set: &str, plan: &Plan, applied: &Applied) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (place, action) in plan.actions.iter().enumerate().take(applied.made + 1) {
        let entry = entry(data_set, action);
        let time = entry.time;
        match applied.error.as_ref().filter(|_| place == applied.made) {
            Some(error) => entries.push(entry.failed(error)),
            None => entries.extend(action.changes_the_cluster().then_some(entry)),
        }
        let reached = applied.milestones.iter().filter(|(after, _)| *after == place);
        entries.extend(reached.map(|(_, it)| Entry::action(time, data_set, it.code(), it)));
    }
    entries
}
