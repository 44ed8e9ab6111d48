use std::{collections::HashMap, time::Duration};

use k8s_openapi::api::coordination::v1::Lease;
use leadsman_control::{Controller, Permit};
use tokio::{sync::watch, task::JoinHandle, time::Instant};

use super::{
    Kube, KubeWriter,
    holders::{self, Holder},
    state::Store,
};
use crate::Error;

/// A write conflicts whenever the leader of other jobs has just renewed.
const ATTEMPTS: usize = 3;

/// This process's part in choosing one leader through a Lease.
///
/// Only each process's own monotonic clock is used, so wall clocks may differ or jump. The leader's
/// permit ends after two thirds of the duration without a renewal; others wait for the whole of it.
#[derive(Debug)]
pub struct Leadership {
    permit: Permit,
    view: watch::Receiver<View>,
    stop: watch::Sender<bool>,
    task: JoinHandle<()>,
}

#[derive(Debug, Default)]
struct View {
    term: Term,
    /// As last read or written.
    holders: Vec<Holder>,
    error: Option<Error>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Term {
    /// Rises after every lapse, so that a plan made before it can never be applied.
    number: u64,
    until: Option<Instant>,
}

impl Term {
    fn is_running(&self) -> bool {
        self.until.is_some_and(|until| Instant::now() < until)
    }
}

struct Candidate {
    store: Store,
    writer: KubeWriter,
    name: String,
    own: Holder,
    duration: Duration,
    renewals: u64,
    /// Each holder's last renewal, and when this process first saw it.
    seen: HashMap<String, (String, Instant)>,
    presence: Presence,
    view: watch::Sender<View>,
}

#[derive(Clone, Copy)]
enum Presence {
    NeverSeen,
    Present,
    DeletedSince(Instant),
}

impl Leadership {
    /// Starts to compete for the whole of the Lease `name`. No two processes may share an
    /// `identity`.
    pub fn campaign(
        kube: &Kube,
        permit: Permit,
        namespace: &str,
        name: &str,
        identity: &str,
        duration: Duration,
    ) -> Self {
        Self::start(&Store::new(kube, namespace), permit, name, identity, duration, None)
    }

    /// Starts to compete for all of `jobs` together, in the store's namespace. A process that has
    /// none of these jobs may hold the Lease at the same time.
    pub fn campaign_for(
        jobs: &[Controller],
        store: &Store,
        permit: Permit,
        name: &str,
        identity: &str,
        duration: Duration,
    ) -> Self {
        let jobs = jobs.iter().map(ToString::to_string).collect();
        Self::start(store, permit, name, identity, duration, Some(jobs))
    }

    fn start(
        store: &Store,
        permit: Permit,
        name: &str,
        identity: &str,
        duration: Duration,
        jobs: Option<Vec<String>>,
    ) -> Self {
        let (view_sender, view) = watch::channel(View::default());
        let candidate = Candidate {
            store: store.clone(),
            writer: KubeWriter::urgent(store.kube(), permit.clone()),
            name: name.to_owned(),
            own: Holder {
                identity: identity.to_owned(),
                jobs,
                renewal: String::new(),
                duration_seconds: duration.as_secs_f64().ceil() as u64,
            },
            duration,
            renewals: 0,
            seen: HashMap::new(),
            presence: Presence::NeverSeen,
            view: view_sender,
        };
        let (stop, stopped) = watch::channel(false);
        Self { permit, view, stop, task: tokio::spawn(candidate.run(stopped)) }
    }

    /// Permission to write for the present term, if this process leads.
    pub fn permit(&self) -> Option<Permit> {
        let now = self.view.borrow().term;
        let view = self.view.clone();
        let same_term = move || {
            let term = view.borrow().term;
            term.number == now.number && term.is_running()
        };
        now.is_running().then(|| self.permit.only_while(same_term))
    }

    /// The identity of the process that led `job` when the Lease was last read.
    pub fn leader(&self, job: Controller) -> Option<String> {
        let view = self.view.borrow();
        view.holders.iter().find(|it| it.acts_in(job.into())).map(|it| it.identity.clone())
    }

    /// Why the last attempt to read, take or renew the Lease failed, if it did.
    pub fn error(&self) -> Option<Error> {
        self.view.borrow().error.clone()
    }

    /// Ends this process's permits and frees the Lease, so that another need not wait for it to
    /// expire.
    pub async fn step_down(&self) {
        self.stop.send_replace(true);
        self.stop.closed().await;
    }
}

impl Drop for Leadership {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Candidate {
    async fn run(mut self, mut stopped: watch::Receiver<bool>) {
        tokio::select! {
            () = self.compete() => {}
            _ = stopped.changed() => {}
        }
        self.view.send_modify(|view| view.term.until = None);
        let mut freed = self.free().await;
        for _ in 1..ATTEMPTS {
            if freed.as_ref().is_err_and(Error::is_conflict) {
                freed = self.free().await;
            }
        }
        if let Err(error) = freed {
            tracing::warn!(%error, "cannot free the Lease; it will expire");
        }
    }

    async fn compete(&mut self) {
        let mut last_outcome = None;
        loop {
            let asked_at = Instant::now();
            let mut outcome = self.take_or_renew().await;
            for _ in 1..ATTEMPTS {
                if outcome.as_ref().is_err_and(Error::is_conflict) {
                    outcome = self.take_or_renew().await;
                }
            }
            self.view.send_modify(|View { term, error, .. }| {
                *error = outcome.clone().err();
                match outcome {
                    Ok(true) => {
                        term.number += u64::from(!term.is_running());
                        term.until = Some(asked_at + self.duration * 2 / 3);
                    }
                    Ok(false) => term.until = None,
                    Err(_) => {}
                }
            });
            if last_outcome.as_ref() != Some(&outcome) {
                match &outcome {
                    Ok(true) => tracing::info!(identity = self.own.identity, "leading"),
                    Ok(false) => tracing::info!("another process holds the Lease; standing by"),
                    Err(error) => tracing::warn!(%error, "cannot take or renew the Lease"),
                }
            }
            last_outcome = Some(outcome);
            tokio::time::sleep(self.duration / 6).await;
        }
    }

    /// Whether this process now holds the Lease.
    async fn take_or_renew(&mut self) -> Result<bool, Error> {
        let stored = self.read().await?;
        if stored.is_some() {
            self.presence = Presence::Present;
        } else if !self.may_create() {
            return Ok(false);
        }
        let mut lease = stored.clone().unwrap_or_default();
        let mut holders = self.live_holders(&lease);
        self.view.send_modify(|view| view.holders.clone_from(&holders));
        let is_own = |holder: &Holder| holder.identity == self.own.identity;
        if holders.iter().any(|holder| !is_own(holder) && holder.excludes(&self.own)) {
            return Ok(false);
        }

        self.renewals += 1;
        let renewed = Holder { renewal: self.renewals.to_string(), ..self.own.clone() };
        match holders.iter_mut().find(|holder| is_own(holder)) {
            Some(own) => *own = renewed,
            None => holders.push(renewed),
        }
        holders::write(&mut lease, holders.clone());
        lease.metadata.name = Some(self.name.clone());
        lease.metadata.namespace = Some(self.store.namespace().to_owned());
        match stored {
            Some(_) => self.writer.replace(&lease).await?,
            None => self.writer.create(&lease).await?,
        };
        self.view.send_modify(|view| view.holders = holders);
        Ok(true)
    }

    /// The holder of a deleted Lease may not have noticed yet, and may still be writing.
    fn may_create(&mut self) -> bool {
        match self.presence {
            Presence::NeverSeen => true,
            Presence::Present => {
                self.presence = Presence::DeletedSince(Instant::now());
                false
            }
            Presence::DeletedSince(since) => since.elapsed() > self.duration,
        }
    }

    /// The holders, less those that this process has seen stay silent for their whole duration.
    fn live_holders(&mut self, lease: &Lease) -> Vec<Holder> {
        let mut holders = holders::read(lease, self.own.duration_seconds);
        self.seen.retain(|identity, (renewal, _)| {
            holders.iter().any(|it| it.identity == *identity && it.renewal == *renewal)
        });
        holders.retain(|holder| {
            let first_sight = || (holder.renewal.clone(), Instant::now());
            let (_, since) = self.seen.entry(holder.identity.clone()).or_insert_with(first_sight);
            since.elapsed() <= holder.duration()
        });
        holders
    }

    async fn free(&self) -> Result<(), Error> {
        let Some(mut lease) = self.read().await? else { return Ok(()) };
        let (own, others): (Vec<_>, Vec<_>) = holders::read(&lease, self.own.duration_seconds)
            .into_iter()
            .partition(|holder| holder.identity == self.own.identity);
        if !own.is_empty() {
            holders::write(&mut lease, others);
            self.writer.replace(&lease).await?;
        }
        Ok(())
    }

    async fn read(&self) -> Result<Option<Lease>, Error> {
        self.store.kube().get(Some(self.store.namespace()), &self.name).await
    }
}
