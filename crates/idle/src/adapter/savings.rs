//! What sleep has freed over a period, as Prometheus remembers it.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use leadsman_clients::{Error, prometheus::PrometheusClient};
use serde::Serialize;

use super::metrics::{FREED_CPU_TOTAL, FREED_MEMORY_TOTAL, RECLAIMABLE_CPU, RECLAIMABLE_MEMORY};

/// What applications' pods would have requested.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Freed {
    /// The rule under which they slept. `None` for those that were idle and left awake, as they are
    /// while the job only advises.
    pub rule: Option<String>,
    /// Their CPU.
    pub cpu_core_hours: f64,
    /// Their memory.
    pub memory_gibibyte_hours: f64,
}

/// Reads every rule's counters. `matchers` are PromQL label matchers that choose one install, and
/// may be empty.
pub async fn read_freed(
    client: &PrometheusClient,
    matchers: &str,
    period: &RangeInclusive<Timestamp>,
) -> Result<Vec<Freed>, Error> {
    let rise = async |metric: &str| {
        client.increase(&format!("{metric}{{{matchers}}}"), "rule", period).await
    };
    let unused = async |metric: &str| {
        let query = format!("sum(max by (app_namespace, kind, app) ({metric}{{{matchers}}}))");
        client.integral(&query, period).await
    };
    let (cores, bytes, unused_cores, unused_bytes) = futures::try_join!(
        rise(FREED_CPU_TOTAL.name),
        rise(FREED_MEMORY_TOTAL.name),
        unused(RECLAIMABLE_CPU.name),
        unused(RECLAIMABLE_MEMORY.name),
    )?;
    let freed = |rule, core_seconds: f64, byte_seconds: Option<f64>| Freed {
        rule,
        cpu_core_hours: core_seconds / 3600.0,
        memory_gibibyte_hours: byte_seconds.unwrap_or_default() / f64::from(1 << 30) / 3600.0,
    };
    let of_rules = cores
        .iter()
        .map(|(rule, cores)| freed(Some(rule.clone()), *cores, bytes.get(rule).copied()));
    Ok(of_rules.chain(unused_cores.map(|cores| freed(None, cores, unused_bytes))).collect())
}
