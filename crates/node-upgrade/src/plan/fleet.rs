//! A snapshot arranged for planning. Nodes are known by their positions in the snapshot.

use jiff::Timestamp;
use leadsman_control::Period;
use rustc_hash::FxHashMap;

use super::{
    domains::NodeLabels,
    index::{Group, PodFacts, PodIndex},
};
use crate::{
    Action, Progress, Reason, Rollout, Snapshot,
    mark::{Author, Cordon, Mark},
    progress::NodeProgress,
    snapshot::{Node, Owner, Pod, PodState, Query, Workload},
};

/// How long a pod that has a node may take to start before it counts against the cluster's health.
const SLOW_START: Period = Period::minutes(5);

pub(super) struct Fleet<'a> {
    pub rollout: &'a Rollout,
    pub snapshot: &'a Snapshot,
    pub now: Timestamp,
    pub index: &'a PodIndex,
    pub labels: NodeLabels<'a>,
    positions: FxHashMap<&'a str, usize>,
    /// The position of each name in the index.
    indexed_nodes: Vec<Option<usize>>,
    marks: FxHashMap<usize, FoundMark>,
    nodes: Vec<NodeFacts>,
    /// The unfinished pods, node after node.
    pods: Vec<FleetPod<'a>>,
    /// Where each node's pods begin, and where the last one's end.
    offsets: Vec<usize>,
    pub unscheduled: Vec<FleetPod<'a>>,
    /// Pods that have a node and have been Pending for long.
    pub slow: Vec<(usize, &'a Pod)>,
    /// The pods of each search cluster.
    pub search_pods: Vec<Vec<&'a Pod>>,
    /// By the workload's position in the index.
    pub replicas: Vec<Replicas>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Replicas {
    pub ready: usize,
    /// Pending, or running and not ready.
    pub starting: usize,
}

struct NodeFacts {
    selected: bool,
    at_target: bool,
    too_new: bool,
}

enum FoundMark {
    OfThisInstall(Mark),
    Foreign { install: String },
    Unreadable { cause: String },
}

#[derive(Clone, Copy)]
pub(super) struct FleetPod<'a> {
    pub pod: &'a Pod,
    group: u32,
    pub state: PodState,
    pub owner: Owner,
    pub has_claims: bool,
    pub has_crashed: bool,
    pub is_search: bool,
}

impl<'a> FleetPod<'a> {
    fn new(pod: &'a Pod, facts: &PodFacts) -> Self {
        let PodFacts { group, state, owner, has_claims, has_crashed, is_search, .. } = *facts;
        Self { pod, group, state, owner, has_claims, has_crashed, is_search }
    }

    /// Its group's position in the index.
    pub fn group(&self) -> usize {
        self.group as usize
    }

    /// Whether a drain is over only when this pod has gone.
    pub fn must_leave(&self) -> bool {
        !matches!(self.owner, Owner::DaemonSet | Owner::Kubelet)
    }

    pub fn awaits_eviction(&self) -> bool {
        self.must_leave() && self.owner != Owner::Rollout && self.state != PodState::Terminating
    }
}

impl<'a> Fleet<'a> {
    pub fn new(
        rollout: &'a Rollout,
        progress: &Progress,
        snapshot: &'a Snapshot,
        index: &'a PodIndex,
        now: Timestamp,
    ) -> Self {
        let nodes = || snapshot.nodes.iter().enumerate();
        let positions: FxHashMap<_, _> = nodes().map(|(at, node)| (&*node.name, at)).collect();
        let position = |name: &String| positions.get(name.as_str()).copied();
        let mark = |node| find_mark(node, rollout, progress, snapshot);
        let facts = |node: &Node| {
            let at_target = rollout.target.is_reached(&rollout.name, node);
            let too_new = !at_target && rollout.would_downgrade(node);
            NodeFacts { selected: rollout.selects(&node.labels), at_target, too_new }
        };
        let mut fleet = Self {
            rollout,
            snapshot,
            now,
            index,
            labels: NodeLabels::new(&snapshot.nodes),
            indexed_nodes: index.node_names.values.iter().map(position).collect(),
            positions,
            marks: nodes().filter_map(|(at, node)| Some((at, mark(node)?))).collect(),
            nodes: nodes().map(|(_, node)| facts(node)).collect(),
            pods: Vec::new(),
            offsets: vec![0; snapshot.nodes.len() + 1],
            unscheduled: Vec::new(),
            slow: Vec::new(),
            search_pods: vec![Vec::new(); snapshot.search.len()],
            replicas: vec![Replicas::default(); index.workloads.values.len()],
        };
        fleet.count_pods();
        fleet.sort_pods_by_node();
        fleet
    }

    fn count_pods(&mut self) {
        for (pod, facts) in &self.index.pods {
            let pod = FleetPod::new(pod, facts);
            let group = self.group(&pod);
            match (pod.state, group.workload) {
                (PodState::Finished, _) => continue,
                (PodState::Terminating, _) | (_, None) => {}
                (PodState::Ready, Some(workload)) => self.replicas[workload].ready += 1,
                (_, Some(workload)) => self.replicas[workload].starting += 1,
            }
            if let Some(cluster) = group.search_cluster {
                self.search_pods[cluster].push(pod.pod);
            }
            let is_pending = pod.state == PodState::Pending;
            if let Some(node) = self.node_of(facts) {
                self.offsets[node + 1] += 1;
                if is_pending && SLOW_START.after(pod.pod.created) <= self.now {
                    self.slow.push((node, pod.pod));
                }
            } else if is_pending && facts.node.is_none() && pod.owner != Owner::Rollout {
                self.unscheduled.push(pod);
            }
        }
    }

    fn sort_pods_by_node(&mut self) {
        for node in 1..self.offsets.len() {
            self.offsets[node] += self.offsets[node - 1];
        }
        let Some((_, filler)) = self.scheduled_pods().next() else { return };
        let mut pods = vec![filler; self.offsets[self.nodes.len()]];
        let mut next = self.offsets.clone();
        for (node, pod) in self.scheduled_pods() {
            pods[next[node]] = pod;
            next[node] += 1;
        }
        self.pods = pods;
    }

    fn node_of(&self, facts: &PodFacts) -> Option<usize> {
        self.indexed_nodes[facts.node? as usize]
    }

    /// Every unfinished pod with its node. Replicas come together, which is kind to the CPU's
    /// cache.
    pub fn scheduled_pods(&self) -> impl Iterator<Item = (usize, FleetPod<'a>)> {
        let pods = self.index.pods.iter().filter(|(_, facts)| facts.state != PodState::Finished);
        pods.filter_map(|(pod, facts)| Some((self.node_of(facts)?, FleetPod::new(pod, facts))))
    }

    pub fn pods_on(&self, node: usize) -> &[FleetPod<'a>] {
        &self.pods[self.offsets[node]..self.offsets[node + 1]]
    }

    /// The pods that a drain of the node would evict.
    pub fn evictable(&self, node: usize) -> impl Iterator<Item = &FleetPod<'a>> {
        self.pods_on(node).iter().filter(|pod| pod.awaits_eviction())
    }

    pub fn group(&self, pod: &FleetPod) -> &'a Group {
        &self.index.groups[pod.group()]
    }

    /// The pod's workload, as `KIND NAMESPACE/NAME`.
    pub fn workload_key(&self, pod: &FleetPod) -> Option<&'a String> {
        Some(&self.index.workloads.values[self.group(pod).workload?])
    }

    /// The pod's Deployment or StatefulSet.
    pub fn workload(&self, pod: &FleetPod) -> Option<&'a Workload> {
        let id = self.group(pod).profile.workload.as_ref()?;
        let workloads = &self.snapshot.workloads;
        Some(&workloads[workloads.binary_search_by(|it| it.id.cmp(id)).ok()?])
    }

    /// For each of the pod's volumes that only some nodes can reach, which those are.
    pub fn volume_reach(&self, pod: &FleetPod<'a>) -> impl Iterator<Item = &'a [Query]> + use<'a> {
        let claims = if pod.has_claims { &pod.pod.claims[..] } else { &[] };
        let volumes = &self.snapshot.volumes;
        claims.iter().filter_map(|claim| volumes.get(claim)).map(Vec::as_slice)
    }

    /// Whether the pod waits for this node instead of moving: its volume is here, or it is a search
    /// node tied here.
    pub fn is_pinned(&self, pod: &FleetPod<'a>, node: usize) -> bool {
        let only_here = |queries| self.labels.admit_only(queries, node);
        self.volume_reach(pod).any(only_here)
            || (pod.is_search && only_here(&self.group(pod).profile.placement.any_of))
    }

    pub fn nodes(&self) -> impl Iterator<Item = (usize, &'a Node)> + use<'a> {
        self.snapshot.nodes.iter().map(|node| &**node).enumerate()
    }

    pub fn node(&self, position: usize) -> &'a Node {
        &self.snapshot.nodes[position]
    }

    pub fn name(&self, node: usize) -> String {
        self.node(node).name.clone()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn is_selected(&self, node: usize) -> bool {
        self.nodes[node].selected
    }

    pub fn is_at_target(&self, node: usize) -> bool {
        self.nodes[node].at_target
    }

    /// Whether it is newer than the target, and must stay so.
    pub fn is_too_new(&self, node: usize) -> bool {
        self.nodes[node].too_new
    }

    pub fn is_skipped(&self, node: usize) -> bool {
        self.snapshot.requests.is_skipped(&self.node(node).name)
    }

    /// Whether the configuration and people's requests let an executor change the node.
    pub fn may_change(&self, node: usize) -> bool {
        self.is_selected(node) && !self.is_too_new(node) && !self.is_skipped(node)
    }

    /// Whether a node that the rollout holds has only its tests left to pass.
    pub fn needs_only_tests(&self, node: usize, work: &NodeProgress) -> bool {
        !work.standby && self.is_at_target(node) && !self.awaits_reboot(node, work)
    }

    pub fn awaits_reboot(&self, node: usize, work: &NodeProgress) -> bool {
        let seen = &self.node(node).boot_id;
        self.rollout.reboot
            && work.boot_id.as_ref().is_some_and(|before| before == seen || seen.is_empty())
    }

    pub fn author(&self) -> Author<'a> {
        Author { install: &self.snapshot.install, rollout: &self.rollout.name }
    }

    /// The mark of any of this install's rollouts.
    pub fn mark(&self, node: usize) -> Option<&Mark> {
        match self.marks.get(&node)? {
            FoundMark::OfThisInstall(mark) => Some(mark),
            _ => None,
        }
    }

    pub fn has_any_mark(&self, node: usize) -> bool {
        self.marks.contains_key(&node)
    }

    pub fn unreadable_mark(&self, node: usize) -> Option<Reason> {
        let FoundMark::Unreadable { cause } = self.marks.get(&node)? else { return None };
        Some(Reason::UnreadableMark { node: self.name(node), cause: cause.clone() })
    }

    pub fn foreign_mark(&self, node: usize) -> Option<Reason> {
        let FoundMark::Foreign { install } = self.marks.get(&node)? else { return None };
        Some(Reason::HeldByAnotherInstall { node: self.name(node), install: install.clone() })
    }

    /// This rollout's mark on a node that it took out of service.
    pub fn own_mark(&self, node: usize) -> Option<&Mark> {
        self.mark(node)
            .filter(|mark| mark.rollout == self.rollout.name && mark.cordon != Cordon::Lifted)
    }

    pub fn is_held(&self, node: usize) -> bool {
        self.own_mark(node).is_some() && self.node(node).unschedulable
    }

    /// The other rollout, still configured, that has taken the node or is about to.
    pub fn other_holder(&self, node: usize) -> Option<&'a str> {
        let marked = self.mark(node).filter(|mark| mark.cordon != Cordon::Lifted);
        let holds = |other: &&Rollout| {
            let records = self.snapshot.other_rollouts.get(&other.name);
            marked.is_some_and(|mark| mark.rollout == other.name)
                || records.is_some_and(|it| it.progress.nodes.contains_key(&self.node(node).name))
        };
        self.other_rollouts().find(holds).map(|other| other.name.as_str())
    }

    pub fn other_rollouts(&self) -> impl Iterator<Item = &'a Rollout> {
        self.snapshot.rollouts.iter().filter(|other| other.name != self.rollout.name)
    }

    pub fn others_progress(&self) -> impl Iterator<Item = &'a Progress> + use<'a> {
        self.snapshot.other_rollouts.values().map(|records| &records.progress)
    }

    /// The other rollouts' progress, and then this one's.
    pub fn all_progress<'p>(&'p self, own: &'p Progress) -> impl Iterator<Item = &'p Progress> {
        self.snapshot.other_rollouts.values().map(|records| &records.progress).chain([own])
    }

    pub fn is_lent(&self, node: usize) -> bool {
        let lifted = self.mark(node).filter(|mark| mark.cordon == Cordon::Lifted);
        lifted.is_some_and(|mark| {
            mark.rollout == self.rollout.name || self.rollout.is_standby(&self.node(node).labels)
        })
    }

    pub fn cordon(&self, node: usize, work: &NodeProgress) -> Action {
        let cordon = match Mark::cordon_owner(self.node(node), self.mark(node)) {
            _ if work.standby => Cordon::Theirs,
            _ if work.released => Cordon::Ours,
            owner => owner,
        };
        Action::Cordon(Mark::put(self.node(node), self.mark(node), self.author(), cordon))
    }

    /// The pods that keep the node's drain from ending.
    pub fn left_on(&self, node: usize, work: &NodeProgress) -> impl Iterator<Item = &FleetPod<'a>> {
        self.pods_on(node).iter().filter(|pod| pod.must_leave() && !work.drain.lets_stay(pod.pod))
    }

    pub fn is_drained(&self, node: usize, work: &NodeProgress) -> bool {
        self.left_on(node, work).next().is_none()
    }
}

fn find_mark(
    node: &Node,
    rollout: &Rollout,
    progress: &Progress,
    snapshot: &Snapshot,
) -> Option<FoundMark> {
    let claims_node = || {
        let mut others = snapshot.other_rollouts.values();
        progress.nodes.contains_key(&node.name)
            || others.any(|other| other.progress.nodes.contains_key(&node.name))
            || snapshot.rollouts.iter().chain([rollout]).any(|it| it.concerns(&node.labels))
    };
    Some(match Mark::of(node).transpose()? {
        Ok(mark) if mark.belongs_to(&snapshot.install, claims_node) => {
            FoundMark::OfThisInstall(mark)
        }
        Ok(mark) => FoundMark::Foreign { install: mark.install.unwrap_or("unknown".into()) },
        Err(cause) => FoundMark::Unreadable { cause },
    })
}
