//! Reads this crate's own lines back, for a `prometheus` registry.

use std::collections::BTreeMap;

use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};

use super::series::{Fragment, Kind, PREFIX};

/// The series of `fragments`, as messages.
pub(crate) fn gather<'a>(fragments: impl Iterator<Item = &'a Fragment>) -> Vec<MetricFamily> {
    let mut families = BTreeMap::new();
    for fragment in fragments {
        let family = fragment.family();
        let message = families.entry(family.name).or_insert_with(|| {
            let mut message = MetricFamily::default();
            message.set_name(format!("{PREFIX}{}", family.name));
            message.set_help(family.help.to_owned());
            message.set_field_type(match family.kind {
                Kind::Counter => MetricType::COUNTER,
                Kind::Gauge => MetricType::GAUGE,
            });
            message
        });
        let text = fragment.text();
        let lines = text.split_terminator('\n');
        message.mut_metric().extend(lines.filter_map(|line| metric(line, family.kind)));
    }
    families.into_values().collect()
}

fn metric(line: &str, kind: Kind) -> Option<Metric> {
    let (series, value) = line.rsplit_once(' ')?;
    let value = value.parse().ok()?;
    let mut metric = Metric::default();
    metric.set_label(labels(series.split_once('{').map_or("", |(_, labels)| labels)));
    match kind {
        Kind::Counter => {
            let mut counter = Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
        }
        Kind::Gauge => {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
    }
    Some(metric)
}

fn labels(mut text: &str) -> Vec<LabelPair> {
    let mut pairs = Vec::new();
    while let Some((name, quoted)) = text.split_once("=\"") {
        let mut rest = quoted.chars();
        let value = std::iter::from_fn(|| match rest.next()? {
            '"' => None,
            '\\' => rest.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped }),
            plain => Some(plain),
        });
        let mut pair = LabelPair::default();
        pair.set_value(value.collect());
        pair.set_name(name.trim_start_matches(',').to_owned());
        pairs.push(pair);
        text = rest.as_str();
    }
    pairs
}
