use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{action::Stage, names::object_name, objects::pod::Pod, reason::Reason};

/// What a rollout must remember between plans. Store it before taking a plan's actions.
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
    pub(crate) nodes: BTreeMap<String, NodeProgress>,
    /// The workloads with no disruption budget whose last evicted pod is not yet replaced.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) replacements: BTreeMap<String, Replacement>,
    /// How long the latest nodes took, in seconds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) durations: Vec<u64>,
}

/// An eviction whose replacement must be ready before the workload loses another pod.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Replacement {
    /// The evicted pod.
    pub uid: String,
    /// How many pods were ready before.
    pub ready: usize,
    pub since: Timestamp,
    /// The node that the pod waits for. Its siblings there cannot wait for it in turn.
    #[serde(default, rename = "pinnedTo", skip_serializing_if = "is_default")]
    pub pinned_to: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
    /// It must become Ready at the target, and pass its tests.
    Testing,
    /// It is going back into service, and its search clusters are recovering.
    Returning,
    /// It is at the target.
    Done,
    /// It stays cordoned until `resume`.
    Failed,
    /// A person has left it out with `skip`.
    Skipped,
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

/// How far one node has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NodeProgress {
    pub phase: Phase,
    pub since: Timestamp,
    /// When the timeout that now applies began to run.
    pub clock: Timestamp,
    /// Whether that timeout was begun again because Leadsman was not running when it ran out.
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
    /// When this try began.
    #[serde(default, skip_serializing_if = "is_default")]
    pub started: Option<Timestamp>,
    /// No executor has been started for it, so it can be uncordoned without a test.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untouched: bool,
    /// `release` removed its mark, and left the rollout's cordon.
    #[serde(default, skip_serializing_if = "is_default")]
    pub released: bool,
    /// The count of `resume --node` commands that have been answered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resumes: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub control_plane: bool,
    /// Its boot ID before the executor ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub boot_id: Option<String>,
    /// The DaemonSets and static pods that were not ready before, and need not be afterwards.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unready_before: BTreeSet<String>,
    /// A control-plane node's static pods, which must all be back afterwards.
    #[serde(default, skip_serializing_if = "is_default")]
    pub static_pods: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub drain: DrainProgress,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct DrainProgress {
    /// The drain's timeout has not begun, since pods are finishing their work.
    pub waits_for_work: bool,
    /// For each workload that ignores the cordon, the UIDs of the pods to evict. Later ones stay.
    pub evict_once: BTreeMap<String, BTreeSet<String>>,
    /// When the last pod left, while volumes are still attached.
    pub emptied: Option<Timestamp>,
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
    /// The cluster's `NAMESPACE/SELECTOR`, by which it is recognised under a new name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pods: Option<String>,
}

impl Progress {
    /// The Jobs whose state the next snapshot must give.
    pub fn jobs(&self) -> impl Iterator<Item = &str> {
        self.nodes.values().filter_map(|work| Some(work.job.as_ref()?.name.as_str()))
    }

    /// The search clusters whose disruption lock must be claimed before this is stored, and kept
    /// until it changes.
    pub fn claims(&self) -> BTreeSet<&str> {
        self.nodes.values().flat_map(|work| &work.search).map(|pod| pod.cluster.as_str()).collect()
    }

    /// The phase of a node that is under way, has failed or awaits a retry.
    pub fn phase_of(&self, node: &str) -> Option<Phase> {
        self.nodes.get(node).map(|work| work.phase)
    }

    /// Reads format 1, which has a subset of today's fields.
    #[cfg(any(feature = "adapter", test))]
    pub(crate) fn from_format_1(json: &str) -> Result<Self, String> {
        let mut progress: Self = serde_json::from_str(json).map_err(|error| error.to_string())?;
        for node in progress.nodes.values_mut().filter(|node| node.tries == 1) {
            node.untouched = matches!(node.phase, Phase::Cordoned | Phase::Draining)
                || node.failure.as_ref().is_some_and(|failure| failure.reason == "drain-timeout");
        }
        Ok(progress)
    }

    /// No node is left. A standing rollout begins its next wave with canaries again.
    pub(crate) fn end_wave(&mut self, is_standing: bool) {
        self.replacements.clear();
        if is_standing {
            self.finished = 0;
            self.soak_from = None;
        }
    }

    pub(crate) fn count(&self, wanted: impl Fn(Phase) -> bool) -> usize {
        self.nodes.values().filter(|work| wanted(work.phase)).count()
    }
}

impl Phase {
    pub(crate) fn is_under_way(self) -> bool {
        !matches!(self, Self::Pending | Self::Done | Self::Failed | Self::Skipped)
    }
}

impl NodeProgress {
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
            started: None,
            untouched: false,
            released: false,
            resumes: 0,
            control_plane: false,
            boot_id: None,
            unready_before: BTreeSet::new(),
            static_pods: BTreeSet::new(),
            drain: DrainProgress::default(),
        }
    }

    pub(crate) fn enter(&mut self, phase: Phase, now: Timestamp) {
        self.phase = phase;
        self.since = now;
        self.tests_passed = 0;
        self.failure = None;
        self.drain.emptied = None;
        self.changed = phase == Phase::Testing || (phase == Phase::Returning && self.changed);
        self.restart_timeout(now);
    }

    pub(crate) fn restart_timeout(&mut self, now: Timestamp) {
        self.clock = now;
        self.extended = false;
        self.job = None;
    }

    pub(crate) fn fail(&mut self, reason: &Reason, now: Timestamp) {
        self.enter(Phase::Failed, now);
        self.failure =
            Some(Failure { reason: reason.code().to_owned(), explanation: reason.to_string() });
    }

    /// A name of at most 63 characters that follows from what is stored, and differs for each try.
    pub(crate) fn job_name(&self, rollout: &str, node: &str, stage: Stage) -> String {
        let kind = if stage == Stage::Executor { "" } else { "test-" };
        let identity = format!("{rollout} {node} {stage} {} {}", self.tries, self.since);
        object_name(&format!("{kind}{rollout}-{node}"), &identity)
    }
}

impl DrainProgress {
    /// Whether the pod replaces one that was evicted, and came back to the node despite the cordon.
    pub(crate) fn lets_stay(&self, pod: &Pod) -> bool {
        !self.evict_once.is_empty()
            && pod.is_evicted_once()
            && self.evict_once.get(&pod.owner_key()).is_some_and(|uids| !uids.contains(&pod.uid))
    }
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
                "phase": "failed", "since": "2026-03-01T09:15:00Z", "clock": "2026-03-01T09:15:00Z",
                "extended": false, "tries": 1, "standby": false, "changed": false,
                "job": {"name": "a-job", "seen": true}, "testsPassed": 0,
                "search": [{"cluster": "search", "pod": "search-data-0", "master": false}],
                "failure": {"reason": "executor-failed", "explanation": "It failed."},
            }},
        });
        let progress = Progress::from_format_1(&sample.to_string()).unwrap();
        assert_eq!(
            (progress.phase_of("worker-1"), progress.claims()),
            (Some(Phase::Failed), ["search"].into())
        );
        assert_eq!(serde_json::json!(progress), sample);
    }

    #[test]
    fn format_2_stays_readable() {
        let time = "2026-03-01T09:15:00Z";
        let sample = serde_json::json!({
            "target": "2", "halted": false, "resumes": 0, "finished": 1, "zone": null,
            "lastStartOrEnd": time, "soakFrom": null, "durations": [610],
            "replacements": {"Deployment shop/web": {"uid": "u", "ready": 2, "since": time}},
            "nodes": {"cp-1": {
                "phase": "draining", "since": time, "clock": time, "extended": false, "tries": 1,
                "standby": false, "changed": false, "job": null, "testsPassed": 0, "failure": null,
                "search": [{"cluster": "s", "pod": "s-0", "master": true, "pods": "ns/app=s"}],
                "started": time, "untouched": true, "released": true, "resumes": 1,
                "controlPlane": true, "bootId": "b", "unreadyBefore": ["DaemonSet ns/agent"],
                "staticPods": ["kube-system/etcd-cp-1"],
                "drain": {"waitsForWork": true, "evictOnce": {"Job ns/j": ["u"]}, "emptied": time},
            }},
        });
        let progress: Progress = serde_json::from_value(sample.clone()).unwrap();
        assert_eq!(serde_json::json!(progress), sample);
    }

    #[test]
    fn long_node_names_give_short_distinct_job_names() {
        let work = NodeProgress::new(false, Timestamp::UNIX_EPOCH);
        let name =
            |end| work.job_name("os", &format!("{}.{end}", "ip-10.".repeat(40)), Stage::Executor);
        assert_ne!(name("a"), name("b"));
        assert!(name("a").len() <= 63 && !name("a").contains('.'), "{}", name("a"));
    }
}
