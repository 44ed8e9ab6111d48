//! One task for each group that is being asked for. However many requests there are, only it
//! writes.

use std::{
    collections::HashMap,
    net::SocketAddr,
    num::NonZeroU32,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use leadsman_control::Permit;
use tokio::sync::watch;

use super::{
    directory::ManagedApp,
    forward,
    readiness::GroupState,
    shared::{Role, Shared, WakerEvent, lock},
    visits::{Visit, Waiter},
};
use crate::{Action, AppId, Workload, adapter::actor::Actor};

/// After this a forwarded request shows in the application's own activity.
const LINGER: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);
/// Gathers a burst of changes in the cluster into one pass.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

/// Registers a request, which wakes the application's group if it sleeps.
pub(super) fn visit(shared: &Arc<Shared>, app: &Arc<ManagedApp>) -> Waiter {
    let mut visits = lock(&shared.visits);
    let group = &app.group;
    if !app.is_measured {
        visits.unmeasured.insert(app.id.clone(), Instant::now());
    }
    let first = (!visits.open.contains_key(&group.key)).then(|| shared.state_in(&visits, group));
    let visit = visits.open.entry(Arc::clone(&group.key)).or_insert_with(|| {
        let task = WakeTask { shared: Arc::clone(shared), app: Arc::clone(app), wake: None };
        shared.home.spawn(task.run());
        Visit {
            group: Arc::clone(group),
            state: watch::Sender::new(first.unwrap_or_default()),
            quota: shared.held.quota(),
            last_request: Instant::now(),
        }
    });
    visit.last_request = Instant::now();
    Waiter { state: visit.state.subscribe(), quota: Arc::clone(&visit.quota) }
}

struct WakeTask {
    shared: Arc<Shared>,
    /// The one that the first request was for.
    app: Arc<ManagedApp>,
    wake: Option<Wake>,
}

/// A wake that is under way.
struct Wake {
    began: Instant,
    tried: HashMap<AppId, Attempt>,
    written: bool,
    failure_told: bool,
}

struct Attempt {
    version: String,
    /// When another may be made for the same version.
    again: Option<Instant>,
}

impl WakeTask {
    async fn run(mut self) {
        loop {
            let change = self.shared.cluster.next_change();
            let Some(state) = self.publish() else { return };
            if state.is_settled()
                && let Some(wake) = self.wake.take().filter(|wake| wake.written)
            {
                self.shared.tell(WakerEvent::Ready(self.app.id.clone(), wake.began.elapsed()));
            }
            for (workload, replicas) in state.to_wake {
                self.wake(workload, replicas).await;
            }
            tokio::time::sleep(SHORTEST_PAUSE).await;
            drop(tokio::time::timeout(RETRY, change).await);
        }
    }

    /// Shows the waiting requests how the group is, or ends the visit.
    fn publish(&self) -> Option<GroupState> {
        // A deploy may add members while a connection keeps the visit open.
        let directory = lock(&self.shared.directory).clone();
        let newest = directory.as_ref().and_then(|it| it.app(&self.app.id)).unwrap_or(&self.app);
        let group = &newest.group;
        let key = &self.app.group.key;

        let mut visits = lock(&self.shared.visits);
        let state = self.shared.state_in(&visits, group);
        let visit = visits.open.get_mut(key)?;
        visit.group = Arc::clone(group);
        if visit.state.receiver_count() > 0 {
            visit.last_request = Instant::now();
        }
        visit.state.send_if_modified(|shown| std::mem::replace(shown, state.clone()) != state);
        // A visitor who has left still gets the application woken.
        let is_over = state.is_settled() && self.wake.is_none();
        let patience = if is_over { LINGER } else { LINGER.max(group.wake_timeout.duration()) };
        if visit.last_request.elapsed() > patience {
            visits.open.remove(key);
            return None;
        }
        Some(state)
    }

    async fn wake(&mut self, workload: Arc<Workload>, replicas: NonZeroU32) {
        let wake = self.wake.get_or_insert_with(|| Wake {
            began: Instant::now(),
            tried: HashMap::new(),
            written: false,
            failure_told: false,
        });
        // The cache may not show the last attempt yet.
        let last = wake.tried.get(&workload.id);
        if last.is_some_and(|last| {
            last.version == workload.version && last.again.is_none_or(|at| Instant::now() < at)
        }) {
            return;
        }
        let is_repeated = last.is_some();
        let role = lock(&self.shared.role).clone();
        let settled = match role {
            Role::Leader(permit) if permit.check().is_ok() => {
                wake.write(&self.shared, permit, &workload, replicas).await
            }
            role => {
                let leader = if let Role::Standby(leader) = role { leader } else { None };
                if !pass_on(leader, &workload.id).await || is_repeated {
                    self.shared.changed.notify_one();
                }
                false
            }
        };
        let again = (!settled).then(|| Instant::now() + RETRY);
        wake.tried
            .insert(workload.id.clone(), Attempt { version: workload.version.clone(), again });
    }
}

impl Wake {
    /// Says whether this version of the workload needs no other attempt.
    async fn write(
        &mut self,
        shared: &Shared,
        permit: Permit,
        workload: &Arc<Workload>,
        replicas: NonZeroU32,
    ) -> bool {
        if !self.written {
            shared.wake_rate.until_ready().await;
        }
        let mut actor = Actor::new(&shared.cluster.kube, permit);
        actor.install.clone_from(&shared.install);
        match actor.write(&Action::Wake { workload, replicas }, Timestamp::now()).await {
            Ok(()) => {
                self.written = true;
                shared.tell(WakerEvent::Woke(workload.id.clone(), Ok(())));
                let workload = Arc::clone(workload);
                tokio::spawn(async move {
                    actor.follow_up(&Action::Wake { workload: &workload, replicas }).await
                });
                true
            }
            Err(error) if error.is_conflict() => true,
            Err(error) => {
                if !std::mem::replace(&mut self.failure_told, true) {
                    shared.tell(WakerEvent::Woke(workload.id.clone(), Err(error)));
                }
                false
            }
        }
    }
}

async fn pass_on(leader: Option<SocketAddr>, app: &AppId) -> bool {
    let Some(leader) = leader else { return false };
    let passed = forward::ask_to_wake(leader, app).await;
    passed
        .inspect_err(|error| tracing::debug!(%leader, %app, %error, "cannot pass a wake on"))
        .is_ok()
}
