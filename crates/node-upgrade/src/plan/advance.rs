//! The state machine of one node that is under way.

use leadsman_control::Period;

use super::{
    fleet::{Fleet, Resident},
    spare::Spare,
};
use crate::{
    Eviction, Launch, Phase, Reason, Stage, Step,
    progress::{JobRecord, Work},
    snapshot::{JobState, Owner, PodState},
};

/// How long a cordon that was asked for may stay unseen before the node goes back into the queue.
const CORDON_PATIENCE: Period = Period::minutes(5);
/// How long a Job that was asked for may stay unseen before that shows as a closed gate.
const LAUNCH_PATIENCE: Period = Period::minutes(1);
/// A timeout noticed this much too late ran out while nobody was working on the node, or the clock
/// has jumped.
const UNATTENDED: Period = Period::minutes(5);

pub(super) enum Outcome {
    Waits(Reason),
    Failed,
    Finished,
    NeverStarted,
}

enum Move {
    Enter(Phase),
    Again,
    Wait(Reason),
    Fail(Reason),
    Leave(Outcome),
}

pub(super) struct Passage<'p, 'f, 'a> {
    pub fleet: &'f Fleet<'a>,
    pub spare: &'p mut Spare<'f, 'a>,
    pub steps: &'p mut Vec<Step>,
    pub name: &'p str,
    pub work: &'p mut Work,
}

impl Passage<'_, '_, '_> {
    /// Goes through as many phases as the snapshot allows.
    pub fn advance(mut self) -> Outcome {
        let node = self.fleet.position(self.name);
        let now = self.fleet.now;
        if let Some(unreadable) = node.and_then(|node| self.fleet.unreadable_mark(node)) {
            return Outcome::Waits(unreadable);
        }
        loop {
            let next = match (self.work.phase, node) {
                (Phase::Cordoned | Phase::Draining, None) => Move::Enter(Phase::Returning),
                (Phase::Cordoned, Some(node)) => self.cordoned(node),
                (Phase::Draining, Some(node)) => self.draining(node),
                (Phase::Executing, _) => self.executing(node),
                (Phase::Testing, _) => self.testing(node),
                _ => self.returning(node),
            };
            match next {
                Move::Enter(phase) => self.work.enter(phase, now),
                Move::Again => {}
                Move::Wait(reason) => return Outcome::Waits(reason),
                Move::Fail(reason) => {
                    self.work.fail(&reason, now);
                    return Outcome::Failed;
                }
                Move::Leave(outcome) => return outcome,
            }
        }
    }

    fn cordoned(&mut self, node: usize) -> Move {
        if self.fleet.is_held(node) {
            let needs_no_change = self.fleet.is_at_target(node) && !self.work.standby;
            return Move::Enter(if needs_no_change { Phase::Testing } else { Phase::Draining });
        }
        let untouched = self.work.tries <= 1 && self.fleet.own_mark(node).is_none();
        if untouched && CORDON_PATIENCE.after(self.work.clock) <= self.fleet.now {
            return Move::Leave(Outcome::NeverStarted);
        }
        Move::Wait(Reason::Cordoning { node: self.node() })
    }

    fn draining(&mut self, node: usize) -> Move {
        let cause = if self.keep_cordoned(node) {
            match self.evict(node) {
                Some(cause) => cause,
                None => {
                    return Move::Enter(if self.work.standby {
                        Phase::Returning
                    } else {
                        Phase::Executing
                    });
                }
            }
        } else {
            Reason::Cordoning { node: self.node() }
        };
        let timeout = self.fleet.rollout.drain.timeout;
        if !self.is_overdue(timeout) {
            return Move::Wait(cause);
        }
        while self.steps.pop_if(|step| step.node() == self.name).is_some() {}
        Move::Fail(Reason::DrainTimeout { node: self.node(), timeout, cause: cause.into() })
    }

    /// Evicts what may go, and says what is left.
    fn evict(&mut self, node: usize) -> Option<Reason> {
        let fleet = self.fleet;
        let left: Vec<_> =
            fleet.residents[node].iter().filter(|resident| resident.must_leave()).collect();
        let example = left.first()?.pod.to_string();
        let search_objects = self.search_objection(node);
        let mut cause = None;
        for resident in left.iter().filter(|resident| resident.awaits_eviction()) {
            let is_search = fleet.workloads[resident.workload].search_cluster.is_some();
            let objection =
                fleet.veto(node, resident).or_else(|| search_objects.clone().filter(|_| is_search));
            let spent = fleet.spent_budget(node, resident);
            // A spent budget may still let go of a pod that is not ready.
            if objection.is_none() && (spent.is_none() || resident.state != PodState::Ready) {
                let namespace = resident.pod.profile.namespace.clone();
                let pod = resident.pod.name.clone();
                self.steps.push(Step::Evict(Eviction {
                    node: self.node(),
                    namespace,
                    pod,
                    uid: resident.pod.uid.clone(),
                }));
            }
            cause = cause.or(objection).or(spent);
        }
        cause.or(Some(Reason::Draining { node: self.node(), pods: left.len(), example }))
    }

    /// A drain can last long, so the search gate is asked again before each eviction.
    fn search_objection(&mut self, node: usize) -> Option<Reason> {
        let mut newcomers = self.spare.records(node);
        newcomers.retain(|new| {
            !self
                .work
                .search
                .iter()
                .any(|known| (&known.cluster, &known.pod) == (&new.cluster, &new.pod))
        });
        if newcomers.is_empty() {
            return self.spare.budget_held(node).or_else(|| self.spare.harm(node));
        }
        let objection = self.spare.unfit(node).or_else(|| self.spare.take(node).err());
        if objection.is_none() {
            self.work.search.extend(newcomers);
        }
        objection
    }

    fn executing(&mut self, node: Option<usize>) -> Move {
        let exists = self
            .work
            .job
            .as_ref()
            .is_some_and(|job| job.seen || self.fleet.snapshot.jobs.contains_key(&job.name));
        if !exists
            && node.is_none_or(|node| !self.fleet.is_held(node) || !self.fleet.is_drained(node))
        {
            return Move::Enter(Phase::Draining);
        }
        self.run(node, Stage::Executor, self.fleet.rollout.executor.timeout)
            .unwrap_or(Move::Enter(Phase::Testing))
    }

    fn testing(&mut self, node: Option<usize>) -> Move {
        let rollout = self.fleet.rollout;
        if let Some(cause) = self.work.job.is_none().then(|| self.unproven(node)).flatten() {
            if self.is_overdue(rollout.ready_timeout) {
                return Move::Fail(Reason::ReadyTimeout {
                    node: self.node(),
                    timeout: rollout.ready_timeout,
                    cause: cause.into(),
                });
            }
            return Move::Wait(cause);
        }
        let position = self.work.tests_passed;
        let Some(test) = rollout.tests.get(position) else { return Move::Enter(Phase::Returning) };
        self.run(node, Stage::Test(position), test.timeout).unwrap_or_else(|| {
            self.work.tests_passed += 1;
            self.work.begin_step(self.fleet.now);
            Move::Again
        })
    }

    /// The first built-in test that the node does not pass.
    fn unproven(&mut self, position: Option<usize>) -> Option<Reason> {
        let Some(position) = position else {
            return Some(Reason::NodeAbsent { node: self.node() });
        };
        let node = self.fleet.node(position);
        let target = &self.fleet.rollout.target;
        let is_late = |resident: &&Resident| {
            resident.owner == Owner::DaemonSet && resident.state != PodState::Ready
        };
        if !self.keep_cordoned(position) {
            Some(Reason::Cordoning { node: self.node() })
        } else if !node.ready {
            Some(Reason::AwaitingReady { node: self.node() })
        } else if !target.is_reported_by(node) {
            let kubelet = node.kubelet_version.clone();
            let runtime = node.container_runtime.clone();
            Some(Reason::AwaitingTarget {
                node: self.node(),
                kubelet,
                runtime,
                target: target.to_string(),
            })
        } else {
            let late = self.fleet.residents[position].iter().find(is_late)?;
            Some(Reason::AwaitingDaemonSet { node: self.node(), pod: late.pod.to_string() })
        }
    }

    /// Sees a Job through. `None` means that it has succeeded.
    fn run(&mut self, position: Option<usize>, stage: Stage, timeout: Period) -> Option<Move> {
        let fleet = self.fleet;
        let node = self.node();
        let record = self.work.job.clone().unwrap_or_else(|| {
            self.work.begin_step(fleet.now);
            JobRecord {
                name: self.work.job_name(&fleet.rollout.name, self.name, stage),
                seen: false,
            }
        });
        let job = record.name.clone();
        let state = fleet.snapshot.jobs.get(&record.name);
        self.work.job = Some(JobRecord { seen: record.seen || state.is_some(), name: record.name });
        match state {
            Some(JobState::Complete) => return None,
            Some(JobState::Failed(detail)) => {
                let detail = detail.clone();
                return Some(Move::Fail(match stage {
                    Stage::Executor => Reason::ExecutorFailed { node, job, detail },
                    Stage::Test(_) => Reason::TestFailed { node, job, detail },
                }));
            }
            Some(JobState::Running) => {
                if let Some(position) = position {
                    self.keep_cordoned(position);
                }
            }
            None if record.seen => return Some(Move::Fail(Reason::JobVanished { node, job })),
            None if self.is_overdue(timeout) => {
                return Some(Move::Fail(Reason::JobNotCreated { node, job, timeout }));
            }
            None => {
                let Some(position) = position else {
                    return Some(Move::Wait(Reason::NodeAbsent { node }));
                };
                let address = fleet.node(position).address.clone();
                self.steps.push(Step::Launch(Launch {
                    node: node.clone(),
                    address,
                    job: job.clone(),
                    stage,
                }));
                if LAUNCH_PATIENCE.after(self.work.clock) <= fleet.now {
                    return Some(Move::Wait(Reason::AwaitingJob { node, job }));
                }
            }
        }
        Some(Move::Wait(Reason::JobRunning { node, stage, job }))
    }

    fn returning(&mut self, node: Option<usize>) -> Move {
        // A late reboot can undo the tests: the node is down again, or has registered anew without
        // its revision.
        let relapsed = |node| match self.fleet.own_mark(node) {
            Some(_) => !self.fleet.node(node).ready,
            None => !self.fleet.is_at_target(node),
        };
        if self.work.changed && node.is_some_and(relapsed) {
            return Move::Enter(Phase::Testing);
        }
        if self.work.changed && node.is_none() && !self.is_overdue(self.fleet.rollout.ready_timeout)
        {
            return Move::Wait(Reason::NodeAbsent { node: self.node() });
        }
        if let Some((node, mark)) =
            node.and_then(|node| Some((self.fleet.node(node), self.fleet.own_mark(node)?)))
        {
            let edit = if self.work.standby {
                mark.undo(node)
            } else {
                mark.finish(node, self.fleet.rollout)
            };
            self.steps.push(Step::Return(edit));
            return Move::Wait(Reason::Returning { node: self.node() });
        }
        self.spare.unrecovered(&self.work.search).map_or(Move::Leave(Outcome::Finished), Move::Wait)
    }

    /// Whether the node is cordoned. If someone lifted the cordon, or the node registered anew, it
    /// is put back.
    fn keep_cordoned(&mut self, node: usize) -> bool {
        let fleet = self.fleet;
        if !fleet.is_held(node) {
            self.steps.push(fleet.cordon(node, self.work.standby));
        }
        fleet.is_held(node)
    }

    fn is_overdue(&mut self, timeout: Period) -> bool {
        let deadline = timeout.after(self.work.clock);
        let now = self.fleet.now;
        if UNATTENDED.after(deadline) <= now && !self.work.extended {
            (self.work.clock, self.work.extended) = (now, true);
            return false;
        }
        deadline <= now
    }

    fn node(&self) -> String {
        self.name.to_owned()
    }
}
