//! What the job has changed and not yet put back.

use std::{collections::HashSet, sync::Arc};

use leadsman_clients::{
    Error,
    kubernetes::{Cache, Kube, Query},
};
use leadsman_runtime::ManagedResource;

use super::{labels::own_slices, project};
use crate::{Record, Route, Workload};

/// Watches only sleepers and routes. That costs next to nothing where no rule is in use.
#[derive(Debug)]
pub struct ManagedResources {
    deployments: Cache<Mark>,
    stateful_sets: Cache<Mark>,
    cron_jobs: Cache<Mark>,
    routes: Cache<Mark>,
}

#[derive(Clone, Debug)]
struct Mark {
    namespace: String,
    name: String,
    install: Option<String>,
    is_readable: bool,
}

impl Mark {
    fn of_workload(workload: Option<Arc<Workload>>) -> Option<Self> {
        workload.map(|workload| Self {
            namespace: workload.id.namespace.to_string(),
            name: workload.id.name.to_string(),
            install: workload.install.clone(),
            is_readable: workload.record.is_ok(),
        })
    }

    fn of_route(route: Option<Arc<Route>>) -> Option<Self> {
        route.map(|route| Self {
            namespace: route.namespace.clone(),
            name: route.name(),
            install: route.install.clone(),
            is_readable: true,
        })
    }
}

impl ManagedResources {
    /// Starts the watches.
    pub fn watch(kube: &Kube) -> Self {
        let sleeper = Mark::of_workload;
        let label = Record::LABEL;
        Self {
            deployments: kube
                .watch(Query::all().labels(label), move |it| sleeper(project::deployment(it))),
            stateful_sets: kube
                .watch(Query::all().labels(label), move |it| sleeper(project::stateful_set(it))),
            cron_jobs: kube
                .watch(Query::all().labels(label), move |it| sleeper(project::cron_job(it))),
            routes: kube.watch(own_slices(), |it| Mark::of_route(project::route(it))),
        }
    }

    /// The sleepers of all installs, plus the routes in namespaces that have none.
    pub async fn count(&self) -> Result<usize, Error> {
        Ok(self.marks(|_| true).await?.len())
    }

    /// The same for one install. An acting install wakes its sleepers even with no rule, and puts
    /// its name on those that it selects, so only one with no name is not looked after.
    pub(super) async fn of(&self, install: &str) -> Result<Vec<ManagedResource>, Error> {
        let marks = self.marks(|mark| mark.install.as_ref().is_none_or(|it| it == install)).await?;
        let resource = |Mark { namespace, name, install, is_readable }| {
            ManagedResource::new(format!("{namespace}/{name}"), is_readable && install.is_some())
        };
        Ok(marks.into_iter().map(resource).collect())
    }

    async fn marks(&self, counts: impl Fn(&Mark) -> bool) -> Result<Vec<Mark>, Error> {
        let mut marks = self.deployments.values().await?;
        marks.extend(self.stateful_sets.values().await?);
        // An account that may not list CronJobs has suspended none.
        marks.extend(self.cron_jobs.values().await.unwrap_or_default());
        marks.retain(&counts);
        let with_sleepers: HashSet<_> = marks.iter().map(|mark| mark.namespace.clone()).collect();
        let routes = self.routes.values().await?.into_iter();
        marks.extend(routes.filter(|it| counts(it) && !with_sleepers.contains(&it.namespace)));
        Ok(marks)
    }

    /// A future that is ready at the first change after this call, whoever makes it.
    pub fn next_change(&self) -> impl Future<Output = ()> + Send + use<> {
        let changes = [&self.deployments, &self.stateful_sets, &self.routes]
            .map(|cache| Box::pin(cache.next_change()));
        async move { drop(futures::future::select_all(changes).await) }
    }
}
