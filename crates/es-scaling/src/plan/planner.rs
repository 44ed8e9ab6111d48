use jiff::Timestamp;
use leadsman_control::{Claimant, Controller, Period};

use super::{
    Plan,
    input::PlanInput,
    members::{Member, joined},
    operation::{Change, Context, Demand, Move, Operation, Proposal},
    recommendation::Recommendation,
    shrink::{Obstacle, Shrink},
    warning::Warning,
};
use crate::{
    Action, DataSet, Decision, Direction, Failure, Nodes, Reason, Replicas, Situation, Snapshot,
    State, Wait, snapshot::Owner, state::Setback,
};

/// Well within the two minutes of silence that a CPU streak outlasts.
const SAMPLES_STORED_EVERY: Period = Period::seconds(30);
/// The longest that a drain goes on under high load. Moving shards itself causes short peaks.
const LONGEST_STRAIN: Period = Period::minutes(1);
/// Emptied nodes are never quite idle, and load that only just allowed a drain must not end it too.
const STRAIN_MARGIN: f64 = 1.1;
/// The pause after a drain was given up for a cause that passes by itself.
const BRIEF_BACKOFF: Period = Period::minutes(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Samples {
    One,
    Many,
}

pub(super) struct Planner<'a> {
    input: PlanInput<'a>,
    claimant: Claimant,
    before: &'a State,
    state: State,
}

/// The part of a plan that depends on whether a step is under way.
struct PlanOutcome {
    recommendation: Recommendation,
    reason: Option<Reason>,
    obstacle: Option<Obstacle>,
    next: Option<Move>,
}

impl<'a> Planner<'a> {
    pub fn new(
        config: &'a DataSet,
        before: &'a State,
        snapshot: &'a Snapshot,
        now: Timestamp,
    ) -> Self {
        Self {
            input: PlanInput::of(config, snapshot, now),
            claimant: config.claimant(),
            before,
            state: before.clone(),
        }
    }

    pub fn plan(mut self, samples: Samples) -> Plan {
        let outcome = match &self.before.step {
            Some(step) => self.carry_on(step),
            None => self.decide(samples),
        };
        self.conclude(outcome)
    }

    pub fn release(self, step: &Operation) -> Plan {
        let step = step.given_up(Failure::Released);
        let recommendation =
            Recommendation::during(&step, &self.input.situation, &self.input.situation);
        let next = Some(step.advance(&self.context(Demand::Uncertain, self.is_overdue(&step))));
        self.conclude(PlanOutcome { recommendation, reason: None, obstacle: None, next })
    }

    fn decide(&mut self, samples: Samples) -> PlanOutcome {
        let PlanInput { config, snapshot, members, situation, now } = &self.input;
        let held_back = |reason: Option<Reason>, obstacle| {
            let recommendation = Recommendation::held_back(situation, reason.as_ref(), &obstacle);
            PlanOutcome { recommendation, reason, obstacle: Some(obstacle), next: None }
        };
        if joined(members.all()).next().is_none() {
            self.state.note_failed_reading(config, *now);
            let missing = config.stateful_set.is_some() && snapshot.stateful_set.is_none();
            return held_back(
                None,
                if missing { Obstacle::StatefulSetMissing } else { Obstacle::NoNodes },
            );
        }
        let cpu = self.input.sample(members.all());
        let decision = match samples {
            Samples::One => self.state.advisor.advise_once(&config.scaling, situation, cpu, *now),
            Samples::Many => self.state.advisor.advise(&config.scaling, situation, cpu, *now),
        };
        let proposal = (decision.direction != Direction::None).then(|| self.propose(&decision));
        if self.is_past_setback(decision.direction) {
            self.state.setback = None;
        }
        if let Some(proposal) = proposal.as_ref().filter(|proposal| !proposal.grows()) {
            let shrink = Shrink {
                cluster: &snapshot.cluster,
                members,
                nodes: proposal.nodes.to,
                replicas: &proposal
                    .replicas
                    .iter()
                    .map(|(index, change)| (index.clone(), change.to))
                    .collect(),
                projected_cpu: self.input.sample_on(proposal.nodes.to).percent(),
                cpu_ceiling: config.scaling.cpu_ceiling(),
            };
            if let Err(obstacle) = shrink.check() {
                return held_back(Some(decision.reason), obstacle);
            }
        }
        let context = self.context(Demand::Met, false);
        let next = proposal.map(|proposal| match self.gate(&proposal) {
            Some(wait) => Move::Wait(wait),
            None => Operation::begin(proposal, &context).advance(&context),
        });
        let reason = Some(decision.reason.clone());
        PlanOutcome { recommendation: Recommendation::of(decision), reason, obstacle: None, next }
    }

    fn propose(&self, decision: &Decision) -> Proposal {
        let PlanInput { config, situation, .. } = &self.input;
        let replicas = situation.indices.iter().filter_map(|index| {
            let to =
                decision.index_replicas.get(&index.name).filter(|to| **to != index.replicas)?;
            Some((index.name.clone(), Change { from: index.replicas.0, to: to.0 }))
        });
        let proposal = Proposal {
            cluster: config.cluster.clone(),
            stateful_set: config.stateful_set.clone().unwrap_or_default(),
            reason: decision.reason.code().to_owned(),
            explanation: decision.reason.to_string(),
            nodes: Change { from: situation.nodes.0, to: decision.nodes.0 },
            replicas: replicas.collect(),
        };
        if proposal.grows() { proposal.without_reductions() } else { proposal }
    }

    /// Growth needs neither the budget nor a healthy cluster: it may be what the cluster lacks.
    fn gate(&self, proposal: &Proposal) -> Option<Wait> {
        let PlanInput { config, snapshot, members, now, .. } = &self.input;
        let Some(set) = snapshot.stateful_set.as_ref().filter(|_| config.stateful_set.is_some())
        else {
            return Some(Wait::NoStatefulSet);
        };
        let direction = if proposal.grows() { Direction::Up } else { Direction::Down };
        let setback = self.state.setback.as_ref().filter(|setback| setback.direction == direction);
        let rival = snapshot
            .budget
            .holder()
            .filter(|holder| **holder != self.claimant && !proposal.grows());
        // A pod that a rollout has evicted waits for its own machine, which says nothing of the
        // room for others.
        let is_upgrading = snapshot
            .budget
            .holder()
            .is_some_and(|holder| holder.controller == Controller::NodeUpgrade);
        let unscheduled = members
            .all()
            .last()
            .filter(|last| last.is_unscheduled() && proposal.grows() && !is_upgrading);
        match &set.owner {
            Owner::Other(owner) => Some(Wait::OwnedElsewhere { owner: owner.clone() }),
            Owner::Unknown(cause) => Some(Wait::OwnerUnknown { cause: cause.clone() }),
            Owner::Nobody if snapshot.hold.is_paused(*now) => {
                Some(Wait::Paused { until: snapshot.hold.until() })
            }
            Owner::Nobody => (unscheduled
                .map(|member| Wait::PodUnscheduled { pod: member.name.clone() }))
            .or_else(|| self.backoff(setback?).map(|until| Wait::BackingOff { until }))
            .or_else(|| rival.map(|holder| Wait::BudgetHeld { holder: holder.clone() })),
        }
    }

    /// When the next attempt is due, if that is still to come.
    fn backoff(&self, setback: &Setback) -> Option<Timestamp> {
        let timeout = self.input.config.step_timeout;
        let now = self.input.now;
        let pause = match setback.direction {
            _ if setback.failure.needs_attention() => timeout,
            Direction::Down => BRIEF_BACKOFF.min(timeout),
            Direction::Up | Direction::None => Period::ZERO,
        };
        Some(pause.after(setback.at)).filter(|until| (setback.at..*until).contains(&now))
    }

    fn is_past_setback(&self, wish: Direction) -> bool {
        let all_joined = self.input.members.all().iter().all(|member| member.node.is_some());
        self.state.setback.as_ref().is_some_and(|setback| {
            let is_moot = wish != setback.direction && self.backoff(setback).is_none();
            setback.resumes != self.input.snapshot.hold.resumes()
                || (all_joined && (setback.awaits_nodes || is_moot))
        })
    }

    fn carry_on(&mut self, step: &Operation) -> PlanOutcome {
        let PlanInput { config, situation, .. } = &self.input;
        let mut goal = situation.clone();
        goal.nodes = Nodes(step.nodes.to);
        for index in &mut goal.indices {
            index.replicas =
                step.replicas.get(&index.name).map_or(index.replicas, |change| Replicas(change.to));
        }
        let recommendation = Recommendation::during(step, situation, &goal);
        let next = if step.is_of(config) {
            let demand = self.demand(step, &goal);
            step.advance(&self.context(demand, self.is_overdue(step)))
        } else {
            Move::Wait(Wait::OtherTarget {
                cluster: step.cluster.clone(),
                stateful_set: step.stateful_set.clone(),
            })
        };
        PlanOutcome { recommendation, reason: None, obstacle: None, next: Some(next) }
    }

    /// Shows the policy the data set as the step will leave it, which also keeps its samples
    /// unbroken.
    fn demand(&mut self, step: &Operation, goal: &Situation) -> Demand {
        let PlanInput { config: DataSet { scaling, .. }, members, now, .. } = &self.input;
        let (staying, leaving) = members.split(step.nodes.to);
        let cpu = if step.grows() {
            self.input.sample(members.all())
        } else {
            self.input.sample_on(step.nodes.to)
        };
        let decision = self.state.advisor.advise(scaling, goal, cpu, *now);
        if step.grows() || leaving.iter().all(Member::is_unscheduled) {
            return Demand::Met;
        }
        if let Some(percent) = cpu.percent() {
            let since = self.state.strained_since.map_or(*now, |since| since.min(*now));
            self.state.strained_since =
                (percent > STRAIN_MARGIN * scaling.cpu_ceiling()).then_some(since);
        }
        let patience =
            LONGEST_STRAIN.min(Period::seconds(scaling.scale_up_threshold_duration_seconds.into()));
        let called_for = decision.nodes > goal.nodes
            && !matches!(decision.reason, Reason::CpuHigh { .. } | Reason::TooManyShards { .. });
        match self.state.strained_since {
            _ if called_for => Demand::Unmet,
            Some(since) if Period::between(since, *now) >= patience => Demand::Unmet,
            None if self.input.sample(staying).is_complete() => Demand::Met,
            _ => Demand::Uncertain,
        }
    }

    fn is_overdue(&self, step: &Operation) -> bool {
        let timeout = self.input.config.step_timeout;
        let now = self.input.now;
        // A start far ahead of the clock, which has gone back, must not put the timeout off.
        !(timeout.before(step.started)..timeout.after(step.started)).contains(&now)
    }

    fn context(&self, demand: Demand, overdue: bool) -> Context<'_> {
        let PlanInput { snapshot, members, now, .. } = &self.input;
        Context {
            snapshot,
            members,
            claimant: &self.claimant,
            main_index: self.input.main_index(),
            demand,
            now: *now,
            overdue,
        }
    }

    fn conclude(mut self, outcome: PlanOutcome) -> Plan {
        self.state.unsaved |= self.state != *self.before;
        let undoing = match &outcome.next {
            Some(Move::Act { intent, .. }) => intent.failure.clone(),
            _ => None,
        };
        let (wait, actions) = match outcome.next {
            Some(Move::Act { intent, actions, next }) => {
                (None, self.writes(*intent, actions, next.map(|step| *step)))
            }
            Some(Move::Wait(wait)) => (Some(wait), self.housekeeping()),
            None => (None, self.housekeeping()),
        };
        let overdue = self.before.step.as_ref().filter(|step| self.is_overdue(step)).map(|step| {
            let waiting = || {
                wait.as_ref().map_or_else(|| format!("It is {}.", step.phase()), Wait::to_string)
            };
            undoing.or_else(|| step.failure.clone()).unwrap_or_else(|| Failure::TimedOut(waiting()))
        });
        let setback = self.state.setback.as_ref().map(|setback| setback.failure.clone());
        Plan {
            recommendation: outcome.recommendation,
            reason: outcome.reason,
            obstacle: outcome.obstacle,
            current_nodes: self.input.situation.nodes,
            cpu_percent: self.input.sample(self.input.members.all()).percent(),
            wait,
            stuck: overdue.or(setback.filter(Failure::needs_attention)),
            warnings: Warning::all(&self.input, self.before.step.as_ref()),
            actions,
            state: self.state,
        }
    }

    /// Intent, deed, record. The first store also fails for a process that another has taken over
    /// from.
    fn writes(
        &self,
        intent: Operation,
        actions: Vec<Action>,
        next: Option<Operation>,
    ) -> Vec<Action> {
        let now = self.input.now;
        let mut after = State { step: next, ..self.state.clone() };
        if after.step.is_none() {
            // The cooldown runs from the end, since only then does CPU show what the step achieved.
            after.advisor.record_move(intent.direction(), now);
            after.strained_since = None;
            after.setback = intent.failure.clone().map(|failure| Setback {
                at: now,
                direction: intent.direction(),
                awaits_nodes: intent.awaits_nodes() && matches!(failure, Failure::TimedOut(_)),
                failure,
                resumes: self.input.snapshot.hold.resumes(),
            });
        }
        let intent = self.store(State { step: Some(intent), ..self.state.clone() });
        [intent].into_iter().chain(actions).chain([self.store(after)]).collect()
    }

    fn housekeeping(&self) -> Vec<Action> {
        let state = &self.state;
        let now = self.input.now;
        // Only a claim that landed late can have outlived its step.
        if state.step.is_none() && self.input.snapshot.budget.holder() == Some(&self.claimant) {
            return vec![self.store(state.clone()), Action::ReleaseBudget];
        }
        let recent =
            state.stored_at.is_some_and(|at| (at..SAMPLES_STORED_EVERY.after(at)).contains(&now));
        let due = state.unsaved && !recent && self.input.config.stateful_set.is_some();
        due.then(|| self.store(state.clone())).into_iter().collect()
    }

    fn store(&self, state: State) -> Action {
        Action::Store(Box::new(State { stored_at: Some(self.input.now), unsaved: false, ..state }))
    }
}
