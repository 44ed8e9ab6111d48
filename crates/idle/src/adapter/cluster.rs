//! The watch caches, which the planner's snapshots and the waker both read.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
    ops::RangeInclusive,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use leadsman_clients::{
    Error,
    kubernetes::{Cache, FIELD_MANAGER, Kube, Objects, Query},
};
use leadsman_control::{Labels, Selector};

use super::{
    labels::{MANAGED_BY, own_slices},
    project::{self, Autoscaled, Class},
};
use crate::{AppId, Backend, Pod, Route, Service, Snapshot, Workload};

/// Generated names are cut to 58 characters before their random ending.
const KEPT_OF_A_NAME: usize = 58;

#[derive(Debug)]
pub(crate) struct Cluster {
    pub(crate) kube: Kube,
    /// The labels of each, and the mistakes in its annotations.
    namespaces: Cache<(Arc<Labels>, Vec<String>)>,
    deployments: Cache<Arc<Workload>>,
    stateful_sets: Cache<Arc<Workload>>,
    pods: Cache<Arc<Pod>>,
    services: Cache<Arc<Service>>,
    backends: Cache<Vec<Arc<Backend>>>,
    routes: Cache<Arc<Route>>,
    served: Cache<String>,
    autoscalers: Cache<Autoscaled>,
    cron_jobs: Cache<Arc<Workload>>,
    classes: Cache<Class>,
    relayed: Mutex<HashMap<AppId, MemberAddress>>,
}

/// An address from which, for a time, requests were a group's own.
#[derive(Clone, Debug)]
pub(crate) struct MemberAddress {
    pub(crate) ip: IpAddr,
    pub(crate) during: RangeInclusive<Timestamp>,
}

impl Cluster {
    pub(super) fn watch(kube: &Kube) -> Self {
        let labels = |Namespace { metadata, .. }| {
            let problems = project::namespace_problems(&metadata);
            Some((Arc::new(metadata.labels.unwrap_or_default()), problems))
        };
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
            cron_jobs: kube.watch(Query::all(), project::cron_job),
            classes: kube.watch(Query::all(), project::ingress_class),
            relayed: Mutex::default(),
        }
    }

    /// For each application, when the waker last passed on calls from the rest of its group. Its
    /// log shows those under the waker's address.
    pub(crate) fn relayed(&self) -> MutexGuard<'_, HashMap<AppId, MemberAddress>> {
        self.relayed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first few mistakes in the annotations of the namespaces that `selector` matches.
    pub(super) fn namespace_problems(&self, selector: &Selector) -> Vec<String> {
        const MOST: usize = 5;
        let problems = self.namespaces.read(|all| {
            let selected = all.values().filter(|(labels, _)| selector.matches(labels));
            selected.flat_map(|(_, problems)| problems).take(MOST).cloned().collect()
        });
        problems.unwrap_or_default()
    }

    /// Why the IngressClasses are not known, if they are not.
    pub(super) fn classes_error(&self) -> Option<Error> {
        self.classes.read(|_| ()).err()
    }

    /// Fails unless every cache is current. The first release needed no right to read CronJobs or
    /// IngressClasses, so an account that lacks those still works.
    pub(super) async fn snapshot(&self, needs_cron_jobs: bool) -> Result<Snapshot, Error> {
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
            self.cron_jobs.listed(),
            self.classes.listed(),
        );
        let cron_jobs = copy(&self.cron_jobs);
        let controllers = self.classes.read(|all| {
            let named = all.iter().map(|((_, name), class)| (name.clone(), class));
            let default = all.values().filter(|it| it.is_default).map(|it| (String::new(), it));
            named.chain(default).map(|(name, class)| (name, class.controller.clone())).collect()
        });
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
                all.iter().map(|((_, name), it)| (name.clone(), Arc::clone(&it.0))).collect()
            })?,
            workloads: [copy(&self.deployments)?, copy(&self.stateful_sets)?].concat(),
            pods: copy(&self.pods)?,
            services: copy(&self.services)?,
            backends: self.backends.read(|all| all.values().flatten().cloned().collect())?,
            autoscalers: self.autoscalers.read(|all| {
                all.iter().map(|((_, name), it)| (it.app.clone(), name.clone())).collect()
            })?,
            autoscaled_from_zero: self.autoscalers.read(|all| {
                all.values().filter(|it| it.from_zero).map(|it| it.app.clone()).collect()
            })?,
            cron_jobs: if needs_cron_jobs { cron_jobs? } else { cron_jobs.unwrap_or_default() },
            ingress_controllers: controllers.unwrap_or_default(),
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

    /// Whether a Service's own EndpointSlices list a ready pod.
    pub(crate) fn is_served(&self, namespace: &str, service: &str) -> bool {
        let listed = |all: &Objects<String>| {
            named_after(all, namespace, service).any(|served| served == service)
        };
        self.served.read(listed).unwrap_or(false)
    }

    /// Ready at the next change of a Deployment, a StatefulSet or a pod.
    pub(crate) fn next_change(&self) -> impl Future<Output = ()> + Send + use<> {
        let deployments = self.deployments.next_change();
        let stateful_sets = self.stateful_sets.next_change();
        let pods = self.pods.next_change();
        async move {
            tokio::select! {
                () = deployments => {}
                () = stateful_sets => {}
                () = pods => {}
            }
        }
    }

    fn workloads(&self, id: &AppId) -> &Cache<Arc<Workload>> {
        match id.kind {
            crate::Kind::Deployment => &self.deployments,
            crate::Kind::StatefulSet => &self.stateful_sets,
            crate::Kind::CronJob => &self.cron_jobs,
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
