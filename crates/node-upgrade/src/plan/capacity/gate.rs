//! The capacity gate: a trial placement of a node's pods on the other nodes.

use std::cmp::Reverse;

use super::{
    hosts::Hosts,
    margin::{Margin, Mover},
};
use crate::{
    Phase, Progress, Reason,
    plan::fleet::{Fleet, FleetPod},
};

/// Up to this many pods on the move, drains run together only if no placement can strand one of
/// them. The check's cost is quadratic, so above that the trial alone decides.
const MOST_MOVERS_CHECKED: usize = 200;

pub(in crate::plan) struct CapacityGate<'f, 'a> {
    fleet: &'f Fleet<'a>,
    hosts: Hosts<'f, 'a>,
    /// The pods that earlier trials sent to each node, which must move again if it is drained too.
    guests: Vec<Vec<Mover<'a>>>,
    guest_count: usize,
    /// For each shape, the search goes on from its last success, past the nodes that are full.
    cursors: Vec<usize>,
    /// The groups with so many nodes to choose from that no single drain can use them all up.
    has_plenty: Vec<bool>,
}

/// A trial drain that can be taken back.
struct Trial<'a> {
    node: usize,
    was_open: bool,
    /// The node's own pods and its guests.
    movers: Vec<Mover<'a>>,
    former_guests: Vec<Mover<'a>>,
    /// Where the first movers went.
    hosts: Vec<Option<usize>>,
}

impl<'f, 'a> CapacityGate<'f, 'a> {
    /// The room that is left once waiting pods, and those of drains under way, have found theirs.
    pub fn new(fleet: &'f Fleet<'a>, progress: &Progress) -> Self {
        let is_taken = |node| {
            progress.nodes.contains_key(&fleet.node(node).name)
                || fleet.other_holder(node).is_some()
        };
        let open = fleet.nodes().map(|(at, node)| node.in_service() && !is_taken(at)).collect();
        let mut gate = Self {
            fleet,
            hosts: Hosts::new(fleet, open),
            guests: vec![Vec::new(); fleet.snapshot.nodes.len()],
            guest_count: 0,
            cursors: vec![0; fleet.index.shapes.values.len()],
            has_plenty: Vec::new(),
        };
        let under_way = fleet.all_progress(progress).flat_map(|it| &it.nodes);
        for (name, work) in under_way {
            if let (Phase::Cordoned | Phase::Draining, Some(node)) =
                (work.phase, fleet.position(name))
            {
                let mut trial = gate.lift(node);
                gate.place_all(&mut trial, false);
            }
        }
        for pod in &fleet.unscheduled {
            gate.place(Mover { pod: *pod, surges: false });
        }
        let most_pods = fleet.nodes().map(|(node, _)| fleet.pods_on(node).len()).max().unwrap_or(0);
        // Each pod that moves closes at most one node, and the drained node is lost too.
        let needed = most_pods + 2 * gate.guest_count + 1;
        let has_plenty = fleet.index.groups.iter().map(|group| {
            let closed = gate.hosts.topology.most_closed(group).filter(|_| !group.has_ports);
            closed.is_some_and(|closed| gate.hosts.candidates(group).len() >= needed + closed)
        });
        gate.has_plenty = has_plenty.collect();
        gate
    }

    /// What a drain of this node would run into: an error if a pod has nowhere to go, and a warning
    /// if that depends on the scheduler's choices.
    pub fn inspect(&mut self, node: usize) -> Result<Option<Reason>, Reason> {
        let is_easy = |pod: &FleetPod<'a>| {
            (self.has_plenty[pod.group()] && !pod.has_claims) || self.fleet.is_pinned(pod, node)
        };
        if self.fleet.evictable(node).all(is_easy) {
            return Ok(None);
        }
        let mut trial = self.lift(node);
        let outcome = match self.doubt(node, &trial.movers) {
            None => Ok(None),
            doubt => self.place_all(&mut trial, true).map_or(Ok(doubt), Err),
        };
        self.take_back(trial);
        outcome
    }

    /// Moves the node's pods elsewhere, or leaves all as it was and says why they must wait.
    pub fn vacate(&mut self, node: usize) -> Result<(), Reason> {
        let is_alone = self.guest_count == 0;
        let mut trial = self.lift(node);
        let checks_margin =
            !is_alone && self.guest_count + trial.movers.len() <= MOST_MOVERS_CHECKED;
        let doubt = if checks_margin { self.joint_doubt(&trial) } else { None };
        match self.place_all(&mut trial, true).or(doubt) {
            None => Ok(()),
            Some(reason) => {
                self.take_back(trial);
                Err(reason)
            }
        }
    }

    fn joint_doubt(&mut self, trial: &Trial<'a>) -> Option<Reason> {
        let guests = self.guests.iter().enumerate();
        let guests: Vec<_> =
            guests.flat_map(|(host, guests)| guests.iter().map(move |it| (host, *it))).collect();
        let mut movers = trial.movers.clone();
        for (host, guest) in &guests {
            self.hosts.lift(self.fleet.group(&guest.pod), *host);
            movers.push(*guest);
        }
        let doubt = self.doubt(trial.node, &movers);
        for (host, guest) in &guests {
            self.hosts.put(self.fleet.group(&guest.pod), *host);
        }
        doubt
    }

    fn doubt(&self, node: usize, movers: &[Mover<'a>]) -> Option<Reason> {
        let margin = Margin::new(&self.hosts, movers);
        let at_risk = |at: &usize| self.needs_a_host(&movers[*at]) && !margin.is_safe(*at);
        let workload = movers[(0..movers.len()).find(at_risk)?].pod.pod.owner_key();
        Some(Reason::TightFit { node: self.fleet.name(node), workload })
    }

    /// A pod that ignores the cordon can always go back where it was.
    fn needs_a_host(&self, mover: &Mover) -> bool {
        !self.fleet.group(&mover.pod).ignores_cordon || mover.surges
    }

    /// Closes the node, and picks up the pods that would look for another.
    fn lift(&mut self, node: usize) -> Trial<'a> {
        let fleet = self.fleet;
        let moves = |pod: &&FleetPod<'a>| !fleet.group(pod).is_job && !fleet.is_pinned(pod, node);
        let mover =
            |pod: &FleetPod<'a>| Mover { pod: *pod, surges: fleet.surge_for(node, pod).is_some() };
        let former_guests = std::mem::take(&mut self.guests[node]);
        self.guest_count -= former_guests.len();
        let mut movers: Vec<_> = fleet.evictable(node).filter(moves).map(mover).collect();
        movers.extend(&former_guests);
        // A pod that must be near another follows it. Otherwise the largest go first.
        movers.sort_by_key(|mover| {
            let group = fleet.group(&mover.pod);
            (!group.near.is_empty(), Reverse(group.requests.get(0)), Reverse(group.requests.get(1)))
        });
        movers.iter().for_each(|mover| self.hosts.lift(fleet.group(&mover.pod), node));
        let was_open = std::mem::replace(&mut self.hosts.open[node], false);
        Trial { node, was_open, movers, former_guests, hosts: Vec::new() }
    }

    fn place_all(&mut self, trial: &mut Trial<'a>, stop_at_misfit: bool) -> Option<Reason> {
        for mover in &trial.movers {
            let host = self.place(*mover);
            trial.hosts.push(host);
            if host.is_none() && stop_at_misfit && self.needs_a_host(mover) {
                return Some(self.hosts.explain(&mover.pod, trial.node));
            }
        }
        None
    }

    fn place(&mut self, mover: Mover<'a>) -> Option<usize> {
        let group = self.fleet.group(&mover.pod);
        let skews = self.hosts.skews(group);
        let candidates = self.hosts.candidates(group);
        let cursor = self.cursors[group.shape];
        let mut order = (cursor..candidates.len()).chain(0..cursor);
        let found = order.find(|at| self.hosts.takes(&mover.pod, candidates[*at], &skews))?;
        let host = candidates[found];
        self.cursors[group.shape] = found;
        self.hosts.put(group, host);
        self.guests[host].push(mover);
        self.guest_count += 1;
        Some(host)
    }

    fn take_back(&mut self, trial: Trial<'a>) {
        for (mover, host) in trial.movers.iter().zip(trial.hosts) {
            if let Some(host) = host {
                self.hosts.lift(self.fleet.group(&mover.pod), host);
                self.guests[host].pop();
                self.guest_count -= 1;
            }
        }
        for mover in &trial.movers {
            self.hosts.put(self.fleet.group(&mover.pod), trial.node);
        }
        self.hosts.open[trial.node] = trial.was_open;
        self.guest_count += trial.former_guests.len();
        self.guests[trial.node] = trial.former_guests;
    }
}
