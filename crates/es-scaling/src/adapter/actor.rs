//! The writers behind one data set.

use std::time::Duration;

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
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    Applied,
    apply::{Servers, apply},
    observer::read,
};
use crate::{
    DataSet, Milestone, Plan, Snapshot, State,
    snapshot::{Layered, OperatorCount},
    text::without_namespace,
};

/// How long a plan stays valid, beyond the time that reading the cluster may take.
const PLAN_LIFETIME: Duration = Duration::from_secs(20);

/// Applies a data set's plans while its permit holds.
#[derive(Debug)]
pub struct Writer<'a> {
    config: &'a DataSet,
    store: &'a Store,
    entry: &'a mut Entry<State>,
    kube: KubeWriter,
    search: &'a SearchClient,
    search_writer: SearchWriter,
    observed_at: Instant,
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
        Self { config, store, entry, kube, search, search_writer, observed_at: Instant::now() }
    }

    /// Counts the plan's age from when its reading began, and not from now.
    pub(super) fn observed_at(self, observed_at: Instant) -> Self {
        Self { observed_at, ..self }
    }

    /// Makes the writes of `plan`, up to the first that fails, and records an Event for each
    /// milestone.
    pub async fn apply(&mut self, plan: &Plan, snapshot: &Snapshot) -> Applied {
        let applied = apply(plan, self).await;
        let Some(set) = snapshot.sets().next() else { return applied };
        let names = self.config.stateful_set_names();
        let named = names.into_iter().find(|name| without_namespace(name) == set.name);
        let (namespace, name) = super::split(named.unwrap_or_default());
        for (_, milestone) in &applied.milestones {
            let event = |reason| {
                Event::about::<StatefulSet>(
                    Some(namespace),
                    name,
                    &set.uid,
                    reason,
                    &milestone.to_string(),
                )
            };
            let event = match milestone {
                Milestone::Began(_) => event("ScalingBegan"),
                Milestone::Finished(_) => event("ScalingFinished"),
                Milestone::GivenUp(..) => event("ScalingGivenUp").warning(),
            };
            self.kube.notify(event).await;
        }
        applied
    }

    /// Moves a resize and its disruption lock to the cluster's new name, so that a rollout, which
    /// goes by that name, still sees the claim. Each write can be repeated.
    pub(super) async fn follow_rename(&mut self, state: &State) -> Result<(), Error> {
        let mut state = state.clone();
        let Some(operation) = &mut state.step else { return Ok(()) };
        let claimant = self.config.claimant();
        if !operation.grows() {
            // If another has the lock by now, the next plan undoes the resize.
            let claim = |lock: &mut DisruptionLock| drop(lock.claim(&claimant));
            self.store.update(&self.kube, &self.config.cluster, claim).await?;
        }
        let release = |lock: &mut DisruptionLock| lock.release(&claimant);
        self.store.update(&self.kube, &operation.cluster, release).await?;
        operation.cluster.clone_from(&self.config.cluster);
        Servers::store(self, &state).await
    }
}

#[async_trait]
impl Servers for Writer<'_> {
    fn check_age(&self) -> Result<(), Error> {
        // Reading takes up to three rounds of requests.
        let lifetime = PLAN_LIFETIME + 3 * self.search.connection().timeout;
        let age = self.observed_at.elapsed();
        if age <= lifetime {
            return Ok(());
        }
        let seconds = age.as_secs();
        Err(Error::Stale(format!("the plan is {seconds}s old, so the cluster is read again first")))
    }

    async fn store(&mut self, state: &State) -> Result<(), Error> {
        self.store.save(&self.kube, self.entry, state.clone()).await
    }

    async fn claim_lock(&mut self) -> Result<(), Error> {
        let claimant = self.config.claimant();
        let claimed = self
            .store
            .update(&self.kube, &self.config.cluster, |it: &mut DisruptionLock| it.claim(&claimant))
            .await?;
        claimed
            .map_err(|holder| Error::Refused { status: 409, message: format!("{holder} holds it") })
    }

    async fn release_lock(&mut self) -> Result<(), Error> {
        let claimant = self.config.claimant();
        self.store
            .update(&self.kube, &self.config.cluster, |lock: &mut DisruptionLock| {
                lock.release(&claimant)
            })
            .await
    }

    fn install(&self) -> String {
        self.store.namespace().to_owned()
    }

    fn only_stateful_set(&self) -> String {
        self.config.stateful_set_names().concat()
    }

    async fn set_counts(&mut self, counts: &[OperatorCount]) -> Result<(), Error> {
        let Some(OperatorCount { path, uid, generation, .. }) = counts.first() else {
            return Ok(());
        };
        // The generation covers the whole spec, and so also the order of its lists.
        let mut patch = vec![
            json!({"op": "test", "path": "/metadata/uid", "value": uid}),
            json!({"op": "test", "path": "/metadata/generation", "value": generation}),
        ];
        let replace =
            |it: &OperatorCount| json!({"op": "replace", "path": it.pointer, "value": it.nodes});
        patch.extend(counts.iter().map(replace));
        let outcome = self.kube.json_patch(path, &patch).await;
        // A failed test has the same status as a value that the resource's schema refuses.
        if outcome.as_ref().is_err_and(|error| error.status() == Some(422)) {
            let now = self.store.kube().get_json::<Value>(path).await?["metadata"].take();
            if now["generation"] != *generation || now["uid"] != **uid {
                let message = "someone else has changed it since it was read".to_owned();
                return Err(Error::Refused { status: 409, message });
            }
        }
        outcome
    }

    async fn patch_stateful_set(
        &mut self,
        stateful_set: &str,
        revision: &str,
        patch: Value,
    ) -> Result<String, Error> {
        let (namespace, name) = super::split(stateful_set);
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
