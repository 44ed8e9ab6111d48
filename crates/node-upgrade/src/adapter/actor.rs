use std::collections::BTreeMap;

use async_trait::async_trait;
use k8s_openapi::api::{apps::v1::Deployment, batch::v1::Job, core::v1 as core};
use leadsman_clients::{
    Error,
    kubernetes::{
        Event, FIELD_MANAGER, Kube, KubeWriter, Query,
        state::{Entry, Store},
    },
};
use leadsman_control::{DisruptionLock, Permit};
use serde_json::json;

use super::{
    apply::{Applied, Holders, Outcome, Requests, apply},
    convert::{self, PENDING_TAINT_PREFIX},
    job_state::{self, NODE_LABEL},
    manifest::manifest,
    observer::Observation,
};
use crate::{
    Action, Eviction, Launch, NodeEdit, PendingTaint, Phase, Plan, Progress, Resize, Rollout,
    mark::{Mark, SURGE_KEY},
    names::fingerprint,
    snapshot::{JobState, Owner, Pod},
};

/// Changes a cluster for as long as its permit holds.
#[derive(Clone, Debug)]
pub struct Actor {
    pub(super) kube: Kube,
    pub(super) store: Store,
    pub(super) writer: KubeWriter,
}

struct PlanWriter<'a> {
    actor: &'a Actor,
    rollout: &'a Rollout,
    record: Entry<Progress>,
    locks: BTreeMap<String, Entry<DisruptionLock>>,
}

impl Actor {
    /// An actor that keeps its progress, and runs its Jobs, in the store's namespace.
    pub fn new(kube: &Kube, store: &Store, permit: Permit) -> Self {
        Self { kube: kube.clone(), store: store.clone(), writer: KubeWriter::new(kube, permit) }
    }

    /// Applies the plan that was made from `observation`. After an error no action has been taken;
    /// a conflict means that someone else wrote first, and the next plan starts from their work.
    pub async fn apply(
        &self,
        rollout: &Rollout,
        observation: Observation,
        plan: &Plan,
    ) -> Result<Vec<Applied>, Error> {
        let Observation { record, locks, snapshot, taken, .. } = observation;
        let holder = |lock: &Entry<DisruptionLock>| lock.value()?.holder().cloned();
        let mut holders: Holders =
            locks.iter().map(|(name, it)| (name.clone(), holder(it))).collect();
        holders.extend(snapshot.search.into_iter().map(|it| (it.name, it.budget_holder)));
        let mut writer = PlanWriter { actor: self, rollout, record, locks };
        let applied = apply(&mut writer, &rollout.claimant(), &holders, plan, taken).await?;
        for Applied { step, .. } in
            applied.iter().filter(|applied| applied.outcome == Outcome::Done)
        {
            let reason = match step {
                Action::Cordon(_) => "RolloutStarted",
                Action::Surge(_) => "RolloutSurge",
                Action::Return(_) => "RolloutFinished",
                _ => continue,
            };
            self.writer
                .notify(node_event(step.node(), reason, &format!("{}: {step}", rollout.name)))
                .await;
        }
        for node in plan
            .nodes
            .iter()
            .filter(|node| observation.progress.phase_of(&node.name) != Some(Phase::Failed))
        {
            if let Some(failure) = &node.failure {
                self.writer
                    .notify(node_event(&node.name, "RolloutFailed", &failure.explanation).warning())
                    .await;
            }
        }
        Ok(applied)
    }

    pub(super) async fn edit(&self, edit: &NodeEdit) -> Result<(), Error> {
        let mut patch = json!({
            "metadata": {"annotations": edit.annotations},
            "spec": {"unschedulable": edit.unschedulable},
        });
        if let Some(label) = &edit.remove_label {
            patch["metadata"]["labels"] = json!({label: null});
        }
        self.writer
            .patch::<core::Node>(None, &edit.node, &edit.resource_version, patch)
            .await
            .map(drop)
    }

    /// Taints are one list, so the others are read afresh and written back.
    pub(super) async fn set_taint(&self, taint: &PendingTaint, present: bool) -> Result<(), Error> {
        let Some(node) = self.kube.get::<core::Node>(None, &taint.node).await? else {
            return Ok(());
        };
        let own = core::Taint {
            key: format!("{PENDING_TAINT_PREFIX}{}", taint.rollout),
            value: Some(taint.install.clone()),
            effect: "PreferNoSchedule".into(),
            ..core::Taint::default()
        };
        let mut taints = node.spec.and_then(|spec| spec.taints).unwrap_or_default();
        match taints.iter().position(|found| found.key == own.key) {
            None if present => taints.push(own),
            Some(at) if !present && taints[at].value == own.value => drop(taints.remove(at)),
            _ => return Ok(()),
        }
        let version = node.metadata.resource_version.unwrap_or_default();
        let patch = json!({"spec": {"taints": taints}});
        self.writer.patch::<core::Node>(None, &taint.node, &version, patch).await.map(drop)
    }

    pub(super) async fn resize(&self, resize: &Resize) -> Result<(), Error> {
        let namespace = Some(resize.workload.namespace.as_str());
        let name = &resize.workload.name;
        let mut patch = json!({"spec": {"replicas": resize.replicas}});
        if let Some(mark) = &resize.mark {
            patch["metadata"]["annotations"] = json!({SURGE_KEY: mark});
        }
        let resized: Deployment =
            self.writer.patch(namespace, name, &resize.resource_version, patch).await?;
        if resize.mark.is_some() {
            return Ok(());
        }
        // A write to `replicas` makes Leadsman their manager, and a later server-side apply would
        // conflict. Only another write can undo that, so the mark stays until then.
        let mut meta = resized.metadata;
        loop {
            let mut managers = meta.managed_fields.unwrap_or_default();
            managers.retain(|entry| entry.manager.as_deref() != Some(FIELD_MANAGER));
            if managers.is_empty() {
                // An empty list would mean "no change".
                managers.push(Default::default());
            }
            let patch =
                json!({"metadata": {"annotations": {SURGE_KEY: null}, "managedFields": managers}});
            let version = meta.resource_version.unwrap_or_default();
            let conflict =
                match self.writer.patch::<Deployment>(namespace, name, &version, patch).await {
                    Err(error) if error.is_conflict() => error,
                    outcome => return outcome.map(drop),
                };
            // The Deployment's controller answers a resize at once, with a write of its status.
            match self.kube.get::<Deployment>(namespace, name).await? {
                Some(fresh)
                    if fresh.metadata.generation == meta.generation
                        && fresh.metadata.resource_version != Some(version) =>
                {
                    meta = fresh.metadata
                }
                _ => return Err(conflict),
            }
        }
    }

    /// An unfinished Job of any rollout for the node.
    pub(super) async fn running_job(&self, node: &str) -> Result<Option<String>, Error> {
        let of_node = format!("{NODE_LABEL}={}", fingerprint(node));
        let query = Query::<Job>::within(self.store.namespace()).labels(of_node);
        let jobs = self.kube.list(&query).await?;
        Ok(jobs
            .into_iter()
            .find(|found| job_state::state(found) == JobState::Running)
            .and_then(|found| found.metadata.name))
    }
}

/// Like the kubelet, this gives a node's name as its UID, which `kubectl describe` expects.
fn node_event(node: &str, reason: &str, message: &str) -> Event {
    Event::about::<core::Node>(None, node, node, reason, message)
}

#[async_trait]
impl Requests for PlanWriter<'_> {
    async fn set_claim(&mut self, cluster: &str, held: bool) -> Result<(), Error> {
        let unread = || Error::Setup(format!("the disruption lock of {cluster} was not read"));
        let entry = self.locks.get_mut(cluster).ok_or_else(unread)?;
        let mut lock = DisruptionLock::default();
        if held {
            lock.claim(&self.rollout.claimant()).map_err(|_| unread())?;
        }
        self.actor.store.save(&self.actor.writer, entry, lock).await
    }

    async fn store(&mut self, progress: &Progress) -> Result<(), Error> {
        self.actor.store.save(&self.actor.writer, &mut self.record, progress.clone()).await
    }

    async fn edit(&mut self, edit: &NodeEdit) -> Result<(), Error> {
        self.actor.edit(edit).await
    }

    async fn evict(&mut self, eviction: &Eviction) -> Result<(), Error> {
        self.actor.writer.evict(&eviction.namespace, &eviction.pod, &eviction.uid).await
    }

    async fn set_taint(&mut self, taint: &PendingTaint, present: bool) -> Result<(), Error> {
        self.actor.set_taint(taint, present).await
    }

    async fn resize(&mut self, resize: &Resize) -> Result<(), Error> {
        self.actor.resize(resize).await
    }

    async fn objection(&mut self, launch: &Launch) -> Result<Option<String>, Error> {
        let kube = &self.actor.kube;
        let name = &launch.node;
        let node = kube.get(None, name).await?.map(convert::node).filter(|node| node.unschedulable);
        let mark = node.and_then(|node| Mark::of(&node).ok()?);
        let install = self.actor.store.namespace();
        if !mark
            .is_some_and(|it| it.rollout == self.rollout.name && it.belongs_to(install, || true))
        {
            return Ok(Some(format!("{name} is not cordoned by this rollout")));
        }
        let work = self.record.value().and_then(|progress| progress.nodes.get(name));
        let may_stay = |pod: &Pod| {
            matches!(pod.profile.owner, Owner::DaemonSet | Owner::Kubelet)
                || work.is_some_and(|work| work.drain.lets_stay(pod))
        };
        let profiles = convert::Profiles::default();
        let pods = kube.list(&Query::all().fields(format!("spec.nodeName={name}"))).await?;
        let mut pods = pods.into_iter().filter_map(|pod| convert::pod(pod, &profiles));
        if let Some(pod) = pods.find(|pod| !may_stay(pod)) {
            return Ok(Some(format!("the pod {pod} is still on {name}")));
        }
        Ok(self
            .actor
            .running_job(name)
            .await?
            .map(|job| format!("the Job {job} is still working on {name}")))
    }

    async fn create(&mut self, launch: &Launch) -> Result<(), Error> {
        let job = manifest(self.rollout, launch, self.actor.store.namespace())?;
        self.actor.writer.create(&job).await.map(drop)
    }
}
