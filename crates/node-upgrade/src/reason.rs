use jiff::Timestamp;
use leadsman_control::{Claimant, Period, Problem};

use crate::{action::Stage, config::Version};

/// What a rollout or a node waits for, or why it failed. It displays as a sentence.
#[derive(
    Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's sentence says what it and its fields mean")]
pub enum Reason {
    // The rollout as a whole.
    #[error("No node needs work: {nodes} at {target}.")]
    Complete { nodes: usize, target: String },
    #[error("{nodes} can start now; {left} of {selected} nodes are not yet done.")]
    Starting { nodes: String, left: usize, selected: usize },
    #[error(
        "Halted because nodes failed ({failed}). Fix the cause, then run `leadsman resume`. {first}"
    )]
    Halted { failed: usize, first: String },
    #[error(
        "Nodes failed ({failed}). Fix the cause, then run `leadsman resume` to retry them. {first}"
    )]
    FailedNodes { failed: usize, first: String },
    #[error(
        "Paused by a person, until {}.",
        until.map_or("`leadsman resume`".into(), |time| format!("{time:.0}"))
    )]
    Paused { until: Option<Timestamp> },
    #[error("The target has changed, and the Job {job} is still working towards {earlier}.")]
    EarlierTarget { job: String, earlier: String },

    #[error("The rollout {other} must be complete first.")]
    AfterRollout { other: String },
    #[error("Checking that the executor's pod can start, with the Job {job}.")]
    CheckingExecutor { job: String },
    #[error("The executor's pod cannot start, so no node is drained: {cause}")]
    ExecutorCannotStart { cause: String },

    // Mistakes in the configuration.
    #[error("The rollout is invalid: {0}.")]
    InvalidConfiguration(Problem),
    #[error(
        "The selector {selector:?} matches no node. Control-plane nodes count only if it names \
         them."
    )]
    NoNodesSelected { selector: String },
    #[error(
        "The rollout {other} also selects {node}. Order the two with `after`, or remove one if \
         their targets contradict each other."
    )]
    OverlappingRollouts { node: String, other: String },
    #[error("The ConfigMap {name} does not exist.")]
    MissingConfigMap { name: String },
    #[error("The service account {name} does not exist.")]
    MissingServiceAccount { name: String },
    #[error(
        "maxUnavailable comes to 0, and no standby node is in service or is Ready and cordoned."
    )]
    NoStandby,
    #[error("The annotation leadsman/rollout on {node} cannot be read: {cause}.")]
    UnreadableMark { node: String, cause: String },
    #[error(
        "The target is {target}, but the oldest API server is at {server}. A worker may be up to \
         three minor versions older than it and none newer; a control-plane node may be one newer."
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
    #[error("NotReady nodes: {count}, such as {example}. gates.maxNotReadyNodes allows {limit}.")]
    NodesNotReady { count: usize, limit: usize, example: String },
    #[error("Pending pods: {count}, such as {example}. gates.maxPendingPods allows {limit}.")]
    PodsPending { count: usize, limit: usize, example: String },
    #[error("The Prometheus gate's query returns {series} series.")]
    PrometheusFiring { series: usize },
    #[error("The Prometheus gate has no answer: {cause}.")]
    PrometheusUnknown { cause: String },

    // Limits and pace.
    #[error(
        "No window is open{}.",
        opens.map_or(String::new(), |time| format!(" until {time:.0}"))
    )]
    OutsideWindow { opens: Option<Timestamp> },
    #[error("Nodes out of service: {out}, such as {example}. maxUnavailable allows {limit}.")]
    MaxUnavailable { out: usize, limit: usize, example: String },
    #[error(
        "Nodes out of service in all rollouts: {out}, such as {example}. \
         rolloutLimits.maxUnavailable allows {limit}."
    )]
    RolloutLimits { out: usize, limit: usize, example: String },
    #[error("Control-plane nodes go one at a time, and {other} is not back in full service.")]
    ControlPlaneBusy { other: String },
    #[error("The rollout {other} is working on {node}.")]
    HeldByRollout { node: String, other: String },
    #[error("The {workload} has a pod tied to {other}, which must be back before {node} starts.")]
    SharedWorkload { node: String, workload: String, other: String },
    #[error("Nodes under way: {limit}, which is all that maxParallel allows.")]
    MaxParallel { limit: usize },
    #[error("Standby nodes go into service first.")]
    Surging,
    #[error("The next node may start at {until:.0}.")]
    WaitBetweenNodes { until: Timestamp },
    #[error("The canary nodes ({nodes}) must be done first.")]
    Canary { nodes: usize },
    #[error("The canary nodes are done and are being watched. The rest start at {until:.0}.")]
    CanarySoak { until: Timestamp },
    #[error("The zone {zone:?} must be done first.")]
    OtherZone { zone: String },
    #[error("{node} runs Leadsman, so it goes last.")]
    OwnNode { node: String },

    // What stands in one node's way.
    #[error("{node} is not Ready, so it cannot be drained.")]
    NodeNotReady { node: String },
    #[error("An autoscaler is removing {node}: it has the taint {taint}.")]
    NodeBeingRemoved { node: String, taint: String },
    #[error(
        "The Leadsman with the stateNamespace {install} holds {node}. If it is gone, run \
         `leadsman release` with that stateNamespace."
    )]
    HeldByAnotherInstall { node: String, install: String },
    #[error("The static pod {pod} on {node} is not ready. Repair it before the upgrade.")]
    StaticPodNotReady { node: String, pod: String },
    #[error(
        "The disruption budget {budget} allows no eviction even with all its pods ready, so {pod} \
         cannot leave {node}. Loosen the budget. If it has a minAvailable, another replica \
         helps too."
    )]
    BudgetNeverAllows { node: String, pod: String, budget: String },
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
        "Several pods can run only on {node}, {pod} among them, and the disruption budget \
         {budget} does not let them all be down at once."
    )]
    BudgetTooSmall { node: String, pod: String, budget: String },
    #[error(
        "The pod {pod} on {node} cannot be evicted, since several disruption budgets cover it: \
         {budgets}."
    )]
    SeveralBudgets { node: String, pod: String, budgets: String },
    #[error("The pod {pod} on {node} ({millicores}m CPU, {mebibytes} MiB) fits on no other node.")]
    NoCapacity { node: String, pod: String, millicores: u64, mebibytes: u64 },
    #[error(
        "The pod {pod} on {node} needs the host port {port}, which no node with room has free."
    )]
    NoHostPort { node: String, pod: String, port: u16 },
    #[error(
        "The topology spread constraint of the pod {pod} on {key} leaves it no node while {node} \
         is cordoned. Raise its maxSkew, or set nodeTaintsPolicy: Honor."
    )]
    TopologySpread { node: String, pod: String, key: String },
    #[error("The pod {pod} can run only on {node}, which would stay cordoned.")]
    StrandedPod { node: String, pod: String },
    #[error(
        "No node in service other than {node} matches the executor's nodeSelector and tolerations."
    )]
    NoExecutorNode { node: String },

    // Warnings, and nodes that are left alone.
    #[error("Draining {node} interrupts the {workload}, which has no other ready pod. {advice}")]
    WouldInterrupt { node: String, workload: String, advice: String },
    #[error("{node} will wait, cordoned, up to {timeout} for the pod {pod} to finish.")]
    WouldWait { node: String, pod: String, timeout: Period },
    #[error(
        "The pod {pod} ignores the cordon. It is evicted once, and its replacement may run on \
         {node} during the upgrade."
    )]
    IgnoresCordon { node: String, pod: String },
    #[error("The pod {pod} on {node} is not ready now, so it need not be ready after the upgrade.")]
    AlreadyUnready { node: String, pod: String },
    #[error(
        "The pods of {node} fit elsewhere only if the scheduler packs them well. If a pod of the \
         {workload} stays Pending, the drain times out."
    )]
    TightFit { node: String, workload: String },
    #[error("{node} is newer than {target}, and is left alone. allowDowngrade would change it.")]
    NewerThanTarget { node: String, target: String },
    #[error("A person left {node} out. `leadsman resume {rollout} --node {node}` brings it back.")]
    Skipped { node: String, rollout: String },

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
        "Waiting while the search cluster {cluster} relocates the shard {shard} to {to}. A drain \
         now could take every copy of a shard."
    )]
    ShardRelocating { cluster: String, shard: String, to: String },
    #[error(
        "Without {node}, the search cluster {cluster} would lack {out} of {masters} \
         master-eligible nodes."
    )]
    MasterQuorum { node: String, cluster: String, out: usize, masters: usize },
    #[error(
        "{holder} is taking capacity from the search cluster {cluster}, and holds its disruption \
         lock."
    )]
    BudgetHeld { cluster: String, holder: Claimant },

    // A node under way.
    #[error("{node} is being cordoned.")]
    Cordoning { node: String },
    #[error("Pods still to leave {node}: {pods}, such as {example}.")]
    Draining { node: String, pods: usize, example: String },
    #[error("{node} waits until {until:.0} for pods to finish: {pods}, such as {example}.")]
    AwaitingWork { node: String, pods: usize, example: String, until: Timestamp },
    #[error(
        "The {workload} loses no pod on {node} until its last evicted pod is replaced and ready."
    )]
    AwaitingReplacement { node: String, workload: String },
    #[error("The pod of the {workload} stays on {node} until a second one is ready.")]
    AwaitingSecondPod { node: String, workload: String },
    #[error(
        "Something else set the {workload} back to one replica, so its pod stays on {node}. Have \
         that tool ignore spec.replicas, or turn drain.surgeSingletons off."
    )]
    SurgeReverted { node: String, workload: String },
    #[error("The volume {volume} is still attached to {node}.")]
    AwaitingDetach { node: String, volume: String },
    #[error("The Job {job} for {node} cannot start: {cause}")]
    JobCannotStart { node: String, job: String, cause: String },
    #[error("{node} has not rebooted yet: its boot ID is the same as before its executor.")]
    AwaitingReboot { node: String },
    #[error("The static pod {pod} on {node} is not ready.")]
    AwaitingStaticPod { node: String, pod: String },
    #[error("Waiting for {stage} of {node}, the Job {job}.")]
    JobRunning { node: String, stage: Stage, job: String },
    #[error(
        "The Job {job} for {node} has not been created. Leadsman's log has the API server's answer."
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
    #[error("{node} is going back into service.")]
    Returning { node: String },

    // Failures.
    #[error("The drain of {node} did not end within {timeout}. {cause}")]
    DrainTimeout { node: String, timeout: Period, cause: Box<Reason> },
    #[error("The pod {pod} on {node} did not finish within drain.waitTimeout ({timeout}).")]
    WaitTimeout { node: String, pod: String, timeout: Period },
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
    #[error(
        "This rollout cordoned {node}, but its stored progress is gone. Check the node before \
         retrying."
    )]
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
                | Self::RolloutLimits { .. }
                | Self::ControlPlaneBusy { .. }
                | Self::SharedWorkload { .. }
                | Self::AwaitingReplacement { .. }
        )
    }

    /// Whether this is what a node under way ordinarily waits for.
    pub(crate) fn is_routine(&self) -> bool {
        matches!(
            self,
            Self::Cordoning { .. }
                | Self::Draining { .. }
                | Self::JobRunning { .. }
                | Self::Returning { .. }
        )
    }
}
