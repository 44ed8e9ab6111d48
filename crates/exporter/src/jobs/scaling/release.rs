//! `leadsman release`: ends every stored step, whether or not its data set is still configured.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use leadsman_clients::{
    Error,
    kubernetes::{KubeWriter, state::Entry as Record},
};
use leadsman_control::{Controller, DisruptionLock, Permit};
use leadsman_es_scaling::{
    Action, DataSet, Operation, Scaling, Snapshot, State,
    adapter::{StatefulSetWatch, Writer, observe_cluster},
    plan_release,
};
use tokio::time::Instant;

use super::{NAME, deeds};
use crate::{history::Entry, jobs::Look, sources::Kubernetes};

/// Nodes that have already been removed keep their exclusion until they have stopped.
const PATIENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_secs(1);
const ATTEMPTS: usize = 3;

pub(super) async fn all(look: &Look) -> Vec<Entry> {
    let failed = |subject: &str, error| {
        Entry::action(look.now, subject, "release", "End its step").failed(error)
    };
    let Some(permit) = &look.permit else { return Vec::new() };
    let found = async {
        let kubernetes = look.sources.kubernetes(&look.config).await?;
        Ok((kubernetes.store.load_all::<State>().await?, kubernetes))
    };
    let (records, kubernetes) = match found.await {
        Ok(found) => found,
        Err(error) => return vec![failed(NAME, error)],
    };
    let mut history = Vec::new();
    for record in records {
        let (name, outcome) = match record {
            Ok(record) => (
                record.name().to_owned(),
                one(record, &kubernetes, permit, look, &mut history).await,
            ),
            Err(error) => (NAME.to_owned(), Err(error)),
        };
        history.extend(outcome.err().map(|error: Error| failed(&name, error)));
    }
    let freed = free_budgets(&kubernetes, permit, &mut history).await;
    history.extend(freed.err().map(|error| failed(NAME, error)));
    history
}

/// A claim outlives its step if it landed late, or if the step's record was deleted.
async fn free_budgets(
    Kubernetes { kube, store, .. }: &Kubernetes,
    permit: &Permit,
    history: &mut Vec<Entry>,
) -> Result<(), Error> {
    for record in store.load_all::<DisruptionLock>().await? {
        let mut record = record?;
        let holder = record
            .value()
            .and_then(DisruptionLock::holder)
            .filter(|it| it.controller == Controller::EsScaling);
        let Some(data_set) = holder.map(|holder| holder.name.clone()) else { continue };
        if store
            .load::<State>(&data_set)
            .await
            .is_ok_and(|state| state.value().and_then(State::step).is_none())
        {
            store
                .save(
                    &KubeWriter::new(kube, permit.clone()),
                    &mut record,
                    DisruptionLock::default(),
                )
                .await?;
            let action = Action::ReleaseBudget;
            history.push(Entry::action(
                Timestamp::now(),
                &data_set,
                action.code(),
                format!("{action}."),
            ));
        }
    }
    Ok(())
}

async fn one(
    mut record: Record<State>,
    Kubernetes { kube, store, .. }: &Kubernetes,
    permit: &Permit,
    look: &Look,
    history: &mut Vec<Entry>,
) -> Result<(), Error> {
    let Some(step): Option<&Operation> = record.value().and_then(State::step) else {
        return Ok(());
    };
    let config = DataSet::of_stateful_set(
        record.name(),
        step.cluster(),
        step.stateful_set(),
        Scaling::default(),
    );
    let unnamed =
        || Error::Setup(format!("the configuration must name its cluster, `{}`", config.cluster));
    let search = look.sources.search(look.config.cluster(&config.cluster).ok_or_else(unnamed)?);
    let watch = StatefulSetWatch::start(kube, step.stateful_set());
    let deadline = Instant::now() + PATIENCE;
    let mut attempts = 0;
    loop {
        let mut snapshot =
            Snapshot::of(Arc::new(observe_cluster(&search, Timestamp::now()).await?));
        (snapshot.stateful_set, snapshot.hold) =
            (watch.read().await?, store.pause(Controller::EsScaling, &config.name).await?);
        record = store.load(&config.name).await?;
        let plan = record
            .value()
            .and_then(|state| plan_release(&config.name, state, &snapshot, Timestamp::now()));
        let Some(plan) = plan else { return Ok(()) };
        if let Some(wait) = plan.wait.as_ref().filter(|_| Instant::now() > deadline) {
            return Err(Error::Stale(wait.to_string()));
        }
        let applied = Writer::new(permit, &config, &search, kube, store, &mut record)
            .apply(&plan, &snapshot)
            .await;
        history.extend(
            deeds::history(&config.name, &plan, &applied)
                .into_iter()
                .filter(|entry| !entry.is_failure()),
        );
        attempts += usize::from(applied.error.is_some());
        match applied.error {
            Some(error) if attempts == ATTEMPTS => return Err(error),
            _ if applied.state.step().is_none() => return Ok(()),
            _ => tokio::time::sleep(PAUSE).await,
        }
    }
}
