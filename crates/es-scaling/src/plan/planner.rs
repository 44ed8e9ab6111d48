use jiff::Timestamp;
use leadsman_control::{Claimant, Period};

use super::{
    Plan, gate,
    groups::Groups,
    input::PlanInput,
    members::{Member, Split, joined},
    operation::{Context, Demand, Move, Operation, Proposal, SCHEDULING_WAIT},
    proposal::{Advice, Proposer},
    recommendation::Recommendation,
    shrink::Obstacle,
    warning::Warning,
};
use crate::{
    Action, DataSet, Decision, Direction, Failure, Mode, Nodes, PendingResize, Reason, Replicas,
    Situation, Snapshot, State, Wait,
    state::Setback,
    text::{count, few, without_namespace},
};

/// Well within the two minutes of silence that a CPU streak outlasts.
const SAMPLES_STORED_EVERY: Period = Period::seconds(30);
/// The longest that a drain goes on under high load. Moving shards itself causes short peaks.
const LONGEST_STRAIN: Period = Period::minutes(1);
/// Emptied nodes are never quite idle, and load that only just allowed a drain must not end it too.
const STRAIN_MARGIN: f64 = 1.1;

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

/// The part of a plan that depends on whether a resize is under way.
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
        let mut planner = Self {
            input: PlanInput::of(config, snapshot, now),
            claimant: config.claimant(),
            before,
            state: State { pending: None, ..before.clone() },
        };
        planner.remember();
        planner.input.situation.nodes = Nodes(planner.groups().counted());
        planner
    }

    /// Notes since when nodes are missing, and forgets a manager that has written again without
    /// declaring `spec.replicas`.
    fn remember(&mut self) {
        let PlanInput { snapshot, members, now, .. } = &self.input;
        let since = self.state.missing_since.map_or(*now, |since| since.min(*now));
        self.state.missing_since = (!members.have_all_joined()).then_some(since);
        self.state.awaits_nodes &= !members.have_all_joined();
        if snapshot.sets().next().is_some() {
            self.state
                .former_managers
                .retain(|manager, time| last_write(snapshot, manager) <= *time);
        }
    }

    fn groups(&self) -> Groups<'_> {
        let PlanInput { config, snapshot, members, now, .. } = &self.input;
        let has_waited =
            self.state.missing_since.is_some_and(|it| SCHEDULING_WAIT.after(it) <= *now);
        Groups::of(config, snapshot, members, has_waited)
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
        let PlanInput { config, snapshot, members, situation, now, .. } = &self.input;
        let is_missing = snapshot.sets().count() < config.stateful_set_names().len();
        if is_missing || joined(members.all()).next().is_none() {
            self.state.note_failed_reading(config, *now);
            return self.without_nodes();
        }
        let cpu = self.input.sample(members.all());
        let decision = match samples {
            Samples::One => self.state.advisor.advise_once(&config.scaling, situation, cpu, *now),
            Samples::Many => self.state.advisor.advise(&config.scaling, situation, cpu, *now),
        };
        self.follow(decision)
    }

    fn without_nodes(&self) -> PlanOutcome {
        let PlanInput { config, snapshot, .. } = &self.input;
        let mut missing = config.stateful_set_names();
        missing.retain(|name| snapshot.sets().all(|set| set.name != without_namespace(name)));
        if missing.is_empty() {
            return self.held_back(None, Obstacle::NoNodes);
        }
        let mut outcome = self.held_back(None, Obstacle::StatefulSetMissing);
        outcome.recommendation.explanation =
            format!("There is no StatefulSet named {}.", few(missing.iter()));
        outcome
    }

    fn follow(&mut self, decision: Decision) -> PlanOutcome {
        if let Some(obstacle) = self.shared_main_index(&decision.reason) {
            return self.held_back(None, obstacle);
        }
        let groups = self.groups();
        let proposer =
            Proposer { input: &self.input, groups: &groups, advisor: &self.state.advisor };
        let advice = proposer.advise(&decision);
        let wish = advice.as_ref().map_or(decision.direction, |it| it.recommendation.direction);
        if self.is_past_setback(wish) {
            self.state.setback = None;
        }
        let Advice { recommendation, proposal } = match advice {
            Ok(advice) => advice,
            Err(obstacle) => return self.held_back(Some(&decision), obstacle),
        };
        // Whoever set a floor has approved the growth that meets it.
        let is_asked_for = matches!(decision.reason, Reason::FloorByHand { .. });
        let unasked = proposal.as_ref().filter(|it| !(is_asked_for && it.grows()));
        self.state.pending = unasked.and_then(|proposal| self.pending(proposal));
        let next = proposal.map(|proposal| {
            match gate::wait_before(&proposal, &self.input, &self.groups(), &self.state) {
                Some(wait) => Move::Wait(wait),
                None => Operation::begin(proposal, &self.context(Demand::Met, false)),
            }
        });
        PlanOutcome { recommendation, reason: Some(decision.reason), obstacle: None, next }
    }

    fn pending(&self, proposal: &Proposal) -> Option<PendingResize> {
        (self.input.config.mode == Mode::Approve).then(|| {
            let changes = proposal.changes();
            let same = self.before.pending().filter(|earlier| earlier.changes == changes);
            let since = same.map_or(self.input.now, |earlier| earlier.since);
            PendingResize { nodes: Nodes(proposal.nodes().to), changes, since }
        })
    }

    fn held_back(&self, wish: Option<&Decision>, obstacle: Obstacle) -> PlanOutcome {
        let mut recommendation = Recommendation::held_back(&self.input.situation, wish, &obstacle);
        recommendation.nodes = Nodes(self.input.members.count());
        let reason = wish.map(|decision| decision.reason.clone());
        PlanOutcome { recommendation, reason, obstacle: Some(obstacle), next: None }
    }

    fn shared_main_index(&self, reason: &Reason) -> Option<Obstacle> {
        let Reason::MainIndexFixed { index } = reason else { return None };
        let mut indices = self.input.snapshot.cluster.indices.iter();
        let main = indices.find(|it| it.name == *index && !it.keeps_replicas)?;
        let node = self.input.outside_holder(main)?.to_owned();
        Some(Obstacle::IndexShared { index: index.clone(), node })
    }

    fn is_past_setback(&self, wish: Direction) -> bool {
        let all_joined = self.input.members.have_all_joined();
        self.state.setback.as_ref().is_some_and(|setback| {
            let is_moot =
                wish != setback.direction && gate::backoff(setback, &self.input).is_none();
            setback.resumes != self.input.snapshot.hold.resumes()
                || (all_joined && (setback.awaits_nodes || is_moot))
        })
    }

    fn carry_on(&mut self, step: &Operation) -> PlanOutcome {
        let PlanInput { config, situation, .. } = &self.input;
        let mut goal = situation.clone();
        goal.nodes = Nodes(step.nodes().to);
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
                stateful_set: few(step.stateful_sets().collect::<Vec<_>>().iter()),
            })
        };
        PlanOutcome { recommendation, reason: None, obstacle: None, next: Some(next) }
    }

    /// Shows the policy the data set as the operation will leave it, which also keeps its samples
    /// unbroken.
    fn demand(&mut self, step: &Operation, goal: &Situation) -> Demand {
        let PlanInput { config: DataSet { scaling, .. }, members, now, .. } = &self.input;
        let Split { staying, leaving } = members.split(|member| step.keeps(member));
        let cpu = if step.grows() {
            self.input.sample(members.all())
        } else {
            self.input.sample_on(&staying)
        };
        let decision = self.state.advisor.advise(scaling, goal, cpu, *now);
        if step.grows() || leaving.iter().chain(&members.departing).all(Member::is_unscheduled) {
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
            None if self.input.sample(&staying).is_complete() => Demand::Met,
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
        let PlanInput { config, snapshot, members, now, .. } = &self.input;
        Context {
            node_start_delay: config.scaling.node_start_delay,
            search_timeout: config.effective_search_context_timeout(),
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
        let setback = self.state.setback.as_ref().map(|setback| &setback.failure);
        let failure = self.before.step.as_ref().and_then(|step| step.failure.as_ref());
        let failure = failure.into_iter().chain(setback).find(|it| it.needs_attention()).cloned();
        let cpu = self.input.sample(self.input.members.all());
        let advice = &outcome.recommendation;
        let mut warnings = Warning::all(&self.input, &self.groups(), &self.state);
        warnings.extend(Warning::of_sizing(&self.input, &self.state.advisor, advice));
        Plan {
            cpu,
            zones: self.groups().zones(),
            busiest_cpu_percent: cpu.busiest(),
            predicted_cpu_percent: self.input.predicted_cpu(
                advice.nodes,
                &advice.index_replicas,
                cpu,
            ),
            recommendation: outcome.recommendation,
            reason: outcome.reason,
            obstacle: outcome.obstacle,
            current_nodes: Nodes(self.input.members.count()),
            cpu_percent: cpu.percent(),
            wait,
            stuck: overdue.or(failure).or_else(|| self.nodes_overdue()),
            warnings,
            actions,
            state: self.state,
            situation: self.input.situation,
        }
    }

    /// Growth goes on without nodes that are late. They still count as stuck after `stepTimeout`.
    fn nodes_overdue(&self) -> Option<Failure> {
        let PlanInput { config, members, now, .. } = &self.input;
        let since = self.state.missing_since.filter(|_| self.state.awaits_nodes)?;
        let missing = members.all().iter().filter(|member| member.node.is_none());
        let unscheduled = count(missing.clone().filter(|it| it.is_unscheduled()).count());
        let wait = Wait::NodesJoining { missing: count(missing.count()), unscheduled };
        (config.step_timeout.after(since) <= *now).then(|| Failure::TimedOut(wait.to_string()))
    }

    /// Stores the intent, acts, and stores the outcome. The first store also fails for a process
    /// that another has taken over from.
    fn writes(
        &self,
        intent: Operation,
        actions: Vec<Action>,
        next: Option<Operation>,
    ) -> Vec<Action> {
        let now = self.input.now;
        let mut state = State { pending: None, ..self.state.clone() };
        let snapshot = self.input.snapshot;
        let managers = snapshot.sets().flat_map(|set| &set.replicas_managers);
        state.former_managers.extend(managers.map(|it| (it.clone(), last_write(snapshot, it))));
        let mut after = State { step: next, ..state.clone() };
        if after.step.is_none() {
            // The cooldown runs from the end, since only then does CPU show what it achieved.
            let share = Nodes(intent.nodes().from).share_apart(Nodes(intent.nodes().to));
            after.advisor.record_resize(intent.direction(), share, now);
            after.strained_since = None;
            after.awaits_nodes |= intent.nodes().rises() && !self.input.members.have_all_joined();
            after.setback = intent.failure.clone().map(|failure| Setback {
                at: now,
                direction: intent.direction(),
                awaits_nodes: intent.awaits_nodes() && matches!(failure, Failure::TimedOut(_)),
                failure,
                resumes: self.input.snapshot.hold.resumes(),
            });
        }
        let intent = self.store(State { step: Some(intent), ..state });
        [intent].into_iter().chain(actions).chain([self.store(after)]).collect()
    }

    fn housekeeping(&self) -> Vec<Action> {
        let state = &self.state;
        let now = self.input.now;
        // Only a claim that landed late can have outlived its operation.
        if state.step.is_none() && self.input.snapshot.budget.holder() == Some(&self.claimant) {
            return vec![self.store(state.clone()), Action::ReleaseBudget];
        }
        let recent =
            state.stored_at.is_some_and(|at| (at..SAMPLES_STORED_EVERY.after(at)).contains(&now));
        // `leadsman approve` reads what is pending from the stored state.
        let is_news = state.pending != self.before.pending;
        let due = state.unsaved && (!recent || is_news) && self.input.config.uses_kubernetes();
        due.then(|| self.store(state.clone())).into_iter().collect()
    }

    fn store(&self, state: State) -> Action {
        Action::Store(Box::new(State { stored_at: Some(self.input.now), unsaved: false, ..state }))
    }
}

fn last_write(snapshot: &Snapshot, manager: &str) -> Option<Timestamp> {
    snapshot.sets().filter_map(|set| set.manager_times.get(manager).copied()).max()
}
