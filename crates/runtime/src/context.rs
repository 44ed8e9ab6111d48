//! What a reconciler is given for one call.

use std::{net::SocketAddr, sync::Arc};

use jiff::Timestamp;
use leadsman_clients::Error;
use leadsman_control::{Period, Permit};

use crate::{KUBERNETES, Kubernetes, Report, Sources};

pub(crate) const DEFAULT_INTERVAL: Period = Period::seconds(15);

/// The time, the connections and the permit for one reconcile.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    /// When the reconcile began.
    pub now: Timestamp,
    /// The usual time between reconciles.
    pub interval: Period,
    /// The connections that all reconcilers share.
    pub sources: Arc<Sources>,
    /// The job is meant to act, whether or not this replica leads.
    pub told_to_act: bool,
    /// Permission to write: the job is meant to act, and this replica leads. It ends with the term,
    /// so stored state must be read again before acting under a new one.
    pub permit: Option<Permit>,
    /// Where the job's leader serves its waker, if it has said so.
    pub leader_address: Option<SocketAddr>,
    /// No reconcile follows, as in `leadsman plan`.
    pub only_once: bool,
}

impl Context {
    /// For a reconcile that begins now and only advises.
    pub fn new(sources: impl Into<Arc<Sources>>) -> Self {
        Self {
            now: Timestamp::now(),
            interval: DEFAULT_INTERVAL,
            sources: sources.into(),
            told_to_act: false,
            permit: None,
            leader_address: None,
            only_once: false,
        }
    }

    /// The same, for one that acts.
    #[must_use]
    pub fn acting(self, permit: Permit) -> Self {
        Self { told_to_act: true, permit: Some(permit), ..self }
    }

    /// Kubernetes, if it has just answered and agrees on the time. The outcome goes into `report`.
    pub async fn kubernetes(&self, report: &mut Report) -> Result<Kubernetes, Error> {
        let answered = self.sources.kubernetes().await;
        let checked = answered.and_then(|it| it.kube.check_clock().map(|()| it));
        report.source(KUBERNETES, &checked);
        checked
    }
}
