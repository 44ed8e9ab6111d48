use jiff::Timestamp;

use crate::{Action, Failure, Phase, Progress, Reason};

/// What to do now, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The rollout's state.
    pub state: State,
    /// The one reason that best explains it.
    pub reason: Reason,
    /// Every gate that keeps a node from starting or holds a drain.
    pub gates: Vec<Reason>,
    /// The selected nodes, and standby nodes on their way back, by name.
    pub nodes: Vec<NodeReport>,
    /// The nodes that this plan starts.
    pub next: Vec<String>,
    /// The waiting nodes in the groups that they are expected to go in, beginning with `next`.
    /// Blocked ones are in none.
    pub batches: Vec<Vec<String>>,
    /// When the last node should be done, at the pace so far. `None` until a node is done, and
    /// while the rollout waits for `resume`.
    pub estimated_completion: Option<Timestamp>,
    /// The progress to store, after its [claims](Progress::claims) are held and before any action
    /// is taken.
    pub progress: Progress,
    /// The writes to make. They do not depend on each other.
    pub steps: Vec<Action>,
}

/// The state of a rollout.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum State {
    /// Nodes are under way or starting.
    Running,
    /// A gate is closed. The rollout goes on when it opens.
    Paused,
    /// Too many nodes failed. The rollout goes on after `resume`.
    Halted,
    /// Every selected node is at the target.
    Complete,
}

/// Where one node stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeReport {
    /// Its name.
    pub name: String,
    /// Its zone.
    pub zone: Option<String>,
    /// Its phase. A node that this plan starts is still pending.
    pub phase: Phase,
    /// When it entered that phase, if it is under way or has failed.
    pub since: Option<Timestamp>,
    /// Whether it will not start until one of its `reasons` is dealt with.
    pub blocked: bool,
    /// What it waits for, or each pod, budget and shortage in its way.
    pub reasons: Vec<Reason>,
    /// What its drain would hurt or wait for, though it can start.
    pub warnings: Vec<Reason>,
    /// Why it failed.
    pub failure: Option<Failure>,
}
