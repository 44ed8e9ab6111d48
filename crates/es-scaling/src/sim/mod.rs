//! A simulated search cluster on StatefulSets, which takes the same [`Action`]s as a real one.

mod allocator;
mod checker;
mod group;
mod pods;
mod settings;
mod trial;
mod writes;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use leadsman_control::{DisruptionLock, Pause, Period};

use self::{
    allocator::Allocator,
    group::{Group, Operator},
    pods::Life,
};
pub use self::{
    checker::Checker,
    trial::{Faults, Trial},
};
use crate::{
    Action, DataSet, Plan, Requests, ResizeThrough, Snapshot, State, plan,
    snapshot::{Cluster, Index, IndexLoad, Measurements, Shard, StatefulSet},
};

const SHARD_BYTES: u64 = 5 << 30;

/// One data set, its cluster and its stored state.
#[derive(Clone, Debug)]
pub struct World {
    /// The load, in fully busy nodes. The nodes that hold shards share it evenly.
    pub load: f64,
    /// The part of `load` that each index causes. With none, the indices' loads are not measured.
    pub load_shares: BTreeMap<String, IndexLoad>,
    /// How many pods of a StatefulSet the machines have room for.
    pub room: u32,
    /// From a pod's creation until its node joins.
    pub start_time: Period,
    /// What copying one shard takes. A node receives two at a time.
    pub recovery_time: Period,
    /// Whether someone has paused the data set.
    pub hold: Pause,
    /// What people have approved or asked for.
    pub requests: Requests,
    /// The cluster's disruption lock.
    pub budget: DisruptionLock,
    config: DataSet,
    now: Timestamp,
    cluster: Arc<Cluster>,
    /// Never empty. Each of several is in a zone of its own.
    groups: Vec<Group>,
    pub(crate) operator: Operator,
    lives: BTreeMap<String, Life>,
    allocator: Allocator,
    stored: State,
}

impl World {
    /// The StatefulSets of `config` at rest and level, with `nodes` in all and no index.
    pub fn new(config: &DataSet, nodes: u32, now: Timestamp) -> Self {
        let groups = config.stateful_sets.len().max(1) as u32;
        let sizes: Vec<_> =
            (0..groups).map(|group| (nodes + groups - 1 - group) / groups).collect();
        Self::with_sizes(config, &sizes, now)
    }

    pub(crate) fn with_sizes(config: &DataSet, sizes: &[u32], now: Timestamp) -> Self {
        let names = config.stateful_set.iter().chain(&config.stateful_sets);
        let names = names.filter_map(|set| set.rsplit('/').next()).chain(["data"]);
        let group = |(name, size): (&str, &u32)| Group {
            set: StatefulSet::new(name, *size),
            count: (config.resize_through == ResizeThrough::Operator).then_some(*size),
            room: u32::MAX,
        };
        let mut world = Self {
            load: 0.0,
            load_shares: BTreeMap::new(),
            room: u32::MAX,
            start_time: Period::minutes(2),
            recovery_time: Period::minutes(2),
            hold: Pause::default(),
            requests: Requests::default(),
            budget: DisruptionLock::default(),
            config: config.clone(),
            now,
            cluster: Arc::default(),
            groups: names.zip(sizes).map(group).collect(),
            operator: Operator::default(),
            lives: BTreeMap::new(),
            allocator: Allocator::default(),
            stored: State::default(),
        };
        if world.groups.len() > 1 {
            world.cluster_mut().settings.awareness.insert(pods::ZONE.to_owned(), Vec::new());
        }
        for pod in world.pod_names() {
            world.join(pod, Period::minutes(24 * 60).before(now));
        }
        world
    }

    /// Adds an index whose copies are dealt out in turn, primaries first.
    pub fn add_index(&mut self, name: &str, primaries: u32, replicas: u32) -> &mut Index {
        let pods = self.pod_names();
        let dealt = self.cluster.copies().count();
        // With zones, a shard's copies go to neighbours, which are in different ones.
        let (per_shard, per_copy) = match self.groups.len() {
            1 => (1, primaries as usize),
            _ => (replicas as usize + 1, 1),
        };
        let shard = |number: u32| {
            let mut holders = Vec::new();
            for copy in 0..pods.len().min(replicas as usize + 1) {
                let first = dealt + number as usize * per_shard + copy * per_copy;
                let mut candidates = pods.iter().cycle().skip(first % pods.len());
                holders.extend(candidates.find(|pod| !holders.contains(pod)));
            }
            Shard::started_on(holders, SHARD_BYTES)
        };
        let index = Index::new(name, (0..primaries).map(shard).collect());
        self.cluster_mut().indices.push_mut(index)
    }

    /// The simulated time.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The data set's configuration.
    pub fn config(&self) -> &DataSet {
        &self.config
    }

    /// The cluster as it is.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The cluster, to change as another party would.
    pub fn cluster_mut(&mut self) -> &mut Cluster {
        Arc::make_mut(&mut self.cluster)
    }

    /// The StatefulSet as it is, or the first of several.
    pub fn stateful_set(&self) -> &StatefulSet {
        &self.groups[0].set
    }

    /// `spec.replicas` of each StatefulSet.
    pub fn sizes(&self) -> Vec<u32> {
        self.groups.iter().map(|group| group.set.replicas).collect()
    }

    /// Limits how many pods of the StatefulSet at `position` the machines have room for.
    pub fn set_room(&mut self, position: usize, room: u32) {
        self.groups[position].room = room;
    }

    /// Begins a snapshot. Until `end` no primary moves, and its end causes no reroute.
    pub fn take_snapshot(&mut self, end: Timestamp) {
        self.allocator.snapshot_end = Some(end);
    }

    /// The state that was last stored.
    pub fn stored(&self) -> &State {
        &self.stored
    }

    /// The bytes of every recovery and relocation that was begun.
    pub fn bytes_copied(&self) -> u64 {
        self.allocator.bytes_copied
    }

    /// Lets time pass until `now`.
    pub fn advance_to(&mut self, now: Timestamp) {
        self.now = now;
        let nodes = self.cluster.nodes.len();
        self.run_operator();
        self.tend_pods();
        let finished = self.allocator.finish_recoveries(&mut self.cluster, now);
        if finished || self.cluster.nodes.len() != nodes || self.allocator.snapshot_end.is_none() {
            self.reroute();
        }
    }

    /// What a reconcile would read.
    pub fn snapshot(&self) -> Snapshot {
        let pods = self.pods();
        let set = |group: &Group| {
            let own = pods.iter().filter(|(name, _)| group.ordinal(name).is_some());
            let pods = own.map(|(name, pod)| (name.clone(), pod.clone())).collect();
            StatefulSet { pods, owner: group.owner(self.operator), ..group.set.clone() }
        };
        let mut stateful_sets: Vec<_> = self.groups.iter().map(set).collect();
        let stateful_set = stateful_sets.pop_if(|_| self.groups.len() == 1);
        let loads = self.load_shares.iter().map(|(name, share)| {
            (name.clone(), IndexLoad::new(share.search * self.load, share.indexing * self.load))
        });
        Snapshot {
            stateful_sets,
            stall_cause: None,
            measurements: Measurements { index_loads: loads.collect(), ..Measurements::default() },
            cluster: Arc::clone(&self.cluster),
            stateful_set,
            hold: self.hold,
            requests: self.requests.clone(),
            budget: self.budget.clone(),
        }
    }

    /// Plans from `state`, applies the plan with no fault, and brings `state` up to date.
    pub fn act(&mut self, state: &mut State) -> Plan {
        let plan = plan(&self.config, state, &self.snapshot(), self.now);
        state.clone_from(&plan.state);
        for action in &plan.actions {
            if let Err(cause) = self.apply(action) {
                self.note_refusal(state, action, &cause);
                break;
            }
            if let Action::Store(stored) = action {
                state.clone_from(stored);
            }
        }
        plan
    }

    /// As the real writer does, it gives the resize up if the cluster's refusal is for good.
    fn note_refusal(&mut self, state: &mut State, action: &Action, cause: &str) {
        let is_definite = matches!(action, Action::SetReplicas { .. });
        if let Some(undoing) = state.after_refusal(action, cause).filter(|_| is_definite) {
            self.stored.clone_from(&undoing);
            *state = undoing;
        }
    }

    /// The pods that the StatefulSets ask for, zone by zone in turn.
    fn pod_names(&self) -> Vec<String> {
        let most = self.sizes().into_iter().max().unwrap_or(0);
        let at = |ordinal| {
            let groups = self.groups.iter().filter(move |group| ordinal < group.set.replicas);
            groups.map(move |group| group.pod(ordinal))
        };
        (0..most).flat_map(at).collect()
    }

    fn reroute(&mut self) {
        self.allocator.snapshot_end.take_if(|end| *end <= self.now);
        // An operator's drain is no setting of the cluster. It lasts until the node has gone.
        let operated = self.groups.iter().filter(|group| group.count.is_some());
        let closed = operated.flat_map(|group| {
            let removed = |pod: &&String| group.ordinal(pod) >= Some(group.set.replicas);
            group.draining(self.operator).chain(self.lives.keys().filter(removed).cloned())
        });
        self.allocator.closed = closed.collect();
        self.allocator.reroute(&mut self.cluster, self.recovery_time.after(self.now));
    }
}
