//! Grafana's dashboard JSON, from a short list of panels.

use anyhow::Result;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{File, read_yaml};

/// The dashboard as Grafana loads it.
pub const DASHBOARD: &str = "deploy/chart/files/grafana-dashboard.json";

const GRID_WIDTH: u32 = 24;
const JOB_FILTER: &str = r#"job=~"$job""#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    variables: Vec<Variable>,
    rows: Vec<Row>,
}

/// A choice among the values that a metric has for the label of this name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Variable {
    name: String,
    metric: String,
    #[serde(default)]
    many: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    title: String,
    /// A label matcher for every metric in the row.
    filter: Option<String>,
    panels: Vec<Panel>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Panel {
    title: String,
    #[serde(default)]
    about: String,
    #[serde(default)]
    kind: Kind,
    width: Option<u32>,
    unit: Option<String>,
    /// The word and the colour for the values 0, 1 and so on.
    #[serde(default)]
    states: Vec<(String, String)>,
    warn_at: Option<f64>,
    /// Its metrics lack the label of the row's filter.
    #[serde(default)]
    unfiltered: bool,
    /// Legends with their expressions.
    queries: Vec<(String, String)>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Lines,
    Steps,
    Stacked,
    Stat,
    Table,
    /// A lane for each series, filled while the series exists.
    Timeline,
}

fn datasource() -> Value {
    json!({"type": "prometheus", "uid": "${datasource}"})
}

/// Adds label matchers to every metric in an expression.
fn filtered(expression: &str, matchers: &str) -> String {
    let metric = Regex::new(r"\b((?:leadsman|elasticsearch)_\w+)(\{?)").expect("a valid pattern");
    let add = |found: &Captures| {
        format!("{}{{{matchers}{}", &found[1], if found[2].is_empty() { '}' } else { ',' })
    };
    metric.replace_all(expression, add).into_owned()
}

impl Variable {
    fn json(&self) -> Value {
        let series = if self.name == "job" {
            self.metric.clone()
        } else {
            filtered(&self.metric, JOB_FILTER)
        };
        let query = format!("label_values({series}, {})", self.name);
        let mut variable = json!({
            "type": "query", "name": self.name, "datasource": datasource(), "query": query,
            "definition": query, "refresh": 2, "sort": 1, "multi": self.many,
            "includeAll": self.many,
        });
        if self.many {
            variable["allValue"] = ".*".into();
            variable["current"] = json!({"text": "All", "value": "$__all"});
        }
        variable
    }
}

impl Panel {
    fn size(&self) -> (u32, u32) {
        (self.width.unwrap_or(GRID_WIDTH / 3), if self.kind == Kind::Stat { 4 } else { 8 })
    }

    fn targets(&self, row_filter: Option<&str>) -> Value {
        let matchers = [Some(JOB_FILTER), row_filter.filter(|_| !self.unfiltered)];
        let matchers = matchers.into_iter().flatten().collect::<Vec<_>>().join(",");
        let instant = matches!(self.kind, Kind::Stat | Kind::Table);
        let target = |((legend, expression), id): (&(String, String), char)| {
            json!({
                "refId": id, "expr": filtered(expression, &matchers), "legendFormat": legend,
                "instant": instant, "range": !instant,
                "format": if self.kind == Kind::Table { "table" } else { "time_series" },
            })
        };
        self.queries.iter().zip('A'..).map(target).collect()
    }

    fn json(&self, row_filter: Option<&str>) -> Value {
        let mut panel = match self.kind {
            Kind::Lines | Kind::Steps | Kind::Stacked => self.time_series(),
            Kind::Stat => self.stat(),
            Kind::Table => self.table(),
            Kind::Timeline => json!({
                "type": "state-timeline",
                "options": {
                    "showValue": "never", "mergeValues": true, "legend": {"showLegend": false},
                },
                "fieldConfig": {"defaults": {"color": {"mode": "fixed", "fixedColor": "blue"}}},
            }),
        };
        panel["title"] = self.title.as_str().into();
        panel["description"] = self.about.as_str().into();
        panel["datasource"] = datasource();
        panel["targets"] = self.targets(row_filter);
        panel["fieldConfig"]["defaults"]["unit"] = self.unit.as_deref().unwrap_or("none").into();
        panel["fieldConfig"]["overrides"] = json!([]);
        panel
    }

    fn time_series(&self) -> Value {
        let stacked = self.kind == Kind::Stacked;
        let style = json!({
            "lineInterpolation": if self.kind == Kind::Lines { "linear" } else { "stepAfter" },
            "fillOpacity": if stacked { 60 } else { 0 },
            "stacking": {"mode": if stacked { "normal" } else { "none" }},
            "showPoints": "never",
        });
        json!({
            "type": "timeseries",
            "options": {
                "legend": {"showLegend": true, "displayMode": "list", "placement": "bottom"},
                "tooltip": {"mode": "multi", "sort": "desc"},
            },
            "fieldConfig": {
                "defaults": {"min": 0, "color": {"mode": "palette-classic"}, "custom": style},
            },
        })
    }

    fn stat(&self) -> Value {
        let state = |(value, (text, color)): (usize, &(String, String))| {
            json!({
                "type": "value", "options": {value.to_string(): {"text": text, "color": color}},
            })
        };
        let mappings: Value = self.states.iter().enumerate().map(state).collect();
        let warning = self.warn_at.map(|value| json!({"color": "orange", "value": value}));
        let steps: Value =
            [json!({"color": "text", "value": null})].into_iter().chain(warning).collect();
        let named =
            self.queries.len() > 1 || self.queries.iter().any(|(legend, _)| legend.contains("{{"));
        json!({
            "type": "stat",
            "options": {
                "graphMode": "none", "textMode": if named {"value_and_name"} else {"value"},
                "reduceOptions": {"calcs": ["lastNotNull"]},
            },
            "fieldConfig": {
                "defaults": {
                    "mappings": mappings, "thresholds": {"mode": "absolute", "steps": steps},
                },
            },
        })
    }

    fn table(&self) -> Value {
        let heading = self.queries.first().map(|(legend, _)| legend);
        json!({
            "type": "table", "options": {"sortBy": [{"displayName": heading, "desc": true}]},
            "transformations": [
                {
                    "id": "organize",
                    "options": {
                        "excludeByName": {"Time": true}, "renameByName": {"Value": heading},
                    },
                },
            ],
        })
    }
}

/// Lays panels out from left to right, and starts a new line when one is full.
#[derive(Default)]
struct Grid {
    panels: Vec<Value>,
    x: u32,
    y: u32,
    bottom: u32,
}

impl Grid {
    fn place(&mut self, mut panel: Value, (width, height): (u32, u32)) {
        if self.x + width > GRID_WIDTH {
            (self.x, self.y) = (0, self.bottom);
        }
        panel["id"] = (self.panels.len() + 1).into();
        panel["gridPos"] = json!({"x": self.x, "y": self.y, "w": width, "h": height});
        self.panels.push(panel);
        self.x += width;
        self.bottom = self.bottom.max(self.y + height);
    }
}

pub(super) fn files() -> Result<Vec<File>> {
    let source: Source = read_yaml("deploy/monitoring/dashboard.yaml")?;
    let mut grid = Grid::default();
    for row in &source.rows {
        grid.place(
            json!({"type": "row", "title": row.title, "collapsed": false, "panels": []}),
            (GRID_WIDTH, 1),
        );
        for panel in &row.panels {
            grid.place(panel.json(row.filter.as_deref()), panel.size());
        }
    }
    let choice_of_source =
        json!({"type": "datasource", "name": "datasource", "query": "prometheus"});
    let variables: Value =
        [choice_of_source].into_iter().chain(source.variables.iter().map(Variable::json)).collect();
    let dashboard = json!({
        "uid": "leadsman", "title": "Leadsman", "tags": ["leadsman"], "schemaVersion": 39,
        "graphTooltip": 1, "time": {"from": "now-6h", "to": "now"}, "refresh": "1m",
        "templating": {"list": variables}, "panels": grid.panels,
    });
    Ok(vec![(DASHBOARD.into(), format!("{dashboard:#}\n"))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_reaches_every_metric_and_no_label() {
        assert_eq!(
            filtered(
                r#"max by (data_set) (rate(leadsman_a[1m]) / elasticsearch_b{area="heap"})"#,
                JOB_FILTER
            ),
            concat!(
                r#"max by (data_set) (rate(leadsman_a{job=~"$job"}[1m]) / "#,
                r#"elasticsearch_b{job=~"$job",area="heap"})"#
            )
        );
    }
}
