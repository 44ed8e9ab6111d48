//! What the job shows.

use std::{collections::BTreeMap, fmt::Display};

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_es_scaling::{Action, DataSet, Direction, Operation, Outlook, Plan, State};
use serde::Serialize;

use crate::output::{or_unknown, printable, table};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DataSetRow {
    pub(crate) name: String,
    pub(crate) cluster: String,
    pub(crate) cpu_percent: Option<f64>,
    pub(crate) current_nodes: Option<u32>,
    pub(crate) direction: Direction,
    pub(crate) nodes: Option<u32>,
    pub(crate) index_replicas: Option<BTreeMap<String, u32>>,
    pub(crate) reason: &'static str,
    pub(crate) explanation: String,
    /// Whether its recommendations are carried out.
    pub(crate) acting: bool,
    pub(crate) paused: bool,
    /// The change under way.
    pub(crate) step: Option<StepRow>,
    /// Why the recommendation is not begun, or what the step waits for.
    pub(crate) waiting: Option<Note>,
    pub(crate) stuck: Option<Note>,
    pub(crate) warnings: Vec<Note>,
    /// The writes that come next, or would if the job acted.
    pub(crate) next: Vec<String>,
    /// The CPU percentage above which nodes are added.
    #[serde(skip)]
    pub(crate) cpu_ceiling: f64,
    /// The CPU of all nodes together, in fully busy nodes.
    #[serde(skip)]
    pub(crate) load: Option<f64>,
    /// How much history the forecast has, and what it expects.
    #[serde(skip)]
    pub(crate) forecast: Option<(Period, Option<Outlook>)>,
    /// Up to a day of looks, oldest first, thinned to at most 720.
    #[serde(skip)]
    pub(crate) recent: Vec<Point>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct StepRow {
    pub(crate) phase: &'static str,
    pub(crate) started: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Note {
    pub(crate) reason: &'static str,
    pub(crate) explanation: String,
}

/// One look, for the chart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub(crate) time: Timestamp,
    pub(crate) cpu_percent: Option<f64>,
    pub(crate) nodes: Option<u32>,
    pub(crate) recommended_nodes: Option<u32>,
}

impl Note {
    pub(super) fn new(reason: &'static str, explanation: impl Display) -> Self {
        Self { reason, explanation: explanation.to_string() }
    }
}

impl DataSetRow {
    /// `state` is the one after whatever was applied of `plan`. A step shows in its first look and
    /// in its last.
    pub(super) fn planned(config: &DataSet, plan: &Plan, state: &State) -> Self {
        let state = if state.step().is_some() { state } else { &plan.state };
        let advice = &plan.recommendation;
        let changes = plan.actions.iter().filter(|action| changes_the_cluster(action));
        Self {
            cpu_percent: plan.cpu_percent,
            current_nodes: Some(plan.current_nodes.0),
            direction: advice.direction,
            nodes: Some(advice.nodes.0),
            index_replicas: Some(
                advice
                    .index_replicas
                    .iter()
                    .map(|(index, count)| (index.clone(), count.0))
                    .collect(),
            ),
            waiting: plan.wait.as_ref().map(|wait| Note::new(wait.code(), wait)),
            stuck: plan.stuck.as_ref().map(|failure| Note::new(failure.code(), failure)),
            warnings: plan
                .warnings
                .iter()
                .map(|warning| Note::new(warning.code(), warning))
                .collect(),
            next: changes.map(Action::to_string).collect(),
            ..Self::unknown(config, state, Note::new(advice.reason, &advice.explanation))
        }
    }

    /// A row that recommends nothing, because of `cause`.
    pub(super) fn unknown(config: &DataSet, state: &State, cause: Note) -> Self {
        Self {
            name: config.name.clone(),
            cluster: config.cluster.clone(),
            cpu_percent: None,
            current_nodes: None,
            direction: Direction::None,
            nodes: None,
            index_replicas: None,
            reason: cause.reason,
            explanation: cause.explanation,
            acting: false,
            paused: false,
            step: state
                .step()
                .map(|step: &Operation| StepRow { phase: step.phase(), started: step.started() }),
            waiting: None,
            stuck: None,
            warnings: Vec::new(),
            next: Vec::new(),
            cpu_ceiling: config.scaling.cpu_ceiling(),
            load: state.advisor().load(),
            forecast: state
                .advisor()
                .history()
                .map(|history| (history.length(), state.advisor().outlook())),
            recent: Vec::new(),
        }
    }
}

pub(super) fn changes_the_cluster(action: &Action) -> bool {
    !matches!(action, Action::Store(_) | Action::ClaimBudget | Action::ReleaseBudget)
}

pub(crate) fn for_people(rows: &[DataSetRow]) -> String {
    let cells = |row: &DataSetRow| {
        let advice = match (row.direction, row.nodes) {
            (_, None) => "none".to_owned(),
            (Direction::None, Some(_)) => "stay".to_owned(),
            (direction, Some(nodes)) => format!("{direction} to {nodes}"),
        };
        let cpu = or_unknown(row.cpu_percent.map(|percent| format!("{percent:.0}%")));
        [row.name.clone(), cpu, or_unknown(row.current_nodes), advice, row.explanation.clone()]
    };
    let mut text = table(["DATA SET", "CPU", "NODES", "ADVICE", "WHY"], rows.iter().map(cells));
    for row in rows {
        let notes = [
            ("stuck", row.stuck.as_slice()),
            ("waiting", row.waiting.as_slice()),
            ("warning", &row.warnings),
        ];
        let notes = notes
            .into_iter()
            .flat_map(|(kind, notes)| notes.iter().map(move |note| (kind, &note.explanation)));
        for (kind, line) in row.next.iter().map(|action| ("next", action)).chain(notes) {
            text += &(printable(&format!("  {}: {kind}: {line}", row.name)) + "\n");
        }
    }
    text
}
