//! The series of a cluster as a whole.

use crate::table::Label::Field;
use crate::table::{Metric, Table, counter, gauge, info};

const fn color(name: &'static str, path: &'static str, help: &'static str) -> Metric {
    gauge(name, path, help).states("color", &["green", "yellow", "red"])
}

const fn mode(name: &'static str, path: &'static str, help: &'static str) -> Metric {
    gauge(name, path, help).states("operation_mode", &["RUNNING", "STOPPING", "STOPPED"])
}

/// From `/`.
#[rustfmt::skip]
pub const INFO: Table = Table {
  rows: "",
  labels: &[
    Field("cluster_uuid", "cluster_uuid"),
    Field("version", "version.number"),
    Field("lucene_version", "version.lucene_version"),
    Field("build_date", "version.build_date"),
    Field("build_hash", "version.build_hash"),
  ],
  metrics: &[
    info("version", "1, with the version of the node that answered."),
    info("clusterinfo_version_info", "1, with the version of the node that answered."),
]};

/// From `/_cluster/health`.
#[rustfmt::skip]
pub const HEALTH: Table = Table { rows: "", labels: &[], metrics: &[
    color("cluster_health_status", "status", "1 for the cluster's present colour."),
    gauge("cluster_health_number_of_nodes", "number_of_nodes", "Nodes in the cluster."),
    gauge("cluster_health_number_of_data_nodes", "number_of_data_nodes", "Nodes that hold data."),
    gauge("cluster_health_active_primary_shards", "active_primary_shards",
        "Primary shards that serve."),
    gauge("cluster_health_active_shards", "active_shards",
        "Shard copies that serve, primaries and replicas."),
    gauge("cluster_health_relocating_shards", "relocating_shards",
        "Shard copies on their way to another node."),
    gauge("cluster_health_initializing_shards", "initializing_shards",
        "Shard copies that are being built."),
    gauge("cluster_health_unassigned_shards", "unassigned_shards",
        "Shard copies that have no node."),
    gauge("cluster_health_delayed_unassigned_shards", "delayed_unassigned_shards",
        "Shard copies that wait for their node to come back."),
    gauge("cluster_health_number_of_pending_tasks", "number_of_pending_tasks",
        "Changes that wait for the master."),
    gauge("cluster_health_task_max_waiting_in_queue_millis", "task_max_waiting_in_queue_millis",
        "How long the oldest of the changes that wait for the master has waited."),
    gauge("cluster_health_number_of_in_flight_fetch", "number_of_in_flight_fetch",
        "Questions about shard copies that nodes have yet to answer."),
]};

/// From `/_health_report`.
#[rustfmt::skip]
pub const HEALTH_REPORT: Table = Table { rows: "", labels: &[], metrics: &[
    color("health_report_status", "status", "1 for the colour of the worst indicator."),
    color("health_report_master_is_stable_status", "indicators.master_is_stable.status",
        "1 for the colour of the master's stability."),
    color("health_report_disk_status", "indicators.disk.status", "1 for the colour of disk space."),
    color("health_report_shards_availabilty_status", "indicators.shards_availability.status",
        "1 for the colour of shard availability."),
    color("health_report_shards_capacity_status", "indicators.shards_capacity.status",
        "1 for the colour of the room for more shards."),
    color("health_report_repository_integrity_status", "indicators.repository_integrity.status",
        "1 for the colour of the snapshot repositories."),
    color("health_report_data_stream_lifecycle_status", "indicators.data_stream_lifecycle.status",
        "1 for the colour of data stream lifecycles."),
    color("health_report_ilm_status", "indicators.ilm.status",
        "1 for the colour of index lifecycles."),
    color("health_report_slm_status", "indicators.slm.status",
        "1 for the colour of snapshot lifecycles."),
    gauge("health_report_started_primaries",
        "indicators.shards_availability.details.started_primaries",
        "Primary shards that serve."),
    gauge("health_report_started_replicas",
        "indicators.shards_availability.details.started_replicas",
        "Replica shards that serve."),
    gauge("health_report_creating_primaries",
        "indicators.shards_availability.details.creating_primaries",
        "Primary shards that are new and not yet ready."),
    gauge("health_report_creating_replicas",
        "indicators.shards_availability.details.creating_replicas",
        "Replica shards that are new and not yet ready."),
    gauge("health_report_initializing_primaries",
        "indicators.shards_availability.details.initializing_primaries",
        "Primary shards that are being built."),
    gauge("health_report_initializing_replicas",
        "indicators.shards_availability.details.initializing_replicas",
        "Replica shards that are being built."),
    gauge("health_report_restarting_primaries",
        "indicators.shards_availability.details.restarting_primaries",
        "Primary shards that wait for a restarting node."),
    gauge("health_report_restarting_replicas",
        "indicators.shards_availability.details.restarting_replicas",
        "Replica shards that wait for a restarting node."),
    gauge("health_report_unassigned_primaries",
        "indicators.shards_availability.details.unassigned_primaries",
        "Primary shards that have no node."),
    gauge("health_report_unassigned_replicas",
        "indicators.shards_availability.details.unassigned_replicas",
        "Replica shards that have no node."),
    gauge("health_report_max_shards_in_cluster_data",
        "indicators.shards_capacity.details.data.max_shards_in_cluster",
        "The most shards that the data nodes may hold."),
    gauge("health_report_max_shards_in_cluster_frozen",
        "indicators.shards_capacity.details.frozen.max_shards_in_cluster",
        "The most shards that the frozen tier may hold."),
    gauge("health_report_total_repositories",
        "indicators.repository_integrity.details.total_repositories",
        "Snapshot repositories."),
    gauge("health_report_ilm_policies", "indicators.ilm.details.policies",
        "Index lifecycle policies."),
    gauge("health_report_ilm_stagnating_indices", "indicators.ilm.details.stagnating_indices",
        "Indices that are stuck in a step of their lifecycle."),
    gauge("health_report_slm_policies", "indicators.slm.details.policies",
        "Snapshot lifecycle policies."),
]};

/// From `/_ilm/status`.
#[rustfmt::skip]
pub const ILM_STATUS: Table = Table { rows: "", labels: &[], metrics: &[
    mode("ilm_status", "operation_mode", "1 for the state of index lifecycle management."),
]};

/// From `/_slm/status`.
#[rustfmt::skip]
pub const SLM_STATUS: Table = Table { rows: "", labels: &[], metrics: &[
    mode("slm_stats_operation_mode", "operation_mode",
        "1 for the state of snapshot lifecycle management."),
]};

/// From `/_slm/stats`.
#[rustfmt::skip]
pub const SLM_TOTALS: Table = Table { rows: "", labels: &[], metrics: &[
    counter("slm_stats_retention_runs_total", "retention_runs", "Runs of snapshot retention."),
    counter("slm_stats_retention_failed_total", "retention_failed",
        "Runs of snapshot retention that failed."),
    counter("slm_stats_retention_timed_out_total", "retention_timed_out",
        "Runs of snapshot retention that ran out of time."),
    gauge("slm_stats_retention_deletion_time_seconds", "retention_deletion_time_millis",
        "Time that retention has spent deleting snapshots.").millis(),
    counter("slm_stats_total_snapshots_taken_total", "total_snapshots_taken",
        "Snapshots taken by all policies."),
    counter("slm_stats_total_snapshots_failed_total", "total_snapshots_failed",
        "Failed snapshots of all policies."),
    counter("slm_stats_total_snapshots_deleted_total", "total_snapshots_deleted",
        "Snapshots deleted by all policies."),
    counter("slm_stats_total_snapshot_deletion_failures_total", "total_snapshot_deletion_failures",
        "Failed deletions of all policies."),
]};

/// From `/_slm/stats`.
#[rustfmt::skip]
pub const SLM_POLICIES: Table = Table {
  rows: "policy_stats.[]", labels: &[Field("policy", "policy")], metrics: &[
    counter("slm_stats_snapshots_taken_total", "snapshots_taken", "Snapshots taken by the policy."),
    counter("slm_stats_snapshots_failed_total", "snapshots_failed",
        "Failed snapshots of the policy."),
    counter("slm_stats_snapshots_deleted_total", "snapshots_deleted",
        "Snapshots deleted by the policy."),
    counter("slm_stats_snapshot_deletion_failures_total", "snapshot_deletion_failures",
        "Failed deletions of the policy."),
]};
