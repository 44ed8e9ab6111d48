//! The job's writes.

use std::time::Duration;

use leadsman_node_upgrade::{
    Plan, Rollout, Step,
    adapter::{Actor, Applied, Observation, Outcome, Released},
};

use super::journal;
use crate::{
    history::Entry,
    jobs::{Look, Report},
    sources::Kubernetes,
};

/// A cordon or an uncordon shows at once, and the node's next step need not wait out the interval.
const FOLLOW_UP: Duration = Duration::from_secs(2);

pub(super) async fn apply(
    rollout: &Rollout,
    observation: Observation,
    plan: &Plan,
    (look, kubernetes): (&Look, &Kubernetes),
    report: &mut Report,
) {
    let Some(permit) = look.permit.clone() else { return };
    let applied = match Actor::new(&kubernetes.kube, &kubernetes.store, permit)
        .apply(rollout, observation, plan)
        .await
    {
        Ok(applied) => applied,
        Err(error) if error.is_conflict() => return report.again_in = Some(FOLLOW_UP),
        Err(error) => {
            return report.history.push(
                Entry::action(look.now, &rollout.name, "store", "Store the progress").failed(error),
            );
        }
    };
    for Applied { step, outcome, .. } in applied {
        let entry = journal::action(look.now, &rollout.name, &step);
        match outcome {
            Outcome::Done => report.history.push(entry),
            Outcome::Failed(error) => {
                report.history.push(entry.failed(error));
                continue;
            }
            Outcome::Deferred(why) if matches!(step, Step::Launch(_)) => {
                tracing::info!("cannot yet {step}: {why}")
            }
            Outcome::Deferred(why) => tracing::debug!("cannot yet {step}: {why}"),
            _ => {}
        }
        if step.changes_a_node() {
            report.again_in = Some(FOLLOW_UP);
        }
    }
}

pub(super) async fn release(look: &Look) -> Vec<Entry> {
    let Some(permit) = look.permit.clone() else { return Vec::new() };
    let released = async {
        let kubernetes = look.sources.kubernetes(&look.config).await?;
        Actor::new(&kubernetes.kube, &kubernetes.store, permit).release().await
    };
    let entry = |Released { subject, what, result, .. }| match result {
        Ok(true) => Entry::action(look.now, subject, "release", what),
        Ok(false) => Entry::decision(look.now, subject, "node-failed", what),
        Err(error) => Entry::action(look.now, subject, "release", what).failed(error),
    };
    match released.await {
        Ok(released) => released.into_iter().map(entry).collect(),
        Err(error) => vec![
            Entry::action(look.now, "nodes", "release", "find what rollouts hold").failed(error),
        ],
    }
}
