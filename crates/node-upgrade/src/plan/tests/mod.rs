//! The planner in small clusters that are set up, and moved on, by hand.

mod control_plane;
mod drain;
mod gates;
mod limits;
mod phases;
mod rollouts;
mod search;
mod selection;

use std::sync::Arc;

use jiff::Timestamp;
use leadsman_control::{Labels, Period};

use super::{Plan, State, plan};
use crate::{
    Action, Amount, JobTemplate, Phase, Progress, Reason, Rollout, Snapshot, Target, Version,
    objects::node::{CONTROL_PLANE, HOSTNAME},
    snapshot::{
        DisruptionBudget, JobState, Node, Owner, Pod, PodQuery, PodState, Profile, Query,
        Resources, Workload, WorkloadId,
    },
};

const NONE: [&str; 0] = [];

type Change<T> = fn(&mut T);

struct Rig {
    rollout: Rollout,
    progress: Progress,
    snapshot: Snapshot,
    now: Timestamp,
}

fn labels(key: &str, value: &str) -> Labels {
    [(key.to_owned(), value.to_owned())].into()
}

impl Rig {
    /// A worker of one core for each letter, and a control plane with no room, all at v1.33.4.
    fn new(workers: &str) -> Self {
        let version = Version::new(1, 34, 3);
        let mut rollout =
            Rollout::new("up", Target::kubelet_version(version.clone()), JobTemplate::new("image"));
        rollout.drain.steer_pods = false;
        let progress = Progress::default();
        let snapshot = Snapshot::new(version);
        let mut rig = Self { rollout, progress, snapshot, now: Timestamp::UNIX_EPOCH };
        for name in workers.chars().map(String::from).chain(["cp".into()]) {
            let (labels, allocatable) = match name.as_str() {
                "cp" => (labels(CONTROL_PLANE, ""), Resources::default()),
                _ => (labels(HOSTNAME, &name), Resources::new(1000, 1 << 30, 10)),
            };
            let kubelet_version = "v1.33.4".into();
            let node =
                Node { name, labels, allocatable, kubelet_version, ready: true, ..Node::default() };
            rig.snapshot.nodes.push(node.into());
        }
        rig
    }

    fn at_once(mut self, nodes: usize) -> Self {
        (self.rollout.max_unavailable, self.rollout.max_parallel) =
            (Amount::Nodes(nodes), Amount::Nodes(nodes));
        self
    }

    fn node(&mut self, name: &str) -> &mut Node {
        Arc::make_mut(self.snapshot.nodes.iter_mut().find(|node| node.name == name).unwrap())
    }

    /// Adds a ready pod of a controller, whose label `app` is its name without the digits.
    fn pod(&mut self, name: &str, node: &str, change: impl FnOnce(&mut Profile)) -> &mut Pod {
        let mut profile = Profile {
            namespace: "ns".into(),
            labels: labels("app", name.trim_end_matches(char::is_numeric)),
            owner: Owner::Controller,
            requests: Resources::new(100, 0, 1),
            ..Profile::default()
        };
        change(&mut profile);
        let name = name.to_owned();
        let node = Some(node.to_owned());
        let profile = profile.into();
        let pod = Pod {
            uid: format!("uid-{name}"),
            name,
            node,
            profile,
            state: PodState::Ready,
            ..Pod::default()
        };
        self.snapshot.pods.push(pod.into());
        Arc::make_mut(self.snapshot.pods.last_mut().unwrap())
    }

    /// A Deployment, which is added if it is new.
    fn workload(&mut self, name: &str) -> &mut Workload {
        let id = WorkloadId::new("Deployment", "ns", name);
        let all = &mut self.snapshot.workloads;
        let position = all.binary_search_by(|it| it.id.cmp(&id)).unwrap_or_else(|position| {
            all.insert(position, Workload { id, ..Workload::default() }.into());
            position
        });
        Arc::make_mut(&mut all[position])
    }

    /// Adds a Deployment with a ready pod on each of the nodes, named after it and numbered.
    fn deploy(&mut self, name: &str, nodes: &str, change: impl Fn(&mut Profile)) {
        self.workload(name).replicas = nodes.len() as u32;
        for (number, node) in nodes.chars().enumerate() {
            self.replica(&format!("{name}{number}"), &node.to_string(), &change);
        }
    }

    fn replica(&mut self, name: &str, node: &str, change: impl Fn(&mut Profile)) -> &mut Pod {
        self.pod(name, node, |pod| {
            pod.workload = Some(WorkloadId::new("Deployment", "ns", &pod.labels["app"]));
            change(pod);
        })
    }

    fn existing(&mut self, pod: &str) -> &mut Pod {
        Arc::make_mut(self.snapshot.pods.iter_mut().find(|it| it.name == pod).unwrap())
    }

    fn pods(&self) -> Vec<&str> {
        self.snapshot.pods.iter().map(|pod| pod.name.as_str()).collect()
    }

    fn warnings(&self, node: &str) -> Vec<&'static str> {
        let report = self.peek().nodes.into_iter().find(|report| report.name == node).unwrap();
        report.warnings.iter().map(Reason::code).collect()
    }

    fn budget(&mut self, name: &str, app: &str, disruptions_allowed: u32) {
        let pods = PodQuery::new("ns", Query::labels(labels("app", app)));
        self.snapshot.budgets.push(
            DisruptionBudget { name: name.into(), pods, disruptions_allowed, ..Default::default() }
                .into(),
        );
    }

    fn pass(&mut self, minutes: u64) {
        self.now = Period::minutes(minutes).after(self.now);
    }

    /// Plans, and changes nothing.
    fn peek(&self) -> Plan {
        plan(&self.rollout, &self.progress, &self.snapshot, self.now)
    }

    /// Plans and applies. An evicted pod is gone at once, and a Job runs until it is ended.
    fn reconcile(&mut self) -> Plan {
        let plan = self.peek();
        self.progress = plan.progress.clone();
        for step in &plan.steps {
            match step {
                Action::Cordon(edit) | Action::Surge(edit) | Action::Return(edit) => {
                    edit.apply_to(self.node(&edit.node))
                }
                Action::Evict(eviction) => self.snapshot.pods.retain(|pod| pod.uid != eviction.uid),
                Action::Launch(launch) => {
                    drop(self.snapshot.jobs.insert(launch.job.clone(), JobState::Running))
                }
                Action::Taint(taint) => {
                    let taints = &mut self.node(&taint.node).pending_taints;
                    taints.insert(taint.rollout.clone(), taint.install.clone());
                }
                Action::Untaint(it) => drop(self.node(&it.node).pending_taints.remove(&it.rollout)),
                Action::ScaleUp(resize) | Action::ScaleBack(resize) => {
                    let workload = self.workload(&resize.workload.name);
                    workload.replicas = resize.replicas;
                    workload.surge_mark = resize.mark.clone();
                }
            }
        }
        plan
    }

    /// Reconciles until nothing is left to write, and gives the last plan.
    fn settle(&mut self) -> Plan {
        let is_quiet = |plan: &Plan| plan.steps.is_empty() && plan.next.is_empty();
        (0..20).map(|_| self.reconcile()).find(is_quiet).expect("the writes come to an end")
    }

    fn end_job(&mut self, node: &str, state: JobState) {
        let job = self.progress.nodes[node].job.as_ref().expect("a Job was launched");
        self.snapshot.jobs.insert(job.name.clone(), state);
    }

    /// The node's executor succeeds, and all that follows from that happens.
    fn upgrade(&mut self, node: &str) -> Plan {
        self.end_job(node, JobState::Complete);
        self.node(node).kubelet_version = "v1.34.3".into();
        self.settle()
    }

    fn fail(&mut self, node: &str) -> Plan {
        self.end_job(node, JobState::Failed("disk full".into()));
        self.settle()
    }

    fn cordoned(&self) -> Vec<&str> {
        self.snapshot
            .nodes
            .iter()
            .filter(|node| node.unschedulable)
            .map(|node| node.name.as_str())
            .collect()
    }

    /// The codes of what the report says of a node.
    fn why(&self, node: &str) -> Vec<String> {
        let report = self.peek().nodes.into_iter().find(|report| report.name == node).unwrap();
        let failure = report.failure.map(|failure| failure.reason);
        failure
            .into_iter()
            .chain(report.reasons.iter().map(|reason| reason.code().to_owned()))
            .collect()
    }

    #[track_caller]
    fn assert_paused(&self, code: &str) {
        let plan = self.peek();
        assert_eq!(
            (plan.state, plan.reason.code(), &plan.steps[..]),
            (State::Paused, code, &[][..])
        );
        assert!(plan.gates.iter().map(Reason::code).any(|gate| gate == code), "{:?}", plan.gates);
    }
}
