//! Whether a source answers and, if not, the likely cause.

use jiff::Timestamp;
use serde::Serialize;

use crate::{Attention, KUBERNETES, METRICS_API};

/// Whether one source answers.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SourceStatus {
    /// Such as `kubernetes` or `cluster/search`.
    pub name: String,
    /// Whether it is up for every reconciler that uses it.
    pub up: bool,
    /// Why not.
    pub error: Option<String>,
    /// Where it is, if it is not up and that is known.
    pub address: Option<String>,
    /// When it was last up.
    pub last_success: Option<Timestamp>,
}

impl SourceStatus {
    /// A source that has never been up.
    pub fn failed(name: impl Into<String>, address: impl ToString, error: impl ToString) -> Self {
        Self {
            name: name.into(),
            up: false,
            error: Some(error.to_string()),
            address: Some(address.to_string()),
            last_success: None,
        }
    }

    /// `up`, `down`, or what a source that answers has refused.
    pub fn condition(&self) -> &'static str {
        match self.refusal() {
            _ if self.up => "up",
            Some(401) => "login refused",
            Some(_) => "rights missing",
            None => "down",
        }
    }

    /// What a person should do, if it is not up.
    pub fn attention(&self) -> Option<Attention> {
        let error = self.error.as_deref()?.trim_end_matches('.');
        let (reason, what) = match self.refusal() {
            Some(401) => ("login-refused", "answers, but refuses the login"),
            Some(_) => ("rights-missing", "answers, but Leadsman lacks a right"),
            None => ("source-down", "cannot be read"),
        };
        let at = self.address.as_ref().map(|it| format!(" at {it}")).unwrap_or_default();
        let stop = if error.ends_with(['.', '?']) { "" } else { "." };
        let text = format!("{}{at} {what}: {error}{stop} {}", self.name, self.advice(error));
        Some(Attention::new(&self.name, reason, text.trim_end()))
    }

    fn refusal(&self) -> Option<u16> {
        let error = self.error.as_deref()?;
        [401, 403].into_iter().find(|code| error.contains(&format!("refused with status {code}")))
    }

    fn advice(&self, error: &str) -> &'static str {
        let kind = self.name.split('/').next().unwrap_or_default();
        match (kind, self.refusal()) {
            ("cluster", Some(401)) => {
                "Set username and passwordFile, or apiKeyFile. With --es.uri, set ES_USERNAME and \
                 ES_PASSWORD, or ES_API_KEY."
            }
            ("cluster", Some(_)) => "Give its user the role in docs/security.md.",
            ("cluster", None) if error.contains("is not trusted") => "See caFile, or --es.ca.",
            ("cluster", None) if error.contains("client's certificate") => {
                "See clientCertFile, or --es.client-cert."
            }
            ("cluster", None) if error.contains("refused with status 429") => {
                "It is overloaded. Check its thread pools and circuit breakers."
            }
            ("cluster", None) if error.contains("no answer within") => {
                "If it is only slow, raise timeout, or --es.timeout."
            }
            ("cluster", None) => "Check uri, or --es.uri, and whether it is http or https.",
            (KUBERNETES | METRICS_API, Some(403)) => "The chart's rbac.yaml lists the rights.",
            (KUBERNETES, None) if error.contains("clock is") => "Check NTP on both.",
            (KUBERNETES, _) => "Check the kubeconfig, or choose a cluster with --context.",
            (METRICS_API, _) => "Install metrics-server, or set cpuSource: elasticsearch.",
            ("history" | "signal", _) => "Check its uri and its query.",
            _ => "",
        }
    }
}

#[cfg(test)]
mod tests {
    use leadsman_clients::Error;

    use super::*;

    #[test]
    fn a_refused_login_is_not_down_and_each_failure_names_the_address_and_the_flag() {
        let refused = |status| Error::Refused { status, message: "no".to_owned() };
        for (error, condition, hint) in [
            (refused(401), "login refused", "ES_PASSWORD"),
            (refused(403), "rights missing", "role"),
            (refused(429), "down", "429: no. It is overloaded"),
            (Error::BadReply("is a proxy in the way?".to_owned()), "down", "way? Check uri"),
            (Error::Unreachable("refused".to_owned()), "down", "--es.uri"),
            (Error::Timeout(std::time::Duration::from_secs(5)), "down", "--es.timeout"),
        ] {
            let source = SourceStatus::failed("cluster/search", "https://search:9200/", error);
            let text = source.attention().unwrap().explanation;
            assert_eq!(source.condition(), condition);
            assert!(text.contains("at https://search:9200/") && text.contains(hint), "{text}");
        }
    }
}
