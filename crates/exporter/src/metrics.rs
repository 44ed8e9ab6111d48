//! Leadsman's own metrics. Each is declared once, and the reference in the docs is made from the
//! declarations.

use std::collections::BTreeMap;

use prometheus::{
    CounterVec, Encoder, GaugeVec, HistogramOpts, HistogramVec, Opts, Registry, TextEncoder,
    core::Collector,
};

use crate::exposition::Section;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Kind {
    Gauge,
    Counter,
    Histogram,
}

#[derive(Debug)]
pub(crate) struct Metric {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) labels: &'static [&'static str],
    pub(crate) help: &'static str,
}

/// Declares metrics as constants, and lists them in `ALL`.
macro_rules! declare {
    ($($constant:ident = $kind:ident $name:literal [$($label:literal),*] $help:literal;)*) => {
        $(pub(crate) const $constant: $crate::metrics::Metric = $crate::metrics::Metric {
            name: $name,
            kind: $crate::metrics::Kind::$kind,
            labels: &[$($label),*],
            help: $help,
        };)*
        pub(crate) const ALL: &[$crate::metrics::Metric] = &[$($constant),*];
    };
}

pub(crate) use declare;

const DECLARED: &str = "a declared metric has a valid name and labels, and is registered once";

impl Metric {
    /// A histogram for a job to keep from look to look, and to [`include`](Samples::include) in
    /// each.
    pub(crate) fn histogram(&self, buckets: &[f64]) -> HistogramVec {
        HistogramVec::new(
            HistogramOpts::new(self.name, self.help).buckets(buckets.to_vec()),
            self.labels,
        )
        .expect(DECLARED)
    }
}

/// The values of one look. What a look does not set has no series.
#[derive(Default)]
pub(crate) struct Samples {
    registry: Registry,
    gauges: BTreeMap<&'static str, GaugeVec>,
    counters: BTreeMap<&'static str, CounterVec>,
}

impl Samples {
    /// Sets a gauge, or adds to a counter, which starts each look at zero.
    pub(crate) fn set(&mut self, metric: &Metric, labels: &[&str], value: impl Into<f64>) {
        let opts = || Opts::new(metric.name, metric.help);
        if metric.kind == Kind::Counter {
            let new = || registered(&self.registry, CounterVec::new(opts(), metric.labels));
            self.counters
                .entry(metric.name)
                .or_insert_with(new)
                .with_label_values(labels)
                .inc_by(value.into());
        } else {
            let new = || registered(&self.registry, GaugeVec::new(opts(), metric.labels));
            self.gauges
                .entry(metric.name)
                .or_insert_with(new)
                .with_label_values(labels)
                .set(value.into());
        }
    }

    pub(crate) fn include(&mut self, histogram: &HistogramVec) {
        registered(&self.registry, Ok(histogram.clone()));
    }

    pub(crate) fn text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        TextEncoder::new()
            .encode(&self.registry.gather(), &mut text)
            .expect("writing to memory cannot fail");
        text
    }

    pub(crate) fn section(&self) -> Section {
        Section::from_text(&self.text())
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
