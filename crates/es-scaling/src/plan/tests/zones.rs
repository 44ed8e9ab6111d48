//! Data sets that span zones, in several StatefulSets or in one.

use std::collections::BTreeSet;

use super::*;
use crate::{Campaign, snapshot::Node};

fn zoned(scaling: Scaling, sizes: &[u32], primaries: u32, replicas: u32, cpu: f64) -> Fixture {
    Fixture::on(zoned_world(scaling, sizes, ResizeThrough::StatefulSet), primaries, replicas, cpu)
}

fn roomy() -> Scaling {
    Scaling { max_replicas: Nodes(12), max_shards_per_node: 20, ..scaling() }
}

/// Lets time pass, and checks at every minute that each shard serves in each zone.
fn minutes_in_every_zone(fixture: &mut Fixture, minutes: u32) {
    for _ in 0..minutes {
        fixture.minutes(1);
        for shard in &fixture.world.cluster().indices[0].shards {
            let nodes = shard.copies.iter().filter_map(|copy| copy.serving_on());
            let zones: BTreeSet<_> = nodes.filter_map(|node| node.split('-').next()).collect();
            assert_eq!(zones.len(), fixture.world.sizes().len(), "{shard:?}");
        }
    }
}

#[test]
fn groups_follow_the_main_index_up_and_down_level_and_with_a_copy_in_each_zone() {
    let mut fixture = zoned(one_shard_a_node(), &[2, 2], 2, 1, 55.0);
    minutes_in_every_zone(&mut fixture, 10);
    assert_eq!((fixture.world.sizes(), fixture.size().1), (vec![3, 3], 2));
    fixture.world.load = 0.3;
    minutes_in_every_zone(&mut fixture, 10);
    assert_eq!((fixture.world.sizes(), fixture.size().1), (vec![2, 2], 1));
}

#[test]
fn the_last_copy_in_a_zone_moves_even_if_another_could_be_dropped_in_its_place() {
    let mut fixture = zoned(one_shard_a_node(), &[3, 3], 2, 2, 10.0);
    fixture.world.cluster_mut().indices[0].shards = vec![
        Shard::started_on(["zone0-0", "zone0-1", "zone1-2"], 1),
        Shard::started_on(["zone1-0", "zone1-1", "zone0-2"], 1),
    ];
    minutes_in_every_zone(&mut fixture, 10);
    assert_eq!(fixture.world.sizes(), [2, 2]);
}

#[test]
fn growth_is_rounded_up_to_a_level_size_and_says_so() {
    let advice = zoned(roomy(), &[1, 1, 1], 6, 1, 55.0).plan().recommendation;
    assert_eq!(advice.nodes, Nodes(6));
    assert!(advice.explanation.ends_with("6 nodes instead of 4 keep 3 zones level."), "{advice:?}");
}

#[test]
fn a_shrink_takes_as_many_steps_as_it_takes_to_be_level_if_the_load_allows() {
    let advice = |cpu| {
        let advice = zoned(roomy(), &[2, 2], 6, 1, cpu).plan().recommendation;
        (advice.nodes.0, advice.reason)
    };
    assert_eq!([advice(10.0), advice(18.0)], [(2, "cpu-low"), (4, "zones-uneven")]);
}

#[test]
fn an_uneven_start_is_levelled_at_the_size_that_the_load_needs() {
    for (sizes, cpu, level) in [([3, 1], 30.0, [2, 2]), ([3, 2], 38.0, [3, 3])] {
        let mut fixture = zoned(roomy(), &sizes, 6, 0, cpu);
        fixture.world.cluster_mut().indices[0].keeps_replicas = true;
        assert_eq!(fixture.plan().recommendation.reason, "levelling-zones");
        fixture.minutes(40);
        assert_eq!(fixture.world.sizes(), level);
    }
}

#[test]
fn a_campaign_raises_every_zone() {
    let now = Fixture::idle().world.now();
    let at = |minutes| Period::minutes(minutes).after(now).to_string().parse().unwrap();
    let campaigns = vec![Campaign::new("sale", at(5), at(600), Nodes(6))];
    let mut fixture = zoned(Scaling { campaigns, ..one_shard_a_node() }, &[2, 2], 2, 1, 30.0);
    fixture.step();
    assert_eq!(fixture.world.sizes(), [3, 3]);
}

#[test]
fn other_zones_take_the_load_of_one_without_room_and_are_levelled_once_it_has() {
    let mut fixture = zoned(roomy(), &[2, 2], 12, 1, 60.0);
    fixture.world.set_room(1, 2);
    let plan = fixture.minutes(40);
    assert_eq!(fixture.world.sizes(), [4, 3]);
    assert_eq!(
        plan.warnings[0].to_string(),
        "Pods of zone1 have no machine, so the other nodes take their load."
    );
    fixture.world.set_room(1, 9);
    fixture.world.load = 2.0;
    let plan = fixture.minutes(60);
    assert_eq!((fixture.world.sizes(), plan.warnings, plan.stuck), (vec![3, 3], Vec::new(), None));
}

#[test]
fn balanced_awareness_skips_the_counts_that_it_forbids() {
    let scaling = Scaling { max_index_replicas: Replicas(3), ..one_shard_a_node() };
    let mut fixture = zoned(scaling, &[2, 2], 2, 1, 55.0);
    let settings = &mut fixture.world.cluster_mut().settings;
    settings.awareness.insert("zone".to_owned(), vec!["zone0".to_owned(), "zone1".to_owned()]);
    settings.awareness_balance = true;
    for (load, sizes, replicas) in [(2.2, [4, 4], 3), (0.3, [2, 2], 1)] {
        fixture.world.load = load;
        for _ in 0..30 {
            fixture.minutes(1);
            assert_ne!(fixture.size().1, 2);
        }
        assert_eq!((fixture.world.sizes(), fixture.size().1), (sizes.to_vec(), replicas));
    }
}

#[test]
fn forced_awareness_of_a_zone_without_nodes_gets_no_replica_that_would_stay_unassigned() {
    let scaling = Scaling { min_index_replicas: Replicas(2), ..roomy() };
    let mut fixture = zoned(scaling, &[2, 2], 2, 1, 30.0);
    let forced = ["zone0", "zone1", "zone2"].map(str::to_owned);
    fixture.world.cluster_mut().settings.awareness.insert("zone".to_owned(), forced.into());
    assert_eq!((fixture.minutes(5).recommendation.reason, fixture.size().1), ("unplaceable", 1));
}

#[test]
fn one_stateful_set_keeps_zones_even_but_takes_no_machine_for_a_zone() {
    let advice = |attribute: &str, values: [&str; 6], cpu| {
        let mut fixture = Fixture::new(roomy(), 6, 15, 1, cpu);
        let cluster = fixture.world.cluster_mut();
        cluster.settings.awareness.insert(attribute.to_owned(), Vec::new());
        for (node, value) in cluster.nodes.iter_mut().zip(values) {
            node.attributes.insert(attribute.to_owned(), value.to_owned());
        }
        fixture.plan().recommendation.nodes.0
    };
    let in_turn = ["x", "y", "z", "x", "y", "z"];
    assert_eq!([advice("zone", in_turn, 55.0), advice("zone", in_turn, 5.0)], [9, 3]);
    assert_eq!(advice("zone", ["x", "x", "x", "y", "y", "y"], 5.0), 6);
    assert_eq!(advice("k8s_node_name", ["a", "b", "c", "d", "e", "f"], 55.0), 8);
}

#[test]
fn a_main_index_that_another_data_set_shares_is_a_reason_of_its_own() {
    let mut fixture = Fixture::new(one_shard_a_node(), 2, 2, 1, 90.0);
    let cluster = fixture.world.cluster_mut();
    cluster.nodes.push(Node::data("other-0"));
    cluster.indices[0].shards[1] = Shard::started_on(["data-1", "other-0"], 1);
    let plan = fixture.plan();
    assert_eq!(plan.recommendation.reason, "index-shared");
    assert!(plan.warnings.iter().any(|warning| warning.code() == "shared-indices"));
}

#[test]
fn a_zone_that_was_lowered_keeps_its_exclusion_when_the_other_is_given_back() {
    let mut fixture = zoned(scaling(), &[2, 2], 2, 1, 15.0);
    let checker = Checker::new(&fixture.world);
    let plan = fixture.minutes(2);
    assert_eq!(plan.actions[3].code(), "resize-group");
    plan.actions[..3].iter().for_each(|action| fixture.world.apply(action).unwrap());
    fixture.state = fixture.world.stored().clone();
    fixture.world.load = 1.5;
    assert_eq!(waits(&fixture.reconcile()), Some("nodes-leaving"));
    for _ in 0..20 {
        fixture.minutes(1);
        checker.always(&fixture.world).unwrap();
    }
    assert_eq!(fixture.world.sizes(), [2, 2]);
}
