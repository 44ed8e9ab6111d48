//! The waker. It runs on a thread of its own, so that a flood of requests delays nothing else.

mod answer;
mod caller;
mod directory;
mod error_backend;
mod forward;
mod hold;
mod page;
mod ports;
mod protocol;
mod readiness;
mod reply;
mod request;
mod shared;
mod template;
mod tunnel;
mod visits;
mod wake_task;

use std::{
    collections::BTreeMap,
    io,
    num::NonZeroU32,
    sync::{Arc, Mutex},
    time::Instant,
};

use governor::{Quota, RateLimiter};
use tokio::{runtime::Handle, sync::Notify};

use self::{
    directory::Directory,
    hold::HeldRequests,
    ports::Ports,
    shared::{Shared, lock},
};
pub use self::{
    page::Page,
    shared::{Role, WakerEvent},
    template::InvalidTemplate,
};
use crate::{Config, Snapshot, WakerConfig, WakerPort, Workload, adapter::observer::Observer};

/// The running waker. Dropping it closes its ports.
pub struct Waker {
    shared: Arc<Shared>,
    ports: Ports,
}

/// The waker's requests since it started.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Counts {
    /// Those answered, by a kebab-case outcome from a closed list.
    pub answered: BTreeMap<&'static str, u64>,
    /// Those waiting now.
    pub held: usize,
}

impl Waker {
    /// Listens at `listenAddress`, as a standby that knows no application yet. Call it inside a
    /// Tokio runtime.
    pub fn start(config: &WakerConfig, observer: &Observer) -> io::Result<Self> {
        let invalid =
            |key| io::Error::new(io::ErrorKind::InvalidInput, format!("{key} is not valid"));
        let rate =
            NonZeroU32::new(config.wakes_per_second).ok_or_else(|| invalid("wakesPerSecond"))?;
        let held_requests = config.max_held_requests as usize;
        let shared = Arc::new(Shared {
            cluster: Arc::clone(&observer.cluster),
            install: observer.install.clone(),
            home: Handle::current(),
            role: Mutex::new(Role::Standby(None)),
            directory: Mutex::default(),
            page: Mutex::default(),
            visits: Mutex::default(),
            held: HeldRequests::new(
                held_requests,
                config.held_bytes().ok_or_else(|| invalid("maxHeldBytes"))?,
            ),
            wake_rate: RateLimiter::direct(Quota::per_second(rate)),
            events: Mutex::default(),
            answered: Mutex::new(reply::outcomes().map(|outcome| (outcome, 0)).collect()),
            changed: Notify::new(),
        });
        let ports = Ports::start(
            config.socket().ok_or_else(|| invalid("listenAddress"))?,
            held_requests,
            &shared,
        )?;
        Ok(Self { shared, ports })
    }

    /// Says who writes from now on.
    pub fn set_role(&self, role: Role) {
        *lock(&self.shared.role) = role;
    }

    /// Replaces the holding page.
    pub fn set_page(&self, page: Page) {
        *lock(&self.shared.page) = Arc::new(page);
    }

    /// Adds to a snapshot the requests that have just passed through the waker, which no log may
    /// show yet.
    pub fn add_activity(&self, snapshot: &mut Snapshot) {
        lock(&self.shared.visits).add_activity(&mut snapshot.activity);
    }

    /// Answers for the applications in `snapshot` from now on, and opens these ports. Those no
    /// longer named close after five minutes. Gives the ports that could not be opened: nothing may
    /// be written for their applications.
    pub fn serve<'p, 'a>(
        &mut self,
        config: &Config,
        snapshot: &Snapshot,
        doors: impl IntoIterator<Item = &'p WakerPort<'a>>,
    ) -> Vec<(&'p WakerPort<'a>, io::Error)> {
        let directory = Arc::new(Directory::of(config, snapshot));
        let mut failed = Vec::new();
        let now = Instant::now();
        for port in doors {
            let Some(to) = directory.destination(port.app, port.target) else { continue };
            let opened = self.ports.open(port.port, to, &self.shared, now);
            failed.extend(opened.err().map(|error| (port, error)));
        }
        self.ports.close_unused(now);
        lock(&self.shared.visits).unmeasured.retain(|app, _| directory.app(app).is_some());
        self.shared.cluster.relayed().retain(|app, _| directory.app(app).is_some());
        *lock(&self.shared.directory) = Some(directory);
        failed
    }

    /// Call it just before a sleep is written, and make no write if it says `false`: a request has
    /// come. Requests from now on wait for that write, and then wake the application, where they
    /// would have reached a pod that is about to stop.
    pub fn may_sleep(&self, workload: &Workload) -> bool {
        lock(&self.shared.visits).close(workload)
    }

    /// What it has done since the last call.
    pub fn take_events(&self) -> Vec<WakerEvent> {
        std::mem::take(&mut lock(&self.shared.events))
    }

    /// The former name of [`take_events`](Self::take_events).
    #[deprecated(note = "renamed to `take_events`")]
    pub fn take_news(&self) -> Vec<WakerEvent> {
        self.take_events()
    }

    /// Its requests so far.
    pub fn counts(&self) -> Counts {
        Counts { answered: lock(&self.shared.answered).clone(), held: self.shared.held.held() }
    }

    /// Ready when it has an event, or needs to be told its role again.
    pub async fn changed(&self) {
        self.shared.changed.notified().await;
    }
}

impl Drop for Waker {
    fn drop(&mut self) {
        self.set_role(Role::Standby(None));
    }
}

impl std::fmt::Debug for Waker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Waker").field("role", &*lock(&self.shared.role)).finish_non_exhaustive()
    }
}
