//! The nodes as the scheduler sees them, on which pods can be put down and picked up again.

use std::cell::OnceCell;

use super::topology::{Skew, Topology};
use crate::{
    Reason,
    plan::{
        amounts::Amounts,
        fleet::{Fleet, FleetPod},
        index::Group,
    },
    snapshot::{HostPort, PodState, Query, Resources},
};

pub(super) struct Hosts<'f, 'a> {
    pub fleet: &'f Fleet<'a>,
    /// Whether each node takes pods. None opens that was closed at first.
    pub open: Vec<bool>,
    pub free: Vec<Amounts>,
    pub topology: Topology<'f, 'a>,
    ports: Vec<Vec<&'a HostPort>>,
    open_at_first: Vec<bool>,
    free_at_first: Vec<Amounts>,
    by_placement: Vec<OnceCell<Vec<usize>>>,
    by_shape: Vec<OnceCell<Vec<usize>>>,
}

impl<'f, 'a> Hosts<'f, 'a> {
    pub fn new(fleet: &'f Fleet<'a>, open: Vec<bool>) -> Self {
        let index = fleet.index;
        let names = &index.resource_names.values;
        let mut hosts = Self {
            fleet,
            free: fleet.nodes().map(|(_, node)| Amounts::new(&node.allocatable, names)).collect(),
            topology: Topology::new(fleet),
            ports: vec![Vec::new(); open.len()],
            open_at_first: open.clone(),
            open,
            free_at_first: Vec::new(),
            by_placement: vec![OnceCell::new(); index.placements.values.len()],
            by_shape: vec![OnceCell::new(); index.shapes.values.len()],
        };
        for (node, pod) in fleet.scheduled_pods() {
            let group = fleet.group(&pod);
            if pod.state == PodState::Terminating {
                hosts.free[node].add(&group.requests, -1);
            } else {
                hosts.put(group, node);
            }
        }
        hosts.free_at_first = hosts.free.clone();
        hosts
    }

    pub fn put(&mut self, group: &'a Group, node: usize) {
        self.free[node].add(&group.requests, -1);
        self.topology.count(group, node, 1);
        if group.has_ports {
            self.ports[node].extend(&group.profile.host_ports);
        }
    }

    pub fn lift(&mut self, group: &'a Group, node: usize) {
        self.free[node].add(&group.requests, 1);
        self.topology.count(group, node, -1);
        if !group.has_ports {
            return;
        }
        for port in &group.profile.host_ports {
            if let Some(position) = self.ports[node].iter().position(|taken| *taken == port) {
                self.ports[node].swap_remove(position);
            }
        }
    }

    /// The nodes that admit the group and had room for one of its pods before any trial.
    pub fn candidates(&self, group: &Group) -> &[usize] {
        self.by_shape[group.shape].get_or_init(|| {
            let admitted = self.by_placement[group.placement].get_or_init(|| {
                let open = self.fleet.nodes().filter(|(node, _)| self.open_at_first[*node]);
                let admitted = open.filter(|(_, node)| group.profile.placement.admits(node));
                admitted.map(|(node, _)| node).collect()
            });
            let has_room = |node: &usize| self.free_at_first[*node].covers(&group.requests);
            admitted.iter().copied().filter(has_room).collect()
        })
    }

    pub fn skews(&self, group: &'a Group) -> Vec<Skew<'a>> {
        self.topology.skews(group, &self.open)
    }

    /// Whether one of the pod's candidates takes it now.
    pub fn takes(&self, pod: &FleetPod<'a>, node: usize, skews: &[Skew]) -> bool {
        self.has_room(pod, node)
            && self.taken_port(self.fleet.group(pod), node).is_none()
            && skews.iter().all(|skew| skew.allows(node))
    }

    /// Why no node takes a pod that has to leave `from`.
    pub fn explain(&self, pod: &FleetPod<'a>, from: usize) -> Reason {
        let group = self.fleet.group(pod);
        let node = self.fleet.name(from);
        let name = pod.pod.to_string();
        let skews = self.skews(group);
        let mut port = None;
        for &host in self.candidates(group).iter().filter(|host| self.has_room(pod, **host)) {
            if let Some(taken) = self.taken_port(group, host) {
                port = Some(taken);
            } else if let Some(skew) = skews.iter().find(|skew| !skew.allows(host)) {
                let key = skew.rule.among.topology_key.clone();
                return Reason::TopologySpread { node, pod: name, key };
            }
        }
        let Resources { millicores, memory, .. } = group.profile.requests;
        match port {
            Some(port) => Reason::NoHostPort { node, pod: name, port },
            None => Reason::NoCapacity { node, pod: name, millicores, mebibytes: memory >> 20 },
        }
    }

    fn has_room(&self, pod: &FleetPod<'a>, node: usize) -> bool {
        let group = self.fleet.group(pod);
        let reaches = |queries| Query::any_admits(queries, self.fleet.node(node));
        self.open[node]
            && self.free[node].covers(&group.requests)
            && self.topology.allows(group, node)
            && self.fleet.volume_reach(pod).all(reaches)
    }

    fn taken_port(&self, group: &Group, node: usize) -> Option<u16> {
        let wanted = if group.has_ports { &group.profile.host_ports[..] } else { &[] };
        let is_taken = |port: &&HostPort| self.ports[node].iter().any(|it| it.clashes_with(port));
        wanted.iter().find(is_taken).map(|taken| taken.port)
    }
}
