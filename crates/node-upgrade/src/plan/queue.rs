//! The pre-flight report: the waiting nodes in order, what stands in the way of each, and the
//! batches to expect.

use std::collections::VecDeque;

use super::{fleet::Fleet, limits::Limits, room::Room, spare::Spare};
use crate::{Phase, Progress, Reason, mark::Cordon};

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
    pub runs_planner: bool,
    pub has_search_pods: bool,
    /// What keeps it from starting until somebody or something changes it.
    pub blockers: Vec<Reason>,
    /// What would hold its drain for now.
    pub warnings: Vec<Reason>,
}

/// The nodes that wait for a start. Standby nodes join once nothing else is left.
pub(super) fn waiting<'a>(
    fleet: &Fleet<'a>,
    progress: &Progress,
    limits: &Limits,
) -> Vec<Candidate<'a>> {
    let candidate = |node: usize, retry, standby| Candidate {
        node,
        name: &fleet.node(node).name,
        zone: fleet.node(node).zone().filter(|_| fleet.rollout.zone_by_zone).unwrap_or_default(),
        retry,
        standby,
        runs_planner: fleet.snapshot.own_node.as_ref() == Some(&fleet.node(node).name),
        has_search_pods: false,
        blockers: Vec::new(),
        warnings: Vec::new(),
    };
    let retries = progress.nodes.iter().filter(|(_, work)| work.phase == Phase::Pending);
    let retries = retries
        .filter_map(|(name, work)| Some(candidate(fleet.position(name)?, true, work.standby)));
    let is_new = |node: &&usize| {
        progress.phase_of(&fleet.node(**node).name).is_none() && !fleet.is_at_target(**node)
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

/// Finds each node's obstacles as if it were the next to start, and puts the queue in order.
pub(super) fn inspect(
    queue: &mut [Candidate],
    fleet: &Fleet,
    progress: &Progress,
    room: &mut Room,
    whole: &mut Spare,
) {
    let placement = fleet.rollout.executor.executor_placement();
    let hosts = fleet.nodes().filter(|(_, node)| node.in_service() && placement.admits(node));
    let executor_hosts: Vec<_> = hosts.map(|(position, _)| position).take(2).collect();
    for candidate in queue
        .iter_mut()
        .filter(|candidate| candidate.standby || !fleet.is_at_target(candidate.node))
    {
        let node = candidate.node;
        let name = || candidate.name.to_owned();
        let blockers = &mut candidate.blockers;
        if !fleet.node(node).ready && !candidate.retry {
            blockers.push(Reason::NodeNotReady { node: name() });
        }
        if !candidate.standby && executor_hosts.iter().all(|host| *host == node) {
            blockers.push(Reason::NoExecutorNode { node: name() });
        }
        let ours = fleet.mark(node).is_some_and(|mark| mark.cordon == Cordon::Ours);
        let stays_cordoned = candidate.standby || (fleet.node(node).unschedulable && !ours);
        for resident in fleet.residents[node].iter().filter(|resident| resident.awaits_eviction()) {
            blockers.extend(fleet.veto(node, resident));
            candidate.warnings.extend(fleet.spent_budget(node, resident));
            candidate.has_search_pods |=
                fleet.workloads[resident.workload].search_cluster.is_some();
        }
        let pinned: Vec<_> = room.pinned_on(node).collect();
        if stays_cordoned {
            blockers.extend(
                pinned
                    .iter()
                    .map(|it| Reason::StrandedPod { node: name(), pod: it.pod.to_string() }),
            );
        }
        blockers.extend(fleet.overdrawn_budget(node, &pinned));
        if fleet.rollout.gates.capacity {
            blockers.extend(room.shortage(node));
        }
        if candidate.has_search_pods && whole.unfit(node).is_none() {
            blockers.extend(whole.take(node).map(|taken| whole.put_back(taken)).err());
        }
    }
    let own_zone =
        queue.iter().find(|candidate| candidate.runs_planner).map(|candidate| candidate.zone);
    // Search nodes go early in their zone, since their clusters' recovery is the longest chain of
    // waits.
    queue.sort_by_key(|candidate| {
        let zone = Some(candidate.zone);
        let zone_order = (zone != progress.zone.as_deref(), zone == own_zone, zone);
        let held = !candidate.warnings.is_empty();
        (
            !candidate.retry,
            candidate.runs_planner,
            zone_order,
            held,
            !candidate.has_search_pods,
            candidate.name,
        )
    });
}

/// The batches to expect if nothing changes and every node takes equally long. Blocked nodes are in
/// none.
pub(super) fn forecast(
    queue: &[&Candidate],
    width: usize,
    mut canaries: usize,
    whole: &mut Spare,
) -> Vec<Vec<String>> {
    let mut batches = Vec::new();
    for group in queue.chunk_by(|a, b| (a.zone, a.runs_planner) == (b.zone, b.runs_planner)) {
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
    whole: &mut Spare,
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
