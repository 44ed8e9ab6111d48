//! The server that answers for sleeping applications: it wakes them, shows browsers a holding page,
//! and holds and forwards other requests. It runs on a thread of its own, so that a flood of
//! requests delays nothing else.

mod answer;
mod attendant;
mod directory;
mod doors;
mod forward;
mod hold;
mod page;
mod reply;
mod standing;
mod template;

use std::{
    collections::BTreeMap,
    io,
    net::SocketAddr,
    num::NonZeroU32,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use leadsman_clients::Error;
use leadsman_control::{Period, Permit};
use tokio::{runtime::Handle, sync::Notify};

use self::{attendant::Visits, directory::Directory, doors::Doors, hold::Room};
pub use self::{page::Page, template::InvalidTemplate};
use crate::{
    Activity, AppId, Config, Door, Snapshot, WakerConfig, Workload,
    adapter::{Cluster, Observer},
};

/// The running waker. Dropping it closes its ports.
pub struct Waker {
    shared: Arc<Shared>,
    doors: Doors,
}

/// Who makes the write that wakes an application.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Role {
    /// This process, for as long as the permit holds.
    Leader(Permit),
    /// The waker that listens at this address, if one is known. This one holds requests, and passes
    /// wakes on.
    Standby(Option<SocketAddr>),
}

/// Something that the waker did between two looks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum News {
    /// It restored an application's size, or tried to.
    Woke(AppId, Result<(), Error>),
    /// An application that it woke had a ready pod this long after the request.
    Ready(AppId, Duration),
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

struct Shared {
    cluster: Arc<Cluster>,
    /// The caller's runtime. Requests to the API server are made there, out of a flood's way.
    home: Handle,
    role: Mutex<Role>,
    /// `None` until the first plan.
    directory: Mutex<Option<Arc<Directory>>>,
    page: Mutex<Arc<Page>>,
    visits: Mutex<Visits>,
    room: Room,
    wake_rate: DefaultDirectRateLimiter,
    news: Mutex<Vec<News>>,
    answered: Mutex<BTreeMap<&'static str, u64>>,
    wants_a_look: Notify,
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
            home: Handle::current(),
            role: Mutex::new(Role::Standby(None)),
            directory: Mutex::default(),
            page: Mutex::default(),
            visits: Mutex::default(),
            room: Room::new(
                held_requests,
                config.held_bytes().ok_or_else(|| invalid("maxHeldBytes"))?,
            ),
            wake_rate: RateLimiter::direct(Quota::per_second(rate)),
            news: Mutex::default(),
            answered: Mutex::new(reply::outcomes().map(|outcome| (outcome, 0)).collect()),
            wants_a_look: Notify::new(),
        });
        let doors = Doors::start(
            config.socket().ok_or_else(|| invalid("listenAddress"))?,
            held_requests,
            &shared,
        )?;
        Ok(Self { shared, doors })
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
        for app in lock(&self.shared.visits).apps() {
            snapshot
                .activity
                .entry(app.clone())
                .and_modify(|known| *known = Activity::Quiet(Period::ZERO));
        }
    }

    /// Answers for the applications in `snapshot` from now on, and opens these doors. Those no
    /// longer named close after five minutes. Gives the doors that could not be opened: no step may
    /// be taken for their applications.
    pub fn serve<'p, 'a>(
        &mut self,
        config: &Config,
        snapshot: &Snapshot,
        doors: impl IntoIterator<Item = &'p Door<'a>>,
    ) -> Vec<(&'p Door<'a>, io::Error)> {
        let directory = Arc::new(Directory::of(config, snapshot));
        let mut failed = Vec::new();
        let now = Instant::now();
        for door in doors {
            let Some(resident) = directory.resident(door.app) else { continue };
            failed.extend(
                self.doors.open(door, resident, &self.shared, now).err().map(|error| (door, error)),
            );
        }
        self.doors.close_unused(now);
        *lock(&self.shared.directory) = Some(directory);
        failed
    }

    /// Call it just before a sleep is written, and make no write if it says `false`: a request has
    /// come. Requests from now on wait for that write, and then wake the application, where they
    /// would have reached a doomed pod.
    pub fn may_sleep(&self, workload: &Workload) -> bool {
        lock(&self.shared.visits).close(workload)
    }

    /// What it has done since the last call.
    pub fn take_news(&self) -> Vec<News> {
        std::mem::take(&mut lock(&self.shared.news))
    }

    /// Its requests so far.
    pub fn counts(&self) -> Counts {
        Counts { answered: lock(&self.shared.answered).clone(), held: self.shared.room.held() }
    }

    /// Ready when it has news, or needs to be told its role again.
    pub async fn changed(&self) {
        self.shared.wants_a_look.notified().await;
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
