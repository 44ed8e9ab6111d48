//! The alerts under `promtool test rules`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::generate::alerts::{self, Alert, PROMETHEUS_RULES};
use crate::generate::read_yaml;
use crate::harness::{Lab, Prometheus, Run, step, wait_for};
use crate::workspace::root;

/// One alert's story. Times are in minutes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    alert: String,
    series: BTreeMap<String, String>,
    quiet: Vec<u32>,
    fires: u32,
    labels: BTreeMap<String, String>,
    summary: String,
}

fn cases() -> Result<Vec<Case>> {
    read_yaml("deploy/monitoring/alert-cases.yaml")
}

impl Case {
    fn test(&self, alert: &Alert) -> Result<Value> {
        let (before, after): (Vec<u32>, Vec<u32>) =
            self.quiet.iter().partition(|&&minute| minute < self.fires);
        ensure!(
            !before.is_empty() && !after.is_empty(),
            "{} must be quiet before and after it fires",
            alert.name
        );
        let of_replica = |pod| {
            self.series.iter().map(move |(series, values)| {
                json!({
                    "series": series.replace('{', &format!(r#"{{instance="{pod}",pod="{pod}","#)),
                    "values": values,
                })
            })
        };
        let mut labels = json!(self.labels);
        labels["severity"] = alert.severity.as_str().into();
        let annotations = json!({"summary": self.summary, "description": alert.description()});
        let at = |minute: &u32, alerts: Value| {
            json!({
                "eval_time": format!("{minute}m"), "alertname": alert.name, "exp_alerts": alerts,
            })
        };
        let firing =
            at(&self.fires, json!([{"exp_labels": labels, "exp_annotations": annotations}]));
        let series: Value = ["a", "b"].into_iter().flat_map(of_replica).collect();
        Ok(json!({
            "interval": "1m", "input_series": series,
            "alert_rule_test": self.quiet.iter()
                .map(|minute| at(minute, json!([])))
                .chain([firing])
                .collect::<Value>(),
        }))
    }
}

pub(super) fn fire_and_clear(lab: &Lab) -> Result<()> {
    let alerts = alerts::all()?;
    let cases = cases()?;
    let test = |alert: &Alert| {
        let case = cases.iter().find(|case| case.alert == alert.name);
        case.with_context(|| format!("{} has no case", alert.name))?.test(alert)
    };
    let tests = alerts.iter().map(test).collect::<Result<Vec<_>>>()?;
    ensure!(tests.len() == cases.len(), "a case is for no alert, or two are for one");
    let suite = json!({
        "rule_files": [root().join(PROMETHEUS_RULES)], "evaluation_interval": "1m", "tests": tests,
    });
    Command::new("promtool")
        .args(["test", "rules"])
        .arg(lab.write("alerts.test.json", suite.to_string())?)
        .text()?;
    step(format!("{} alerts fire once for two replicas, and clear", tests.len()));
    Ok(())
}

/// The demo has no data set with a warning or with rejected searches.
const NOT_IN_DEMO: [&str; 2] =
    ["leadsman_scaling_warning", "leadsman_scaling_rejected_searches_ratio"];

/// A metric's labels in the reference, which is generated from the declarations.
fn declared_labels(name: &str) -> Result<BTreeSet<String>> {
    let reference = std::fs::read_to_string(root().join("docs/metrics.md"))?;
    let row = reference.lines().find_map(|line| line.strip_prefix(&format!("| `{name}` |")));
    let labels = row.and_then(|row| row.split('|').nth(1));
    let labels = labels.with_context(|| format!("{name} is not declared"))?;
    Ok(labels.split('`').skip(1).step_by(2).map(str::to_owned).collect())
}

/// A case proves nothing if the product names its series otherwise.
pub(super) fn cases_are_like_real_series(prometheus: &Prometheus) -> Result<()> {
    let label = Regex::new(r#"(\w+)=""#)?;
    let cases = cases()?;
    wait_for("the cases' series have the names and labels of the demo's", 120, || {
        for series in cases.iter().flat_map(|case| case.series.keys()) {
            let (name, labels) = series.split_once('{').context("a case's series has braces")?;
            let written: BTreeSet<_> =
                label.captures_iter(labels).map(|found| found[1].to_owned()).collect();
            if NOT_IN_DEMO.contains(&name) {
                let declared = declared_labels(name)?;
                ensure!(declared == written, "{series} is declared with {declared:?}");
                continue;
            }
            let seen = prometheus
                .query(&format!("max without (job, instance) (last_over_time({name}[1h]))"))?;
            ensure!(
                seen.iter().any(|sample| sample.labels.keys().eq(&written)),
                "{series} is not like {seen:?}"
            );
        }
        Ok(())
    })
}
