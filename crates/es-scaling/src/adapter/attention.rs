//! What about a data set needs a person.

use leadsman_runtime::Attention;

use super::{DataSetStatus, Note};
use crate::{Direction, text};

/// The reasons for no change that do not pass by themselves.
const DEAD_ENDS: [&str; 9] = [
    "alias-ambiguous",
    "alias-missing",
    "at-ceiling",
    "index-shared",
    "main-index-fixed",
    "no-nodes",
    "no-relief",
    "no-room",
    "stateful-set-missing",
];
/// The waits of advice that Leadsman will never carry out.
const FOR_A_PERSON: [&str; 4] =
    ["no-stateful-set", "operator-unusable", "operator-would-not-drain", "owned-elsewhere"];
const URGENT_WARNINGS: [&str; 5] =
    ["disk-high", "history-refused", "indices-unmatched", "no-room", "searches-rejected"];
/// These can do harm only once it acts.
const WARNINGS_WHEN_ACTING: [&str; 2] = ["no-max-replicas", "replicas-managed-elsewhere"];

pub(super) fn of(status: &DataSetStatus) -> Vec<Attention> {
    let name = status.name.as_str();
    let noted = |note: &Note| Attention::new(name, note.reason, &note.explanation);
    let mut items = Vec::new();
    // A source that fails has an item of its own.
    if let Some(stuck) = status.stuck.as_ref().filter(|_| status.nodes.is_some()) {
        let is_over = status.step.is_none();
        let item = noted(stuck);
        items.push(if is_over { item.with_command(&["leadsman", "resume", name]) } else { item });
    }
    if DEAD_ENDS.contains(&status.reason) {
        items.push(Attention::new(name, status.reason, &status.explanation));
    }
    items.extend(of_advice(status));
    let counts = |warning: &&Note| {
        URGENT_WARNINGS.contains(&warning.reason)
            || (status.acting && WARNINGS_WHEN_ACTING.contains(&warning.reason))
    };
    items.extend(status.warnings.iter().filter(counts).map(|warning| {
        let mut item = noted(warning);
        if warning.reason == status.reason {
            // The advice says what would help.
            item.explanation.clone_from(&status.explanation);
        }
        if warning.reason == "disk-high" {
            item.explanation += " `GET _cat/allocation` shows which node's it is.";
        }
        item
    }));
    items
}

fn of_advice(status: &DataSetStatus) -> Option<Attention> {
    let name = status.name.as_str();
    let wait = status.waiting.as_ref().filter(|_| status.direction != Direction::None)?;
    let [from, to] = [status.current_nodes?, status.nodes?];
    let advice = if from == to {
        format!("Its replicas should change. {}", status.explanation)
    } else {
        format!("It should go from {from} to {}. {}", text::nodes(to), status.explanation)
    };
    let item = Attention::new(name, wait.reason, format!("{advice} {}", wait.explanation));
    match wait.reason {
        "awaiting-approval" => {
            Some(item.with_command(&["leadsman", "approve", name, "--nodes", &to.to_string()]))
        }
        reason => FOR_A_PERSON.contains(&reason).then_some(item),
    }
}
