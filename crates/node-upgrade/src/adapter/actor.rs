use std::collections::BTreeMap;

use async_trait::async_trait;
use k8s_openapi::api::{batch::v1::Job, core::v1 as core};
use leadsman_clients::{
    Error,
    kubernetes::{
        Event, Kube, KubeWriter, Query,
        state::{Entry, Store},
    },
};
use leadsman_control::{DisruptionLock, Permit};
use serde_json::json;

use super::{
    Applied, Observation, Outcome,
    apply::{Requests, apply},
    job, project,
};
use crate::{
    Eviction, Launch, NodeEdit, Phase, Plan, Progress, Rollout, Step,
    progress::fingerprint,
    snapshot::{JobState, Owner},
};

/// Changes a cluster for as long as its permit holds.
#[derive(Clone, Debug)]
pub struct Actor {
    pub(super) kube: Kube,
    pub(super) store: Store,
    pub(super) writer: KubeWriter,
}

struct Session<'a> {
    actor: &'a Actor,
    rollout: &'a Rollout,
    record: Entry<Progress>,
    budgets: BTreeMap<String, Entry<DisruptionLock>>,
}

impl Actor {
    /// An actor that keeps its progress, and runs its Jobs, in the store's namespace.
    pub fn new(kube: &Kube, store: &Store, permit: Permit) -> Self {
        Self { kube: kube.clone(), store: store.clone(), writer: KubeWriter::new(kube, permit) }
    }

    /// Applies the plan that was made from `observation`. After an error no step has been taken; a
    /// conflict means that someone else wrote first, and the next look starts from their work.
    pub async fn apply(
        &self,
        rollout: &Rollout,
        observation: Observation,
        plan: &Plan,
    ) -> Result<Vec<Applied>, Error> {
        let (record, budgets) = observation.records;
        let mut session = Session { actor: self, rollout, record, budgets };
        let applied = apply(&mut session, rollout, &observation.snapshot.search, plan).await?;
        for Applied { step, .. } in
            applied.iter().filter(|applied| applied.outcome == Outcome::Done)
        {
            let reason = match step {
                Step::Cordon(_) => "RolloutStarted",
                Step::Surge(_) => "RolloutSurge",
                Step::Return(_) => "RolloutFinished",
                _ => continue,
            };
            self.writer
                .notify(notice(step.node(), reason, &format!("{}: {step}", rollout.name)))
                .await;
        }
        for node in plan
            .nodes
            .iter()
            .filter(|node| observation.progress.phase_of(&node.name) != Some(Phase::Failed))
        {
            if let Some(failure) = &node.failure {
                self.writer
                    .notify(notice(&node.name, "RolloutFailed", &failure.explanation).warning())
                    .await;
            }
        }
        Ok(applied)
    }

    pub(super) async fn edit(&self, edit: &NodeEdit) -> Result<(), Error> {
        let patch = json!({"metadata": {"annotations": edit.annotations}, "spec": {"unschedulable": edit.unschedulable}});
        self.writer
            .patch::<core::Node>(None, &edit.node, &edit.resource_version, patch)
            .await
            .map(drop)
    }

    /// An unfinished Job of any rollout for the node.
    pub(super) async fn running_job(&self, node: &str) -> Result<Option<String>, Error> {
        let query = Query::<Job>::within(self.store.namespace()).labels(format!(
            "{}={}",
            job::NODE_LABEL,
            fingerprint(node)
        ));
        let jobs = self.kube.list(&query).await?;
        Ok(jobs
            .into_iter()
            .find(|found| job::state(found) == JobState::Running)
            .and_then(|found| found.metadata.name))
    }
}

/// Like the kubelet, this gives a node's name as its UID, which `kubectl describe` expects.
fn notice(node: &str, reason: &str, message: &str) -> Event {
    Event::about::<core::Node>(None, node, node, reason, message)
}

#[async_trait]
impl Requests for Session<'_> {
    async fn set_claim(&mut self, cluster: &str, held: bool) -> Result<(), Error> {
        let unread = || Error::Setup(format!("the budget of {cluster} was not observed"));
        let entry = self.budgets.get_mut(cluster).ok_or_else(unread)?;
        let mut budget = DisruptionLock::default();
        if held {
            budget.claim(&self.rollout.claimant()).map_err(|_| unread())?;
        }
        self.actor.store.save(&self.actor.writer, entry, budget).await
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

    async fn objection(&mut self, launch: &Launch) -> Result<Option<String>, Error> {
        let kube = &self.actor.kube;
        let name = &launch.node;
        if !kube.get(None, name).await?.map(project::node).is_some_and(|node| node.unschedulable) {
            return Ok(Some(format!("{name} is not cordoned")));
        }
        let profiles = project::Profiles::default();
        let pods = kube.list(&Query::all().fields(format!("spec.nodeName={name}"))).await?;
        let mut pods = pods.into_iter().filter_map(|pod| project::pod(pod, &profiles));
        if let Some(pod) =
            pods.find(|pod| !matches!(pod.profile.owner, Owner::DaemonSet | Owner::Kubelet))
        {
            return Ok(Some(format!("the pod {pod} is still on {name}")));
        }
        Ok(self
            .actor
            .running_job(name)
            .await?
            .map(|job| format!("the Job {job} is still working on {name}")))
    }

    async fn create(&mut self, launch: &Launch) -> Result<(), Error> {
        let job = job::manifest(self.rollout, launch, self.actor.store.namespace())?;
        self.actor.writer.create(&job).await.map(drop)
    }
}
