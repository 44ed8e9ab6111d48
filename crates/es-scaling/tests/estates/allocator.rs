//! Places shard copies as a search cluster does: by their counts, knowing nothing of load.

use fastrand::Rng;

pub struct Allocator {
    /// For each index, the copies that each node holds.
    pub held: Vec<Vec<u32>>,
    random: Rng,
}

impl Allocator {
    pub fn new(indices: usize, seed: u64) -> Self {
        Self { held: vec![Vec::new(); indices], random: Rng::with_seed(seed) }
    }

    /// Gives each index `copies[index]` on `nodes`, moving no more than it takes to even out first
    /// each index's counts and then the nodes' totals.
    pub fn balance(&mut self, nodes: usize, copies: &[u32]) {
        self.held.iter_mut().for_each(|held| held.resize(nodes, 0));
        let total = |node: usize| self.held.iter().map(|held| held[node]).sum();
        let mut totals: Vec<u32> = (0..nodes).map(total).collect();
        let mut order: Vec<usize> = (0..copies.len()).collect();
        let mut candidates: Vec<usize> = (0..nodes).collect();
        self.random.shuffle(&mut order);
        for &index in &order {
            self.random.shuffle(&mut candidates);
            let held = &mut self.held[index];
            loop {
                let weight = |node: &usize| (held[*node], totals[*node]);
                let lightest = candidates.iter().copied().min_by_key(weight).unwrap();
                let heaviest = candidates.iter().copied().max_by_key(weight).unwrap();
                let placed: u32 = held.iter().sum();
                let node = if placed < copies[index] { lightest } else { heaviest };
                if placed < copies[index] {
                    held[node] += 1;
                    totals[node] += 1;
                } else if placed > copies[index] || held[heaviest] > held[lightest] + 1 {
                    held[node] -= 1;
                    totals[node] -= 1;
                } else {
                    break;
                }
            }
        }
        loop {
            let lightest = (0..nodes).min_by_key(|node| totals[*node]).unwrap();
            let heaviest = (0..nodes).max_by_key(|node| totals[*node]).unwrap();
            if totals[heaviest] <= totals[lightest] + 1 {
                return;
            }
            self.random.shuffle(&mut order);
            let movable =
                |index: &&usize| self.held[**index][heaviest] > self.held[**index][lightest];
            let index = *order.iter().find(movable).unwrap();
            self.held[index][heaviest] -= 1;
            self.held[index][lightest] += 1;
            totals[heaviest] -= 1;
            totals[lightest] += 1;
        }
    }
}
