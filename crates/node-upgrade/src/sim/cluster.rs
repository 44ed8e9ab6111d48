//! The part of Kubernetes that a rollout meets: kubelets, a scheduler, budgets and Jobs.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use leadsman_control::{Labels, Period};

use super::{scenario::Scenario, search::Search};
use crate::{
    Action, NodeEdit, Progress, Snapshot, Stage, Version,
    snapshot::{
        DisruptionBudget, JobState, Neighbours, Node, Owner, Pod, PodQuery, PodState, Profile,
        Query, Resources, SearchCluster, WorkloadId,
    },
};

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
const HOSTNAME: &str = "kubernetes.io/hostname";
pub(super) const ZONE: &str = "topology.kubernetes.io/zone";
pub(super) const MARK: &str = "leadsman/rollout";
const REPLICAS_PER_APP: usize = 10;
const POD_MILLICORES: u64 = 250;
const POD_MEMORY: u64 = 512 << 20;

#[derive(Debug)]
pub(super) struct Cluster {
    pub now: Timestamp,
    pub machines: Vec<Machine>,
    pub replicas: Vec<Replica>,
    pub jobs: HashMap<String, Job>,
    pub search: Search,
    budgets: Vec<Arc<DisruptionBudget>>,
    positions: HashMap<String, usize>,
    pub scenario: Scenario,
    /// Where the scheduler looks next.
    pub cursor: usize,
    pub versions: u64,
}

#[derive(Debug)]
pub(super) struct Machine {
    pub node: Arc<Node>,
    pub is_standby: bool,
    pub registered: bool,
    pub registers_anew: bool,
    /// When its kubelet stopped for no reason of the rollout's.
    pub stopped_at: Option<Timestamp>,
    /// When a person cordoned it, and when they will lift that.
    pub cordoned_by_hand: Option<(Timestamp, Timestamp)>,
    pub next_failure: Option<String>,
    /// The targets towards which an executor has succeeded.
    pub changed_to: Vec<String>,
    pub pods: usize,
    pub back_at: Timestamp,
    executor_time: Period,
}

/// One place in a workload, which gets a new pod after each eviction.
#[derive(Debug)]
pub(super) struct Replica {
    pub pod: Arc<Pod>,
    pub node: Option<usize>,
    pub kind: Kind,
    pub until: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Daemon,
    App(usize),
    Search(usize),
}

#[derive(Debug)]
pub(super) struct Job {
    pub node: usize,
    pub stage: Stage,
    pub ends: Timestamp,
    pub state: JobState,
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.state == JobState::Running
    }
}

fn labels<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn profile(namespace: &str, app: &str, owner: Owner) -> Profile {
    let requests = Resources::new(POD_MILLICORES, POD_MEMORY, 1);
    let kind = if owner == Owner::DaemonSet { "DaemonSet" } else { "StatefulSet" };
    Profile {
        namespace: namespace.to_owned(),
        labels: labels([("app", app)]),
        workload: Some(WorkloadId::new(kind, namespace, app)),
        owner,
        requests,
        ..Profile::default()
    }
}

fn patch(node: &mut Node, change: &NodeEdit) {
    node.unschedulable = change.unschedulable;
    node.labels.retain(|key, _| Some(key) != change.remove_label.as_ref());
    node.annotations.retain(|key, _| !change.annotations.contains_key(key));
    let set = change.annotations.iter().filter_map(|(key, it)| Some((key.clone(), it.clone()?)));
    node.annotations.extend(set);
}

impl Cluster {
    pub fn new(scenario: &Scenario, now: Timestamp, random: &mut fastrand::Rng) -> Self {
        let mut cluster = Self {
            now,
            machines: Vec::new(),
            replicas: Vec::new(),
            jobs: HashMap::new(),
            search: Search::new(scenario, random),
            budgets: Vec::new(),
            positions: HashMap::new(),
            scenario: scenario.clone(),
            cursor: 0,
            versions: 0,
        };
        let width = scenario.workers.to_string().len();
        let shortest = scenario.executor_time.0.as_secs();
        let longest = scenario.executor_time.1.as_secs();
        for number in 1..=scenario.workers {
            let executor_time = Period::seconds(random.u64(shortest..=longest.max(shortest)));
            cluster.add_node(
                format!("worker-{number:0width$}"),
                ("pool", "workers"),
                executor_time,
            );
        }
        (1..=scenario.standby).for_each(|number| {
            cluster.add_node(format!("standby-{number}"), ("pool", "standby"), Period::ZERO)
        });
        cluster.add_node("control-plane".into(), (CONTROL_PLANE, ""), Period::ZERO);
        cluster.add_workloads();
        cluster
    }

    fn add_node(&mut self, name: String, role: (&str, &str), executor_time: Period) {
        let position = self.machines.len();
        let is_standby = role.1 == "standby";
        let zone = ["zone-a", "zone-b", "zone-c"][position % 3];
        let places = 2 * (self.scenario.pods_per_node as u64 + 1);
        let places = if role.0 == CONTROL_PLANE { 0 } else { places };
        let node = Node {
            labels: labels([role, (HOSTNAME, &name), (ZONE, zone)]),
            name: name.clone(),
            resource_version: "0".into(),
            address: format!("10.0.{}.{}", position / 250, position % 250 + 1),
            ready: true,
            unschedulable: is_standby,
            allocatable: Resources::new(places * POD_MILLICORES, places * POD_MEMORY, places),
            kubelet_version: "v1.33.4".into(),
            container_runtime: "docker://28.3.0".into(),
            ..Node::default()
        };
        self.positions.insert(name, position);
        self.machines.push(Machine {
            node: node.into(),
            is_standby,
            registered: true,
            registers_anew: false,
            stopped_at: None,
            cordoned_by_hand: None,
            next_failure: None,
            changed_to: Vec::new(),
            pods: 0,
            back_at: Timestamp::MIN,
            executor_time,
        });
    }

    fn add_workloads(&mut self) {
        let workers = self.scenario.workers;
        let daemons = Arc::new(profile("kube-system", "agent", Owner::DaemonSet));
        (0..workers)
            .for_each(|node| self.add_pod(format!("agent-{node}"), Kind::Daemon, &daemons, node));
        let search = Arc::new(profile("search", "search", Owner::Controller));
        for member in 0..self.search.members.len() {
            self.add_pod(format!("search-{member}"), Kind::Search(member), &search, member);
        }
        let pods = workers * self.scenario.pods_per_node.saturating_sub(1);
        for (app, first) in (0..pods).step_by(REPLICAS_PER_APP).enumerate() {
            let namespace = format!("team-{}", app / 20);
            let name = format!("app-{app}");
            let mut profile = profile(&namespace, &name, Owner::Controller);
            let own = PodQuery::new(&namespace, Query::labels(profile.labels.clone()));
            // In a large cluster some applications keep their replicas apart. Only the planner
            // heeds that.
            if workers >= 10 * REPLICAS_PER_APP && app % 10 == 0 {
                profile.apart.push(Neighbours { pods: own.clone(), topology_key: HOSTNAME.into() });
            }
            let budget = DisruptionBudget {
                name: format!("{namespace}/{name}"),
                pods: own,
                disruptions_allowed: 2,
                ..DisruptionBudget::default()
            };
            self.budgets.push(budget.into());
            let profile = Arc::new(profile);
            for replica in first..pods.min(first + REPLICAS_PER_APP) {
                // The large prime scatters an application's pods, as a scheduler would.
                self.add_pod(
                    format!("{name}-{replica}"),
                    Kind::App(app),
                    &profile,
                    replica * 7919 % workers,
                );
            }
        }
    }

    fn add_pod(&mut self, name: String, kind: Kind, profile: &Arc<Profile>, node: usize) {
        let pod = Pod {
            claims: matches!(kind, Kind::Search(_))
                .then(|| format!("search/data-{name}"))
                .into_iter()
                .collect(),
            name,
            uid: format!("{}/0", self.replicas.len()),
            node: Some(self.machines[node].node.name.clone()),
            state: PodState::Ready,
            profile: Arc::clone(profile),
            ..Pod::default()
        };
        self.machines[node].pods += usize::from(kind != Kind::Daemon);
        self.replicas.push(Replica { pod: pod.into(), node: Some(node), kind, until: self.now });
    }

    pub fn position(&self, node: &str) -> Option<usize> {
        self.positions.get(node).copied()
    }

    /// The replica whose present pod has this UID.
    pub fn replica(&self, uid: &str) -> Option<usize> {
        let position: usize = uid.split_once('/')?.0.parse().ok()?;
        (self.replicas.get(position)?.pod.uid == uid).then_some(position)
    }

    pub fn seconds_of_work(&self) -> u64 {
        let drain_and_reboot =
            self.scenario.pod_time.as_secs() + self.scenario.reboot_time.as_secs();
        self.machines[..self.scenario.workers]
            .iter()
            .map(|machine| machine.executor_time.as_secs() + drain_and_reboot)
            .sum()
    }

    pub fn snapshot(&self, progress: &Progress) -> Snapshot {
        let mut snapshot = Snapshot::new(Version::new(1, 34, 3));
        snapshot.nodes = self
            .machines
            .iter()
            .filter(|machine| machine.registered)
            .map(|machine| machine.node.clone())
            .collect();
        snapshot.pods = self.replicas.iter().map(|replica| replica.pod.clone()).collect();
        snapshot.budgets = self.budgets.clone();
        snapshot.alarms = Ok(0);
        snapshot.jobs = progress
            .jobs()
            .filter_map(|name| Some((name.to_owned(), self.jobs.get(name)?.state.clone())))
            .collect();
        for member in 0..self.search.members.len() {
            let home = Query::labels(labels([(HOSTNAME, &self.machines[member].node.name)]));
            snapshot.volumes.insert(format!("search/data-search-{member}"), vec![home]);
        }
        if !self.search.members.is_empty() {
            let view = Ok(self.search.view(self.now));
            snapshot.search.push(SearchCluster {
                view,
                ..SearchCluster::new("search", "search", Default::default())
            });
        }
        snapshot
    }

    /// Whether the write's preconditions hold.
    pub fn accepts(&self, step: &Action) -> bool {
        let Some(machine) = self.position(step.node()).map(|node| &self.machines[node]) else {
            return false;
        };
        match step {
            Action::Cordon(change) | Action::Surge(change) | Action::Return(change) => {
                machine.registered && machine.node.resource_version == change.resource_version
            }
            Action::Evict(eviction) => self
                .replica(&eviction.uid)
                .map(|at| &self.replicas[at])
                .is_some_and(|replica| match (replica.pod.state, replica.kind) {
                    (PodState::Terminating, _) => false,
                    (PodState::Ready, Kind::App(app)) => self.budgets[app].disruptions_allowed > 0,
                    _ => true,
                }),
            // The adapter reads the node and its pods afresh before it starts an executor.
            Action::Launch(launch) => {
                let is_clear = machine.node.unschedulable && machine.pods == 0;
                !self.jobs.contains_key(&launch.job)
                    && (launch.stage != Stage::Executor || is_clear)
            }
            Action::Taint(_) | Action::Untaint(_) => machine.registered,
            Action::ScaleUp(_) | Action::ScaleBack(_) => false,
        }
    }

    pub fn perform(&mut self, step: &Action) {
        let node = self.positions[step.node()];
        match step {
            Action::Cordon(change) | Action::Surge(change) | Action::Return(change) => {
                self.change_node(node, |node| patch(node, change));
            }
            Action::Taint(taint) => self.change_node(node, |node| {
                node.pending_taints.insert(taint.rollout.clone(), taint.install.clone());
            }),
            Action::Untaint(taint) => {
                self.change_node(node, |node| drop(node.pending_taints.remove(&taint.rollout)));
            }
            Action::ScaleUp(_) | Action::ScaleBack(_) => {}
            Action::Evict(eviction) => {
                if let Some(replica) = self.replica(&eviction.uid) {
                    self.set_state(replica, PodState::Terminating);
                }
            }
            Action::Launch(launch) => {
                let length = if launch.stage == Stage::Executor {
                    self.machines[node].executor_time
                } else {
                    self.scenario.pod_time
                };
                let job = Job {
                    node,
                    stage: launch.stage,
                    ends: length.after(self.now),
                    state: JobState::Running,
                };
                self.jobs.insert(launch.job.clone(), job);
            }
        }
    }

    pub fn stop_kubelet(&mut self, node: usize, length: Period) {
        let machine = &mut self.machines[node];
        machine.back_at = machine.back_at.max(length.after(self.now));
        machine.stopped_at.get_or_insert(self.now);
        self.change_node(node, |node| node.ready = false);
    }

    pub fn cordon_by_hand(&mut self, node: usize, length: Period) {
        let machine = &mut self.machines[node];
        if !machine.node.unschedulable && !machine.is_standby {
            machine.cordoned_by_hand = Some((self.now, length.after(self.now)));
            self.change_node(node, |node| node.unschedulable = true);
        }
    }

    pub fn change_node(&mut self, node: usize, change: impl FnOnce(&mut Node)) {
        self.versions += 1;
        edit(&mut self.machines[node].node, |node| {
            change(node);
            node.resource_version = self.versions.to_string();
        });
    }

    pub fn set_state(&mut self, position: usize, state: PodState) {
        let replica = &mut self.replicas[position];
        let was_ready = replica.pod.state == PodState::Ready;
        let is_ready = state == PodState::Ready;
        edit(&mut replica.pod, |pod| pod.state = state);
        replica.until = self.scenario.pod_time.after(self.now);
        match replica.kind {
            Kind::Search(member) => {
                self.search.members[member].pod_ready = is_ready.then_some(self.now)
            }
            Kind::App(app) if was_ready != is_ready => edit(&mut self.budgets[app], |budget| {
                budget.disruptions_allowed =
                    budget.disruptions_allowed + u32::from(is_ready) - u32::from(was_ready);
            }),
            _ => {}
        }
    }
}

pub(super) fn edit<T: Clone>(shared: &mut Arc<T>, change: impl FnOnce(&mut T)) {
    change(Arc::make_mut(shared));
}
