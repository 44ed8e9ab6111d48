use std::time::{Duration, Instant};

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use leadsman_control::Permit;
use tokio::{sync::watch, task::JoinHandle};

use super::{Kube, KubeWriter};
use crate::Error;

/// This process's part in choosing one leader through a Lease.
///
/// Only each process's own monotonic clock is used, so wall clocks may differ or jump. The leader's
/// permit ends after two thirds of the duration without a renewal; others wait for the whole of it.
#[derive(Debug)]
pub struct Leadership {
    permit: Permit,
    term: watch::Receiver<Term>,
    stop: watch::Sender<bool>,
    task: JoinHandle<()>,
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
    kube: Kube,
    writer: KubeWriter,
    namespace: String,
    name: String,
    identity: String,
    duration: Duration,
    /// The Lease's last `resourceVersion`, and when this process first saw it.
    seen: Option<(Option<String>, Instant)>,
}

impl Leadership {
    /// Starts to compete for the Lease `name`. No two processes may share an `identity`.
    pub fn campaign(
        kube: &Kube,
        permit: Permit,
        namespace: &str,
        name: &str,
        identity: &str,
        duration: Duration,
    ) -> Self {
        let candidate = Candidate {
            kube: kube.clone(),
            writer: KubeWriter::urgent(kube, permit.clone()),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            identity: identity.to_owned(),
            duration,
            seen: None,
        };
        let (term_sender, term) = watch::channel(Term::default());
        let (stop, stopped) = watch::channel(false);
        Self { permit, term, stop, task: tokio::spawn(candidate.run(term_sender, stopped)) }
    }

    /// Leave to write for the present term, if this process leads.
    pub fn permit(&self) -> Option<Permit> {
        let now = *self.term.borrow();
        let term = self.term.clone();
        let same_term = move || {
            let term = *term.borrow();
            term.number == now.number && term.is_running()
        };
        now.is_running().then(|| self.permit.only_while(same_term))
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
    async fn run(mut self, term: watch::Sender<Term>, mut stopped: watch::Receiver<bool>) {
        tokio::select! {
            () = self.compete(&term) => {}
            _ = stopped.changed() => {}
        }
        term.send_modify(|term| term.until = None);
        if let Err(error) = self.free().await {
            tracing::warn!(%error, "cannot free the Lease; it will expire");
        }
    }

    async fn compete(&mut self, term: &watch::Sender<Term>) {
        let mut last_outcome = None;
        loop {
            let asked_at = Instant::now();
            let outcome = self.take_or_renew().await;
            match &outcome {
                Ok(true) => term.send_modify(|term| {
                    term.number += u64::from(!term.is_running());
                    term.until = Some(asked_at + self.duration * 2 / 3);
                }),
                Ok(false) => term.send_modify(|term| term.until = None),
                Err(_) => {}
            }
            if last_outcome.as_ref() != Some(&outcome) {
                match &outcome {
                    Ok(true) => tracing::info!(identity = self.identity, "leading"),
                    Ok(false) => tracing::info!("another process holds the Lease; standing by"),
                    Err(error) => tracing::warn!(%error, "cannot take or renew the Lease"),
                }
            }
            last_outcome = Some(outcome);
            tokio::time::sleep(self.duration / 6).await;
        }
    }

    async fn take_or_renew(&mut self) -> Result<bool, Error> {
        let written = match self.read().await? {
            Some(lease) if !self.may_write(&lease) => return Ok(false),
            Some(lease) => self.writer.replace(&self.ours(lease)).await,
            None => {
                // Its holder has not seen the deletion yet, and may still be writing.
                if self.seen.is_some() && !self.unchanged_for(None, self.duration) {
                    return Ok(false);
                }
                let name = Some(self.name.clone());
                let namespace = Some(self.namespace.clone());
                let metadata = ObjectMeta { name, namespace, ..ObjectMeta::default() };
                self.writer.create(&self.ours(Lease { metadata, spec: None })).await
            }
        };
        match written {
            Err(error) if error.is_conflict() => Ok(false),
            written => written.map(|_| true),
        }
    }

    fn may_write(&mut self, lease: &Lease) -> bool {
        let theirs =
            lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds?.try_into().ok());
        let expired = self.unchanged_for(
            lease.metadata.resource_version.clone(),
            theirs.map_or(self.duration, Duration::from_secs),
        );
        expired || holder(lease).is_none_or(|holder| holder == self.identity)
    }

    fn unchanged_for(&mut self, version: Option<String>, duration: Duration) -> bool {
        self.seen.take_if(|(seen, _)| *seen != version);
        self.seen.get_or_insert((version, Instant::now())).1.elapsed() > duration
    }

    fn ours(&self, lease: Lease) -> Lease {
        let now = Some(MicroTime(k8s_openapi::jiff::Timestamp::now()));
        let renewal = holder(&lease) == Some(&self.identity);
        let old = lease.spec.unwrap_or_default();
        let spec = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(self.duration.as_secs_f64().ceil() as i32),
            acquire_time: if renewal { old.acquire_time } else { now.clone() },
            renew_time: now,
            lease_transitions: Some(
                old.lease_transitions.map_or(0, |count| count.saturating_add((!renewal).into())),
            ),
            ..LeaseSpec::default()
        };
        Lease { spec: Some(spec), metadata: lease.metadata }
    }

    async fn free(&self) -> Result<(), Error> {
        if let Some(mut lease) =
            self.read().await?.filter(|lease| holder(lease) == Some(&self.identity))
        {
            lease.spec.get_or_insert_default().holder_identity = None;
            self.writer.replace(&lease).await?;
        }
        Ok(())
    }

    async fn read(&self) -> Result<Option<Lease>, Error> {
        self.kube.get(Some(&self.namespace), &self.name).await
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}
