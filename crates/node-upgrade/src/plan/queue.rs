//! The waiting nodes in order, and the batches to expect.

use std::collections::VecDeque;

use super::{fleet::Fleet, limits::Limits, search_gate::SearchGate};
use crate::{Phase, Progress, Reason, objects::node::has_control_plane_role};

/// How many refusals by search clusters end a batch of the forecast. It keeps the forecast's cost
/// linear.
const REFUSALS_PER_BATCH: usize = 16;

pub(super) struct Candidate<'a> {
    pub node: usize,
    pub name: &'a str,
    /// Its zone if the rollout goes zone by zone, and otherwise the same for every node.
    pub zone: &'a str,
    pub retry: bool,
    pub standby: bool,
    /// It is a retry with nothing left but its tests, so it needs no drain.
    pub only_tests: bool,
    /// Its cordon is the rollout's, though `release` has removed the mark.
    pub released: bool,
    pub control_plane: bool,
    pub runs_planner: bool,
    pub has_search_pods: bool,
    /// It has the only ready pod of a workload.
    pub has_singletons: bool,
    pub starts_now: bool,
    /// What keeps it from starting until somebody or something changes it.
    pub blockers: Vec<Reason>,
    /// What would hold its drain for now.
    pub waits: Vec<Reason>,
    pub warnings: Vec<Reason>,
}

/// The nodes that wait for a start. Standby nodes join once nothing else is left.
pub(super) fn waiting<'a>(
    fleet: &Fleet<'a>,
    progress: &Progress,
    limits: &Limits,
) -> Vec<Candidate<'a>> {
    let candidate = |position: usize, retry, standby| {
        let node = fleet.node(position);
        let work = progress.nodes.get(&node.name);
        Candidate {
            node: position,
            name: &node.name,
            zone: fleet.rollout.zone_by_zone.then(|| node.zone()).flatten().unwrap_or_default(),
            retry,
            standby,
            only_tests: work.is_some_and(|work| fleet.needs_only_tests(position, work)),
            released: work.is_some_and(|work| work.released),
            control_plane: has_control_plane_role(&node.labels),
            runs_planner: fleet.snapshot.own_node.as_ref() == Some(&node.name),
            has_search_pods: false,
            has_singletons: false,
            starts_now: false,
            blockers: Vec::new(),
            waits: Vec::new(),
            warnings: Vec::new(),
        }
    };
    let retries = progress.nodes.iter().filter(|(_, work)| work.phase == Phase::Pending);
    let retries = retries
        .filter_map(|(name, work)| Some(candidate(fleet.position(name)?, true, work.standby)));
    let is_new = |node: &&usize| {
        progress.phase_of(&fleet.node(**node).name).is_none()
            && !fleet.is_at_target(**node)
            && fleet.may_change(**node)
    };
    let mut queue: Vec<_> = retries
        .chain(limits.selected.iter().filter(is_new).map(|node| candidate(*node, false, false)))
        .collect();
    if queue.iter().all(|waiting| waiting.standby)
        && progress.nodes.values().all(|work| work.standby)
    {
        queue.extend(limits.lent.iter().map(|node| candidate(*node, false, true)));
    }
    queue
}

/// Nodes with a workload's only pod go late, so that it moves once, to a node that is done. Search
/// nodes go early in their zone, since their clusters' recovery is the longest chain of waits.
pub(super) fn sort(queue: &mut [Candidate], progress: &Progress) {
    let own_zone = queue.iter().find(|it| it.runs_planner).map(|it| it.zone);
    queue.sort_by_cached_key(|it| {
        let zone = Some(it.zone);
        let zone_order = (zone != progress.zone.as_deref(), zone == own_zone, zone);
        let has_work = it.warnings.iter().any(|it| matches!(it, Reason::WouldWait { .. }));
        let delays = [!it.waits.is_empty(), has_work, it.has_singletons, !it.has_search_pods];
        (!it.retry, it.runs_planner, zone_order, !it.control_plane, delays, it.name)
    });
}

/// The batches to expect if nothing changes and every node takes equally long. Blocked nodes are in
/// none.
pub(super) fn forecast(
    queue: &[&Candidate],
    width: usize,
    mut canaries: usize,
    whole: &mut SearchGate,
) -> Vec<Vec<String>> {
    let mut batches = Vec::new();
    let go_together = |a: &&Candidate, b: &&Candidate| {
        a.zone == b.zone && a.runs_planner == b.runs_planner && !a.control_plane && !b.control_plane
    };
    for group in queue.chunk_by(go_together) {
        let (mut search, mut plain): (VecDeque<&Candidate>, VecDeque<_>) =
            group.iter().copied().partition(|candidate| candidate.has_search_pods);
        while !search.is_empty() || !plain.is_empty() {
            let width = if canaries > 0 { canaries.min(width) } else { width };
            let mut batch = spared_together(&mut search, width, whole);
            batch.extend(plain.drain(..plain.len().min(width - batch.len())));
            canaries = canaries.saturating_sub(batch.len());
            batches.push(batch.iter().map(|candidate| candidate.name.to_owned()).collect());
        }
    }
    batches
}

fn spared_together<'q, 'a>(
    queue: &mut VecDeque<&'q Candidate<'a>>,
    width: usize,
    whole: &mut SearchGate,
) -> Vec<&'q Candidate<'a>> {
    let mut batch = Vec::new();
    let mut refused = Vec::new();
    let mut taken = Vec::new();
    while batch.len() < width && refused.len() < REFUSALS_PER_BATCH {
        let Some(candidate) = queue.pop_front() else { break };
        match whole.take(candidate.node) {
            Ok(members) => {
                taken.extend(members);
                batch.push(candidate);
            }
            // Its cluster is unwell now, and will spare it once it has recovered.
            Err(_) if batch.is_empty() => {
                batch.push(candidate);
                break;
            }
            Err(_) => refused.push(candidate),
        }
    }
    refused.into_iter().rev().for_each(|candidate| queue.push_front(candidate));
    whole.put_back(taken);
    batch
}
