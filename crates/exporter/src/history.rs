//! Recent decisions and actions.

use std::fmt::Display;

use jiff::Timestamp;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ActionResult {
    Success,
    Failure,
}

/// One line of `/api/v1/history`, of the log and of the demo's output. Jobs report changes, not
/// every look.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry {
    pub(crate) time: Timestamp,
    /// The job. The board fills it in.
    pub(crate) controller: &'static str,
    /// The data set, rollout, application or node.
    pub(crate) subject: String,
    /// For an action, its kebab-case name from a closed list.
    pub(crate) action: Option<&'static str>,
    pub(crate) result: Option<ActionResult>,
    /// For a decision, its reason's code.
    pub(crate) reason: Option<&'static str>,
    pub(crate) explanation: String,
}

impl Entry {
    pub(crate) fn decision(
        time: Timestamp,
        subject: impl Into<String>,
        reason: &'static str,
        explanation: impl Display,
    ) -> Self {
        let subject = subject.into();
        let explanation = explanation.to_string();
        Self {
            time,
            controller: "",
            subject,
            action: None,
            result: None,
            reason: Some(reason),
            explanation,
        }
    }

    /// A write that was made. It counts in `leadsman_actions_total`.
    pub(crate) fn action(
        time: Timestamp,
        subject: impl Into<String>,
        action: &'static str,
        explanation: impl Display,
    ) -> Self {
        let decision = Self::decision(time, subject, action, explanation);
        Self { action: Some(action), result: Some(ActionResult::Success), reason: None, ..decision }
    }

    /// The same action, as one that was tried and failed.
    #[cfg_attr(not(feature = "act"), expect(dead_code))]
    pub(crate) fn failed(self, error: impl Display) -> Self {
        let explanation = format!("{}: {error}", self.explanation.trim_end_matches('.'));
        Self { result: Some(ActionResult::Failure), explanation, ..self }
    }

    pub(crate) fn is_failure(&self) -> bool {
        self.result == Some(ActionResult::Failure)
    }

    /// The action's name or the decision's reason.
    pub(crate) fn code(&self) -> &'static str {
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
