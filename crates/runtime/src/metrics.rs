//! Leadsman's own metrics. Each is declared once, and the reference in the docs is made from the
//! declarations.

use std::collections::BTreeMap;

use prometheus::{
    CounterVec, Encoder, GaugeVec, HistogramOpts, HistogramVec, Opts, Registry, TextEncoder,
    core::{Collector, Desc, Describer},
    proto::MetricFamily,
};

const DECLARED: &str = "a declared metric has a valid name and labels, and is registered once";

/// A metric's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// Goes up and down.
    Gauge,
    /// Only goes up.
    Counter,
    /// Counts values in buckets.
    Histogram,
}

/// A metric's declaration.
#[derive(Debug)]
#[non_exhaustive]
pub struct Metric {
    /// Its whole name.
    pub name: &'static str,
    /// Its type.
    pub kind: Kind,
    /// Its labels' names.
    pub labels: &'static [&'static str],
    /// What it means.
    pub help: &'static str,
}

/// Declares metrics as constants, and lists them in `ALL`.
#[macro_export]
macro_rules! declare_metrics {
    ($($constant:ident = $kind:ident $name:literal [$($label:literal),*] $help:literal;)*) => {
        $(pub(crate) const $constant: $crate::metrics::Metric = $crate::metrics::Metric::new(
            $name,
            $crate::metrics::Kind::$kind,
            &[$($label),*],
            $help,
        );)*
        /// The declarations of these metrics.
        pub const ALL: &[$crate::metrics::Metric] = &[$($constant),*];
    };
}

impl Metric {
    /// See [`declare_metrics!`](crate::declare_metrics).
    pub const fn new(
        name: &'static str,
        kind: Kind,
        labels: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self { name, kind, labels, help }
    }

    /// A histogram for a reconciler to keep, and for its statuses to
    /// [`include`](Samples::include).
    pub fn histogram(&self, buckets: &[f64]) -> HistogramVec {
        let options = HistogramOpts::new(self.name, self.help).buckets(buckets.to_vec());
        HistogramVec::new(options, self.labels).expect(DECLARED)
    }

    pub(crate) fn description(&self) -> Desc {
        Opts::new(self.name, self.help).describe().expect(DECLARED)
    }
}

/// Values at one moment. What is not set has no series.
#[derive(Default)]
pub struct Samples {
    registry: Registry,
    gauges: BTreeMap<&'static str, GaugeVec>,
    counters: BTreeMap<&'static str, CounterVec>,
}

impl Samples {
    /// Sets a gauge, or adds to a counter, which starts at zero here.
    pub fn set(&mut self, metric: &Metric, labels: &[&str], value: impl Into<f64>) {
        let options = || Opts::new(metric.name, metric.help);
        if metric.kind == Kind::Counter {
            let new = || registered(&self.registry, CounterVec::new(options(), metric.labels));
            let counters = self.counters.entry(metric.name).or_insert_with(new);
            counters.with_label_values(labels).inc_by(value.into());
        } else {
            let new = || registered(&self.registry, GaugeVec::new(options(), metric.labels));
            let gauges = self.gauges.entry(metric.name).or_insert_with(new);
            gauges.with_label_values(labels).set(value.into());
        }
    }

    /// Adds a histogram, unless one of its name is there already.
    pub fn include(&mut self, histogram: &HistogramVec) {
        drop(self.registry.register(Box::new(histogram.clone())));
    }

    /// As the `prometheus` crate has them.
    pub fn gather(&self) -> Vec<MetricFamily> {
        self.registry.gather()
    }

    /// In Prometheus's text format.
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        TextEncoder::new().encode(&self.gather(), &mut text).expect("memory can be written");
        text
    }
}

fn registered<C: Collector + Clone + 'static>(
    registry: &Registry,
    collector: prometheus::Result<C>,
) -> C {
    let collector = collector.expect(DECLARED);
    registry.register(Box::new(collector.clone())).expect(DECLARED);
    collector
}
