//! From the cluster's counters to each index's load.

mod fit;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_search::reply::{IndexWork, PoolCounters, SearchPools, WorkCounters};

use self::fit::{Fit, NodeWork};
use super::{input::PlanInput, members::joined};
use crate::{
    DataSet,
    snapshot::{self, IndexLoad, Measurements, ShardCopy, Snapshot},
};

/// Over about this many seconds the times are averaged, as CPU figures are.
const SMOOTHING: f64 = 20.0;
/// Without a new reading for this long, the loads are unknown again.
const LIFETIME: Period = Period::minutes(10);

/// Measures one data set's load by index, and its rejected searches, from one reading to the next.
/// It keeps nothing that needs storing.
#[derive(Clone, Debug, Default)]
pub struct LoadMeter {
    indices: HashMap<String, Meter>,
    /// When the counters in `indices` were read.
    read_at: Option<Timestamp>,
    /// When the last interval ended.
    measured_at: Option<Timestamp>,
    fit: Fit,
    /// By node ID.
    pools: HashMap<String, PoolCounters>,
    rejected: Option<(Timestamp, f64)>,
}

#[derive(Clone, Debug)]
struct Meter {
    counters: WorkCounters,
    /// A hash of where its copies serve.
    placement: u64,
    serving: f64,
    /// Seconds in each second: of searching on all copies, and of writing on one copy of one shard.
    times: Option<[f64; 2]>,
}

impl LoadMeter {
    /// Takes in the indices' counters as they were at `at`. An index whose copies have moved keeps
    /// its earlier load, since its counters no longer compare.
    pub fn record_work(
        &mut self,
        config: &DataSet,
        snapshot: &Snapshot,
        work: &IndexWork,
        at: Timestamp,
    ) {
        if !work.is_complete() || self.read_at == Some(at) {
            return;
        }
        let elapsed = self.read_at.replace(at).map(|since| at.duration_since(since).as_secs_f64());
        let seconds = elapsed.filter(|seconds| *seconds > 0.0);
        let meters = HashMap::with_capacity(snapshot.cluster.indices.len());
        let mut before = std::mem::replace(&mut self.indices, meters);
        for index in &snapshot.cluster.indices {
            if let Some(counters) = work.of(&index.name) {
                let mut meter = Meter::new(index, counters);
                meter.times = before.remove(&index.name).and_then(|it| it.until(&meter, seconds));
                self.indices.insert(index.name.clone(), meter);
            }
        }
        if let Some(seconds) = seconds {
            self.measured_at = Some(at);
            let nodes = nodes(&PlanInput::of(config, snapshot, at), &self.times(snapshot));
            self.fit.learn(&nodes, seconds);
        }
    }

    /// Takes in the search thread pools' counters as they were at `at`.
    pub fn record_pools(
        &mut self,
        config: &DataSet,
        snapshot: &Snapshot,
        pools: &SearchPools,
        at: Timestamp,
    ) {
        let members = PlanInput::of(config, snapshot, at).members;
        let ids = joined(members.all()).filter_map(|node| node.attribute("_id"));
        let now = ids.filter_map(|id| Some((id.to_owned(), pools.of(id)?))).collect();
        let before = std::mem::replace(&mut self.pools, now);
        let rises = self.pools.iter().filter_map(|(id, now)| {
            let before = before.get(id)?;
            let rejected = now.rejected.checked_sub(before.rejected)?;
            Some([rejected as f64, now.completed.checked_sub(before.completed)? as f64])
        });
        let sums = rises.reduce(|a, b| [a[0] + b[0], a[1] + b[1]]);
        self.rejected =
            sums.map(|[rejected, ran]| (at, 100.0 * rejected / (rejected + ran).max(1.0)));
    }

    /// The loads as of `now`, to put in `snapshot` before planning.
    pub fn measurements(
        &self,
        config: &DataSet,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Measurements {
        let is_current = |at: Timestamp| now < LIFETIME.after(at);
        let bytes = self.indices.iter().filter_map(|(name, meter)| {
            Some((name.clone(), (meter.counters.bytes? as f64 / meter.serving) as u64))
        });
        let mut measurements = Measurements {
            awaits_loads: self.measured_at.is_none()
                && self.read_at.is_some_and(|at| now < Period::minutes(1).after(at)),
            shard_bytes: bytes.collect(),
            rejected_searches_percent: self.rejected.filter(|it| is_current(it.0)).map(|it| it.1),
            ..Measurements::default()
        };
        if !self.measured_at.is_some_and(is_current) {
            return measurements;
        }
        let input = PlanInput::of(config, snapshot, now);
        let times = self.times(snapshot);
        let nodes = nodes(&input, &times);
        let rates = self.fit.rates(&nodes);
        measurements.index_loads.reserve(times.len());
        for &(index, [search, write]) in times.iter().filter(|_| !nodes.is_empty()) {
            let serving = index.copies().filter_map(ShardCopy::serving_on);
            let inside = serving.filter(|node| input.members.includes(node)).count() as f64;
            let search = rates.search * search * inside;
            let load = IndexLoad::new(search, rates.write * write * index.shards.len() as f64);
            measurements.index_loads.insert(index.name.clone(), load);
        }
        measurements
    }

    /// For each index that has been measured, the seconds in each second that one copy of one shard
    /// searches, and writes.
    fn times<'a>(&self, snapshot: &'a Snapshot) -> Vec<(&'a snapshot::Index, [f64; 2])> {
        let times = |index: &'a snapshot::Index| {
            let [search, write] = self.indices.get(&index.name)?.times?;
            Some((index, [search / serving(index), write]))
        };
        snapshot.cluster.indices.iter().filter_map(times).collect()
    }
}

/// The data set's nodes that have a CPU figure.
fn nodes(input: &PlanInput, times: &[(&snapshot::Index, [f64; 2])]) -> Vec<NodeWork> {
    let known = input
        .node_cpu()
        .map(|(name, percent)| (name, NodeWork { cpu: percent / 100.0, ..NodeWork::default() }));
    let mut nodes: HashMap<&str, NodeWork> = known.collect();
    for (index, [search, write]) in times {
        for name in index.copies().filter_map(ShardCopy::serving_on) {
            if let Some(node) = nodes.get_mut(name) {
                node.search += search;
                node.write += write;
            }
        }
    }
    nodes.into_values().collect()
}

impl Meter {
    fn new(index: &snapshot::Index, counters: WorkCounters) -> Self {
        let hash = |place: (usize, &str)| {
            let mut hasher = DefaultHasher::new();
            place.hash(&mut hasher);
            hasher.finish()
        };
        let places = index.shards.iter().enumerate().flat_map(|(number, shard)| {
            shard.copies.iter().filter_map(move |copy| Some((number, copy.serving_on()?)))
        });
        let placement = places.map(hash).fold(0, u64::wrapping_add);
        Self { counters, placement, serving: serving(index), times: None }
    }

    /// Its times, with the `seconds` up to `later` taken in if they can be.
    fn until(&self, later: &Self, seconds: Option<f64>) -> Option<[f64; 2]> {
        let search = later.counters.search_millis.checked_sub(self.counters.search_millis);
        let write = later.counters.write_millis.checked_sub(self.counters.write_millis);
        let seconds = seconds.filter(|_| self.placement == later.placement);
        let (Some(search), Some(write), Some(seconds)) = (search, write, seconds) else {
            return self.times;
        };
        let latest = [search as f64, write as f64 / self.serving].map(|it| it / 1000.0 / seconds);
        let kept = (-seconds / SMOOTHING).exp();
        let earlier = self.times.unwrap_or(latest);
        Some([0, 1].map(|kind| latest[kind] + kept * (earlier[kind] - latest[kind])))
    }
}

fn serving(index: &snapshot::Index) -> f64 {
    index.copies().filter(|copy| copy.serves()).count().max(1) as f64
}
