//! What the shadows of data sets came to, as Prometheus remembers it.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jiff::Timestamp;
use leadsman_clients::{Error, prometheus::PrometheusClient};
use leadsman_control::Period;
use serde::Serialize;

use super::metrics::{NODE_PRICE, NODE_SECONDS, NODES, OBSERVED, SHADOW_OVERLOADED};
use crate::Savings;

const LABEL: &str = "data_set";

/// One data set over a period.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SavingsReport {
    /// Its name.
    pub name: String,
    /// The totals, across restarts and replicas.
    #[serde(flatten)]
    pub savings: Savings,
    /// What following the advice would have saved besides.
    pub would_save_node_hours: f64,
    /// The same in money, if a price is configured.
    pub would_save_money: Option<f64>,
    /// The most nodes that it had.
    pub peak_nodes: f64,
    /// What its real resizes saved, against keeping that many throughout.
    pub saved_node_hours: f64,
    /// The same in money.
    pub saved_money: Option<f64>,
}

/// Reads every data set's counters. `matchers` are PromQL label matchers that choose one install,
/// such as `job="leadsman"`, and may be empty.
pub async fn read_savings(
    client: &PrometheusClient,
    matchers: &str,
    period: &RangeInclusive<Timestamp>,
) -> Result<Vec<SavingsReport>, Error> {
    let rise = async |metric: &str, size: &str| {
        client.increase(&format!("{metric}{{{size}{matchers}}}"), LABEL, period).await
    };
    let highest = async |function: &str, metric: &str| {
        let length = Period::between(*period.start(), *period.end()).as_secs().max(1);
        let query = format!("max by ({LABEL}) ({function}({metric}{{{matchers}}}[{length}s]))");
        let all = client.range(&query, *period.end(), *period.end(), Period::seconds(1)).await?;
        let values =
            all.into_iter().filter_map(|mut it| Some((it.labels.remove(LABEL)?, it.points[0].1)));
        Ok::<BTreeMap<_, _>, Error>(values.collect())
    };
    let (observed, actual, shadow, overloaded, peaks, prices) = futures::try_join!(
        rise(OBSERVED.name, ""),
        rise(NODE_SECONDS.name, r#"size="actual","#),
        rise(NODE_SECONDS.name, r#"size="shadow","#),
        rise(SHADOW_OVERLOADED.name, ""),
        highest("max_over_time", NODES.name),
        highest("last_over_time", NODE_PRICE.name),
    )?;
    let report = |(name, seconds): (String, f64)| {
        let of = |all: &BTreeMap<String, f64>| all.get(&name).copied().unwrap_or_default();
        let savings = Savings {
            hours: seconds / 3600.0,
            actual_node_hours: of(&actual) / 3600.0,
            shadow_node_hours: of(&shadow) / 3600.0,
            minutes_at_risk: of(&overloaded) / 60.0,
        };
        let saved = (of(&peaks) * savings.hours - savings.actual_node_hours).max(0.0);
        let money = |node_hours: f64| prices.get(&name).map(|price| price * node_hours);
        SavingsReport {
            would_save_node_hours: savings.node_hours(),
            would_save_money: money(savings.node_hours()),
            peak_nodes: of(&peaks),
            saved_node_hours: saved,
            saved_money: money(saved),
            savings,
            name,
        }
    };
    Ok(observed.into_iter().map(report).collect())
}
