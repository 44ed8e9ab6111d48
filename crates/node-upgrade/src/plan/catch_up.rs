//! Brings stored progress in line with what has changed since: the clock, the configuration,
//! people's requests and the marks on nodes.

use super::fleet::Fleet;
use crate::{
    Phase, Progress, Reason,
    progress::{NodeProgress, SearchPod},
    snapshot::JobState,
};

/// Fails if no node may move on.
pub(super) fn catch_up(fleet: &Fleet, progress: &mut Progress) -> Result<(), Reason> {
    undo_clock_jump(fleet, progress);
    progress
        .nodes
        .values_mut()
        .flat_map(|it| &mut it.search)
        .for_each(|it| follow_rename(fleet, it));
    follow_target(fleet, progress)?;
    answer_requests(fleet, progress);
    progress.nodes.retain(|name, it| it.phase != Phase::Pending || fleet.position(name).is_some());
    for (_, node) in fleet.nodes().filter(|(position, _)| fleet.own_mark(*position).is_some()) {
        progress.nodes.entry(node.name.clone()).or_insert_with(|| {
            let mut work = NodeProgress::new(fleet.rollout.is_standby(&node.labels), fleet.now);
            work.resumes = fleet.snapshot.requests.resumes(&node.name);
            work.fail(&Reason::RecordLost { node: node.name.clone() }, fleet.now);
            work
        });
    }
    for (name, work) in &mut progress.nodes {
        let Some(node) = fleet.position(name) else { continue };
        work.released &= fleet.own_mark(node).is_none();
        let is_before_executor =
            matches!(work.phase, Phase::Pending | Phase::Cordoned | Phase::Draining);
        if is_before_executor && !work.standby && !fleet.may_change(node) {
            work.enter(Phase::Returning, fleet.now);
        }
    }
    Ok(())
}

fn undo_clock_jump(fleet: &Fleet, progress: &mut Progress) {
    let of_nodes = progress.nodes.values_mut().flat_map(|work| {
        [&mut work.since, &mut work.clock].into_iter().chain(&mut work.drain.emptied)
    });
    let of_evictions = progress.replacements.values_mut().map(|record| &mut record.since);
    let of_rollout = progress.last_start_or_end.iter_mut().chain(&mut progress.soak_from);
    for time in of_nodes.chain(of_evictions).chain(of_rollout) {
        *time = fleet.now.min(*time);
    }
}

/// A search cluster that has a new name in the configuration is still known by its pods.
fn follow_rename(fleet: &Fleet, record: &mut SearchPod) {
    let clusters = &fleet.snapshot.search;
    let named = clusters.iter().position(|cluster| cluster.name == record.cluster);
    let has_pod = |at: &usize| fleet.search_pods[*at].iter().any(|pod| pod.name == record.pod);
    let same_pods = clusters.iter().position(|it| record.pods.as_ref() == Some(&it.pods_key()));
    let found = match named {
        Some(named) if record.pods == Some(clusters[named].pods_key()) => return,
        _ => same_pods.or(named).or_else(|| (0..clusters.len()).find(has_pod)),
    };
    if let Some(cluster) = found.map(|at| &clusters[at]) {
        record.cluster = cluster.name.clone();
        record.pods = Some(cluster.pods_key());
    }
}

fn follow_target(fleet: &Fleet, progress: &mut Progress) -> Result<(), Reason> {
    let target = fleet.rollout.target.to_string();
    if progress.target == target {
        return Ok(());
    }
    let is_running = |job: &&str| fleet.snapshot.jobs.get(*job) == Some(&JobState::Running);
    if let Some(job) = progress.jobs().find(is_running) {
        return Err(Reason::EarlierTarget {
            job: job.to_owned(),
            earlier: progress.target.clone(),
        });
    }
    let mut nodes = std::mem::take(&mut progress.nodes);
    for (name, work) in &mut nodes {
        let marked = fleet.position(name).is_some_and(|node| fleet.own_mark(node).is_some());
        work.changed = false;
        if work.phase != Phase::Returning || marked {
            work.enter(Phase::Pending, fleet.now);
        }
    }
    let replacements = std::mem::take(&mut progress.replacements);
    let resumes = fleet.snapshot.hold.resumes();
    *progress = Progress { target, nodes, resumes, replacements, ..Progress::default() };
    Ok(())
}

/// `resume` retries every failed node. `resume --node` and `skip` see to one, and end a halt once
/// fewer nodes have failed than halt the rollout.
fn answer_requests(fleet: &Fleet, progress: &mut Progress) {
    let requests = &fleet.snapshot.requests;
    let resumes = fleet.snapshot.hold.resumes();
    let resumes_all = std::mem::replace(&mut progress.resumes, resumes) != resumes;
    if resumes_all {
        progress.halted = false;
        let overdue = fleet.rollout.drain.timeout.before(fleet.now);
        progress.replacements.retain(|_, record| record.since > overdue);
    }
    for (name, work) in &mut progress.nodes {
        let resumes = requests.resumes(name);
        let is_resumed = std::mem::replace(&mut work.resumes, resumes) != resumes;
        let is_skipped = requests.is_skipped(name) && !work.standby;
        if work.phase == Phase::Failed && (resumes_all || is_resumed || is_skipped) {
            work.enter(Phase::Pending, fleet.now);
            progress.halted = false;
        }
    }
}
