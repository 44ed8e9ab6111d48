//! A shop's search cluster over a day: quiet at night, busy at noon, and busiest in the evening.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use async_trait::async_trait;
use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_es_scaling::{DataSet, History, Nodes, Policy, Replicas, Scaling, State, sim::World};

use super::{
    NAME,
    journal::Journal,
    status::{self, Status},
    view::DataSetRow,
};
use crate::{
    history::Entry,
    jobs::{Job, Look, Report},
    recommendations::Rows,
};

pub(crate) struct Demo {
    data_sets: Vec<Simulated>,
    statuses: Arc<Mutex<BTreeMap<String, Status>>>,
    noise: fastrand::Rng,
}

struct Simulated {
    world: World,
    /// The load at its highest, in fully busy nodes.
    peak: f64,
    state: State,
    journal: Journal,
}

impl Demo {
    pub(crate) fn new(start: Timestamp) -> Self {
        let data_sets = [(products(start), 17.0), (suggestions(start), 6.0)];
        let simulated = |(world, peak): (World, f64)| {
            let state = remembering(&world.config().scaling, peak, start);
            Simulated { world, peak, state, journal: Journal::default() }
        };
        Self {
            data_sets: data_sets.map(simulated).into(),
            statuses: Arc::default(),
            noise: fastrand::Rng::with_seed(1),
        }
    }
}

/// Four indices on the ladder.
fn products(start: Timestamp) -> World {
    let mut scaling = Scaling::default();
    (scaling.min_replicas, scaling.max_replicas) = (Nodes(10), Nodes(80));
    (scaling.min_index_replicas, scaling.max_index_replicas) = (Replicas(2), Replicas(3));
    (scaling.min_shards_per_node, scaling.max_shards_per_node) = (2, 4);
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
    (scaling.main_index_alias, scaling.policy) = (Some("suggest".to_owned()), Policy::Forecast);
    let config = DataSet::of_stateful_set("suggestions", "search", "search/suggestions", scaling);
    let mut world = World::new(&config, 6, start);
    world.add_index("suggest-v7", 3, 1).aliases.push("suggest".to_owned());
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

#[async_trait]
impl Job for Demo {
    fn name(&self) -> &'static str {
        NAME
    }

    async fn look(&mut self, look: &Look) -> Report {
        let mut report = Report { orphans: Some(0), ..Report::default() };
        let mut rows = Vec::new();
        for Simulated { world, peak, state, journal } in &mut self.data_sets {
            world.load = *peak * shape(look.now) * (0.98 + 0.04 * self.noise.f64());
            world.advance_to(look.now);
            let before = state.clone();
            let plan = world.act(state);
            let name = &world.config().name;
            report.history.extend(
                state
                    .milestone_since(&before)
                    .map(|it| Entry::action(look.now, name, it.code(), it)),
            );
            let status = Status {
                active_scaling_continues: state.step().is_some(),
                scaling_disabled: false,
            };
            self.statuses
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(name.clone(), status);
            let row =
                DataSetRow { acting: true, ..DataSetRow::planned(world.config(), &plan, state) };
            rows.push(journal.publish(row, look.now, &mut report));
        }
        for source in ["cluster/search", "metrics-api"] {
            report.source(source, &Ok::<_, String>(()));
        }
        Report { rows: Rows::DataSets(rows.into()), ..report }
    }

    fn routes(&self) -> axum::Router {
        let statuses = Arc::clone(&self.statuses);
        status::route(move || {
            let statuses = statuses.lock().unwrap_or_else(PoisonError::into_inner);
            std::future::ready(
                statuses.iter().map(|(name, status)| (name.clone(), Ok(*status))).collect(),
            )
        })
    }
}
