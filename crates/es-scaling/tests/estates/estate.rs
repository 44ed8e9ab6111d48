//! Seeded search clusters: a few searched indices, written logs, and many idle indices.

use fastrand::Rng;

pub const MOST_REPLICAS: u32 = 15;
/// What each node uses for no shard, as a share of its CPU.
pub const BASE: f64 = 0.02;

pub struct Estate {
    pub indices: Vec<Index>,
    /// For each minute, the search and the indexing load of the first few indices.
    pub loads: Vec<Vec<Load>>,
}

pub struct Index {
    pub name: String,
    pub primaries: u32,
    pub replicas: u32,
    /// Whether its replicas may change.
    pub is_searched: bool,
}

/// In fully busy nodes.
#[derive(Clone, Copy)]
pub struct Load {
    pub search: f64,
    pub indexing: f64,
}

impl Load {
    pub fn of_one_copy(self, primaries: u32, replicas: u32) -> f64 {
        (self.search / f64::from(replicas + 1) + self.indexing) / f64::from(primaries)
    }
}

impl Estate {
    pub fn new(seed: u64, days: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut indices = Vec::new();
        let mut series = Vec::new();
        for number in 0..random.u32(1..=3) {
            let primaries = random.u32(1..=6);
            let peak = Load {
                search: f64::from(primaries) * between(&mut random, 0.8, 2.5),
                indexing: f64::from(primaries) * between(&mut random, 0.0, 0.02),
            };
            series.push(daily(&mut random, peak, days));
            let name = format!("busy-{number}");
            indices.push(Index { name, primaries, replicas: 1, is_searched: true });
        }
        for number in 0..random.u32(1..=2) {
            let primaries = random.u32(2..=6);
            let indexing = f64::from(primaries) * between(&mut random, 0.01, 0.06);
            series.push(daily(&mut random, Load { search: 0.0, indexing }, days));
            let name = format!("logs-{number}");
            indices.push(Index {
                name,
                primaries,
                replicas: random.u32(0..=1),
                is_searched: false,
            });
        }
        for number in 0..random.u32(20..=200) {
            let name = format!("{}idle-{number}", if random.bool() { "." } else { "" });
            indices.push(Index { name, primaries: 1, replicas: 1, is_searched: false });
        }
        let loads = (0..days * 1440).map(|at| series.iter().map(|it| it[at]).collect()).collect();
        Self { indices, loads }
    }

    /// The fewest nodes, with their replicas, on which no placement with balanced counts takes a
    /// node above `limit` in that minute.
    pub fn smallest_size(&self, minute: usize, limit: f64) -> (u32, Vec<u32>) {
        let loads = &self.loads[minute];
        let searches: f64 = loads.iter().map(|load| load.search).sum();
        let on = |nodes: u32| {
            let mut cpu = BASE;
            let mut all: Vec<u32> = Vec::new();
            for (index, load) in self.indices.iter().zip(loads) {
                let cost = |replicas: u32| {
                    let held = (index.primaries * (replicas + 1)).div_ceil(nodes);
                    f64::from(held) * load.of_one_copy(index.primaries, replicas)
                };
                let choices = 1..=MOST_REPLICAS.min(nodes - 1);
                let best = choices.min_by(|a, b| cost(*a).total_cmp(&cost(*b)));
                let replicas = best.filter(|_| index.is_searched).unwrap_or(index.replicas);
                cpu += cost(replicas);
                all.push(replicas);
            }
            (cpu <= limit).then_some((nodes, all))
        };
        let fewest = ((searches / limit) as u32).max(2);
        (fewest..200).find_map(on).expect("the bounds are wide enough for every estate")
    }
}

fn between(random: &mut Rng, least: f64, most: f64) -> f64 {
    least + (most - least) * random.f64()
}

/// A noon and an evening peak at hours of its own, days that differ by up to a tenth, and noise of
/// about 3% that lasts some minutes.
fn daily(random: &mut Rng, peak: Load, days: usize) -> Vec<Load> {
    let night = between(random, 0.15, 0.4);
    let noon = between(random, 10.0, 14.0);
    let evening = between(random, 17.5, 20.0);
    let levels: Vec<f64> = (0..days).map(|_| between(random, 0.9, 1.0)).collect();
    let mut noise = 0.0;
    let load = |minute: usize| {
        let hour = (minute % 1440) as f64 / 60.0;
        let hump = |centre: f64, width: f64| (-((hour - centre) / width).powi(2)).exp();
        let day = levels[minute / 1440] * (0.7 * hump(noon, 3.5) + 0.85 * hump(evening, 2.2));
        noise = 0.9 * noise + between(random, -0.0225, 0.0225);
        let share = (night + (1.0 - night) * day.min(1.0)) * (1.0 + noise);
        Load { search: peak.search * share, indexing: peak.indexing * share }
    };
    (0..days * 1440).map(load).collect()
}
