//! The connections that all jobs share.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use leadsman_clients::{
    Error,
    kubernetes::{Kube, state::Store},
    search::SearchClient,
};
use tokio::sync::OnceCell;

use crate::config::{Cluster, Config};

/// The `source` label of the API server.
pub(crate) const KUBERNETES: &str = "kubernetes";

#[derive(Default)]
pub(crate) struct Sources {
    search: Mutex<HashMap<String, SearchClient>>,
    kube: OnceCell<Kube>,
}

/// An API server that has just answered.
#[derive(Clone)]
pub(crate) struct Kubernetes {
    pub(crate) kube: Kube,
    pub(crate) store: Store,
    /// Such as `v1.34.3`.
    pub(crate) version: String,
}

impl Sources {
    /// The cluster's client, which lasts until its connection settings change.
    pub(crate) fn search(&self, cluster: &Cluster) -> SearchClient {
        let connection = cluster.connection();
        let mut clients = self.search.lock().unwrap_or_else(PoisonError::into_inner);
        let known =
            clients.get(&cluster.name).filter(|client| *client.connection() == connection).cloned();
        known.unwrap_or_else(|| {
            clients
                .entry(cluster.name.clone())
                .insert_entry(SearchClient::new(connection))
                .get()
                .clone()
        })
    }

    /// Kubernetes, after checking that it answers. Caches are to be trusted only in a look where
    /// this succeeded.
    pub(crate) async fn kubernetes(&self, config: &Config) -> Result<Kubernetes, Error> {
        let kube = self.kube().await?.clone();
        Ok(Kubernetes { version: kube.check().await?, store: self.store(config).await?, kube })
    }

    pub(crate) async fn store(&self, config: &Config) -> Result<Store, Error> {
        let kube = self.kube().await?;
        Ok(Store::new(kube, config.state_namespace.as_deref().unwrap_or(kube.namespace())))
    }

    pub(crate) async fn kube(&self) -> Result<&Kube, Error> {
        self.kube.get_or_try_init(Kube::from_environment).await
    }
}
