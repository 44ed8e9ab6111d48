//! One decision at a time.

use super::*;

/// The nodes and the first index's replicas after each step, until there is none.
fn walk(scaling: &Scaling, situation: &mut Situation, load: Load) -> Vec<(u32, u32)> {
    let step = || {
        let decision = decide(scaling, situation, load);
        decision.apply_to(situation);
        (decision.direction != Direction::None)
            .then(|| (decision.nodes.0, situation.indices[0].replicas.0))
    };
    std::iter::from_fn(step).take(20).collect()
}

#[test]
fn the_ladder_spreads_before_it_copies_and_comes_down_in_either_order() {
    for (order, down) in [
        ("ratioFirst", [(32, 3), (24, 3), (18, 2)]),
        ("replicasFirst", [(36, 2), (24, 2), (18, 2)]),
    ] {
        let (scaling, mut situation) = shop(json!({"scaleDownOrder": order}));
        assert_eq!(walk(&scaling, &mut situation, Load::High), [(24, 2), (36, 2), (48, 3)]);
        assert_eq!(decide(&scaling, &situation, Load::High).reason.code(), "at-ceiling");
        assert_eq!(walk(&scaling, &mut situation, Load::Low), down);
        assert_eq!(decide(&scaling, &situation, Load::Low).reason.code(), "at-floor");
    }
}

#[test]
fn one_shard_a_node_follows_the_alias_alone() {
    let scaling = scaling(
        json!({"mainIndexAlias": "live", "maxReplicas": 14, "minIndexReplicas": 0}),
        json!({}),
    );
    let indices =
        vec![Index::new("v1", 4, Replicas(0)).with_alias("live"), Index::new("v2", 4, Replicas(0))];
    let mut situation = Situation::new(Nodes(4), indices);
    assert_eq!(walk(&scaling, &mut situation, Load::High), [(8, 1), (12, 2)]);
    assert_eq!(situation.indices[1].replicas, Replicas(0));

    situation.indices[1].aliases.push("live".to_owned());
    assert_eq!(decide(&scaling, &situation, Load::Low).reason.code(), "alias-ambiguous");
    situation.indices[0].aliases.clear();
    let moved = decide(&scaling, &situation, Load::Low);
    assert_eq!((moved.nodes, moved.index_replicas["v2"]), (Nodes(12), Replicas(2)));
    situation.indices[1].aliases.clear();
    assert_eq!(decide(&scaling, &situation, Load::Low).reason.code(), "alias-missing");
}

#[test]
fn a_full_disk_vetoes_only_a_shrink() {
    let (scaling, mut situation) = shop(json!({}));
    (situation.nodes, situation.disk_used_percent) = (Nodes(24), Some(75.1));
    assert_eq!(
        decide(&scaling, &situation, Load::Low).reason,
        Reason::DiskFull { percent: 75.1, watermark: 75.0 }
    );
    assert_eq!(decide(&scaling, &situation, Load::High).nodes, Nodes(36));
}

#[test]
fn a_replica_without_a_node_for_it_is_vetoed() {
    let scaling = scaling(json!({"maxReplicas": 2}), json!({}));
    let situation = Situation::new(Nodes(2), vec![Index::new("a", 1, Replicas(1))]);
    let decision = decide(&scaling, &situation, Load::High);
    assert_eq!(decision.reason, Reason::MoreCopiesThanNodes { copies: 3, nodes: Nodes(2) });
}

#[test]
fn high_load_never_shrinks_a_data_set_that_is_above_its_top_rung() {
    let mut bench = Bench::new(shop(json!({"policy": "target"})));
    bench.situation.nodes = Nodes(70);
    assert_eq!(bench.at_cpu(90.0).reason, Reason::AtCeiling { nodes: Nodes(70) });
}

#[test]
fn every_policy_keeps_the_node_bounds_without_cpu_figures() {
    for policy in ["ladder", "target", "forecast"] {
        let mut bench = Bench::new(shop(json!({"policy": policy, "minReplicas": 20})));
        assert_eq!(bench.reconcile(CpuSample::default()).nodes, Nodes(20), "{policy}");
    }
}

#[test]
fn the_sample_is_the_lower_median_of_what_is_known() {
    let now = Timestamp::from_second(1_000).unwrap();
    let measured =
        |percent, age| PodCpu::Measured { percent, at: Period::seconds(age).before(now) };
    let sample = CpuSample::of([10.0, 90.0, 30.0, 50.0].map(|percent| measured(percent, 120)), now);
    assert_eq!(
        (sample.percent(), sample.total(), sample.is_complete()),
        (Some(30.0), Some(1.8), true)
    );

    let half = CpuSample::of([measured(70.0, 0), measured(0.0, 121), PodCpu::WarmingUp], now);
    assert_eq!((half.percent(), half.total(), half.is_complete()), (Some(70.0), None, false));
    assert_eq!(
        CpuSample::of([measured(70.0, 0), measured(f64::NAN, 0), PodCpu::Unknown], now).percent(),
        None
    );
}

#[test]
fn each_faulty_setting_is_named() {
    let faults = |keys: Value| {
        let problems = serde_json::from_value::<Scaling>(keys).unwrap().problems();
        problems.into_iter().map(|problem| problem.path).collect::<Vec<_>>()
    };
    assert_eq!(faults(json!({"minReplicas": 1, "minIndexReplicas": 3})), [""; 0]);
    assert_eq!(
        faults(json!({"minReplicas": 5, "maxReplicas": 4, "targetCPU": 0})),
        ["targetCPU", "minReplicas"]
    );
    assert_eq!(faults(json!({"scaleDownCPUBoundary": 40})), ["scaleDownCPUBoundary"]);
    let campaigns = json!({"maxReplicas": 9, "campaigns": [
        {"name": "a", "from": "2026-03-02T00:00Z", "to": "2026-03-01T00:00Z", "minReplicas": 10},
        {"name": "a", "from": "09:00", "to": "2026-03-01T00:00Z", "minReplicas": 9}]});
    assert_eq!(
        faults(campaigns),
        ["campaigns[0].minReplicas", "campaigns[0].to", "campaigns[1].to", "campaigns[1].name"]
    );
}
