//! The sources that tell whether an application is in use.

use std::{fmt, path::PathBuf};

use leadsman_control::{Period, Problem};
use serde::Deserialize;

use super::values::{failing, quantity_text};
use crate::log::Format;

/// Where an application's requests are seen.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ActivitySource {
    /// `leadsman hits` in every pod.
    Scrape(Scrape),
    /// One log for all, such as an ingress controller's.
    AccessLog(AccessLog),
    /// A PromQL query.
    Prometheus(PromQl),
    /// The containers' own output. It needs no change to the pod.
    PodLog(PodLog),
    /// The rule has no `activity`.
    #[default]
    #[serde(skip)]
    None,
}

/// `leadsman hits` in every pod.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Scrape {
    /// The port of its `/metrics`.
    pub port: u16,
}

/// One log for all applications of a rule.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct AccessLog {
    /// The file. It may be rotated or truncated.
    pub path: PathBuf,
    /// As for `leadsman hits --format`.
    #[serde(default)]
    pub format: Format,
    /// A log with no line for this long, not even noise, keeps everything awake. By default
    /// `idleAfter`, at most 10m.
    #[serde(default)]
    pub stalled_after: Option<Period>,
    /// An `http://` URL that the ingress logs. Leadsman requests it when the log is silent, which
    /// tells a quiet ingress from a broken log.
    #[serde(default)]
    pub heartbeat_url: Option<String>,
}

/// A query that gives seconds since the last hit, with the labels `namespace` and `service`.
#[derive(Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct PromQl {
    /// The server.
    pub uri: String,
    /// The query.
    pub query: String,
}

/// Work without requests.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Busy {
    /// A pod that uses more CPU than this, such as `200m`, counts as a request would. Needs the
    /// metrics API.
    #[serde(deserialize_with = "quantity_text")]
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["string", "number"])))]
    pub cpu: String,
}

/// The containers' output, read through the Kubernetes API.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct PodLog {
    /// The container that logs requests. By default, all.
    pub container: Option<String>,
    /// As for `leadsman hits --format`.
    pub format: Format,
}

/// The bytes that pods receive, as the kubelet counts them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Network {
    /// A pod that receives more than this, besides its own probes, is in use.
    pub bytes_per_second: u32,
}

impl ActivitySource {
    pub(super) fn problems(&self) -> Vec<Problem> {
        match self {
            Self::None => Vec::new(),
            Self::PodLog(log) => failing([(
                log.container.as_deref() == Some(""),
                "activity.podLog.container",
                "must not be empty",
            )]),
            Self::Scrape(scrape) => {
                failing([(scrape.port == 0, "activity.scrape.port", "must not be 0")])
            }
            Self::AccessLog(log) => failing([
                (log.path.as_os_str().is_empty(), "activity.accessLog.path", "must name a file"),
                (
                    log.heartbeat_url.as_deref().is_some_and(|url| !is_plain_http(url)),
                    "activity.accessLog.heartbeatUrl",
                    "must be a URL that starts with http:// and has no password",
                ),
            ]),
            Self::Prometheus(PromQl { uri, query }) => failing([
                (
                    !uri.starts_with("http://") && !uri.starts_with("https://"),
                    "activity.prometheus.uri",
                    "must start with http:// or https://",
                ),
                (query.trim().is_empty(), "activity.prometheus.query", "must not be empty"),
            ]),
        }
    }
}

fn is_plain_http(url: &str) -> bool {
    let host = url.strip_prefix("http://").and_then(|rest| rest.split(['/', '?']).next());
    host.is_some_and(|host| !host.is_empty() && !host.contains('@'))
        && url.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'#')
}

impl Default for Network {
    fn default() -> Self {
        Self { bytes_per_second: 10 }
    }
}

impl Default for Scrape {
    fn default() -> Self {
        Self { port: 9115 }
    }
}

impl Busy {
    /// Busy above this CPU quantity.
    pub fn above(cpu: impl Into<String>) -> Self {
        Self { cpu: cpu.into() }
    }
}

impl fmt::Debug for PromQl {
    /// The address is left out, since it may hold a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PromQl").field("query", &self.query).finish_non_exhaustive()
    }
}
