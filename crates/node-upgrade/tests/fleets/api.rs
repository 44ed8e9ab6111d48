//! Shows the cluster to the planner, and carries out its actions.

use std::{collections::BTreeMap, sync::Arc};

use leadsman_control::Labels;
use leadsman_node_upgrade::{
    Action, Snapshot, Version,
    snapshot::{
        DisruptionBudget, HostPort, JobState, Neighbours, Node, Owner, Pod, PodQuery, PodState,
        Profile, Query, Resources, Spread, Toleration, WorkloadId,
    },
};

use crate::cluster::{App, Cluster, Instance, Scope};

#[derive(Clone)]
pub struct Api {
    pub cluster: Cluster,
    profiles: Vec<Arc<Profile>>,
    annotations: Vec<BTreeMap<String, String>>,
    /// An unchanged pod keeps its `Arc`, as in a watch's cache.
    pods: BTreeMap<usize, Arc<Pod>>,
    jobs: BTreeMap<String, JobState>,
}

fn label(key: &str, value: impl ToString) -> Labels {
    [(key.to_owned(), value.to_string())].into()
}

fn pods_of(app: usize) -> PodQuery {
    PodQuery::new("ns", Query::labels(label("app", app)))
}

fn term((app, scope): (usize, Scope)) -> Neighbours {
    let mut term = Neighbours::default();
    term.pods = pods_of(app);
    term.topology_key = format!("{scope:?}");
    term
}

fn profile((number, app): (usize, &App)) -> Arc<Profile> {
    let mut profile = Profile::default();
    profile.namespace = "ns".into();
    profile.labels = label("app", number);
    profile.owner = Owner::Controller;
    profile.workload = Some(WorkloadId::new("Deployment", "ns", number.to_string()));
    profile.requests = Resources::new(app.cpu, app.memory, 1);
    profile.placement.any_of.extend(app.needs_ssd.then(|| Query::labels(label("ssd", true))));
    profile.near.extend(app.near.map(term));
    profile.apart.extend(app.apart.map(term));
    if app.tolerates_all {
        let mut all = Toleration::default();
        all.operator = "Exists".into();
        profile.placement.tolerations.push(all);
    }
    if let Some(number) = app.port {
        let mut port = HostPort::default();
        port.port = number;
        profile.host_ports.push(port);
    }
    for rule in &app.spread {
        let mut spread = Spread::default();
        spread.among = term((number, rule.scope));
        spread.max_skew = rule.max_skew as u32;
        spread.honors_taints = rule.honors_taints;
        profile.spread.push(spread);
    }
    profile.into()
}

impl Api {
    pub fn new(cluster: Cluster) -> Self {
        Self {
            profiles: cluster.apps.iter().enumerate().map(profile).collect(),
            annotations: vec![BTreeMap::new(); cluster.machines.len()],
            pods: BTreeMap::new(),
            jobs: BTreeMap::new(),
            cluster,
        }
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let mut snapshot = Snapshot::new(Version::new(1, 34, 3));
        snapshot.jobs = self.jobs.clone();
        for (number, machine) in self.cluster.machines.iter().enumerate() {
            let mut node = Node::default();
            node.name = number.to_string();
            node.labels =
                [label("Host", number), label("Zone", machine.zone), label("ssd", machine.has_ssd)]
                    .into_iter()
                    .flatten()
                    .collect();
            node.annotations = self.annotations[number].clone();
            node.ready = true;
            node.unschedulable = machine.cordoned;
            node.allocatable = Resources::new(machine.cpu, machine.memory, 110);
            snapshot.nodes.push(node.into());
        }
        for instance in &self.cluster.pods {
            let pod = Arc::new(self.pod(instance));
            let known = self.pods.entry(instance.id).or_insert_with(|| Arc::clone(&pod));
            if *known != pod {
                *known = pod;
            }
            snapshot.pods.push(Arc::clone(known));
        }
        for (number, app) in self.cluster.apps.iter().enumerate() {
            let Some(allowed) = self.cluster.disruptions_allowed(number) else { continue };
            let mut budget = DisruptionBudget::default();
            budget.name = format!("ns/{number}");
            budget.pods = pods_of(number);
            budget.disruptions_allowed = allowed as u32;
            budget.never_allows = app.max_unavailable == Some(0);
            snapshot.budgets.push(budget.into());
        }
        snapshot
    }

    fn pod(&self, instance: &Instance) -> Pod {
        let mut pod = Pod::default();
        pod.uid = instance.id.to_string();
        pod.name = format!("{}-{}", instance.app, instance.id);
        pod.node = instance.machine.map(|machine| machine.to_string());
        pod.state = if instance.ready { PodState::Ready } else { PodState::Pending };
        pod.profile = Arc::clone(&self.profiles[instance.app]);
        pod
    }

    pub fn perform(&mut self, action: &Action) {
        match action {
            Action::Cordon(edit) | Action::Return(edit) => {
                let machine: usize = edit.node.parse().unwrap();
                self.cluster.machines[machine].cordoned = edit.unschedulable;
                for (key, value) in &edit.annotations {
                    self.annotations[machine].remove(key);
                    self.annotations[machine].extend(value.clone().map(|it| (key.clone(), it)));
                }
            }
            Action::Evict(eviction) => self.cluster.evict(eviction.uid.parse().unwrap()),
            Action::Launch(launch) => {
                drop(self.jobs.insert(launch.job.clone(), JobState::Complete))
            }
            other => panic!("{other} is not expected"),
        }
    }
}
