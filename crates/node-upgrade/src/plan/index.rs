//! What a planner keeps between plans: the facts that follow from each pod and profile alone.
//!
//! A snapshot shares its unchanged objects with the one before, and the index holds on to them, so
//! an equal pointer means an equal object.

use std::{hash::Hash, sync::Arc};

use leadsman_control::Selector;
use rustc_hash::FxHashMap;

use super::amounts::Amounts;
use crate::{
    config::Rollout,
    objects::{
        pod::{Neighbours, Owner, Placement, Pod, PodState, Profile},
        query::PodQueries,
    },
    snapshot::{DisruptionBudget, Snapshot},
};

/// How many neighbouring pods may vanish between two plans before the later ones are indexed anew.
const LOOKAHEAD: usize = 128;

#[derive(Default)]
pub(super) struct PodIndex {
    /// In the order of the snapshot's pods.
    pub pods: Vec<(Arc<Pod>, PodFacts)>,
    pub groups: Vec<Group>,
    pub node_names: Interner<String>,
    pub workloads: Interner<String>,
    pub placements: Interner<Placement>,
    /// Each pair of a placement and requests.
    pub shapes: Interner<(usize, Amounts)>,
    pub terms: Interner<Neighbours>,
    pub resource_names: Interner<String>,
    group_of_profile: FxHashMap<usize, u32>,
    budgets: Vec<Arc<DisruptionBudget>>,
    selectors: Selectors,
}

#[derive(Default, PartialEq)]
struct Selectors {
    search: Vec<(String, Selector)>,
    wait_for: Option<Selector>,
}

/// Enough about a pod that most passes never follow its pointer.
#[derive(Clone, Copy)]
pub(super) struct PodFacts {
    pub group: u32,
    /// Its position in [`PodIndex::node_names`].
    pub node: Option<u32>,
    pub state: PodState,
    pub owner: Owner,
    pub has_claims: bool,
    pub has_crashed: bool,
    pub is_search: bool,
}

/// What holds for every pod of one profile.
pub(super) struct Group {
    pub profile: Arc<Profile>,
    pub requests: Amounts,
    pub workload: Option<usize>,
    pub placement: usize,
    pub shape: usize,
    pub search_cluster: Option<usize>,
    /// Positions among the snapshot's budgets.
    pub budgets: Vec<usize>,
    /// Positions among [`PodIndex::terms`], like the next three.
    pub near: Vec<usize>,
    pub apart: Vec<usize>,
    pub spread: Vec<usize>,
    pub selected_by: Vec<usize>,
    pub has_ports: bool,
    pub empty_dir: bool,
    pub ignores_cordon: bool,
    pub is_job: bool,
    /// Its pods are expected to end by themselves.
    pub finishes: bool,
    /// A drain waits for its pods before it evicts any.
    pub is_awaited: bool,
}

/// Numbers distinct values from 0.
pub(super) struct Interner<T> {
    pub values: Vec<T>,
    positions: FxHashMap<T, usize>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn add(&mut self, value: &T) -> usize {
        self.position(value).unwrap_or_else(|| {
            self.positions.insert(value.clone(), self.values.len());
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }

    pub fn position(&self, value: &T) -> Option<usize> {
        self.positions.get(value).copied()
    }
}

impl PodIndex {
    pub fn update(&mut self, rollout: &Rollout, snapshot: &Snapshot) {
        let search = snapshot.search.iter();
        let selectors = Selectors {
            search: search.map(|it| (it.namespace.clone(), it.selector.clone())).collect(),
            wait_for: rollout.drain.wait_for.clone(),
        };
        // Profiles and nodes that are gone are only dropped by starting again.
        let is_bloated = self.groups.len() > snapshot.pods.len() + 1000
            || self.node_names.values.len() > 2 * snapshot.nodes.len() + 1000;
        if selectors != self.selectors || is_bloated {
            *self = Self { selectors, ..Self::default() };
        }
        let known_groups = self.groups.len();
        let known_terms = self.terms.values.len();
        self.update_pods(&snapshot.pods);

        let first = if self.update_budgets(&snapshot.budgets) { 0 } else { known_groups };
        if first < self.groups.len() {
            let queries = PodQueries::new(self.budgets.iter().map(|it| &it.pods).collect());
            for group in &mut self.groups[first..] {
                group.budgets = queries.matching(&group.profile.namespace, &group.profile.labels);
            }
        }
        let first = if self.terms.values.len() > known_terms { 0 } else { known_groups };
        if first < self.groups.len() {
            let queries = PodQueries::new(self.terms.values.iter().map(|it| &it.pods).collect());
            for group in &mut self.groups[first..] {
                let Profile { namespace, labels, .. } = &*group.profile;
                group.selected_by = queries.matching(namespace, labels);
            }
        }
    }

    fn update_pods(&mut self, pods: &[Arc<Pod>]) {
        let mut old = std::mem::replace(&mut self.pods, Vec::with_capacity(pods.len())).into_iter();
        for pod in pods {
            let mut ahead = old.as_slice().iter().take(LOOKAHEAD);
            let distance = ahead.position(|(known, _)| Arc::ptr_eq(known, pod));
            let entry = match distance.and_then(|distance| old.nth(distance)) {
                Some(known) => known,
                None => (Arc::clone(pod), self.facts(pod)),
            };
            self.pods.push(entry);
        }
    }

    /// Says whether any budget may now cover other pods.
    fn update_budgets(&mut self, budgets: &[Arc<DisruptionBudget>]) -> bool {
        if self.budgets.len() != budgets.len() {
            self.budgets = budgets.to_vec();
            return true;
        }
        let mut changed = false;
        for (known, budget) in self.budgets.iter_mut().zip(budgets) {
            if !Arc::ptr_eq(known, budget) {
                changed |= known.pods != budget.pods;
                *known = Arc::clone(budget);
            }
        }
        changed
    }

    fn facts(&mut self, pod: &Pod) -> PodFacts {
        let next = self.groups.len() as u32;
        let group = *self.group_of_profile.entry(Arc::as_ptr(&pod.profile).addr()).or_insert(next);
        if group == next {
            let new = self.group(&pod.profile);
            self.groups.push(new);
        }
        PodFacts {
            group,
            node: pod.node.as_ref().map(|name| self.node_names.add(name) as u32),
            state: pod.state,
            owner: pod.profile.owner,
            has_claims: !pod.claims.is_empty(),
            has_crashed: pod.last_crash.is_some(),
            is_search: self.groups[group as usize].search_cluster.is_some(),
        }
    }

    fn group(&mut self, profile: &Arc<Profile>) -> Group {
        for name in profile.requests.other.keys() {
            self.resource_names.add(name);
        }
        let requests = Amounts::new(&profile.requests, &self.resource_names.values);
        let placement = self.placements.add(&profile.placement);
        let is_job = profile.is_job();
        let wait_for = self.selectors.wait_for.as_ref();
        let finishes = is_job || wait_for.is_some_and(|pods| pods.matches(&profile.labels));
        let runs_search = |(namespace, selector): &(String, Selector)| {
            *namespace == profile.namespace && selector.matches(&profile.labels)
        };
        Group {
            profile: Arc::clone(profile),
            workload: profile.workload.as_ref().map(|id| self.workloads.add(&id.to_string())),
            shape: self.shapes.add(&(placement, requests.clone())),
            placement,
            requests,
            search_cluster: self.selectors.search.iter().position(runs_search),
            budgets: Vec::new(),
            near: profile.near.iter().map(|term| self.terms.add(term)).collect(),
            apart: profile.apart.iter().map(|term| self.terms.add(term)).collect(),
            spread: profile.spread.iter().map(|rule| self.terms.add(&rule.among)).collect(),
            selected_by: Vec::new(),
            has_ports: !profile.host_ports.is_empty(),
            empty_dir: profile.empty_dir,
            ignores_cordon: profile.ignores_cordon(),
            is_job,
            finishes,
            is_awaited: finishes || profile.do_not_disrupt,
        }
    }
}
