//! What was made of a plan, as history.

use jiff::Timestamp;
use leadsman_es_scaling::{Plan, adapter::Applied};

use super::view::changes_the_cluster;
use crate::history::Entry;

/// Bookkeeping shows only where it fails.
pub(super) fn history(data_set: &str, plan: &Plan, applied: &Applied) -> Vec<Entry> {
    let now = Timestamp::now();
    let mut entries = Vec::new();
    for (place, action) in plan.actions.iter().enumerate().take(applied.made + 1) {
        let entry = Entry::action(now, data_set, action.code(), format!("{action}."));
        match applied.error.as_ref().filter(|_| place == applied.made) {
            Some(error) => entries.push(entry.failed(error)),
            None => entries.extend(changes_the_cluster(action).then_some(entry)),
        }
        let reached = applied.milestones.iter().filter(|(after, _)| *after == place);
        entries.extend(
            reached.map(|(_, milestone)| Entry::action(now, data_set, milestone.code(), milestone)),
        );
    }
    entries
}
