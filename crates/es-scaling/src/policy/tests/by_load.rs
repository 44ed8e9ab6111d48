//! Sizes from each index's load.

use proptest::prelude::*;

use super::{properties::seeded, *};

fn site(more: Value) -> (Scaling, Situation) {
    let indices = vec![
        Index::new("products", 3, Replicas(1)).with_load(6.5, 0.1),
        Index::new("logs", 6, Replicas(0)).with_load(0.0, 0.9),
    ];
    let base = json!({"policy": "target", "targetCPU": 60, "maxIndexReplicas": 9});
    (scaling(base, more), Situation::new(Nodes(6), indices))
}

/// The busiest node's CPU in percent, worked out apart from the planner.
fn busiest(indices: &[Index], nodes: u32, replicas: &[u32]) -> f64 {
    let each = indices.iter().zip(replicas).map(|(index, replicas)| {
        let shards = index.primaries * (replicas + 1);
        let copy = index.search_load.unwrap() / f64::from(shards)
            + index.indexing_load.unwrap() / f64::from(index.primaries);
        f64::from(shards.div_ceil(nodes)) * copy
    });
    100.0 * each.sum::<f64>()
}

impl Bench {
    /// One reading, with the busiest node as the indices' loads make it and the rest idle.
    fn under_own_loads(&mut self) -> Decision {
        let Situation { nodes, indices, .. } = &self.situation;
        let replicas: Vec<u32> = indices.iter().map(|index| index.replicas.0).collect();
        let highest = busiest(indices, nodes.0, &replicas);
        self.reconcile(CpuSample::summary(highest, highest, highest, *nodes))
    }
}

#[test]
fn the_searched_index_gets_replicas_and_the_written_one_none() {
    let (scaling, situation) = site(json!({}));
    let decision = size_for_load(&scaling, &situation).unwrap();
    assert_eq!((decision.nodes, changes(&decision)), (Nodes(18), vec![("products", 5)]));
    assert_eq!(json!(decision)["predictedCpuPercent"].as_f64().unwrap().round(), 54.0);
}

#[test]
fn one_move_at_most_doubles_and_the_way_back_waits_for_the_threshold() {
    let mut bench = Bench::new(site(json!({})));
    let first = bench.under_own_loads();
    assert_eq!((first.nodes, changes(&first)), (Nodes(12), vec![("products", 3)]));
    assert!(first.explanation().contains("It needs 18 nodes"), "{}", first.explanation());
    assert_eq!(bench.moves(10, Bench::under_own_loads), [(0, 18)]);
    bench.situation.indices[0].search_load = Some(0.1);
    assert_eq!(bench.moves(120, Bench::under_own_loads), [(30, 2)]);
    assert_eq!(bench.situation.indices[1].replicas, Replicas(0));
}

#[test]
fn the_bound_that_blocks_is_named() {
    for (more, logs, cause) in [
        (json!({"maxReplicas": 6}), 0.9, "It needs 18 nodes, but maxReplicas is 6."),
        (json!({"maxIndexReplicas": 1}), 0.9, "but its maxIndexReplicas is 1."),
        (json!({"indices": [{"match": "logs"}]}), 0.9, "does not select it."),
        (json!({}), 9.0, "It needs more primaries."),
    ] {
        let mut bench = Bench::new(site(more));
        bench.situation.indices[1].indexing_load = Some(logs);
        bench.moves(10, Bench::under_own_loads);
        let decision = bench.under_own_loads();
        assert_eq!(decision.reason.code(), "at-ceiling");
        assert!(decision.explanation().ends_with(cause), "{}", decision.explanation());
    }
}

#[test]
fn the_ladder_holds_a_step_that_relieves_nothing_and_says_what_would() {
    let (scaling, mut situation) = site(json!({"policy": "ladder", "scaleUpCPUBoundary": 60}));
    situation.indices.extend((0..50).map(|it| Index::new(format!("tiny-{it}"), 1, Replicas(1))));
    let decision = decide(&scaling, &situation, Load::High);
    assert_eq!((decision.direction, decision.reason.code()), (Direction::None, "no-relief"));
    assert!(decision.explanation().contains("18 nodes with 5 replicas of \"products\" would"));
}

#[test]
fn many_light_indices_are_not_all_put_on_one_node() {
    let light = (0..100).map(|it| Index::new(format!("t{it}"), 1, Replicas(1)).with_load(0.1, 0.0));
    let situation = Situation::new(Nodes(20), light.collect());
    let decision = size_for_load(&site(json!({"maxIndexReplicas": 1})).0, &situation).unwrap();
    assert!((17..=28).contains(&decision.nodes.0), "{}", decision.nodes);
}

#[test]
fn under_an_alias_writes_count_on_every_replica() {
    let scaling = site(json!({"mainIndexAlias": "live"})).0;
    let nodes = |search, indexing| {
        let main = Index::new("a", 4, Replicas(1)).with_alias("live").with_load(search, indexing);
        size_for_load(&scaling, &Situation::new(Nodes(8), vec![main])).unwrap().nodes.0
    };
    assert_eq!([nodes(7.2, 0.0), nodes(7.2, 1.2)], [12, 24]);
}

#[test]
fn a_floor_is_met_with_the_fewest_nodes_that_are_of_use() {
    let always = json!([{"name": "sale", "from": "00:00", "to": "24:00", "minReplicas": 8}]);
    let mut bench = Bench::new(site(json!({"campaigns": always, "maxIndexReplicas": 3})));
    bench.situation.indices[0].search_load = Some(0.5);
    let decision = bench.under_own_loads();
    assert_eq!((decision.nodes, changes(&decision)), (Nodes(9), vec![("products", 2)]));
    assert_eq!(bench.moves(100, Bench::under_own_loads), []);

    bench.situation = Situation::new(Nodes(7), vec![Index::new("a", 13, Replicas(0))]);
    assert_eq!(bench.at_cpu(55.0).nodes, Nodes(8));
}

prop_compose! {
    fn any_indices()(
        each in prop::collection::vec((1..7_u32, 1..4_u32, 0.0..4.0, 0.0..0.3), 1..4),
    ) -> Vec<Index> {
        let index = |(at, (primaries, replicas, search, indexing))| {
            Index::new(format!("index-{at}"), primaries, Replicas(replicas))
                .with_load(search, indexing)
        };
        each.into_iter().enumerate().map(index).collect()
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn trying_every_size_finds_none_with_fewer_nodes_or_changes(
        indices in any_indices(),
        nodes in 4..30_u32,
    ) {
        let was: Vec<u32> = indices.iter().map(|index| index.replicas.0).collect();
        let choices = (0..5_u32.pow(was.len() as u32)).map(|number| {
            Vec::from_iter((0..was.len() as u32).map(|at| 1 + number / 5_u32.pow(at) % 5))
        });
        let best = (2..=36).find_map(|nodes| {
            let enough = choices.clone().filter(|replicas| {
                replicas.iter().all(|it| *it < nodes) && busiest(&indices, nodes, replicas) <= 60.0
            });
            let changed = |to: Vec<u32>| to.iter().zip(&was).filter(|(a, b)| a != b).count();
            Some((nodes, enough.map(changed).min()?))
        });
        let scaling = site(json!({"maxIndexReplicas": 5})).0;
        let decision = size_for_load(&scaling, &Situation::new(Nodes(nodes), indices)).unwrap();
        match best {
            Some(best) => prop_assert_eq!((decision.nodes.0, decision.replica_changes.len()), best),
            None => prop_assert!(decision.predicted_cpu_percent > Some(60.0)),
        }
    }

    #[test]
    fn a_constant_load_comes_to_rest_by_moves_that_only_add_or_only_remove(
        indices in any_indices(),
        nodes in 4..30_u32,
        most_shards in 1..12_u32,
    ) {
        let more = json!({"maxIndexReplicas": 5, "maxShardsPerNode": most_shards,
            "scaleDownThresholdDurationSeconds": 0, "scaleDownCooldownSeconds": 0});
        let mut bench = Bench::new((site(more).0, Situation::new(Nodes(nodes), indices)));
        for _ in 0..12 {
            let before = bench.situation.nodes;
            let decision = bench.under_own_loads();
            let is_up = decision.direction == Direction::Up;
            prop_assert!(decision.replica_changes.iter().all(|it| (it.to > it.from) == is_up));
            prop_assert!(decision.nodes.0 <= 2 * before.0);
        }
        prop_assert_eq!(bench.moves(5, Bench::under_own_loads), []);
    }
}
