//! Turns what the stages found into a plan: its state, its reason and the report on each node.

use std::collections::{BTreeMap, HashSet};

use super::{
    estimate,
    fleet::Fleet,
    limits::Limits,
    queue::Candidate,
    report::{NodeReport, Plan, State},
    start::Starts,
    steering::{Steering, steer},
};
use crate::{Action, Phase, Progress, Reason};

/// A plan in the making.
pub(super) struct Draft<'f, 'a> {
    pub fleet: &'f Fleet<'a>,
    pub progress: Progress,
    pub actions: Vec<Action>,
    /// What each node under way waits for.
    pub waits: BTreeMap<String, Reason>,
    /// The closed gates that concern the whole rollout.
    pub closed: Vec<Reason>,
    pub queue: Vec<Candidate<'a>>,
    pub starts: Starts,
    /// The batches after the one that starts now.
    pub batches: Vec<Vec<String>>,
    /// How many nodes a full batch has.
    pub width: usize,
}

impl Draft<'_, '_> {
    /// How many nodes have failed, and why the earliest did.
    pub fn failures(&self) -> (usize, String) {
        let nodes = self.progress.nodes.values();
        let failures = nodes.filter_map(|work| Some((work.since, work.failure.as_ref()?)));
        let first = failures.clone().min_by_key(|(since, _)| *since);
        (failures.count(), first.map(|(_, it)| it.explanation.clone()).unwrap_or_default())
    }

    pub fn finish(mut self, limits: &Limits) -> Plan {
        let gates = self.gates();
        let state = self.state(&gates);
        let estimated_completion = self.estimate(state);
        let steering = steer(self.fleet, &self.progress, &self.queue, self.steering());
        let nodes = self.node_reports(limits);
        let reason = self.reason(&gates, &nodes);
        self.actions.extend(self.starts.actions);
        self.actions.extend(steering);
        if !self.starts.nodes.is_empty() {
            self.batches.insert(0, self.starts.nodes.clone());
        }
        Plan {
            state,
            reason,
            gates,
            nodes,
            next: self.starts.nodes,
            batches: self.batches,
            estimated_completion,
            progress: self.progress,
            steps: self.actions,
        }
    }

    fn is_busy(&self) -> bool {
        !self.waits.is_empty() || !self.starts.nodes.is_empty()
    }

    fn gates(&self) -> Vec<Reason> {
        let busy = self.is_busy();
        let mut gates = self.closed.clone();
        let (failed, first) = self.failures();
        if failed > 0 && !busy && !self.progress.halted {
            gates.push(Reason::FailedNodes { failed, first });
        }
        let held = self.waits.values().filter(|wait| !wait.is_routine());
        let is_news = |it: &&Reason| self.starts.nodes.is_empty() && !(busy && it.is_pace());
        let mut seen = HashSet::new();
        let rest = held.chain(self.starts.refusals.iter().filter(is_news));
        let mut rest: Vec<_> = rest.filter(|reason| seen.insert(reason.code())).collect();
        rest.sort_by_key(|reason| reason.is_pace());
        gates.extend(rest.into_iter().cloned());
        gates
    }

    fn state(&self, gates: &[Reason]) -> State {
        use Reason::{CheckingExecutor, Surging, WaitBetweenNodes};
        let will_go_on = gates
            .iter()
            .any(|it| matches!(it, Surging | WaitBetweenNodes { .. } | CheckingExecutor { .. }));
        match self.closed.first() {
            Some(Reason::Halted { .. }) => State::Halted,
            Some(_) if self.starts.nodes.is_empty() => State::Paused,
            _ if self.queue.is_empty() && self.progress.nodes.is_empty() => State::Complete,
            _ if self.is_busy() || will_go_on => State::Running,
            _ => State::Paused,
        }
    }

    fn reason(&self, gates: &[Reason], nodes: &[NodeReport]) -> Reason {
        let skipped = nodes.iter().filter(|node| node.phase == Phase::Skipped).count();
        let starting = match &self.starts.nodes[..] {
            [] => {
                let wait = self.waits.values().min_by_key(|wait| wait.is_routine());
                let mut target = self.progress.target.clone();
                if self.fleet.rollout.target.label_key().is_some() {
                    target = format!("rest, without the label {target}");
                }
                let complete = Reason::Complete { nodes: nodes.len() - skipped, target };
                return self.closed.first().or(wait).or(gates.first()).cloned().unwrap_or(complete);
            }
            all @ [first, _, _, _, ..] => format!("{first} and {} more", all.len() - 1),
            few => few.join(", "),
        };
        let left = nodes.iter().filter(|node| node.phase != Phase::Done).count() - skipped;
        Reason::Starting { nodes: starting, left, selected: nodes.len() }
    }

    fn steering(&self) -> Steering {
        use Reason::{AfterRollout, Halted, OutsideWindow, Paused};
        let lasts = |it: &Reason| {
            matches!(it, Halted { .. } | Paused { .. } | OutsideWindow { .. } | AfterRollout { .. })
        };
        if !self.fleet.rollout.drain.steer_pods {
            Steering::Off
        } else if self.is_busy() {
            Steering::On
        } else if self.closed.iter().any(lasts) || self.batches.is_empty() {
            Steering::Off
        } else {
            Steering::Unchanged
        }
    }

    /// Blocked nodes are taken to be freed by the time that the others are done.
    fn estimate(&self, state: State) -> Option<jiff::Timestamp> {
        let awaits_a_person = self.closed.contains(&Reason::Paused { until: None });
        if matches!(state, State::Halted | State::Complete) || awaits_a_person {
            return None;
        }
        let Fleet { rollout, snapshot, now, .. } = *self.fleet;
        let blocked = self.queue.iter().filter(|it| !it.blockers.is_empty()).count();
        let rounds = self.batches.len() + blocked.div_ceil(self.width);
        let resumes_at = snapshot.hold.until().filter(|_| rounds > 0).unwrap_or(now);
        estimate::completion(rollout, &self.progress, rounds, now.max(resumes_at))
    }

    fn node_reports(&mut self, limits: &Limits) -> Vec<NodeReport> {
        let fleet = self.fleet;
        let mut is_reported = vec![false; fleet.snapshot.nodes.len()];
        let mut reports = Vec::with_capacity(limits.total);
        for candidate in std::mem::take(&mut self.queue) {
            is_reported[candidate.node] = true;
            reports.push(NodeReport {
                blocked: !candidate.blockers.is_empty(),
                reasons: candidate.blockers.into_iter().chain(candidate.waits).collect(),
                warnings: candidate.warnings,
                ..self.report(candidate.name, Some(candidate.node), Phase::Pending)
            });
        }
        for (name, work) in &self.progress.nodes {
            let node = fleet.position(name);
            if !node.is_some_and(|node| std::mem::replace(&mut is_reported[node], true)) {
                reports.push(NodeReport {
                    since: Some(work.since),
                    reasons: self.waits.get(name).cloned().into_iter().collect(),
                    failure: work.failure.clone(),
                    ..self.report(name, node, work.phase)
                });
            }
        }
        for &position in limits.selected.iter().filter(|node| !is_reported[**node]) {
            let mut report = self.report(&fleet.node(position).name, Some(position), Phase::Done);
            let node = || fleet.name(position);
            if fleet.is_too_new(position) {
                let target = fleet.rollout.target.to_string();
                report.warnings.push(Reason::NewerThanTarget { node: node(), target });
            } else if !fleet.is_at_target(position) && fleet.is_skipped(position) {
                report.phase = Phase::Skipped;
                let rollout = fleet.rollout.name.clone();
                report.reasons.push(Reason::Skipped { node: node(), rollout });
            }
            reports.push(report);
        }
        reports.sort_by(|a, b| a.name.cmp(&b.name));
        reports
    }

    fn report(&self, name: &str, node: Option<usize>, phase: Phase) -> NodeReport {
        NodeReport {
            name: name.to_owned(),
            zone: node.and_then(|node| self.fleet.node(node).zone()).map(str::to_owned),
            phase,
            since: None,
            blocked: false,
            reasons: Vec::new(),
            warnings: Vec::new(),
            failure: None,
        }
    }
}
