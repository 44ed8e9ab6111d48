//! `leadsman release`: ends every stored resize, whether or not its data set is still configured.

use std::time::Duration;

use jiff::Timestamp;
use leadsman_clients::{
    Error,
    kubernetes::{KubeWriter, state::Entry as Record},
};
use leadsman_control::{Controller, DisruptionLock, Permit};
use leadsman_runtime::{Context, Entry, Kubernetes, Sources};
use tokio::time::Instant;

use super::{JOB, Writer, audit, observe_cluster, watches::Watches};
use crate::{Action, Snapshot, State, plan_release};

/// Nodes that have already been removed keep their exclusion until they have stopped.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const ATTEMPTS: usize = 3;

struct Release<'a> {
    sources: &'a Sources,
    kubernetes: Kubernetes,
    permit: &'a Permit,
    history: Vec<Entry>,
}

pub(super) async fn all(context: &Context) -> Vec<Entry> {
    let Some(permit) = &context.permit else { return Vec::new() };
    let kubernetes = match context.sources.kubernetes().await {
        Ok(kubernetes) => kubernetes,
        Err(error) => return vec![failure(JOB, &error)],
    };
    let mut release =
        Release { sources: &context.sources, kubernetes, permit, history: Vec::new() };
    let outcome = release.all().await;
    release.note(JOB, outcome);
    release.history
}

fn failure(subject: &str, error: &Error) -> Entry {
    Entry::action(Timestamp::now(), subject, "release", "End its resize").failed(error)
}

impl Release<'_> {
    async fn all(&mut self) -> Result<(), Error> {
        for record in self.kubernetes.store.load_all::<State>().await? {
            let name = record.as_ref().map_or(JOB, Record::name).to_owned();
            let outcome = async { self.end_resize(record?).await }.await;
            self.note(&name, outcome);
        }
        for record in self.kubernetes.store.load_all::<DisruptionLock>().await? {
            let outcome = async { self.free_lock(record?).await }.await;
            self.note(JOB, outcome);
        }
        Ok(())
    }

    fn note(&mut self, subject: &str, outcome: Result<(), Error>) {
        self.history.extend(outcome.err().map(|error| failure(subject, &error)));
    }

    /// A claim outlives its resize if it landed late, or if the resize's record was deleted. It
    /// stays while that record shows a resize or cannot be read.
    async fn free_lock(&mut self, mut lock: Record<DisruptionLock>) -> Result<(), Error> {
        let Kubernetes { kube, store, .. } = &self.kubernetes;
        let holder = lock.value().and_then(DisruptionLock::holder).cloned();
        let Some(holder) = holder.filter(|it| it.controller == Controller::EsScaling) else {
            return Ok(());
        };
        let record = store.load::<State>(&holder.name).await;
        if record.is_ok_and(|record| record.value().and_then(State::step).is_none()) {
            let writer = KubeWriter::new(kube, self.permit.clone());
            store.save(&writer, &mut lock, DisruptionLock::default()).await?;
            self.history.push(audit::entry(&holder.name, &Action::ReleaseBudget));
        }
        Ok(())
    }

    async fn end_resize(&mut self, mut record: Record<State>) -> Result<(), Error> {
        let Some(operation) = record.value().and_then(State::step) else { return Ok(()) };
        let config = operation.data_set(record.name());
        let Kubernetes { kube, store, .. } = &self.kubernetes;
        let search = self.sources.search(&config.cluster)?;
        let watches = Watches::start(kube, &config);
        let deadline = Instant::now() + LONGEST_WAIT;
        let mut attempts = 0;
        loop {
            let began = Instant::now();
            let mut snapshot = Snapshot::of(observe_cluster(&search, Timestamp::now()).await?);
            watches.read(&config, &mut snapshot).await?;
            snapshot.hold = store.pause(Controller::EsScaling, &config.name).await?;
            record = store.load(&config.name).await?;
            let plan = record
                .value()
                .and_then(|state| plan_release(&config.name, state, &snapshot, Timestamp::now()));
            let Some(plan) = plan else { return Ok(()) };
            if let Some(wait) = plan.wait.as_ref().filter(|_| Instant::now() > deadline) {
                return Err(Error::Stale(wait.to_string()));
            }
            let writer = Writer::new(self.permit, &config, &search, kube, store, &mut record);
            let applied = writer.observed_at(began).apply(&plan, &snapshot).await;
            let entries = audit::entries(&config.name, &plan, &applied);
            self.history.extend(entries.into_iter().filter(|entry| !entry.is_failure()));
            attempts += usize::from(applied.error.is_some());
            match applied.error {
                Some(error) if attempts == ATTEMPTS => return Err(error),
                _ if applied.state.step().is_none() => return Ok(()),
                _ => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }
}
