//! The real planner at work on a simulated world, with things going wrong.

use std::collections::{HashSet, VecDeque};

use fastrand::Rng;
use jiff::Timestamp;
use leadsman_control::{Claimant, Controller, Period};

use super::{Checker, World};
use crate::{Action, Operation, Plan, Snapshot, State, plan};

const INTERVAL: Period = Period::minutes(1);
const STALEST_SNAPSHOT: usize = 3;

/// What goes wrong in a [`Trial`]. Chances are from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Faults {
    /// The process is killed after each write, the first time that it makes it.
    pub crash_after_each_write: bool,
    /// The chance that a write is refused.
    pub refusal: f64,
    /// The chance that a write is made but its reply is lost.
    pub lost_reply: f64,
    /// The chance that a resize times out, and reaches the server some minutes later.
    pub late_resize: f64,
    /// The chance that a snapshot shows the world as it was up to three plans ago.
    pub stale_look: f64,
    /// The chance, each minute, that a node crashes for a while.
    pub node_loss: f64,
    /// The chance, each minute, that someone else excludes a node of theirs, pauses, or takes the
    /// lock.
    pub meddling: f64,
}

/// A seeded run, in which a [`Checker`] sees every write and every moment.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The world that is acted on.
    pub world: World,
    /// What goes wrong from now on.
    pub faults: Faults,
    rng: Rng,
    checker: Checker,
    state: State,
    snapshots: VecDeque<Snapshot>,
    late: Vec<(Timestamp, Action)>,
    /// The writes that a crash has followed: the step's start and phase, and the write's place in
    /// its plan.
    crashed_after: HashSet<(Option<(Timestamp, &'static str)>, usize)>,
}

impl Trial {
    /// A run with no faults yet.
    pub fn new(world: World, seed: u64) -> Self {
        Self {
            faults: Faults::default(),
            rng: Rng::with_seed(seed),
            checker: Checker::new(&world),
            state: world.stored.clone(),
            snapshots: VecDeque::new(),
            late: Vec::new(),
            crashed_after: HashSet::new(),
            world,
        }
    }

    /// Lets a minute pass, and plans until there is nothing more to write. Gives the last plan, or
    /// the harm done.
    pub fn minute(&mut self) -> Result<Plan, String> {
        let now = INTERVAL.after(self.world.now);
        self.world.advance_to(now);
        self.disturb();
        for (_, action) in self.late.extract_if(.., |(due, _)| *due <= now) {
            drop(self.world.apply(&action));
        }
        self.checker.always(&self.world)?;
        // A restart takes no time here, so that a step with a crash after every write still fits in
        // its timeout.
        for _ in 0..50 {
            let plan = self.plan();
            if !self.apply(&plan)? {
                return Ok(plan);
            }
        }
        Err("the planner writes without end".to_owned())
    }

    fn disturb(&mut self) {
        if self.happens(self.faults.node_loss) {
            let victim = self.rng.choice(self.world.pod_names()).unwrap_or_default();
            self.world.crash(&victim, Period::minutes(self.rng.u64(1..12)));
        }
        let rollout = Claimant::new(Controller::NodeUpgrade, "rollout");
        if self.rng.bool() {
            self.world.budget.release(&rollout);
        }
        if self.happens(self.faults.meddling) {
            match self.rng.u8(0..3) {
                0 => drop(self.world.budget.claim(&rollout)),
                1 => self.world.hold.pause(Some(Period::minutes(3).after(self.world.now))),
                _ => {
                    let node = format!("theirs-{}", self.world.now.as_second());
                    drop(self.world.apply(&Action::Exclude { nodes: vec![node.clone()] }));
                    self.checker.expect_exclusion(node);
                }
            }
        }
    }

    fn plan(&mut self) -> Plan {
        self.snapshots.truncate(STALEST_SNAPSHOT);
        self.snapshots.push_front(self.world.snapshot());
        let age = if self.happens(self.faults.stale_look) {
            self.rng.usize(0..self.snapshots.len())
        } else {
            0
        };
        // An operator's resource is read directly, and not through a cache.
        let mut snapshot = self.snapshots[age].clone();
        let sets = snapshot.stateful_set.iter_mut().chain(&mut snapshot.stateful_sets);
        for (set, group) in sets.zip(&self.world.groups) {
            set.owner = group.owner(self.world.operator);
        }
        plan(&self.world.config, &self.state, &snapshot, self.world.now)
    }

    /// Whether to plan again at once.
    fn apply(&mut self, plan: &Plan) -> Result<bool, String> {
        self.state.clone_from(&plan.state);
        let mut stage = None;
        for (place, action) in plan.actions.iter().enumerate() {
            self.checker.before(action, &self.world)?;
            let longest_delay = match action {
                Action::Resize { .. } | Action::ResizeGroup { .. } => 9,
                // The planner counts on the API server's own limit here.
                Action::SetCounts { .. } => 1,
                _ => 0,
            };
            if longest_delay > 0 && self.happens(self.faults.late_resize) {
                let delay = Period::minutes(self.rng.u64(1..=longest_delay));
                self.late.push((delay.after(self.world.now), action.clone()));
                return Ok(false);
            }
            if self.happens(self.faults.refusal) || self.world.apply(action).is_err() {
                return Ok(false);
            }
            self.checker.always(&self.world)?;
            if let Action::Store(stored) = action {
                self.state.clone_from(stored);
                stage =
                    stage.or(stored.step().map(|step: &Operation| (step.started(), step.phase())));
            }
            if self.faults.crash_after_each_write && self.crashed_after.insert((stage, place)) {
                return self.restart().map(|()| true);
            }
            if self.happens(self.faults.lost_reply) {
                return Ok(false);
            }
        }
        Ok(stage.is_some())
    }

    /// Only what was stored survives, and only by way of its text.
    fn restart(&mut self) -> Result<(), String> {
        let text = serde_json::to_string(&self.world.stored).map_err(|error| error.to_string())?;
        self.state = serde_json::from_str(&text).map_err(|error| format!("{error} in {text}"))?;
        Ok(())
    }

    fn happens(&mut self, chance: f64) -> bool {
        self.rng.f64() < chance
    }
}
