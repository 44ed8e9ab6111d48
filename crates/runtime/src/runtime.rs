//! The loop: every reconciler runs on its own task, so that a slow or failing one leaves the others
//! running.

use std::{any::Any, collections::HashMap, net::SocketAddr, sync::Arc, time::Duration};

use leadsman_control::{Controller, Period};
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

use crate::{
    Authority, Context, Reconciler, Report, Runner, Sources, StatusStore,
    context::DEFAULT_INTERVAL, status_store::Slot,
};

/// A reconcile that is cut off after this is finished by the next process, as after a crash.
const EXIT_GRACE: Duration = Duration::from_secs(3);
/// Keeps a stream of changes from turning into a busy loop.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// Keeps one reconciler running for each configured entry. Use it inside a Tokio runtime.
///
/// Dropping it ends the reconcilers. [`stop`](Self::stop) also waits for them and frees the Lease.
pub struct Runtime {
    pace: Pace,
    /// A [`Job`] of each reconciler's type, by its name.
    jobs: HashMap<&'static str, Box<dyn Any + Send + Sync>>,
    tasks: TaskTracker,
    interval: watch::Sender<Period>,
    _stops_on_drop: DropGuard,
}

/// What every task needs to know when to run, and with what.
#[derive(Clone)]
struct Pace {
    sources: Arc<Sources>,
    store: StatusStore,
    interval: watch::Receiver<Period>,
    only_once: bool,
    stopping: CancellationToken,
}

struct Job<R: Reconciler> {
    entries: HashMap<String, Running<R::Config>>,
    configs: watch::Sender<Vec<Arc<R::Config>>>,
    /// Held by an entry's task, so that one which is removed and added again never runs twice.
    turns: HashMap<String, Arc<Mutex<()>>>,
}

/// Dropping it ends the entry's task after the reconcile that is under way.
struct Running<C> {
    config: watch::Sender<Arc<C>>,
    slot: Arc<Slot>,
}

impl Runtime {
    /// Reconciles every 15 seconds, and acts as the store's [`Authority`] allows.
    pub fn new(sources: impl Into<Arc<Sources>>, store: StatusStore) -> Self {
        let interval = watch::Sender::new(DEFAULT_INTERVAL);
        let stopping = CancellationToken::new();
        Self {
            pace: Pace {
                sources: sources.into(),
                store,
                interval: interval.subscribe(),
                only_once: false,
                stopping: stopping.clone(),
            },
            jobs: HashMap::new(),
            tasks: TaskTracker::new(),
            interval,
            _stops_on_drop: stopping.drop_guard(),
        }
    }

    /// Reconciles each entry once, never writes, and logs nothing. See [`finish`](Self::finish).
    pub fn once(sources: impl Into<Arc<Sources>>) -> Self {
        let mut runtime = Self::new(sources, StatusStore::announcing(Authority::default(), |_| {}));
        runtime.pace.only_once = true;
        runtime
    }

    /// Where the reconcilers publish.
    pub fn status(&self) -> &StatusStore {
        &self.pace.store
    }

    /// Their connections.
    pub fn sources(&self) -> &Arc<Sources> {
        &self.pace.sources
    }

    /// Sets the time between reconciles, from the next on.
    pub fn set_interval(&self, interval: Period) {
        self.interval.send_replace(interval);
    }

    /// Makes `entries`, by name, the whole of a job's configuration. New ones start, those that
    /// stay reconcile at once with their new configuration, and the rest stop. Give an empty list
    /// for a job with no entries, so that what it has left behind is still counted.
    pub fn configure<R: Reconciler + Default>(
        &mut self,
        entries: impl IntoIterator<Item = (String, R::Config)>,
    ) {
        let is_new = !self.jobs.contains_key(R::JOB);
        let job = self.jobs.entry(R::JOB).or_insert_with(|| {
            let configs = watch::Sender::default();
            Box::new(Job::<R> { entries: HashMap::new(), configs, turns: HashMap::new() })
        });
        let job: &mut Job<R> = job.downcast_mut().expect("a job's name belongs to one reconciler");

        let mut old = std::mem::take(&mut job.entries);
        let mut configs = Vec::new();
        for (position, (name, config)) in entries.into_iter().enumerate() {
            let config = Arc::new(config);
            configs.push(Arc::clone(&config));
            let running = match old.remove(&name) {
                Some(running) => {
                    running.config.send_replace(config);
                    running
                }
                None => {
                    let slot = Arc::new(self.pace.store.add_slot(R::JOB));
                    let runner = Runner::in_slot(R::default(), Arc::clone(&slot));
                    let turn = Arc::clone(job.turns.entry(name.clone()).or_default());
                    let (config, changes) = watch::channel(config);
                    self.tasks.spawn(self.pace.clone().keep_reconciling(runner, changes, turn));
                    Running { config, slot }
                }
            };
            running.slot.move_to(position);
            job.entries.insert(name, running);
        }
        job.turns.retain(|_, turn| Arc::strong_count(turn) > 1);
        job.configs.send_replace(configs);
        if is_new && !self.pace.only_once {
            let slot = self.pace.store.add_slot(R::JOB);
            self.tasks.spawn(self.pace.clone().count_orphans::<R>(slot, job.configs.subscribe()));
        }
    }

    /// Waits for the reconciles of [`once`](Self::once). Their statuses stay in the store.
    pub async fn finish(mut self) {
        self.tasks.close();
        self.tasks.wait().await;
        self.pace.store.keep_statuses();
        self.jobs.clear();
    }

    /// Gives the reconciles that are under way three seconds to end, and frees the Lease.
    pub async fn stop(self) {
        self.pace.stopping.cancel();
        self.tasks.close();
        drop(timeout(EXIT_GRACE, self.tasks.wait()).await);
        drop(timeout(EXIT_GRACE, self.pace.store.authority().step_down()).await);
    }
}

impl Pace {
    async fn keep_reconciling<R: Reconciler>(
        self,
        mut runner: Runner<R>,
        mut configs: watch::Receiver<Arc<R::Config>>,
        turn: Arc<Mutex<()>>,
    ) {
        let _turn = turn.lock().await;
        let job = R::JOB.parse().ok();
        while !self.stopping.is_cancelled() && configs.has_changed().is_ok() {
            let began = Instant::now();
            let role = self.role(job);
            let context = self.context(job);
            let config = Arc::clone(&configs.borrow_and_update());
            let again_in = runner.reconcile(&config, &context).await;
            if self.only_once {
                return;
            }
            let interval = context.interval.duration();
            let due = (began + interval).min(Instant::now() + again_in.unwrap_or(interval));
            sleep(SHORTEST_PAUSE).await;
            tokio::select! {
                () = sleep_until(due) => {}
                () = runner.reconciler().changed() => {}
                _ = configs.changed() => {}
                () = until(|| self.role(job) != role), if context.told_to_act => {}
                () = self.stopping.cancelled() => {}
            }
        }
    }

    /// Runs for a job with no entries too, since those are where orphans come from.
    async fn count_orphans<R: Reconciler>(
        self,
        slot: Slot,
        mut configs: watch::Receiver<Vec<Arc<R::Config>>>,
    ) {
        let job = R::JOB.parse().ok();
        let counting = async {
            loop {
                let context = self.context(job);
                let current = configs.borrow_and_update().clone();
                let mut report = Report::default();
                slot.begin();
                let may_have_any =
                    job.is_some() && (context.told_to_act || self.sources.uses_kubernetes());
                let mut managed = None;
                if may_have_any && context.kubernetes(&mut report).await.is_ok() {
                    managed = R::managed_resources(&current, &context).await;
                }
                slot.set_orphans(managed.map(|mut all| {
                    all.retain(|resource| !(resource.is_configured && context.told_to_act));
                    all.into_iter().map(|resource| resource.name).collect()
                }));
                slot.publish(None, report.sources, Vec::new(), &self.sources);
                if let Ok(Err(_)) = timeout(context.interval.duration(), configs.changed()).await {
                    break;
                }
            }
        };
        self.stopping.run_until_cancelled(counting).await;
    }

    fn context(&self, job: Option<Controller>) -> Context {
        let authority = self.store.authority();
        let mut context = Context::new(Arc::clone(&self.sources));
        context.interval = *self.interval.borrow();
        context.told_to_act = job.is_some_and(|job| authority.names(job));
        context.permit = job.and_then(|job| authority.permit(job));
        context.leader_address = job.and_then(|job| authority.leader_address(job));
        context.only_once = self.only_once;
        context
    }

    fn role(&self, job: Option<Controller>) -> Role {
        let authority = self.store.authority();
        if authority.is_leader() {
            Role::Leader
        } else {
            Role::Standby { leader: job.and_then(|job| authority.leader_address(job)) }
        }
    }
}

#[derive(PartialEq)]
enum Role {
    Leader,
    Standby { leader: Option<SocketAddr> },
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(SHORTEST_PAUSE).await;
    }
}
