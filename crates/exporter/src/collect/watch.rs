//! The collectors of one cluster. Each reads on a task of its own, so that none waits for another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use strum::VariantArray;
use tokio_util::task::AbortOnDropHandle;

use super::collector::Collector;
use super::page::{Piece, Sheet};
use super::reading::{Reading, Target};
use super::slot::{Round, Slot};

pub struct Watch {
    pub target: Arc<Target>,
    slots: BTreeMap<Collector, Slot>,
    under_way: BTreeMap<Collector, (Round, AbortOnDropHandle<Reading>)>,
    logged_as_failing: BTreeSet<Collector>,
}

impl Watch {
    pub fn new(target: Target) -> Self {
        let (slots, under_way, logged_as_failing) = Default::default();
        Self { target: Arc::new(target), slots, under_way, logged_as_failing }
    }

    /// Starts the readings that are due. A collector never has two under way.
    pub fn begin(&mut self, now: Round, interval: Duration) {
        for &collector in Collector::VARIANTS {
            let Some(period) = self.target.collect.period(collector) else { continue };
            let slot = self.slots.entry(collector).or_default();
            slot.expire(now);
            if slot.is_due(now, interval, period.duration())
                && !self.under_way.contains_key(&collector)
            {
                slot.begin(now);
                let task = tokio::spawn(Arc::clone(&self.target).read(collector));
                self.under_way.insert(collector, (now, AbortOnDropHandle::new(task)));
            }
        }
    }

    pub fn is_reading(&self) -> bool {
        !self.under_way.is_empty()
    }

    /// Takes in the readings that have ended, and says whether there were any.
    pub fn take_in(&mut self, now: Round, context: &mut Context<'_>) -> bool {
        let before = self.under_way.len();
        let was_up = self.health().map(|health| health.is_ok());
        self.under_way.retain(|collector, (began, task)| {
            let Poll::Ready(ended) = task.poll_unpin(context) else { return true };
            let reading =
                ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            self.slots.entry(*collector).or_default().end(reading, *began, now, Timestamp::now());
            false
        });
        if was_up.is_some() && was_up != self.health().map(|health| health.is_ok()) {
            // Or slow collectors would stay up for minutes at a dead cluster, and down at one that
            // is back.
            self.slots.values_mut().for_each(Slot::hasten);
        }
        self.under_way.len() < before
    }

    /// Whether the cluster answers, once that is known.
    pub fn health(&self) -> Option<Result<(), &str>> {
        let record = self.slots.get(&Collector::ClusterHealth)?.record.as_ref()?;
        Some(record.error.as_deref().map_or(Ok(()), Err))
    }

    /// Logs each collector that has begun to fail on its own, or recovered. A cluster that is down
    /// as a whole gets one line, from the board.
    pub fn log_changes(&mut self, source: &str) {
        let Some(health) =
            self.slots.get(&Collector::ClusterHealth).filter(|slot| slot.error().is_none())
        else {
            return;
        };
        for (&collector, slot) in &self.slots {
            let cluster_was_up =
                health.record.is_some() && (health.since..=health.read_in).contains(&slot.read_in);
            match slot.error() {
                Some(error) if cluster_was_up && self.logged_as_failing.insert(collector) => {
                    tracing::warn!(
                        source,
                        collector = collector.name(),
                        error,
                        "collector is failing"
                    );
                }
                None if self.logged_as_failing.remove(&collector) => {
                    tracing::info!(source, collector = collector.name(), "collector works again");
                }
                _ => {}
            }
        }
    }

    /// The series about the cluster.
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.slots.values().flat_map(Slot::pieces)
    }

    /// Writes the series about the collectors.
    pub fn write_records(&self, sheet: &mut Sheet) {
        let url = self.target.client.connection().uri().as_str();
        let labels = self.target.labels();
        for (collector, slot) in &self.slots {
            slot.record
                .iter()
                .for_each(|record| collector.write_record(record, url, &labels, sheet));
        }
    }
}
