//! The whole controller of one rollout.

use std::sync::{Arc, OnceLock};

use leadsman_clients::Error;
use leadsman_control::{Controller, DisruptionLock, Selector};
use leadsman_runtime::{
    Context, Kubernetes, ManagedResource, RecordWatch, Report, cluster_source, source_at_fault,
};

use super::{
    observer::{ObserveContext, Observer},
    search::SearchSource,
    status::RolloutStatus,
};
use crate::{Planner, Rollout, RolloutLimits, mark::Mark, names::label_safe, snapshot::Node};

/// Observes, plans and applies one rollout. The reconcilers of all rollouts must share their
/// `Sources`, through which they take turns.
#[derive(Debug, Default)]
pub struct Reconciler {
    planner: Planner,
}

/// One rollout, and what it must know of the rest of the configuration.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RolloutConfig {
    /// The rollout.
    pub rollout: Rollout,
    /// Every rollout, this one too. The marks and claims of any other are taken over.
    pub rollouts: Vec<Rollout>,
    /// The bounds on all of them together.
    pub limits: RolloutLimits,
    /// The search clusters to protect.
    pub search: Vec<SearchPods>,
    /// The node of this process, which goes last.
    pub own_node: Option<String>,
    /// The name of this process's pod, from which its node is found if `own_node` is not given.
    pub own_pod: Option<String>,
}

/// The pods of a search cluster.
#[derive(Clone, Debug)]
pub struct SearchPods {
    cluster: String,
    namespace: String,
    selector: Selector,
}

impl RolloutConfig {
    /// The only rollout, with no search cluster to protect.
    pub fn new(rollout: Rollout) -> Self {
        Self {
            rollouts: vec![rollout.clone()],
            rollout,
            limits: RolloutLimits::default(),
            search: Vec::new(),
            own_node: None,
            own_pod: None,
        }
    }
}

impl SearchPods {
    /// Those in `namespace` that match `selector`, of the cluster that `Sources` has by that name.
    pub fn new(
        cluster: impl Into<String>,
        namespace: impl Into<String>,
        selector: Selector,
    ) -> Self {
        Self { cluster: cluster.into(), namespace: namespace.into(), selector }
    }
}

/// What the reconcilers of all rollouts share.
#[derive(Default)]
struct Shared {
    observer: OnceLock<Observer>,
    #[cfg(feature = "act")]
    turns: super::acting::Turns,
}

impl Shared {
    fn observer(&self, kubernetes: &Kubernetes) -> &Observer {
        self.observer.get_or_init(|| Observer::new(&kubernetes.kube))
    }
}

impl leadsman_runtime::Reconciler for Reconciler {
    const JOB: &'static str = "node-upgrade";
    type Config = RolloutConfig;
    type Status = RolloutStatus;

    async fn reconcile(
        &mut self,
        config: &RolloutConfig,
        context: &Context,
        report: &mut Report,
    ) -> RolloutStatus {
        let outcome = match context.kubernetes(report).await {
            Ok(kubernetes) => {
                let outcome = self.plan_and_apply(config, &kubernetes, context, report).await;
                if let Err(error) = &outcome {
                    report.source(source_at_fault(&config.rollout.name, error), &outcome);
                }
                outcome
            }
            Err(error) => Err(error),
        };
        let mut status = outcome
            .unwrap_or_else(|error| RolloutStatus::unknown(&config.rollout, &error, context.now));
        status.acting = context.told_to_act;
        status.add_decisions(report);
        status
    }

    async fn managed_resources(
        configs: &[Arc<RolloutConfig>],
        context: &Context,
    ) -> Option<Vec<ManagedResource>> {
        let kubernetes = context.sources.kubernetes().await.ok()?;
        let shared = context.sources.shared::<Shared>();
        let nodes = shared.observer(&kubernetes).nodes().await;
        let locks = context.sources.shared::<RecordWatch<DisruptionLock>>();
        let locks = locks.all(&kubernetes.store).await;
        let install = kubernetes.store.namespace();
        let mut found: Vec<_> = nodes
            .iter()
            .flatten()
            .filter_map(|node| managed_node(node, install, configs))
            .collect();
        found.extend(locks.iter().flatten().flatten().filter_map(|lock| {
            let holder =
                lock.value()?.holder().filter(|it| it.controller == Controller::NodeUpgrade)?;
            let is_configured = configs.iter().any(|it| it.rollout.name == holder.name);
            Some(ManagedResource::new(
                format!("the disruption lock of {}", lock.name()),
                is_configured,
            ))
        }));
        // Half a count can show that something is held, but not that nothing is.
        (!found.is_empty() || (nodes.is_ok() && locks.is_ok())).then_some(found)
    }

    #[cfg(feature = "act")]
    async fn release(
        configs: &[Arc<RolloutConfig>],
        context: &Context,
    ) -> Vec<leadsman_runtime::Entry> {
        use leadsman_runtime::Entry;

        use super::{actor::Actor, release::Released};

        let Some(permit) = context.permit.clone() else { return Vec::new() };
        let rollouts: Vec<_> = configs.iter().map(|config| &config.rollout).collect();
        let released = async {
            let Kubernetes { kube, store, .. } = context.sources.kubernetes().await?;
            Actor::new(&kube, &store, permit).release_with(&rollouts).await
        };
        let action =
            |subject: &str, what: &str| Entry::action(context.now, subject, "release", what);
        let entry = |Released { subject, what, result }| match result {
            Ok(true) => action(&subject, &what),
            Ok(false) => Entry::decision(context.now, subject, "node-failed", what),
            Err(error) => action(&subject, &what).failed(error),
        };
        match released.await {
            Ok(released) => released.into_iter().map(entry).collect(),
            Err(error) => vec![action("nodes", "find what rollouts hold").failed(error)],
        }
    }
}

impl Reconciler {
    async fn plan_and_apply(
        &mut self,
        config: &RolloutConfig,
        kubernetes: &Kubernetes,
        context: &Context,
        report: &mut Report,
    ) -> Result<RolloutStatus, Error> {
        let rollout = &config.rollout;
        let shared = context.sources.shared::<Shared>();
        #[cfg(feature = "act")]
        let ticket = shared.turns.ticket();
        let around = observe_context(config, kubernetes, context)?;
        let observation = shared.observer(kubernetes).observe(rollout, &around).await?;
        let snapshot = &observation.snapshot;
        for search in snapshot.search.iter().filter(|_| observation.is_whole()) {
            report.source(cluster_source(&search.name), &search.view);
        }
        let plan = self.planner.plan(rollout, &observation.progress, snapshot, context.now);
        let status = RolloutStatus::new(rollout, &plan, context.now);
        #[cfg(feature = "act")]
        if let Some(permit) = context.permit.clone() {
            let actor = super::actor::Actor::new(&kubernetes.kube, &kubernetes.store, permit);
            let applied = ticket.apply(&plan, actor.apply(rollout, observation, &plan)).await;
            super::acting::report_on(applied, &status, report);
        }
        Ok(status)
    }
}

fn observe_context(
    config: &RolloutConfig,
    kubernetes: &Kubernetes,
    context: &Context,
) -> Result<ObserveContext, Error> {
    let source = |SearchPods { cluster, namespace, selector }: &SearchPods| {
        Ok(SearchSource::new(
            cluster,
            context.sources.search(cluster)?,
            namespace,
            selector.clone(),
        ))
    };
    Ok(ObserveContext {
        store: kubernetes.store.clone(),
        server_version: kubernetes.version.clone(),
        rollouts: config.rollouts.clone(),
        search: config.search.iter().map(source).collect::<Result<_, Error>>()?,
        own_node: config.own_node.clone(),
        own_pod: config.own_pod.clone(),
        limits: config.limits.clone(),
        checks_executor: context.told_to_act,
    })
}

fn managed_node(
    node: &Node,
    install: &str,
    configs: &[Arc<RolloutConfig>],
) -> Option<ManagedResource> {
    let rollouts = || configs.iter().map(|config| &config.rollout);
    // With no rollout left, a mark that names no install may well be this one's.
    let is_claimed = || configs.is_empty() || rollouts().any(|it| it.concerns(&node.labels));
    let is_configured = match Mark::of(node) {
        Ok(Some(mark)) if mark.belongs_to(install, is_claimed) => {
            rollouts().any(|it| it.name == mark.rollout)
        }
        Err(_) => false,
        Ok(_) => {
            let (key, _) = node.pending_taints.iter().find(|(_, owner)| *owner == install)?;
            rollouts().any(|rollout| label_safe(&rollout.name) == *key)
        }
    };
    Some(ManagedResource::new(format!("the node {}", node.name), is_configured))
}
