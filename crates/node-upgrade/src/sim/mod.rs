//! A simulated cluster that runs the real planner, with a checker that judges every write.

mod checker;
mod cluster;
mod faults;
mod search;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
use leadsman_control::{DisruptionLock, Pause, Period};

pub use self::faults::Faults;
use self::{checker::Checker, cluster::Cluster};
use crate::{Plan, Progress, Rollout, Snapshot, State, Step, plan};

/// How soon a look follows one that changed a node.
const FOLLOW_UP: Period = Period::seconds(2);

/// The shape and speed of a simulated cluster. Its kubelets are at v1.33.4 and its API server at
/// v1.34.3.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scenario {
    /// Nodes named `worker-N`, in three zones.
    pub workers: usize,
    /// Cordoned nodes named `standby-N`, with the label `pool=standby`.
    pub standby: usize,
    /// Pods on each worker, one of them a DaemonSet's. They take half of it.
    pub pods_per_node: usize,
    /// Pods of a search cluster, on local volumes of the first workers.
    pub search_nodes: usize,
    /// How many shards that cluster has for each of its nodes. Each has two copies.
    pub shards_per_search_node: usize,
    /// How long a pod takes to stop, and how long to start.
    pub pod_time: Period,
    /// The shortest and the longest run of an executor.
    pub executor_time: (Period, Period),
    /// How long a node is NotReady after its executor.
    pub reboot_time: Period,
    /// How long a search node takes to recover its shards.
    pub recovery_time: Period,
    /// What goes wrong.
    pub faults: Faults,
    /// The seed of everything random.
    pub seed: u64,
}

impl Scenario {
    /// So many workers, with a few pods each and no faults.
    pub fn new(workers: usize) -> Self {
        Self {
            workers,
            standby: 0,
            pods_per_node: 3,
            search_nodes: 0,
            shards_per_search_node: 1,
            pod_time: Period::seconds(35),
            executor_time: (Period::minutes(8), Period::minutes(12)),
            reboot_time: Period::seconds(40),
            recovery_time: Period::minutes(2),
            faults: Faults::default(),
            seed: 0,
        }
    }
}

/// A simulated cluster, and the controller of one rollout in it.
#[derive(Debug)]
pub struct World {
    /// The rollout, which may be changed between looks.
    pub rollout: Rollout,
    /// What people have asked of it.
    pub hold: Pause,
    /// What goes wrong from now on.
    pub faults: Faults,
    cluster: Cluster,
    progress: Progress,
    budget: DisruptionLock,
    checker: Checker,
    random: fastrand::Rng,
    last_snapshot: Option<Snapshot>,
    /// Steps of a frozen controller, with the time at which it thaws.
    late: Vec<(Timestamp, Step)>,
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
            budget: DisruptionLock::default(),
            checker: Checker::default(),
            random,
            last_snapshot: None,
            late: Vec::new(),
        }
    }

    /// The time of the last look.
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
            .for_each(|search| search.budget_holder = self.budget.holder().cloned());
        snapshot
    }

    /// Lets time pass until `now`, plans, and applies the plan as far as the faults allow.
    pub fn look(&mut self, now: Timestamp) -> Plan {
        self.cluster.pass_time(now, &self.rollout);
        self.strike();
        self.checker.watch(&self.cluster, &self.rollout, &self.hold, &self.progress);
        for (_, step) in self.late.extract_if(.., |(thaw, _)| *thaw <= now).collect::<Vec<_>>() {
            self.write(&step);
        }
        let snapshot = self.observe();
        let plan = plan(&self.rollout, &self.progress, &snapshot, now);
        self.apply(&plan);
        plan
    }

    /// Looks every `interval`, and twice more soon after changing a node, until the rollout is
    /// complete or `patience` is over. Gives the last plan.
    pub fn run(&mut self, interval: Period, patience: Period) -> Plan {
        let mut due = self.now();
        let end = patience.after(self.now());
        loop {
            let mut plan = self.look(due.max(self.now()));
            for _ in 0..2 {
                if plan.steps.iter().any(Step::changes_a_node) {
                    plan = self.look(FOLLOW_UP.after(self.now()));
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
        checker::leftovers(&self.cluster, &self.rollout, &self.budget)
    }

    fn observe(&mut self) -> Snapshot {
        let mut snapshot = self.snapshot();
        if self.faults.stale_reads > 0.0 {
            let last = self.last_snapshot.replace(snapshot.clone());
            if let Some(last) = last.filter(|_| self.chance(self.faults.stale_reads)) {
                (snapshot.pods, snapshot.budgets) = (last.pods, last.budgets);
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
        let claimant = self.rollout.claimant();
        let claims = !plan.progress.claims().is_empty();
        if claims && self.budget.claim(&claimant).is_err() {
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
            self.budget.release(&claimant);
        }
    }

    fn write(&mut self, step: &Step) {
        if self.cluster.accepts(step) {
            self.checker.judge(step, &self.cluster, &self.rollout, &self.progress, &self.budget);
            self.cluster.perform(step);
        }
    }

    fn chance(&mut self, probability: f64) -> bool {
        probability > 0.0 && self.random.f64() < probability
    }
}

fn edit<T: Clone>(shared: &mut Arc<T>, change: impl FnOnce(&mut T)) {
    change(Arc::make_mut(shared));
}
