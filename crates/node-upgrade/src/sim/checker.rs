//! Judges each write by the true state of the cluster, with arithmetic of its own and none of the
//! planner's.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use leadsman_control::{Controller, DisruptionLock, Pause, Period};

use super::cluster::{Cluster, Kind, MARK, Machine, ZONE};
use crate::{Action, Amount, Phase, Progress, Rollout, Stage};

/// No controller can answer for what happened this recently: its reads may be a reconcile old, and
/// its writes two late.
const LAG: Period = Period::minutes(4);

#[derive(Debug, Default)]
pub(super) struct Checker {
    pub violations: Vec<String>,
    /// The workers that the rollout has taken and not given back.
    held: BTreeSet<usize>,
    /// When each worker was given back.
    returned: BTreeMap<usize, Timestamp>,
    /// How many executors had succeeded on each worker when its present try launched one.
    executed: BTreeMap<usize, usize>,
    /// Since when no node may start, and why.
    closed: Option<(Timestamp, &'static str)>,
    target: String,
}

fn count(amount: Amount, of: usize, round: fn(f64) -> f64) -> usize {
    match amount {
        Amount::Nodes(nodes) => nodes,
        Amount::Percent(percent) => round(of as f64 * f64::from(percent) / 100.0) as usize,
    }
}

fn is_worker(machine: &Machine) -> bool {
    machine.node.name.starts_with("worker")
}

fn workers(cluster: &Cluster) -> usize {
    cluster.machines.iter().filter(|machine| is_worker(machine)).count()
}

impl Checker {
    pub fn fail(&mut self, cluster: &Cluster, what: String) {
        self.violations.push(format!("{}: {what}", cluster.now));
    }

    fn require(&mut self, holds: bool, cluster: &Cluster, action: &Action, otherwise: &str) {
        if !holds {
            self.fail(cluster, format!("{action}, though {otherwise}"));
        }
    }

    pub fn watch(
        &mut self,
        cluster: &Cluster,
        rollout: &Rollout,
        hold: &Pause,
        progress: &Progress,
    ) {
        let target = rollout.target.to_string();
        if self.target != target {
            self.target = target;
            self.returned.clear();
            self.executed.clear();
        }
        // A node that registers anew has no cordon left to lift.
        let let_go = self.held.extract_if(.., |node| {
            let node = &cluster.machines[*node].node;
            !node.annotations.contains_key(MARK) && progress.phase_of(&node.name).is_none()
        });
        self.returned.extend(let_go.map(|node| (node, LAG.before(cluster.now))));
        let has_failed = |node: &usize| {
            progress.phase_of(&cluster.machines[*node].node.name) == Some(Phase::Failed)
        };
        self.executed.retain(|node, _| !has_failed(node));
        let is_resumed = hold.resumes() != progress.resumes;
        let failures = self.held.iter().filter(|node| has_failed(node) && !is_resumed).count();
        let in_window = rollout.windows.is_empty()
            || rollout.windows.iter().any(|window| window.contains(cluster.now));
        let closed = [
            (hold.is_paused(cluster.now), "the rollout is paused"),
            (!in_window, "no window is open"),
            (
                failures > 0
                    && failures >= count(rollout.max_failed_nodes, workers(cluster), f64::floor),
                "too many nodes have failed",
            ),
        ];
        let why = closed.into_iter().find_map(|(is_closed, why)| is_closed.then_some(why));
        self.closed = why.map(|why| (self.closed.map_or(cluster.now, |(since, _)| since), why));
    }

    pub fn scale_down_begins(&mut self, cluster: &Cluster) {
        if cluster.search.members.iter().any(|search_node| search_node.pod_ready.is_none()) {
            self.fail(cluster, "a scale-down got the lock while a search pod was out".into());
        }
    }

    pub fn judge(
        &mut self,
        action: &Action,
        cluster: &Cluster,
        rollout: &Rollout,
        progress: &Progress,
        lock: &DisruptionLock,
    ) {
        let Some(node) = cluster.position(action.node()) else { return };
        let machine = &cluster.machines[node];
        let job_runs = || cluster.jobs.values().any(|job| job.node == node && job.is_running());
        match action {
            Action::Cordon(_) if machine.is_standby || self.held.contains(&node) => {}
            Action::Cordon(_) => {
                self.held.insert(node);
                self.judge_start(action, node, cluster, rollout, progress);
            }
            Action::Surge(_) => {
                let lent = cluster
                    .machines
                    .iter()
                    .filter(|machine| machine.is_standby && !machine.node.unschedulable);
                let surge = count(rollout.max_surge, workers(cluster), f64::ceil);
                self.require(machine.is_standby, cluster, action, "it is no standby node");
                self.require(lent.count() < surge, cluster, action, "that passes maxSurge");
            }
            Action::Return(edit) => {
                let stays = machine.is_standby || machine.cordoned_by_hand.is_some();
                self.require(
                    edit.unschedulable == stays,
                    cluster,
                    action,
                    "it was not found that way",
                );
                self.require(!job_runs(), cluster, action, "a Job runs for it");
                self.require(
                    machine.is_standby || is_changed(machine, rollout),
                    cluster,
                    action,
                    "it is not changed",
                );
                if self.held.remove(&node) {
                    self.returned.insert(node, cluster.now);
                }
                self.executed.remove(&node);
            }
            Action::Evict(eviction) => {
                self.require(
                    machine.node.unschedulable || self.held.contains(&node),
                    cluster,
                    action,
                    "the node is in service",
                );
                match cluster.replica(&eviction.uid).map(|replica| cluster.replicas[replica].kind) {
                    Some(Kind::Daemon) => {
                        self.require(false, cluster, action, "it is a DaemonSet's")
                    }
                    Some(Kind::Search(member)) => self.judge_search(action, member, cluster, lock),
                    _ => {}
                }
            }
            Action::Taint(_) => {
                let is_standby = machine.node.name.starts_with("standby");
                self.require(
                    is_worker(machine) || is_standby,
                    cluster,
                    action,
                    "it is not selected",
                )
            }
            Action::Untaint(_) | Action::ScaleUp(_) | Action::ScaleBack(_) => {}
            Action::Launch(launch) => {
                self.require(!job_runs(), cluster, action, "another Job runs for it");
                if launch.stage == Stage::Executor {
                    // A Job that was deleted before anyone saw it may be created again.
                    let successes = machine.changed_to.len();
                    let is_first = *self.executed.entry(node).or_insert(successes) == successes;
                    self.require(is_first, cluster, action, "one has already succeeded");
                    self.require(
                        self.held.contains(&node),
                        cluster,
                        action,
                        "the rollout does not hold it",
                    );
                }
            }
        }
    }

    fn judge_start(
        &mut self,
        action: &Action,
        node: usize,
        cluster: &Cluster,
        rollout: &Rollout,
        progress: &Progress,
    ) {
        let total = workers(cluster);
        let machines = &cluster.machines;
        let is_old = |time: Timestamp| LAG.after(time) <= cluster.now;
        let is_down = |machine: &Machine| machine.stopped_at.is_some_and(is_old);
        let is_out = |(position, machine): &(usize, &Machine)| {
            self.held.contains(position)
                || is_down(machine)
                || machine.cordoned_by_hand.is_some_and(|(since, _)| is_old(since))
        };
        let out = machines
            .iter()
            .enumerate()
            .filter(|(_, machine)| is_worker(machine))
            .filter(is_out)
            .count();
        let serving = machines.iter().filter(|machine| {
            machine.is_standby && !machine.node.unschedulable && !is_down(machine)
        });
        let least = usize::from(count(rollout.max_surge, total, f64::ceil) == 0);
        let allowed =
            count(rollout.max_unavailable, total, f64::floor).max(least) + serving.count();
        self.require(out <= allowed, cluster, action, "that passes maxUnavailable");

        let rests = |node: &&usize| {
            matches!(
                progress.phase_of(&machines[**node].node.name),
                Some(Phase::Failed | Phase::Pending)
            )
        };
        let at_work = self.held.iter().filter(|node| !rests(node)).count();
        self.require(
            at_work <= count(rollout.max_parallel, total, f64::floor).max(1),
            cluster,
            action,
            "that passes maxParallel",
        );

        if let Some((since, why)) = self.closed {
            self.require(!is_old(since), cluster, action, why);
        }
        let not_ready = machines.iter().enumerate().filter(|(position, machine)| {
            is_down(machine)
                && !self.held.contains(position)
                && progress.phase_of(&machine.node.name).is_none()
        });
        let is_healthy = not_ready.count() <= rollout.gates.max_not_ready_nodes;
        self.require(is_healthy, cluster, action, "too many nodes are NotReady");
        self.require(is_worker(&machines[node]), cluster, action, "it is not selected");
        self.require(!is_changed(&machines[node], rollout), cluster, action, "it is at the target");

        let one_zone = self
            .held
            .iter()
            .all(|other| machines[*other].node.labels[ZONE] == machines[node].node.labels[ZONE]);
        self.require(
            one_zone || !rollout.zone_by_zone,
            cluster,
            action,
            "another zone is under way",
        );
        if let Some(canary) = &rollout.canary {
            let soaked = self
                .returned
                .values()
                .filter(|time| canary.soak.after(**time) <= cluster.now)
                .count();
            let is_canary = self.held.len() + self.returned.len() <= canary.nodes;
            self.require(
                is_canary || soaked >= canary.nodes,
                cluster,
                action,
                "the canaries have not soaked",
            );
        }
    }

    fn judge_search(
        &mut self,
        action: &Action,
        member: usize,
        cluster: &Cluster,
        lock: &DisruptionLock,
    ) {
        let search = &cluster.search;
        let now = cluster.now;
        let holds_lock =
            lock.holder().is_some_and(|holder| holder.controller == Controller::NodeUpgrade);
        self.require(holds_lock, cluster, action, "the rollout does not hold the lock");
        let just_died = |other: usize| {
            let search_node = &search.members[other];
            search_node.pod_ready.is_some()
                && search_node.crash.is_some_and(|(died, _)| now < LAG.after(died))
        };
        let is_covered = |homes: &[usize; 2]| {
            !homes.contains(&member)
                || homes.iter().any(|other| {
                    *other != member && (search.has_recovered(*other, now) || just_died(*other))
                })
        };
        // A member that is down, or came back only just now, takes nothing with it that a
        // controller could know of.
        let is_settled = search.has_recovered(member, LAG.before(now));
        self.require(
            !is_settled || search.shards.iter().all(is_covered),
            cluster,
            action,
            "it holds a shard's last copy",
        );

        let masters = || (0..search.members.len()).filter(|other| search.members[*other].master);
        let gone = masters().filter(|other| {
            *other == member || !(search.has_joined(*other, now) || just_died(*other))
        });
        let keeps_quorum = !search.members[member].master || 2 * gone.count() < masters().count();
        self.require(
            !is_settled || keeps_quorum,
            cluster,
            action,
            "half of the masters would be gone",
        );
    }
}

fn is_changed(machine: &Machine, rollout: &Rollout) -> bool {
    let target = rollout.target.to_string();
    match rollout.target.kubelet() {
        Some(_) => machine.node.kubelet_version == target,
        None => machine.changed_to.contains(&target),
    }
}

pub(super) fn leftovers(
    cluster: &Cluster,
    rollout: &Rollout,
    lock: &DisruptionLock,
) -> Vec<String> {
    let mut found = Vec::new();
    for machine in &cluster.machines {
        let node = &machine.node;
        let checks = [
            (is_worker(machine) && !is_changed(machine, rollout), "is not at the target"),
            (
                node.unschedulable != (machine.is_standby || machine.cordoned_by_hand.is_some()),
                "has the wrong cordon",
            ),
            (
                node.annotations.keys().any(|key| !key.starts_with("revision.leadsman/")),
                "is still annotated",
            ),
            (!node.pending_taints.is_empty(), "is still tainted"),
            (machine.is_standby && machine.pods > 0, "still has pods"),
        ];
        found.extend(
            checks
                .into_iter()
                .filter(|(wrong, _)| *wrong)
                .map(|(_, what)| format!("{} {what}", node.name)),
        );
    }
    found.extend(
        (lock.holder().is_some_and(|holder| holder.controller == Controller::NodeUpgrade))
            .then(|| "the lock is still held".to_owned()),
    );
    found
}
