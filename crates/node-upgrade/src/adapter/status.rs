//! What a rollout shows of itself, as JSON and in the history.

use jiff::Timestamp;
use leadsman_clients::Error;
use leadsman_runtime::{Decision, Entry, Report};
use serde::Serialize;

use crate::{Action, Failure, NodeReport, Phase, Plan, Reason, Rollout};

/// A rollout after one reconcile.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RolloutStatus {
    /// Its name.
    pub name: String,
    /// Its target.
    pub target: String,
    /// Its [`State`](crate::State). `None` when the cluster or the stored progress cannot be read.
    pub state: Option<&'static str>,
    /// The code of the reason that best explains the state.
    pub reason: &'static str,
    /// That reason in words.
    pub explanation: String,
    /// Whether its plans are applied.
    pub acting: bool,
    /// The closed gates.
    pub gates: Vec<Explanation>,
    /// Its nodes, by name.
    pub nodes: Vec<NodeStatus>,
    /// The nodes that start now.
    pub next: Vec<String>,
    /// The batches to expect.
    pub batches: Vec<Vec<String>>,
    /// See [`Plan::estimated_completion`].
    pub estimated_completion: Option<Timestamp>,
    #[serde(skip)]
    pub(super) time: Timestamp,
}

/// One node of a rollout.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeStatus {
    /// Its name.
    pub name: String,
    /// Its phase.
    pub phase: Phase,
    /// Its zone.
    pub zone: Option<String>,
    /// When it entered that phase, if it is under way or has failed.
    pub since: Option<Timestamp>,
    /// It is pending, and will not start as things are.
    pub blocked: bool,
    /// Why it failed, what it waits for, or what stands in its way.
    pub reasons: Vec<Explanation>,
    /// What its drain would hurt or wait for.
    pub warnings: Vec<Explanation>,
}

/// A [`Reason`] as text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Its code.
    pub reason: String,
    /// Its sentence.
    pub explanation: String,
}

impl Explanation {
    fn of(reason: &Reason) -> Self {
        Self { reason: reason.code().to_owned(), explanation: reason.to_string() }
    }
}

impl NodeStatus {
    fn of(node: &NodeReport) -> Self {
        let failure = node.failure.clone();
        let failure =
            failure.map(|Failure { reason, explanation }| Explanation { reason, explanation });
        Self {
            name: node.name.clone(),
            phase: node.phase,
            zone: node.zone.clone(),
            since: node.since,
            blocked: node.blocked,
            reasons: failure.into_iter().chain(node.reasons.iter().map(Explanation::of)).collect(),
            warnings: node.warnings.iter().map(Explanation::of).collect(),
        }
    }
}

impl RolloutStatus {
    /// What a plan made at `time` shows.
    pub fn new(rollout: &Rollout, plan: &Plan, time: Timestamp) -> Self {
        Self {
            name: rollout.name.clone(),
            target: rollout.target.to_string(),
            state: Some(plan.state.into()),
            reason: plan.reason.code(),
            explanation: plan.reason.to_string(),
            acting: false,
            gates: plan.gates.iter().map(Explanation::of).collect(),
            nodes: plan.nodes.iter().map(NodeStatus::of).collect(),
            next: plan.next.clone(),
            batches: plan.batches.clone(),
            estimated_completion: plan.estimated_completion,
            time,
        }
    }

    pub(super) fn unknown(rollout: &Rollout, error: &Error, time: Timestamp) -> Self {
        let reason =
            if matches!(error, Error::UnusableState(_)) { "unusable-state" } else { "source-down" };
        let explanation = format!("Nothing is changed: {error}.");
        Self {
            name: rollout.name.clone(),
            target: rollout.target.to_string(),
            gates: vec![Explanation {
                reason: reason.to_owned(),
                explanation: explanation.clone(),
            }],
            reason,
            explanation,
            time,
            ..Self::default()
        }
    }

    /// Its state in words for people, which tell advice from action and a wait from a pause.
    pub fn state_in_words(&self) -> &'static str {
        match self.state {
            Some("running") if self.acting => "running",
            Some("running") if !self.is_under_way() => "would start",
            Some("running") => "part-way",
            Some("paused") if self.reason == "paused" => "paused",
            Some("paused") if self.reason == "canary-soak" => "watching the canaries",
            Some("paused") => "waiting",
            state => state.unwrap_or("unknown"),
        }
    }

    pub(super) fn is_under_way(&self) -> bool {
        let at_rest = [Phase::Pending, Phase::Done, Phase::Failed, Phase::Skipped];
        self.nodes.iter().any(|node| !at_rest.contains(&node.phase))
    }

    /// The nodes in a phase.
    pub fn in_phase(&self, phase: Phase) -> impl Iterator<Item = &NodeStatus> {
        self.nodes.iter().filter(move |node| node.phase == phase)
    }

    /// States the rollout's state and its failed nodes, so that the history gets each change.
    pub fn add_decisions(&self, report: &mut Report) {
        for node in self.in_phase(Phase::Failed) {
            let Some(Explanation { explanation, .. }) = node.reasons.first() else { continue };
            let entry = Entry::decision(self.time, &self.name, "node-failed", explanation);
            let decision = Decision::new(entry).keyed(format_args!("failed {}", node.name));
            // A halt's own line gives the first failure.
            let is_told = self.explanation.contains(explanation);
            report.decide(if is_told { decision.silent() } else { decision });
        }
        let entry = Entry::decision(self.time, &self.name, self.reason, &self.explanation);
        let key = if self.state == Some("running") { "running" } else { self.reason };
        report.decide(Decision::new(entry).keyed(key));
    }

    /// The history's line for an action of this rollout.
    pub fn entry(&self, action: &Action) -> Entry {
        let mut sentence = format!("{action}.");
        sentence[..1].make_ascii_uppercase();
        Entry::action(self.time, &self.name, action.action(), sentence)
    }
}
