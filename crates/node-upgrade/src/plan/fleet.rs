//! A snapshot arranged for planning. Nodes are known by their positions in the snapshot.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use leadsman_control::Period;

use crate::{
    Reason, Rollout, Snapshot, Step,
    mark::{Cordon, Mark},
    snapshot::{DisruptionBudget, Node, Owner, Pod, PodQueries, PodState, Profile},
};

/// How long a pod that has a node may take to start before it counts against the cluster's health.
const SLOW_START: Period = Period::minutes(5);

pub(super) struct Fleet<'a> {
    pub rollout: &'a Rollout,
    pub snapshot: &'a Snapshot,
    pub now: Timestamp,
    positions: HashMap<&'a str, usize>,
    marks: Vec<Result<Option<Mark>, String>>,
    pub workloads: Vec<Workload<'a>>,
    /// The unfinished pods of each node.
    pub residents: Vec<Vec<Resident<'a>>>,
    pub unscheduled: Vec<Resident<'a>>,
    /// Pods that have a node and have been Pending for long.
    pub slow: Vec<(usize, &'a Pod)>,
    /// The pods of each search cluster.
    pub search_pods: Vec<Vec<&'a Pod>>,
}

/// What holds for every pod of one profile, worked out once.
pub(super) struct Workload<'a> {
    pub profile: &'a Profile,
    pub budgets: Vec<&'a DisruptionBudget>,
    pub search_cluster: Option<usize>,
}

/// A pod, with enough beside it that most passes never follow the pointer.
#[derive(Clone, Copy)]
pub(super) struct Resident<'a> {
    pub pod: &'a Pod,
    pub workload: usize,
    pub state: PodState,
    pub owner: Owner,
    pub has_claims: bool,
}

impl Resident<'_> {
    /// Whether a drain is over only when this pod has gone.
    pub fn must_leave(&self) -> bool {
        !matches!(self.owner, Owner::DaemonSet | Owner::Kubelet)
    }

    pub fn awaits_eviction(&self) -> bool {
        self.must_leave() && self.owner != Owner::Rollout && self.state != PodState::Terminating
    }
}

impl<'a> Fleet<'a> {
    pub fn new(rollout: &'a Rollout, snapshot: &'a Snapshot, now: Timestamp) -> Self {
        let mut fleet = Self {
            rollout,
            snapshot,
            now,
            positions: snapshot
                .nodes
                .iter()
                .enumerate()
                .map(|(position, node)| (&*node.name, position))
                .collect(),
            marks: snapshot.nodes.iter().map(|node| Mark::of(node)).collect(),
            workloads: Vec::new(),
            residents: vec![Vec::new(); snapshot.nodes.len()],
            unscheduled: Vec::new(),
            slow: Vec::new(),
            search_pods: vec![Vec::new(); snapshot.search.len()],
        };
        let budgets = PodQueries::new(snapshot.budgets.iter().map(|budget| &budget.pods).collect());
        let mut known = HashMap::new();
        for pod in snapshot.pods.iter().filter(|pod| pod.state != PodState::Finished) {
            let workload = *known
                .entry(Arc::as_ptr(&pod.profile))
                .or_insert_with(|| fleet.learn(pod, &budgets));
            fleet.house(pod, workload);
        }
        fleet
    }

    fn learn(&mut self, pod: &'a Pod, budgets: &PodQueries<'a>) -> usize {
        let profile = &*pod.profile;
        let snapshot = self.snapshot;
        let budgets = budgets
            .matching(profile)
            .into_iter()
            .map(|position| &*snapshot.budgets[position])
            .collect();
        let mut clusters = snapshot.search.iter();
        let search_cluster = clusters.position(|cluster| {
            cluster.namespace == profile.namespace && cluster.selector.matches(&profile.labels)
        });
        self.workloads.push(Workload { profile, budgets, search_cluster });
        self.workloads.len() - 1
    }

    fn house(&mut self, pod: &'a Pod, workload: usize) {
        let state = pod.state;
        let owner = pod.profile.owner;
        let resident = Resident { pod, workload, state, owner, has_claims: !pod.claims.is_empty() };
        if let Some(cluster) = self.workloads[workload].search_cluster {
            self.search_pods[cluster].push(pod);
        }
        match pod.node.as_deref().map(|name| self.position(name)) {
            Some(Some(node)) => {
                self.residents[node].push(resident);
                if state == PodState::Pending && SLOW_START.after(pod.created) <= self.now {
                    self.slow.push((node, pod));
                }
            }
            None if state == PodState::Pending && owner != Owner::Rollout => {
                self.unscheduled.push(resident)
            }
            _ => {}
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = (usize, &'a Node)> + use<'a> {
        self.snapshot.nodes.iter().map(|node| &**node).enumerate()
    }

    pub fn node(&self, position: usize) -> &'a Node {
        &self.snapshot.nodes[position]
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn mark(&self, node: usize) -> Option<&Mark> {
        self.marks[node].as_ref().ok()?.as_ref()
    }

    pub fn unreadable_mark(&self, node: usize) -> Option<Reason> {
        let cause = self.marks[node].as_ref().err()?.clone();
        Some(Reason::UnreadableMark { node: self.node(node).name.clone(), cause })
    }

    /// This rollout's mark on a node that it took out of service.
    pub fn own_mark(&self, node: usize) -> Option<&Mark> {
        self.mark(node)
            .filter(|mark| mark.rollout == self.rollout.name && mark.cordon != Cordon::Lifted)
    }

    pub fn is_held(&self, node: usize) -> bool {
        self.own_mark(node).is_some() && self.node(node).unschedulable
    }

    /// Whether another rollout that is still configured took the node out of service.
    pub fn is_held_by_another(&self, node: usize) -> bool {
        let taken = self.mark(node).filter(|mark| mark.cordon != Cordon::Lifted);
        taken.is_some_and(|mark| self.other_rollouts().any(|other| other.name == mark.rollout))
    }

    pub fn other_rollouts(&self) -> impl Iterator<Item = &'a Rollout> {
        self.snapshot.rollouts.iter().filter(|other| other.name != self.rollout.name)
    }

    pub fn is_lent(&self, node: usize) -> bool {
        let lifted = self.mark(node).filter(|mark| mark.cordon == Cordon::Lifted);
        lifted.is_some_and(|mark| {
            mark.rollout == self.rollout.name || self.rollout.is_standby(&self.node(node).labels)
        })
    }

    pub fn cordon(&self, node: usize, for_good: bool) -> Step {
        Step::Cordon(Mark::cordon(self.node(node), self.mark(node), &self.rollout.name, for_good))
    }

    pub fn is_at_target(&self, node: usize) -> bool {
        self.rollout.target.is_reached(&self.rollout.name, self.node(node))
    }

    pub fn is_drained(&self, node: usize) -> bool {
        !self.residents[node].iter().any(Resident::must_leave)
    }

    /// Why this pod must not or cannot be evicted, however long one waits.
    pub fn veto(&self, node: usize, resident: &Resident) -> Option<Reason> {
        let workload = &self.workloads[resident.workload];
        let names = || (self.node(node).name.clone(), resident.pod.to_string());
        if resident.owner == Owner::Nobody {
            let (node, pod) = names();
            Some(Reason::UnmanagedPod { node, pod })
        } else if workload.profile.empty_dir && !self.rollout.drain.delete_empty_dir_data {
            let (node, pod) = names();
            Some(Reason::EmptyDirData { node, pod })
        } else if workload.budgets.len() > 1 && resident.state != PodState::Pending {
            let mut budgets: Vec<_> =
                workload.budgets.iter().map(|budget| budget.name.as_str()).collect();
            budgets.sort_unstable();
            let (node, pod) = names();
            Some(Reason::SeveralBudgets { node, pod, budgets: budgets.join(", ") })
        } else {
            None
        }
    }

    /// The budget that would let only some of these pods go, none of which is back before the drain
    /// has ended.
    pub fn overdrawn_budget(&self, node: usize, pinned: &[&Resident]) -> Option<Reason> {
        let mut drawn: HashMap<&str, u32> = HashMap::new();
        pinned.iter().filter(|resident| resident.state == PodState::Ready).find_map(|resident| {
            let [budget] = self.workloads[resident.workload].budgets[..] else { return None };
            let pods = drawn.entry(&budget.name).or_default();
            *pods += 1;
            (*pods > budget.disruptions_allowed.max(1)).then(|| Reason::BudgetTooSmall {
                node: self.node(node).name.clone(),
                pod: resident.pod.to_string(),
                budget: budget.name.clone(),
            })
        })
    }

    /// The disruption budget that would refuse this pod's eviction for now.
    pub fn spent_budget(&self, node: usize, resident: &Resident) -> Option<Reason> {
        let [budget] = self.workloads[resident.workload].budgets[..] else { return None };
        (budget.disruptions_allowed == 0 && resident.state != PodState::Pending).then(|| {
            Reason::DisruptionBudget {
                node: self.node(node).name.clone(),
                pod: resident.pod.to_string(),
                budget: budget.name.clone(),
            }
        })
    }
}
