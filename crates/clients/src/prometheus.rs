//! PromQL queries, for Prometheus and servers with its API.

use std::time::Duration;

use jiff::Timestamp;
use leadsman_control::{Labels, Period};
use serde::Deserialize;
use url::Url;

use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 32 << 20;
/// Prometheus refuses a range of more than 11,000 points.
const POINTS_PER_REQUEST: u64 = 10_000;
/// Thanos and VictoriaMetrics otherwise answer without the stores that are down, and what is
/// missing looks like silence. Prometheus passes over both parameters.
const WHOLE_ANSWERS: &[(&str, &str)] =
    &[("partial_response", "false"), ("deny_partial_response", "1")];

/// Reads one server. A user name and password may stand in its URL.
#[derive(Clone)]
pub struct PrometheusClient {
    http: reqwest::Client,
    uri: Url,
}

/// One series of a result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Series {
    /// Its labels.
    pub labels: Labels,
    /// Its values, oldest first: exactly one for an instant query. They may be NaN or infinite.
    pub points: Vec<(Timestamp, f64)>,
}

#[derive(Deserialize)]
struct Reply {
    data: Data,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(tag = "resultType", content = "result", rename_all = "lowercase")]
enum Data {
    Vector(Vec<Row>),
    Matrix(Vec<Row>),
    Scalar((f64, String)),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    metric: Labels,
    value: Option<(f64, String)>,
    values: Vec<(f64, String)>,
}

impl PrometheusClient {
    /// A client for the server at `uri`, which may have a path prefix.
    pub fn new(uri: Url) -> Result<Self, Error> {
        let builder = reqwest::Client::builder().timeout(TIMEOUT);
        let builder = if crate::is_this_machine(&uri) { builder.no_proxy() } else { builder };
        Ok(Self { http: builder.build().map_err(|error| Error::Setup(error.to_string()))?, uri })
    }

    /// The present result of a query.
    pub async fn instant(&self, query: &str) -> Result<Vec<Series>, Error> {
        self.ask("query", &[("query", query)]).await
    }

    /// A query's result every `step` from `start` to `end`, in as many requests as that takes.
    pub async fn range(
        &self,
        query: &str,
        start: Timestamp,
        end: Timestamp,
        step: Period,
    ) -> Result<Vec<Series>, Error> {
        let step = Period::seconds(step.as_secs().max(1));
        let page = Period::seconds(step.as_secs() * POINTS_PER_REQUEST);
        let mut all: Vec<Series> = Vec::new();
        let mut from = start;
        while from <= end && from < Timestamp::MAX {
            let to = page.after(from).min(end);
            let [first, last, every] =
                [from.to_string(), to.to_string(), step.as_secs().to_string()];
            for series in self
                .ask(
                    "query_range",
                    &[("query", query), ("start", &first), ("end", &last), ("step", &every)],
                )
                .await?
            {
                match all.iter_mut().find(|known| known.labels == series.labels) {
                    Some(known) => known.points.extend(series.points),
                    None => all.push(series),
                }
            }
            from = step.after(to);
        }
        Ok(all)
    }

    async fn ask(&self, endpoint: &str, parameters: &[(&str, &str)]) -> Result<Vec<Series>, Error> {
        let mut url = self.uri.clone();
        url.set_path(&format!("{}/api/v1/{endpoint}", self.uri.path().trim_end_matches('/')));
        let failed = |error: reqwest::Error| match error.is_timeout() {
            true => Error::Timeout(TIMEOUT),
            false => Error::unreachable(&error.without_url()),
        };
        let mut response = self
            .http
            .get(url)
            .query(parameters)
            .query(WHOLE_ANSWERS)
            .send()
            .await
            .map_err(failed)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(Error::too_large(MAX_REPLY_BYTES));
            }
            body.extend_from_slice(&chunk);
        }
        if !response.status().is_success() {
            let reply: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
            return Err(Error::refused(response.status().as_u16(), reply["error"].as_str()));
        }
        let Reply { data, warnings } = crate::from_json(&body)?;
        // A store that is down shows only as a warning. Those that start with `PromQL` are about
        // the query.
        if let Some(warning) = warnings.iter().find(|warning| !warning.starts_with("PromQL ")) {
            return Err(Error::bad_reply(format!("it may be incomplete: {warning:.200}")));
        }
        match data {
            Data::Vector(rows) | Data::Matrix(rows) => {
                rows.into_iter().map(Row::into_series).collect()
            }
            Data::Scalar(value) => {
                Ok(vec![Row { value: Some(value), ..Row::default() }.into_series()?])
            }
        }
    }
}

impl Row {
    fn into_series(self) -> Result<Series, Error> {
        let point = |(seconds, value): (f64, String)| {
            let time = Timestamp::from_millisecond((seconds * 1000.0).round() as i64)
                .map_err(Error::bad_reply)?;
            Ok((time, value.parse().map_err(Error::bad_reply)?))
        };
        let points: Vec<_> =
            self.value.into_iter().chain(self.values).map(point).collect::<Result<_, Error>>()?;
        if points.is_empty() {
            return Err(Error::bad_reply("a series has no number; is it a native histogram?"));
        }
        Ok(Series { labels: self.metric, points })
    }
}

impl std::fmt::Debug for PrometheusClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PrometheusClient")
            .field(&crate::without_secrets(&self.uri).as_str())
            .finish()
    }
}
