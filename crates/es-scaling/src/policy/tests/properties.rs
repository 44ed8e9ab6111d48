//! What holds for any bounds, indices and load.

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

pub(super) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

prop_compose! {
    fn any_data_set()(
        nodes in (0..12_u32, prop::option::of(0..60_u32), 1..70_u32),
        replicas in (0..3_u32, 0..4_u32),
        shards in (1..4_u32, 0..8_u32),
        indices in prop::collection::vec((1..12_u32, 0..5_u32), 1..4),
        policy in prop::sample::select(vec![Policy::Ladder, Policy::Target, Policy::Forecast]),
        (one_shard, replicas_first) in (prop::bool::weighted(0.3), any::<bool>()),
    ) -> (Scaling, Situation) {
        let scaling = Scaling {
            min_replicas: Nodes(nodes.0),
            max_replicas: Nodes(nodes.1.map_or(0, |more| nodes.0 + more)),
            min_index_replicas: Replicas(replicas.0),
            max_index_replicas: Replicas(replicas.0 + replicas.1),
            min_shards_per_node: shards.0,
            max_shards_per_node: shards.0 + shards.1,
            main_index_alias: one_shard.then(|| "alias-0".to_owned()),
            scale_down_order: match replicas_first {
                true => ScaleDownOrder::ReplicasFirst,
                false => ScaleDownOrder::RatioFirst,
            },
            scale_up_threshold_duration_seconds: 0,
            scale_up_cooldown_seconds: 0,
            scale_down_threshold_duration_seconds: 0,
            scale_down_cooldown_seconds: 0,
            policy,
            ..Scaling::default()
        };
        let index = |(at, (primaries, replicas))| {
            Index::new(format!("index-{at}"), primaries, Replicas(replicas))
                .with_alias(format!("alias-{at}"))
        };
        let indices = indices.into_iter().enumerate().map(index).collect();
        (scaling, Situation::new(Nodes(nodes.2), indices))
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn every_move_is_within_bounds_and_has_a_node_for_each_copy(
        data_set in any_data_set(),
        percents in prop::collection::vec(0.0..120.0, 12),
    ) {
        let mut bench = Bench::new(data_set);
        for percent in percents {
            let before = bench.situation.clone();
            let decision = bench.at_cpu(percent);
            let scaling = &bench.scaling;
            let after = &bench.situation;
            let stays = decision.direction == Direction::None;
            prop_assert_eq!(stays, *after == before, "{:?}", decision);
            if stays {
                continue;
            }
            prop_assert!(after.nodes >= scaling.min_replicas.max(Nodes(1)));
            prop_assert!(after.nodes <= scaling.most_nodes());
            let is_up = decision.direction == Direction::Up;
            prop_assert!(after.nodes == before.nodes || (after.nodes > before.nodes) == is_up);
            let counted = if scaling.main_index_alias.is_some() { 1 } else { usize::MAX };
            for (index, was) in after.indices.iter().zip(&before.indices).take(counted) {
                let no_worse = index.replicas <= was.replicas && after.nodes >= before.nodes;
                let has_nodes = index.replicas.copies() <= after.nodes.count();
                prop_assert!(no_worse || has_nodes, "{:?}", decision);
                let least = scaling.min_index_replicas.min(was.replicas);
                let bounds = least..=scaling.max_index_replicas.max(was.replicas);
                prop_assert!(bounds.contains(&index.replicas), "{:?}", decision);
            }
        }
    }

    #[test]
    fn constant_load_comes_to_rest(data_set in any_data_set(), load in 0.0..30.0) {
        let mut bench = Bench::new(data_set);
        let mut seen = vec![bench.situation.clone()];
        while bench.under(load).direction != Direction::None {
            prop_assert!(!seen.contains(&bench.situation), "it came back to {:?}", bench.situation);
            seen.push(bench.situation.clone());
        }
        prop_assert_eq!(bench.moves(5, |it| it.under(load)), []);
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn constant_load_stays_at_rest_once_the_forecast_starts(
        (scaling, situation) in any_data_set(),
        load in 0.0..30.0,
    ) {
        let mut bench = Bench::new((Scaling { policy: Policy::Forecast, ..scaling }, situation));
        bench.moves(60, |it| it.under(load));
        prop_assert_eq!(bench.moves(2000, |it| it.under(load)), []);
        prop_assert!(bench.advisor.outlook().is_some());
    }
}
