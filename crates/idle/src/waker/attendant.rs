//! One task for each application that is being asked for. However many requests there are, only it
//! writes.

use std::{
    collections::HashMap,
    net::SocketAddr,
    num::NonZeroU32,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use tokio::sync::{Semaphore, watch};

use super::{News, Role, Shared, directory::Resident, forward, lock, standing::Standing};
use crate::{AppId, Step, Workload, adapter::Actor};

/// After this a forwarded request shows in the application's own activity.
const LINGER: Duration = Duration::from_secs(10);
/// Longer than a write can take.
const CLOSING_TIME: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_secs(1);
/// Gathers a burst of changes in the cluster into one glance.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct Visits {
    open: HashMap<AppId, Visit>,
    /// The versions of workloads whose sleep is being written.
    closing: HashMap<AppId, (String, Instant)>,
}

struct Visit {
    standing: watch::Sender<Standing>,
    seats: Arc<Semaphore>,
    last_request: Instant,
}

/// One request's view of its application, which does not sleep while this is held.
pub(super) struct Ticket {
    pub(super) standing: watch::Receiver<Standing>,
    /// The application's share of the room for held requests.
    pub(super) seats: Arc<Semaphore>,
}

impl Visits {
    pub(super) fn apps(&self) -> impl Iterator<Item = &AppId> {
        self.open.keys()
    }

    pub(super) fn close(&mut self, workload: &Workload) -> bool {
        self.closing.retain(|_, (_, since)| since.elapsed() < CLOSING_TIME);
        let is_unvisited = !self.open.contains_key(&workload.id);
        if is_unvisited {
            self.closing.insert(workload.id.clone(), (workload.version.clone(), Instant::now()));
        }
        is_unvisited
    }

    fn is_closing(&self, workload: &Workload) -> bool {
        let closing = self.closing.get(&workload.id);
        closing.is_some_and(|(version, since)| {
            *version == workload.version && since.elapsed() < CLOSING_TIME
        })
    }
}

impl Shared {
    /// Registers a request, which wakes the application if it sleeps.
    pub(super) fn visit(self: &Arc<Self>, resident: &Arc<Resident>) -> Ticket {
        let mut visits = lock(&self.visits);
        let first =
            (!visits.open.contains_key(&resident.app)).then(|| self.standing_in(&visits, resident));
        let visit = visits.open.entry(resident.app.clone()).or_insert_with(|| {
            let attendant =
                Attendant { shared: Arc::clone(self), resident: Arc::clone(resident), wake: None };
            self.home.spawn(attendant.run());
            let standing = watch::Sender::new(first.unwrap_or(Standing::Unknown));
            Visit { standing, seats: self.room.share(), last_request: Instant::now() }
        });
        visit.last_request = Instant::now();
        Ticket { standing: visit.standing.subscribe(), seats: Arc::clone(&visit.seats) }
    }

    /// A glance that wakes nothing.
    pub(super) fn standing(&self, resident: &Resident) -> Standing {
        self.standing_in(&lock(&self.visits), resident)
    }

    fn standing_in(&self, visits: &Visits, resident: &Resident) -> Standing {
        match self.cluster.app(&resident.app) {
            Ok(None) => Standing::Off,
            Ok(Some((workload, pods))) if !visits.is_closing(&workload) => {
                Standing::of(workload, &pods, resident.wake_timeout, Timestamp::now())
            }
            _ => Standing::Unknown,
        }
    }

    fn tell(&self, news: News) {
        lock(&self.news).push(news);
        self.wants_a_look.notify_one();
    }
}

struct Attendant {
    shared: Arc<Shared>,
    resident: Arc<Resident>,
    wake: Option<Wake>,
}

/// A wake that is under way.
struct Wake {
    began: Instant,
    /// The version that the last attempt was for, and when another may be made for the same one.
    tried: Option<(String, Option<Instant>)>,
    written: bool,
    failure_told: bool,
}

impl Attendant {
    async fn run(mut self) {
        loop {
            let change = self.shared.cluster.next_change(&self.resident.app);
            let Some(standing) = self.publish() else { return };
            match standing {
                Standing::Asleep(workload, replicas) => self.rouse(workload, replicas).await,
                Standing::Ready(_) => {
                    if let Some(wake) = self.wake.take().filter(|wake| wake.written) {
                        self.shared
                            .tell(News::Ready(self.resident.app.clone(), wake.began.elapsed()));
                    }
                }
                _ => {}
            }
            tokio::time::sleep(SHORTEST_PAUSE).await;
            drop(tokio::time::timeout(RETRY, change).await);
        }
    }

    /// Shows the waiting requests where things stand, or ends the visit.
    fn publish(&self) -> Option<Standing> {
        let mut visits = lock(&self.shared.visits);
        let standing = self.shared.standing_in(&visits, &self.resident);
        let visit = visits.open.get_mut(&self.resident.app)?;
        if visit.standing.receiver_count() > 0 {
            visit.last_request = Instant::now();
        }
        visit
            .standing
            .send_if_modified(|shown| std::mem::replace(shown, standing.clone()) != standing);
        // A visitor who has left still gets the application woken.
        let patience = match standing {
            Standing::Ready(_) if self.wake.is_none() => LINGER,
            Standing::Off => LINGER,
            _ => LINGER.max(self.resident.wake_timeout.duration()),
        };
        if visit.last_request.elapsed() > patience {
            visits.open.remove(&self.resident.app);
            return None;
        }
        Some(standing)
    }

    async fn rouse(&mut self, workload: Arc<Workload>, replicas: NonZeroU32) {
        let new =
            || Wake { began: Instant::now(), tried: None, written: false, failure_told: false };
        let wake = self.wake.get_or_insert_with(new);
        // The cache may not show the last attempt yet.
        if let Some((version, again)) = &wake.tried
            && *version == workload.version
            && again.is_none_or(|again| Instant::now() < again)
        {
            return;
        }
        let role = lock(&self.shared.role).clone();
        let settled = match role {
            Role::Leader(permit) if permit.check().is_ok() => {
                self.shared.wake_rate.until_ready().await;
                let actor = Actor::new(&self.shared.cluster.kube, permit);
                match actor
                    .write(&Step::Wake { workload: &workload, replicas }, Timestamp::now())
                    .await
                {
                    Ok(()) => {
                        wake.written = true;
                        self.shared.tell(News::Woke(workload.id.clone(), Ok(())));
                        let workload = Arc::clone(&workload);
                        tokio::spawn(async move {
                            actor.announce(&Step::Wake { workload: &workload, replicas }).await
                        });
                        true
                    }
                    Err(error) if error.is_conflict() => true,
                    Err(error) => {
                        if !std::mem::replace(&mut wake.failure_told, true) {
                            self.shared.tell(News::Woke(workload.id.clone(), Err(error)));
                        }
                        false
                    }
                }
            }
            role => {
                let leader = if let Role::Standby(leader) = role { leader } else { None };
                if !pass_on(leader, &workload.id).await || wake.tried.is_some() {
                    self.shared.wants_a_look.notify_one();
                }
                false
            }
        };
        wake.tried = Some((workload.version.clone(), (!settled).then(|| Instant::now() + RETRY)));
    }
}

async fn pass_on(leader: Option<SocketAddr>, app: &AppId) -> bool {
    let Some(leader) = leader else { return false };
    let passed = forward::ask_to_wake(leader, app).await;
    passed
        .inspect_err(|error| tracing::debug!(%leader, %app, %error, "cannot pass a wake on"))
        .is_ok()
}
