//! The choice of the nodes that start now.

use super::{fleet::Fleet, limits::Limits, queue::Candidate, room::Room, spare::Spare};
use crate::{Phase, Progress, Reason, Step, progress::Work};

/// After this many nodes found no room beside the drains under way, the rest wait for a later look
/// untried.
const SHORTAGES_PER_LOOK: usize = 32;

pub(super) struct Starter<'s, 'f, 'a> {
    fleet: &'f Fleet<'a>,
    limits: &'s Limits,
    progress: &'s mut Progress,
    spare: &'s mut Spare<'f, 'a>,
    room: &'s mut Room<'f, 'a>,
    /// Whether the health gates are open.
    healthy: bool,
    under_way: usize,
    /// Nodes that are back in service and only await their search clusters.
    recovering: usize,
    out: usize,
    out_example: String,
    allowed_out: usize,
    shortages: usize,
}

#[derive(Default)]
pub(super) struct Starts {
    pub nodes: Vec<String>,
    pub steps: Vec<Step>,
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
        (spare, room): (&'s mut Spare<'f, 'a>, &'s mut Room<'f, 'a>),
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
        Self {
            under_way: progress.count(Phase::is_under_way),
            recovering: recovering.count(),
            allowed_out: limits.allowed_out(fleet),
            shortages: 0,
            fleet,
            limits,
            progress,
            spare,
            room,
            healthy,
            out,
            out_example,
        }
    }

    pub fn start(mut self, queue: &mut [Candidate]) -> Starts {
        let mut starts = Starts { steps: self.repeat_cordons(), ..Starts::default() };
        self.choose_zone(queue);
        let others_wait = queue.iter().any(|candidate| !candidate.runs_planner);
        for candidate in queue {
            if let Some(blocker) = candidate.blockers.first() {
                starts.refuse(blocker);
                continue;
            }
            let fleet = self.fleet;
            let only_repairs =
                fleet.is_drained(candidate.node) || fleet.is_at_target(candidate.node);
            let refusal = if candidate.retry && fleet.is_held(candidate.node) && only_repairs {
                // The retry takes nothing more away, and the cluster may be unwell for want of this
                // very node.
                self.no_slot(self.under_way - self.recovering)
            } else if self.healthy && self.shortages < SHORTAGES_PER_LOOK {
                self.too_early(candidate, others_wait).or_else(|| {
                    let refusal = self.book(candidate).err()?;
                    candidate.warnings.push(refusal.clone());
                    Some(refusal)
                })
            } else {
                continue;
            };
            match refusal {
                Some(reason) => starts.refuse(&reason),
                None => {
                    starts.steps.extend(self.begin(candidate));
                    starts.nodes.push(candidate.name.to_owned());
                }
            }
        }
        starts
    }

    /// Cordons that were recorded and have not appeared, for as long as they are still within the
    /// limits.
    fn repeat_cordons(&mut self) -> Vec<Step> {
        let fleet = self.fleet;
        let mut steps = Vec::new();
        for (name, work) in
            self.progress.nodes.iter_mut().filter(|(_, work)| work.phase == Phase::Cordoned)
        {
            let Some(node) = fleet.position(name) else { continue };
            if self.healthy
                && (work.standby || self.out <= self.allowed_out)
                && self.spare.unfit(node).is_none()
            {
                work.clock = fleet.now;
                steps.push(fleet.cordon(node, work.standby));
            }
        }
        steps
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
        let earlier_try = self.progress.nodes.get(candidate.name);
        // A cluster cannot turn green while a failed drain keeps one of its pods out.
        let half_drained = earlier_try.is_some_and(|work| self.spare.away(&work.search).is_some());
        if let Some(unfit) = self.spare.unfit(node).filter(|_| !half_drained) {
            return Err(unfit);
        }
        let taken = self.spare.take(node)?;
        if self.fleet.rollout.gates.capacity
            && let Err(shortage) = self.room.vacate(node)
        {
            self.shortages += 1;
            self.spare.put_back(taken);
            return Err(shortage);
        }
        Ok(())
    }

    /// How many more nodes are out of service once this one has started.
    fn cost(&self, candidate: &Candidate) -> usize {
        usize::from(
            !candidate.retry && !candidate.standby && self.fleet.node(candidate.node).in_service(),
        )
    }

    fn begin(&mut self, candidate: &Candidate) -> Option<Step> {
        let now = self.fleet.now;
        if self.out == 0 {
            self.out_example = candidate.name.to_owned();
        }
        self.out += self.cost(candidate);
        self.under_way += 1;
        self.progress.last_start_or_end = Some(now);
        let work = self
            .progress
            .nodes
            .entry(candidate.name.to_owned())
            .or_insert_with(|| Work::new(candidate.standby, now));
        work.enter(Phase::Cordoned, now);
        work.tries = work.tries.saturating_add(1);
        if !candidate.retry {
            work.search = self.spare.records(candidate.node);
        }
        (!self.fleet.is_held(candidate.node))
            .then(|| self.fleet.cordon(candidate.node, candidate.standby))
    }
}
