//! Letting go of everything, for before an uninstall.

use std::collections::{BTreeMap, BTreeSet};

use leadsman_clients::{
    Error,
    kubernetes::{Query, state::Entry},
};
use leadsman_control::{Controller, DisruptionLock};

use super::{actor::Actor, convert};
use crate::{
    Action, PendingTaint, Phase, Progress, Rollout,
    mark::{Cordon, Mark, SurgeMark},
    snapshot::Node,
};

/// One thing that a rollout held.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Released {
    /// The node, the Deployment, or the search cluster whose disruption lock it was.
    pub subject: String,
    /// What was done or tried, in words.
    pub what: String,
    /// Whether it was let go (`true`), or kept on purpose as a failed node is (`false`).
    pub result: Result<bool, Error>,
}

impl Released {
    fn new(subject: impl ToString, what: impl ToString, result: Result<bool, Error>) -> Self {
        Self { subject: subject.to_string(), what: what.to_string(), result }
    }
}

struct Release<'a> {
    actor: &'a Actor,
    rollouts: &'a [&'a Rollout],
    records: BTreeMap<String, Entry<Progress>>,
    /// The nodes that stay out of service.
    held: BTreeSet<String>,
    outcomes: Vec<Released>,
}

impl Actor {
    /// Undoes the marks and claims of all this install's rollouts. A failed node stays cordoned,
    /// and so does one whose Job is still running. No other process should be acting.
    pub async fn release(&self) -> Result<Vec<Released>, Error> {
        self.release_with(&[]).await
    }

    /// A mark that names no install is this one's if its records or `rollouts` claim the node.
    pub(super) async fn release_with(&self, rollouts: &[&Rollout]) -> Result<Vec<Released>, Error> {
        let mut release = Release {
            actor: self,
            rollouts,
            records: BTreeMap::new(),
            held: BTreeSet::new(),
            outcomes: Vec::new(),
        };
        for record in self.store.load_all::<Progress>().await? {
            match record {
                Ok(record) => drop(release.records.insert(record.name().to_owned(), record)),
                Err(error) => release.note("rollouts", "read what a rollout holds", Err(error)),
            }
        }
        for node in self.kube.list(&Query::all()).await?.into_iter().map(convert::node) {
            release.node(&node).await;
        }
        if !release.records.is_empty() || !rollouts.is_empty() {
            release.surges().await;
        }
        release.update_records().await;
        release.locks().await?;
        Ok(release.outcomes)
    }
}

impl Release<'_> {
    fn note(&mut self, subject: impl ToString, what: impl ToString, result: Result<bool, Error>) {
        self.outcomes.push(Released::new(subject, what, result));
    }

    fn phase_of(&self, node: &str) -> Option<Phase> {
        self.records.values().find_map(|record| record.value()?.phase_of(node))
    }

    async fn node(&mut self, node: &Node) {
        let install = self.actor.store.namespace();
        let name = &node.name;
        let is_claimed = self.phase_of(name).is_some()
            || self.rollouts.iter().any(|rollout| rollout.concerns(&node.labels));
        let has_failed = matches!(self.phase_of(name), Some(Phase::Failed | Phase::Pending));
        // No record names a standby node in service.
        let is_lent =
            |it: &Mark| it.cordon == Cordon::Lifted && self.records.contains_key(&it.rollout);
        let outcome = match Mark::of(node) {
            Ok(Some(mark)) if mark.belongs_to(install, || is_claimed || is_lent(&mark)) => {
                Some(self.let_go(node, &mark, has_failed).await)
            }
            Ok(None) if has_failed && node.unschedulable => Some(Ok(Released::new(
                name,
                format!("{name} failed and stays cordoned"),
                Ok(false),
            ))),
            Ok(_) => None,
            Err(cause) => {
                Some(Err(Error::UnusableState(format!("its mark cannot be read: {cause}"))))
            }
        };
        if let Some(outcome) = outcome {
            let failed = |error| Released::new(name, format!("let go of {name}"), Err(error));
            let released = outcome.unwrap_or_else(failed);
            if released.result != Ok(true) {
                self.held.insert(name.clone());
            }
            self.outcomes.push(released);
        }
        for (rollout, owner) in node.pending_taints.iter().filter(|(_, owner)| *owner == install) {
            let taint = PendingTaint {
                node: name.clone(),
                rollout: rollout.clone(),
                install: owner.clone(),
            };
            let result = self.actor.set_taint(&taint, false).await;
            self.note(name, Action::Untaint(taint), result.map(|()| true));
        }
    }

    async fn let_go(
        &mut self,
        node: &Node,
        mark: &Mark,
        has_failed: bool,
    ) -> Result<Released, Error> {
        let Actor { store, writer, .. } = self.actor;
        let name = &node.name;
        // This fails if the record is unusable, and then nothing is known of the node.
        let mut record = store.load::<Progress>(&mark.rollout).await?;
        if let Some(job) = self.actor.running_job(name).await? {
            let advice = format!("the Job {job} is still working on it; wait for it or delete it");
            return Err(Error::Setup(advice));
        }
        if !has_failed {
            let edit = mark.undo(node);
            self.actor.edit(&edit).await?;
            return Ok(Released::new(name, Action::Return(edit), Ok(true)));
        }
        let mut progress = record.value().cloned().unwrap_or_default();
        if let Some(work) = progress.nodes.get_mut(name) {
            work.released = mark.cordon == Cordon::Ours;
            store.save(writer, &mut record, progress).await?;
            self.records.insert(mark.rollout.clone(), record);
        }
        self.actor.edit(&mark.abandon(node)).await?;
        let what = format!("{name} failed in the rollout {} and stays cordoned", mark.rollout);
        Ok(Released::new(name, what, Ok(false)))
    }

    async fn surges(&mut self) {
        let may_surge = self.rollouts.iter().any(|rollout| rollout.drain.surge_singletons);
        let deployments = match self.actor.kube.list(&Query::all()).await {
            Ok(deployments) => deployments,
            Err(error) if error.status() == Some(403) && !may_surge => return,
            Err(error) => {
                return self.note("deployments", "find those with a second pod", Err(error));
            }
        };
        for workload in deployments.into_iter().filter_map(convert::deployment) {
            match SurgeMark::of(&workload) {
                Ok(Some(mark)) if mark.install == self.actor.store.namespace() => {
                    let resize = mark.undo(&workload);
                    let result = self.actor.resize(&resize).await;
                    self.note(&workload.id, Action::ScaleBack(resize), result.map(|()| true));
                }
                Ok(_) => {}
                Err(cause) => {
                    self.note(&workload.id, "read its mark", Err(Error::UnusableState(cause)))
                }
            }
        }
    }

    async fn update_records(&mut self) {
        let Actor { store, writer, .. } = self.actor;
        for (name, record) in &mut self.records {
            let mut progress = record.value().cloned().unwrap_or_default();
            progress.nodes.retain(|node, work| {
                if !self.held.contains(node) {
                    work.search.clear();
                }
                self.held.contains(node) || work.phase == Phase::Failed
            });
            progress.replacements.clear();
            if let Err(error) = store.save(writer, record, progress).await {
                self.outcomes.push(Released::new(name, "note the release", Err(error)));
            }
        }
    }

    /// A lock is freed only if its holder's record shows that no search pod's node is still out.
    async fn locks(&mut self) -> Result<(), Error> {
        let Actor { store, writer, .. } = self.actor;
        for mut lock in store.load_all::<DisruptionLock>().await?.into_iter().flatten() {
            let holder = lock.value().and_then(DisruptionLock::holder);
            let Some(holder) = holder.filter(|it| it.controller == Controller::NodeUpgrade) else {
                continue;
            };
            let rollout = holder.name.clone();
            let record = store.load::<Progress>(&rollout).await;
            let is_free = |it: &Entry<Progress>| {
                it.value().map_or(self.held.is_empty(), |it| it.claims().is_empty())
            };
            if record.as_ref().is_ok_and(is_free) {
                let result = store.save(writer, &mut lock, DisruptionLock::default()).await;
                let what = format!("free the disruption lock that {rollout} held");
                self.note(lock.name(), what, result.map(|()| true));
            } else {
                let what = format!(
                    "{rollout} keeps the disruption lock of {} while a node of it may be out; run \
                     `leadsman release` again once that is back",
                    lock.name()
                );
                self.note(lock.name(), what, Ok(false));
            }
        }
        Ok(())
    }
}
