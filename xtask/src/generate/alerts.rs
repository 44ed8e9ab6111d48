//! The alerts, as Prometheus's rules, as Grafana's and as runbooks.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{File, page, read_yaml, table};

const SOURCE: &str = "deploy/monitoring/alerts.yaml";

/// The rules in Prometheus's form.
pub const PROMETHEUS_RULES: &str = "deploy/chart/files/prometheus-rules.yaml";

const INTRODUCTION: &str = "\
# Alerts

[Installing](install.md#alerts-and-the-dashboard) says how to load these into Prometheus or \
                            Grafana. The commands below
that read the cluster take `--config FILE`.
";

/// One alert of the source.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alert {
    /// Its `alertname`.
    pub name: String,
    /// Its `severity` label.
    pub severity: String,
    #[serde(rename = "for")]
    duration: String,
    /// Each series that this returns is an alert.
    pub expr: String,
    summary: String,
    meaning: String,
    steps: Vec<String>,
}

/// Every alert.
pub fn all() -> Result<Vec<Alert>> {
    read_yaml(SOURCE)
}

impl Alert {
    /// The runbook as one paragraph, for whoever gets the notification.
    pub fn description(&self) -> String {
        format!("{} {}", self.meaning, self.steps.join(" "))
    }

    fn annotations(&self) -> Value {
        json!({"summary": self.summary, "description": self.description()})
    }

    fn for_prometheus(&self) -> Value {
        json!({
            "alert": self.name, "expr": self.expr, "for": self.duration,
            "labels": {"severity": self.severity}, "annotations": self.annotations(),
        })
    }

    /// Grafana fires on a condition that is not zero, where Prometheus fires on any series at all,
    /// even a zero.
    fn for_grafana(&self) -> Value {
        let query = json!({
            "refId": "A", "datasourceUid": "${LEADSMAN_DATASOURCE_UID}",
            "relativeTimeRange": {"from": 600, "to": 0},
            "model": {"refId": "A", "expr": self.expr, "instant": true, "range": false},
        });
        let condition = json!({
            "refId": "B", "datasourceUid": "__expr__", "relativeTimeRange": {"from": 0, "to": 0},
            "model": {"refId": "B", "type": "math", "expression": "is_number($A)"},
        });
        json!({
            "uid": self.name, "title": self.name, "condition": "B", "data": [query, condition],
            "for": self.duration, "noDataState": "OK", "execErrState": "Error",
            "labels": {"severity": self.severity}, "annotations": self.annotations(),
        })
    }
}

fn runbooks(alerts: &[Alert]) -> File {
    let row = |Alert { name, severity, duration, .. }: &Alert| {
        [format!("[{name}](#{})", name.to_lowercase()), severity.clone(), duration.clone()]
    };
    let runbook = |Alert { name, meaning, steps, .. }: &Alert| {
        format!("## {name}\n\n{meaning}\n\n- {}", steps.join("\n- "))
    };
    let overview =
        [INTRODUCTION.to_owned(), table(["Alert", "Severity", "After"], alerts.iter().map(row))];
    page(
        "alerts",
        SOURCE,
        &overview.into_iter().chain(alerts.iter().map(runbook)).collect::<Vec<_>>(),
    )
}

fn yaml(document: &Value) -> Result<String> {
    Ok(format!(
        "# Made from {SOURCE} by `cargo xtask generate`.\n{}",
        serde_saphyr::to_string(document)?
    ))
}

pub(super) fn files() -> Result<Vec<File>> {
    let alerts = all()?;
    let rules = |form: fn(&Alert) -> Value| alerts.iter().map(form).collect::<Value>();
    let prometheus =
        json!({"groups": [{"name": "leadsman", "rules": rules(Alert::for_prometheus)}]});
    let grafana = json!({
        "apiVersion": 1,
        "groups": [
            {
                "orgId": 1, "name": "leadsman", "folder": "Leadsman", "interval": "1m",
                "rules": rules(Alert::for_grafana),
            },
        ],
    });
    Ok(vec![
        (PROMETHEUS_RULES.into(), yaml(&prometheus)?),
        ("deploy/chart/files/grafana-alerts.yaml".into(), yaml(&grafana)?),
        runbooks(&alerts),
    ])
}
