//! From a snapshot to what should be done. Advising, acting and simulating all come through here.

mod gate;
mod groups;
mod input;
mod members;
mod meter;
mod operation;
mod planner;
mod proposal;
mod recommendation;
mod shrink;
#[cfg(all(test, feature = "sim"))]
mod tests;
mod warning;

use jiff::Timestamp;

use self::planner::{Planner, Samples};
pub use self::{
    meter::LoadMeter,
    operation::Operation,
    recommendation::Recommendation,
    shrink::{Cancel, Obstacle},
    warning::Warning,
};
use crate::{Action, CpuSample, DataSet, Failure, Nodes, Reason, Situation, Snapshot, State, Wait};

/// What to do about one snapshot of a data set.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The size that it should have.
    pub recommendation: Recommendation,
    /// The policy's own reason, unless a resize is under way.
    pub reason: Option<Reason>,
    /// What in the cluster overruled the policy.
    pub obstacle: Option<Obstacle>,
    /// The size that it has.
    pub current_nodes: Nodes,
    /// The median CPU use of its nodes, if known.
    pub cpu_percent: Option<f64>,
    /// That of its busiest node.
    pub busiest_cpu_percent: Option<f64>,
    /// What the busiest node should use at the recommended size, if each index's load is known.
    pub predicted_cpu_percent: Option<f64>,
    /// The data set as the policy saw it, with each index's load.
    pub situation: Situation,
    /// Why nothing is done about the recommendation just now.
    pub wait: Option<Wait>,
    /// Why a person should look: a resize is overdue, or the last one was given up and the cause
    /// may remain.
    pub stuck: Option<Failure>,
    /// What else people should see to.
    pub warnings: Vec<Warning>,
    /// The writes to make, in order. After making them, plan again at once.
    pub actions: Vec<Action>,
    /// The state for the next plan, unless an [`Action::Store`] is applied.
    pub state: State,
    pub(crate) cpu: CpuSample,
    /// A level size is a multiple of this.
    pub(crate) zones: u32,
}

/// Takes in a snapshot, and says what the data set should be and which writes lead there.
pub fn plan(config: &DataSet, state: &State, snapshot: &Snapshot, now: Timestamp) -> Plan {
    Planner::new(config, state, snapshot, now).plan(Samples::Many)
}

/// As [`plan`], for a caller that has only one snapshot: its CPU sample is taken to have held for
/// long enough.
pub fn plan_from_one_sample(
    config: &DataSet,
    state: &State,
    snapshot: &Snapshot,
    now: Timestamp,
) -> Plan {
    Planner::new(config, state, snapshot, now).plan(Samples::One)
}

/// The former name of [`plan_from_one_sample`].
#[deprecated(note = "renamed to `plan_from_one_sample`")]
pub fn plan_from_one_look(
    config: &DataSet,
    state: &State,
    snapshot: &Snapshot,
    now: Timestamp,
) -> Plan {
    plan_from_one_sample(config, state, snapshot, now)
}

/// The writes that end the resize of the data set `name` as soon as is safe, or what they wait for.
/// `None` if there is no resize. It needs no configuration, so it serves for a data set that has
/// been dropped from one.
pub fn plan_release(
    name: &str,
    state: &State,
    snapshot: &Snapshot,
    now: Timestamp,
) -> Option<Plan> {
    let step = state.step.as_ref()?;
    let config = step.data_set(name);
    Some(Planner::new(&config, state, snapshot, now).release(step))
}
