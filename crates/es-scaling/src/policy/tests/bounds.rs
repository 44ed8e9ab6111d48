//! Which replicas may change.

use super::*;

fn situation(nodes: u32, indices: impl IntoIterator<Item = Index>) -> Situation {
    Situation::new(Nodes(nodes), indices.into_iter().collect())
}

fn index(name: &str, primaries: u32, replicas: u32) -> Index {
    Index::new(name, primaries, Replicas(replicas))
}

fn keys(keys: Value) -> Scaling {
    scaling(keys, json!({}))
}

#[test]
fn hidden_indices_are_no_shards_to_spread() {
    let hidden = (0..36).map(|number| index(&format!(".internal-{number}"), 1, 1));
    let situation = situation(6, hidden.chain([index("hot", 3, 1)]));
    let decision = decide(&keys(json!({})), &situation, Load::High);
    assert_eq!((decision.nodes, changes(&decision)), (Nodes(9), vec![("hot", 2)]));
    assert!(decision.explanation().ends_with("Replicas go from 1 to 2 for \"hot\"."));
}

#[test]
fn indices_on_every_node_do_not_crowd_it() {
    let everywhere = (0..4).map(|it| index(&format!("all-{it}"), 1, 5).keeping_replicas(6));
    let situation = situation(6, everywhere.chain([index("hot", 3, 1)]));
    let decision = decide(&keys(json!({"maxShardsPerNode": 4})), &situation, Load::Normal);
    assert_eq!(decision.direction, Direction::None);
}

#[test]
fn a_default_bound_forces_nothing_and_a_written_one_does() {
    let situation = situation(6, [index("hot", 3, 1), index("log", 1, 0), index("wide", 1, 5)]);
    assert_eq!(decide(&keys(json!({})), &situation, Load::Normal).direction, Direction::None);
    let written = keys(json!({"minIndexReplicas": 1, "maxIndexReplicas": 3}));
    assert_eq!(changes(&decide(&written, &situation, Load::Normal)), [("log", 1), ("wide", 3)]);
    let mut by_hand = Scaling::default();
    by_hand.enforce_index_replica_bounds();
    assert_eq!(changes(&decide(&by_hand, &situation, Load::Normal)), [("log", 1), ("wide", 3)]);
}

#[test]
fn an_index_above_the_maximum_neither_blocks_growth_nor_shrinks_under_high_load() {
    let situation = situation(12, [index("hot", 3, 1), index("wide", 1, 5)]);
    for bounds in [json!({}), json!({"maxIndexReplicas": 3})] {
        let decision = decide(&keys(bounds), &situation, Load::High);
        assert_eq!((decision.nodes, changes(&decision)), (Nodes(15), vec![("hot", 2)]));
    }
}

#[test]
fn surplus_replicas_are_dropped_where_more_nodes_are_not_allowed() {
    let scaling = keys(json!({"maxReplicas": 4, "maxIndexReplicas": 1, "maxShardsPerNode": 3}));
    let decision = decide(&scaling, &situation(4, [index("shop", 6, 3)]), Load::Low);
    assert_eq!(changes(&decision), [("shop", 1)]);
    let crowded = decide(&scaling, &situation(4, [index("shop", 9, 1)]), Load::Low);
    assert!(crowded.explanation().ends_with("It needs 6 nodes, but maxReplicas is 4."));
}

#[test]
fn entries_match_names_aliases_and_data_streams_and_the_first_counts() {
    let scaling = keys(json!({"indices": [
        {"match": "live", "minIndexReplicas": 4},
        {"match": "logs-app", "maxIndexReplicas": 0},
        {"match": "p*", "minIndexReplicas": 2},
        {"match": "typo"}]}));
    let situation = situation(
        6,
        [
            index("products-1", 1, 1).with_alias("live"),
            index("products-2", 1, 1),
            index(".ds-logs-app-000003", 1, 1),
            index(".ds-logs-app-2026.03.02-000001", 1, 1),
            index("other", 100, 0),
        ],
    );
    let decision = decide(&scaling, &situation, Load::Normal);
    let replicas = changes(&decision).into_iter().map(|(_, to)| to);
    assert_eq!(Vec::from_iter(replicas), [4, 2, 0, 0]);
    let warnings = SizingWarning::all(&scaling, &situation, &decision.index_replicas);
    assert!(warnings[0].explanation.contains("\"typo\" matches no"), "{warnings:?}");
}

#[test]
fn the_last_replica_is_kept_by_target_and_warned_of_by_the_ladder() {
    let busy = situation(2, [index("products", 1, 1).with_load(0.1, 0.0)]);
    let zero = keys(json!({"minIndexReplicas": 0}));
    assert_eq!(size_for_load(&zero, &busy).unwrap().direction, Direction::None);
    let allowed = keys(json!({"indices": [{"match": "*", "minIndexReplicas": 0}]}));
    assert_eq!(changes(&size_for_load(&allowed, &busy).unwrap()), [("products", 0)]);

    let decision = decide(&zero, &busy, Load::Low);
    assert!(decision.explanation().contains("Replicas go from 1 to 0 for \"products\"."));
    assert_eq!(SizingWarning::all(&zero, &busy, &decision.index_replicas)[0].code, "last-replica");
}

#[test]
fn only_counts_that_the_cluster_accepts_are_chosen() {
    let mut zoned = index("hot", 2, 1).with_load(3.0, 0.0);
    zoned.replica_rule.zones = Some(2);
    let situation = situation(4, [zoned]);
    let scaling = keys(json!({"maxIndexReplicas": 6}));
    assert_eq!(changes(&decide(&scaling, &situation, Load::High)), [("hot", 3)]);
    let decision = size_for_load(&scaling, &situation).unwrap();
    assert_eq!((decision.nodes, changes(&decision)), (Nodes(6), vec![("hot", 5)]));
}

#[test]
fn doubtful_settings_are_warned_of_at_their_keys() {
    let warned = |more: Value| {
        let warnings = keys(more).warnings("2026-03-02T00:00Z".parse().unwrap());
        warnings.into_iter().map(|it| it.path).collect::<Vec<_>>()
    };
    assert_eq!(warned(json!({"mainIndexAlias": "a", "maxShardsPerNode": 1})), [""; 0]);
    assert_eq!(warned(json!({"targetCPU": 60})), ["targetCPU"]);
    assert_eq!(warned(json!({"policy": "target", "scaleDownOrder": "ratioFirst"})).len(), 1);
    assert_eq!(warned(json!({"scaleDownCPUBoundary": 38})), ["scaleDownCPUBoundary"]);
    let old = json!({"name": "a", "from": "2025-01-01T00:00Z", "to": "2025-01-02T00:00Z",
        "minReplicas": 2});
    assert_eq!(warned(json!({"campaigns": [old]})), ["campaigns[0].to"]);

    let coarse = keys(json!({"scaleDownCPUBoundary": 30}));
    let warnings = SizingWarning::all(&coarse, &situation(6, [index("a", 3, 1)]), &[].into());
    assert_eq!(warnings[0].code, "boundaries-too-close");
}

#[test]
fn keys_in_seconds_take_a_length_of_time() {
    assert_eq!(keys(json!({"scaleUpCooldownSeconds": "10m"})).scale_up_cooldown_seconds, 600);
    for bad in [json!(-1), json!("soon"), json!(1.5), json!(null), json!(1_u64 << 40)] {
        assert!(serde_json::from_value::<Scaling>(json!({"scaleUpCooldownSeconds": bad})).is_err());
    }
}

#[test]
fn every_key_that_is_written_out_is_read_back() {
    let mut scaling = Scaling { target_disk_percent: Some(50.0), ..Scaling::default() };
    let read: Scaling = serde_json::from_value(json!(scaling)).unwrap();
    assert_eq!(read.written.len(), json!(scaling).as_object().unwrap().len());
    scaling.written.clone_from(&read.written);
    assert_eq!(read, scaling);
}
