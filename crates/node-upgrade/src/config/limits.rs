use leadsman_control::Problem;
use serde::Deserialize;

use super::{amount::Amount, checks::failed};

/// The bounds on all rollouts together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct RolloutLimits {
    /// How many of the nodes that any rollout selects may be out of service, whoever took them
    /// out. A percentage rounds down, but to at least 1. No limit by default.
    pub max_unavailable: Option<Amount>,
}

impl RolloutLimits {
    /// Everything that is wrong with them.
    pub fn problems(&self) -> Vec<Problem> {
        failed([(
            self.max_unavailable.is_some_and(Amount::is_zero),
            "maxUnavailable",
            "with 0 no node could ever start; write 1 or more",
        )])
    }
}
