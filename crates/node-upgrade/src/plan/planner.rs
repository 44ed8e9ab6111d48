//! The stages of one plan.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use leadsman_control::Period;

use super::{
    capacity::CapacityGate,
    catch_up::catch_up,
    fleet::Fleet,
    gates,
    index::PodIndex,
    limits::Limits,
    node_upgrade::{NodeUpgrade, Outcome},
    preflight::Preflight,
    queue::{self, Candidate},
    report::Plan,
    rollouts::{self, JointLimit},
    search_gate::SearchGate,
    start::{Starter, Starts},
    summary::Draft,
    workloads,
};
use crate::{
    Action, Launch, Phase, Progress, Reason, Rollout, Snapshot, Stage,
    mark::{Cordon, Mark},
    snapshot::ExecutorCheck,
};

/// How many nodes' durations the estimate of completion rests on.
const DURATIONS_KEPT: usize = 20;

/// Decides what a rollout does now, from what it stored and what the cluster looks like.
pub fn plan(rollout: &Rollout, progress: &Progress, snapshot: &Snapshot, now: Timestamp) -> Plan {
    Planner::default().plan(rollout, progress, snapshot, now)
}

/// Makes the same plans as [`plan`], and sooner: it keeps what it has worked out about each pod,
/// for as long as snapshots hold the same `Arc` of it, in the same order.
#[derive(Default)]
pub struct Planner {
    index: PodIndex,
}

impl fmt::Debug for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner").finish_non_exhaustive()
    }
}

impl Planner {
    /// See [`plan`].
    pub fn plan(
        &mut self,
        rollout: &Rollout,
        progress: &Progress,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Plan {
        self.index.update(rollout, snapshot);
        let fleet = Fleet::new(rollout, progress, snapshot, &self.index, now);
        let search = SearchGate::new(&fleet);
        let mut draft = Draft {
            fleet: &fleet,
            progress: progress.clone(),
            actions: Vec::new(),
            waits: BTreeMap::new(),
            closed: Vec::new(),
            queue: Vec::new(),
            starts: Starts::default(),
            batches: Vec::new(),
            width: 1,
        };
        match catch_up(&fleet, &mut draft.progress) {
            Ok(()) => advance(&mut draft, &search),
            Err(reason) => draft.closed.push(reason),
        }
        draft.actions.extend(workloads::end_surges(&fleet, &draft.progress));
        let limits = Limits::new(&fleet, &draft.progress);
        let (failed, first) = draft.failures();
        draft.progress.halted |= failed >= limits.failures;
        if draft.progress.halted {
            draft.closed.insert(0, Reason::Halted { failed, first });
        }
        draft.closed.extend(gates::mistakes(&fleet, limits.total));
        draft.queue = queue::waiting(&fleet, &draft.progress, &limits);
        if !draft.queue.is_empty() || draft.progress.count(|it| it == Phase::Cordoned) > 0 {
            start(&mut draft, &limits, search);
        } else if draft.progress.nodes.is_empty() {
            draft.progress.end_wave(rollout.target.label_key().is_some());
        }
        draft.finish(&limits)
    }
}

fn advance<'f, 'a>(draft: &mut Draft<'f, 'a>, whole: &SearchGate<'f, 'a>) {
    let fleet = draft.fleet;
    let progress = &mut draft.progress;
    workloads::forget_replaced(fleet, progress);
    let mut search = whole.without(progress);
    progress.nodes.retain(|name, work| {
        if !work.phase.is_under_way() {
            return true;
        }
        let upgrade = NodeUpgrade {
            fleet,
            search: &mut search,
            actions: &mut draft.actions,
            replacements: &mut progress.replacements,
            name,
            work,
        };
        match upgrade.advance() {
            Outcome::Waits(reason) => drop(draft.waits.insert(name.clone(), reason)),
            Outcome::Failed => {}
            Outcome::NeverStarted => return false,
            Outcome::Finished => {
                if !work.standby && fleet.position(name).is_some_and(|it| fleet.is_at_target(it)) {
                    progress.finished = progress.finished.saturating_add(1);
                    let took = work.started.map(|start| Period::between(start, fleet.now));
                    progress
                        .durations
                        .extend(took.filter(|_| work.tries == 1).map(Period::as_secs));
                }
                progress.last_start_or_end = Some(fleet.now);
                return false;
            }
        }
        true
    });
    progress.durations.drain(..progress.durations.len().saturating_sub(DURATIONS_KEPT));
    if fleet.rollout.canary.as_ref().is_some_and(|canary| progress.finished >= canary.nodes) {
        progress.soak_from.get_or_insert(fleet.now);
    }
}

fn start<'f, 'a>(draft: &mut Draft<'f, 'a>, limits: &Limits, mut whole: SearchGate<'f, 'a>) {
    let fleet = draft.fleet;
    let mut capacity = CapacityGate::new(fleet, &draft.progress);
    let mut preflight = Preflight::new(fleet, &mut capacity, &mut whole);
    draft.queue.iter_mut().for_each(|candidate| preflight.inspect(candidate));
    queue::sort(&mut draft.queue, &draft.progress);

    let nodes_left = draft.queue.iter().filter(|candidate| !candidate.standby).count();
    let lending = limits.to_lend(fleet, &draft.progress, nodes_left);
    draft.closed.extend(limits.no_standby(fleet, lending.len()).filter(|_| nodes_left > 0));
    draft.closed.extend(gates::permission(fleet, draft.queue.iter().any(|it| it.control_plane)));
    if nodes_left > 0 {
        draft.closed.extend(rollouts::awaited(fleet));
    }
    let checking = draft.closed.is_empty().then(|| check_executor(draft)).flatten();
    let health = gates::health(fleet, &draft.progress);
    if let Some(checking) = checking {
        draft.starts.refusals.push(checking);
    } else if draft.closed.is_empty() {
        let mut search = whole.without(&draft.progress);
        let healthy = health.is_empty();
        let progress = &mut draft.progress;
        let starter = Starter::new(fleet, limits, progress, &mut search, &mut capacity, healthy);
        draft.starts = starter.start(&mut draft.queue);
        if !lending.is_empty() {
            draft.starts.refusals.insert(0, Reason::Surging);
        }
        let lend =
            |node: &usize| Mark::put(fleet.node(*node), None, fleet.author(), Cordon::Lifted);
        draft.starts.actions.splice(0..0, lending.iter().map(lend).map(Action::Surge));
    }
    draft.closed.extend(health);
    forecast(draft, limits, lending.len(), &mut whole);
}

/// Closes a gate if the executor cannot start, or says that this is being found out.
fn check_executor(draft: &mut Draft) -> Option<Reason> {
    let needs_executor = |it: &&Candidate| it.blockers.is_empty() && !it.standby && !it.only_tests;
    let node = draft.fleet.node(draft.queue.iter().find(needs_executor)?.node);
    match &draft.fleet.snapshot.executor_check {
        ExecutorCheck::NoObjection => None,
        ExecutorCheck::Failed(cause) => {
            draft.closed.push(Reason::ExecutorCannotStart { cause: cause.clone() });
            None
        }
        ExecutorCheck::Needed(job) => {
            draft.actions.push(Action::Launch(Launch::new(node, job, Stage::Check)));
            Some(Reason::CheckingExecutor { job: job.clone() })
        }
        ExecutorCheck::Running(job) => Some(Reason::CheckingExecutor { job: job.clone() }),
    }
}

fn forecast(draft: &mut Draft, limits: &Limits, lending: usize, whole: &mut SearchGate) {
    let fleet = draft.fleet;
    let progress = &draft.progress;
    let surge = limits.surge.min(limits.lent.len() + lending);
    let coming_back = progress.nodes.values().filter(|it| !it.standby && it.phase != Phase::Failed);
    let out_for_good = limits.out(fleet, progress).len() - coming_back.count();
    let joint = JointLimit::new(fleet, progress).map_or(usize::MAX, |joint| joint.limit());
    let allowed = limits.unavailable.saturating_add(surge).min(joint);
    draft.width = allowed.saturating_sub(out_for_good).clamp(1, limits.parallel);

    let begun = progress.finished.saturating_add(progress.nodes.len());
    let canaries = fleet.rollout.canary.as_ref().map_or(0, |it| it.nodes.saturating_sub(begun));
    let later: Vec<_> =
        draft.queue.iter().filter(|it| it.blockers.is_empty() && !it.starts_now).collect();
    draft.batches = queue::forecast(&later, draft.width, canaries, whole);
}
