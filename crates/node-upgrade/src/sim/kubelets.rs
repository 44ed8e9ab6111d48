//! What happens by itself as time passes: Jobs end, nodes come back, and pods are replaced.

use jiff::Timestamp;

use super::cluster::{Cluster, Kind, MARK, edit};
use crate::{
    Rollout, Stage,
    snapshot::{JobState, PodState},
};

impl Cluster {
    pub fn pass_time(&mut self, now: Timestamp, rollout: &Rollout) {
        self.now = now;
        self.end_jobs(rollout);
        (0..self.machines.len()).for_each(|node| self.tend_node(node));
        (0..self.replicas.len()).for_each(|replica| self.tend_pod(replica));
    }

    fn end_jobs(&mut self, rollout: &Rollout) {
        let mut changed = Vec::new();
        for job in self.jobs.values_mut().filter(|job| job.is_running() && job.ends <= self.now) {
            job.state = self.machines[job.node]
                .next_failure
                .take()
                .map_or(JobState::Complete, JobState::Failed);
            if job.state == JobState::Complete && job.stage == Stage::Executor {
                changed.push((job.node, job.ends));
            }
        }
        changed.sort_unstable();
        for (node, ended) in changed {
            let machine = &mut self.machines[node];
            machine.back_at = machine.back_at.max(self.scenario.reboot_time.after(ended));
            machine.changed_to.push(rollout.target.to_string());
            let anew =
                std::mem::take(&mut machine.registers_anew) && machine.cordoned_by_hand.is_none();
            machine.registered = !anew;
            self.change_node(node, |node| {
                node.ready = false;
                if anew {
                    node.unschedulable = false;
                    node.annotations.clear();
                    node.pending_taints.clear();
                }
                if let Some(version) = rollout.target.kubelet() {
                    node.kubelet_version = version.to_string();
                }
                if let Some(runtime) = rollout.target.runtime() {
                    node.container_runtime = if runtime.contains(':') {
                        runtime.into()
                    } else {
                        format!("{runtime}://2.1.4")
                    };
                }
            });
        }
    }

    fn tend_node(&mut self, node: usize) {
        let machine = &mut self.machines[node];
        let comes_back = !machine.node.ready && machine.back_at <= self.now;
        // People lift their cordon when they are done, but not from under a rollout.
        let lifted = machine.cordoned_by_hand.take_if(|(_, until)| {
            *until <= self.now && machine.node.annotations.keys().all(|key| key != MARK)
        });
        if comes_back {
            machine.registered = true;
            machine.stopped_at = None;
            self.change_node(node, |node| node.ready = true);
        }
        if lifted.is_some() {
            self.change_node(node, |node| node.unschedulable = false);
        }
    }

    fn tend_pod(&mut self, position: usize) {
        let replica = &self.replicas[position];
        let is_due = |node: usize| replica.until <= self.now && self.machines[node].node.ready;
        match (replica.pod.state, replica.node) {
            (PodState::Terminating, Some(node)) if is_due(node) => {
                self.machines[node].pods -= 1;
                self.versions += 1;
                let uid = format!("{position}/{}", self.versions);
                let now = self.now;
                self.replicas[position].node = None;
                edit(&mut self.replicas[position].pod, |pod| {
                    pod.uid = uid;
                    pod.node = None;
                    pod.created = now;
                });
                self.set_state(position, PodState::Pending);
                self.schedule(position);
            }
            (PodState::Pending, Some(node)) if is_due(node) => {
                self.set_state(position, PodState::Ready)
            }
            (PodState::Pending, None) => self.schedule(position),
            _ => {}
        }
    }

    fn schedule(&mut self, position: usize) {
        let is_open = |node: &usize| {
            let node = &self.machines[*node].node;
            node.ready && !node.unschedulable
        };
        // One place is the DaemonSet's, and one is kept for the search pod.
        let has_room = |node: &usize| {
            self.machines[*node].pods as u64 + 2 < self.machines[*node].node.allocatable.pods
        };
        let found = match self.replicas[position].kind {
            Kind::Search(home) => Some(home).filter(is_open),
            _ => (self.cursor..self.machines.len())
                .chain(0..self.cursor)
                .filter(is_open)
                .find(has_room),
        };
        let Some(node) = found else { return };
        self.cursor = node + 1;
        self.machines[node].pods += 1;
        self.replicas[position].node = Some(node);
        edit(&mut self.replicas[position].pod, |pod| {
            pod.node = Some(self.machines[node].node.name.clone())
        });
        self.set_state(position, PodState::Pending);
    }
}
