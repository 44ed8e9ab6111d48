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
    kubernetes::{Cache, Kube, Query, state::Store},
    prometheus::PrometheusClient,
};
use leadsman_control::{Claimant, Controller, DisruptionLock};

use super::{SearchSource, job, project};
use crate::{
    Progress, PrometheusGate, Rollout, Snapshot, Version,
    mark::{Cordon, Mark},
    snapshot::{self, DisruptionBudget, Node, Pod, SearchCluster},
};

const READS_AT_ONCE: usize = 16;

/// Watches a cluster's nodes and, from the first look at a rollout with work left, its pods,
/// budgets and volumes.
#[derive(Debug)]
pub struct Observer {
    kube: Kube,
    nodes: Cache<Arc<Node>>,
    workloads: OnceLock<Workloads>,
}

#[derive(Debug)]
struct Workloads {
    pods: Cache<Arc<Pod>>,
    budgets: Cache<Arc<DisruptionBudget>>,
    volumes: Cache<(String, Vec<snapshot::Query>)>,
}

/// What lies around a rollout.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Surroundings {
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
    pub(super) records: (Entry<Progress>, BTreeMap<String, Entry<DisruptionLock>>),
}

impl Observation {
    /// Whether the rollout has work left. If not, the snapshot has no pods and the search clusters
    /// were not asked.
    pub fn is_whole(&self) -> bool {
        self.whole
    }
}

impl Surroundings {
    /// No search clusters, and no node of its own.
    pub fn new(store: Store, server_version: impl Into<String>, rollouts: Vec<Rollout>) -> Self {
        Self {
            store,
            server_version: server_version.into(),
            rollouts,
            search: Vec::new(),
            own_node: None,
            own_pod: None,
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
        let nodes = kube.watch(Query::all(), |node| Some(Arc::new(project::node(node))));
        Self { kube: kube.clone(), nodes, workloads: OnceLock::new() }
    }

    /// Each node that carries a rollout's mark, with that rollout's name if the mark can be read.
    pub async fn marked_nodes(&self) -> Result<Vec<(String, Option<String>)>, Error> {
        let mark = |node: &Arc<Node>| {
            Some((node.name.clone(), Mark::of(node).transpose()?.ok().map(|mark| mark.rollout)))
        };
        Ok(self.nodes.values().await?.iter().filter_map(mark).collect())
    }

    /// Looks at everything that the rollout's next plan depends on. A search cluster or Prometheus
    /// that does not answer is no error: the snapshot says so, and the gate closes.
    pub async fn observe(
        &self,
        rollout: &Rollout,
        around: &Surroundings,
    ) -> Result<Observation, Error> {
        let store = &around.store;
        let mut snapshot = Snapshot::empty(
            around.server_version.parse::<Version>().map_err(|error| error.to_string()),
        );
        snapshot.rollouts = around.rollouts.clone();
        snapshot.nodes = self.nodes.values().await?;
        let record = store.load::<Progress>(&rollout.name).await?;
        let progress = record.value().cloned().unwrap_or_default();
        snapshot.hold =
            store.pause(leadsman_control::Controller::NodeUpgrade, &rollout.name).await?;
        self.settle_doubts(rollout, &progress, &mut snapshot.nodes).await?;

        let mut budgets = BTreeMap::new();
        for source in &around.search {
            let mut cluster =
                SearchCluster::new(&source.name, &source.namespace, source.selector.clone());
            let budget = store.load::<DisruptionLock>(&source.name).await?;
            cluster.budget_holder = budget
                .value()
                .and_then(DisruptionLock::holder)
                .filter(|holder| around.binds(holder))
                .cloned();
            budgets.insert(source.name.clone(), budget);
            snapshot.search.push(cluster);
        }
        let whole = has_work(rollout, &progress, &snapshot.nodes);
        if whole {
            self.read_gates(rollout, around, &mut snapshot).await?;
            self.read_jobs(&progress, store.namespace(), &mut snapshot).await?;
            self.read_workloads(around, &mut snapshot).await?;
            let views = join_all(around.search.iter().map(SearchSource::view)).await;
            for (cluster, view) in snapshot.search.iter_mut().zip(views) {
                cluster.view = view.map_err(|error| error.to_string());
            }
        }
        Ok(Observation {
            snapshot,
            progress,
            whole,
            #[cfg(feature = "act")]
            records: (record, budgets),
        })
    }

    /// Where a node's mark and the progress disagree, the cache may just be behind: such nodes are
    /// read afresh.
    async fn settle_doubts(
        &self,
        rollout: &Rollout,
        progress: &Progress,
        nodes: &mut [Arc<Node>],
    ) -> Result<(), Error> {
        for node in nodes {
            let mark = Mark::of(node).ok().flatten();
            let marked = mark
                .is_some_and(|mark| mark.rollout == rollout.name && mark.cordon != Cordon::Lifted);
            if marked != progress.phase_of(&node.name).is_some()
                && let Some(fresh) = self.kube.get(None, &node.name).await?
            {
                *node = Arc::new(project::node(fresh));
            }
        }
        Ok(())
    }

    async fn read_gates(
        &self,
        rollout: &Rollout,
        around: &Surroundings,
        snapshot: &mut Snapshot,
    ) -> Result<(), Error> {
        if let Err(error) = self.kube.get_text("/readyz").await {
            snapshot.api_server = Err(error.to_string());
        }
        let namespace = around.store.namespace();
        for name in
            rollout.jobs().filter_map(|(_, job)| job.config_map.as_ref()).collect::<BTreeSet<_>>()
        {
            if self.kube.get::<core::ConfigMap>(Some(namespace), name).await?.is_none() {
                snapshot.missing_config_maps.push(format!("{namespace}/{name}"));
            }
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
                job::read(&self.kube, namespace, &name).await?.map(|state| (name, state)),
            )
        };
        let names: Vec<_> = progress.jobs().map(str::to_owned).collect();
        let found: Vec<_> =
            stream::iter(names).map(read).buffer_unordered(READS_AT_ONCE).try_collect().await?;
        snapshot.jobs = found.into_iter().flatten().collect();
        Ok(())
    }

    async fn read_workloads(
        &self,
        around: &Surroundings,
        snapshot: &mut Snapshot,
    ) -> Result<(), Error> {
        let Workloads { pods, budgets, volumes } = self.workloads.get_or_init(|| {
            let profiles = project::Profiles::default();
            Workloads {
                pods: self
                    .kube
                    .watch(Query::all(), move |pod| project::pod(pod, &profiles).map(Arc::new)),
                budgets: self
                    .kube
                    .watch(Query::all(), |budget| project::budget(budget).map(Arc::new)),
                volumes: self.kube.watch(Query::all(), project::volume),
            }
        });
        snapshot.pods = pods.values().await?;
        snapshot.budgets = budgets.values().await?;
        snapshot.volumes = volumes.values().await?.into_iter().collect();
        let own_pod = around.own_pod.clone().map(|name| (self.kube.namespace().to_owned(), name));
        snapshot.own_node =
            around.own_node.clone().or(pods.read(|pods| pods.get(&own_pod?)?.node.clone())?);
        Ok(())
    }
}

fn has_work(rollout: &Rollout, progress: &Progress, nodes: &[Arc<Node>]) -> bool {
    let is_due = |node: &Node| {
        rollout.selects(&node.labels) && !rollout.target.is_reached(&rollout.name, node)
    };
    !progress.nodes.is_empty()
        || nodes.iter().any(|node| is_due(node) || node.annotations.contains_key(crate::mark::KEY))
}

async fn alarms(gate: &PrometheusGate) -> Result<usize, Error> {
    let uri =
        gate.uri.parse().map_err(|error| Error::Setup(format!("its uri is not valid: {error}")))?;
    Ok(PrometheusClient::new(uri)?.instant(&gate.query).await?.len())
}
