//! The `idle` section of the configuration.

use std::{
    collections::HashSet,
    fmt,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    ops::RangeInclusive,
    path::PathBuf,
};

use leadsman_control::{Period, Problem, Selector, Window, quantity};
use serde::{Deserialize, Serialize};

use crate::log::{Format, Noise};

pub(crate) const DEFAULT_WAKE_TIMEOUT: Period = Period::minutes(5);

/// Which applications sleep when unused, and how they are woken.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Idle"))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Config {
    /// The server that answers for sleeping applications.
    pub waker: WakerConfig,
    /// An application follows the first rule that selects it.
    pub rules: Vec<Rule>,
}

/// The server that answers for sleeping applications.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Waker"))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct WakerConfig {
    /// Where it serves as ingress-nginx's error backend, as `[IP]:PORT`. The other ports are opened
    /// on the same IP.
    pub listen_address: String,
    /// The ports that it may open: one for each port of a sleeping Service.
    pub ports: PortRange,
    /// The IP at which the cluster reaches this process. By default, `$POD_IP`.
    pub advertise_address: Option<IpAddr>,
    /// An HTML file to serve in place of the built-in holding page.
    pub page_template: Option<PathBuf>,
    /// How many requests may wait at once. One application gets at most half.
    pub max_held_requests: u32,
    /// How much the bodies of waiting requests may take together, such as `64Mi`. One body gets at
    /// most half.
    #[serde(deserialize_with = "quantity_text")]
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["string", "number"])))]
    pub max_held_bytes: String,
    /// How many applications may start to wake each second.
    pub wakes_per_second: u32,
}

/// Selects applications, and says when they count as unused.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "IdleRule"))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Rule {
    /// Its name in metrics and on the status page.
    pub name: String,
    /// The namespaces that have opted in.
    #[serde(default = "opted_in")]
    pub namespace_selector: Selector,
    /// The Deployments and StatefulSets, by their own labels. By default, all.
    #[serde(default)]
    pub workload_selector: Selector,
    /// How long an application must be both awake and without requests.
    pub idle_after: Period,
    /// Where its requests are seen.
    pub activity: ActivitySource,
    /// Work without requests that keeps it awake.
    #[serde(default)]
    pub busy: Option<Busy>,
    /// Hours in which it is awake, used or not.
    #[serde(default)]
    pub keep_awake: Vec<Window>,
    /// How long requests wait for it to start. After that the wake counts as failed.
    #[serde(default = "default_wake_timeout")]
    pub wake_timeout: Period,
    /// How its traffic reaches the waker while it sleeps.
    #[serde(default)]
    pub wake_by: WakeBy,
    /// More paths, with `*` and `?`, that wake nothing and count as no use in a shared log.
    #[serde(default)]
    pub ignore_paths: Vec<String>,
    /// Likewise, requests whose `User-Agent` contains one of these.
    #[serde(default)]
    pub ignore_agents: Vec<String>,
}

/// Where an application's requests are seen.
#[derive(Clone, Debug, PartialEq, Deserialize)]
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

/// How a sleeping application's traffic reaches the waker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum WakeBy {
    /// An EndpointSlice points its Services at the waker.
    #[default]
    EndpointSlice,
    /// Only ingress-nginx's 503s, sent to `listenAddress`.
    ErrorBackend,
}

/// Ports from one to another, written as `20000-29999`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String"))]
#[serde(try_from = "String", into = "String")]
pub struct PortRange(pub(crate) RangeInclusive<u16>);

/// As in Kubernetes, a quantity may be written as a number.
fn quantity_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a quantity such as 200m, 0.5 or 64Mi")]
    enum Written {
        Text(String),
        Number(f64),
    }
    Ok(match Written::deserialize(deserializer)? {
        Written::Text(text) => text,
        Written::Number(number) => number.to_string(),
    })
}

impl Config {
    /// These rules, with the default waker.
    pub fn new(rules: Vec<Rule>) -> Self {
        Self { rules, ..Self::default() }
    }

    /// Everything that is wrong with it.
    pub fn problems(&self) -> Vec<Problem> {
        let mut all: Vec<_> =
            self.waker.problems().into_iter().map(|problem| problem.within("waker")).collect();
        let mut names = HashSet::new();
        for (at, rule) in self.rules.iter().enumerate() {
            let mut own = rule.problems();
            if !names.insert(&rule.name) {
                own.push(Problem::new(
                    "name",
                    format!("`{}` is the name of an earlier rule too", rule.name),
                ));
            }
            all.extend(own.into_iter().map(|problem| problem.within(&format!("rules[{at}]"))));
        }
        all
    }
}

impl WakerConfig {
    /// The address of `listenAddress`, if it is one.
    pub fn socket(&self) -> Option<SocketAddr> {
        match self.listen_address.strip_prefix(':') {
            Some(port) => Some((Ipv6Addr::UNSPECIFIED, port.parse().ok()?).into()),
            None => self.listen_address.parse().ok(),
        }
    }

    pub(crate) fn held_bytes(&self) -> Option<u32> {
        quantity::units(&self.max_held_bytes).ok()?.try_into().ok()
    }

    fn problems(&self) -> Vec<Problem> {
        let unreachable = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified() || ip.is_multicast();
        let overlaps = self.socket().is_some_and(|socket| self.ports.0.contains(&socket.port()));
        failing([
            (
                self.socket().is_none(),
                "listenAddress",
                "must be an address such as :9116 or 10.0.0.1:9116",
            ),
            (overlaps, "ports", "must not include the port of listenAddress"),
            (
                self.advertise_address.is_some_and(unreachable),
                "advertiseAddress",
                "must be an IP that pods can reach",
            ),
            (
                !(2..=100_000).contains(&self.max_held_requests),
                "maxHeldRequests",
                "must be from 2 to 100000",
            ),
            (
                self.held_bytes().is_none(),
                "maxHeldBytes",
                "must be a quantity such as 64Mi, below 4Gi",
            ),
            (
                !(1..=1000).contains(&self.wakes_per_second),
                "wakesPerSecond",
                "must be from 1 to 1000",
            ),
        ])
    }
}

impl Default for WakerConfig {
    fn default() -> Self {
        Self {
            listen_address: ":9116".to_owned(),
            ports: PortRange(20_000..=29_999),
            advertise_address: None,
            page_template: None,
            max_held_requests: 2048,
            max_held_bytes: "32Mi".to_owned(),
            wakes_per_second: 20,
        }
    }
}

impl Rule {
    /// A rule for every workload in namespaces labelled `leadsman/idle=enabled`.
    pub fn new(name: impl Into<String>, idle_after: Period, activity: ActivitySource) -> Self {
        Self {
            name: name.into(),
            namespace_selector: opted_in(),
            workload_selector: Selector::default(),
            idle_after,
            activity,
            busy: None,
            keep_awake: Vec::new(),
            wake_timeout: DEFAULT_WAKE_TIMEOUT,
            wake_by: WakeBy::default(),
            ignore_paths: Vec::new(),
            ignore_agents: Vec::new(),
        }
    }

    /// The requests that say nothing about use.
    pub fn noise(&self) -> Noise {
        Noise::with(&self.ignore_paths, &self.ignore_agents)
    }

    fn problems(&self) -> Vec<Problem> {
        let second = Period::seconds(1);
        let bad_cpu =
            self.busy.as_ref().is_some_and(|busy| quantity::millicores(&busy.cpu).is_err());
        let bad_path = self.ignore_paths.iter().any(|path| !path.starts_with(['/', '*']));
        let mut problems = failing([
            (
                self.name.trim().is_empty() || self.name.len() > 63,
                "name",
                "must have 1 to 63 characters",
            ),
            (self.idle_after < second, "idleAfter", "must be at least 1s"),
            (self.wake_timeout < second, "wakeTimeout", "must be at least 1s"),
            (bad_cpu, "busy.cpu", "must be a CPU quantity such as 200m"),
            (bad_path, "ignorePaths", "each must start with / or *"),
            (
                self.ignore_agents.iter().any(|agent| agent.trim().is_empty()),
                "ignoreAgents",
                "none may be empty",
            ),
        ]);
        problems.extend(match &self.activity {
            ActivitySource::Scrape(scrape) => {
                failing([(scrape.port == 0, "activity.scrape.port", "must not be 0")])
            }
            ActivitySource::AccessLog(log) => failing([(
                log.path.as_os_str().is_empty(),
                "activity.accessLog.path",
                "must name a file",
            )]),
            ActivitySource::Prometheus(PromQl { uri, query }) => failing([
                (
                    !uri.starts_with("http://") && !uri.starts_with("https://"),
                    "activity.prometheus.uri",
                    "must start with http:// or https://",
                ),
                (query.trim().is_empty(), "activity.prometheus.query", "must not be empty"),
            ]),
        });
        problems
    }
}

fn failing<const N: usize>(checks: [(bool, &str, &str); N]) -> Vec<Problem> {
    checks
        .into_iter()
        .filter(|(fails, ..)| *fails)
        .map(|(_, path, message)| Problem::new(path, message))
        .collect()
}

fn opted_in() -> Selector {
    "leadsman/idle=enabled".parse().expect("this is a selector")
}

fn default_wake_timeout() -> Period {
    DEFAULT_WAKE_TIMEOUT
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

impl TryFrom<String> for PortRange {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let range = || {
            let (first, last) = text.split_once('-')?;
            Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
        };
        let usable = range().filter(|range| !range.is_empty() && *range.start() > 0);
        usable.map(Self).ok_or_else(|| "expected a range of ports such as 20000-29999".to_owned())
    }
}

impl From<PortRange> for String {
    fn from(PortRange(range): PortRange) -> Self {
        format!("{}-{}", range.start(), range.end())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_problem_names_its_key() {
        let rule = json!({"name": "a", "idleAfter": "0s", "activity": {"prometheus": {"uri": "prom", "query": "up"}},
                          "busy": {"cpu": "lots"}});
        let sound = json!({"name": "a", "idleAfter": "1m", "activity": {"scrape": {}}});
        let waker =
            json!({"ports": "9000-9999", "advertiseAddress": "127.0.0.1", "maxHeldBytes": "4Gi"});
        let config: Config =
            serde_json::from_value(json!({"waker": waker, "rules": [rule, sound]})).unwrap();
        let paths: Vec<_> = config.problems().into_iter().map(|problem| problem.path).collect();
        assert_eq!(
            paths.join(" "),
            "waker.ports waker.advertiseAddress waker.maxHeldBytes rules[0].idleAfter \
             rules[0].busy.cpu rules[0].activity.prometheus.uri rules[1].name"
        );
    }

    #[test]
    fn a_range_needs_two_ports_in_order() {
        for text in ["20000", "3-2", "0-9", "1-65536"] {
            assert!(PortRange::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
