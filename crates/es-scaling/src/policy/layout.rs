use std::cmp::Ordering;

use super::{
    Decision, Direction, Index, Nodes, Reason, Replicas, Scaling, Situation,
    bounds::{Bounds, Matcher},
    demand::Demand,
    size::Size,
};

/// A situation as the rules see it: its bounds, and the indices that count.
pub(crate) struct Layout<'a> {
    pub scaling: &'a Scaling,
    pub situation: &'a Situation,
    /// One for each of the situation's indices.
    pub(super) entries: Vec<Entry<'a>>,
    /// The position of the index behind the main alias, if one is configured.
    main: Option<usize>,
}

/// An index, and what the configuration lets the policy do with it.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub index: &'a Index,
    /// Whether its shards are among those to spread.
    pub counts: bool,
    /// `None` if its replicas stay as they are.
    pub bounds: Option<Bounds>,
}

/// What a move does to the replicas of each index that may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Adjustment {
    Keep,
    IntoBounds,
    OneMore,
    OneFewer,
    Nearest(Replicas),
    AtLeast(Replicas),
    AtMost(Replicas),
}

impl Entry<'_> {
    pub fn after(&self, adjustment: Adjustment) -> Replicas {
        let present = self.index.replicas;
        let Some(bounds) = self.bounds else { return present };
        let nearest = |wanted| bounds.nearest(wanted).unwrap_or(present);
        match adjustment {
            Adjustment::Keep => present,
            Adjustment::IntoBounds if bounds.contains(present) => present,
            Adjustment::IntoBounds => nearest(present),
            Adjustment::OneMore => nearest(present.one_more()).max(present),
            Adjustment::OneFewer => bounds.counts().rfind(|it| *it < present).unwrap_or(present),
            Adjustment::Nearest(wanted) => nearest(wanted),
            Adjustment::AtLeast(wanted) => nearest(wanted).max(present),
            Adjustment::AtMost(wanted) => nearest(wanted).min(present),
        }
    }
}

impl<'a> Layout<'a> {
    /// Fails with the reason why there is nothing to decide.
    pub fn of(scaling: &'a Scaling, situation: &'a Situation) -> Result<Self, Reason> {
        if !scaling.enabled {
            return Err(Reason::Disabled);
        }
        if situation.indices.is_empty() {
            return Err(Reason::NoIndices);
        }
        let main = scaling.alias().map(|it| main_index(it, &situation.indices)).transpose()?;
        let matcher = Matcher::of(scaling);
        let entry = |(position, index): (usize, &'a Index)| {
            let listed = matcher.entry(index);
            let counts = match main {
                Some(main) => main == position,
                None => !index.is_auxiliary() && (listed.is_some() || scaling.indices.is_empty()),
            };
            let may_change = counts && index.fixed_shards.is_none();
            Entry { index, counts, bounds: may_change.then(|| Bounds::of(scaling, listed, index)) }
        };
        let entries = situation.indices.iter().enumerate().map(entry).collect();
        Ok(Self { scaling, situation, entries, main })
    }

    pub fn nodes(&self) -> Nodes {
        self.situation.nodes
    }

    /// The most nodes that one move may lead to.
    pub(super) fn doubled(&self) -> Nodes {
        self.scaling.clamp_nodes(2 * self.nodes().count())
    }

    /// The index behind the main alias, if one is configured.
    pub(super) fn main(&self) -> Option<&Entry<'a>> {
        self.main.map(|position| &self.entries[position])
    }

    pub(super) fn adjustable(&self) -> impl Iterator<Item = &Entry<'a>> + Clone {
        self.entries.iter().filter(|entry| entry.bounds.is_some())
    }

    /// What tells the index at `position` from others that its shards could be added to: whether
    /// it counts, and its bounds. `None` if it is like no other.
    pub fn treatment(&self, position: usize) -> Option<impl Ord + Copy + use<>> {
        let entry = &self.entries[position];
        let bounds = entry.bounds.map(|bounds| (bounds.least, bounds.most));
        (self.main.is_none() && entry.index.is_adjustable()).then_some((entry.counts, bounds))
    }

    /// Whether the index at `position` has no bearing on the size while it is idle.
    pub fn ignores(&self, position: usize) -> bool {
        let entry = &self.entries[position];
        !entry.counts && !self.needs_nodes(entry)
    }

    pub fn present(&self) -> Size {
        Size::of(self.situation)
    }

    pub(super) fn size(&self, nodes: Nodes, adjustment: Adjustment) -> Size {
        Size { nodes, replicas: self.entries.iter().map(|it| it.after(adjustment)).collect() }
    }

    /// The shards that count, copies included.
    pub(super) fn shards(&self, replicas: impl IntoIterator<Item = Replicas>) -> u64 {
        let counted = self.entries.iter().zip(replicas).filter(|(entry, _)| entry.counts);
        counted.fold(0, |sum, (entry, count)| entry.index.shards_at(count).saturating_add(sum))
    }

    pub(super) fn shards_after(&self, adjustment: Adjustment) -> u64 {
        self.shards(self.entries.iter().map(|entry| entry.after(adjustment)))
    }

    /// The fewest nodes that give each copy of a shard a node of its own.
    pub(super) fn most_copies_after(&self, adjustment: Adjustment) -> u64 {
        let needing = self.entries.iter().filter(|entry| self.needs_nodes(entry));
        needing.map(|entry| entry.after(adjustment).copies()).max().unwrap_or(1)
    }

    fn needs_nodes(&self, entry: &Entry) -> bool {
        entry.bounds.is_some() || (self.main.is_none() && entry.index.is_adjustable())
    }

    pub(super) fn stay(&self, reason: Reason) -> Decision {
        Decision::stay(self.situation, reason)
    }

    pub(super) fn move_to(&self, nodes: Nodes, adjustment: Adjustment, reason: Reason) -> Decision {
        self.reach(&self.size(nodes, adjustment), reason)
    }

    /// The decision to move, unless a veto stops it. Every change of size passes through here.
    pub(super) fn reach(&self, size: &Size, reason: Reason) -> Decision {
        let nodes = size.nodes;
        let direction = self.direction(size);
        if direction == Direction::None {
            return self.stay(Reason::AtCeiling { nodes });
        }
        // An index that already lacks nodes for its copies is no worse off with more of them.
        let at_risk = self.entries.iter().zip(&size.replicas).filter(|(entry, replicas)| {
            self.needs_nodes(entry) && (nodes < self.nodes() || **replicas > entry.index.replicas)
        });
        let copies = at_risk.map(|(_, replicas)| replicas.copies()).max().unwrap_or(1);
        if copies > nodes.count() {
            return self.stay(Reason::MoreCopiesThanNodes { copies, nodes });
        }
        let watermark = self.scaling.disk_usage_percent_scaledown_watermark;
        if let Some(percent) = self.situation.disk_used_percent
            && direction == Direction::Down
            && watermark > 0.0
            && percent > watermark
        {
            return self.stay(Reason::DiskFull { percent, watermark });
        }
        Decision::go(self.situation, direction, size, reason)
    }

    /// The size that `decision` leads to.
    pub(super) fn size_after(&self, decision: &Decision) -> Size {
        let after = |it: &Index| decision.index_replicas.get(&it.name).map_or(it.replicas, |n| *n);
        Size { nodes: decision.nodes, replicas: self.situation.indices.iter().map(after).collect() }
    }

    /// `decision`, with the CPU that it leads to under `demand`.
    pub(super) fn predicting(&self, mut decision: Decision, demand: &Demand) -> Decision {
        let size = match decision.direction {
            Direction::None => self.present(),
            _ => self.size_after(&decision),
        };
        decision.predicted_cpu_percent = Some(100.0 * demand.busiest(&size));
        decision
    }

    fn direction(&self, size: &Size) -> Direction {
        let by_shards =
            || self.shards(size.replicas.iter().copied()).cmp(&self.shards_after(Adjustment::Keep));
        let mut pairs = self.entries.iter().zip(&size.replicas);
        match size.nodes.cmp(&self.nodes()).then_with(by_shards) {
            Ordering::Less => Direction::Down,
            Ordering::Greater => Direction::Up,
            _ if pairs.any(|(entry, replicas)| *replicas > entry.index.replicas) => Direction::Up,
            _ => Direction::None,
        }
    }
}

fn main_index(alias: &str, indices: &[Index]) -> Result<usize, Reason> {
    let is_behind = |(_, index): &(usize, &Index)| index.aliases.iter().any(|name| name == alias);
    let mut behind = indices.iter().enumerate().filter(is_behind);
    match (behind.next(), behind.count()) {
        (None, _) => Err(Reason::AliasMissing { alias: alias.into() }),
        (Some((position, index)), 0) if index.is_adjustable() => Ok(position),
        (Some((_, index)), 0) => Err(Reason::MainIndexFixed { index: index.name.clone() }),
        (Some(_), others) => {
            Err(Reason::AliasAmbiguous { alias: alias.into(), indices: others + 1 })
        }
    }
}
