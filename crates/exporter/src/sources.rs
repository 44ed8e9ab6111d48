//! For the jobs that are not yet reconcilers.
#![allow(dead_code)]

use std::sync::Arc;

use leadsman_clients::{
    Error,
    kubernetes::{Kube, state::Store},
    search::SearchClient,
};
#[allow(unused_imports)]
pub(crate) use leadsman_runtime::{KUBERNETES, Kubernetes};

use crate::config::{Cluster, Config};

#[derive(Default)]
pub(crate) struct Sources(pub(crate) Arc<leadsman_runtime::Sources>);

impl Sources {
    pub(crate) fn search(&self, cluster: &Cluster) -> SearchClient {
        self.0.search(&cluster.name).unwrap_or_else(|_| SearchClient::new(cluster.connection()))
    }

    pub(crate) async fn kubernetes(&self, _: &Config) -> Result<Kubernetes, Error> {
        self.0.kubernetes().await
    }

    pub(crate) async fn store(&self, _: &Config) -> Result<Store, Error> {
        self.0.store().await.cloned()
    }

    pub(crate) async fn kube(&self) -> Result<&Kube, Error> {
        Ok(self.0.store().await?.kube())
    }
}
