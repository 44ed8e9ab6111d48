//! Sharing a number of nodes out among a data set's StatefulSets, so that its zones stay level.

use std::collections::BTreeMap;

use leadsman_control::Controller;

use super::members::{Member, Members, joined};
use crate::{DataSet, Snapshot, text::count};

/// A data set's StatefulSets as they stand. One that is chosen by node name is a single group.
pub(super) struct Groups<'a> {
    all: Vec<Group<'a>>,
    members: &'a Members<'a>,
    /// The attribute that tells the zones of a single StatefulSet apart.
    zone_attribute: Option<&'a str>,
    /// Whether pods with no machine are left out of the data set's size, so that other groups make
    /// up for them.
    discounts_pending: bool,
    has_waited: bool,
    most_nodes: u32,
}

pub(super) struct Group<'a> {
    pub name: &'a str,
    pub size: u32,
    /// How many pods at its end have no machine. More would have none either.
    pub pending: u32,
}

/// The nodes of each group, by its name.
pub(super) type Sizes<'a> = BTreeMap<&'a str, u32>;

impl<'a> Groups<'a> {
    /// `has_waited` says that pods have had time enough to find a machine.
    pub fn of(
        config: &DataSet,
        snapshot: &'a Snapshot,
        members: &'a Members<'a>,
        has_waited: bool,
    ) -> Self {
        // A pod that a rollout has evicted waits for its own machine, which says nothing of the
        // room for others.
        let holder = snapshot.budget.holder();
        let is_upgrading = holder.is_some_and(|it| it.controller == Controller::NodeUpgrade);
        let mut names: Vec<_> = snapshot.sets().map(|set| set.name.as_str()).collect();
        if !config.uses_kubernetes() {
            names = vec![""];
        }
        let group = |name| {
            let members = members.all().iter().filter(|member| member.group == name);
            let pending = members.clone().rev().take_while(|it| it.is_unscheduled()).count();
            let pending = if is_upgrading { 0 } else { count(pending) };
            Group { name, size: count(members.count()), pending }
        };
        let all: Vec<_> = names.into_iter().map(group).collect();
        let spans_zones = config.uses_kubernetes() && all.len() == 1;
        Self {
            discounts_pending: has_waited && all.iter().any(|group| group.pending == 0),
            zone_attribute: snapshot.cluster.settings.zone_attribute().filter(|_| spans_zones),
            most_nodes: config.scaling.most_nodes().0,
            has_waited,
            members,
            all,
        }
    }

    pub fn all(&self) -> &[Group<'a>] {
        &self.all
    }

    /// The groups whose last pods have had time enough to find a machine, and have none.
    pub fn long_without_room(&self) -> impl Iterator<Item = &str> {
        self.all.iter().filter(|it| it.pending > 0 && self.has_waited).map(|group| group.name)
    }

    /// The nodes that the policy should reckon with.
    pub fn counted(&self) -> u32 {
        self.all.iter().map(|group| self.counted_in(group)).sum()
    }

    fn counted_in(&self, group: &Group) -> u32 {
        if self.discounts_pending { group.size - group.pending } else { group.size }
    }

    /// The number of zones, of which a level size is a multiple. It is 1 while a group has no room.
    pub fn zones(&self) -> u32 {
        match &self.all[..] {
            [_] => count(self.nodes_by_zone(u32::MAX).len()).max(1),
            all if all.iter().any(|group| group.pending > 0) => 1,
            all => count(all.len()).max(1),
        }
    }

    /// The level size at or above `nodes`, or `maxReplicas` if that is lower.
    pub fn round_up(&self, nodes: u32) -> u32 {
        let level = nodes.max(count(self.all.len())).checked_next_multiple_of(self.zones());
        level.unwrap_or(nodes).min(self.most_nodes.max(nodes))
    }

    /// Whether the zones of a single StatefulSet would be no more uneven on its first `nodes`.
    pub fn keeps_zones_even(&self, nodes: u32) -> bool {
        let spread = |sizes: BTreeMap<&str, u32>| spread(sizes.values().copied());
        let unavoidable = u32::from(!nodes.is_multiple_of(self.zones()));
        spread(self.nodes_by_zone(nodes)) <= spread(self.nodes_by_zone(u32::MAX)).max(unavoidable)
    }

    fn nodes_by_zone(&self, first: u32) -> BTreeMap<&'a str, u32> {
        let Some(attribute) = self.zone_attribute else { return BTreeMap::new() };
        let zone = |member: &Member<'a>| member.node?.attribute(attribute);
        let nodes = joined(self.members.all());
        let mut sizes: BTreeMap<_, _> =
            nodes.filter_map(|node| Some((node.attribute(attribute)?, 0))).collect();
        for zone in self.members.all().iter().take(first as usize).filter_map(zone) {
            *sizes.entry(zone).or_default() += 1;
        }
        sizes
    }

    pub fn are_uneven(&self) -> bool {
        spread(self.all.iter().map(|group| group.size)) > 0
    }

    /// The sizes with which [`counted`](Self::counted) comes to `nodes`. Growth goes to the
    /// smallest groups that have room, and a shrink takes from the largest.
    pub fn sizes_for(&self, nodes: u32) -> Sizes<'a> {
        match &self.all[..] {
            [only] => [(only.name, nodes)].into(),
            _ if nodes >= self.counted() => self.grown_by(nodes - self.counted()),
            _ => self.shrunk_by(self.counted() - nodes),
        }
    }

    fn grown_by(&self, nodes: u32) -> Sizes<'a> {
        let mut sizes: Sizes = self.all.iter().map(|group| (group.name, group.size)).collect();
        let none_has_room = self.all.iter().all(|group| group.pending > 0);
        for _ in 0..nodes.min(self.most_nodes.saturating_sub(self.members.count())) {
            let open = self.all.iter().filter(|group| group.pending == 0 || none_has_room);
            let Some(smallest) = open.min_by_key(|group| sizes[group.name]) else { break };
            sizes.entry(smallest.name).and_modify(|size| *size += 1);
        }
        sizes
    }

    /// Every group keeps a node: a zone with none would be missing from awareness.
    fn shrunk_by(&self, nodes: u32) -> Sizes<'a> {
        let size = |group: &Group| self.counted_in(group).max(group.size.min(1));
        let mut sizes: Sizes = self.all.iter().map(|group| (group.name, size(group))).collect();
        for _ in 0..nodes {
            let spare = self.all.iter().filter(|group| sizes[group.name] > 1);
            let largest = spare.max_by_key(|group| (sizes[group.name], group.pending));
            let Some(largest) = largest else { break };
            sizes.entry(largest.name).and_modify(|size| *size -= 1);
        }
        sizes
    }

    /// The sizes with each group raised to at least `level`, as far as `maxReplicas` allows.
    pub fn raised_to(&self, level: u32) -> Sizes<'a> {
        self.grown_by(self.all.iter().map(|group| level.saturating_sub(group.size)).sum())
    }
}

fn spread(sizes: impl Iterator<Item = u32> + Clone) -> u32 {
    sizes.clone().max().unwrap_or(0) - sizes.min().unwrap_or(0)
}
