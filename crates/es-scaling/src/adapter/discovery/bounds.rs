//! Safe bounds for a data set that has just been found.

use std::collections::{BTreeMap, HashSet};

use leadsman_search::{Cluster, Index, Node, reply::IndexWork};

use super::FoundDataSet;
use crate::{IndexBounds, Nodes, Replicas, text};

/// An index is busy if it has had this share of the time in searches since its shards started.
const BUSY_SHARE: f64 = 0.05;
const MOST_INDICES: usize = 5;

/// Between half and twice the present size. Only the searched indices' replicas may change.
pub(super) fn choose(
    found: &mut FoundDataSet,
    nodes: &[&Node],
    cluster: &Cluster,
    work: Option<&IndexWork>,
) {
    let names: HashSet<_> = nodes.iter().map(|node| node.name.as_str()).collect();
    let is_own = |index: &&Index| {
        !index.keeps_replicas
            && index.copies().flat_map(|it| it.nodes()).any(|it| names.contains(it))
    };
    let indices: Vec<_> = cluster.indices.iter().filter(is_own).collect();
    let zones = text::count(found.zones.len().max(found.config.stateful_sets.len())).max(1);
    let mut least = found.nodes.div_ceil(2).max(2).next_multiple_of(zones).min(found.nodes);
    if nodes.iter().any(|node| node.master_eligible) {
        least = found.nodes;
        found
            .notes
            .push("Its nodes are master-eligible, and Leadsman never removes such a node.".into());
    }
    let most = (2 * found.nodes).next_multiple_of(zones);
    let scaling = &mut found.config.scaling;
    scaling.min_replicas = Nodes(least);
    scaling.max_replicas = Nodes(most);
    let entry = |(pattern, index): (String, &Index)| {
        let filling = most.div_ceil(text::count(index.shards.len()).max(1));
        let copies = filling.max(index.replicas + 2).next_multiple_of(zones).min(most);
        let most_replicas = (copies - 1).max(index.replicas);
        let least_replicas = (zones - 1).max(1).min(index.replicas);
        IndexBounds {
            min_index_replicas: (least_replicas > 0).then_some(Replicas(least_replicas)),
            max_index_replicas: Some(Replicas(most_replicas)),
            ..IndexBounds::new(pattern)
        }
    };
    scaling.indices =
        work.map(|work| busy(&indices, work)).into_iter().flatten().map(entry).collect();
    if scaling.indices.is_empty() {
        let note =
            "No index has been searched yet, so the replicas of any ordinary one may change.";
        found.notes.push(note.into());
    }
}

/// The most searched indices, each under a name that outlasts a reindex or a rollover.
fn busy<'a>(indices: &[&'a Index], work: &IndexWork) -> Vec<(String, &'a Index)> {
    let mut by_name = BTreeMap::<_, (u64, &Index)>::new();
    for index in indices {
        let millis = work.of(&index.name).map_or(0, |counters| counters.search_millis);
        let (sum, _) = by_name.entry(lasting_name(index)).or_insert((0, index));
        *sum = sum.saturating_add(millis);
    }
    let total: f64 = by_name.values().map(|(millis, _)| *millis as f64).sum();
    let mut all: Vec<_> = by_name.into_iter().collect();
    all.retain(|(_, (millis, _))| *millis > 0 && *millis as f64 >= BUSY_SHARE * total);
    all.sort_by_key(|(_, (millis, _))| std::cmp::Reverse(*millis));
    all.into_iter().take(MOST_INDICES).map(|(name, (_, index))| (name, index)).collect()
}

fn lasting_name(index: &Index) -> String {
    let counted = crate::Index::new(&index.name, 1, Replicas(0));
    if let Some(name) = counted.data_stream().or(index.aliases.iter().min().map(String::as_str)) {
        return name.to_owned();
    }
    let stem = index.name.trim_end_matches(|c: char| c.is_ascii_digit() || "-._".contains(c));
    let is_numbered = !stem.is_empty() && index.name[stem.len()..].starts_with(['-', '_']);
    if is_numbered { format!("{}*", &index.name[..=stem.len()]) } else { index.name.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_is_named_so_that_its_successors_match() {
        for (name, alias, lasting) in [
            ("products-v7", Some("products"), "products"),
            ("logs-2026.01.03", None, "logs-*"),
            (".ds-events-2026.01.03-000004", None, "events"),
            ("shop2", None, "shop2"),
            ("2026-01", None, "2026-01"),
        ] {
            let mut index = Index::new(name, Vec::new());
            index.aliases.extend(alias.map(str::to_owned));
            assert_eq!(lasting_name(&index), lasting);
        }
    }
}
