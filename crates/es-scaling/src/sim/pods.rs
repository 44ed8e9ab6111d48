//! The operator, the StatefulSets' controller, the scheduler and the kubelets.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use leadsman_control::Period;

use super::World;
use crate::snapshot::{CpuFigure, Disk, Node, Pod};

pub(super) const ZONE: &str = "zone";
const STOP_TIME: Period = Period::seconds(30);
const DISK_BYTES: u64 = 1 << 40;
const IDLE_CPU_PERCENT: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Life {
    Unscheduled,
    /// Starting, or restarting after a crash.
    Down {
        until: Timestamp,
    },
    Running {
        since: Timestamp,
    },
    /// Its node is in the cluster to the end, if it was before.
    Stopping {
        until: Timestamp,
    },
}

impl World {
    /// Kills a running node. It comes back after `outage`, with its disk.
    pub fn crash(&mut self, node: &str, outage: Period) {
        if let Some(life @ Life::Running { .. }) = self.lives.get_mut(node) {
            *life = Life::Down { until: outage.after(self.now) };
            self.leave(node);
            self.reroute();
        }
    }

    /// It removes the highest node once that is in the cluster and empty, or has no machine.
    pub(super) fn run_operator(&mut self) {
        for group in &mut self.groups {
            let Some(count) = group.count else { continue };
            let is_removable = |pod: &String| match self.lives.get(pod) {
                Some(Life::Running { .. }) => {
                    !self.cluster.copies().flat_map(|copy| copy.nodes()).any(|node| node == pod)
                }
                life => life.is_none_or(|life| *life == Life::Unscheduled),
            };
            let draining: Vec<_> = group.draining(self.operator).collect();
            let removable = draining.iter().rev().take_while(|pod| is_removable(pod)).count();
            group.set_replicas(count.max(group.set.replicas - removable as u32));
        }
    }

    pub(super) fn tend_pods(&mut self) {
        for pod in self.pod_names() {
            self.lives.entry(pod).or_insert(Life::Unscheduled);
        }
        for (name, life) in self.lives.clone() {
            let place = self.groups.iter().find_map(|group| Some((group, group.ordinal(&name)?)));
            let Some((group, position)) = place else { continue };
            match life {
                Life::Stopping { until } if until <= self.now => {
                    self.lives.remove(&name);
                    self.leave(&name);
                }
                Life::Stopping { .. } => {}
                _ if position >= group.set.replicas => {
                    self.lives.insert(name, Life::Stopping { until: STOP_TIME.after(self.now) });
                }
                Life::Unscheduled if position < self.room.min(group.room) => {
                    self.lives.insert(name, Life::Down { until: self.start_time.after(self.now) });
                }
                Life::Down { until } if until <= self.now => self.join(name, self.now),
                _ => {}
            }
        }
    }

    pub(super) fn join(&mut self, name: String, since: Timestamp) {
        let mut node = Node::data(&name);
        node.disk = Some(Disk::new(DISK_BYTES, DISK_BYTES / 2));
        let zone =
            self.groups.iter().find(|it| self.groups.len() > 1 && it.ordinal(&name).is_some());
        node.attributes.extend(zone.map(|group| (ZONE.to_owned(), group.set.name.clone())));
        self.cluster_mut().nodes.push(node);
        self.lives.insert(name, Life::Running { since });
    }

    fn leave(&mut self, name: &str) {
        self.allocator.lose_node(std::sync::Arc::make_mut(&mut self.cluster), name);
    }

    pub(super) fn pods(&self) -> BTreeMap<String, Pod> {
        let serving = self
            .cluster
            .copies()
            .filter(|copy| copy.serves())
            .filter_map(|copy| copy.nodes().next());
        let serving: HashSet<_> = serving.collect();
        let busy = 100.0 * self.load / serving.len().max(1) as f64;
        let pod = |(name, life): (&String, &Life)| {
            let percent = if serving.contains(name.as_str()) { busy } else { IDLE_CPU_PERCENT };
            let pod = match life {
                Life::Running { since } => {
                    Pod::ready(*since, Some(CpuFigure::new(percent, self.now)))
                }
                other => Pod { scheduled: *other != Life::Unscheduled, ..Pod::default() },
            };
            (name.clone(), pod)
        };
        self.lives.iter().map(pod).collect()
    }
}
