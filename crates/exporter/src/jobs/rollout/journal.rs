//! What is new since the last look, for the history.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use leadsman_node_upgrade::{Phase, Step};

use super::view::RolloutRow;
use crate::{history::Entry, jobs::Report, recommendations::Rows};

#[derive(Default)]
pub(super) struct Journal {
    last: HashMap<String, Standing>,
}

/// The part of a row whose changes are worth a line.
#[derive(Default, PartialEq)]
struct Standing {
    state: Option<&'static str>,
    /// Why it does not go on by itself. Empty while it runs.
    reason: &'static str,
    failed: BTreeSet<String>,
}

impl Journal {
    /// Puts the rows into the report, with their metrics and their news.
    pub fn publish(&mut self, rows: Vec<RolloutRow>, now: Timestamp, report: &mut Report) {
        let mut earlier = std::mem::take(&mut self.last);
        for row in &rows {
            row.measure(now, &mut report.samples);
            let before = earlier.remove(&row.name);
            let standing = Standing {
                state: row.state,
                reason: if row.state == Some("running") { "" } else { row.reason },
                failed: row.in_phase(Phase::Failed).map(|node| node.name.clone()).collect(),
            };
            let is_news =
                |node: &str| before.as_ref().is_none_or(|before| !before.failed.contains(node));
            // A halt's own line gives the first failure.
            let failures = row
                .in_phase(Phase::Failed)
                .filter(|node| is_news(&node.name))
                .flat_map(|node| &node.reasons);
            let untold = failures.filter(|why| !row.explanation.contains(&why.explanation));
            report.history.extend(
                untold.map(|why| Entry::decision(now, &row.name, "node-failed", &why.explanation)),
            );
            if before.is_none_or(|before| {
                (before.state, before.reason) != (standing.state, standing.reason)
            }) {
                report.history.push(Entry::decision(now, &row.name, row.reason, &row.explanation));
            }
            self.last.insert(row.name.clone(), standing);
        }
        report.rows = Rows::Rollouts(rows.into());
    }
}

pub(super) fn action(now: Timestamp, rollout: &str, step: &Step) -> Entry {
    let mut sentence = format!("{step}.");
    sentence[..1].make_ascii_uppercase();
    Entry::action(now, rollout, step.action(), sentence)
}
