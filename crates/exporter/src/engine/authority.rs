//! Which jobs may write, and whether this process is the one to do it.

use std::sync::Arc;

use leadsman_control::{Controller, Permit};

use crate::{config::Config, failure::Failure, sources::Sources};

#[cfg(feature = "act")]
pub(crate) const LEASE_NAME: &str = "leadsman";

#[derive(Clone)]
pub(crate) struct Authority {
    jobs: Arc<[Controller]>,
    grant: Grant,
}

#[derive(Clone)]
enum Grant {
    None,
    /// The demo's jobs hold only simulated worlds.
    Simulated,
    #[cfg(feature = "act")]
    Lease(Arc<leadsman_clients::kubernetes::Leadership>),
}

impl Authority {
    /// Recommend only.
    pub(crate) fn none() -> Self {
        Self { jobs: Arc::default(), grant: Grant::None }
    }

    pub(crate) fn simulated(jobs: &[Controller]) -> Self {
        Self { jobs: jobs.into(), grant: Grant::Simulated }
    }

    /// What `--act` grants: leave to compete for the Lease, and then for `jobs` while it is held.
    #[cfg(feature = "act")]
    pub(crate) async fn by_lease(
        jobs: &[Controller],
        sources: &Sources,
        config: &Config,
    ) -> Result<Self, Failure> {
        let kube = sources.kube().await?;
        let store = sources.store(config).await?;
        let host = std::env::var("POD_NAME")
            .or_else(|_| std::env::var("HOSTNAME"))
            .unwrap_or_else(|_| "leadsman".into());
        let acts_on_idle = jobs.contains(&Controller::Idle);
        let waker =
            crate::jobs::idle::acting::lease_suffix(&config.idle.waker).filter(|_| acts_on_idle);
        let leadership = leadsman_clients::kubernetes::Leadership::campaign(
            kube,
            Permit::to_change_live_systems(),
            store.namespace(),
            LEASE_NAME,
            &format!("{host}_{:016x}{}", fastrand::u64(..), waker.unwrap_or_default()),
            config.lease_duration.duration(),
        );
        Ok(Self { jobs: jobs.into(), grant: Grant::Lease(Arc::new(leadership)) })
    }

    #[cfg(not(feature = "act"))]
    pub(crate) async fn by_lease(
        _: &[Controller],
        _: &Sources,
        _: &Config,
    ) -> Result<Self, Failure> {
        Err(crate::commands::cannot_write("--act"))
    }

    /// Whether `--act` names the job.
    pub(crate) fn names(&self, controller: Controller) -> bool {
        self.jobs.contains(&controller)
    }

    pub(crate) fn is_simulated(&self) -> bool {
        matches!(self.grant, Grant::Simulated)
    }

    pub(crate) fn is_leader(&self) -> bool {
        self.leader_permit().is_some()
    }

    pub(crate) fn permit(&self, controller: Controller) -> Option<Permit> {
        self.leader_permit().filter(|_| self.names(controller))
    }

    pub(crate) async fn step_down(&self) {
        #[cfg(feature = "act")]
        if let Grant::Lease(leadership) = &self.grant {
            leadership.step_down().await;
        }
    }

    fn leader_permit(&self) -> Option<Permit> {
        match &self.grant {
            Grant::None => None,
            // No real writer would accept it.
            Grant::Simulated => Some(Permit::to_change_live_systems().only_while(|| false)),
            #[cfg(feature = "act")]
            Grant::Lease(leadership) => leadership.permit(),
        }
    }
}
