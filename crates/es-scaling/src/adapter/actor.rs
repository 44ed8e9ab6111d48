//! The writers behind one data set.

use async_trait::async_trait;
use k8s_openapi::api::apps::v1::StatefulSet;
use leadsman_clients::{
    Error,
    kubernetes::{
        Event, Kube, KubeWriter,
        state::{Entry, Store},
    },
    search::{SearchClient, SearchWriter},
};
use leadsman_control::{DisruptionLock, Permit};
use leadsman_search::reply::ClusterSettings;
use serde_json::Value;

use super::{
    Applied,
    apply::{Servers, apply},
    observer::read,
};
use crate::{DataSet, Milestone, Plan, Snapshot, State, snapshot::Layered};

/// Applies a data set's plans while its permit holds.
#[derive(Debug)]
pub struct Writer<'a> {
    config: &'a DataSet,
    store: &'a Store,
    entry: &'a mut Entry<State>,
    kube: KubeWriter,
    search: &'a SearchClient,
    search_writer: SearchWriter,
}

impl<'a> Writer<'a> {
    /// `entry` is the data set's record as it was read before planning. It is kept up to date.
    pub fn new(
        permit: &Permit,
        config: &'a DataSet,
        search: &'a SearchClient,
        kube: &Kube,
        store: &'a Store,
        entry: &'a mut Entry<State>,
    ) -> Self {
        let kube = KubeWriter::new(kube, permit.clone());
        let search_writer = SearchWriter::new(search, permit.clone());
        Self { config, store, entry, kube, search, search_writer }
    }

    /// Makes the writes of `plan`, up to the first that fails, and records an Event for each
    /// milestone.
    pub async fn apply(&mut self, plan: &Plan, snapshot: &Snapshot) -> Applied {
        let applied = apply(plan, self).await;
        let Some(set) = &snapshot.stateful_set else { return applied };
        let (namespace, name) = self.stateful_set();
        for (_, milestone) in &applied.milestones {
            let notice = |reason| {
                Event::about::<StatefulSet>(
                    Some(namespace),
                    name,
                    &set.uid,
                    reason,
                    &milestone.to_string(),
                )
            };
            let notice = match milestone {
                Milestone::Began(_) => notice("ScalingBegan"),
                Milestone::Finished(_) => notice("ScalingFinished"),
                Milestone::GivenUp(..) => notice("ScalingGivenUp").warning(),
            };
            self.kube.notify(notice).await;
        }
        applied
    }

    fn stateful_set(&self) -> (&'a str, &'a str) {
        super::split(self.config.stateful_set.as_deref().unwrap_or_default())
    }
}

#[async_trait]
impl Servers for Writer<'_> {
    async fn store(&mut self, state: &State) -> Result<(), Error> {
        self.store.save(&self.kube, self.entry, state.clone()).await
    }

    async fn claim_budget(&mut self) -> Result<(), Error> {
        let claimant = self.config.claimant();
        let claimed = self
            .store
            .update(&self.kube, &self.config.cluster, |it: &mut DisruptionLock| it.claim(&claimant))
            .await?;
        claimed
            .map_err(|holder| Error::Refused { status: 409, message: format!("{holder} holds it") })
    }

    async fn release_budget(&mut self) -> Result<(), Error> {
        let claimant = self.config.claimant();
        self.store
            .update(&self.kube, &self.config.cluster, |budget: &mut DisruptionLock| {
                budget.release(&claimant)
            })
            .await
    }

    async fn patch_stateful_set(&mut self, revision: &str, patch: Value) -> Result<String, Error> {
        let (namespace, name) = self.stateful_set();
        let patched: StatefulSet = self.kube.patch(Some(namespace), name, revision, patch).await?;
        Ok(patched.metadata.resource_version.unwrap_or_default())
    }

    async fn cluster_setting(&mut self, key: &str) -> Result<Layered, Error> {
        Ok(read::<ClusterSettings>(self.search).await?.layered(key))
    }

    async fn put_cluster_settings(&mut self, body: Value) -> Result<(), Error> {
        self.search_writer.put("_cluster/settings", &[], &body).await.map(drop)
    }

    async fn put_index_settings(&mut self, indices: &str, body: Value) -> Result<(), Error> {
        self.search_writer
            .put(&format!("{indices}/_settings"), &[("ignore_unavailable", "true")], &body)
            .await
            .map(drop)
    }

    async fn reroute(&mut self, body: Value) -> Result<(), Error> {
        self.search_writer
            .post("_cluster/reroute", &[("filter_path", "acknowledged")], &body)
            .await
            .map(drop)
    }
}
