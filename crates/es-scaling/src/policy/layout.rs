use std::cmp::Ordering;

use super::{Decision, Direction, Index, Nodes, Reason, Replicas, Scaling, Situation};

/// A situation as the rules see it: its bounds, and the indices that count.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub scaling: &'a Scaling,
    pub situation: &'a Situation,
    /// All indices, or only the one behind the main alias.
    pub counted: &'a [Index],
}

/// What a move does to the replicas of each index that counts and may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ReplicaChange {
    Keep,
    IntoBounds,
    OneMore,
    OneFewer,
    AtLeast(Replicas),
    AtMost(Replicas),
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
        let counted = match scaling.alias() {
            Some(alias) => std::slice::from_ref(main_index(alias, &situation.indices)?),
            None => &situation.indices,
        };
        Ok(Self { scaling, situation, counted })
    }

    pub fn nodes(&self) -> Nodes {
        self.situation.nodes
    }

    /// Whether the nodes have CPU at the target or below with `busy` fully busy nodes.
    pub fn carries(&self, busy: f64) -> bool {
        self.nodes().cover(busy * 100.0 / self.scaling.target_cpu)
    }

    /// The index behind the main alias, if one is configured.
    pub fn main_index(&self) -> Option<&'a Index> {
        self.scaling.alias().and(self.counted.first())
    }

    pub fn adjustable(&self) -> impl Iterator<Item = &'a Index> + use<'a> {
        self.counted.iter().filter(|index| index.is_adjustable())
    }

    pub fn replicas_after(&self, index: &Index, change: ReplicaChange) -> Replicas {
        match change {
            ReplicaChange::Keep => index.replicas,
            ReplicaChange::IntoBounds => self.scaling.clamp_replicas(index.replicas),
            ReplicaChange::OneMore => index.replicas.one_more(),
            ReplicaChange::OneFewer => {
                index.replicas.one_fewer().max(self.scaling.min_index_replicas)
            }
            ReplicaChange::AtLeast(replicas) => index.replicas.max(replicas),
            ReplicaChange::AtMost(replicas) => index.replicas.min(replicas),
        }
    }

    pub fn shards_after(&self, change: ReplicaChange) -> u64 {
        self.counted.iter().fold(0, |sum, index| {
            index.shards_at(self.replicas_after(index, change)).saturating_add(sum)
        })
    }

    pub fn most_copies_after(&self, change: ReplicaChange) -> u64 {
        self.adjustable()
            .map(|index| self.replicas_after(index, change).copies())
            .max()
            .unwrap_or(1)
    }

    pub fn stay(&self, reason: Reason) -> Decision {
        Decision::stay(self.situation, reason)
    }

    /// The decision to move, unless a veto stops it. Every change of size passes through here.
    pub fn move_to(&self, nodes: Nodes, change: ReplicaChange, reason: Reason) -> Decision {
        let direction = self.direction(nodes, change);
        if direction == Direction::None {
            return self.stay(Reason::AtCeiling { nodes });
        }
        let copies = self.most_copies_after(change);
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
        let mut decision = Decision { direction, nodes, ..self.stay(reason) };
        let changed =
            self.adjustable().map(|index| (index.name.clone(), self.replicas_after(index, change)));
        decision.index_replicas.extend(changed);
        decision
    }

    fn direction(&self, nodes: Nodes, change: ReplicaChange) -> Direction {
        let by_shards = || self.shards_after(change).cmp(&self.shards_after(ReplicaChange::Keep));
        match nodes.cmp(&self.nodes()).then_with(by_shards) {
            Ordering::Less => Direction::Down,
            _ if nodes > self.nodes() => Direction::Up,
            _ if self
                .adjustable()
                .any(|index| self.replicas_after(index, change) > index.replicas) =>
            {
                Direction::Up
            }
            _ => Direction::None,
        }
    }
}

fn main_index<'a>(alias: &str, indices: &'a [Index]) -> Result<&'a Index, Reason> {
    let mut behind = indices.iter().filter(|index| index.aliases.iter().any(|name| name == alias));
    match (behind.next(), behind.count()) {
        (None, _) => Err(Reason::AliasMissing { alias: alias.into() }),
        (Some(index), 0) if index.is_adjustable() => Ok(index),
        (Some(index), 0) => Err(Reason::MainIndexFixed { index: index.name.clone() }),
        (Some(_), others) => {
            Err(Reason::AliasAmbiguous { alias: alias.into(), indices: others + 1 })
        }
    }
}
