//! The watch caches, which the planner's snapshots and the waker both read.

use std::{collections::HashSet, sync::Arc};

use k8s_openapi::api::core::v1::Namespace;
use leadsman_clients::{
    Error,
    kubernetes::{Cache, FIELD_MANAGER, Kube, Objects, Query},
};
use leadsman_control::Labels;

use super::{MANAGED_BY, holdings::own_slices, project};
use crate::{AppId, Backend, Pod, Route, Service, Snapshot, Workload};

/// Generated names are cut to 58 characters before their random ending.
const KEPT_OF_A_NAME: usize = 58;

#[derive(Debug)]
pub(crate) struct Cluster {
    pub(crate) kube: Kube,
    namespaces: Cache<Arc<Labels>>,
    deployments: Cache<Arc<Workload>>,
    stateful_sets: Cache<Arc<Workload>>,
    pods: Cache<Arc<Pod>>,
    services: Cache<Arc<Service>>,
    backends: Cache<Vec<Arc<Backend>>>,
    routes: Cache<Arc<Route>>,
    served: Cache<String>,
    autoscalers: Cache<AppId>,
}

impl Cluster {
    pub(super) fn watch(kube: &Kube) -> Self {
        let labels =
            |namespace: Namespace| Some(Arc::new(namespace.metadata.labels.unwrap_or_default()));
        Self {
            kube: kube.clone(),
            namespaces: kube.watch(Query::all(), labels),
            deployments: kube.watch(Query::all(), project::deployment),
            stateful_sets: kube.watch(Query::all(), project::stateful_set),
            pods: kube.watch(Query::all(), project::pod),
            services: kube.watch(Query::all(), project::service),
            backends: kube.watch(Query::all(), project::backends),
            routes: kube.watch(own_slices(), project::route),
            served: kube.watch(
                Query::all().labels(format!("{MANAGED_BY}!={FIELD_MANAGER}")),
                project::served,
            ),
            autoscalers: kube.watch(Query::all(), project::autoscaled),
        }
    }

    /// Fails unless every cache is current.
    pub(super) async fn snapshot(&self) -> Result<Snapshot, Error> {
        tokio::join!(
            self.namespaces.listed(),
            self.deployments.listed(),
            self.stateful_sets.listed(),
            self.pods.listed(),
            self.services.listed(),
            self.backends.listed(),
            self.routes.listed(),
            self.served.listed(),
            self.autoscalers.listed(),
        );
        let routes = copy(&self.routes)?;
        let unserved = self.served.read(|slices| {
            let is_served = |route: &Route| {
                named_after(slices, &route.namespace, &route.service)
                    .any(|service| *service == route.service)
            };
            let unserved = routes.iter().filter(|route| !is_served(route));
            unserved
                .map(|route| (route.namespace.clone(), route.service.clone()))
                .collect::<HashSet<_>>()
        })?;
        Ok(Snapshot {
            namespaces: self.namespaces.read(|all| {
                all.iter().map(|((_, name), labels)| (name.clone(), Arc::clone(labels))).collect()
            })?,
            workloads: [copy(&self.deployments)?, copy(&self.stateful_sets)?].concat(),
            pods: copy(&self.pods)?,
            services: copy(&self.services)?,
            backends: self.backends.read(|all| all.values().flatten().cloned().collect())?,
            autoscalers: self.autoscalers.read(|all| {
                all.iter().map(|((_, name), app)| (app.clone(), name.clone())).collect()
            })?,
            routes,
            unserved,
            ..Snapshot::default()
        })
    }
}

#[cfg(feature = "act")]
type WithPods = (Arc<Workload>, Vec<Arc<Pod>>);

#[cfg(feature = "act")]
impl Cluster {
    /// One workload as it is now, with all its pods.
    pub(crate) fn app(&self, id: &AppId) -> Result<Option<WithPods>, Error> {
        let key = (id.namespace.to_string(), id.name.to_string());
        let workload = self.workloads(id).read(|all| all.get(&key).cloned())?;
        let own = |all: &Objects<Arc<Pod>>| {
            named_after(all, &id.namespace, &id.name)
                .filter(|pod| pod.app == *id)
                .cloned()
                .collect()
        };
        Ok(workload.zip(Some(self.pods.read(own)?)))
    }

    /// Ready at the next change that could concern `id`.
    pub(crate) fn next_change(&self, id: &AppId) -> impl Future<Output = ()> + Send + use<> {
        let workloads = self.workloads(id).next_change();
        let pods = self.pods.next_change();
        async move {
            tokio::select! {
                () = workloads => {}
                () = pods => {}
            }
        }
    }

    fn workloads(&self, id: &AppId) -> &Cache<Arc<Workload>> {
        match id.kind {
            crate::Kind::Deployment => &self.deployments,
            crate::Kind::StatefulSet => &self.stateful_sets,
        }
    }
}

fn copy<T: Clone + Send + Sync + 'static>(cache: &Cache<T>) -> Result<Vec<T>, Error> {
    cache.read(|all| all.values().cloned().collect())
}

/// The objects whose names could have been generated from `owner`'s, without a pass over the rest.
fn named_after<'a, T>(
    objects: &'a Objects<T>,
    namespace: &'a str,
    owner: &str,
) -> impl Iterator<Item = &'a T> {
    let prefix: String = owner.chars().chain(['-']).take(KEPT_OF_A_NAME).collect();
    let from = objects.range((namespace.to_owned(), prefix.clone())..);
    from.take_while(move |((within, name), _)| within == namespace && name.starts_with(&prefix))
        .map(|(_, kept)| kept)
}
