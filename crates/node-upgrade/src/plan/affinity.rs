//! Required pod affinity and anti-affinity, as counts of pods in each topology domain.

use std::collections::HashMap;

use super::fleet::Fleet;
use crate::snapshot::{Neighbours, Node, PodQueries};

pub(super) struct Affinity<'a> {
    terms: Vec<Term<'a>>,
    ties: Vec<Ties>,
}

struct Term<'a> {
    topology_key: &'a str,
    /// The pods that the term selects, by domain.
    selected: HashMap<&'a str, isize>,
    selected_anywhere: isize,
    /// The pods that keep those away, by domain.
    repelling: HashMap<&'a str, isize>,
}

/// The terms that concern one workload.
struct Ties {
    near: Vec<usize>,
    apart: Vec<usize>,
    selected_by: Vec<usize>,
}

impl<'a> Affinity<'a> {
    pub fn new(fleet: &Fleet<'a>) -> Self {
        let mut distinct: Vec<&Neighbours> = Vec::new();
        let mut positions = HashMap::new();
        let mut intern = |terms: &'a [Neighbours]| -> Vec<usize> {
            let mut position = |term| {
                *positions.entry(term).or_insert_with(|| {
                    distinct.push(term);
                    distinct.len() - 1
                })
            };
            terms.iter().map(&mut position).collect()
        };
        let profiles = || fleet.workloads.iter().map(|workload| workload.profile);
        let own: Vec<_> =
            profiles().map(|profile| (intern(&profile.near), intern(&profile.apart))).collect();
        let queries = PodQueries::new(distinct.iter().map(|term| &term.pods).collect());
        let ties = profiles().zip(own);
        let ties = ties.map(|(profile, (near, apart))| Ties {
            near,
            apart,
            selected_by: queries.matching(profile),
        });
        let terms = distinct.iter().map(|term| Term {
            topology_key: &term.topology_key,
            selected: HashMap::new(),
            selected_anywhere: 0,
            repelling: HashMap::new(),
        });
        Self { terms: terms.collect(), ties: ties.collect() }
    }

    /// Notes that one of the workload's pods came to the node (1) or left it (-1).
    pub fn count(&mut self, workload: usize, node: &'a Node, change: isize) {
        let ties = &self.ties[workload];
        for position in &ties.selected_by {
            let term = &mut self.terms[*position];
            if let Some(domain) = node.labels.get(term.topology_key) {
                *term.selected.entry(domain).or_default() += change;
                term.selected_anywhere += change;
            }
        }
        for position in &ties.apart {
            let term = &mut self.terms[*position];
            if let Some(domain) = node.labels.get(term.topology_key) {
                *term.repelling.entry(domain).or_default() += change;
            }
        }
    }

    pub fn allows(&self, workload: usize, node: &Node) -> bool {
        let ties = &self.ties[workload];
        let has = |term: &Term, counts: &HashMap<&str, isize>| {
            let domain = node.labels.get(term.topology_key);
            domain.and_then(|domain| counts.get(domain.as_str())).is_some_and(|pods| *pods > 0)
        };
        let term = |position: &usize| &self.terms[*position];
        // The first pod of a group that wants to stay together may go anywhere.
        let is_first =
            |position| term(position).selected_anywhere == 0 && ties.selected_by.contains(position);
        ties.near
            .iter()
            .all(|position| has(term(position), &term(position).selected) || is_first(position))
            && !ties.apart.iter().map(term).any(|term| has(term, &term.selected))
            && !ties.selected_by.iter().map(term).any(|term| has(term, &term.repelling))
    }
}
