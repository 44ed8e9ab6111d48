//! What sizes a data set beside CPU: its disks, rejected searches and values from Prometheus.

use super::{
    Decision, Direction, Nodes, Policy, PrometheusSignal, Reason,
    disk::DiskLimit,
    layout::{Adjustment, Layout},
    limits,
};

/// Nothing shrinks while a signal is above this share of its limit.
pub(super) const NEAR: f64 = 0.9;
/// Above this percentage of searches rejected, the nodes are too few.
pub(super) const MOST_REJECTED: f64 = 1.0;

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
