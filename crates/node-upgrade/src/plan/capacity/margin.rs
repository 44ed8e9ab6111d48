//! Whether a pod finds a node wherever the scheduler puts the pods that move with it.
//!
//! A trial shows that one good placement exists, and the scheduler may choose another. So this
//! counts how many of the other pods it would take to close each node to the pod. If closing them
//! all takes more pods than there are, the pod is safe. In doubt, it is not.

use std::{cmp::Reverse, rc::Rc};

use rustc_hash::FxHashMap;

use super::{hosts::Hosts, topology::Skew};
use crate::plan::{domains::Domains, fleet::FleetPod, index::Group};

/// A pod that looks for a node.
#[derive(Clone, Copy)]
pub(super) struct Mover<'a> {
    pub pod: FleetPod<'a>,
    /// The old pod stays until the new one is ready.
    pub surges: bool,
}

pub(super) struct Margin<'h, 'f, 'a> {
    /// Without any of the movers.
    hosts: &'h Hosts<'f, 'a>,
    movers: &'h [Mover<'a>],
    /// For each kind of resource, the movers' requests with their positions, the largest first.
    requests: Vec<Vec<(i64, usize)>>,
}

/// The movers that can close a node or a whole domain to a pod by landing in it.
#[derive(Default)]
struct Rivals<'a> {
    count: usize,
    /// The domains that they close, if those are wider than a node.
    domains: Option<Rc<Domains<'a>>>,
    /// They do so only by counting towards its spread constraints.
    only_by_spread: bool,
}

impl<'h, 'f, 'a> Margin<'h, 'f, 'a> {
    pub fn new(hosts: &'h Hosts<'f, 'a>, movers: &'h [Mover<'a>]) -> Self {
        let all = || movers.iter().map(|mover| &hosts.fleet.group(&mover.pod).requests);
        let of_kind = |kind| {
            let mut amounts: Vec<_> = all().map(|it| it.get(kind)).zip(0..).collect();
            amounts.sort_unstable_by_key(|(amount, _)| Reverse(*amount));
            amounts
        };
        let kinds = all().map(|requests| requests.kinds()).max().unwrap_or(0);
        Self { hosts, movers, requests: (0..kinds).map(of_kind).collect() }
    }

    pub fn is_safe(&self, position: usize) -> bool {
        let group = self.group(position);
        let Some(rivals) = self.rivals(position) else { return false };
        let skews = self.hosts.skews(group);
        self.outlasts(position, &rivals, &skews)
            || matches!(&skews[..], [skew] if rivals.only_by_spread
                && self.spread_leaves_a_domain(position, rivals.count, skew))
    }

    fn group(&self, position: usize) -> &'a Group {
        self.hosts.fleet.group(&self.movers[position].pod)
    }

    /// `None` if the rules are too entangled to tell.
    fn rivals(&self, position: usize) -> Option<Rivals<'a>> {
        let topology = &self.hosts.topology;
        let own = self.group(position);
        let mut rivals = Rivals { only_by_spread: true, ..Rivals::default() };
        for at in 0..self.movers.len() {
            let is_itself = at == position;
            if is_itself && !self.movers[at].surges {
                continue;
            }
            let other = self.group(at);
            let selects = |term: &&usize| other.selected_by.contains(term);
            if own.near.iter().filter(selects).any(|term| topology.is_first(own, *term)) {
                return None;
            }
            let repels = other.apart.iter().filter(|term| own.selected_by.contains(term));
            let mut terms: Vec<_> = own.apart.iter().filter(selects).chain(repels).collect();
            // An old pod is on a cordoned node, and closes no other unless its domain is wider.
            terms.retain(|term| !is_itself || !topology.domains(**term).is_per_node);
            let shares_a_port = !is_itself && own.has_ports && {
                let ports = &other.profile.host_ports;
                own.profile.host_ports.iter().any(|own| ports.iter().any(|it| it.clashes_with(own)))
            };
            rivals.only_by_spread &= terms.is_empty() && !shares_a_port;
            terms.extend(own.spread.iter().filter(selects));
            rivals.count += usize::from(shares_a_port || !terms.is_empty());
            for domains in terms.into_iter().map(|term| topology.domains(*term)) {
                if !domains.is_per_node
                    && !Rc::ptr_eq(rivals.domains.get_or_insert_with(|| domains.clone()), domains)
                {
                    return None;
                }
            }
        }
        Some(rivals)
    }

    /// Whether a node is left after each rival has closed one of the roomiest domains, and all the
    /// others have filled what they can of the rest.
    fn outlasts(&self, position: usize, rivals: &Rivals, skews: &[Skew]) -> bool {
        let enough = self.movers.len();
        let node_count = self.hosts.open.len();
        let mut costs: FxHashMap<usize, usize> = FxHashMap::default();
        let mut total = 0;
        for node in self.takers(position, skews) {
            let domain = rivals.domains.as_ref().and_then(|domains| domains.of_node[node]);
            let cost = costs.entry(domain.unwrap_or(node_count + node)).or_default();
            let more = self.cost_to_fill(position, node).min(enough - *cost);
            *cost += more;
            total += more;
            if total >= enough * (rivals.count + 1) {
                return true;
            }
        }
        let mut costs: Vec<_> = costs.into_values().collect();
        costs.sort_unstable();
        costs.iter().rev().skip(rivals.count).sum::<usize>() >= enough
    }

    /// The emptiest domain is always allowed. So the pod is stuck only if that domain has no node
    /// for it, and its siblings fill all that have one up to the greatest skew.
    fn spread_leaves_a_domain(&self, position: usize, siblings: usize, skew: &Skew) -> bool {
        let mut costs: FxHashMap<usize, usize> = FxHashMap::default();
        for node in self.takers(position, &[]) {
            if let Some(domain) = skew.domains.of_node[node] {
                *costs.entry(domain).or_default() += self.cost_to_fill(position, node);
            }
        }
        costs.retain(|_, cost| *cost >= self.movers.len());
        let doubtful = skew.counted_domains(&self.hosts.open).filter(|it| !costs.contains_key(it));
        let floor =
            doubtful.map(|domain| skew.count(domain)).chain(skew.lacks_domains.then_some(0));
        let Some(floor) = floor.min() else { return !costs.is_empty() };
        let places = |domain: &usize| floor + i64::from(skew.rule.max_skew) - skew.count(*domain);
        costs.keys().map(|domain| places(domain).max(0)).sum::<i64>() > siblings as i64
    }

    fn takers(&self, position: usize, skews: &[Skew]) -> impl Iterator<Item = usize> {
        let pod = &self.movers[position].pod;
        let candidates = self.hosts.candidates(self.group(position)).iter().copied();
        candidates.filter(move |node| self.hosts.takes(pod, *node, skews))
    }

    /// The fewest other movers that could leave the node no room for this one.
    fn cost_to_fill(&self, position: usize, node: usize) -> usize {
        let own = &self.group(position).requests;
        let by_kind = (0..own.kinds()).filter(|kind| own.get(*kind) > 0).filter_map(|kind| {
            let mut spare = self.hosts.free[node].get(kind) - own.get(kind);
            let mut others = self.requests[kind].iter().filter(|(_, at)| *at != position);
            others.position(|(amount, _)| {
                spare -= amount;
                spare < 0
            })
        });
        by_kind.min().map_or(self.movers.len(), |last| last + 1)
    }
}
