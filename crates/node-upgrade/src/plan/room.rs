//! The capacity gate: a trial placement of a node's pods on the other nodes.

use std::{cmp::Reverse, collections::HashMap};

use super::{
    affinity::Affinity,
    fleet::{Fleet, Resident},
};
use crate::{
    Phase, Progress, Reason,
    snapshot::{Placement, Query, Resources},
};

pub(super) struct Room<'f, 'a> {
    fleet: &'f Fleet<'a>,
    by_label: HashMap<(&'a str, &'a str), Vec<usize>>,
    free: Vec<Resources>,
    open: Vec<bool>,
    /// The pods that earlier trials sent to each node, which must move again if it is drained too.
    guests: Vec<Vec<Resident<'a>>>,
    affinity: Affinity<'a>,
    pools: Vec<Pool>,
    pool_of_placement: HashMap<&'a Placement, usize>,
    pool_of_workload: Vec<Option<usize>>,
}

/// The nodes that one placement admits.
struct Pool {
    nodes: Vec<usize>,
    /// No node has more free than this, which refuses a large pod without a search.
    most_free: Resources,
    /// The search goes on from its last success, so full nodes are not tried over and over.
    cursor: usize,
}

/// A trial drain that can be taken back.
struct Trial<'a> {
    node: usize,
    was_open: bool,
    moves: Vec<(Resident<'a>, Option<usize>)>,
    misfit: Option<Resident<'a>>,
}

impl<'f, 'a> Room<'f, 'a> {
    /// The room that is left once waiting pods, and those of drains under way, have found theirs.
    pub fn new(fleet: &'f Fleet<'a>, progress: &Progress) -> Self {
        let mut room = Self {
            fleet,
            by_label: HashMap::new(),
            free: fleet.nodes().map(|(_, node)| node.allocatable.clone()).collect(),
            open: fleet
                .nodes()
                .map(|(_, node)| node.in_service() && progress.phase_of(&node.name).is_none())
                .collect(),
            guests: vec![Vec::new(); fleet.residents.len()],
            affinity: Affinity::new(fleet),
            pools: Vec::new(),
            pool_of_placement: HashMap::new(),
            pool_of_workload: vec![None; fleet.workloads.len()],
        };
        for (position, node) in fleet.nodes() {
            let labels = node.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
            for label in labels.chain([(Query::NODE_NAME, node.name.as_str())]) {
                room.by_label.entry(label).or_default().push(position);
            }
            fleet.residents[position].iter().for_each(|resident| room.settle(resident, position));
        }
        for (position, node) in fleet.nodes() {
            let draining =
                matches!(progress.phase_of(&node.name), Some(Phase::Cordoned | Phase::Draining));
            if draining || fleet.is_held_by_another(position) {
                room.drain(position, false);
            }
        }
        for resident in &fleet.unscheduled {
            room.place(resident);
        }
        room
    }

    /// Moves the node's pods elsewhere, or leaves all as it was and names one that does not fit.
    pub fn vacate(&mut self, node: usize) -> Result<(), Reason> {
        self.try_to_vacate(node).map(drop)
    }

    /// What [`vacate`](Self::vacate) would object to, with nothing moved.
    pub fn shortage(&mut self, node: usize) -> Option<Reason> {
        self.try_to_vacate(node).map(|trial| self.take_back(trial)).err()
    }

    pub fn pinned_on(&self, node: usize) -> impl Iterator<Item = &'f Resident<'a>> {
        let leaving =
            self.fleet.residents[node].iter().filter(|resident| resident.awaits_eviction());
        leaving.filter(move |resident| self.is_pinned(resident, node))
    }

    fn try_to_vacate(&mut self, node: usize) -> Result<Trial<'a>, Reason> {
        let trial = self.drain(node, true);
        let Some(misfit) = trial.misfit else { return Ok(trial) };
        self.take_back(trial);
        let Resources { millicores, memory, .. } = misfit.pod.profile.requests;
        let node = self.fleet.node(node).name.clone();
        let pod = misfit.pod.to_string();
        Err(Reason::NoCapacity { node, pod, millicores, mebibytes: memory >> 20 })
    }

    fn take_back(&mut self, trial: Trial<'a>) {
        self.open[trial.node] = trial.was_open;
        for (resident, host) in trial.moves.into_iter().rev() {
            if let Some(host) = host {
                self.guests[host].pop();
                let requests = self.requests(&resident);
                self.free[host].combine(requests, u64::saturating_add);
                self.affinity.count(resident.workload, self.fleet.node(host), -1);
            }
            self.affinity.count(resident.workload, self.fleet.node(trial.node), 1);
        }
    }

    /// Whether the pod waits for this node instead of moving: its volume is here, or it is a search
    /// node tied here.
    fn is_pinned(&self, resident: &Resident<'a>, node: usize) -> bool {
        let only_here =
            |queries: &'a [Query]| self.narrow(queries, 1).is_some_and(|nodes| nodes == [node]);
        let workload = &self.fleet.workloads[resident.workload];
        self.volumes(resident).any(only_here)
            || (workload.search_cluster.is_some() && only_here(&workload.profile.placement.any_of))
    }

    fn drain(&mut self, node: usize, stop_at_misfit: bool) -> Trial<'a> {
        let own = self.fleet.residents[node].iter().filter(|resident| resident.awaits_eviction());
        let mut leaving: Vec<_> = own
            .filter(|resident| !self.is_pinned(resident, node))
            .chain(&self.guests[node])
            .copied()
            .collect();
        leaving.sort_by_key(|resident| {
            Reverse((self.requests(resident).millicores, self.requests(resident).memory))
        });
        let was_open = std::mem::replace(&mut self.open[node], false);
        let mut trial =
            Trial { node, was_open, moves: Vec::with_capacity(leaving.len()), misfit: None };
        for resident in leaving {
            self.affinity.count(resident.workload, self.fleet.node(node), -1);
            let host = self.place(&resident);
            trial.moves.push((resident, host));
            if host.is_none() && stop_at_misfit {
                trial.misfit = Some(resident);
                break;
            }
        }
        trial
    }

    fn place(&mut self, resident: &Resident<'a>) -> Option<usize> {
        let pool = self.pool(resident.workload);
        let requests = self.requests(resident);
        let Pool { nodes, most_free, cursor } = &self.pools[pool];
        if !most_free.covers(requests) {
            return None;
        }
        let fits = |host: usize| {
            self.open[host]
                && self.free[host].covers(requests)
                && self.affinity.allows(resident.workload, self.fleet.node(host))
                && self
                    .volumes(resident)
                    .all(|reach| Query::any_admits(reach, self.fleet.node(host)))
        };
        let found =
            (*cursor..nodes.len()).chain(0..*cursor).find(|position| fits(nodes[*position]))?;
        let host = nodes[found];
        self.pools[pool].cursor = found;
        self.settle(resident, host);
        self.guests[host].push(*resident);
        Some(host)
    }

    fn settle(&mut self, resident: &Resident<'a>, host: usize) {
        let requests = self.requests(resident);
        self.free[host].combine(requests, u64::saturating_sub);
        self.affinity.count(resident.workload, self.fleet.node(host), 1);
    }

    fn requests(&self, resident: &Resident<'a>) -> &'a Resources {
        &self.fleet.workloads[resident.workload].profile.requests
    }

    fn volumes(&self, resident: &Resident<'a>) -> impl Iterator<Item = &'a [Query]> + use<'a> {
        let claims = if resident.has_claims { &resident.pod.claims[..] } else { &[] };
        let volumes = &self.fleet.snapshot.volumes;
        claims.iter().filter_map(|claim| volumes.get(claim)).map(Vec::as_slice)
    }

    fn pool(&mut self, workload: usize) -> usize {
        if let Some(pool) = self.pool_of_workload[workload] {
            return pool;
        }
        let placement = &self.fleet.workloads[workload].profile.placement;
        let pool = *self.pool_of_placement.entry(placement).or_insert(self.pools.len());
        if pool == self.pools.len() {
            let mut nodes = self
                .narrow(&placement.any_of, usize::MAX)
                .unwrap_or_else(|| (0..self.free.len()).collect());
            nodes.retain(|node| placement.admits(self.fleet.node(*node)));
            // Guests are left out of the bound, since a trial that is taken back frees their room
            // again.
            let mut most_free = Resources::default();
            for node in &nodes {
                let mut free = self.free[*node].clone();
                self.guests[*node]
                    .iter()
                    .for_each(|guest| free.combine(self.requests(guest), u64::saturating_add));
                most_free.combine(&free, u64::max);
            }
            self.pools.push(Pool { nodes, most_free, cursor: 0 });
        }
        self.pool_of_workload[workload] = Some(pool);
        pool
    }

    /// The only nodes that the queries could admit, if labels tell that and each query has at most
    /// `limit` of them.
    fn narrow(&self, queries: &'a [Query], limit: usize) -> Option<Vec<usize>> {
        let labelled = |(key, values): (&'a str, &'a [String])| {
            values.iter().filter_map(move |value| self.by_label.get(&(key, value.as_str())))
        };
        let mut nodes = Vec::new();
        for query in queries {
            let sized = query
                .anchors()
                .map(|anchor| (labelled(anchor).map(Vec::len).sum::<usize>(), anchor));
            let (_, rarest) = sized.min().filter(|(size, _)| *size <= limit)?;
            nodes.extend(labelled(rarest).flatten());
        }
        nodes.sort_unstable();
        nodes.dedup();
        (!queries.is_empty()).then_some(nodes)
    }
}
