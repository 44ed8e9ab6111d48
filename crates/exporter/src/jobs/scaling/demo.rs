//! A shop's search cluster over a day: quiet at night, busy at noon, and busiest in the evening.

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_es_scaling::{
    DataSet, History, Mode, Nodes, Policy, Replicas, Scaling, State, adapter::SimulatedReconciler,
    sim::World, snapshot::IndexLoad,
};

pub(crate) fn reconcilers(start: Timestamp) -> [SimulatedReconciler; 3] {
    let mut seeds = fastrand::Rng::with_seed(1);
    [(reviews(start), 9.0), (products(start), 17.0), (suggestions(start), 6.0)].map(
        |(world, peak_load)| {
            let state = remembering(&world.config().scaling, peak_load, start);
            let mut noise = seeds.fork();
            let load = move |now| peak_load * shape(now) * (0.98 + 0.04 * noise.f64());
            SimulatedReconciler::new(world, state, load)
        },
    )
}

/// Sized by hand for its peak, and only advised, so that its shadow shows a saving.
fn reviews(start: Timestamp) -> World {
    let mut scaling = Scaling::default();
    scaling.policy = Policy::Forecast;
    scaling.min_replicas = Nodes(6);
    scaling.max_replicas = Nodes(24);
    let mut config = DataSet::of_stateful_set("reviews", "search", "search/reviews", scaling);
    config.mode = Mode::Advise;
    config.node_price_per_hour = Some(0.42);
    let mut world = World::new(&config, 18, start);
    world.add_index("reviews", 12, 2);
    world.load_shares.insert("reviews".to_owned(), IndexLoad::new(0.94, 0.02));
    world
}

/// Four indices on the ladder.
fn products(start: Timestamp) -> World {
    let mut scaling = Scaling::default();
    scaling.min_replicas = Nodes(10);
    scaling.max_replicas = Nodes(80);
    scaling.min_index_replicas = Replicas(2);
    scaling.max_index_replicas = Replicas(3);
    scaling.min_shards_per_node = 2;
    scaling.max_shards_per_node = 4;
    let mut world = World::new(
        &DataSet::of_stateful_set("products", "search", "search/products", scaling),
        18,
        start,
    );
    for index in ["books", "fashion", "garden", "toys"] {
        world.add_index(index, 6, 2);
    }
    world
}

/// One shard a node, ahead of the load.
fn suggestions(start: Timestamp) -> World {
    let mut scaling = Scaling::default();
    scaling.main_index_alias = Some("suggest".to_owned());
    scaling.policy = Policy::Forecast;
    let config = DataSet::of_stateful_set("suggestions", "search", "search/suggestions", scaling);
    let mut world = World::new(&config, 6, start);
    world.add_index("suggest-v7", 3, 1).aliases.push("suggest".to_owned());
    world.load_shares.insert("suggest-v7".to_owned(), IndexLoad::new(1.0, 0.0));
    world
}

/// A state that has seen the days before `start`, as if from Prometheus.
fn remembering(scaling: &Scaling, peak: f64, start: Timestamp) -> State {
    let mut state = State::default();
    if scaling.policy == Policy::Forecast {
        let times = (1..=3 * 24 * 12).rev().map(|ago| Period::minutes(5 * ago).before(start));
        state
            .advisor_mut()
            .offer_history(&History::of(scaling, times.map(|time| (time, peak * shape(time)))));
    }
    state
}

/// The load as a share of its peak.
fn shape(now: Timestamp) -> f64 {
    let hour = now.as_second().rem_euclid(86_400) as f64 / 3600.0;
    let hump = |centre: f64, width: f64| (-((hour - centre) / width).powi(2)).exp();
    0.18 + 0.55 * hump(10.5, 4.0) + 0.8 * hump(18.0, 2.6)
}
