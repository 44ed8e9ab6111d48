use jiff::Timestamp;
use leadsman_control::{Claimant, Period, Problem};

use crate::{Stage, Version};

/// Why a rollout or a node stands where it does. It displays as a sentence.
#[derive(
    Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's sentence says what it and its fields mean")]
pub enum Reason {
    // The rollout as a whole.
    #[error("Every selected node ({nodes}) is at {target}.")]
    Complete { nodes: usize, target: String },
    #[error("{nodes} can start now; {left} of {selected} nodes are not yet done.")]
    Starting { nodes: String, left: usize, selected: usize },
    #[error("Halted until `resume`, with {failed} failed. {first}")]
    Halted { failed: usize, first: String },
    #[error("`resume` retries the nodes that failed ({failed}). {first}")]
    FailedNodes { failed: usize, first: String },
    #[error("Paused by a person, until {}.", until.map_or("`resume`".into(), |time| format!("{time:.0}")))]
    Paused { until: Option<Timestamp> },
    #[error("The target has changed, and the Job {job} is still working towards {earlier}.")]
    EarlierTarget { job: String, earlier: String },

    // Mistakes in what was asked for.
    #[error("The rollout is invalid: {0}.")]
    InvalidConfiguration(Problem),
    #[error(
        "The selector {selector:?} matches no node. Control-plane nodes count only if it names \
         them."
    )]
    NoNodesSelected { selector: String },
    #[error("The rollout {other} also selects {node}. A node can belong to one rollout only.")]
    OverlappingRollouts { node: String, other: String },
    #[error("The ConfigMap {name} does not exist.")]
    MissingConfigMap { name: String },
    #[error(
        "maxUnavailable comes to 0, and no standby node is in service or is Ready and cordoned."
    )]
    NoStandby,
    #[error("The annotation leadsman/rollout on {node} cannot be read: {cause}.")]
    UnreadableMark { node: String, cause: String },
    #[error(
        "A kubelet at {target} may be no newer than the API server ({server}), nor over three \
         minors older."
    )]
    VersionSkew { target: Version, server: Version },
    #[error(
        "The pod selector of the search cluster {cluster} matches no pod, so its nodes cannot be \
         protected."
    )]
    SearchPodsNotFound { cluster: String },

    // The cluster's health.
    #[error("The API server is not ready: {cause}.")]
    ApiServerNotReady { cause: String },
    #[error("NotReady nodes: {count}, such as {example}; at most {limit} may be.")]
    NodesNotReady { count: usize, limit: usize, example: String },
    #[error("Pending pods: {count}, such as {example}; at most {limit} may be.")]
    PodsPending { count: usize, limit: usize, example: String },
    #[error("The Prometheus gate's query returns {series} series.")]
    PrometheusFiring { series: usize },
    #[error("The Prometheus gate has no answer: {cause}.")]
    PrometheusUnknown { cause: String },

    // Limits and pace.
    #[error("No window is open{}.", opens.map_or(String::new(), |time| format!(" until {time:.0}")))]
    OutsideWindow { opens: Option<Timestamp> },
    #[error("Nodes out of service: {out}, such as {example}; at most {limit} may be.")]
    MaxUnavailable { out: usize, limit: usize, example: String },
    #[error("Nodes under way: {limit}, which is maxParallel.")]
    MaxParallel { limit: usize },
    #[error("Standby nodes go into service first.")]
    Surging,
    #[error("The next node may start at {until:.0}.")]
    WaitBetweenNodes { until: Timestamp },
    #[error("The canary nodes ({nodes}) must be done first.")]
    Canary { nodes: usize },
    #[error("The canary nodes soak until {until:.0}.")]
    CanarySoak { until: Timestamp },
    #[error("The zone {zone:?} must be done first.")]
    OtherZone { zone: String },
    #[error("{node} runs this program, so it goes last.")]
    OwnNode { node: String },

    // What stands in one node's way.
    #[error("{node} is not Ready, so it cannot be drained.")]
    NodeNotReady { node: String },
    #[error("No controller would replace the pod {pod} on {node}.")]
    UnmanagedPod { node: String, pod: String },
    #[error(
        "The pod {pod} on {node} would lose its emptyDir data; drain.deleteEmptyDirData allows \
         that."
    )]
    EmptyDirData { node: String, pod: String },
    #[error("The disruption budget {budget} does not let the pod {pod} leave {node} now.")]
    DisruptionBudget { node: String, pod: String, budget: String },
    #[error(
        "The disruption budget {budget} cannot spare {pod} beside the other pods that can run \
         only on {node}."
    )]
    BudgetTooSmall { node: String, pod: String, budget: String },
    #[error(
        "The pod {pod} on {node} cannot be evicted, since several disruption budgets cover it: \
         {budgets}."
    )]
    SeveralBudgets { node: String, pod: String, budgets: String },
    #[error("The pod {pod} on {node} ({millicores}m CPU, {mebibytes} MiB) fits on no other node.")]
    NoCapacity { node: String, pod: String, millicores: u64, mebibytes: u64 },
    #[error("The pod {pod} can run only on {node}, which would stay cordoned.")]
    StrandedPod { node: String, pod: String },
    #[error(
        "No node in service other than {node} matches the executor's nodeSelector and tolerations."
    )]
    NoExecutorNode { node: String },

    // Search clusters.
    #[error("The state of the search cluster {cluster} is unknown: {cause}.")]
    SearchUnknown { cluster: String, cause: String },
    #[error("The search cluster {cluster} is not green.")]
    SearchNotGreen { cluster: String },
    #[error("The pod {pod} is not a ready node of the search cluster {cluster}.")]
    SearchPodAway { cluster: String, pod: String },
    #[error(
        "Without {node}, the search cluster {cluster} would have no copy of the shard {shard}."
    )]
    LastShardCopy { node: String, cluster: String, shard: String },
    #[error(
        "Without {node}, the search cluster {cluster} would lack {out} of {masters} \
         master-eligible nodes."
    )]
    MasterQuorum { node: String, cluster: String, out: usize, masters: usize },
    #[error("{holder} holds the disruption budget of the search cluster {cluster}.")]
    BudgetHeld { cluster: String, holder: Claimant },

    // A node under way.
    #[error("{node} is being cordoned.")]
    Cordoning { node: String },
    #[error("Pods still to leave {node}: {pods}, such as {example}.")]
    Draining { node: String, pods: usize, example: String },
    #[error("Waiting for {stage} of {node}, the Job {job}.")]
    JobRunning { node: String, stage: Stage, job: String },
    #[error(
        "The Job {job} for {node} still does not exist. The history and the log say what prevents \
         it."
    )]
    AwaitingJob { node: String, job: String },
    #[error("{node} is not registered with the API server.")]
    NodeAbsent { node: String },
    #[error("{node} is not yet Ready after its executor.")]
    AwaitingReady { node: String },
    #[error("{node} reports the kubelet {kubelet} and the runtime {runtime}, not {target}.")]
    AwaitingTarget { node: String, kubelet: String, runtime: String, target: String },
    #[error("The DaemonSet pod {pod} on {node} is not ready.")]
    AwaitingDaemonSet { node: String, pod: String },
    #[error("{node} is being handed back.")]
    Returning { node: String },

    // Failures.
    #[error("The drain of {node} did not end within {timeout}. {cause}")]
    DrainTimeout { node: String, timeout: Period, cause: Box<Reason> },
    #[error("The executor of {node}, the Job {job}, failed: {detail}")]
    ExecutorFailed { node: String, job: String, detail: String },
    #[error("A test of {node}, the Job {job}, failed: {detail}")]
    TestFailed { node: String, job: String, detail: String },
    #[error("The Job {job} for {node} was deleted before it was seen to end.")]
    JobVanished { node: String, job: String },
    #[error("The Job {job} for {node} could not be created within {timeout}.")]
    JobNotCreated { node: String, job: String, timeout: Period },
    #[error("{node} did not come back within {timeout}. {cause}")]
    ReadyTimeout { node: String, timeout: Period, cause: Box<Reason> },
    #[error("{node} carries this rollout's mark, but the record of how far it had come is lost.")]
    RecordLost { node: String },
}

impl Reason {
    /// The kind of reason, as a kebab-case word.
    pub fn code(&self) -> &'static str {
        self.into()
    }

    /// Whether this is a rollout's ordinary pace and no sign of trouble, while other nodes are
    /// under way.
    pub(crate) fn is_pace(&self) -> bool {
        matches!(
            self,
            Self::MaxParallel { .. }
                | Self::MaxUnavailable { .. }
                | Self::Canary { .. }
                | Self::OtherZone { .. }
                | Self::OwnNode { .. }
        )
    }
}
