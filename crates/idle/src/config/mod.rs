//! The `idle` section of the configuration.

mod activity;
mod values;

use std::{
    collections::HashSet,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    ops::RangeInclusive,
    path::PathBuf,
};

use leadsman_control::{Period, Problem, Selector, Window, quantity};
use serde::{Deserialize, Serialize};

pub use self::activity::{AccessLog, ActivitySource, Busy, Network, PodLog, PromQl, Scrape};
use self::values::{failing, port_names, quantity_text};
use crate::{Warning, log::Noise};

pub(crate) const DEFAULT_WAKE_TIMEOUT: Period = Period::minutes(5);
/// How long a request in `sleepDuring` keeps an application awake, if the rule does not say.
const DEFAULT_IDLE_AFTER: Period = Period::minutes(30);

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
    /// `namespace`, or a label's key: the workloads and CronJobs of one namespace, or those in it
    /// with one value of that label, sleep and wake together.
    #[serde(default)]
    pub group_by: Option<GroupBy>,
    /// How long an application must be both awake and without requests. With `sleepDuring` it may
    /// be left out, and is then 30m.
    #[serde(default = "not_given")]
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "is_not_given"))]
    pub idle_after: Period,
    /// Where its requests are seen. With `sleepDuring` or `network` it may be left out.
    #[serde(default)]
    pub activity: ActivitySource,
    /// Counts network traffic as use too, so that a WebSocket or a download is not cut.
    #[serde(default)]
    pub network: Option<Network>,
    /// Work without requests that keeps it awake.
    #[serde(default)]
    pub busy: Option<Busy>,
    /// Hours in which it is awake, used or not.
    #[serde(default)]
    pub keep_awake: Vec<Window>,
    /// Hours in which it sleeps unless it is known to be in use. A request still wakes it.
    #[serde(default)]
    pub sleep_during: Vec<Window>,
    /// Lets a workload with a HorizontalPodAutoscaler sleep, unless KEDA owns that.
    #[serde(default)]
    pub sleep_autoscaled: bool,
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
    /// Ports of its Services, by name or number, that wake nothing.
    #[serde(default, deserialize_with = "port_names")]
    #[cfg_attr(feature = "schema", schemars(extend("items" = {"type": ["string", "number"]})))]
    pub ignore_ports: Vec<String>,
}

/// What the members of a group have in common. A group never spans namespaces.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String"))]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum GroupBy {
    /// Their namespace.
    Namespace,
    /// The value of this label. A workload without it sleeps alone.
    Label(String),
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
            group_by: None,
            network: None,
            sleep_during: Vec::new(),
            sleep_autoscaled: false,
            ignore_ports: Vec::new(),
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

    /// What is allowed, but likely to surprise.
    pub fn warnings(&self) -> Vec<Warning> {
        let sees_only_requests =
            !matches!(self.activity, ActivitySource::Scrape(_) | ActivitySource::None);
        let explanation = "Requests are seen only when they end, so an open WebSocket or download \
                           can be cut. Add `network: {}` to the rule.";
        let warning = || Warning::of_rule(&self.name, "open-connections-unseen", explanation);
        (sees_only_requests && self.network.is_none()).then(warning).into_iter().collect()
    }

    pub(crate) fn idle_after_or_default(&self) -> Period {
        if self.idle_after == not_given() && !self.sleep_during.is_empty() {
            DEFAULT_IDLE_AFTER
        } else {
            self.idle_after
        }
    }

    pub(crate) fn has_source(&self) -> bool {
        self.activity != ActivitySource::None || self.network.is_some()
    }

    fn problems(&self) -> Vec<Problem> {
        let second = Period::seconds(1);
        let is_unscheduled = self.sleep_during.is_empty();
        let required = "is required, unless the rule has `sleepDuring`";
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
            (is_unscheduled && self.idle_after == not_given(), "idleAfter", required),
            (is_unscheduled && !self.has_source(), "activity", required),
            (
                self.ignore_ports.iter().any(|port| port.trim().is_empty()),
                "ignorePorts",
                "none may be empty",
            ),
            (self.wake_timeout < second, "wakeTimeout", "must be at least 1s"),
            (bad_cpu, "busy.cpu", "must be a CPU quantity such as 200m"),
            (bad_path, "ignorePaths", "each must start with / or *"),
            (
                self.ignore_agents.iter().any(|agent| agent.trim().is_empty()),
                "ignoreAgents",
                "none may be empty",
            ),
        ]);
        problems.extend(self.activity.problems());
        problems
    }
}

fn not_given() -> Period {
    Period::MAX
}

#[cfg(feature = "schema")]
fn is_not_given(period: &Period) -> bool {
    *period == not_given()
}

fn opted_in() -> Selector {
    "leadsman/idle=enabled".parse().expect("this is a selector")
}

fn default_wake_timeout() -> Period {
    DEFAULT_WAKE_TIMEOUT
}

impl TryFrom<String> for GroupBy {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_key = text.parse::<Selector>().is_ok_and(|it| it.keys().eq([text.as_str()]));
        match text.to_ascii_lowercase().as_str() {
            "namespace" => Ok(Self::Namespace),
            word if is_key && word != "namespaces" => Ok(Self::Label(text)),
            _ => Err("expected `namespace`, or a label's key such as app.kubernetes.io/instance"
                .to_owned()),
        }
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
        let rule = json!({"name": "a", "idleAfter": "0s", "busy": {"cpu": "lots"},
                          "activity": {"prometheus": {"uri": "prom", "query": "up"}}});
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
    fn only_a_schedule_makes_the_source_and_the_limit_optional() {
        let problems = |rule| {
            let rule: Rule = serde_json::from_value(rule).unwrap();
            rule.problems().into_iter().map(|problem| problem.path).collect::<Vec<_>>()
        };
        assert_eq!(problems(json!({"name": "a"})), ["idleAfter", "activity"]);
        let nights = json!([{"from": "20:00", "to": "07:00"}]);
        let rule = json!({"name": "a", "sleepDuring": nights, "ignorePorts": ["metrics", 9090]});
        assert_eq!(problems(rule), [""; 0]);
    }

    #[test]
    fn a_group_is_by_a_key_and_not_by_a_selector() {
        assert!(GroupBy::try_from("app.kubernetes.io/instance".to_owned()).is_ok());
        for text in ["", "app=web", "!app", "a,b", "namespaces"] {
            assert!(GroupBy::try_from(text.to_owned()).is_err(), "{text}");
        }
    }

    #[test]
    fn a_range_needs_two_ports_in_order() {
        for text in ["20000", "3-2", "0-9", "1-65536"] {
            assert!(PortRange::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
