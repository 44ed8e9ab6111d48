//! A rollout's nodes by zone and phase.

use std::collections::BTreeMap;

use leadsman_node_upgrade::{
    Phase,
    adapter::{NodeStatus, RolloutStatus},
};
use strum::VariantArray;

/// With more nodes than this, each is a square, and their names are listed below.
const MOST_NAMED: usize = 48;
const NOTES_SHOWN: usize = 8;

pub(super) struct Grid<'a> {
    pub(super) zones: BTreeMap<&'a str, Vec<&'a NodeStatus>>,
    pub(super) named: bool,
    /// The names of the nodes in each phase that has any. Blocked ones count apart.
    pub(super) phases: Vec<(String, Vec<&'a str>)>,
    pub(super) done: usize,
    /// The nodes with something to say: failed ones, then those under way, then blocked ones.
    pub(super) noted: Vec<&'a NodeStatus>,
    pub(super) left_out: usize,
}

impl<'a> Grid<'a> {
    pub(super) fn new(row: &'a RolloutStatus) -> Self {
        let mut zones = BTreeMap::<_, Vec<_>>::new();
        for node in &row.nodes {
            zones.entry(node.zone.as_deref().unwrap_or_default()).or_default().push(node);
        }
        let phases =
            ["blocked".to_owned()].into_iter().chain(Phase::VARIANTS.iter().map(Phase::to_string));
        let phases = phases.map(|phase| {
            let nodes = row.nodes.iter().filter(|node| condition(node) == phase);
            let names: Vec<_> = nodes.map(|node| node.name.as_str()).collect();
            (phase, names)
        });
        let mut noted: Vec<_> = row
            .nodes
            .iter()
            .filter(|it| !it.reasons.is_empty() || !it.warnings.is_empty())
            .collect();
        noted.sort_by_key(|node| {
            (node.phase != Phase::Failed, node.phase == Phase::Pending, !node.blocked)
        });
        let left_out = noted.drain(NOTES_SHOWN.min(noted.len())..).count();
        Self {
            zones,
            named: row.nodes.len() <= MOST_NAMED,
            phases: phases.filter(|(_, names)| !names.is_empty()).collect(),
            done: row.in_phase(Phase::Done).count(),
            noted,
            left_out,
        }
    }
}

pub(super) fn condition(node: &NodeStatus) -> String {
    if node.blocked { "blocked".to_owned() } else { node.phase.to_string() }
}
