//! The pre-flight report: what would stop or hurt each waiting node's drain, if it were the next.

use super::{
    capacity::CapacityGate,
    fleet::{Fleet, FleetPod},
    index::Group,
    queue::Candidate,
    search_gate::SearchGate,
};
use crate::{
    Reason,
    mark::Cordon,
    snapshot::{Owner, PodState},
};

pub(super) struct Preflight<'p, 'f, 'a> {
    fleet: &'f Fleet<'a>,
    capacity: &'p mut CapacityGate<'f, 'a>,
    /// The search clusters with no node counted as gone.
    search: &'p mut SearchGate<'f, 'a>,
    /// Two of the nodes that could run an executor.
    executor_hosts: Vec<usize>,
    /// The groups about whose pods there is nothing to say.
    is_unremarkable: Vec<bool>,
}

impl<'p, 'f, 'a> Preflight<'p, 'f, 'a> {
    pub fn new(
        fleet: &'f Fleet<'a>,
        capacity: &'p mut CapacityGate<'f, 'a>,
        search: &'p mut SearchGate<'f, 'a>,
    ) -> Self {
        let placement = fleet.rollout.executor.executor_placement();
        let hosts = fleet.nodes().filter(|(_, node)| node.in_service() && placement.admits(node));
        let has_spare_budget =
            |budget: &usize| fleet.snapshot.budgets[*budget].disruptions_allowed > 0;
        let is_unremarkable = |group: &Group| {
            !(group.empty_dir || group.is_awaited || group.ignores_cordon)
                && group.budgets.len() < 2
                && group.budgets.iter().all(has_spare_budget)
                && group.workload.is_none_or(|workload| fleet.replicas[workload].ready != 1)
        };
        Self {
            fleet,
            capacity,
            search,
            executor_hosts: hosts.map(|(position, _)| position).take(2).collect(),
            is_unremarkable: fleet.index.groups.iter().map(is_unremarkable).collect(),
        }
    }

    pub fn inspect(&mut self, candidate: &mut Candidate) {
        let fleet = self.fleet;
        let node = candidate.node;
        candidate.blockers.extend(fleet.foreign_mark(node));
        if candidate.only_tests {
            return;
        }
        self.inspect_node(candidate);
        let mut pinned = Vec::new();
        for pod in fleet.pods_on(node) {
            if fleet.is_already_unready(pod) {
                candidate.note_unready(pod);
            }
            if !pod.awaits_eviction() {
                continue;
            }
            candidate.has_search_pods |= pod.is_search;
            if !self.is_unremarkable[pod.group()] || pod.owner == Owner::Nobody {
                self.inspect_pod(candidate, pod);
            }
            if fleet.is_pinned(pod, node) {
                pinned.push(pod);
            }
        }
        self.inspect_pinned(candidate, &pinned);
        if fleet.rollout.gates.capacity {
            match self.capacity.inspect(node) {
                Ok(doubt) => candidate.warnings.extend(doubt),
                Err(shortage) => candidate.blockers.push(shortage),
            }
        }
        if candidate.has_search_pods && self.search.unfit(node).is_none() {
            let trial = self.search.take(node).map(|taken| self.search.put_back(taken));
            // A relocation ends by itself, so it leaves nothing to mend.
            let lasts = |reason: &Reason| !matches!(reason, Reason::ShardRelocating { .. });
            candidate.blockers.extend(trial.err().filter(lasts));
        }
    }

    fn inspect_node(&self, candidate: &mut Candidate) {
        let Fleet { rollout, snapshot, .. } = self.fleet;
        let found = self.fleet.node(candidate.node);
        let node = || found.name.clone();
        let blockers = &mut candidate.blockers;
        if !found.ready && !candidate.retry {
            blockers.push(Reason::NodeNotReady { node: node() });
        }
        if let Some(taint) = found.removal_taint() {
            blockers.push(Reason::NodeBeingRemoved { node: node(), taint: taint.to_owned() });
        }
        if candidate.standby {
            return;
        }
        if !rollout.executor.on_node && self.executor_hosts.iter().all(|it| *it == candidate.node) {
            blockers.push(Reason::NoExecutorNode { node: node() });
        }
        if let (Ok(server), Some(target)) = (&snapshot.api_server, rollout.target.kubelet())
            && !target.may_join(server, candidate.control_plane)
        {
            blockers.push(Reason::VersionSkew { target: target.clone(), server: server.clone() });
        }
    }

    fn inspect_pod(&self, candidate: &mut Candidate, pod: &FleetPod<'a>) {
        let fleet = self.fleet;
        let group = fleet.group(pod);
        let position = candidate.node;
        let node = || fleet.name(position);
        if group.is_awaited {
            let timeout = fleet.rollout.drain.wait_timeout;
            let pod = pod.pod.to_string();
            candidate.warnings.push(Reason::WouldWait { node: node(), pod, timeout });
        }
        if group.finishes {
            return;
        }
        candidate.blockers.extend(fleet.veto(position, pod));
        if pod.pod.is_evicted_once() {
            let pod = pod.pod.to_string();
            candidate.warnings.push(Reason::IgnoresCordon { node: node(), pod });
        }
        if fleet.surge_for(position, pod).is_some() {
            candidate.has_singletons = true;
            return;
        }
        match fleet.spent_budget(position, pod) {
            Some(never @ Reason::BudgetNeverAllows { .. }) if fleet.rollout.gates.budgets => {
                candidate.blockers.push(never);
            }
            spent => candidate.waits.extend(spent),
        }
        if fleet.is_only_ready_pod(pod) {
            let advice = match fleet.second_pod(position, pod) {
                Ok(_) => "drain.surgeSingletons would start a second pod first.".to_owned(),
                Err(why) => format!("A second pod cannot run: {why}."),
            };
            candidate.has_singletons = true;
            let workload = pod.pod.owner_key();
            candidate.warnings.push(Reason::WouldInterrupt { node: node(), workload, advice });
        }
    }

    fn inspect_pinned(&self, candidate: &mut Candidate, pinned: &[&FleetPod<'a>]) {
        let fleet = self.fleet;
        let position = candidate.node;
        let node = || fleet.name(position);
        let is_ours = fleet.mark(position).is_some_and(|mark| mark.cordon == Cordon::Ours);
        let is_theirs = fleet.node(position).unschedulable && !is_ours && !candidate.released;
        if candidate.standby || is_theirs {
            let stranded = pinned.iter().map(|it| it.pod.to_string());
            candidate
                .blockers
                .extend(stranded.map(|pod| Reason::StrandedPod { node: node(), pod }));
        }
        candidate.blockers.extend(fleet.overdrawn_budget(position, pinned));

        let serving = pinned.iter().filter(|pod| pod.state == PodState::Ready && !pod.is_search);
        let mut workloads: Vec<_> = serving.filter_map(|pod| fleet.group(pod).workload).collect();
        workloads.sort_unstable();
        for pods in workloads.chunk_by(|a, b| a == b) {
            if pods.len() > 1 && pods.len() == fleet.replicas[pods[0]].ready {
                candidate.warnings.push(Reason::WouldInterrupt {
                    node: node(),
                    workload: fleet.index.workloads.values[pods[0]].clone(),
                    advice: "All its pods are tied to this node.".into(),
                });
            }
        }
    }
}

impl Candidate<'_> {
    fn note_unready(&mut self, pod: &FleetPod) {
        let node = self.name.to_owned();
        let name = pod.pod.to_string();
        if !(self.control_plane && pod.owner == Owner::Kubelet) {
            self.warnings.push(Reason::AlreadyUnready { node, pod: name });
        } else if !self.retry && pod.state != PodState::Ready {
            self.blockers.push(Reason::StaticPodNotReady { node, pod: name });
        }
    }
}
