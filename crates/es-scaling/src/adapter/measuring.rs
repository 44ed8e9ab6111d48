//! Reading what sizes a data set beside CPU: each index's work, rejections, and Prometheus.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use futures::future::join_all;
use leadsman_clients::{Error, prometheus::PrometheusClient};
use leadsman_runtime::{Context, Report};
use tokio::time::{Instant, timeout};

use super::readings::{Counters, Readings};
use crate::{DataSet, LoadMeter, PrometheusSignal, SizingWarning, Snapshot};

/// The counters cost the cluster a visit to every shard, so they are read no more often than this.
const SPACING: Duration = Duration::from_secs(5);
/// Between the first two readings, which give the first loads.
const FIRST_SPACING: Duration = Duration::from_secs(1);
/// A node that hangs would otherwise slow every reconcile.
const AFTER_A_TIMEOUT: Duration = Duration::from_secs(60);
/// CPU alone can still size a data set, so nothing here may hold a reconcile up for long.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Measuring {
    meter: LoadMeter,
    due: Option<Instant>,
    /// When the last counters were asked for.
    last_read: Option<Instant>,
    failure: Option<String>,
    /// By address.
    prometheus: HashMap<String, PrometheusClient>,
}

/// What has been read, and waits for the cluster's own reading.
pub(super) struct Queried {
    counters: Vec<Arc<Counters>>,
    signals: BTreeMap<String, f64>,
}

impl Measuring {
    /// Call it before the cluster is read, so that a slow answer cannot make that reading old.
    pub async fn read(
        &mut self,
        config: &DataSet,
        readings: &Readings,
        context: &Context,
        report: &mut Report,
    ) -> Queried {
        let mut counters = Vec::new();
        if self.due.is_none_or(|due| due <= Instant::now()) {
            counters.push(self.counters(readings, context).await);
        }
        if context.only_once && self.failure.is_none() {
            tokio::time::sleep(FIRST_SPACING).await;
            counters.push(self.counters(readings, context).await);
        }
        Queried { counters, signals: self.signals(config, report).await }
    }

    /// Fills in the snapshot's measurements.
    pub fn add_to(
        &mut self,
        config: &DataSet,
        snapshot: &mut Snapshot,
        queried: Queried,
        context: &Context,
        report: &mut Report,
    ) {
        for counters in &queried.counters {
            if let Ok(work) = &counters.work {
                self.meter.record_work(config, snapshot, work, counters.at);
            }
            if let Ok(pools) = &counters.pools {
                self.meter.record_pools(config, snapshot, pools, counters.at);
            }
        }
        let mut measurements = self.meter.measurements(config, snapshot, context.now);
        measurements.awaits_loads &= self.failure.is_none();
        if measurements.awaits_loads && !queried.counters.is_empty() {
            self.due = Some(Instant::now() + FIRST_SPACING);
        }
        if measurements.awaits_loads {
            report.again_in(FIRST_SPACING);
        }
        measurements.signals = queried.signals;
        snapshot.measurements = measurements;
    }

    /// Why the indices' loads are unknown, if that is for want of an answer.
    pub fn warning(&self, snapshot: &Snapshot) -> Option<SizingWarning> {
        let cause =
            self.failure.as_ref().filter(|_| snapshot.measurements.index_loads.is_empty())?;
        let text = format!("The indices' loads are unknown, so it sizes by shard counts: {cause}.");
        Some(SizingWarning::new("loads-unmeasured", text))
    }

    /// Another data set's reading will do, if it is well after this one's last.
    async fn counters(&mut self, readings: &Readings, context: &Context) -> Arc<Counters> {
        let interval = context.interval.duration();
        let max_age = self.last_read.map_or(interval, |at| at.elapsed().min(interval)) / 2;
        let counters = readings.counters(max_age, PATIENCE).await;
        self.last_read = Some(counters.began);
        self.failure = match &counters.work {
            Ok(work) if work.is_complete() => None,
            Ok(_) => Some("some shards gave no statistics".to_owned()),
            Err(error) => Some(error.to_string()),
        };
        let is_slow = matches!(counters.work, Err(Error::Timeout(_)));
        self.due = Some(Instant::now() + if is_slow { AFTER_A_TIMEOUT } else { SPACING });
        counters
    }

    async fn signals(&mut self, config: &DataSet, report: &mut Report) -> BTreeMap<String, f64> {
        let signals = &config.scaling.signals.prometheus;
        self.prometheus.retain(|uri, _| signals.iter().any(|signal| signal.uri == *uri));
        let clients: Vec<_> = signals.iter().map(|signal| self.client(&signal.uri)).collect();
        let asked = signals.iter().zip(clients).map(|(it, client)| value(client, it));
        let mut values = BTreeMap::new();
        for (signal, outcome) in signals.iter().zip(join_all(asked).await) {
            report.source(format!("signal/{}/{}", config.name, signal.name), &outcome);
            values.extend(outcome.ok().map(|value| (signal.name.clone(), value)));
        }
        values
    }

    fn client(&mut self, uri: &str) -> Result<PrometheusClient, String> {
        if let Some(client) = self.prometheus.get(uri) {
            return Ok(client.clone());
        }
        let url = uri.parse().map_err(|error| format!("the address is no URL: {error}"))?;
        let client = PrometheusClient::new(url).map_err(|error| error.to_string())?;
        self.prometheus.insert(uri.to_owned(), client.clone());
        Ok(client)
    }
}

async fn value(
    client: Result<PrometheusClient, String>,
    signal: &PrometheusSignal,
) -> Result<f64, String> {
    let reply = timeout(PATIENCE, client?.instant(&signal.query)).await;
    let series = reply.unwrap_or(Err(Error::Timeout(PATIENCE))).map_err(|it| it.to_string())?;
    let values = series.iter().flat_map(|series| &series.points).map(|(_, value)| *value);
    let highest = values.filter(|value| value.is_finite()).max_by(f64::total_cmp);
    highest.ok_or_else(|| "the query gives no number".to_owned())
}
