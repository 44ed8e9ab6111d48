use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Action, Advisor, CpuSample, DataSet, Direction, Failure, Nodes, Operation, PendingResize,
    Situation,
};

/// All that is remembered of a data set from one plan to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct State {
    pub(crate) advisor: Advisor,
    pub(crate) step: Option<Operation>,
    pub(crate) setback: Option<Setback>,
    /// Since when the nodes that stay in a drain have been too busy.
    pub(crate) strained_since: Option<Timestamp>,
    /// Since when a node of the data set has been missing from the cluster.
    pub(crate) missing_since: Option<Timestamp>,
    /// Whether growth ended without some of the nodes that it asked for, and they are still
    /// missing.
    #[serde(default)]
    pub(crate) awaits_nodes: bool,
    /// The field managers that declared `spec.replicas` until a resize took the field over, each
    /// with the time of its last write before that.
    #[serde(default)]
    pub(crate) former_managers: BTreeMap<String, Option<Timestamp>>,
    /// Under `mode: approve`, the resize that is advised now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pending: Option<PendingResize>,
    /// It differs from write to write, so that each write proves that nobody else has taken over.
    pub(crate) stored_at: Option<Timestamp>,
    #[serde(skip)]
    pub(crate) unsaved: bool,
}

/// The last resize, if it was given up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Setback {
    pub at: Timestamp,
    pub direction: Direction,
    pub failure: Failure,
    /// It is over as soon as every node has joined.
    pub awaits_nodes: bool,
    /// The count of `resume` commands at the time.
    pub resumes: u64,
}

/// A turn in a resize's life, for Events and history.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Milestone {
    /// The resize is about to make its first change.
    Began(Operation),
    /// It has made its last.
    Finished(Operation),
    /// It was given up, and what it held has been put back.
    GivenUp(Operation, Failure),
}

impl State {
    /// The resize that waits for approval, under `mode: approve`.
    pub fn pending(&self) -> Option<&PendingResize> {
        self.pending.as_ref()
    }

    /// The resize under way. It is stored before its first change, and cleared after its last.
    pub fn step(&self) -> Option<&Operation> {
        self.step.as_ref()
    }

    /// The policy's memory.
    pub fn advisor(&self) -> &Advisor {
        &self.advisor
    }

    /// The policy's memory, to give it the interval between reconciles or a history.
    pub fn advisor_mut(&mut self) -> &mut Advisor {
        &mut self.advisor
    }

    /// The former name of [`note_failed_reading`](Self::note_failed_reading).
    #[deprecated(note = "renamed to `note_failed_reading`")]
    pub fn note_failed_look(&mut self, config: &DataSet, now: Timestamp) {
        self.note_failed_reading(config, now);
    }

    /// Notes that the load is unknown at `now`, since low load must have no gap.
    pub fn note_failed_reading(&mut self, config: &DataSet, now: Timestamp) {
        self.advisor.advise(
            &config.scaling,
            &Situation::new(Nodes(0), Vec::new()),
            CpuSample::default(),
            now,
        );
    }

    /// The state to store after a server has refused `action` for good, so that the next plan
    /// undoes the resize. `None` if there is none to undo, or it can do without that action.
    pub fn after_refusal(&self, action: &Action, cause: &str) -> Option<Self> {
        let is_needed = action.changes_the_cluster() && *action != Action::Reroute;
        let operation = self.step.as_ref().filter(|it| is_needed && it.failure.is_none())?;
        let failure = Failure::Refused(format!("The write \"{action}\" was refused: {cause}"));
        Some(Self { step: Some(operation.given_up(failure)), ..self.clone() })
    }

    /// What has happened since `earlier`, the state that was stored just before this one.
    pub fn milestone_since(&self, earlier: &Self) -> Option<Milestone> {
        match (&earlier.step, &self.step) {
            (None, Some(step)) => Some(Milestone::Began(step.clone())),
            (Some(step), None) => Some(match &step.failure {
                Some(failure) => Milestone::GivenUp(step.clone(), failure.clone()),
                None => Milestone::Finished(step.clone()),
            }),
            _ => None,
        }
    }
}

impl Milestone {
    /// Its name in history.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Began(_) => "scaling-began",
            Self::Finished(_) => "scaling-finished",
            Self::GivenUp(..) => "scaling-given-up",
        }
    }
}

impl fmt::Display for Milestone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Began(step) => write!(f, "Going {step}. {}", step.explanation),
            Self::Finished(step) => write!(f, "Went {step}."),
            Self::GivenUp(step, failure) => write!(f, "Gave up going {step}. {failure}"),
        }
    }
}
