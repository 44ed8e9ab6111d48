use std::fmt;

use serde::{Deserialize, Serialize};

/// A number of data nodes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Nodes(pub u32);

impl Nodes {
    pub(crate) fn saturating(count: u64) -> Self {
        Self(count.try_into().unwrap_or(u32::MAX))
    }

    /// The difference from `other`, as a share of the larger count.
    pub(crate) fn share_apart(self, other: Self) -> f64 {
        f64::from(self.0.abs_diff(other.0)) / f64::from(self.max(other).0.max(1))
    }

    /// The fewest that [`cover`](Self::cover) `needed`.
    pub(crate) fn at_least(needed: f64) -> Self {
        Self((needed * (1.0 - 1e-9)).ceil() as u32)
    }

    /// Whether these are at least `needed`. That comes from a division, whose last digit must not
    /// cost a node.
    pub(crate) fn cover(self, needed: f64) -> bool {
        f64::from(self.0) >= needed * (1.0 - 1e-9)
    }

    pub(crate) fn count(self) -> u64 {
        self.0.into()
    }
}

impl fmt::Display for Nodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An index's `number_of_replicas`: the copies of each shard beside its primary.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Replicas(pub u32);

impl Replicas {
    /// The copies of each shard, the primary included. Each needs a node of its own.
    pub fn copies(self) -> u64 {
        u64::from(self.0) + 1
    }

    pub(crate) fn for_copies(copies: u64) -> Self {
        Self(copies.saturating_sub(1).try_into().unwrap_or(u32::MAX))
    }

    pub(crate) fn one_more(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl fmt::Display for Replicas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Which way a data set moves.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    /// It grows.
    Up,
    /// It shrinks.
    Down,
    /// It stays as it is.
    None,
}

/// A node count, and the replicas of each of a situation's indices, in their order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub nodes: Nodes,
    pub replicas: Vec<Replicas>,
}

/// The most nodes that a configuration or a described state may name.
pub(crate) const MOST_NODES: Nodes = Nodes(100_000);
/// The most replicas that a configuration or a described state may name.
pub(crate) const MOST_REPLICAS: Replicas = Replicas(1_000);
