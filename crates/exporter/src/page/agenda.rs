//! The top of the page: what is being done or would be, and what needs a person.

use leadsman_es_scaling::{Direction, adapter::DataSetStatus};
use leadsman_node_upgrade::{Phase, adapter::RolloutStatus};

use leadsman_idle::adapter::AppStatus;

use super::{apps::Reserved, counted};
use crate::{output::or_unknown, recommendations::Recommendations};

const ITEMS_SHOWN: usize = 12;
const NAMES_SHOWN: usize = 4;

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Mood {
    Trouble,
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
    pub(super) fn new(all: &Recommendations) -> Self {
        let down = all.sources.iter().filter_map(|source| {
            let what = format!("{} is down", source.name);
            let why = source.error.clone()?;
            Some(Item { mood: Mood::Trouble, what, why, anchor: "sources".to_owned() })
        });
        let mut items: Vec<Item> = down
            .chain(all.data_sets.iter().filter_map(data_set))
            .chain(all.rollouts.iter().filter_map(rollout))
            .chain(apps(&all.apps))
            .collect();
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
    if let Some(stuck) = &row.stuck {
        return Some(item(Mood::Trouble, format!("Scaling {name} is stuck"), &stuck.explanation));
    }
    let Some(nodes) = row.nodes else {
        return Some(item(Mood::Waiting, format!("No advice for {name}"), &row.explanation));
    };
    let what = match row.direction {
        Direction::None => return None,
        direction if row.current_nodes == row.nodes => {
            format!("Scale {name} {direction} on {nodes} nodes")
        }
        direction => format!(
            "Scale {name} {direction} from {} to {nodes} nodes",
            or_unknown(row.current_nodes)
        ),
    };
    let mood = if row.waiting.is_some() && row.step.is_none() {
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
        Some("complete") => return None,
        Some("halted") => (Mood::Trouble, format!("Rollout {name} is halted")),
        Some("running") => {
            let under_way = row
                .nodes
                .iter()
                .filter(|node| !matches!(node.phase, Phase::Pending | Phase::Done | Phase::Failed));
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
    let mut failed = Vec::new();
    let mut waking = Vec::new();
    let mut idle = Vec::new();
    for row in rows {
        match (row.reason, row.state, row.recommendation) {
            ("wake-failed" | "unreadable-state", _, _) => failed.push(row),
            (_, "waking", _) | (_, _, "wake") => waking.push(row),
            (_, _, "sleep") => idle.push(row),
            _ => {}
        }
    }
    let freed = Reserved::by(idle.iter().copied());
    [
        group(&failed, |_| Mood::Trouble, |names| format!("Cannot wake {names}")),
        group(&waking, Mood::of_a_change, |names| format!("Wake {names}")),
        group(&idle, Mood::of_a_change, |names| format!("Put {names} to sleep, freeing {freed}")),
    ]
    .into_iter()
    .flatten()
}

fn group(
    rows: &[&AppStatus],
    mood: fn(bool) -> Mood,
    what: impl Fn(&str) -> String,
) -> Option<Item> {
    let first = rows.first()?;
    let name = |row: &&AppStatus| format!("{}/{}", row.namespace, row.name);
    let (what, why) = match rows.len() {
        1 => (what(&name(first)), first.explanation.clone()),
        count => {
            (what(&counted(count, "application")), format!("{}.", some_of(rows.iter().map(name))))
        }
    };
    Some(Item { mood: mood(first.acting), what, why, anchor: "applications".to_owned() })
}

fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    let rest = names.len().saturating_sub(NAMES_SHOWN);
    let shown = names.take(NAMES_SHOWN).collect::<Vec<_>>().join(", ");
    if rest > 0 { format!("{shown} and {rest} more") } else { shown }
}
