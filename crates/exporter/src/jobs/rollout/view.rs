//! The pre-flight report as text.

use leadsman_node_upgrade::{Phase, adapter::RolloutStatus};
use strum::VariantArray;

use crate::output::{printable, table};

/// How many lines of one kind the text report gives.
const MOST_LINES: usize = 40;
const MOST_NAMES: usize = 8;

pub(crate) fn for_people(rows: &[RolloutStatus]) -> String {
    rows.iter().map(report).collect::<Vec<_>>().join("\n")
}

fn report(row: &RolloutStatus) -> String {
    let unblocked = |phase: &Phase| row.in_phase(*phase).filter(|node| !node.blocked).count();
    let counts = Phase::VARIANTS.iter().map(|phase| (unblocked(phase), phase.to_string()));
    let blocked = row.nodes.iter().filter(|node| node.blocked).count();
    let counts = counts.chain([(blocked, "blocked".to_owned())]);
    let counts: Vec<_> = counts
        .filter(|(nodes, _)| *nodes > 0)
        .map(|(nodes, phase)| format!("{nodes} {phase}"))
        .collect();
    let summary = [
        row.name.clone(),
        row.target.clone(),
        row.state_in_words().to_owned(),
        counts.join(", "),
        row.explanation.clone(),
    ];
    let mut text = table(["ROLLOUT", "TARGET", "STATE", "NODES", "WHY"], [summary]);

    if let Some(time) = row.estimated_completion {
        text += &format!("\nAt the pace so far it is complete at {time:.0}.\n");
    }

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
    text += &part(["NODE", "PHASE", "WHY"], lines);

    let warnings = row.nodes.iter().flat_map(|node| {
        let warnings = node.warnings.iter();
        warnings.map(|it| [node.name.clone(), it.reason.clone(), printable(&it.explanation)])
    });
    text + &part(["NODE", "WARNING", "WHY"], warnings)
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
    use jiff::Timestamp;
    use leadsman_control::Period;
    use leadsman_node_upgrade::{
        Amount, JobTemplate, Rollout, Target,
        sim::{Scenario, World},
    };

    use super::*;

    #[test]
    fn the_pre_flight_report_gives_the_batches_and_what_blocks_a_node() {
        let mut rollout = Rollout::new("os", Target::revision("2"), JobTemplate::new("image"));
        rollout.max_unavailable = Amount::Nodes(3);
        rollout.max_parallel = Amount::Nodes(2);
        rollout.gates.max_not_ready_nodes = 1;
        let mut world = World::new(&Scenario::new(6), rollout.clone(), Timestamp::UNIX_EPOCH);
        world.stop_kubelet("worker-3", Period::minutes(5));
        let row = RolloutStatus::new(&rollout, &world.reconcile(world.now()), world.now());
        let expected = "\
ROLLOUT  TARGET  STATE        NODES                 WHY
os       2       would start  5 pending, 1 blocked  worker-1, worker-2 can start now; \
                        6 of 6 nodes are not yet done.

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
