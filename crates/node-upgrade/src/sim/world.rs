use jiff::Timestamp;
use leadsman_control::{Claimant, Controller, DisruptionLock, Pause, Period};

use super::{
    checker::{self, Checker},
    cluster::Cluster,
    faults::Faults,
    scenario::Scenario,
};
use crate::{Action, Plan, Planner, Progress, Rollout, Snapshot, State};

/// How soon a reconcile follows one that changed a node.
const FOLLOW_UP: Period = Period::seconds(2);

/// A simulated cluster, and the controller of one rollout in it.
#[derive(Debug)]
pub struct World {
    /// The rollout, which may be changed between reconciles.
    pub rollout: Rollout,
    /// What people have asked of it.
    pub hold: Pause,
    /// What goes wrong from now on.
    pub faults: Faults,
    cluster: Cluster,
    progress: Progress,
    planner: Planner,
    lock: DisruptionLock,
    checker: Checker,
    random: fastrand::Rng,
    last_snapshot: Option<Snapshot>,
    /// Steps of a frozen controller, with the time at which it thaws.
    late: Vec<(Timestamp, Action)>,
}

impl World {
    /// A cluster at rest at the time `start`.
    pub fn new(scenario: &Scenario, rollout: Rollout, start: Timestamp) -> Self {
        let mut random = fastrand::Rng::with_seed(scenario.seed);
        Self {
            rollout,
            hold: Pause::default(),
            faults: scenario.faults,
            cluster: Cluster::new(scenario, start, &mut random),
            progress: Progress::default(),
            planner: Planner::default(),
            lock: DisruptionLock::default(),
            checker: Checker::default(),
            random,
            last_snapshot: None,
            late: Vec::new(),
        }
    }

    /// The time of the last reconcile.
    pub fn now(&self) -> Timestamp {
        self.cluster.now
    }

    /// The stored progress.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// The cluster as it is.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.cluster.snapshot(&self.progress);
        snapshot.hold = self.hold;
        snapshot
            .search
            .iter_mut()
            .for_each(|search| search.budget_holder = self.lock.holder().cloned());
        snapshot
    }

    /// Lets time pass until `now`, plans, and applies the plan as far as the faults allow.
    pub fn reconcile(&mut self, now: Timestamp) -> Plan {
        self.cluster.pass_time(now, &self.rollout);
        self.strike();
        self.checker.watch(&self.cluster, &self.rollout, &self.hold, &self.progress);
        for (_, step) in self.late.extract_if(.., |(thaw, _)| *thaw <= now).collect::<Vec<_>>() {
            self.write(&step);
        }
        let snapshot = self.observe();
        let plan = self.planner.plan(&self.rollout, &self.progress, &snapshot, now);
        self.apply(&plan);
        plan
    }

    /// The former name of [`reconcile`](Self::reconcile).
    #[deprecated(note = "renamed to `reconcile`")]
    pub fn look(&mut self, now: Timestamp) -> Plan {
        self.reconcile(now)
    }

    /// Reconciles every `interval`, and twice more soon after changing a node, until the rollout is
    /// complete or `patience` is over. Gives the last plan.
    pub fn run(&mut self, interval: Period, patience: Period) -> Plan {
        let mut due = self.now();
        let end = patience.after(self.now());
        loop {
            let mut plan = self.reconcile(due.max(self.now()));
            for _ in 0..2 {
                if plan.steps.iter().any(Action::changes_a_node) {
                    plan = self.reconcile(FOLLOW_UP.after(self.now()));
                }
            }
            due = interval.max(Period::seconds(1)).after(due);
            if plan.state == State::Complete || due > end {
                return plan;
            }
        }
    }

    /// Makes a node NotReady for a while.
    pub fn stop_kubelet(&mut self, node: &str, length: Period) {
        if let Some(node) = self.cluster.position(node) {
            self.cluster.stop_kubelet(node, length);
        }
    }

    /// Cordons a node for a while, as a person would.
    pub fn cordon(&mut self, node: &str, length: Period) {
        if let Some(node) = self.cluster.position(node) {
            self.cluster.cordon_by_hand(node, length);
        }
    }

    /// Makes the node's next executor fail with this log.
    pub fn fail_executor(&mut self, node: &str, log: &str) {
        if let Some(node) = self.cluster.position(node) {
            self.cluster.machines[node].next_failure = Some(log.to_owned());
        }
    }

    /// No controller could change every worker, `slots` at a time, in less than this: it is their
    /// drains, executors and reboots, shared out evenly.
    pub fn least_time(&self, slots: usize) -> Period {
        Period::seconds(self.cluster.seconds_of_work() / slots.max(1) as u64)
    }

    /// Each limit that a write has passed so far, in words.
    pub fn violations(&self) -> &[String] {
        &self.checker.violations
    }

    /// Each thing that a complete rollout would not have left as it is, in words.
    pub fn leftovers(&self) -> Vec<String> {
        checker::leftovers(&self.cluster, &self.rollout, &self.lock)
    }

    fn observe(&mut self) -> Snapshot {
        let mut snapshot = self.snapshot();
        if self.faults.stale_reads > 0.0 {
            let last = self.last_snapshot.replace(snapshot.clone());
            if let Some(last) = last.filter(|_| self.chance(self.faults.stale_reads)) {
                snapshot.pods = last.pods;
                snapshot.budgets = last.budgets;
                if self.random.bool() {
                    snapshot.nodes = last.nodes;
                }
            }
        }
        if self.chance(self.faults.outages) {
            snapshot.search.iter_mut().for_each(|search| search.view = Err("no answer".into()));
        }
        snapshot
    }

    /// The adapter's writes in the adapter's order, any of which may be the last.
    fn apply(&mut self, plan: &Plan) {
        let claimant = Claimant::new(Controller::NodeUpgrade, &self.rollout.name);
        let claims = !plan.progress.claims().is_empty();
        if claims && self.lock.claim(&claimant).is_err() {
            self.checker.fail(&self.cluster, "search pods are out during a scale-down".into());
        }
        if self.chance(self.faults.crashes) {
            return;
        }
        self.progress = plan.progress.clone();
        for (position, step) in plan.steps.iter().enumerate() {
            if self.chance(self.faults.crashes) {
                if self.random.bool() {
                    let thaw = Period::minutes(self.random.u64(1..=2)).after(self.now());
                    self.late
                        .extend(plan.steps[position..].iter().map(|step| (thaw, step.clone())));
                }
                return;
            }
            if !self.chance(self.faults.lost_writes) {
                self.write(step);
            }
        }
        if !claims {
            self.lock.release(&claimant);
        }
    }

    pub(super) fn write(&mut self, step: &Action) {
        if self.cluster.accepts(step) {
            self.checker.judge(step, &self.cluster, &self.rollout, &self.progress, &self.lock);
            self.cluster.perform(step);
        }
    }

    fn chance(&mut self, probability: f64) -> bool {
        probability > 0.0 && self.random.f64() < probability
    }

    fn strike(&mut self) {
        let scale_down = Claimant::new(Controller::EsScaling, "products");
        if self.lock.holder() == Some(&scale_down) && self.chance(0.3) {
            self.lock.release(&scale_down);
        }
        let Some(outages) = Some(self.faults.outages).filter(|outages| *outages > 0.0) else {
            return;
        };
        let node = self.random.usize(..self.cluster.machines.len());
        let length = Period::minutes(self.random.u64(1..=8));
        if self.chance(outages) {
            self.cluster.stop_kubelet(node, length);
        }
        if self.chance(outages) {
            self.cluster.cordon_by_hand(node, length);
        }
        if self.chance(outages) {
            self.cluster.search.crash(node, self.cluster.now, length);
        }
        if self.chance(outages) && self.lock.claim(&scale_down).is_ok() {
            self.checker.scale_down_begins(&self.cluster);
        }
        if self.chance(outages) {
            self.cluster.machines[node].next_failure =
                Some("fatal: no space left on device".into());
        }
        if self.chance(outages) {
            self.cluster.jobs.retain(|_, job| job.node != node || !job.is_running());
        }
        self.cluster.machines[node].registers_anew |= self.random.f64() < outages;
    }
}
