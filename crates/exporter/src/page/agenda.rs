//! The top of the page: what is being done, or would be.

use leadsman_es_scaling::{Direction, adapter::DataSetStatus};
use leadsman_idle::adapter::AppStatus;
use leadsman_node_upgrade::{Phase, adapter::RolloutStatus};

use super::{apps::Reserved, counted};
use crate::{output::or_unknown, recommendations::Recommendations};

const ITEMS_SHOWN: usize = 12;
const NAMES_SHOWN: usize = 4;

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Mood {
    Doing,
    Would,
    Waiting,
}

pub(super) struct Item {
    pub(super) mood: Mood,
    pub(super) what: String,
    pub(super) why: String,
    /// The id of the part of the page that has more.
    pub(super) anchor: String,
}

pub(super) struct Agenda {
    pub(super) items: Vec<Item>,
    pub(super) left_out: usize,
}

impl Mood {
    fn of_a_change(acting: bool) -> Self {
        if acting { Self::Doing } else { Self::Would }
    }
}

impl Agenda {
    pub(super) fn new(all: &Recommendations, is_lease_refused: bool) -> Self {
        let mut items: Vec<Item> = (all.data_sets.iter().filter_map(data_set))
            .chain(all.rollouts.iter().filter_map(rollout))
            .chain(apps(&all.apps))
            .collect();
        for item in items.iter_mut().filter(|item| is_lease_refused && item.mood == Mood::Doing) {
            item.mood = Mood::Would;
        }
        items.sort_by_key(|item| item.mood);
        let left_out = items.drain(ITEMS_SHOWN.min(items.len())..).count();
        Self { items, left_out }
    }
}

fn data_set(row: &DataSetStatus) -> Option<Item> {
    let name = &row.name;
    let item = |mood, what, why: &str| Item {
        mood,
        what,
        why: why.to_owned(),
        anchor: format!("data-set-{name}"),
    };
    let Some(nodes) = row.nodes else {
        return Some(item(Mood::Waiting, format!("No advice for {name}"), &row.explanation));
    };
    let what = match row.direction {
        Direction::None => return None,
        direction if row.current_nodes == row.nodes => {
            let change =
                if direction == Direction::Up { "Add replicas to" } else { "Take replicas from" };
            format!("{change} {name}, on the same {}", counted(nodes as usize, "node"))
        }
        direction => format!(
            "Scale {name} {direction} from {} to {nodes} nodes",
            or_unknown(row.current_nodes)
        ),
    };
    let mood = if row.acting && row.waiting.is_some() && row.step.is_none() {
        Mood::Waiting
    } else {
        Mood::of_a_change(row.acting)
    };
    let wait = row
        .waiting
        .as_ref()
        .map(|wait| wait.explanation.as_str())
        .filter(|wait| *wait != row.explanation);
    Some(item(mood, what, &format!("{} {}", row.explanation, wait.unwrap_or_default())))
}

fn rollout(row: &RolloutStatus) -> Option<Item> {
    let name = &row.name;
    let (mood, what) = match row.state {
        Some("complete" | "halted") => return None,
        Some("running") => {
            let under_way = row.nodes.iter().filter(|node| {
                !matches!(node.phase, Phase::Pending | Phase::Done | Phase::Failed | Phase::Skipped)
            });
            let mut nodes: Vec<&String> =
                under_way.map(|node| &node.name).chain(&row.next).collect();
            nodes.sort();
            nodes.dedup();
            let nodes = if nodes.is_empty() {
                "nodes".to_owned()
            } else {
                some_of(nodes.into_iter().cloned())
            };
            (Mood::of_a_change(row.acting), format!("Upgrade {nodes} to {}", row.target))
        }
        _ => (Mood::Waiting, format!("Rollout {name} waits")),
    };
    Some(Item { mood, what, why: row.explanation.clone(), anchor: format!("rollout-{name}") })
}

/// One item for each kind of change, however many applications it concerns.
fn apps(rows: &[AppStatus]) -> impl Iterator<Item = Item> {
    let mut waking = Vec::new();
    let mut idle = Vec::new();
    for row in rows {
        match (row.reason, row.state, row.recommendation) {
            ("wake-failed" | "unreadable-state", _, _) => {}
            (_, "waking", _) | (_, _, "wake") => waking.push(row),
            (_, _, "sleep") => idle.push(row),
            _ => {}
        }
    }
    let freed = Reserved::by(idle.iter().copied());
    [
        group(&waking, |names| format!("Wake {names}")),
        group(&idle, |names| format!("Put {names} to sleep, freeing {freed}")),
    ]
    .into_iter()
    .flatten()
}

fn group(rows: &[&AppStatus], what: impl Fn(&str) -> String) -> Option<Item> {
    let first = rows.first()?;
    let name = |row: &&AppStatus| format!("{}/{}", row.namespace, row.name);
    let (what, why) = match rows.len() {
        1 => (what(&name(first)), first.explanation.clone()),
        count => {
            (what(&counted(count, "application")), format!("{}.", some_of(rows.iter().map(name))))
        }
    };
    Some(Item {
        mood: Mood::of_a_change(first.acting),
        what,
        why,
        anchor: "applications".to_owned(),
    })
}

fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    let rest = names.len().saturating_sub(NAMES_SHOWN);
    let shown = names.take(NAMES_SHOWN).collect::<Vec<_>>().join(", ");
    if rest > 0 { format!("{shown} and {rest} more") } else { shown }
}
