//! What drains leave to see to on workloads: replacements to wait for, and surges to undo.

use std::collections::HashMap;

use super::fleet::Fleet;
use crate::{Action, Phase, Progress, mark::SurgeMark, snapshot::PodState};

/// Forgets the evictions whose replacement is ready, or will not come.
pub(super) fn forget_replaced(fleet: &Fleet, progress: &mut Progress) {
    if progress.replacements.is_empty() {
        return;
    }
    let workloads = &fleet.index.workloads;
    let records = progress.replacements.iter();
    let evicted: HashMap<_, _> =
        records.filter_map(|(key, record)| Some((workloads.position(key)?, &record.uid))).collect();
    let mut sizes = HashMap::new();
    let mut still_on = HashMap::new();
    for (node, pod) in fleet.scheduled_pods() {
        let Some(workload) = fleet.group(&pod).workload else { continue };
        let Some(uid) = evicted.get(&workload) else { continue };
        sizes
            .entry(workload)
            .or_insert_with(|| fleet.workload(&pod).map(|it| it.replicas as usize));
        if pod.state == PodState::Ready && pod.pod.uid == **uid {
            still_on.insert(workload, &fleet.node(node).name);
        }
    }
    progress.replacements.retain(|key, record| {
        let workload = workloads.position(key);
        if let Some(node) = workload.and_then(|workload| still_on.get(&workload)) {
            return progress.nodes.get(*node).is_some_and(|work| work.phase == Phase::Draining);
        }
        let replicas = workload.map(|workload| fleet.replicas[workload]).unwrap_or_default();
        let size = workload.and_then(|workload| *sizes.get(&workload)?);
        let is_expected =
            replicas.starting > 0 || fleet.now < fleet.rollout.drain.timeout.after(record.since);
        is_expected && replicas.ready < record.ready.min(size.unwrap_or(usize::MAX))
    });
}

/// Gives each Deployment its size back once none of its pods is on a node that is being drained.
pub(super) fn end_surges(fleet: &Fleet, progress: &Progress) -> Vec<Action> {
    let marked = fleet.snapshot.workloads.iter().filter(|workload| workload.surge_mark.is_some());
    let mut actions = Vec::new();
    for workload in marked {
        let Ok(Some(mark)) = SurgeMark::of(workload) else { continue };
        let is_anothers = fleet.other_rollouts().any(|other| other.name == mark.rollout);
        if mark.install != fleet.snapshot.install || is_anothers {
            continue;
        }
        let is_needed = progress.nodes.iter().any(|(name, work)| {
            let node = fleet.position(name).filter(|_| work.phase == Phase::Draining);
            node.into_iter().flat_map(|node| fleet.left_on(node, work)).any(|pod| {
                pod.awaits_eviction() && pod.pod.profile.workload.as_ref() == Some(&workload.id)
            })
        });
        if !is_needed {
            actions.push(Action::ScaleBack(mark.undo(workload)));
        }
    }
    actions
}
