//! The series of one snapshot repository.

use crate::json::Json;
use crate::text::{Family, Labels, SeriesWriter};

const COUNT: Family =
    Family::gauge("snapshot_stats_number_of_snapshots", "Snapshots in the repository.");
const OLDEST: Family = Family::gauge(
    "snapshot_stats_oldest_snapshot_timestamp",
    "When the oldest snapshot began, or 0 without one.",
);
const LATEST: Family = Family::gauge(
    "snapshot_stats_latest_snapshot_timestamp_seconds",
    "When the newest successful or partial snapshot began, or 0 without one.",
);
const START: &str = "start_time_in_millis";

/// A series about the newest snapshot, whatever its state.
struct Detail {
    family: Family,
    path: &'static str,
    value: fn(Json<'_>) -> Option<f64>,
}

const fn detail(
    name: &'static str,
    path: &'static str,
    value: fn(Json<'_>) -> Option<f64>,
    help: &'static str,
) -> Detail {
    Detail { family: Family::gauge(name, help), path, value }
}

#[rustfmt::skip]
const NEWEST: &[Detail] = &[
    detail("snapshot_stats_snapshot_start_time_timestamp", START, whole_seconds,
        "When the newest snapshot began."),
    detail("snapshot_stats_snapshot_end_time_timestamp", "end_time_in_millis", whole_seconds,
        "When the newest ended."),
    detail("snapshot_stats_snapshot_number_of_indices", "indices", length,
        "Indices in the newest snapshot."),
    detail("snapshot_stats_snapshot_number_of_failures", "failures", length,
        "Failures in the newest snapshot."),
    detail("snapshot_stats_snapshot_total_shards", "shards.total", number,
        "Shards in the newest snapshot."),
    detail("snapshot_stats_snapshot_successful_shards", "shards.successful", number,
        "Shards that the newest holds."),
    detail("snapshot_stats_snapshot_failed_shards", "shards.failed", number,
        "Shards that the newest failed to copy."),
];

/// The fields of `/_snapshot/REPOSITORY/_all` that are read.
pub fn fields() -> impl Iterator<Item = String> {
    NEWEST
        .iter()
        .map(|detail| detail.path)
        .chain(["state", "version"])
        .map(|path| format!("snapshots.{path}"))
}

pub fn families() -> impl Iterator<Item = Family> {
    NEWEST.iter().map(|detail| detail.family).chain([COUNT, OLDEST, LATEST])
}

pub fn write(reply: Json<'_>, repository: &Labels, out: &mut SeriesWriter) {
    let mut snapshots = reply.get("snapshots").items();
    snapshots.sort_by_cached_key(|snapshot| snapshot.get(START).read::<u64>());
    let usable = snapshots
        .iter()
        .rfind(|snapshot| ["SUCCESS", "PARTIAL"].iter().any(|ok| snapshot.get("state").is(ok)));
    // Zero rather than no series, so that an alert on the age of the last backup fires when there
    // is none.
    let began = |snapshot: Option<&Json<'_>>| {
        snapshot.map_or(Some(0.0), |snapshot| whole_seconds(snapshot.get(START)))
    };
    out.write_one(COUNT, repository, snapshots.len() as f64);
    out.write_one(OLDEST, repository, began(snapshots.first()));
    out.write_one(LATEST, repository, began(usable));

    let Some(newest) = snapshots.last() else { return };
    let text = |path| newest.get(path).text().unwrap_or_default();
    let labels = repository.with("state", &text("state")).with("version", &text("version"));
    for Detail { family, path, value } in NEWEST {
        out.write_one(*family, &labels, value(newest.get(path)));
    }
}

fn number(field: Json<'_>) -> Option<f64> {
    field.number()
}

fn whole_seconds(millis: Json<'_>) -> Option<f64> {
    Some((millis.number()? / 1000.0).trunc())
}

/// A filtered reply may leave an empty list out.
fn length(list: Json<'_>) -> Option<f64> {
    Some(list.items().len() as f64)
}
