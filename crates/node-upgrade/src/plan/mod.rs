//! The planner: nodes under way move on first, and then new ones start as far as gates and limits
//! allow.

mod advance;
mod affinity;
mod fleet;
mod gates;
mod limits;
mod queue;
mod report;
mod room;
mod spare;
mod start;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;

pub use self::report::{NodeReport, Plan, State};
use self::{
    advance::{Outcome, Passage},
    fleet::Fleet,
    limits::Limits,
    queue::Candidate,
    room::Room,
    spare::Spare,
    start::{Starter, Starts},
};
use crate::{
    Phase, Progress, Reason, Rollout, Snapshot, Step, mark::Mark, progress::Work,
    snapshot::JobState,
};

/// Decides what a rollout does now, from what it stored and what the cluster looks like.
pub fn plan(rollout: &Rollout, progress: &Progress, snapshot: &Snapshot, now: Timestamp) -> Plan {
    let fleet = Fleet::new(rollout, snapshot, now);
    let mut planner = Planner {
        fleet: &fleet,
        progress: progress.clone(),
        steps: Vec::new(),
        waits: BTreeMap::new(),
        closed: Vec::new(),
    };
    planner.catch_up();
    if planner.closed.is_empty() {
        planner.advance();
    }
    let limits = Limits::new(&fleet, &planner.progress);
    planner.halt_if_failing(&limits);
    planner.closed.extend(gates::mistakes(&fleet, limits.total));
    let mut queue = queue::waiting(&fleet, &planner.progress, &limits);
    let has_starts =
        !queue.is_empty() || planner.progress.count(|phase| phase == Phase::Cordoned) > 0;
    let (starts, batches) =
        if has_starts { planner.start(&limits, &mut queue) } else { Default::default() };
    planner.finish(&limits, queue, starts, batches)
}

struct Planner<'f, 'a> {
    fleet: &'f Fleet<'a>,
    progress: Progress,
    steps: Vec<Step>,
    /// What each node under way waits for.
    waits: BTreeMap<String, Reason>,
    /// The closed gates that concern the whole rollout.
    closed: Vec<Reason>,
}

impl<'a> Planner<'_, 'a> {
    /// Brings the progress in line with the clock, the marks on nodes, a `resume` and a new target.
    fn catch_up(&mut self) {
        let Fleet { rollout, snapshot, now, .. } = *self.fleet;
        let progress = &mut self.progress;
        let times = progress.nodes.values_mut().flat_map(|work| [&mut work.since, &mut work.clock]);
        for time in times.chain(&mut progress.last_start_or_end).chain(&mut progress.soak_from) {
            *time = now.min(*time);
        }

        let target = rollout.target.to_string();
        if progress.target != target {
            if let Some(job) =
                progress.jobs().find(|job| snapshot.jobs.get(*job) == Some(&JobState::Running))
            {
                return self.closed.push(Reason::EarlierTarget {
                    job: job.to_owned(),
                    earlier: progress.target.clone(),
                });
            }
            let mut nodes = std::mem::take(&mut progress.nodes);
            for (name, work) in &mut nodes {
                let marked = self
                    .fleet
                    .position(name)
                    .is_some_and(|node| self.fleet.own_mark(node).is_some());
                work.changed = false;
                if work.phase != Phase::Returning || marked {
                    work.enter(Phase::Pending, now);
                }
            }
            *progress =
                Progress { target, nodes, resumes: snapshot.hold.resumes(), ..Progress::default() };
        }

        if std::mem::replace(&mut progress.resumes, snapshot.hold.resumes())
            != snapshot.hold.resumes()
        {
            progress.halted = false;
            let failed = progress.nodes.values_mut().filter(|work| work.phase == Phase::Failed);
            failed.for_each(|work| work.enter(Phase::Pending, now));
        }
        progress.nodes.retain(|name, work| {
            work.phase != Phase::Pending || self.fleet.position(name).is_some()
        });

        for (_, node) in
            self.fleet.nodes().filter(|(position, _)| self.fleet.own_mark(*position).is_some())
        {
            progress.nodes.entry(node.name.clone()).or_insert_with(|| {
                let mut work = Work::new(rollout.is_standby(&node.labels), now);
                work.fail(&Reason::RecordLost { node: node.name.clone() }, now);
                work
            });
        }
    }

    fn advance(&mut self) {
        let fleet = self.fleet;
        let progress = &mut self.progress;
        let mut spare = Spare::new(fleet, progress);
        progress.nodes.retain(|name, work| {
            if !work.phase.is_under_way() {
                return true;
            }
            match (Passage { fleet, spare: &mut spare, steps: &mut self.steps, name, work })
                .advance()
            {
                Outcome::Waits(reason) => drop(self.waits.insert(name.clone(), reason)),
                Outcome::Failed => {}
                Outcome::NeverStarted => return false,
                Outcome::Finished => {
                    let changed = !work.standby
                        && fleet.position(name).is_some_and(|node| fleet.is_at_target(node));
                    progress.finished = progress.finished.saturating_add(changed.into());
                    progress.last_start_or_end = Some(fleet.now);
                    return false;
                }
            }
            true
        });
        if fleet.rollout.canary.as_ref().is_some_and(|canary| progress.finished >= canary.nodes) {
            progress.soak_from.get_or_insert(fleet.now);
        }
    }

    fn halt_if_failing(&mut self, limits: &Limits) {
        let (failed, first) = self.failures();
        self.progress.halted |= failed >= limits.failures;
        if self.progress.halted {
            self.closed.insert(0, Reason::Halted { failed, first });
        }
    }

    /// How many nodes have failed, and why the earliest did.
    fn failures(&self) -> (usize, String) {
        let failures = || {
            self.progress
                .nodes
                .values()
                .filter_map(|work| Some((work.since, work.failure.as_ref()?)))
        };
        let first = failures()
            .min_by_key(|(since, _)| *since)
            .map(|(_, failure)| failure.explanation.clone());
        (failures().count(), first.unwrap_or_default())
    }

    fn start(
        &mut self,
        limits: &Limits,
        queue: &mut [Candidate<'a>],
    ) -> (Starts, Vec<Vec<String>>) {
        let fleet = self.fleet;
        let mut room = Room::new(fleet, &self.progress);
        let mut whole = Spare::new(fleet, &Progress::default());
        queue::inspect(queue, fleet, &self.progress, &mut room, &mut whole);

        let nodes_left = queue.iter().filter(|candidate| !candidate.standby).count();
        let lending = limits.to_lend(fleet, &self.progress, nodes_left);
        self.closed.extend(limits.no_standby(fleet, lending.len()).filter(|_| nodes_left > 0));
        self.closed.extend(gates::permission(fleet));
        let permitted = self.closed.is_empty();
        let health = gates::health(fleet, &self.progress);
        let mut starts = Starts::default();
        if permitted {
            let mut spare = Spare::new(fleet, &self.progress);
            starts = Starter::new(
                fleet,
                limits,
                &mut self.progress,
                (&mut spare, &mut room),
                health.is_empty(),
            )
            .start(queue);
            if !lending.is_empty() {
                starts.refusals.insert(0, Reason::Surging);
            }
            let lend =
                |node: &usize| Step::Surge(Mark::lend(fleet.node(*node), &fleet.rollout.name));
            starts.steps.splice(0..0, lending.iter().map(lend));
        }
        self.closed.extend(health);

        let started: HashSet<_> = starts.nodes.iter().map(String::as_str).collect();
        let later = queue
            .iter()
            .filter(|candidate| candidate.blockers.is_empty() && !started.contains(candidate.name));
        let surge = limits.surge.min(limits.lent.len() + lending.len());
        let out_for_good = limits.out(fleet, &self.progress).len()
            - self
                .progress
                .nodes
                .values()
                .filter(|work| !work.standby && work.phase != Phase::Failed)
                .count();
        let width = limits
            .unavailable
            .saturating_add(surge)
            .saturating_sub(out_for_good)
            .clamp(1, limits.parallel);
        let begun = self.progress.finished + self.progress.nodes.len();
        let canaries =
            fleet.rollout.canary.as_ref().map_or(0, |canary| canary.nodes.saturating_sub(begun));
        let mut batches = queue::forecast(&later.collect::<Vec<_>>(), width, canaries, &mut whole);
        if !starts.nodes.is_empty() {
            batches.insert(0, starts.nodes.clone());
        }
        (starts, batches)
    }

    fn finish(
        mut self,
        limits: &Limits,
        queue: Vec<Candidate>,
        starts: Starts,
        batches: Vec<Vec<String>>,
    ) -> Plan {
        let is_idle = queue.is_empty() && self.progress.nodes.is_empty();
        let nodes = self.node_reports(limits, queue);
        let (failed, first) = self.failures();
        let busy = !self.waits.is_empty() || !starts.nodes.is_empty();

        let is_ordinary = |reason: &Reason| {
            use Reason::*;
            matches!(
                reason,
                Cordoning { .. } | Draining { .. } | JobRunning { .. } | Returning { .. }
            )
        };
        let held = self.waits.values().filter(|wait| !is_ordinary(wait));
        let refusals = starts
            .refusals
            .iter()
            .filter(|reason| starts.nodes.is_empty() && !(busy && reason.is_pace()));
        let mut gates = self.closed.clone();
        gates.extend(
            (failed > 0 && !busy && !self.progress.halted)
                .then_some(Reason::FailedNodes { failed, first }),
        );
        let mut seen = HashSet::new();
        let pace_last = |reason: &&Reason| reason.is_pace();
        let mut rest: Vec<_> =
            held.chain(refusals).filter(|reason| seen.insert(reason.code())).collect();
        rest.sort_by_key(pace_last);
        gates.extend(rest.into_iter().cloned());

        let will_go_on = gates
            .iter()
            .any(|gate| matches!(gate, Reason::Surging | Reason::WaitBetweenNodes { .. }));
        let state = match self.closed.first() {
            Some(Reason::Halted { .. }) => State::Halted,
            Some(_) if starts.nodes.is_empty() => State::Paused,
            _ if is_idle => State::Complete,
            _ if busy || will_go_on => State::Running,
            _ => State::Paused,
        };
        let reason = if starts.nodes.is_empty() {
            let wait = self.waits.values().min_by_key(|wait| is_ordinary(wait));
            let complete =
                || Reason::Complete { nodes: limits.total, target: self.progress.target.clone() };
            self.closed.first().or(wait).or(gates.first()).cloned().unwrap_or_else(complete)
        } else {
            let left = nodes.iter().filter(|node| node.phase != Phase::Done).count();
            let nodes_text = match &starts.nodes[..] {
                [first, _, _, _, ..] => format!("{first} and {} more", starts.nodes.len() - 1),
                few => few.join(", "),
            };
            Reason::Starting { nodes: nodes_text, left, selected: nodes.len() }
        };
        self.steps.extend(starts.steps);
        Plan {
            state,
            reason,
            gates,
            nodes,
            next: starts.nodes,
            batches,
            progress: self.progress,
            steps: self.steps,
        }
    }

    fn node_reports(&self, limits: &Limits, queue: Vec<Candidate>) -> Vec<NodeReport> {
        let fleet = self.fleet;
        let selected = limits.selected.iter().map(|node| fleet.node(*node).name.as_str());
        let mut names: Vec<_> =
            selected.chain(self.progress.nodes.keys().map(String::as_str)).collect();
        names.extend(
            queue.iter().filter(|candidate| candidate.standby).map(|candidate| candidate.name),
        );
        names.sort_unstable();
        names.dedup();
        let mut queue: HashMap<_, _> =
            queue.into_iter().map(|candidate| (candidate.name, candidate)).collect();
        let report = |name: &str| {
            let waiting = queue.remove(name);
            let work = self.progress.nodes.get(name).filter(|_| waiting.is_none());
            NodeReport {
                name: name.to_owned(),
                zone: fleet
                    .position(name)
                    .and_then(|node| fleet.node(node).zone())
                    .map(str::to_owned),
                phase: work
                    .map_or(if waiting.is_some() { Phase::Pending } else { Phase::Done }, |work| {
                        work.phase
                    }),
                since: work.map(|work| work.since),
                blocked: waiting.as_ref().is_some_and(|waiting| !waiting.blockers.is_empty()),
                reasons: match waiting {
                    Some(Candidate { blockers, warnings, .. }) => {
                        blockers.into_iter().chain(warnings).collect()
                    }
                    None => self.waits.get(name).cloned().into_iter().collect(),
                },
                failure: work.and_then(|work| work.failure.clone()),
            }
        };
        names.into_iter().map(report).collect()
    }
}
