//! What holds back a shrink from four nodes to two.

use super::*;
use crate::snapshot::{Cluster, Disk, Index, Placement, Watermark};

fn verdict(change: impl FnOnce(&mut Cluster)) -> (u32, &'static str) {
    verdict_under(scaling(), change)
}

fn verdict_under(scaling: Scaling, change: impl FnOnce(&mut Cluster)) -> (u32, &'static str) {
    let mut fixture = Fixture::new(scaling, 4, 2, 1, 10.0);
    change(fixture.world.cluster_mut());
    let plan = fixture.plan();
    assert_eq!(plan.obstacle.is_some(), plan.actions.iter().all(|action| action.code() == "store"));
    (plan.recommendation.nodes.0, plan.recommendation.reason)
}

/// The same, with room for other indices beside the one that is counted.
fn verdict_beside_others(change: impl FnOnce(&mut Cluster)) -> (u32, &'static str) {
    let scaling = Scaling { min_index_replicas: Replicas(0), ..one_shard_a_node() };
    verdict_under(scaling, change)
}

fn label(cluster: &mut Cluster, key: &str, values: [&str; 4]) {
    for (node, value) in cluster.nodes.iter_mut().zip(values) {
        node.attributes.insert(key.to_owned(), value.to_owned());
    }
}

const GOES_AHEAD: (u32, &str) = (2, "cpu-low");
const UNPLACEABLE: (u32, &str) = (4, "unplaceable");

#[test]
fn cpu_on_fewer_nodes_may_reach_the_boundary_but_not_pass_it() {
    let reason = |cpu| {
        let scaling = Scaling { scale_down_cpu_boundary: 30.0, ..scaling() };
        Fixture::new(scaling, 4, 2, 1, cpu).plan().recommendation
    };
    assert_eq!(reason(20.0).reason, "cpu-low");
    assert_eq!(
        reason(21.0).explanation,
        "CPU is at 21.0%, below 30%. A shrink is held back. On 2 nodes CPU would be 42.0%, above \
         the 40% that calls for more."
    );
}

#[test]
fn a_staying_disk_needs_room_for_what_moves_in() {
    let with_free = |gib: u64| {
        verdict(|cluster| {
            cluster.settings.low_watermark = Watermark::FreeBytes(30 << 30);
            cluster.nodes[1].disk = Some(Disk::new(100 << 30, gib << 30));
        })
    };
    assert_eq!([with_free(35), with_free(34)], [GOES_AHEAD, (4, "projected-disk")]);
}

#[test]
fn what_is_unknown_is_not_taken_for_room() {
    assert_eq!(verdict(|cluster| cluster.nodes[3].disk = None), (4, "disk-unknown"));
    assert_eq!(
        verdict(|cluster| cluster.settings.low_watermark = Watermark::Unknown),
        (4, "disk-unknown")
    );
    assert_eq!(
        verdict(|cluster| cluster.indices[0].shards[0].bytes = None),
        (4, "shard-size-unknown")
    );
}

#[test]
fn only_a_master_that_would_leave_matters() {
    assert_eq!(verdict(|cluster| cluster.nodes[1].master_eligible = true), GOES_AHEAD);
    assert_eq!(verdict(|cluster| cluster.nodes[2].master_eligible = true), (4, "master-eligible"));
}

#[test]
fn limits_on_shards_a_node_must_leave_room() {
    assert_eq!(
        [1, 2].map(|n| verdict(|it| it.indices[0].shards_per_node = Some(n))),
        [UNPLACEABLE, GOES_AHEAD]
    );
    assert_eq!(
        [1, 2].map(|n| verdict(|it| it.settings.shards_per_node = Some(n))),
        [UNPLACEABLE, GOES_AHEAD]
    );
}

#[test]
fn an_index_that_expands_by_itself_contracts_down_to_its_lower_end() {
    let everywhere = |least| {
        let mut fixture = Fixture::new(
            Scaling { min_index_replicas: Replicas(0), ..one_shard_a_node() },
            4,
            2,
            1,
            10.0,
        );
        let mut index = Index::new(
            "lookup",
            vec![Shard::started_on(["data-0", "data-1", "data-2", "data-3"], 1)],
        );
        (index.keeps_replicas, index.least_expanded_replicas) = (true, least);
        fixture.world.cluster_mut().indices.push(index);
        let advice = fixture.plan().recommendation;
        (advice.nodes.0, advice.reason)
    };
    assert_eq!(
        [Some(0), Some(1), Some(2), None].map(everywhere),
        [GOES_AHEAD, GOES_AHEAD, UNPLACEABLE, UNPLACEABLE]
    );
}

#[test]
fn each_zone_must_keep_a_node() {
    let zoned = |zones, forced: &[&str]| {
        verdict(|cluster| {
            label(cluster, "zone", zones);
            cluster
                .settings
                .awareness
                .insert("zone".to_owned(), forced.iter().map(|&it| it.to_owned()).collect());
        })
    };
    assert_eq!(zoned(["x", "y", "x", "y"], &[]), GOES_AHEAD);
    assert_eq!(zoned(["x", "x", "y", "y"], &[]), UNPLACEABLE);
    assert_eq!([zoned(["x"; 4], &[]), zoned(["x"; 4], &["x", "y"])], [GOES_AHEAD, UNPLACEABLE]);
}

#[test]
fn filters_tiers_and_other_peoples_exclusions_narrow_the_room() {
    let requiring = |values: &str| {
        verdict(|cluster| {
            label(cluster, "disk", ["hdd", "ssd", "ssd", "ssd"]);
            cluster.indices[0].filters.require.insert("disk".to_owned(), values.to_owned());
        })
    };
    assert_eq!(["ssd", "ssd, h*", ""].map(requiring), [UNPLACEABLE, GOES_AHEAD, GOES_AHEAD]);
    assert_eq!(
        verdict(|it| it.settings.excluded_names.transient = Some("*-0".to_owned())),
        UNPLACEABLE
    );
    let tiered = verdict(|cluster| {
        cluster.nodes[0].roles = vec!["data_warm".to_owned()];
        cluster.indices[0].filters.tiers = vec!["data_hot".to_owned(), "data_warm".to_owned()];
    });
    assert_eq!(tiered, UNPLACEABLE);
}

#[test]
fn a_cluster_that_is_not_at_rest_keeps_its_nodes() {
    let placed = |placement| {
        verdict(|cluster| cluster.indices[0].shards[0].copies[1].placement = placement).1
    };
    assert_eq!(placed(Placement::Unassigned), "cluster-not-green");
    assert_eq!(placed(Placement::Initializing("data-2".to_owned())), "cluster-not-green");
    assert_eq!(
        placed(Placement::Relocating { from: "data-2".into(), to: "data-1".into() }),
        "shards-moving"
    );
    assert_eq!(
        verdict(|it| it.settings.allocation = Some("primaries".to_owned())).1,
        "allocation-restricted"
    );
    assert_eq!(
        verdict(|it| it.indices[0].allocation = Some("none".to_owned())).1,
        "allocation-restricted"
    );
    let mut fixture = Fixture::new(scaling(), 4, 2, 1, 5.0);
    fixture.world.crash("data-0", Period::minutes(5));
    assert_eq!(fixture.plan().recommendation.reason, "node-missing");
}

#[test]
fn an_index_that_is_on_every_node_is_exempt_from_awareness() {
    let everywhere = |expands_to_all| {
        verdict_beside_others(|cluster| {
            label(cluster, "machine", ["x", "x", "y", "y"]);
            cluster.settings.awareness.insert("machine".to_owned(), Vec::new());
            cluster.indices[0].shards = vec![Shard::started_on(["data-0", "data-1"], 1); 2];
            let nodes = (0..4).map(|node| format!("data-{node}"));
            let mut index = Index::new("lookup", vec![Shard::started_on(nodes, 1)]);
            index.keeps_replicas = true;
            index.auxiliary = true;
            index.least_expanded_replicas = Some(0);
            index.expands_to_all = expands_to_all;
            cluster.indices.push(index);
        })
        .1
    };
    assert_eq!([true, false].map(everywhere), ["cpu-low", "unplaceable"]);
}

#[test]
fn search_replicas_fit_only_on_search_nodes_and_other_copies_only_elsewhere() {
    let with_search_nodes = |search_nodes: &[usize]| {
        verdict_beside_others(|cluster| {
            for node in search_nodes {
                cluster.nodes[*node].roles = vec!["search".to_owned()];
            }
            let mut shard = Shard::started_on(["data-0", "data-3"], 1);
            shard.copies[1].search_only = true;
            cluster.indices[0].shards = vec![Shard::started_on(["data-0", "data-1"], 1); 2];
            cluster.indices.push_mut(Index::new("b", vec![shard])).keeps_replicas = true;
        })
        .1
    };
    assert_eq!([with_search_nodes(&[3]), with_search_nodes(&[1, 3])], ["unplaceable", "cpu-low"]);
    assert_eq!(verdict(|it| it.nodes[1].roles = vec!["search".to_owned()]), UNPLACEABLE);
}

#[test]
fn bytes_that_no_shard_explains_count_once_for_each_leaving_node() {
    let with_free = |free| {
        verdict_beside_others(|cluster| {
            cluster.settings.low_watermark = Watermark::FreeBytes(100);
            cluster.indices[0].shards.iter_mut().for_each(|shard| shard.bytes = Some(0));
            for node in &mut cluster.nodes {
                node.disk = Some(Disk::new(1000, free));
                node.unexplained_bytes = Some(300);
            }
            for number in 0..10 {
                let shard = Shard::started_on([format!("data-{}", 2 + number % 2)], 0);
                let mut index = Index::new(format!(".enrich-{number}"), vec![shard]);
                index.keeps_replicas = true;
                index.auxiliary = true;
                index.sizes_withheld = true;
                cluster.indices.push(index);
            }
        })
        .1
    };
    assert_eq!([with_free(400), with_free(399)], ["cpu-low", "projected-disk"]);
}
