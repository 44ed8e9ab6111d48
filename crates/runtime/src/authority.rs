//! Which jobs may write, and whether this process is the one to do it.

use std::{net::SocketAddr, sync::Arc};

use leadsman_clients::Error;
#[cfg(feature = "act")]
use leadsman_clients::kubernetes::{Leadership, state::Store};
use leadsman_control::{Controller, Permit};

/// The Lease through which replicas choose a leader, in the state namespace.
pub const LEASE_NAME: &str = "leadsman";

/// The jobs that act, and where their permits come from. By default no job acts.
#[derive(Clone, Debug, Default)]
pub struct Authority {
    jobs: Arc<[Controller]>,
    grant: Grant,
}

#[derive(Clone, Debug, Default)]
enum Grant {
    #[default]
    None,
    Permit(Permit),
    #[cfg(feature = "act")]
    Lease(Arc<Leadership>),
}

impl Authority {
    /// `jobs` act under your own permit. You make sure that no other process acts in them.
    pub fn by_permit(jobs: &[Controller], permit: Permit) -> Self {
        Self { jobs: jobs.into(), grant: Grant::Permit(permit) }
    }

    /// `jobs` act while this process holds the Lease for them, which it starts to compete for.
    /// A standby passes wakes on to the leader's `waker`.
    #[cfg(feature = "act")]
    pub fn by_lease(
        jobs: &[Controller],
        permit: Permit,
        store: &Store,
        duration: std::time::Duration,
        waker: Option<SocketAddr>,
    ) -> Self {
        let host = std::env::var("POD_NAME").or_else(|_| std::env::var("HOSTNAME"));
        let host = host.as_deref().unwrap_or("leadsman");
        let waker = waker.filter(|_| jobs.contains(&Controller::Idle));
        let suffix = waker.map(|address| format!("@{address}")).unwrap_or_default();
        let identity = format!("{host}_{:016x}{suffix}", fastrand::u64(..));
        let leadership =
            Leadership::campaign_for(jobs, store, permit, LEASE_NAME, &identity, duration);
        Self { jobs: jobs.into(), grant: Grant::Lease(Arc::new(leadership)) }
    }

    /// Whether the job is meant to act, whether or not this process leads.
    pub fn names(&self, job: Controller) -> bool {
        self.jobs.contains(&job)
    }

    /// Whether this process is the one that acts.
    pub fn is_leader(&self) -> bool {
        self.leaders_permit().is_some()
    }

    /// The job's permission to write, for the present term.
    pub fn permit(&self, job: Controller) -> Option<Permit> {
        self.leaders_permit().filter(|_| self.names(job))
    }

    /// Why the Lease cannot be read, taken or renewed, if that is so.
    pub fn lease_error(&self) -> Option<Error> {
        match &self.grant {
            #[cfg(feature = "act")]
            Grant::Lease(leadership) => leadership.error(),
            _ => None,
        }
    }

    pub(crate) fn leader_address(&self, job: Controller) -> Option<SocketAddr> {
        let identity: String = match (&self.grant, job) {
            #[cfg(feature = "act")]
            (Grant::Lease(leadership), job) => leadership.leader(job),
            _ => None,
        }?;
        identity.rsplit_once('@')?.1.parse().ok()
    }

    pub(crate) async fn step_down(&self) {
        #[cfg(feature = "act")]
        if let Grant::Lease(leadership) = &self.grant {
            leadership.step_down().await;
        }
    }

    fn leaders_permit(&self) -> Option<Permit> {
        match &self.grant {
            Grant::None => None,
            Grant::Permit(permit) => Some(permit.clone()),
            #[cfg(feature = "act")]
            Grant::Lease(leadership) => leadership.permit(),
        }
    }
}
