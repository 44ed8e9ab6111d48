//! Emptying one cordoned node: which pods may go now, and what the others wait for.

use std::collections::BTreeMap;

use super::{
    fleet::{Fleet, FleetPod},
    search_gate::SearchGate,
};
use crate::{
    Action, AfterWait, Eviction, Reason,
    mark::SurgeMark,
    progress::{NodeProgress, Replacement},
    snapshot::PodState,
};

pub(super) enum DrainState {
    Done,
    /// Pods are left, and `drain.timeout` runs.
    Evicting(Reason),
    /// A wait that has a bound of its own.
    Waiting(Reason),
    Failed(Reason),
}

pub(super) struct Drain<'p, 'f, 'a> {
    pub fleet: &'f Fleet<'a>,
    pub search: &'p mut SearchGate<'f, 'a>,
    pub actions: &'p mut Vec<Action>,
    pub replacements: &'p mut BTreeMap<String, Replacement>,
    pub node: usize,
    pub work: &'p mut NodeProgress,
}

impl<'a> Drain<'_, '_, 'a> {
    pub fn advance(mut self) -> DrainState {
        if let Some(state) = self.await_work() {
            return state;
        }
        self.note_pods_to_evict_once();
        let left: Vec<_> = self.fleet.left_on(self.node, self.work).copied().collect();
        let Some(first) = left.first() else { return self.await_detach() };
        self.work.drain.emptied = None;
        let search_objection = self.search_objection();
        let mut cause = None;
        for pod in left.iter().filter(|pod| pod.awaits_eviction()) {
            let objection = self.fleet.veto(self.node, pod);
            let objection =
                objection.or_else(|| search_objection.clone().filter(|_| pod.is_search));
            let waits = objection.or_else(|| self.evict(pod, &left).err());
            cause = cause.or(waits);
        }
        DrainState::Evicting(cause.unwrap_or_else(|| Reason::Draining {
            node: self.name(),
            pods: left.len(),
            example: first.pod.to_string(),
        }))
    }

    /// No pod is evicted while one of them has work to finish, since it may need the others.
    fn await_work(&mut self) -> Option<DrainState> {
        let fleet = self.fleet;
        let settings = &fleet.rollout.drain;
        let is_awaited = |pod: &&FleetPod| pod.awaits_eviction() && fleet.group(pod).is_awaited;
        let awaited: Vec<_> = fleet.left_on(self.node, self.work).filter(is_awaited).collect();
        let until = settings.wait_timeout.after(self.work.since);
        if let Some(example) = awaited.first().map(|first| first.pod.to_string()) {
            let node = self.name();
            if fleet.now < until {
                self.work.drain.waits_for_work = true;
                let pods = awaited.len();
                return Some(DrainState::Waiting(Reason::AwaitingWork {
                    node,
                    pods,
                    example,
                    until,
                }));
            }
            if settings.after_wait_timeout == AfterWait::Fail {
                let timeout = settings.wait_timeout;
                return Some(DrainState::Failed(Reason::WaitTimeout {
                    node,
                    pod: example,
                    timeout,
                }));
            }
        }
        if std::mem::take(&mut self.work.drain.waits_for_work) {
            self.work.restart_timeout(fleet.now);
        }
        None
    }

    fn note_pods_to_evict_once(&mut self) {
        let mut new: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for pod in self.fleet.pods_on(self.node) {
            if pod.must_leave() && pod.pod.is_evicted_once() {
                new.entry(pod.pod.owner_key()).or_default().push(pod.pod.uid.clone());
            }
        }
        for (workload, uids) in new {
            self.work
                .drain
                .evict_once
                .entry(workload)
                .or_insert_with(|| uids.into_iter().collect());
        }
    }

    fn await_detach(&mut self) -> DrainState {
        let fleet = self.fleet;
        let claims = fleet.pods_on(self.node).iter().flat_map(|pod| &pod.pod.claims);
        let in_use: Vec<_> = claims
            .filter_map(|claim| fleet.snapshot.claims.get(claim)?.attachment.as_ref())
            .collect();
        let mut attached = fleet.node(self.node).attached_volumes.iter();
        let Some(volume) = attached.find(|volume| !in_use.contains(volume)) else {
            return DrainState::Done;
        };
        let emptied = *self.work.drain.emptied.get_or_insert(fleet.now);
        if self.work.standby || fleet.rollout.drain.detach_timeout.after(emptied) <= fleet.now {
            return DrainState::Done;
        }
        DrainState::Waiting(Reason::AwaitingDetach { node: self.name(), volume: volume.clone() })
    }

    /// Asks for the eviction, or for what must come before it, and says what the pod waits for.
    fn evict(&mut self, pod: &FleetPod<'a>, left: &[FleetPod<'a>]) -> Result<(), Reason> {
        let fleet = self.fleet;
        let group = fleet.group(pod);
        let spent = fleet.spent_budget(self.node, pod);
        if pod.state == PodState::Ready {
            let is_surged = self.await_second_pod(pod)?;
            if let Some(spent) = spent {
                return Err(spent);
            }
            // A pod that cannot come back before the node does would hold up those that can.
            let goes_first = |other: &FleetPod<'a>| {
                let theirs = fleet.group(other);
                let is_sibling = (group.workload.is_some() && theirs.workload == group.workload)
                    || (!group.budgets.is_empty() && theirs.budgets == group.budgets);
                is_sibling && other.awaits_eviction() && !fleet.is_pinned(other, self.node)
            };
            if fleet.is_pinned(pod, self.node) && left.iter().any(goes_first) {
                return Ok(());
            }
            if is_surged || (group.budgets.is_empty() && !pod.is_search && !group.finishes) {
                self.take_turn(pod)?;
            }
        }
        self.actions.push(Action::Evict(Eviction {
            node: self.name(),
            namespace: group.profile.namespace.clone(),
            pod: pod.pod.name.clone(),
            uid: pod.pod.uid.clone(),
        }));
        spent.map_or(Ok(()), Err)
    }

    /// Says whether the pod's Deployment has been given a second pod, which is ready.
    fn await_second_pod(&mut self, pod: &FleetPod<'a>) -> Result<bool, Reason> {
        let fleet = self.fleet;
        let Some(found) = fleet.workload(pod) else { return Ok(false) };
        let node = self.name();
        let workload = found.id.to_string();
        if found.surge_mark.is_none() {
            if fleet.surge_for(self.node, pod).is_none() {
                return Ok(false);
            }
            self.actions.push(Action::ScaleUp(SurgeMark::put(found, fleet.author(), &node)));
        } else if found.replicas == 1 {
            return Err(Reason::SurgeReverted { node, workload });
        } else if !fleet.is_only_ready_pod(pod) {
            return Ok(true);
        }
        Err(Reason::AwaitingSecondPod { node, workload })
    }

    /// Lets a workload lose one pod at a time, as a disruption budget would.
    fn take_turn(&mut self, pod: &FleetPod<'a>) -> Result<(), Reason> {
        let fleet = self.fleet;
        let Some(workload) = fleet.group(pod).workload else { return Ok(()) };
        let key = &fleet.index.workloads.values[workload];
        let node = self.name();
        let pinned_to = fleet.is_pinned(pod, self.node).then(|| node.clone());
        if !fleet.others_progress().any(|other| other.replacements.contains_key(key)) {
            let turn = self.replacements.entry(key.clone()).or_insert_with(|| Replacement {
                uid: pod.pod.uid.clone(),
                ready: fleet.replicas[workload].ready,
                since: fleet.now,
                pinned_to: pinned_to.clone(),
            });
            if turn.uid == pod.pod.uid || (pinned_to.is_some() && turn.pinned_to == pinned_to) {
                return Ok(());
            }
        }
        Err(Reason::AwaitingReplacement { node, workload: key.clone() })
    }

    /// A drain can last long, so the search gate is asked again before each eviction.
    fn search_objection(&mut self) -> Option<Reason> {
        let node = self.node;
        let mut newcomers = self.search.records(node);
        let known = &self.work.search;
        newcomers
            .retain(|new| !known.iter().any(|it| it.cluster == new.cluster && it.pod == new.pod));
        if newcomers.is_empty() {
            return self.search.lock_held(node).or_else(|| self.search.harm(node));
        }
        let objection = self.search.unfit(node).or_else(|| self.search.take(node).err());
        if objection.is_none() {
            self.work.search.extend(newcomers);
        }
        objection
    }

    fn name(&self) -> String {
        self.fleet.name(self.node)
    }
}
