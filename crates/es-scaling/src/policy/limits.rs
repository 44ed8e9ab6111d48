//! Which bound stands in the way, in a sentence.

use super::{
    Nodes, Scaling,
    demand::Demand,
    layout::{Adjustment, Layout},
    rungs::Rungs,
    solver::Solver,
    steps,
};
use crate::text;

/// Why no size brings the busiest node to `percent` under `demand`.
pub(crate) fn ceiling(layout: &Layout, demand: &Demand, percent: f64) -> String {
    let unbounded = without_max_replicas(layout.scaling);
    let Ok(free) = Layout::of(&unbounded, layout.situation) else { return String::new() };
    if !layout.situation.has_loads() {
        let needed = Rungs::of(&free).covering(demand.even * 100.0 / percent).nodes;
        return too_few_nodes(layout, needed).unwrap_or_else(|| too_few_replicas(layout));
    }
    let allowed = Solver::new(layout, demand, percent).solve();
    let best = Solver::new(&free, demand, percent).solve();
    if let Some(sentence) = too_few_nodes(layout, best.nodes)
        && demand.is_relieved(&allowed, &best)
    {
        return sentence;
    }
    let Some(busy) = demand.heaviest(&best) else { return too_few_replicas(layout) };
    let entry = &layout.entries[busy.position];
    let name = &entry.index.name;
    let writes = 100.0 * busy.indexing / f64::from(entry.index.primaries.max(1));
    let whole = 100.0 * busy.worst(best.nodes, best.replicas[busy.position]);
    match entry.bounds {
        _ if 2.0 * writes > whole => format!(
            "Each shard of {name:?} takes {writes:.0}% of a node in writes, which every replica \
             repeats. It needs more primaries."
        ),
        Some(bounds) => {
            format!("{name:?} needs more replicas, but its maxIndexReplicas is {}.", bounds.most)
        }
        None if entry.index.is_adjustable() => {
            format!("{name:?} needs more replicas, but the configuration does not select it.")
        }
        None => format!("{name:?} needs more replicas, but Leadsman may not change them."),
    }
}

/// Why the ladder has no step up.
pub(super) fn top_step(layout: &Layout) -> String {
    let unbounded = without_max_replicas(layout.scaling);
    let step = Layout::of(&unbounded, layout.situation).ok().and_then(|free| steps::up(&free));
    step.and_then(|(nodes, _)| too_few_nodes(layout, nodes))
        .unwrap_or_else(|| too_few_replicas(layout))
}

/// Why the ladder has no step down.
pub(super) fn bottom_step(layout: &Layout) -> String {
    let scaling = layout.scaling;
    let nodes = layout.nodes();
    let copies = layout.most_copies_after(Adjustment::Keep);
    let may_drop =
        layout.shards_after(Adjustment::OneFewer) < layout.shards_after(Adjustment::Keep);
    let forbidden = layout.adjustable().find_map(|entry| {
        Some((&entry.index.name, entry.bounds?.objection_below(entry.index.replicas)?))
    });
    if nodes.0 <= 1 {
        "One node is the fewest.".to_owned()
    } else if nodes <= scaling.min_replicas || (layout.main().is_some() && may_drop) {
        format!("minReplicas is {}.", scaling.min_replicas)
    } else if let Some((index, setting)) = forbidden {
        format!("{index:?} cannot have fewer replicas: {setting}.")
    } else if layout.main().is_some() {
        "The main index is at minIndexReplicas.".to_owned()
    } else if copies >= nodes.count() {
        format!("An index has {copies} copies of each shard, and may not have fewer.")
    } else {
        format!(
            "The next step would pass maxShardsPerNode ({}) or leave a copy without a node, and no \
             index may have fewer replicas.",
            scaling.max_shards_per_node
        )
    }
}

/// What would bring the busiest node to `percent`, where the ladder's step would not help.
pub(super) fn remedy(layout: &Layout, demand: &Demand, percent: f64) -> String {
    let present = layout.present();
    let size = Solver::new(layout, demand, percent).at_least(layout.nodes()).solve();
    if !demand.is_relieved(&present, &size) {
        return ceiling(layout, demand, percent);
    }
    let changed =
        layout.entries.iter().zip(&size.replicas).filter(|(it, to)| it.index.replicas != **to);
    let changes: Vec<String> = changed
        .map(|(it, to)| format!("{} of {:?}", text::replicas(to.0), it.index.name))
        .collect();
    let with = if changes.is_empty() { "" } else { " with " };
    format!(
        "{}{with}{} would bring it to {:.0}%. Set `policy: target`, or name the busy indices under \
         `indices`.",
        text::nodes(size.nodes.0),
        text::few(changes.iter()),
        100.0 * demand.busiest(&size),
    )
}

pub(super) fn too_few_nodes(layout: &Layout, needed: Nodes) -> Option<String> {
    let most = layout.scaling.most_nodes();
    (needed > most).then(|| format!("It needs {needed} nodes, but maxReplicas is {most}."))
}

fn too_few_replicas(layout: &Layout) -> String {
    let at_most =
        |entry: &&super::layout::Entry| entry.after(Adjustment::OneMore) == entry.index.replicas;
    let largest = layout.adjustable().filter(at_most).max_by_key(|entry| entry.index.primaries);
    match largest.and_then(|entry| Some((&entry.index.name, entry.bounds?.most))) {
        Some((name, most)) => format!(
            "More nodes need more replicas to fill them, but maxIndexReplicas is {most} for \
             {name:?}."
        ),
        None if layout.adjustable().next().is_none() => {
            "More nodes need more replicas to fill them, but no index's replicas may change."
                .to_owned()
        }
        None => format!(
            "The replicas that maxIndexReplicas allows fill no more nodes at minShardsPerNode \
             ({}).",
            layout.scaling.min_shards_per_node
        ),
    }
}

fn without_max_replicas(scaling: &Scaling) -> Scaling {
    Scaling { max_replicas: Nodes(0), ..scaling.clone() }
}
