use std::collections::HashSet;

use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    discovery::v1::EndpointSlice,
};
use leadsman_clients::{
    Error,
    kubernetes::{Cache, FIELD_MANAGER, Kube, Query},
};

use super::MANAGED_BY;
use crate::Record;

/// Watches only what Leadsman holds: sleepers and routes. That costs next to nothing where no rule
/// is in use.
#[derive(Debug)]
pub struct Holdings {
    deployments: Cache<()>,
    stateful_sets: Cache<()>,
    routes: Cache<()>,
}

pub(super) fn own_slices() -> Query<EndpointSlice> {
    Query::all().labels(format!("{MANAGED_BY}={FIELD_MANAGER}"))
}

impl Holdings {
    /// Starts the watches.
    pub fn watch(kube: &Kube) -> Self {
        Self {
            deployments: kube.watch(Query::<Deployment>::all().labels(Record::LABEL), |_| Some(())),
            stateful_sets: kube
                .watch(Query::<StatefulSet>::all().labels(Record::LABEL), |_| Some(())),
            routes: kube.watch(own_slices(), |_| Some(())),
        }
    }

    /// The sleepers, plus the routes in namespaces that have none.
    pub async fn count(&self) -> Result<usize, Error> {
        let namespaces = async |cache: &Cache<()>| {
            cache.listed().await;
            cache.read(|all| all.keys().map(|(namespace, _)| namespace.clone()).collect::<Vec<_>>())
        };
        let sleepers =
            [namespaces(&self.deployments).await?, namespaces(&self.stateful_sets).await?].concat();
        let with_sleepers: HashSet<_> = sleepers.iter().collect();
        let routes = namespaces(&self.routes).await?;
        Ok(sleepers.len()
            + routes.iter().filter(|namespace| !with_sleepers.contains(namespace)).count())
    }

    /// A future that is ready at the first change after this call, whoever makes it.
    pub fn next_change(&self) -> impl Future<Output = ()> + Send + use<> {
        let changes = [&self.deployments, &self.stateful_sets, &self.routes]
            .map(|cache| Box::pin(cache.next_change()));
        async move { drop(futures::future::select_all(changes).await) }
    }
}
