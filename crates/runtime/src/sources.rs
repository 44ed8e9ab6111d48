//! The connections that all reconcilers share.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use leadsman_clients::{
    Error,
    kubernetes::{Kube, state::Store},
    search::{Connection, SearchClient},
};
use tokio::{sync::OnceCell, time::Instant};

use crate::SharedReading;

/// The API server's name as a source.
pub const KUBERNETES: &str = "kubernetes";
/// The metrics API's name as a source.
pub const METRICS_API: &str = "metrics-api";

/// Reconcilers that begin together share one check of the API server.
const CHECK_LIFETIME: Duration = Duration::from_millis(100);

/// A search cluster's name as a source.
pub fn cluster_source(cluster: &str) -> String {
    format!("cluster/{cluster}")
}

/// The source to report as down: a bad record of the entry `name` is no fault of the API server's.
pub fn source_at_fault(name: &str, error: &Error) -> String {
    match error {
        Error::UnusableState(_) => format!("state/{name}"),
        _ => KUBERNETES.to_owned(),
    }
}

/// One Kubernetes cluster, the search clusters by name, and what has been read from them.
#[derive(Default)]
pub struct Sources {
    context: Option<String>,
    state_namespace: Option<String>,
    store: OnceCell<Store>,
    uses_kubernetes: AtomicBool,
    version: SharedReading<Result<String, Error>>,
    search: Mutex<HashMap<String, SearchClient>>,
    shared: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// An API server that has just answered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kubernetes {
    /// Reads it.
    pub kube: Kube,
    /// This install's records.
    pub store: Store,
    /// Such as `v1.34.3`.
    pub version: String,
}

impl Sources {
    /// On your own connection to Kubernetes, with state in the store's namespace.
    pub fn new(store: Store) -> Self {
        Self { store: store.into(), uses_kubernetes: true.into(), ..Self::default() }
    }

    /// Finds Kubernetes as kubectl does when it is first needed, and stays with that cluster. State
    /// is kept in the context's namespace by default.
    pub fn from_environment(context: Option<String>, state_namespace: Option<String>) -> Self {
        Self { context, state_namespace, ..Self::default() }
    }

    /// Says whether to look for orphans in Kubernetes even for jobs that only advise.
    pub fn set_uses_kubernetes(&self, uses_kubernetes: bool) {
        self.uses_kubernetes.store(uses_kubernetes, Ordering::Relaxed);
    }

    /// See [`set_uses_kubernetes`](Self::set_uses_kubernetes).
    pub fn uses_kubernetes(&self) -> bool {
        self.uses_kubernetes.load(Ordering::Relaxed)
    }

    /// Replaces the search clusters. One whose settings are unchanged keeps its client.
    pub fn set_search_clusters(&self, clusters: impl IntoIterator<Item = (String, Connection)>) {
        let mut clients = self.search.lock().unwrap_or_else(PoisonError::into_inner);
        let mut old = std::mem::take(&mut *clients);
        for (name, connection) in clusters {
            let kept = old.remove(&name).filter(|client| *client.connection() == connection);
            clients.insert(name, kept.unwrap_or_else(|| SearchClient::new(connection)));
        }
    }

    /// The client of the search cluster `name`.
    pub fn search(&self, name: &str) -> Result<SearchClient, Error> {
        let clients = self.search.lock().unwrap_or_else(PoisonError::into_inner);
        let unknown = || Error::Setup(format!("no entry under `clusters` is named `{name}`"));
        clients.get(name).cloned().ok_or_else(unknown)
    }

    /// Kubernetes, after checking that it answers. Trust watch caches only in a reconcile where
    /// this succeeded. [`Context::kubernetes`](crate::Context::kubernetes) checks the clock too.
    pub async fn kubernetes(&self) -> Result<Kubernetes, Error> {
        let store = self.store().await?.clone();
        let kube = store.kube().clone();
        let version = self.version.get(Instant::now() - CHECK_LIFETIME, kube.check()).await?;
        Ok(Kubernetes { kube, store, version })
    }

    /// This install's records. It sends no request.
    pub async fn store(&self) -> Result<&Store, Error> {
        self.store.get_or_try_init(|| self.connect()).await
    }

    /// The one `T` of these sources: a place for watches and [`SharedReading`]s that several
    /// reconcilers need. Use a private type.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut all = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        let any = all.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        Arc::clone(any).downcast().expect("it is stored under its own type")
    }

    pub(crate) fn state_namespace(&self) -> Option<&str> {
        self.store.get().map(Store::namespace)
    }

    /// Where the source of this name is, if it is one of these.
    pub(crate) fn address(&self, source: &str) -> Option<String> {
        match source.strip_prefix(&cluster_source("")) {
            Some(cluster) => Some(self.search(cluster).ok()?.connection().uri().to_string()),
            None if [KUBERNETES, METRICS_API].contains(&source) => {
                self.store.get()?.kube().server()
            }
            None => None,
        }
    }

    async fn connect(&self) -> Result<Store, Error> {
        let kube = match &self.context {
            Some(context) => Kube::from_context(context).await?,
            None => Kube::from_environment().await?,
        };
        let state_namespace = self.state_namespace.as_deref().unwrap_or(kube.namespace());
        tracing::info!(
            server = kube.server(),
            context = kube.context(),
            state_namespace,
            "using this Kubernetes cluster"
        );
        Ok(Store::new(&kube, state_namespace))
    }
}
