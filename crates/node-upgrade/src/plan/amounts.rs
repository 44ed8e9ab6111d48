//! Resources as plain numbers, for the capacity gate's inner loops.

use crate::objects::node::Resources;

/// Negative where a node's pods ask for more than it has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Amounts {
    /// CPU, memory and places for pods.
    common: [i64; 3],
    /// The other resources by their position in a list of names. Those past the end are 0.
    other: Vec<i64>,
}

/// Far above any real amount, and low enough that the sum for a node's pods does not overflow.
const MOST: u64 = 1 << 52;

impl Amounts {
    pub fn new(resources: &Resources, names: &[String]) -> Self {
        let bounded = |amount: u64| amount.min(MOST) as i64;
        let named = |name| resources.other.get(name).copied().map_or(0, bounded);
        let has_others = !resources.other.is_empty();
        Self {
            common: [resources.millicores, resources.memory, resources.pods].map(bounded),
            other: if has_others { names.iter().map(named).collect() } else { Vec::new() },
        }
    }

    pub fn covers(&self, needed: &Self) -> bool {
        let enough = |own: i64, needed: i64| needed == 0 || own >= needed;
        self.common.iter().zip(needed.common).all(|(own, needed)| enough(*own, needed))
            && (0..needed.other.len()).all(|at| enough(self.get(3 + at), needed.other[at]))
    }

    /// Adds `amounts` so many times.
    pub fn add(&mut self, amounts: &Self, times: i64) {
        if self.other.len() < amounts.other.len() {
            self.other.resize(amounts.other.len(), 0);
        }
        for (own, amount) in self.common.iter_mut().zip(amounts.common) {
            *own = own.saturating_add(amount * times);
        }
        for (own, amount) in self.other.iter_mut().zip(&amounts.other) {
            *own = own.saturating_add(amount * times);
        }
    }

    /// How many kinds of resource it lists.
    pub fn kinds(&self) -> usize {
        3 + self.other.len()
    }

    pub fn get(&self, kind: usize) -> i64 {
        self.common.get(kind).or_else(|| self.other.get(kind - 3)).copied().unwrap_or(0)
    }
}
