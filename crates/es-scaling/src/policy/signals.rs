//! What sizes a data set beside CPU: its disks, rejected searches and values from Prometheus.

use leadsman_control::Problem;
use serde::{Deserialize, Serialize};

use super::{
    Decision, Direction, Nodes, Policy, Reason,
    disk::DiskLimit,
    layout::{Adjustment, Layout},
    limits,
};

/// Nothing shrinks while a signal is above this share of its limit.
pub(super) const NEAR: f64 = 0.9;
/// Above this percentage of searches rejected, the nodes are too few.
pub(super) const MOST_REJECTED: f64 = 1.0;
const MOST_QUERIES: usize = 20;

/// Signs of too few nodes, beside CPU and disk. The one that needs the most nodes wins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Signals {
    /// Grow when over 1% of searches are rejected. By default `target` and `forecast` do, and
    /// `ladder` warns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search_rejections: Option<bool>,
    /// Values that more nodes bring down, such as a latency.
    pub prometheus: Vec<PrometheusSignal>,
}

/// A value from Prometheus that more nodes bring down.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct PrometheusSignal {
    /// What reasons and metrics call it.
    pub name: String,
    /// The server, such as `http://prometheus:9090`.
    pub uri: String,
    /// A query for one number. Of several series, the highest counts.
    pub query: String,
    /// The data set grows while the value is above this.
    pub above: f64,
}

impl PrometheusSignal {
    /// Growth while `query`, asked of the server at `uri`, is above `above`.
    pub fn new(name: &str, uri: &str, query: &str, above: f64) -> Self {
        Self { name: name.to_owned(), uri: uri.to_owned(), query: query.to_owned(), above }
    }
}

/// Leaves out the address, which may hold a password.
impl std::fmt::Debug for PrometheusSignal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("PrometheusSignal");
        fields.field("name", &self.name).field("query", &self.query).field("above", &self.above);
        fields.finish_non_exhaustive()
    }
}

impl Signals {
    pub(super) fn problems(&self) -> Vec<Problem> {
        if self.prometheus.len() > MOST_QUERIES {
            return vec![Problem::new("prometheus", format!("may have {MOST_QUERIES} at most"))];
        }
        let mut problems = Vec::new();
        for (position, signal) in self.prometheus.iter().enumerate() {
            let mut report = |key: &str, message: &str| {
                problems.push(Problem::new(format!("prometheus[{position}].{key}"), message));
            };
            if signal.name.trim().is_empty() {
                report("name", "must not be empty");
            }
            if self.prometheus[..position].iter().any(|earlier| earlier.name == signal.name) {
                report("name", &format!("another signal is already named {:?}", signal.name));
            }
            if !signal.uri.starts_with("http://") && !signal.uri.starts_with("https://") {
                report("uri", "must start with http:// or https://");
            }
            if signal.query.trim().is_empty() {
                report("query", "must not be empty");
            }
            if !(signal.above > 0.0 && signal.above.is_finite()) {
                report("above", "must be a number above 0");
            }
        }
        problems
    }
}

/// A signal that is over its limit.
pub(super) struct Excess {
    /// By how much the data set is too small.
    pub factor: f64,
    pub reason: Reason,
}

/// Of rejections and Prometheus' values, the one that asks for the most growth.
pub(super) fn excess(layout: &Layout) -> Option<Excess> {
    let scaling = layout.scaling;
    let acts = scaling.signals.search_rejections.unwrap_or(scaling.policy != Policy::Ladder);
    let rejected = rejected_percent(layout).filter(|it| acts && *it > MOST_REJECTED);
    let rejected = rejected.map(|percent| Excess {
        factor: 100.0 / (100.0 - percent).max(1.0),
        reason: Reason::SearchesRejected { percent },
    });
    let queried = scaling.signals.prometheus.iter().filter_map(|signal| {
        let value = value(layout, signal).filter(|value| *value > signal.above)?;
        let reason = Reason::SignalHigh { name: signal.name.clone(), value, limit: signal.above };
        Some(Excess { factor: value / signal.above, reason })
    });
    rejected.into_iter().chain(queried).max_by(|a, b| a.factor.total_cmp(&b.factor))
}

/// Why rejections or a value from Prometheus forbid a shrink.
pub(super) fn objection(layout: &Layout) -> Option<Reason> {
    if let Some(percent) = rejected_percent(layout).filter(|percent| *percent > 0.0) {
        return Some(Reason::SearchesRejected { percent });
    }
    layout.scaling.signals.prometheus.iter().find_map(|signal| {
        let name = signal.name.clone();
        match value(layout, signal) {
            None => Some(Reason::SignalUnknown { name }),
            Some(value) => (value > NEAR * signal.above).then_some(Reason::SignalNearLimit {
                name,
                value,
                limit: signal.above,
            }),
        }
    })
}

/// Why the disks forbid the shrink that `decision` is.
pub(super) fn disk_objection(layout: &Layout, decision: &Decision) -> Option<Decision> {
    let limit = layout.scaling.disk_target()?;
    let percent = layout.situation.disk_used_percent?;
    let watermark = (NEAR * limit * 10.0).round() / 10.0;
    let stay = || layout.stay(Reason::DiskFull { percent, watermark });
    if decision.nodes >= layout.nodes() {
        return None;
    }
    if percent > watermark {
        return Some(stay());
    }
    let needed =
        DiskLimit::of(layout.situation, watermark)?.nodes_for(&layout.size_after(decision));
    (needed > decision.nodes).then(|| {
        stay().saying(format!(
            "On {} nodes the disks would be over {watermark}% full, too near targetDiskPercent \
             ({limit}).",
            decision.nodes
        ))
    })
}

/// The fullest disk, if it is above the target, be that acted on or only warned of.
pub(super) fn full_disk(layout: &Layout) -> Option<Reason> {
    let limit = layout.scaling.disk_warning()?;
    let percent = layout.situation.disk_used_percent.filter(|percent| *percent > limit)?;
    Some(Reason::DiskHigh { percent, limit })
}

/// The growth that brings the disks to their target.
pub(super) fn grow_for_disk(layout: &Layout) -> Option<Decision> {
    let reason = full_disk(layout)?;
    let nodes = nodes_for_disk(layout)?.min(layout.doubled());
    (nodes > layout.nodes()).then(|| layout.move_to(nodes, Adjustment::Keep, reason))
}

/// `None` unless added nodes take shards off the others.
fn nodes_for_disk(layout: &Layout) -> Option<Nodes> {
    let limit = DiskLimit::of(layout.situation, layout.scaling.disk_target()?)?;
    let shards = layout.situation.indices.iter().map(|index| index.shards_at(index.replicas));
    let shards = Nodes::saturating(shards.fold(0, u64::saturating_add));
    layout.main().is_none().then(|| limit.nodes_for(&layout.present()).min(shards))
}

/// A size does not suit its load while searches are rejected or the disks are full.
pub(super) fn qualify(layout: &Layout, decision: Decision) -> Decision {
    if decision.direction != Direction::None
        || !matches!(decision.reason, Reason::Steady { .. } | Reason::AtFloor { .. })
    {
        return decision;
    }
    if let Some(percent) = rejected_percent(layout).filter(|percent| *percent > MOST_REJECTED) {
        let stay = layout.stay(Reason::SearchesRejected { percent });
        return stay
            .adding("The ladder grows for that only with `signals.searchRejections: true`.");
    }
    let Some(reason) = full_disk(layout) else { return decision };
    let stay = layout.stay(reason);
    if layout.scaling.disk_target().is_none() {
        return stay.adding("The ladder grows for that only if `targetDiskPercent` is set.");
    }
    match nodes_for_disk(layout).and_then(|needed| limits::too_few_nodes(layout, needed)) {
        Some(cause) => {
            let text = format!("{} {cause}", stay.reason);
            layout.stay(Reason::AtCeiling { nodes: layout.nodes() }).saying(text)
        }
        None => stay.adding("More nodes would not relieve it: free some space, or enlarge it."),
    }
}

pub(super) fn rejected_percent(layout: &Layout) -> Option<f64> {
    let is_watched = layout.scaling.signals.search_rejections != Some(false);
    layout.situation.rejected_searches_percent.filter(|_| is_watched)
}

fn value(layout: &Layout, signal: &PrometheusSignal) -> Option<f64> {
    layout.situation.signals.get(&signal.name).copied().filter(|value| !value.is_nan())
}
