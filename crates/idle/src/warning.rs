//! What does not stop the job, but should be looked at.

use std::fmt::Display;

use serde::Serialize;

/// A weakness of a rule, or a mistake on an application.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// `NAMESPACE/NAME` for an application, and `rule NAME` for a rule.
    pub subject: String,
    /// Its kebab-case code, from a closed list.
    pub reason: &'static str,
    /// What is wrong and what to do, for people.
    pub explanation: String,
}

impl Warning {
    pub(crate) fn new(subject: impl Display, reason: &'static str, explanation: &str) -> Self {
        Self { subject: subject.to_string(), reason, explanation: explanation.to_owned() }
    }

    pub(crate) fn of_rule(rule: &str, reason: &'static str, explanation: &str) -> Self {
        Self::new(format_args!("rule {rule}"), reason, explanation)
    }
}
