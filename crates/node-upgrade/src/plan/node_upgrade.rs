//! The state machine of one node that is under way.

use std::collections::BTreeMap;

use leadsman_control::Period;

use super::{
    drain::{Drain, DrainState},
    fleet::{Fleet, FleetPod},
    search_gate::SearchGate,
};
use crate::{
    Action, Launch, Phase, Reason, Stage,
    progress::{JobRecord, NodeProgress, Replacement},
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

pub(super) struct NodeUpgrade<'p, 'f, 'a> {
    pub fleet: &'f Fleet<'a>,
    pub search: &'p mut SearchGate<'f, 'a>,
    pub actions: &'p mut Vec<Action>,
    pub replacements: &'p mut BTreeMap<String, Replacement>,
    pub name: &'p str,
    pub work: &'p mut NodeProgress,
}

impl NodeUpgrade<'_, '_, '_> {
    /// Goes through as many phases as the snapshot allows.
    pub fn advance(mut self) -> Outcome {
        let node = self.fleet.position(self.name);
        let now = self.fleet.now;
        if let Some(unreadable) = node.and_then(|node| self.fleet.unreadable_mark(node)) {
            return Outcome::Waits(unreadable);
        }
        // Two installs chose the node at once, and the other's cordon came first.
        if let Some(foreign) = node.and_then(|node| self.fleet.foreign_mark(node)) {
            if self.work.untouched {
                return Outcome::NeverStarted;
            } else if self.work.phase != Phase::Returning {
                return Outcome::Waits(foreign);
            }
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
            let only_tests = self.fleet.needs_only_tests(node, self.work);
            return Move::Enter(if only_tests { Phase::Testing } else { Phase::Draining });
        }
        let untouched = self.work.tries <= 1 && self.fleet.own_mark(node).is_none();
        if untouched && CORDON_PATIENCE.after(self.work.clock) <= self.fleet.now {
            return Move::Leave(Outcome::NeverStarted);
        }
        Move::Wait(Reason::Cordoning { node: self.node() })
    }

    fn draining(&mut self, node: usize) -> Move {
        if self.must_call_off_drain(node) {
            return Move::Enter(Phase::Returning);
        }
        let earlier_actions = self.actions.len();
        let state = if self.keep_cordoned(node) {
            let Self { fleet, search, actions, replacements, work, .. } = self;
            Drain { fleet, search, actions, replacements, node, work }.advance()
        } else {
            DrainState::Evicting(Reason::Cordoning { node: self.node() })
        };
        let timeout = self.fleet.rollout.drain.timeout;
        match state {
            DrainState::Done if self.work.standby => Move::Enter(Phase::Returning),
            DrainState::Done => {
                self.work.untouched = false;
                self.work.boot_id = Some(self.fleet.node(node).boot_id.clone());
                Move::Enter(Phase::Executing)
            }
            DrainState::Evicting(cause)
                if !self.work.drain.waits_for_work && self.is_overdue(timeout) =>
            {
                self.actions.truncate(earlier_actions);
                Move::Fail(Reason::DrainTimeout { node: self.node(), timeout, cause: cause.into() })
            }
            DrainState::Evicting(cause) | DrainState::Waiting(cause) => Move::Wait(cause),
            DrainState::Failed(reason) => Move::Fail(reason),
        }
    }

    /// A green cluster makes no further copy, so waiting would only keep the disruption lock from
    /// a scale-down that might move the shard.
    fn must_call_off_drain(&self, node: usize) -> bool {
        self.work.untouched
            && !self.work.standby
            && matches!(self.search.harm(node), Some(Reason::LastShardCopy { .. }))
            && self.search.unrecovered(&self.work.search).is_none()
    }

    fn executing(&mut self, node: Option<usize>) -> Move {
        let exists = self
            .work
            .job
            .as_ref()
            .is_some_and(|job| job.seen || self.fleet.snapshot.jobs.contains_key(&job.name));
        if !exists
            && node.is_none_or(|node| {
                !self.fleet.is_held(node) || !self.fleet.is_drained(node, self.work)
            })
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
            self.work.restart_timeout(self.fleet.now);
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
        if !self.keep_cordoned(position) {
            Some(Reason::Cordoning { node: self.node() })
        } else if !node.ready {
            Some(Reason::AwaitingReady { node: self.node() })
        } else if self.fleet.awaits_reboot(position, self.work) {
            Some(Reason::AwaitingReboot { node: self.node() })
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
            self.late_pod(position)
        }
    }

    /// A DaemonSet's or static pod that worked before the executor, and is not back.
    fn late_pod(&self, position: usize) -> Option<Reason> {
        let pods = self.fleet.pods_on(position);
        let node = self.node();
        let is_late = |it: &&FleetPod| {
            !it.must_leave()
                && it.state != PodState::Ready
                && !self.work.unready_before.contains(&it.pod.owner_key())
        };
        if let Some(late) = pods.iter().find(is_late) {
            let pod = late.pod.to_string();
            return Some(match late.owner {
                Owner::Kubelet => Reason::AwaitingStaticPod { node, pod },
                _ => Reason::AwaitingDaemonSet { node, pod },
            });
        }
        // The kubelet deletes a mirror pod before it creates the one for a changed manifest.
        let is_absent = |name: &&String| !pods.iter().any(|it| it.pod.to_string() == **name);
        let pod = self.work.static_pods.iter().find(is_absent)?.clone();
        Some(Reason::AwaitingStaticPod { node, pod })
    }

    /// Sees a Job through. `None` means that it has succeeded.
    fn run(&mut self, position: Option<usize>, stage: Stage, timeout: Period) -> Option<Move> {
        let fleet = self.fleet;
        let node = self.node();
        let record = self.work.job.clone().unwrap_or_else(|| {
            self.work.restart_timeout(fleet.now);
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
                    Stage::Test(_) => Reason::TestFailed { node, job, detail },
                    _ => Reason::ExecutorFailed { node, job, detail },
                }));
            }
            Some(JobState::Running) => {
                if let Some(position) = position {
                    self.keep_cordoned(position);
                }
                if let Some(cause) = fleet.snapshot.stuck_jobs.get(&job).cloned() {
                    return Some(Move::Wait(Reason::JobCannotStart { node, job, cause }));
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
                let mut launch = Launch::new(fleet.node(position), &job, stage);
                launch.boot_id = self.work.boot_id.clone().unwrap_or(launch.boot_id);
                self.actions.push(Action::Launch(launch));
                if LAUNCH_PATIENCE.after(self.work.clock) <= fleet.now {
                    return Some(Move::Wait(Reason::AwaitingJob { node, job }));
                }
            }
        }
        Some(Move::Wait(Reason::JobRunning { node, stage, job }))
    }

    fn returning(&mut self, node: Option<usize>) -> Move {
        // A late reboot can undo the tests: the node is down again, or has registered anew without
        // its revision. A label that is back asks for new work, which has to wait its turn.
        let rollout = self.fleet.rollout;
        let relapsed = |node| match self.fleet.own_mark(node) {
            Some(_) => !self.fleet.node(node).ready,
            None => {
                !self.fleet.is_at_target(node)
                    && rollout.target.label_key().is_none()
                    && self.fleet.foreign_mark(node).is_none()
            }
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
            let is_sound = self.work.changed || self.work.untouched || self.work.standby;
            let mut edit = if is_sound { mark.undo(node) } else { mark.abandon(node) };
            if self.work.changed {
                rollout.target.record_success(&rollout.name, node, &mut edit);
            }
            self.actions.push(Action::Return(edit));
            return Move::Wait(Reason::Returning { node: self.node() });
        }
        // A search cluster cannot recover while a node that may be broken stays cordoned.
        if !self.work.changed
            && !self.work.standby
            && node.is_some_and(|it| self.fleet.node(it).unschedulable)
        {
            return Move::Leave(Outcome::Finished);
        }
        self.search
            .unrecovered(&self.work.search)
            .map_or(Move::Leave(Outcome::Finished), Move::Wait)
    }

    /// Whether the node is cordoned. If someone lifted the cordon, or the node registered anew, it
    /// is put back.
    fn keep_cordoned(&mut self, node: usize) -> bool {
        let fleet = self.fleet;
        if !fleet.is_held(node) {
            self.actions.push(fleet.cordon(node, self.work));
        }
        fleet.is_held(node)
    }

    fn is_overdue(&mut self, timeout: Period) -> bool {
        let deadline = timeout.after(self.work.clock);
        let now = self.fleet.now;
        if UNATTENDED.after(deadline) <= now && !self.work.extended {
            self.work.clock = now;
            self.work.extended = true;
            return false;
        }
        deadline <= now
    }

    fn node(&self) -> String {
        self.name.to_owned()
    }
}
