//! A simulated search cluster on a StatefulSet, which takes the same [`Action`]s as a real one.

mod allocator;
mod checker;
mod pods;
mod trial;
mod writes;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use leadsman_control::{DisruptionLock, Pause, Period};

use self::{allocator::Allocator, pods::Life};
pub use self::{
    checker::Checker,
    trial::{Faults, Trial},
};
use crate::{
    Action, DataSet, Plan, Snapshot, State, plan,
    snapshot::{Cluster, Index, Shard, StatefulSet},
};

const SHARD_BYTES: u64 = 5 << 30;

/// One data set, its cluster and its stored state.
#[derive(Clone, Debug)]
pub struct World {
    /// The load, in fully busy nodes. The nodes that hold shards share it evenly.
    pub load: f64,
    /// How many pods the machines have room for.
    pub room: u32,
    /// From a pod's creation until its node joins.
    pub start_time: Period,
    /// What copying one shard takes. A node receives two at a time.
    pub recovery_time: Period,
    /// Whether someone has paused the data set.
    pub hold: Pause,
    /// The cluster's disruption budget.
    pub budget: DisruptionLock,
    config: DataSet,
    now: Timestamp,
    cluster: Arc<Cluster>,
    set: StatefulSet,
    lives: BTreeMap<String, Life>,
    allocator: Allocator,
    stored: State,
}

impl World {
    /// The StatefulSet of `config` at rest with `nodes` and no index.
    pub fn new(config: &DataSet, nodes: u32, now: Timestamp) -> Self {
        let name =
            config.stateful_set.as_deref().and_then(|set| set.rsplit('/').next()).unwrap_or("data");
        let mut world = Self {
            load: 0.0,
            room: u32::MAX,
            start_time: Period::minutes(2),
            recovery_time: Period::minutes(2),
            hold: Pause::default(),
            budget: DisruptionLock::default(),
            config: config.clone(),
            now,
            cluster: Arc::default(),
            set: StatefulSet::new(name, nodes),
            lives: BTreeMap::new(),
            allocator: Allocator::default(),
            stored: State::default(),
        };
        for position in 0..nodes {
            world.join(world.set.pod_name(position), Period::minutes(24 * 60).before(now));
        }
        world
    }

    /// Adds an index whose copies are dealt out in turn, primaries first.
    pub fn add_index(&mut self, name: &str, primaries: u32, replicas: u32) -> &mut Index {
        let nodes = self.set.replicas.max(1);
        let dealt = crate::text::count(self.cluster.copies().count());
        let shard = |number| {
            let mut positions = Vec::new();
            for copy in 0..nodes.min(replicas + 1) {
                let first = dealt + number + copy * primaries;
                let free = (first..)
                    .map(|position| position % nodes)
                    .find(|position| !positions.contains(position));
                positions.extend(free);
            }
            Shard::started_on(
                positions.into_iter().map(|position| self.set.pod_name(position)),
                SHARD_BYTES,
            )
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

    /// The StatefulSet as it is.
    pub fn stateful_set(&self) -> &StatefulSet {
        &self.set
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
        self.tend_pods();
        self.allocator.finish_recoveries(&mut self.cluster, now);
        self.reroute();
    }

    /// What a look would show.
    pub fn snapshot(&self) -> Snapshot {
        let stateful_set = Some(StatefulSet { pods: self.pods(), ..self.set.clone() });
        Snapshot {
            cluster: Arc::clone(&self.cluster),
            stateful_set,
            hold: self.hold,
            budget: self.budget.clone(),
        }
    }

    /// Plans from `state`, applies the plan with no fault, and brings `state` up to date.
    pub fn act(&mut self, state: &mut State) -> Plan {
        let plan = plan(&self.config, state, &self.snapshot(), self.now);
        state.clone_from(&plan.state);
        for action in &plan.actions {
            if self.apply(action).is_err() {
                break;
            }
            if let Action::Store(stored) = action {
                state.clone_from(stored);
            }
        }
        plan
    }

    fn reroute(&mut self) {
        self.allocator.reroute(&mut self.cluster, self.recovery_time.after(self.now));
    }
}
