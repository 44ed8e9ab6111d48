use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Reason, Stage};

/// What a rollout must remember between looks. Store it before taking a plan's steps.
///
/// It names only the nodes under way or failed, so it stays small in any fleet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub(crate) target: String,
    pub(crate) halted: bool,
    /// The count of `resume` commands that have been answered.
    pub(crate) resumes: u64,
    pub(crate) finished: usize,
    pub(crate) last_start_or_end: Option<Timestamp>,
    pub(crate) soak_from: Option<Timestamp>,
    pub(crate) zone: Option<String>,
    pub(crate) nodes: BTreeMap<String, Work>,
}

/// Where a node stands in a rollout.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Phase {
    /// It awaits its turn, or its retry.
    Pending,
    /// Its cordon has been asked for.
    Cordoned,
    /// Its pods are leaving.
    Draining,
    /// Its executor runs.
    Executing,
    /// It has yet to prove itself.
    Testing,
    /// It is going back into service, and its search clusters are recovering.
    Returning,
    /// It is at the target.
    Done,
    /// It stays cordoned until `resume`.
    Failed,
}

/// Why a node failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The [`Reason::code`].
    pub reason: String,
    /// The reason in words, with the end of a failed Job's log.
    pub explanation: String,
}

/// One node's passage through the phases.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Work {
    pub phase: Phase,
    pub since: Timestamp,
    /// When the timeout that now applies began to run.
    pub clock: Timestamp,
    /// Whether that timeout was begun again because nobody was looking when it ran out.
    pub extended: bool,
    pub tries: u32,
    /// A standby node on its way out of service, which gets no executor.
    pub standby: bool,
    /// Whether this try got past its executor.
    pub changed: bool,
    pub job: Option<JobRecord>,
    pub tests_passed: usize,
    pub search: Vec<SearchPod>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct JobRecord {
    pub name: String,
    /// Once it was seen, its absence means that it was deleted.
    pub seen: bool,
}

/// A search cluster's pod that counts as gone from the moment that its node starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SearchPod {
    pub cluster: String,
    pub pod: String,
    pub master: bool,
}

impl Progress {
    /// The Jobs whose state the next snapshot must give.
    pub fn jobs(&self) -> impl Iterator<Item = &str> {
        self.nodes.values().filter_map(|work| Some(work.job.as_ref()?.name.as_str()))
    }

    /// The search clusters whose disruption budget must be claimed before this is stored, and kept
    /// until it changes.
    pub fn claims(&self) -> BTreeSet<&str> {
        self.nodes.values().flat_map(|work| &work.search).map(|pod| pod.cluster.as_str()).collect()
    }

    /// The phase of a node that is under way, has failed or awaits a retry.
    pub fn phase_of(&self, node: &str) -> Option<Phase> {
        self.nodes.get(node).map(|work| work.phase)
    }

    pub(crate) fn count(&self, wanted: impl Fn(Phase) -> bool) -> usize {
        self.nodes.values().filter(|work| wanted(work.phase)).count()
    }
}

impl Phase {
    pub(crate) fn is_under_way(self) -> bool {
        !matches!(self, Self::Pending | Self::Done | Self::Failed)
    }
}

impl Work {
    pub(crate) fn new(standby: bool, now: Timestamp) -> Self {
        Self {
            phase: Phase::Pending,
            since: now,
            clock: now,
            extended: false,
            tries: 0,
            standby,
            changed: false,
            job: None,
            tests_passed: 0,
            search: Vec::new(),
            failure: None,
        }
    }

    pub(crate) fn enter(&mut self, phase: Phase, now: Timestamp) {
        (self.phase, self.since, self.tests_passed, self.failure) = (phase, now, 0, None);
        self.changed = phase == Phase::Testing || (phase == Phase::Returning && self.changed);
        self.begin_step(now);
    }

    pub(crate) fn begin_step(&mut self, now: Timestamp) {
        (self.clock, self.extended, self.job) = (now, false, None);
    }

    pub(crate) fn fail(&mut self, reason: &Reason, now: Timestamp) {
        self.enter(Phase::Failed, now);
        self.failure =
            Some(Failure { reason: reason.code().to_owned(), explanation: reason.to_string() });
    }

    /// A name of at most 63 characters that follows from what is stored, and differs for each try.
    pub(crate) fn job_name(&self, rollout: &str, node: &str, stage: Stage) -> String {
        let kind = if stage == Stage::Executor { "" } else { "test-" };
        let readable = format!("{kind}{rollout}-{node}").replace('.', "-");
        let readable: String = readable.chars().take(46).collect();
        let identity = format!("{rollout} {node} {stage} {} {}", self.tries, self.since);
        format!("{}-{}", readable.trim_end_matches('-'), fingerprint(&identity))
    }
}

/// FNV-1a in hexadecimal. Unlike the standard hasher's, its values are the same in every build.
pub(crate) fn fingerprint(text: &str) -> String {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_stays_readable() {
        let sample = serde_json::json!({
            "target": "v1.34.3", "halted": true, "resumes": 2, "finished": 7, "zone": "a",
            "lastStartOrEnd": "2026-03-01T09:00:00Z", "soakFrom": null,
            "nodes": {"worker-1": {
                "phase": "failed", "since": "2026-03-01T09:15:00Z", "clock": "2026-03-01T09:15:00Z", "extended": false,
                "tries": 1, "standby": false, "changed": false, "job": {"name": "a-job", "seen": true}, "testsPassed": 0,
                "search": [{"cluster": "search", "pod": "search-data-0", "master": false}],
                "failure": {"reason": "executor-failed", "explanation": "It failed."},
            }},
        });
        let progress: Progress = serde_json::from_value(sample.clone()).unwrap();
        assert_eq!(
            (progress.phase_of("worker-1"), progress.claims()),
            (Some(Phase::Failed), ["search"].into())
        );
        assert_eq!(serde_json::json!(progress), sample);
    }

    #[test]
    fn long_node_names_give_short_distinct_job_names() {
        let work = Work::new(false, Timestamp::UNIX_EPOCH);
        let name =
            |end| work.job_name("os", &format!("{}.{end}", "ip-10.".repeat(40)), Stage::Executor);
        assert_ne!(name("a"), name("b"));
        assert!(name("a").len() <= 63 && !name("a").contains('.'), "{}", name("a"));
        assert_eq!(fingerprint("a"), "af63dc4c8601ec8c");
    }
}
