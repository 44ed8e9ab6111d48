//! The dashboard's queries, filled in as Grafana would and put to a real Prometheus.

use std::fs;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::Value;

use crate::generate::dashboard::DASHBOARD;
use crate::harness::{Prometheus, wait_for};
use crate::workspace::root;

/// The values of the dashboard's variables.
struct Choices(Vec<(String, String)>);

impl Choices {
    /// Takes the first value that each variable offers.
    fn make(dashboard: &Value, prometheus: &Prometheus) -> Result<Self> {
        let label_values = Regex::new(r"^label_values\((.+), (\w+)\)$")?;
        let mut choices = Self(vec![
            ("$__rate_interval".into(), "10s".into()),
            ("$__range:1m".into(), "1m:1s".into()),
        ]);
        for variable in
            items(&dashboard["templating"]["list"]).filter(|variable| variable["type"] == "query")
        {
            let query = choices.fill(text(&variable["query"])?);
            let (_, [series, label]) =
                label_values.captures(&query).context("not label_values")?.extract();
            let first = wait_for(&format!("{query} offers a value"), 120, || {
                prometheus
                    .query(series)?
                    .into_iter()
                    .find_map(|mut sample| sample.labels.remove(label))
                    .context("none")
            })?;
            let value = variable["allValue"].as_str().map_or(first, str::to_owned);
            choices.0.push((format!("${}", text(&variable["name"])?), value));
        }
        Ok(choices)
    }

    fn fill(&self, query: &str) -> String {
        self.0.iter().fold(query.to_owned(), |query, (name, value)| query.replace(name, value))
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("{value} is not text"))
}

pub(super) fn every_query_has_data(prometheus: &Prometheus) -> Result<()> {
    let dashboard: Value = serde_json::from_str(&fs::read_to_string(root().join(DASHBOARD))?)?;
    let choices = Choices::make(&dashboard, prometheus)?;
    let mut waiting: Vec<_> =
        items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"])).collect();
    ensure!(!waiting.is_empty(), "the dashboard has no query");
    let placeholder = Regex::new(r"\{\{(\w+)\}\}")?;

    let has_data = |target: &Value| -> Result<()> {
        let mut query = choices.fill(text(&target["expr"])?);
        if target["range"] == true {
            query = format!("max_over_time(({query})[5m:250ms])");
        }
        let series = prometheus.query(&query)?;
        let drawn = series
            .iter()
            .find(|sample| sample.value.is_finite())
            .with_context(|| format!("no data: {query}"))?;
        for (_, [label]) in
            placeholder.captures_iter(text(&target["legendFormat"])?).map(|found| found.extract())
        {
            ensure!(
                drawn.labels.contains_key(label),
                "the legend needs the label {label}: {query}"
            );
        }
        Ok(())
    };
    wait_for(
        &format!("all {} queries have data, with the labels of their legends", waiting.len()),
        300,
        || {
            let mut faults = Vec::new();
            waiting.retain(|target| {
                has_data(target).map_err(|fault| faults.push(format!("\n{fault:#}"))).is_err()
            });
            ensure!(faults.is_empty(), "{}", faults.concat());
            Ok(())
        },
    )
}
