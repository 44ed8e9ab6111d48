//! What stands in the way of one pod's eviction. The pre-flight report and the drain both ask here.

use std::collections::HashMap;

use leadsman_control::Period;

use super::fleet::{Fleet, FleetPod};
use crate::{
    Reason,
    snapshot::{DisruptionBudget, Owner, PodState, Workload},
};

/// A container in CrashLoopBackOff restarts every five minutes, and may be ready for a moment.
const CRASH_MEMORY: Period = Period::minutes(6);

impl<'a> Fleet<'a> {
    /// Why this pod must not or cannot be evicted, however long one waits.
    pub fn veto(&self, node: usize, pod: &FleetPod) -> Option<Reason> {
        let group = self.group(pod);
        if pod.owner == Owner::Nobody {
            Some(Reason::UnmanagedPod { node: self.name(node), pod: pod.pod.to_string() })
        } else if group.empty_dir && !self.rollout.drain.delete_empty_dir_data {
            Some(Reason::EmptyDirData { node: self.name(node), pod: pod.pod.to_string() })
        } else if group.budgets.len() > 1 && pod.state != PodState::Pending {
            let name = |budget: &usize| self.snapshot.budgets[*budget].name.as_str();
            let mut budgets: Vec<_> = group.budgets.iter().map(name).collect();
            budgets.sort_unstable();
            let budgets = budgets.join(", ");
            Some(Reason::SeveralBudgets {
                node: self.name(node),
                pod: pod.pod.to_string(),
                budgets,
            })
        } else {
            None
        }
    }

    /// The pod's disruption budget, if it has exactly one.
    pub fn budget(&self, pod: &FleetPod) -> Option<&'a DisruptionBudget> {
        let [budget] = self.group(pod).budgets[..] else { return None };
        Some(&self.snapshot.budgets[budget])
    }

    /// The budget that would let only some of these pods go, none of which is back before the drain
    /// has ended.
    pub fn overdrawn_budget(&self, node: usize, pinned: &[&FleetPod]) -> Option<Reason> {
        let mut drawn: HashMap<&str, u32> = HashMap::new();
        pinned.iter().filter(|pod| pod.state == PodState::Ready).find_map(|pod| {
            let budget = self.budget(pod)?;
            let pods = drawn.entry(&budget.name).or_default();
            *pods += 1;
            (*pods > budget.disruptions_allowed.max(1)).then(|| Reason::BudgetTooSmall {
                node: self.name(node),
                pod: pod.pod.to_string(),
                budget: budget.name.clone(),
            })
        })
    }

    /// The disruption budget that would refuse this pod's eviction now.
    pub fn spent_budget(&self, node: usize, pod: &FleetPod) -> Option<Reason> {
        let budget = self.budget(pod).filter(|budget| match pod.state {
            PodState::Ready => budget.disruptions_allowed == 0,
            PodState::Unready => budget.disruptions_allowed == 0 && budget.holds_unready_pods,
            _ => false,
        })?;
        let node = self.name(node);
        let pod = pod.pod.to_string();
        Some(if budget.never_allows {
            Reason::BudgetNeverAllows { node, pod, budget: budget.name.clone() }
        } else {
            Reason::DisruptionBudget { node, pod, budget: budget.name.clone() }
        })
    }

    /// Whether its workload serves only through this pod.
    pub fn is_only_ready_pod(&self, pod: &FleetPod) -> bool {
        let group = self.group(pod);
        pod.state == PodState::Ready
            && !pod.is_search
            && !group.finishes
            && group.workload.is_some_and(|workload| self.replicas[workload].ready == 1)
    }

    /// The Deployment that could run a second pod beside this one, or why none can run.
    pub fn second_pod(&self, node: usize, pod: &FleetPod<'a>) -> Result<&'a Workload, String> {
        let profile = &self.group(pod).profile;
        if profile.workload.as_ref().is_none_or(|it| it.kind != "Deployment") {
            return Err("only a Deployment can be given one".into());
        }
        let workload = self.workload(pod).ok_or("Leadsman cannot read its Deployment")?;
        let is_exclusive =
            |claim: &&String| self.snapshot.claims.get(*claim).is_none_or(|volume| !volume.shared);
        let selects_this_node = self.labels.admit_only(&profile.placement.any_of, node);
        if workload.replicas != 1 {
            Err("its other pods are not ready".into())
        } else if workload.recreates {
            Err("its strategy is Recreate".into())
        } else if let Some(claim) = pod.pod.claims.iter().find(is_exclusive) {
            Err(format!("its volume {claim} is ReadWriteOnce"))
        } else if let Some(owner) = &workload.sized_by {
            Err(format!("the {owner} sets its size"))
        } else if profile.names_its_node || selects_this_node || self.is_pinned(pod, node) {
            Err("it is tied to this node".into())
        } else if let Some(budget) = self.budget(pod).filter(|it| !it.allows_one_of_two) {
            Err(format!("the disruption budget {} would keep both pods", budget.name))
        } else {
            Ok(workload)
        }
    }

    /// The Deployment that gets a second pod before this one is evicted.
    pub fn surge_for(&self, node: usize, pod: &FleetPod<'a>) -> Option<&'a Workload> {
        let applies = self.rollout.drain.surge_singletons && self.is_only_ready_pod(pod);
        applies.then(|| self.second_pod(node, pod).ok()).flatten()
    }

    /// Whether it is a DaemonSet's or a static pod that does not work even now.
    pub fn is_already_unready(&self, pod: &FleetPod) -> bool {
        let is_recent = |crash| self.now < CRASH_MEMORY.after(crash);
        !pod.must_leave()
            && match pod.state {
                PodState::Ready => pod.has_crashed && pod.pod.last_crash.is_some_and(is_recent),
                state => state != PodState::Terminating,
            }
    }

    pub fn unready_static_pod(&self, node: usize) -> Option<&FleetPod<'a>> {
        let mut pods = self.pods_on(node).iter();
        pods.find(|pod| pod.owner == Owner::Kubelet && pod.state != PodState::Ready)
    }
}
