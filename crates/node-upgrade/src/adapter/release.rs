//! Letting go of everything, for before an uninstall.

use std::collections::BTreeSet;

use leadsman_clients::{Error, kubernetes::Query};
use leadsman_control::{Controller, DisruptionLock};

use super::{Actor, project};
use crate::{Phase, Progress, Step, mark::Mark, snapshot::Node};

/// One thing that a rollout held.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Released {
    /// The node, or the search cluster whose budget it was.
    pub subject: String,
    /// What was done or tried, in words.
    pub what: String,
    /// Whether it was let go (`true`), or kept on purpose as a failed node is (`false`).
    pub result: Result<bool, Error>,
}

impl Actor {
    /// Undoes the marks and claims of every rollout, configured or not. A failed node stays
    /// cordoned, and so does one whose Job is still running. No other process should be acting.
    pub async fn release(&self) -> Result<Vec<Released>, Error> {
        let mut released = Vec::new();
        let mut still_held = BTreeSet::new();
        for node in self.kube.list(&Query::all()).await?.into_iter().map(project::node) {
            let Some(mark) = Mark::of(&node).transpose() else { continue };
            let mark = mark
                .map_err(|cause| Error::UnusableState(format!("its mark cannot be read: {cause}")));
            let (what, result) = match async { self.let_go(&node, &mark?).await }.await {
                Ok((what, freed)) => (what, Ok(freed)),
                Err(error) => (format!("let go of {}", node.name), Err(error)),
            };
            if result != Ok(true) {
                still_held.insert(node.name.clone());
            }
            released.push(Released { subject: node.name, what, result });
        }
        for mut record in self.store.load_all::<Progress>().await?.into_iter().flatten() {
            let mut progress = record.value().cloned().unwrap_or_default();
            progress
                .nodes
                .retain(|name, work| still_held.contains(name) || work.phase == Phase::Failed);
            if let Err(error) = self.store.save(&self.writer, &mut record, progress).await {
                released.push(Released {
                    subject: record.name().into(),
                    what: "note the release".into(),
                    result: Err(error),
                });
            }
        }
        for mut budget in self.store.load_all::<DisruptionLock>().await?.into_iter().flatten() {
            let holder = budget.value().and_then(DisruptionLock::holder);
            let Some(holder) = holder.filter(|holder| holder.controller == Controller::NodeUpgrade)
            else {
                continue;
            };
            let what = format!("free the disruption budget that {} held", holder.name);
            let result = self
                .store
                .save(&self.writer, &mut budget, DisruptionLock::default())
                .await
                .map(|()| true);
            released.push(Released { subject: budget.name().into(), what, result });
        }
        Ok(released)
    }

    async fn let_go(&self, node: &Node, mark: &Mark) -> Result<(String, bool), Error> {
        let record = self.store.load::<Progress>(&mark.rollout).await?;
        if let Some(Phase::Failed | Phase::Pending) =
            record.value().and_then(|progress| progress.phase_of(&node.name))
        {
            return Ok((
                format!("{} failed in the rollout {} and stays cordoned", node.name, mark.rollout),
                false,
            ));
        }
        if let Some(job) = self.running_job(&node.name).await? {
            return Err(Error::Setup(format!(
                "the Job {job} is still working on it; wait for it or delete it"
            )));
        }
        let edit = mark.undo(node);
        self.edit(&edit).await?;
        Ok((Step::Return(edit).to_string(), true))
    }
}
