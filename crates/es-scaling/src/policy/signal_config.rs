use leadsman_control::Problem;
use serde::{Deserialize, Serialize};

const MOST_QUERIES: usize = 20;

/// Signs of too few nodes, beside CPU and disk. The one that needs the most nodes wins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Signals {
    /// Grow when over 1% of searches are rejected. By default `target` and `forecast` do, and
    /// `ladder` warns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search_rejections: Option<bool>,
    /// Values that more nodes bring down, such as a latency.
    pub prometheus: Vec<PrometheusSignal>,
}

/// A value from Prometheus that more nodes bring down.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct PrometheusSignal {
    /// What reasons and metrics call it.
    pub name: String,
    /// The server, such as `http://prometheus:9090`.
    pub uri: String,
    /// A query for one number. Of several series, the highest counts.
    pub query: String,
    /// The data set grows while the value is above this.
    pub above: f64,
}

impl PrometheusSignal {
    /// Growth while `query`, asked of the server at `uri`, is above `above`.
    pub fn new(name: &str, uri: &str, query: &str, above: f64) -> Self {
        Self { name: name.to_owned(), uri: uri.to_owned(), query: query.to_owned(), above }
    }
}

/// Leaves out the address, which may hold a password.
impl std::fmt::Debug for PrometheusSignal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("PrometheusSignal");
        fields.field("name", &self.name).field("query", &self.query).field("above", &self.above);
        fields.finish_non_exhaustive()
    }
}

impl Signals {
    pub(super) fn problems(&self) -> Vec<Problem> {
        if self.prometheus.len() > MOST_QUERIES {
            return vec![Problem::new("prometheus", format!("may have {MOST_QUERIES} at most"))];
        }
        let mut problems = Vec::new();
        for (position, signal) in self.prometheus.iter().enumerate() {
            let mut report = |key: &str, message: &str| {
                problems.push(Problem::new(format!("prometheus[{position}].{key}"), message));
            };
            if signal.name.trim().is_empty() {
                report("name", "must not be empty");
            }
            if self.prometheus[..position].iter().any(|earlier| earlier.name == signal.name) {
                report("name", &format!("another signal is already named {:?}", signal.name));
            }
            if !signal.uri.starts_with("http://") && !signal.uri.starts_with("https://") {
                report("uri", "must start with http:// or https://");
            }
            if signal.query.trim().is_empty() {
                report("query", "must not be empty");
            }
            if !(signal.above > 0.0 && signal.above.is_finite()) {
                report("above", "must be a number above 0");
            }
        }
        problems
    }
}
