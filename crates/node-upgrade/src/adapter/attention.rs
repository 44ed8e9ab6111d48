//! What about a rollout needs a person.

use leadsman_runtime::Attention;

use super::{NodeStatus, RolloutStatus};
use crate::Phase;

/// The gates that stay closed until someone changes something.
const MISTAKES: [&str; 10] = [
    "executor-cannot-start",
    "invalid-configuration",
    "job-cannot-start",
    "missing-config-map",
    "missing-service-account",
    "no-nodes-selected",
    "no-standby",
    "overlapping-rollouts",
    "search-pods-not-found",
    "surge-reverted",
];
/// What may block a node only until those under way are back in service.
const SHORTAGES: [&str; 4] = ["no-capacity", "no-executor-node", "no-host-port", "topology-spread"];
/// Of failed nodes and of blocked ones, so many each get an item of their own.
const MOST_NODES: usize = 5;

pub(super) fn of(status: &RolloutStatus) -> Vec<Attention> {
    let name = status.name.as_str();
    let mut items = Vec::new();
    if status.state == Some("halted") {
        let item = Attention::new(name, "halted", &status.explanation);
        items.push(item.with_command(&["leadsman", "resume", name]));
    }
    let mistakes = status.gates.iter().filter(|gate| MISTAKES.contains(&gate.reason.as_str()));
    items.extend(mistakes.map(|gate| Attention::new(name, &gate.reason, &gate.explanation)));

    let failed: Vec<_> = status.in_phase(Phase::Failed).collect();
    items.extend(of_nodes(name, &failed, "failed", |item, node| {
        item.with_command(&["leadsman", "resume", name, "--node", node])
    }));
    let is_under_way = status.is_under_way();
    let may_pass = |node: &NodeStatus| {
        is_under_way && node.reasons.first().is_some_and(|it| SHORTAGES.contains(&&*it.reason))
    };
    let blocked: Vec<_> = status.nodes.iter().filter(|it| it.blocked && !may_pass(it)).collect();
    items.extend(of_nodes(name, &blocked, "blocked", |mut item, node| {
        item.explanation += " Mend that, or leave the node out.";
        item.with_command(&["leadsman", "skip", name, node])
    }));
    items
}

fn of_nodes(
    rollout: &str,
    nodes: &[&NodeStatus],
    condition: &str,
    with_remedy: impl Fn(Attention, &str) -> Attention,
) -> Vec<Attention> {
    let reason = format!("node-{condition}");
    let item = |node: &&NodeStatus| {
        let subject = format!("{rollout}/{}", node.name);
        let item = Attention::new(subject, &reason, &node.reasons.first()?.explanation);
        Some(with_remedy(item, &node.name))
    };
    let mut items: Vec<_> = nodes.iter().take(MOST_NODES).filter_map(item).collect();
    if nodes.len() > MOST_NODES {
        let text = format!("{} nodes are {condition} in all; the JSON lists each.", nodes.len());
        items.push(Attention::new(rollout, &reason, text));
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapter::Explanation;

    #[test]
    fn a_shortage_needs_a_person_only_once_no_other_node_is_under_way() {
        for (other, reason, items) in [
            (Phase::Done, "no-capacity", 1),
            (Phase::Draining, "no-capacity", 0),
            (Phase::Draining, "unmanaged-pod", 1),
        ] {
            let node = |name: &str, phase| NodeStatus {
                name: name.to_owned(),
                phase,
                zone: None,
                since: None,
                blocked: phase == Phase::Pending,
                reasons: vec![Explanation { reason: reason.into(), explanation: String::new() }],
                warnings: Vec::new(),
            };
            let nodes = vec![node("a", other), node("b", Phase::Pending)];
            assert_eq!(of(&RolloutStatus { nodes, ..Default::default() }).len(), items);
        }
    }
}
