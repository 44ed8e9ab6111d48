use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use futures::{StreamExt, TryStreamExt, future::join_all, stream};
use k8s_openapi::api::core::v1 as core;
#[cfg(feature = "act")]
use leadsman_clients::kubernetes::state::Entry;
use leadsman_clients::{
    Error,
    kubernetes::{
        Cache, Kube, Query,
        state::{Store, Stored},
    },
    prometheus::PrometheusClient,
};
use leadsman_control::{Claimant, Controller, DisruptionLock};

use super::{convert, job_state, search::SearchSource, watches::Watches};
use crate::{
    NodeRequests, Progress, PrometheusGate, Rollout, RolloutLimits, Snapshot, Version,
    mark::{Cordon, Mark},
    names::object_name,
    snapshot::{Node, RolloutRecords, SearchCluster},
};

const READS_AT_ONCE: usize = 16;

/// Watches a cluster's nodes and, once a rollout has work left, its pods, workloads, budgets and
/// volumes.
#[derive(Debug)]
pub struct Observer {
    kube: Kube,
    nodes: Cache<Arc<Node>>,
    watches: OnceLock<Watches>,
}

/// What an observation needs besides the rollout.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ObserveContext {
    /// Where progress is kept. Jobs run, and their ConfigMaps are, in the same namespace.
    pub store: Store,
    /// What [`Kube::check`] has just answered.
    pub server_version: String,
    /// Every configured rollout. Marks and claims of any other are taken over.
    pub rollouts: Vec<Rollout>,
    /// The search clusters to protect.
    pub search: Vec<SearchSource>,
    /// The node of this process.
    pub own_node: Option<String>,
    /// The name of this process's pod, from which its node is found if `own_node` is not given.
    pub own_pod: Option<String>,
    /// The bounds on all rollouts together.
    pub limits: RolloutLimits,
    /// Whether plans will be applied, so that the executor's pod can be tried before a drain.
    pub checks_executor: bool,
}

/// One rollout's snapshot and progress, with the versions that make its writes safe.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observation {
    /// What to plan from.
    pub snapshot: Snapshot,
    /// What was stored.
    pub progress: Progress,
    whole: bool,
    #[cfg(feature = "act")]
    pub(super) record: Entry<Progress>,
    /// Those of the configured clusters, and of the names that the progress still claims.
    #[cfg(feature = "act")]
    pub(super) locks: BTreeMap<String, Entry<DisruptionLock>>,
    #[cfg(feature = "act")]
    pub(super) taken: tokio::time::Instant,
}

impl Observation {
    /// Whether the rollout has work left. If not, the snapshot has no pods and the search clusters
    /// were not asked.
    pub fn is_whole(&self) -> bool {
        self.whole
    }
}

impl ObserveContext {
    /// No search clusters, and no node of its own.
    pub fn new(store: Store, server_version: impl Into<String>, rollouts: Vec<Rollout>) -> Self {
        Self {
            store,
            server_version: server_version.into(),
            rollouts,
            search: Vec::new(),
            own_node: None,
            own_pod: None,
            limits: RolloutLimits::default(),
            checks_executor: false,
        }
    }

    fn binds(&self, holder: &Claimant) -> bool {
        holder.controller != Controller::NodeUpgrade
            || self.rollouts.iter().any(|rollout| rollout.name == holder.name)
    }
}

impl Observer {
    /// Begins to watch. It must be called within a Tokio runtime.
    pub fn new(kube: &Kube) -> Self {
        let nodes = kube.watch(Query::all(), |node| Some(Arc::new(convert::node(node))));
        Self { kube: kube.clone(), nodes, watches: OnceLock::new() }
    }

    pub(super) async fn nodes(&self) -> Result<Vec<Arc<Node>>, Error> {
        self.nodes.values().await
    }

    /// Each node that carries a rollout's mark, with that rollout's name if the mark can be read.
    pub async fn marked_nodes(&self) -> Result<Vec<(String, Option<String>)>, Error> {
        let mark = |node: &Arc<Node>| {
            Some((node.name.clone(), Mark::of(node).transpose()?.ok().map(|mark| mark.rollout)))
        };
        Ok(self.nodes.values().await?.iter().filter_map(mark).collect())
    }

    /// Reads everything that the rollout's next plan depends on. A search cluster or Prometheus
    /// that does not answer is no error: the snapshot says so, and the gate closes.
    pub async fn observe(
        &self,
        rollout: &Rollout,
        context: &ObserveContext,
    ) -> Result<Observation, Error> {
        let store = &context.store;
        let mut snapshot = Snapshot::empty(
            context.server_version.parse::<Version>().map_err(|error| error.to_string()),
        );
        snapshot.rollouts = context.rollouts.clone();
        snapshot.limits = context.limits.clone();
        snapshot.install = store.namespace().to_owned();
        snapshot.nodes = self.nodes.values().await?;
        let record = store.load::<Progress>(&rollout.name).await?;
        let progress = record.value().cloned().unwrap_or_default();
        snapshot.hold = store.pause(Controller::NodeUpgrade, &rollout.name).await?;
        snapshot.requests = load(store, &rollout.name).await?;
        self.refresh_doubtful_nodes(rollout, &progress, &mut snapshot).await?;

        let mut locks = BTreeMap::new();
        let configured = context.search.iter().map(|source| source.name.as_str());
        for name in configured.chain(progress.claims()).collect::<BTreeSet<_>>() {
            locks.insert(name.to_owned(), store.load::<DisruptionLock>(name).await?);
        }
        for source in &context.search {
            let holder = locks[&source.name].value().and_then(DisruptionLock::holder);
            snapshot.search.push(SearchCluster {
                budget_holder: holder.filter(|holder| context.binds(holder)).cloned(),
                ..SearchCluster::new(&source.name, &source.namespace, source.selector.clone())
            });
        }
        let whole = has_work(rollout, &progress, &snapshot);
        if whole {
            read_other_rollouts(rollout, context, &mut snapshot).await?;
            self.read_gates(rollout, context, &mut snapshot).await?;
            self.read_jobs(&progress, store.namespace(), &mut snapshot).await?;
            let views = join_all(context.search.iter().map(SearchSource::view)).await;
            for (cluster, view) in snapshot.search.iter_mut().zip(views) {
                cluster.view = view.map_err(|error| error.to_string());
            }
            self.read_pods(context, &mut snapshot).await?;
        }
        // Even with no work left, a Deployment may have its size to get back.
        if let Some(watches) = self.watches.get() {
            match watches.workloads().await {
                Ok(workloads) => snapshot.workloads = workloads,
                Err(error) if rollout.drain.surge_singletons => return Err(error),
                // Only a surge needs the right to read them.
                Err(error) => tracing::debug!(%error, "cannot read Deployments"),
            }
        }
        Ok(Observation {
            snapshot,
            progress,
            whole,
            #[cfg(feature = "act")]
            record,
            #[cfg(feature = "act")]
            locks,
            #[cfg(feature = "act")]
            taken: tokio::time::Instant::now(),
        })
    }

    /// Where a node's mark and the progress disagree, the cache may just be behind: such nodes are
    /// read afresh.
    async fn refresh_doubtful_nodes(
        &self,
        rollout: &Rollout,
        progress: &Progress,
        snapshot: &mut Snapshot,
    ) -> Result<(), Error> {
        for node in &mut snapshot.nodes {
            let mark = Mark::of(node).ok().flatten();
            let mark = mark.filter(|mark| mark.belongs_to(&snapshot.install, || true));
            let marked = mark
                .is_some_and(|mark| mark.rollout == rollout.name && mark.cordon != Cordon::Lifted);
            if marked != progress.phase_of(&node.name).is_some()
                && let Some(fresh) = self.kube.get(None, &node.name).await?
            {
                *node = Arc::new(convert::node(fresh));
            }
        }
        Ok(())
    }

    async fn read_gates(
        &self,
        rollout: &Rollout,
        context: &ObserveContext,
        snapshot: &mut Snapshot,
    ) -> Result<(), Error> {
        if let Err(error) = self.kube.get_text("/readyz").await {
            snapshot.api_server = Err(error.to_string());
        }
        let namespace = context.store.namespace();
        for name in
            rollout.jobs().filter_map(|(_, job)| job.config_map.as_ref()).collect::<BTreeSet<_>>()
        {
            if self.kube.get::<core::ConfigMap>(Some(namespace), name).await?.is_none() {
                snapshot.missing_config_maps.push(format!("{namespace}/{name}"));
            }
        }
        let accounts = rollout.jobs().filter_map(|(_, job)| job.service_account_name.as_ref());
        for name in accounts.collect::<BTreeSet<_>>() {
            // Without the right to read it, the check of the executor finds out.
            if let Ok(None) = self.kube.get::<core::ServiceAccount>(Some(namespace), name).await {
                snapshot.missing_service_accounts.push(format!("{namespace}/{name}"));
            }
        }
        if context.checks_executor {
            let name = check_name(rollout, snapshot.hold.resumes());
            snapshot.executor_check = job_state::read_check(&self.kube, namespace, name).await?;
        }
        if let Some(gate) = &rollout.gates.prometheus {
            snapshot.alarms = alarms(gate).await.map_err(|error| error.to_string());
        }
        Ok(())
    }

    /// Jobs are read from the server: a cache that lags would make one seem to have vanished.
    async fn read_jobs(
        &self,
        progress: &Progress,
        namespace: &str,
        snapshot: &mut Snapshot,
    ) -> Result<(), Error> {
        let read = |name: String| async move {
            Ok::<_, Error>(
                job_state::read(&self.kube, namespace, &name).await?.map(|state| (name, state)),
            )
        };
        let names: Vec<_> = progress.jobs().map(str::to_owned).collect();
        let found: Vec<_> =
            stream::iter(names).map(read).buffer_unordered(READS_AT_ONCE).try_collect().await?;
        for (name, reading) in found.into_iter().flatten() {
            snapshot.stuck_jobs.extend(reading.stuck.map(|cause| (name.clone(), cause)));
            snapshot.jobs.insert(name, reading.state);
        }
        Ok(())
    }

    async fn read_pods(
        &self,
        context: &ObserveContext,
        snapshot: &mut Snapshot,
    ) -> Result<(), Error> {
        let watches = self.watches.get_or_init(|| Watches::start(&self.kube));
        watches.read_pods(snapshot).await?;
        watches.find_oldest_api_server(snapshot).await?;
        let own_pod = context.own_pod.clone().map(|name| (self.kube.namespace().to_owned(), name));
        snapshot.own_node = context
            .own_node
            .clone()
            .or(watches.pods.read(|pods| pods.get(&own_pod?)?.node.clone())?);
        Ok(())
    }
}

async fn load<T: Stored + Default>(store: &Store, name: &str) -> Result<T, Error> {
    Ok(store.load::<T>(name).await?.value().cloned().unwrap_or_default())
}

async fn read_other_rollouts(
    rollout: &Rollout,
    context: &ObserveContext,
    snapshot: &mut Snapshot,
) -> Result<(), Error> {
    for other in context.rollouts.iter().filter(|other| other.name != rollout.name) {
        let progress = load::<Progress>(&context.store, &other.name);
        let requests = load::<NodeRequests>(&context.store, &other.name);
        let records = match futures::try_join!(progress, requests) {
            Ok((progress, requests)) => RolloutRecords { progress, requests },
            // That rollout has stopped, and its marks still show which nodes it holds.
            Err(Error::UnusableState(_)) => continue,
            Err(error) => return Err(error),
        };
        snapshot.other_rollouts.insert(other.name.clone(), records);
    }
    Ok(())
}

/// Another template, or a `resume`, asks for another check.
fn check_name(rollout: &Rollout, resumes: u64) -> String {
    let identity = format!("{} {resumes} {:?}", rollout.name, rollout.executor);
    object_name(&format!("check-{}", rollout.name), &identity)
}

fn has_work(rollout: &Rollout, progress: &Progress, snapshot: &Snapshot) -> bool {
    let is_due = |node: &Node| {
        rollout.selects(&node.labels)
            && rollout.is_due(node)
            && !snapshot.requests.is_skipped(&node.name)
    };
    let is_marked = |node: &Node| {
        Mark::of(node).ok().flatten().is_some_and(|mark| {
            mark.belongs_to(&snapshot.install, || true)
                && (mark.rollout == rollout.name || rollout.is_standby(&node.labels))
        })
    };
    !progress.nodes.is_empty() || snapshot.nodes.iter().any(|node| is_due(node) || is_marked(node))
}

async fn alarms(gate: &PrometheusGate) -> Result<usize, Error> {
    let uri =
        gate.uri.parse().map_err(|error| Error::Setup(format!("its uri is not valid: {error}")))?;
    Ok(PrometheusClient::new(uri)?.instant(&gate.query).await?.len())
}
