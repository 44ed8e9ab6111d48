//! PromQL queries, for Prometheus and servers with its API.

mod totals;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::Method;
use jiff::Timestamp;
use leadsman_control::{Labels, Period};
use serde::Deserialize;
use url::Url;

use crate::{
    Error,
    transport::{Limits, Login, TlsSettings, Transport, login_in},
};

const LIMITS: Limits = Limits { timeout: Duration::from_secs(30), reply_bytes: 32 << 20 };
/// Prometheus refuses a range of more than 11,000 points.
const POINTS_PER_REQUEST: u64 = 10_000;
/// Thanos and VictoriaMetrics otherwise answer without the stores that are down, and what is
/// missing looks like silence. Prometheus passes over both parameters.
const WHOLE_ANSWERS: &[(&str, &str)] =
    &[("partial_response", "false"), ("deny_partial_response", "1")];

/// Reads one server. A user name and password may stand in its URL.
#[derive(Clone)]
pub struct PrometheusClient {
    transport: Arc<Transport>,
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
        crate::parse_address(uri.as_str())
            .map_err(|problem| Error::Setup(format!("the address of Prometheus {problem}")))?;
        let login = match login_in(&uri) {
            Some((user, password)) => Login::basic(&user, &password),
            None => Login::default(),
        };
        let login = login.with_secrets(uri.query_pairs().map(|(_, value)| value.into_owned()));
        let transport = Transport::new(&uri, &TlsSettings::default(), login, LIMITS)?;
        Ok(Self { transport: Arc::new(transport), uri })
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
        url.query_pairs_mut().extend_pairs(parameters).extend_pairs(WHOLE_ANSWERS);
        let reply = self.transport.send(Method::GET, url, Bytes::new()).await?;
        let Reply { data, warnings } = serde_json::from_slice(&reply.whole().await?)
            .map_err(|error| self.transport.bad_reply(error))?;
        // A store that is down shows only as a warning. Those that start with `PromQL` are about
        // the query.
        if let Some(warning) = warnings.iter().find(|warning| !warning.starts_with("PromQL ")) {
            return Err(self.transport.bad_reply(format!("it may be incomplete: {warning}")));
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
