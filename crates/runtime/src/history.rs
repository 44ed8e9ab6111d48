//! Recent decisions and actions.

use std::fmt::Display;

use jiff::Timestamp;
use serde::Serialize;

/// How a write ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ActionResult {
    /// It was made.
    Success,
    /// It was refused, or its outcome is unknown.
    Failure,
}

/// One line of the history and of the log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Entry {
    /// When it happened.
    pub time: Timestamp,
    /// The job. The runtime fills it in.
    pub controller: &'static str,
    /// The data set, rollout, application or node.
    pub subject: String,
    /// For an action, its kebab-case name from a closed list.
    pub action: Option<&'static str>,
    /// For an action, how it ended.
    pub result: Option<ActionResult>,
    /// For a decision, its reason's code.
    pub reason: Option<&'static str>,
    /// A sentence for people.
    pub explanation: String,
}

impl Entry {
    /// Something that was found or decided.
    pub fn decision(
        time: Timestamp,
        subject: impl Into<String>,
        reason: &'static str,
        explanation: impl Display,
    ) -> Self {
        Self {
            time,
            controller: "",
            subject: subject.into(),
            action: None,
            result: None,
            reason: Some(reason),
            explanation: explanation.to_string(),
        }
    }

    /// A write that was made. It counts in `leadsman_actions_total`.
    pub fn action(
        time: Timestamp,
        subject: impl Into<String>,
        action: &'static str,
        explanation: impl Display,
    ) -> Self {
        let decision = Self::decision(time, subject, action, explanation);
        Self { action: Some(action), result: Some(ActionResult::Success), reason: None, ..decision }
    }

    /// The same action, as one that was tried and failed.
    #[must_use]
    pub fn failed(self, error: impl Display) -> Self {
        let explanation = format!("{}: {error}", self.explanation.trim_end_matches('.'));
        Self { result: Some(ActionResult::Failure), explanation, ..self }
    }

    /// The same entry, with its job.
    #[must_use]
    pub fn by(self, job: &'static str) -> Self {
        Self { controller: job, ..self }
    }

    /// Whether it is an action that failed.
    pub fn is_failure(&self) -> bool {
        self.result == Some(ActionResult::Failure)
    }

    /// The action's name or the decision's reason.
    pub fn code(&self) -> &'static str {
        self.action.or(self.reason).unwrap_or_default()
    }

    pub(crate) fn log(&self) {
        let Self { controller, subject, action, reason, explanation, .. } = self;
        if self.is_failure() {
            tracing::warn!(controller, subject, action, result = "failure", "{explanation}");
        } else {
            tracing::info!(controller, subject, action, reason, "{explanation}");
        }
    }
}
