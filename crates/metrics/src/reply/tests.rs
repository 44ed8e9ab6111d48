//! Small replies, and the series that they must give.

use serde_json::{Value, json};
use strum::VariantArray;

use crate::collector::Collector;
use crate::config::{Collect, MAX_SELECTOR_BYTES};
use crate::endpoint::Endpoint;
use crate::text::{Labels, PREFIX, assemble, text_of};

/// The lines of series, without their prefix.
struct Series(Vec<String>);

fn try_read(endpoint: &Endpoint, reply: &Value) -> Result<Series, String> {
    let parsed = super::read(endpoint.clone(), &Labels::default(), reply.to_string().as_bytes())?;
    let text = text_of(&assemble(parsed.series.iter()));
    let declared = endpoint.families();
    for name in text
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE ")?.strip_prefix(PREFIX)?.split(' ').next())
    {
        assert!(declared.iter().any(|family| family.name == name), "{name} is not declared");
    }
    Ok(Series(
        text.lines().filter_map(|line| line.strip_prefix(PREFIX)).map(String::from).collect(),
    ))
}

fn read(endpoint: Endpoint, reply: Value) -> Series {
    try_read(&endpoint, &reply).unwrap()
}

impl Series {
    /// The values of the series of `name` that have every one of `labels`.
    fn values(&self, name: &str, labels: &[&str]) -> Vec<f64> {
        let named = self.0.iter().filter(|line| line.split(['{', ' ']).next() == Some(name));
        let labelled = named.filter(|line| labels.iter().all(|label| line.contains(label)));
        labelled.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
    }
}

fn every_endpoint() -> impl Iterator<Item = Endpoint> {
    let first = Collector::VARIANTS.iter().flat_map(|collector| Endpoint::of(*collector));
    first.chain([Endpoint::Snapshots { repository: "backups".into() }])
}

#[test]
fn what_a_node_does_not_know_has_no_series() {
    let node = json!({
        "os": {"cpu": {"percent": -1}, "mem": {"used_in_bytes": 7}},
        "process": {"cpu": {"percent": 0, "total_in_millis": -1}},
        "jvm": {"uptime_in_millis": 1500, "mem": "n/a", "gc": {"collectors": []}},
        "http": {"clients": [{"id": 1}]},
    });
    let series = read(Endpoint::Nodes, json!({"nodes": {"a": node}}));
    let lines = series.0.iter().filter(|line| !line.starts_with("nodes_roles"));
    let found: Vec<_> = lines
        .map(|line| (line.split('{').next().unwrap(), line.rsplit(' ').next().unwrap()))
        .collect();
    assert_eq!(
        found,
        [("jvm_uptime_seconds", "1.5"), ("os_mem_used_bytes", "7"), ("process_cpu_percent", "0")]
    );
}

#[test]
fn a_cluster_manager_is_a_master_and_a_tier_holds_data() {
    let node = json!({"name": "n", "host": "h", "roles": ["cluster_manager", "data_hot"],
        "indices": {"docs": {"count": 3}}});
    let series = read(Endpoint::Nodes, json!({"nodes": {"id": node}}));
    let labels = concat!(
        r#"{es_client_node="false",es_data_node="true",es_ingest_node="false","#,
        r#"es_master_node="true",host="h",name="n"}"#
    );
    assert_eq!(series.values("indices_docs", &[labels]), [3.0]);
    for (role, held) in [
        ("master", 1.0),
        ("cluster_manager", 1.0),
        ("data_hot", 1.0),
        ("data", 0.0),
        ("client", 0.0),
    ] {
        assert_eq!(
            series.values("nodes_roles", &[&format!(r#"node="id",role="{role}""#)]),
            [held],
            "{role}"
        );
    }
}

#[test]
fn namesakes_are_told_apart_and_no_series_is_there_twice() {
    let node = |name, docs| {
        let disk = json!({"device_name": "sda", "operations": 1});
        json!({"name": name, "host": "h", "indices": {"docs": {"count": docs}},
            "fs": {"io_stats": {"devices": [disk, disk]}}})
    };
    let series = read(
        Endpoint::Nodes,
        json!({"nodes": {"a": node("twin", 1), "b": node("twin", 2), "c": node("only", 3)}}),
    );
    assert_eq!(series.values("indices_docs", &[r#"node="a""#]), [1.0]);
    assert_eq!(series.values("indices_docs", &[r#"node="b""#]), [2.0]);
    assert_eq!(series.values("indices_docs", &[r#"name="only"}"#]), [3.0]);
    assert_eq!(series.values("filesystem_io_stats_device_operations_count", &[]).len(), 3);
}

#[test]
fn the_setting_in_force_is_found_however_it_is_nested_or_spelt() {
    let series = read(
        Endpoint::ClusterSettings,
        json!({
            "transient": {"cluster.routing.allocation.enable": "NEW_PRIMARIES"},
            "persistent": {"cluster": {"routing.allocation": {
                "enable": "none",
                "disk": {"watermark": {"low": {"max_headroom": "-1"}, "high": "1.5GB"}},
            }}},
            "defaults": {
                "cluster.routing.allocation.disk.watermark.low": "85%",
                "cluster.routing.allocation.disk.watermark.high": "90%",
                "cluster.routing.allocation.disk.watermark.flood_stage.frozen": "99%",
                "cluster.routing.allocation.disk.watermark.flood_stage": "0.95",
                "cluster.max_shards_per_node": ["odd"],
            },
        }),
    );
    let expected = [
        "clustersettings_allocation_watermark_flood_stage_ratio 0.95",
        "clustersettings_allocation_watermark_high_bytes 1610612736",
        "clustersettings_allocation_watermark_low_ratio 0.85",
        "clustersettings_stats_shard_allocation_enabled 2",
    ];
    assert_eq!(series.0, expected);
}

#[test]
fn mapped_fields_count_as_the_limit_counts_them() {
    let properties = json!({
        "title": {"type": "text", "fields": {"raw": {"type": "keyword"}}},
        "properties": {"type": "nested", "properties": {"fields": {"type": "long"}}},
    });
    let reply = json!({"a": {"mappings": {"properties": properties}},
        "empty": {"mappings": {}}, "odd": {"mappings": 1}});
    assert_eq!(
        read(Endpoint::IndexMappings, reply).values("indices_mappings_stats_fields", &[]),
        [4.0, 0.0]
    );
}

#[test]
fn a_failed_snapshot_is_the_newest_but_not_the_last_backup() {
    let repository = || Endpoint::Snapshots { repository: "r".into() };
    let snapshot =
        |state, start| json!({"state": state, "start_time_in_millis": start, "indices": [1, 2]});
    let snapshots =
        [snapshot("FAILED", 9999), snapshot("SUCCESS", 1000), snapshot("PARTIAL", 5000)];
    let series = read(repository(), json!({"snapshots": snapshots}));
    assert_eq!(series.values("snapshot_stats_oldest_snapshot_timestamp", &[]), [1.0]);
    assert_eq!(series.values("snapshot_stats_latest_snapshot_timestamp_seconds", &[]), [5.0]);
    assert_eq!(series.values("snapshot_stats_snapshot_start_time_timestamp", &["FAILED"]), [9.0]);
    assert_eq!(series.values("snapshot_stats_snapshot_number_of_indices", &["FAILED"]), [2.0]);
    assert_eq!(
        read(repository(), json!({}))
            .values("snapshot_stats_latest_snapshot_timestamp_seconds", &[]),
        [0.0]
    );
}

#[test]
fn lifecycles_tasks_and_the_health_report_are_read() {
    let managed = json!({"managed": true, "phase": "hot", "action": "rollover", "step": "check"});
    let ilm =
        read(Endpoint::IlmIndices, json!({"indices": {"a": managed, "b": {"managed": false}}}));
    let expected = [
        r#"ilm_index_status{action="rollover",index="a",phase="hot",step="check"} 1"#,
        r#"ilm_index_status{action="",index="b",phase="",step=""} 0"#,
    ];
    assert_eq!(ilm.0, expected);
    let status = read(Endpoint::IlmStatus, json!({"operation_mode": "STOPPING"}));
    assert_eq!(
        (status.values("ilm_status", &["STOPPING"]), status.values("ilm_status", &[])),
        (vec![1.0], vec![0.0, 1.0, 0.0])
    );

    let tasks = read(
        Endpoint::Tasks,
        json!({"tasks": [{"action": "x"}, {"action": "y"}, {"action": "x"}]}),
    );
    assert_eq!(
        tasks.0,
        [r#"task_stats_action{action="x"} 2"#, r#"task_stats_action{action="y"} 1"#]
    );

    let availability = json!({"status": "yellow", "details": {"unassigned_replicas": 4}});
    let report = json!({"status": "unknown", "indicators": {"shards_availability": availability}});
    let report = read(Endpoint::HealthReport, report);
    assert_eq!(report.values("health_report_status", &[]), [0.0; 3]);
    assert_eq!(report.values("health_report_shards_availabilty_status", &["yellow"]), [1.0]);
    assert_eq!(report.values("health_report_unassigned_replicas", &[]), [4.0]);
    assert_eq!(report.0.len(), 7);
}

#[test]
fn nodes_and_shards_that_did_not_answer_are_counted_with_their_cause() {
    let failed = |endpoint, reply: Value| {
        let parsed = super::read(endpoint, &Labels::default(), reply.to_string().as_bytes());
        parsed.map(|parsed| parsed.failed.map(|it| (it.count, it.cause.unwrap_or_default())))
    };
    let node = json!({"type": "failed_node_exception", "reason": "Failed node [b]", "node_id": "b",
        "caused_by": {"type": "circuit_breaking_exception", "reason": "Data too large"}});
    let cause = "b: circuit_breaking_exception: Data too large";
    let summary = json!({"failed": 1, "failures": [node]});
    let some = json!({"_nodes": summary, "nodes": {"a": {}}});
    assert_eq!(failed(Endpoint::Nodes, some), Ok(Some((1, cause.into()))));
    let none = json!({"_nodes": summary, "nodes": {}});
    assert_eq!(failed(Endpoint::Nodes, none), Err(format!("no node answered: {cause}")));
    let tasks = json!({"node_failures": [node]});
    assert_eq!(failed(Endpoint::Tasks, tasks), Ok(Some((1, cause.into()))));

    let shard = json!({"shard": 0, "index": "logs", "reason": {"type": "io", "reason": "closed"}});
    for endpoint in [Endpoint::Indices, Endpoint::Shards, Endpoint::DataStreams] {
        let reply = json!({"_shards": {"failed": 3, "failures": [shard]}});
        assert_eq!(failed(endpoint, reply), Ok(Some((3, "logs: io: closed".into()))));
    }
    assert_eq!(failed(Endpoint::Indices, json!({"indices": {}})), Ok(None));
}

#[test]
fn streamed_lists_are_counted() {
    let copy = |state, node| json!({"index": "a", "state": state, "node": node});
    let copies = json!([copy("STARTED", "x"), copy("INITIALIZING", "y"), copy("STARTED", "x")]);
    assert_eq!(read(Endpoint::NodeShards, copies).0, [r#"node_shards_total{node="x"} 2"#]);
    let index =
        |blocked| json!({"settings": {"index": {"blocks": {"read_only_allow_delete": blocked}}}});
    let settings = read(Endpoint::IndexSettings, json!({"a": index("true"), "b": index("false")}));
    assert_eq!(settings.values("indices_settings_stats_read_only_indices", &[]), [1.0]);
    assert_eq!(settings.values("indices_settings_total_fields", &[r#"index="b""#]), [1000.0]);
}

#[test]
fn json_from_something_else_is_no_cluster() {
    for endpoint in [
        Endpoint::Info,
        Endpoint::Health,
        Endpoint::Nodes,
        Endpoint::Indices,
        Endpoint::ClusterSettings,
    ] {
        assert!(
            try_read(&endpoint, &json!({"status": "green", "message": "sign in"})).is_err(),
            "{endpoint:?}"
        );
    }
    for no_indices in [json!({}), json!({"_shards": {"total": 0}, "indices": {}})] {
        assert!(try_read(&Endpoint::Indices, &no_indices).is_ok(), "{no_indices}");
    }
}

#[test]
fn every_request_fits_the_line_that_a_server_accepts() {
    let longest = "x".repeat(MAX_SELECTOR_BYTES);
    let collect = Collect {
        node_selector: Some(longest.clone()),
        index_patterns: vec![longest.clone()],
        task_actions: longest,
        ..Collect::default()
    };
    for endpoint in every_endpoint() {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(endpoint.query(&collect))
            .finish();
        let line = format!("GET {}?{query} HTTP/1.1", endpoint.path(&collect));
        assert!(line.len() <= 4096, "{endpoint:?}: {}", line.len());
    }
}

/// Replies are made of the very keys that are asked for, with values of any type in any place.
#[test]
fn no_reply_gives_a_broken_line_or_a_series_twice() {
    fn any_value(random: &mut fastrand::Rng, paths: &[Vec<&str>], depth: usize) -> Value {
        let odd = [
            json!(null),
            json!(-1),
            json!(1e300),
            json!(0.5),
            json!("a\"\\\n{"),
            json!("NaN"),
            json!(true),
        ];
        let deeper: Vec<_> = paths.iter().filter(|path| path.len() > depth).cloned().collect();
        match random.u8(..10) {
            0 => json!([any_value(random, paths, depth), any_value(random, paths, depth)]),
            2.. if !deeper.is_empty() => (0..4)
                .map(|_| {
                    let key = deeper[random.usize(..deeper.len())][depth];
                    let within: Vec<_> =
                        deeper.iter().filter(|path| path[depth] == key).cloned().collect();
                    (
                        key.replace('*', ["a", "\"b\n"][random.usize(..2)]),
                        any_value(random, &within, depth + 1),
                    )
                })
                .collect(),
            _ => odd[random.usize(..odd.len())].clone(),
        }
    }

    let mut random = fastrand::Rng::with_seed(7);
    let mut lines = 0;
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    for endpoint in (0..rounds).flat_map(|_| every_endpoint()) {
        let mut fields = endpoint.fields();
        fields.extend(
            ["*.aliases.*", "*.mappings.properties.*.fields.*", "state", "node"].map(String::from),
        );
        let reply = any_value(
            &mut random,
            &fields.iter().map(|field| field.split('.').collect()).collect::<Vec<_>>(),
            0,
        );
        let mut seen = std::collections::HashSet::new();
        for line in try_read(&endpoint, &reply).map(|series| series.0).unwrap_or_default() {
            let (series, value) = line.rsplit_once(' ').unwrap();
            assert!(
                value.parse().is_ok_and(f64::is_finite) && seen.insert(series.to_owned()),
                "{line} from {reply}"
            );
            lines += 1;
        }
    }
    assert!(lines > 500, "{lines}");
}
