//! The choice of the nodes that start now.

use std::collections::HashMap;

use super::{
    capacity::CapacityGate,
    fleet::{Fleet, FleetPod},
    limits::Limits,
    queue::Candidate,
    rollouts::{JointLimit, busy_control_plane},
    search_gate::SearchGate,
};
use crate::{Action, Phase, Progress, Reason, progress::NodeProgress, snapshot::Owner};

/// After this many nodes found no room beside the drains under way, the rest wait for a later plan
/// untried.
const SHORTAGES_PER_PLAN: usize = 32;

pub(super) struct Starter<'s, 'f, 'a> {
    fleet: &'f Fleet<'a>,
    limits: &'s Limits,
    progress: &'s mut Progress,
    search: &'s mut SearchGate<'f, 'a>,
    capacity: &'s mut CapacityGate<'f, 'a>,
    /// Whether the health gates are open.
    healthy: bool,
    under_way: usize,
    /// Nodes that are back in service and only await their search clusters.
    recovering: usize,
    out: usize,
    out_example: String,
    allowed_out: usize,
    shortages: usize,
    joint_limit: Option<JointLimit>,
    /// The pods that the drains under way have yet to evict, by workload.
    leaving: HashMap<usize, Leaving>,
}

struct Leaving {
    pods: u32,
    node: usize,
    /// One of them stays down until its node is back.
    is_pinned: bool,
}

#[derive(Default)]
pub(super) struct Starts {
    pub nodes: Vec<String>,
    pub actions: Vec<Action>,
    /// The first refusal of each kind.
    pub refusals: Vec<Reason>,
}

impl Starts {
    fn refuse(&mut self, reason: &Reason) {
        if !self.refusals.iter().any(|known| known.code() == reason.code()) {
            self.refusals.push(reason.clone());
        }
    }
}

impl<'s, 'f, 'a> Starter<'s, 'f, 'a> {
    pub fn new(
        fleet: &'f Fleet<'a>,
        limits: &'s Limits,
        progress: &'s mut Progress,
        search: &'s mut SearchGate<'f, 'a>,
        capacity: &'s mut CapacityGate<'f, 'a>,
        healthy: bool,
    ) -> Self {
        let out = limits.out(fleet, progress);
        let out_example = out.first().map(ToString::to_string).unwrap_or_default();
        let out = out.len();
        let handed_back =
            |name: &str| fleet.position(name).is_none_or(|node| fleet.own_mark(node).is_none());
        let recovering = progress
            .nodes
            .iter()
            .filter(|(name, work)| work.phase == Phase::Returning && handed_back(name));
        let mut leaving = HashMap::new();
        for (name, work) in fleet.all_progress(progress).flat_map(|it| &it.nodes) {
            let node = fleet.position(name);
            if let (Phase::Cordoned | Phase::Draining, Some(node)) = (work.phase, node) {
                note_leaving(fleet, node, &mut leaving);
            }
        }
        Self {
            leaving,
            joint_limit: JointLimit::new(fleet, progress),
            under_way: progress.count(Phase::is_under_way),
            recovering: recovering.count(),
            allowed_out: limits.allowed_out(fleet),
            shortages: 0,
            fleet,
            limits,
            progress,
            search,
            capacity,
            healthy,
            out,
            out_example,
        }
    }

    pub fn start(mut self, queue: &mut [Candidate]) -> Starts {
        let mut starts = Starts { actions: self.repeat_cordons(), ..Starts::default() };
        self.choose_zone(queue);
        let others_wait = queue.iter().any(|candidate| !candidate.runs_planner);
        for candidate in queue {
            if let Some(blocker) = candidate.blockers.first() {
                starts.refuse(blocker);
                continue;
            }
            let fleet = self.fleet;
            let work = self.progress.nodes.get(candidate.name);
            let only_repairs = fleet.is_held(candidate.node)
                && work
                    .is_some_and(|it| candidate.only_tests || fleet.is_drained(candidate.node, it));
            let refusal = if only_repairs {
                // The retry takes nothing more away, and the cluster may be unwell for want of this
                // very node.
                self.no_slot(self.under_way - self.recovering)
                    .or_else(|| self.control_plane_busy(candidate))
            } else if self.healthy && self.shortages < SHORTAGES_PER_PLAN {
                self.too_early(candidate, others_wait).or_else(|| {
                    let refusal = self.book(candidate).err()?;
                    if !candidate.waits.contains(&refusal) {
                        candidate.waits.push(refusal.clone());
                    }
                    Some(refusal)
                })
            } else {
                continue;
            };
            match refusal {
                Some(reason) => starts.refuse(&reason),
                None => {
                    starts.actions.extend(self.begin(candidate));
                    candidate.starts_now = true;
                    starts.nodes.push(candidate.name.to_owned());
                }
            }
        }
        starts
    }

    /// Cordons that were recorded and have not appeared, for as long as they are still within the
    /// limits.
    fn repeat_cordons(&mut self) -> Vec<Action> {
        let fleet = self.fleet;
        let mut actions = Vec::new();
        for (name, work) in
            self.progress.nodes.iter_mut().filter(|(_, work)| work.phase == Phase::Cordoned)
        {
            let Some(node) = fleet.position(name) else { continue };
            if self.healthy
                && fleet.foreign_mark(node).is_none()
                && (work.standby || self.out <= self.allowed_out)
                && self.search.unfit(node).is_none()
            {
                work.clock = fleet.now;
                actions.push(fleet.cordon(node, work));
            }
        }
        actions
    }

    fn choose_zone(&mut self, queue: &[Candidate]) {
        if !self.fleet.rollout.zone_by_zone {
            self.progress.zone = None;
        } else if self.progress.nodes.is_empty() || self.progress.zone.is_none() {
            self.progress.zone = queue.first().map(|candidate| candidate.zone.to_owned());
        }
    }

    fn no_slot(&self, taken: usize) -> Option<Reason> {
        (taken >= self.limits.parallel)
            .then_some(Reason::MaxParallel { limit: self.limits.parallel })
    }

    fn control_plane_busy(&self, candidate: &Candidate) -> Option<Reason> {
        let busy = || busy_control_plane(self.fleet, self.progress, candidate.name);
        candidate.control_plane.then(busy).flatten()
    }

    fn too_early(&self, candidate: &Candidate, others_wait: bool) -> Option<Reason> {
        let rollout = self.fleet.rollout;
        let now = self.fleet.now;
        let progress = &*self.progress;
        if let Some(full) = self.no_slot(self.under_way) {
            return Some(full);
        }
        if let Some(until) =
            progress.last_start_or_end.map(|last| rollout.wait_between_nodes.after(last))
            && now < until
        {
            return Some(Reason::WaitBetweenNodes { until });
        }
        if let Some(other) = self.fleet.other_holder(candidate.node) {
            let node = candidate.name.to_owned();
            return Some(Reason::HeldByRollout { node, other: other.to_owned() });
        }
        let joint = self.joint_limit.as_ref().filter(|_| !candidate.standby);
        let refusal = self.control_plane_busy(candidate).or_else(|| joint?.refusal(candidate.name));
        if refusal.is_some() {
            return refusal;
        }
        if !candidate.standby && self.out + self.cost(candidate) > self.allowed_out {
            return Some(match self.out {
                0 => Reason::Surging,
                out => Reason::MaxUnavailable {
                    out,
                    limit: self.allowed_out,
                    example: self.out_example.clone(),
                },
            });
        }
        if candidate.retry {
            return None;
        }
        if let Some(canary) = rollout.canary.as_ref().filter(|_| !candidate.standby) {
            match progress.soak_from.map(|from| canary.soak.after(from)) {
                Some(until) if now < until => return Some(Reason::CanarySoak { until }),
                None if progress.finished + progress.nodes.len() >= canary.nodes => {
                    return Some(Reason::Canary { nodes: canary.nodes });
                }
                _ => {}
            }
        }
        if candidate.runs_planner && (others_wait || self.under_way > 0) {
            return Some(Reason::OwnNode { node: candidate.name.to_owned() });
        }
        progress
            .zone
            .as_ref()
            .filter(|zone| *zone != candidate.zone)
            .map(|zone| Reason::OtherZone { zone: zone.clone() })
    }

    /// Books the node's absence with the search clusters and the other nodes, or says why that
    /// cannot be done.
    fn book(&mut self, candidate: &Candidate) -> Result<(), Reason> {
        let node = candidate.node;
        if let Some(budget) = candidate.waits.first().filter(|_| self.fleet.rollout.gates.budgets) {
            return Err(budget.clone());
        }
        if let Some(reason) = self.fleet.evictable(node).find_map(|pod| self.must_wait(node, pod)) {
            return Err(reason);
        }
        let earlier_try = self.progress.nodes.get(candidate.name);
        // A cluster cannot turn green while a failed drain keeps one of its pods out.
        let half_drained = earlier_try.is_some_and(|work| self.search.away(&work.search).is_some());
        if let Some(unfit) = self.search.unfit(node).filter(|_| !half_drained) {
            return Err(unfit);
        }
        let taken = self.search.take(node)?;
        if self.fleet.rollout.gates.capacity
            && let Err(shortage) = self.capacity.vacate(node)
        {
            self.shortages += 1;
            self.search.put_back(taken);
            return Err(shortage);
        }
        Ok(())
    }

    /// Why the pod's workload can spare nothing more for now, so that the drain would only time
    /// out.
    fn must_wait(&self, node: usize, pod: &FleetPod<'a>) -> Option<Reason> {
        let fleet = self.fleet;
        let key = fleet.workload_key(pod)?;
        let mut all = fleet.all_progress(self.progress);
        let is_replacing = |it: &Progress| {
            it.replacements
                .get(key)
                .is_some_and(|it| it.pinned_to.as_ref() != Some(&fleet.node(node).name))
        };
        if all.any(is_replacing) {
            return Some(Reason::AwaitingReplacement {
                node: fleet.name(node),
                workload: key.clone(),
            });
        }
        let leaving = self.leaving.get(&fleet.group(pod).workload?)?;
        let can_spare_both = match fleet.budget(pod) {
            Some(budget) => budget.disruptions_allowed > leaving.pods,
            None => pod.is_search || fleet.group(pod).finishes,
        };
        (!can_spare_both && (leaving.is_pinned || fleet.is_pinned(pod, node))).then(|| {
            let other = fleet.name(leaving.node);
            Reason::SharedWorkload { node: fleet.name(node), workload: key.clone(), other }
        })
    }

    /// How many more nodes are out of service once this one has started.
    fn cost(&self, candidate: &Candidate) -> usize {
        usize::from(
            !candidate.retry && !candidate.standby && self.fleet.node(candidate.node).in_service(),
        )
    }

    fn begin(&mut self, candidate: &Candidate) -> Option<Action> {
        let now = self.fleet.now;
        if self.out == 0 {
            self.out_example = candidate.name.to_owned();
        }
        self.out += self.cost(candidate);
        self.under_way += 1;
        self.progress.last_start_or_end = Some(now);
        let fleet = self.fleet;
        let node = candidate.node;
        if let Some(joint) = self.joint_limit.as_mut().filter(|_| !candidate.standby) {
            joint.take(candidate.name);
        }
        note_leaving(fleet, node, &mut self.leaving);
        let work = self.progress.nodes.entry(candidate.name.to_owned()).or_insert_with(|| {
            let mut work = NodeProgress::new(candidate.standby, now);
            work.untouched = true;
            work.resumes = fleet.snapshot.requests.resumes(candidate.name);
            work.search = self.search.records(node);
            work
        });
        work.enter(Phase::Cordoned, now);
        work.tries = work.tries.saturating_add(1);
        work.started = Some(now);
        work.control_plane = candidate.control_plane;
        work.drain = Default::default();
        if work.untouched {
            let is_vital = |pod: &&FleetPod| candidate.control_plane && pod.owner == Owner::Kubelet;
            let (vital, others): (Vec<_>, Vec<_>) = fleet.pods_on(node).iter().partition(is_vital);
            let unready = others.into_iter().filter(|pod| fleet.is_already_unready(pod));
            work.unready_before = unready.map(|it| it.pod.owner_key()).collect();
            work.static_pods = vital.into_iter().map(|it| it.pod.to_string()).collect();
        }
        (!fleet.is_held(node)).then(|| fleet.cordon(node, work))
    }
}

fn note_leaving(fleet: &Fleet, node: usize, leaving: &mut HashMap<usize, Leaving>) {
    for pod in fleet.evictable(node) {
        if let Some(workload) = fleet.group(pod).workload {
            let entry =
                leaving.entry(workload).or_insert(Leaving { pods: 0, node, is_pinned: false });
            entry.pods += 1;
            entry.is_pinned |= fleet.is_pinned(pod, node);
        }
    }
}
