//! What the job shows: rows, metrics and the pre-flight report.

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_node_upgrade::{NodeReport, Phase, Plan, Reason, Rollout, State};
use serde::Serialize;
use strum::VariantArray;

use crate::{
    metrics::{Samples, declare},
    output::{or_unknown, printable, table},
};

declare! {
    STATE = Gauge "leadsman_rollout_state" ["rollout", "state"]
        "1 for the state that a rollout is in, and 0 for the others.";
    NODES = Gauge "leadsman_rollout_nodes" ["rollout", "phase"] "A rollout's nodes in each phase.";
    PHASE_SECONDS = Gauge "leadsman_rollout_phase_seconds" ["rollout", "phase"]
        "The longest time that a node now in this phase has spent in it. Not for pending and done.";
    WAITING = Gauge "leadsman_rollout_waiting" ["rollout", "reason"] "1 for each closed gate.";
    BLOCKED = Gauge "leadsman_rollout_blocked_nodes" ["rollout"]
        "Pending nodes that cannot start until a pod, budget or shortage is dealt with.";
}

/// How many lines of one kind the text report gives.
const MOST_LINES: usize = 40;
const MOST_NAMES: usize = 8;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RolloutRow {
    pub(crate) name: String,
    pub(crate) target: String,
    /// `None` when the cluster or the stored progress cannot be read.
    pub(crate) state: Option<&'static str>,
    pub(crate) reason: &'static str,
    pub(crate) explanation: String,
    pub(crate) acting: bool,
    /// The closed gates.
    pub(crate) gates: Vec<Why>,
    pub(crate) nodes: Vec<NodeRow>,
    pub(crate) next: Vec<String>,
    pub(crate) batches: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NodeRow {
    pub(crate) name: String,
    pub(crate) phase: Phase,
    pub(crate) zone: Option<String>,
    pub(crate) since: Option<Timestamp>,
    /// It is pending, and will not start as things are.
    pub(crate) blocked: bool,
    /// Why it failed, what it waits for, or what stands in its way.
    pub(crate) reasons: Vec<Why>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Why {
    pub(crate) reason: String,
    pub(crate) explanation: String,
}

impl From<&Reason> for Why {
    fn from(reason: &Reason) -> Self {
        Self { reason: reason.code().to_owned(), explanation: reason.to_string() }
    }
}

impl From<&NodeReport> for NodeRow {
    fn from(node: &NodeReport) -> Self {
        let failure = node
            .failure
            .clone()
            .map(|failure| Why { reason: failure.reason, explanation: failure.explanation });
        Self {
            name: node.name.clone(),
            phase: node.phase,
            zone: node.zone.clone(),
            since: node.since,
            blocked: node.blocked,
            reasons: failure.into_iter().chain(node.reasons.iter().map(Why::from)).collect(),
        }
    }
}

impl RolloutRow {
    pub(super) fn new(rollout: &Rollout, plan: &Plan, acting: bool) -> Self {
        Self {
            state: Some(plan.state.into()),
            gates: plan.gates.iter().map(Why::from).collect(),
            nodes: plan.nodes.iter().map(NodeRow::from).collect(),
            next: plan.next.clone(),
            batches: plan.batches.clone(),
            ..Self::unknown(rollout, plan.reason.code(), plan.reason.to_string(), acting)
        }
    }

    pub(super) fn unknown(
        rollout: &Rollout,
        reason: &'static str,
        explanation: String,
        acting: bool,
    ) -> Self {
        let gates = vec![Why { reason: reason.to_owned(), explanation: explanation.clone() }];
        let name = rollout.name.clone();
        let target = rollout.target.to_string();
        Self { name, target, reason, explanation, acting, gates, ..Self::default() }
    }

    pub(crate) fn in_phase(&self, phase: Phase) -> impl Iterator<Item = &NodeRow> {
        self.nodes.iter().filter(move |node| node.phase == phase)
    }

    pub(super) fn measure(&self, now: Timestamp, samples: &mut Samples) {
        self.gates.iter().for_each(|gate| samples.set(&WAITING, &[&self.name, &gate.reason], 1));
        let Some(current) = self.state else { return };
        for state in State::VARIANTS.iter().map(<&str>::from) {
            samples.set(&STATE, &[&self.name, state], u8::from(state == current));
        }
        for phase in Phase::VARIANTS {
            let labels = [self.name.as_str(), phase.into()];
            samples.set(&NODES, &labels, self.in_phase(*phase).count() as f64);
            if !matches!(phase, Phase::Pending | Phase::Done) {
                let earliest =
                    self.in_phase(*phase).filter_map(|node| node.since).min().unwrap_or(now);
                samples.set(
                    &PHASE_SECONDS,
                    &labels,
                    Period::between(earliest, now).as_secs() as f64,
                );
            }
        }
        samples.set(
            &BLOCKED,
            &[&self.name],
            self.nodes.iter().filter(|node| node.blocked).count() as f64,
        );
    }
}

pub(crate) fn for_people(rows: &[RolloutRow]) -> String {
    rows.iter().map(report).collect::<Vec<_>>().join("\n")
}

fn report(row: &RolloutRow) -> String {
    let counts = Phase::VARIANTS.iter().map(|phase| (row.in_phase(*phase).count(), phase));
    let counts: Vec<_> = counts
        .filter(|(nodes, _)| *nodes > 0)
        .map(|(nodes, phase)| format!("{nodes} {phase}"))
        .collect();
    let summary = [
        row.name.clone(),
        row.target.clone(),
        or_unknown(row.state),
        counts.join(", "),
        row.explanation.clone(),
    ];
    let mut text = table(["ROLLOUT", "TARGET", "STATE", "NODES", "WHY"], [summary]);

    let others = row.gates.iter().filter(|gate| gate.explanation != row.explanation);
    text += &part(
        ["CLOSED GATE", "WHY"],
        others.map(|gate| [gate.reason.clone(), gate.explanation.clone()]),
    );

    let batch = |(number, nodes): (usize, &Vec<String>)| {
        let rest = nodes.len().saturating_sub(MOST_NAMES);
        let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
        [number.to_string(), nodes[..nodes.len() - rest].join(", ") + &more]
    };
    text += &part(["BATCH", "NODES"], (1..).zip(&row.batches).map(batch));

    let mut noted: Vec<_> = row.nodes.iter().filter(|node| !node.reasons.is_empty()).collect();
    noted.sort_by_key(|node| (node.phase == Phase::Pending, !node.blocked));
    let lines = noted.into_iter().flat_map(|node| {
        let phase = if node.blocked { "blocked".to_owned() } else { node.phase.to_string() };
        node.reasons
            .iter()
            .map(move |why| [node.name.clone(), phase.clone(), printable(&why.explanation)])
    });
    text + &part(["NODE", "PHASE", "WHY"], lines)
}

/// A table after an empty line, or nothing if it has no rows.
fn part<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return String::new();
    }
    let shown = table(header, rows.by_ref().take(MOST_LINES));
    match rows.count() {
        0 => format!("\n{shown}"),
        rest => format!("\n{shown}... and {rest} more; --output json gives them all\n"),
    }
}

#[cfg(test)]
mod tests {
    use leadsman_node_upgrade::{
        Amount, JobTemplate, Target,
        sim::{Scenario, World},
    };

    use super::*;

    #[test]
    fn the_pre_flight_report_gives_the_batches_and_what_blocks_a_node() {
        let mut rollout = Rollout::new("os", Target::revision("2"), JobTemplate::new("image"));
        (rollout.max_unavailable, rollout.max_parallel) = (Amount::Nodes(3), Amount::Nodes(2));
        rollout.gates.max_not_ready_nodes = 1;
        let mut world = World::new(&Scenario::new(6), rollout.clone(), Timestamp::UNIX_EPOCH);
        world.stop_kubelet("worker-3", Period::minutes(5));
        let row = RolloutRow::new(&rollout, &world.look(Timestamp::UNIX_EPOCH), false);
        let expected = "\
ROLLOUT  TARGET  STATE    NODES      WHY
os       2       running  6 pending  worker-1, worker-2 can start now; 6 of 6 nodes are not yet \
                        done.

BATCH  NODES
1      worker-1, worker-2
2      worker-4, worker-5
3      worker-6

NODE      PHASE    WHY
worker-3  blocked  worker-3 is not Ready, so it cannot be drained.
";
        assert_eq!(for_people(&[row]), expected);
    }
}
