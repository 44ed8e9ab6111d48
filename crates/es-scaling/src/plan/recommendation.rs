use std::collections::BTreeMap;

use serde::Serialize;
use strum::VariantNames;

use crate::{Decision, Direction, Nodes, Obstacle, Operation, Reason, Replicas, Situation};

/// The reason of a resize that levels the zones.
pub(super) const LEVELLING: &str = "levelling-zones";

/// The size that a live data set should have, and why. While an operation is under way, that is the
/// operation's goal.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recommendation {
    /// Which way the nodes move or, where they stay, the replicas.
    pub direction: Direction,
    /// The resulting number of nodes.
    pub nodes: Nodes,
    /// The resulting replicas of every index, changed or not.
    pub index_replicas: BTreeMap<String, Replicas>,
    /// The code of a [`Reason`], an [`Obstacle`] or a [`Failure`](crate::Failure).
    pub reason: &'static str,
    /// A sentence with the numbers.
    pub explanation: String,
}

impl Recommendation {
    pub(super) fn of(decision: Decision) -> Self {
        let explanation = decision.explanation();
        let Decision { direction, nodes, index_replicas, reason, .. } = decision;
        Self { direction, nodes, index_replicas, reason: reason.code(), explanation }
    }

    /// No change, because of `obstacle`, although `wish` may call for one.
    pub(super) fn held_back(
        situation: &Situation,
        wish: Option<&Decision>,
        obstacle: &Obstacle,
    ) -> Self {
        let explanation = match wish {
            Some(decision) => {
                let what = match decision.direction {
                    Direction::Up => "Growth",
                    Direction::Down => "A shrink",
                    Direction::None => "Levelling the zones",
                };
                format!("{} {what} is held back. {obstacle}", decision.cause())
            }
            None => obstacle.to_string(),
        };
        Self::stay(situation, obstacle.code(), explanation)
    }

    /// `goal` is the situation that the operation leads to.
    pub(super) fn during(operation: &Operation, present: &Situation, goal: &Situation) -> Self {
        match &operation.failure {
            Some(failure) => Self::stay(
                present,
                failure.code(),
                format!("Giving up going {operation}. {failure}"),
            ),
            None => {
                let code = Reason::VARIANTS
                    .iter()
                    .chain([&LEVELLING])
                    .find(|code| **code == operation.reason)
                    .unwrap_or(&"step-under-way");
                Self {
                    direction: operation.direction(),
                    ..Self::stay(goal, code, operation.explanation.clone())
                }
            }
        }
    }

    fn stay(situation: &Situation, reason: &'static str, explanation: String) -> Self {
        Self {
            direction: Direction::None,
            nodes: situation.nodes,
            index_replicas: situation
                .indices
                .iter()
                .map(|index| (index.name.clone(), index.replicas))
                .collect(),
            reason,
            explanation,
        }
    }
}
