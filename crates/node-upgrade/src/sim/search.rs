use jiff::Timestamp;
use leadsman_control::Period;

use super::scenario::Scenario;
use crate::snapshot::{Member, SearchView, Shard};

/// A search cluster whose member N lives on the local volume of worker N.
#[derive(Debug)]
pub(super) struct Search {
    pub members: Vec<SearchNode>,
    /// The two members that hold each shard.
    pub shards: Vec<[usize; 2]>,
    recovery_time: Period,
}

#[derive(Clone, Debug)]
pub(super) struct SearchNode {
    pub master: bool,
    /// Since when its pod has been ready.
    pub pod_ready: Option<Timestamp>,
    /// When its process last died, and when it came back.
    pub crash: Option<(Timestamp, Timestamp)>,
}

impl Search {
    pub fn new(scenario: &Scenario, random: &mut fastrand::Rng) -> Self {
        let size = if scenario.search_nodes.min(scenario.workers) < 3 {
            0
        } else {
            scenario.search_nodes.min(scenario.workers)
        };
        let masters = if size < 5 { 3 } else { 5 };
        let search_node = |member| SearchNode {
            master: member < masters,
            pod_ready: Some(Timestamp::MIN),
            crash: None,
        };
        let homes = |shard: usize| [shard % size, (shard + random.usize(1..size)) % size];
        Self {
            members: (0..size).map(search_node).collect(),
            shards: (0..size * scenario.shards_per_search_node).map(homes).collect(),
            recovery_time: scenario.recovery_time,
        }
    }

    pub fn crash(&mut self, member: usize, now: Timestamp, length: Period) {
        if member < self.members.len() && self.has_recovered(member, now) {
            self.members[member].crash = Some((now, length.after(now)));
        }
    }

    fn joined(&self, member: usize) -> Option<Timestamp> {
        let search_node = &self.members[member];
        Some(search_node.pod_ready?.max(search_node.crash.map_or(Timestamp::MIN, |(_, back)| back)))
    }

    pub fn has_joined(&self, member: usize, now: Timestamp) -> bool {
        self.joined(member).is_some_and(|joined| joined <= now)
    }

    pub fn has_recovered(&self, member: usize, now: Timestamp) -> bool {
        self.joined(member).is_some_and(|joined| self.recovery_time.after(joined) <= now)
    }

    pub fn view(&self, now: Timestamp) -> SearchView {
        let mut view = SearchView { green: true, ..SearchView::default() };
        let mut started = vec![None; self.members.len()];
        for (member, search_node) in self.members.iter().enumerate() {
            started[member] = self.has_recovered(member, now).then_some(view.members.len());
            view.green &= started[member].is_some();
            if self.has_joined(member, now) {
                view.members.push(Member {
                    name: format!("search-{member}"),
                    address: None,
                    master_eligible: search_node.master,
                });
            }
        }
        let shard = |(number, homes): (usize, &[usize; 2])| Shard {
            relocating_to: Vec::new(),
            name: format!("products[{number}]"),
            copies: homes.iter().filter_map(|home| started[*home]).collect(),
        };
        view.shards = self.shards.iter().enumerate().map(shard).collect();
        view
    }
}
