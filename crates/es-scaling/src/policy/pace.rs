use jiff::Timestamp;
use leadsman_control::Period;
use serde::{Deserialize, Serialize};

/// Every move copies shards, so the forecast aims at no more than this many.
const MOVES_A_DAY: f64 = 19.0;
/// A move that changes less than this share of the nodes is small. It copies few shards, and counts
/// as `SMALL_MOVE` of a move.
const SMALL_SHARE: f64 = 0.1;
const SMALL_MOVE: f64 = 0.25;
/// Moves come in runs, as on a morning's rise. A run of this many is no haste.
const FREE_RUN: f64 = 5.0;
/// Bounds the caution, and how long a bad week is remembered.
const MOST_AHEAD: f64 = 60.0;

/// How far recent moves have run ahead of their allowance: a leaky bucket.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pace {
    moves: f64,
    at: Timestamp,
}

/// How reluctant the forecast is to make small moves. It never holds back growth.
#[derive(Clone, Copy)]
pub(super) struct Caution(f64);

impl Pace {
    /// The move added or removed `share` of the nodes.
    pub fn record_move(&mut self, share: f64, now: Timestamp) {
        let weight = if share < SMALL_SHARE { SMALL_MOVE } else { 1.0 };
        *self = Self { moves: self.ahead(now) + weight, at: now };
    }

    pub fn caution(&self, now: Timestamp) -> Caution {
        Caution((self.ahead(now) - FREE_RUN).max(0.0))
    }

    fn ahead(&self, now: Timestamp) -> f64 {
        let days = (now.as_second() - self.at.as_second()).max(0) as f64 / 86_400.0;
        (self.moves - MOVES_A_DAY * days).clamp(0.0, MOST_AHEAD)
    }
}

impl Caution {
    /// How long after the last shrink the next may remove `share` of the nodes. The more it would
    /// save, the less it waits, so several small shrinks become one.
    pub fn cooldown(self, share: f64) -> Period {
        let size = (share / SMALL_SHARE).max(SMALL_MOVE);
        Period::seconds((180.0 * self.0 / size).round() as u64)
    }

    /// The room that a shrink must leave, as a multiple of the load's spread.
    pub fn room(self) -> f64 {
        0.04 * self.0
    }

    /// The share of the coming rise that growth provides for at once, from 0 to 1.
    pub fn stride(self) -> f64 {
        (0.1 * self.0).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn caution_after(moves: usize, share: f64) -> Caution {
        let mut pace = Pace::default();
        (0..moves).for_each(|_| pace.record_move(share, Timestamp::UNIX_EPOCH));
        pace.caution(Timestamp::UNIX_EPOCH)
    }

    #[test]
    fn four_small_moves_count_as_one() {
        assert_eq!(caution_after(15, 0.1).cooldown(0.1), Period::minutes(30));
        assert_eq!(caution_after(60, 0.09).cooldown(0.1), Period::minutes(30));
        assert_eq!(caution_after(20, 0.0).cooldown(0.1), Period::ZERO);
    }

    #[test]
    fn a_shrink_that_saves_more_waits_less() {
        let caution = caution_after(15, 0.5);
        let waits = [0.5, 0.05, 0.001].map(|share| caution.cooldown(share));
        assert_eq!(waits, [6, 60, 120].map(Period::minutes));
    }
}
