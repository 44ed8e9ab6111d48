//! Required pod affinity, anti-affinity and topology spread, as counts of pods in each domain.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use rustc_hash::FxHashMap;

use crate::{
    plan::{domains::Domains, fleet::Fleet, index::Group},
    snapshot::{Query, Spread},
};

type Counts = FxHashMap<usize, i64>;

pub(super) struct Topology<'f, 'a> {
    fleet: &'f Fleet<'a>,
    terms: Vec<Term<'a>>,
    scopes: RefCell<FxHashMap<ScopeKey<'a>, Rc<Scope>>>,
}

struct Term<'a> {
    domains: Rc<Domains<'a>>,
    /// The pods that the term selects, by domain.
    selected: Counts,
    selected_anywhere: i64,
    /// The same by node, if a spread constraint has this term: it counts only some nodes.
    by_node: Option<Counts>,
    /// The pods that keep the selected ones away, by domain.
    repelling: Counts,
}

#[derive(PartialEq, Eq, Hash)]
struct ScopeKey<'a> {
    placement: usize,
    keys: Vec<&'a str>,
    constraint: usize,
    policies: [bool; 2],
}

/// The nodes that a spread constraint counts.
struct Scope {
    includes: Vec<bool>,
    by_domain: BTreeMap<usize, Vec<usize>>,
}

/// One spread constraint of one pod, as things stand.
pub(super) struct Skew<'a> {
    pub rule: &'a Spread,
    pub domains: Rc<Domains<'a>>,
    scope: Rc<Scope>,
    counts: Counts,
    /// How many selected pods a domain may hold and still take this one.
    ceiling: i64,
    /// With fewer domains than `minDomains`, the emptiest counts as empty.
    pub lacks_domains: bool,
}

impl Skew<'_> {
    pub fn allows(&self, node: usize) -> bool {
        self.domains.of_node[node].is_some_and(|domain| self.count(domain) <= self.ceiling)
    }

    pub fn count(&self, domain: usize) -> i64 {
        self.counts.get(&domain).copied().unwrap_or(0)
    }

    /// The domains among which the scheduler looks for the emptiest.
    pub fn counted_domains<'s>(&'s self, open: &'s [bool]) -> impl Iterator<Item = usize> + 's {
        let counts = |nodes: &[usize]| !self.rule.honors_taints || nodes.iter().any(|it| open[*it]);
        self.scope.by_domain.iter().filter(move |(_, nodes)| counts(nodes)).map(|(at, _)| *at)
    }
}

impl<'f, 'a> Topology<'f, 'a> {
    pub fn new(fleet: &'f Fleet<'a>) -> Self {
        let terms = fleet.index.terms.values.iter().map(|term| Term {
            domains: fleet.labels.domains(&term.topology_key),
            selected: Counts::default(),
            selected_anywhere: 0,
            by_node: None,
            repelling: Counts::default(),
        });
        let mut terms: Vec<_> = terms.collect();
        for term in fleet.index.groups.iter().flat_map(|group| &group.spread) {
            terms[*term].by_node = Some(Counts::default());
        }
        Self { fleet, terms, scopes: RefCell::default() }
    }

    pub fn domains(&self, term: usize) -> &Rc<Domains<'a>> {
        &self.terms[term].domains
    }

    /// Notes that one of the group's pods came to the node (1) or left it (-1).
    pub fn count(&mut self, group: &Group, node: usize, change: i64) {
        for position in &group.selected_by {
            let term = &mut self.terms[*position];
            let Some(domain) = term.domains.of_node[node] else { continue };
            *term.selected.entry(domain).or_default() += change;
            term.selected_anywhere += change;
            if let Some(by_node) = &mut term.by_node {
                *by_node.entry(node).or_default() += change;
            }
        }
        for position in &group.apart {
            let term = &mut self.terms[*position];
            if let Some(domain) = term.domains.of_node[node] {
                *term.repelling.entry(domain).or_default() += change;
            }
        }
    }

    /// Whether affinity and anti-affinity let one of the group's pods onto the node.
    pub fn allows(&self, group: &Group, node: usize) -> bool {
        let has = |term: &Term, counts: &Counts| {
            term.domains.of_node[node].and_then(|it| counts.get(&it)).is_some_and(|pods| *pods > 0)
        };
        let term = |position: &usize| &self.terms[*position];
        let is_near = |position: &usize| {
            let term = term(position);
            has(term, &term.selected)
                || (self.is_first(group, *position) && term.domains.of_node[node].is_some())
        };
        group.near.iter().all(is_near)
            && !group.apart.iter().map(term).any(|term| has(term, &term.selected))
            && !group.selected_by.iter().map(term).any(|term| has(term, &term.repelling))
    }

    /// The first pod of a group that wants to stay together may go anywhere.
    pub fn is_first(&self, group: &Group, term: usize) -> bool {
        self.terms[term].selected_anywhere == 0 && group.selected_by.contains(&term)
    }

    /// At most how many nodes are closed to the group. `None` if a rule can close several at once.
    pub fn most_closed(&self, group: &Group) -> Option<usize> {
        if !group.near.is_empty() || !group.spread.is_empty() {
            return None;
        }
        let closed = |term: &Term, counts: &Counts| {
            (term.domains.is_per_node || counts.is_empty()).then_some(counts.len())
        };
        let term = |position: &usize| &self.terms[*position];
        let own = group.apart.iter().map(term).map(|term| closed(term, &term.selected));
        let others = group.selected_by.iter().map(term).map(|term| closed(term, &term.repelling));
        own.chain(others).sum()
    }

    /// The group's spread constraints, given which nodes are not cordoned.
    pub fn skews(&self, group: &'a Group, open: &[bool]) -> Vec<Skew<'a>> {
        (0..group.spread.len()).map(|constraint| self.skew(group, constraint, open)).collect()
    }

    fn skew(&self, group: &'a Group, constraint: usize, open: &[bool]) -> Skew<'a> {
        let rule = &group.profile.spread[constraint];
        let term = &self.terms[group.spread[constraint]];
        let scope = self.scope(group, constraint);
        let mut counts = Counts::default();
        for (&node, pods) in term.by_node.iter().flatten() {
            if let Some(domain) = term.domains.of_node[node]
                && scope.includes[node]
                && (open[node] || !rule.honors_taints)
            {
                *counts.entry(domain).or_default() += pods;
            }
        }
        let domains = Rc::clone(&term.domains);
        let mut skew = Skew { rule, domains, scope, counts, ceiling: 0, lacks_domains: false };
        let needed = rule.min_domains as usize;
        skew.lacks_domains = skew.counted_domains(open).take(needed).count() < needed;
        let mut least = i64::MAX;
        for domain in skew.counted_domains(open) {
            least = least.min(skew.count(domain));
            if least == 0 {
                break;
            }
        }
        let least = if skew.lacks_domains || least == i64::MAX { 0 } else { least };
        let counts_itself = group.selected_by.contains(&group.spread[constraint]);
        skew.ceiling = least + i64::from(rule.max_skew) - i64::from(counts_itself);
        skew
    }

    fn scope(&self, group: &'a Group, constraint: usize) -> Rc<Scope> {
        let profile = &*group.profile;
        let rule = &profile.spread[constraint];
        let key = ScopeKey {
            placement: group.placement,
            keys: profile.spread.iter().map(|rule| rule.among.topology_key.as_str()).collect(),
            constraint,
            policies: [rule.ignores_node_affinity, rule.honors_taints],
        };
        let build = || {
            let includes = self.fleet.nodes().map(|(position, node)| {
                group.spread.iter().all(|term| self.domains(*term).of_node[position].is_some())
                    && (rule.ignores_node_affinity
                        || Query::any_admits(&profile.placement.any_of, node))
                    && (!rule.honors_taints || profile.placement.tolerates(node))
            });
            let mut scope = Scope { includes: includes.collect(), by_domain: BTreeMap::new() };
            for (node, domain) in self.domains(group.spread[constraint]).of_node.iter().enumerate()
            {
                if let Some(domain) = domain.filter(|_| scope.includes[node]) {
                    scope.by_domain.entry(domain).or_default().push(node);
                }
            }
            Rc::new(scope)
        };
        Rc::clone(self.scopes.borrow_mut().entry(key).or_insert_with(build))
    }
}
