//! What a second of searching and a second of writing cost in CPU.
//!
//! The cluster times its work by the clock, which includes waits. So the two rates, and what a node
//! uses without either, are fitted to the nodes' CPU by least squares.

/// A node at or above this share of its CPU is throttled, and its clock times say little of CPU.
const SATURATED: f64 = 0.9;
/// Until the readings tell them apart, a second of writing costs this share of one of searching.
const WRITE_SHARE: f64 = 0.5;
/// How firmly the fit holds to that guess, against readings of the same size.
const PRIOR_WEIGHT: f64 = 0.02;
/// One thread cannot keep more nodes busy than this, unless each has under a twentieth of a core.
pub(super) const MOST_RATE: f64 = 20.0;
/// In seconds.
const MEMORY: f64 = 3600.0;
const SWEEPS: usize = 300;

/// One node in one interval.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NodeWork {
    /// Where 1 is all that it has.
    pub cpu: f64,
    /// Seconds of searching in each second.
    pub search: f64,
    /// Seconds of writing in each second.
    pub write: f64,
}

/// In fully busy nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Rates {
    /// What each node uses whatever its shards do.
    pub base: f64,
    pub search: f64,
    pub write: f64,
}

/// The normal equations, with older readings fading.
#[derive(Clone, Debug, Default)]
pub(super) struct Fit {
    products: [[f64; 3]; 3],
    targets: [f64; 3],
}

impl Fit {
    pub fn learn(&mut self, nodes: &[NodeWork], seconds: f64) {
        let fade = (-seconds / MEMORY).exp();
        self.products.iter_mut().flatten().chain(&mut self.targets).for_each(|it| *it *= fade);
        for node in nodes.iter().filter(|node| node.cpu < SATURATED) {
            let terms = [1.0, node.search, node.write];
            for (row, term) in terms.iter().enumerate() {
                self.targets[row] += term * node.cpu;
                self.products[row].iter_mut().zip(terms).for_each(|(it, by)| *it += term * by);
            }
        }
    }

    /// The fitted rates, scaled so that they explain the CPU that `nodes` use now.
    pub fn rates(&self, nodes: &[NodeWork]) -> Rates {
        let cpu: f64 = nodes.iter().map(|node| node.cpu).sum();
        let work: f64 = nodes.iter().map(|node| node.search + WRITE_SHARE * node.write).sum();
        if work <= 0.0 {
            return Rates::default();
        }
        let guess = (cpu / work).min(MOST_RATE);
        let [base, search, write] = self.solve([0.0, guess, WRITE_SHARE * guess]);
        // Readings from a quiet time may show no cost at all for one kind of work.
        let search = search.max(0.1 * write).max(0.01 * guess);
        let write = write.max(0.1 * search);
        let base = nodes.iter().map(|node| node.cpu).fold(base, f64::min);

        let explained = nodes.iter().map(|node| search * node.search + write * node.write);
        let busiest = nodes.iter().map(|node| node.cpu).fold(0.0, f64::max);
        let to_total = (cpu - base * nodes.len() as f64) / explained.clone().sum::<f64>();
        // No shards can cost more than the node that holds them uses.
        let to_busiest = (busiest - base) / explained.fold(0.0, f64::max);
        let scale = to_total.min(to_busiest).min(MOST_RATE / search.max(write)).max(0.0);
        Rates { base, search: scale * search, write: scale * write }
    }

    /// Coordinate descent, with no rate below zero.
    fn solve(&self, prior: [f64; 3]) -> [f64; 3] {
        let mut rates = prior;
        for row in (0..3).cycle().take(3 * SWEEPS) {
            let own = self.products[row][row];
            if own > 0.0 {
                let fitted: f64 = self.products[row].iter().zip(rates).map(|(a, b)| a * b).sum();
                let others = fitted - own * rates[row];
                let pulled = self.targets[row] - others + PRIOR_WEIGHT * own * prior[row];
                rates[row] = (pulled / (own * (1.0 + PRIOR_WEIGHT))).max(0.0);
            }
        }
        rates
    }
}
