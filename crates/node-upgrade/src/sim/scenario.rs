use leadsman_control::Period;

use super::faults::Faults;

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
