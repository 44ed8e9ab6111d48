//! The watches that only a rollout with work left needs.

use std::sync::Arc;

use leadsman_clients::{
    Error,
    kubernetes::{Cache, Kube, Query},
};

use super::convert::{self, Autoscaler, BoundVolume};
use crate::{
    Snapshot, Version,
    snapshot::{DisruptionBudget, Pod, Workload},
};

#[derive(Debug)]
pub(super) struct Watches {
    pub pods: Cache<Arc<Pod>>,
    budgets: Cache<Arc<DisruptionBudget>>,
    volumes: Cache<BoundVolume>,
    api_servers: Cache<Version>,
    deployments: Cache<Arc<Workload>>,
    stateful_sets: Cache<Arc<Workload>>,
    autoscalers: Cache<Autoscaler>,
}

impl Watches {
    pub fn start(kube: &Kube) -> Self {
        let profiles = convert::Profiles::default();
        let api_servers = Query::within("kube-system").labels("component=kube-apiserver");
        Self {
            pods: kube.watch(Query::all(), move |pod| convert::pod(pod, &profiles).map(Arc::new)),
            budgets: kube.watch(Query::all(), |it| convert::budget(it).map(Arc::new)),
            volumes: kube.watch(Query::all(), convert::volume),
            api_servers: kube.watch(api_servers, convert::api_server_version),
            deployments: kube.watch(Query::all(), |it| convert::deployment(it).map(Arc::new)),
            stateful_sets: kube.watch(Query::all(), |it| convert::stateful_set(it).map(Arc::new)),
            autoscalers: kube.watch(Query::all(), convert::autoscaler),
        }
    }

    pub async fn read_pods(&self, snapshot: &mut Snapshot) -> Result<(), Error> {
        snapshot.pods = self.pods.values().await?;
        snapshot.budgets = self.budgets.values().await?;
        for BoundVolume { claim, volume, reach } in self.volumes.values().await? {
            snapshot.volumes.extend(reach.map(|reach| (claim.clone(), reach)));
            snapshot.claims.insert(claim, volume);
        }
        Ok(())
    }

    /// `/version` answers for whichever API server got the request. The others show as static pods,
    /// or in k3s as nodes, whose kubelet is the same program.
    pub async fn find_oldest_api_server(&self, snapshot: &mut Snapshot) -> Result<(), Error> {
        let servers = snapshot.nodes.iter().filter(|node| {
            node.labels.contains_key(crate::objects::node::CONTROL_PLANE)
                && node.kubelet_version.contains("+k3s")
        });
        let of_nodes = servers.filter_map(|node| node.kubelet_version.parse().ok());
        for version in self.api_servers.values().await?.into_iter().chain(of_nodes) {
            if let Ok(oldest) = &mut snapshot.api_server
                && version.is_older_than(oldest)
            {
                *oldest = version;
            }
        }
        Ok(())
    }

    /// Sorted by ID, as a cache is by namespace and name.
    pub async fn workloads(&self) -> Result<Vec<Arc<Workload>>, Error> {
        let mut workloads = self.deployments.values().await?;
        workloads.extend(self.stateful_sets.values().await?);
        for Autoscaler { name, target } in self.autoscalers.values().await? {
            if let Ok(position) = workloads.binary_search_by(|it| it.id.cmp(&target)) {
                Arc::make_mut(&mut workloads[position]).sized_by = Some(name);
            }
        }
        Ok(workloads)
    }
}
