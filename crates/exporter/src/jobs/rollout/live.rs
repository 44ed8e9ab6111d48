use async_trait::async_trait;
use leadsman_clients::Error;
use leadsman_control::{Controller, DisruptionLock};
use leadsman_node_upgrade::{
    Rollout,
    adapter::{Observer, SearchSource, Surroundings},
    plan,
};

use super::{journal::Journal, view::RolloutRow};
use crate::{
    config::Cluster,
    jobs::{
        Job, Look, Report,
        records::{Records, source_at_fault},
    },
    sources::Kubernetes,
};

#[derive(Default)]
pub(crate) struct Live {
    observer: Option<Observer>,
    journal: Journal,
    budgets: Records<DisruptionLock>,
}

impl Live {
    fn orphaned_budgets(&mut self, look: &Look, kubernetes: &Kubernetes) -> Option<usize> {
        self.budgets.count(&kubernetes.store, |entry| {
            let holder = entry.value().and_then(DisruptionLock::holder);
            holder.is_some_and(|it| {
                it.controller == Controller::NodeUpgrade && !is_tended(&it.name, look)
            })
        })
    }
}

#[async_trait]
impl Job for Live {
    fn name(&self) -> &'static str {
        super::NAME
    }

    async fn look(&mut self, look: &Look) -> Report {
        let mut report = Report::default();
        let rollouts = &look.config.rollouts;
        if rollouts.is_empty() && look.only_look {
            return report;
        }
        let rows = match look.kubernetes(&mut report).await {
            None => Vec::new(),
            Some(Err(error)) => {
                rollouts.iter().map(|rollout| unreadable(rollout, &error, look)).collect()
            }
            Some(Ok(kubernetes)) => {
                let observer = self.observer.get_or_insert_with(|| Observer::new(&kubernetes.kube));
                let around = surroundings(look, &kubernetes);
                let mut rows = Vec::new();
                for rollout in rollouts {
                    let row =
                        attend(rollout, look, (observer, &kubernetes, &around), &mut report).await;
                    rows.push(row.unwrap_or_else(|error| {
                        report
                            .source(source_at_fault(&rollout.name, &error), &Err::<(), _>(&error));
                        unreadable(rollout, &error, look)
                    }));
                }
                let nodes = orphaned_nodes(observer, look).await;
                let budgets = self.orphaned_budgets(look, &kubernetes);
                report.orphans = match (nodes, budgets) {
                    (Some(nodes), Some(budgets)) => (nodes + budgets).try_into().ok(),
                    // Half a count can show that something is held, but not that nothing is.
                    (nodes, budgets) => nodes
                        .or(budgets)
                        .filter(|some| *some > 0)
                        .and_then(|some| some.try_into().ok()),
                };
                rows
            }
        };
        self.journal.publish(rows, look.now, &mut report);
        report
    }

    #[cfg(feature = "act")]
    async fn release(&mut self, look: &Look) -> Vec<crate::history::Entry> {
        super::acting::release(look).await
    }
}

/// Observes one rollout, plans, and applies the plan if this process may.
async fn attend(
    rollout: &Rollout,
    look: &Look,
    #[cfg_attr(not(feature = "act"), expect(unused_variables))] (observer, kubernetes, around): (
        &Observer,
        &Kubernetes,
        &Surroundings,
    ),
    report: &mut Report,
) -> Result<RolloutRow, Error> {
    let observation = observer.observe(rollout, around).await?;
    if observation.is_whole() {
        for search in &observation.snapshot.search {
            report.source(format!("cluster/{}", search.name), &search.view);
        }
    }
    let plan = plan(rollout, &observation.progress, &observation.snapshot, look.now);
    #[cfg(feature = "act")]
    super::acting::apply(rollout, observation, &plan, (look, kubernetes), report).await;
    Ok(RolloutRow::new(rollout, &plan, look.told_to_act))
}

fn surroundings(look: &Look, kubernetes: &Kubernetes) -> Surroundings {
    let search = |cluster: &Cluster| {
        let pods = cluster.pods.as_ref()?;
        Some(SearchSource::new(
            &cluster.name,
            look.sources.search(cluster),
            &pods.namespace,
            pods.selector.clone(),
        ))
    };
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let mut around = Surroundings::new(
        kubernetes.store.clone(),
        &kubernetes.version,
        look.config.rollouts.clone(),
    );
    around.search = look.config.clusters.iter().filter_map(search).collect();
    around.own_node = variable("NODE_NAME");
    around.own_pod = variable("POD_NAME").or_else(|| variable("HOSTNAME"));
    around
}

/// Whether the rollout is configured, and may act.
fn is_tended(name: &str, look: &Look) -> bool {
    look.told_to_act && look.config.rollouts.iter().any(|rollout| rollout.name == name)
}

async fn orphaned_nodes(observer: &Observer, look: &Look) -> Option<usize> {
    let marked = observer.marked_nodes().await.ok()?;
    Some(
        marked
            .iter()
            .filter(|(_, rollout)| !rollout.as_ref().is_some_and(|name| is_tended(name, look)))
            .count(),
    )
}

fn unreadable(rollout: &Rollout, error: &Error, look: &Look) -> RolloutRow {
    let reason =
        if matches!(error, Error::UnusableState(_)) { "unusable-state" } else { "source-down" };
    RolloutRow::unknown(rollout, reason, format!("No step is taken: {error}."), look.told_to_act)
}
