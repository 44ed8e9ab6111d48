//! The last outcome of each reconciler. Scrapes, JSON and pages are views of it, and never wait for
//! a source.

use std::{
    any::Any,
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jiff::Timestamp;
use leadsman_control::Controller;
use prometheus::{
    core::{Collector, Desc},
    proto::MetricFamily,
};
use strum::VariantArray;
use tokio::time::Instant;

pub use self::declared::ALL as METRICS;
use crate::{
    ActionResult, Attention, Authority, Entry, SourceStatus, Sources, Status, metrics::Samples,
    report::SourceOutcome,
};

const HISTORY_LENGTH: usize = 1000;

mod declared {
    crate::declare_metrics! {
        LEADER = Gauge "leadsman_leader" []
            "1 while this process holds the Lease. Without --act it holds none.";
        ACTING = Gauge "leadsman_acting" ["controller"] "1 if --act names the job.";
        ORPHANS = Gauge "leadsman_orphans" ["controller"]
            "Cordons, resizes and sleeping applications that no acting entry looks after. \
             `leadsman release` undoes them.";
        ACTIONS = Counter "leadsman_actions_total" ["controller", "action", "result"]
            "Writes tried, by result: success or failure.";
        SOURCE_UP = Gauge "leadsman_source_up" ["source"]
            "1 if the last requests to the source succeeded.";
        SOURCE_SUCCESS = Gauge "leadsman_source_last_success_timestamp_seconds" ["source"]
            "When the source was last up.";
        LAST_RECONCILE = Gauge "leadsman_last_look_timestamp_seconds" ["controller"]
            "The time since which each of the job's reconcilers has finished a reconcile.";
        RUNNING_FOR = Gauge "leadsman_longest_running_reconcile_seconds" ["controller"]
            "How long the job's oldest unfinished reconcile has been running. 0 if there is none.";
    }
}

/// Statuses, history, the health of sources, and the metrics of all three. Clones share them.
///
/// It is a `prometheus` [`Collector`], so it can be registered as it is.
#[derive(Clone)]
pub struct StatusStore(Arc<Shared>);

struct Shared {
    authority: Authority,
    /// `None` to log entries, and sources that go down or come back.
    announce: Option<fn(&Entry)>,
    description: Desc,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    slots: BTreeMap<u64, Published>,
    /// Rises with every change. It also numbers the slots.
    revision: u64,
    job_revisions: BTreeMap<&'static str, u64>,
    keeps_statuses: bool,
    sources: BTreeMap<String, SourceStatus>,
    history: VecDeque<Entry>,
    actions: BTreeMap<Action, u64>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Action {
    job: &'static str,
    name: &'static str,
    result: ActionResult,
}

#[derive(Default)]
struct Published {
    job: &'static str,
    position: usize,
    running_since: Option<Instant>,
    /// `None` until the first reconcile has ended.
    at: Option<Timestamp>,
    status: Option<Arc<dyn Status>>,
    sources: Vec<SourceOutcome>,
    orphans: Option<Vec<String>>,
    attention: Vec<Attention>,
}

/// One reconciler's place in the store, for as long as it lives.
pub(crate) struct Slot {
    store: StatusStore,
    job: &'static str,
    id: u64,
}

impl StatusStore {
    /// A store that logs each entry of the history, and each source that goes down or comes back.
    pub fn new(authority: Authority) -> Self {
        Self::with(authority, None)
    }

    /// A store that logs nothing, and calls `announce` with each entry of the history.
    pub fn announcing(authority: Authority, announce: fn(&Entry)) -> Self {
        Self::with(authority, Some(announce))
    }

    fn with(authority: Authority, announce: Option<fn(&Entry)>) -> Self {
        let description = declared::LEADER.description();
        Self(Arc::new(Shared { authority, announce, description, state: Mutex::default() }))
    }

    /// Which jobs act.
    pub fn authority(&self) -> &Authority {
        &self.0.authority
    }

    /// Whether every reconciler has finished a reconcile, whatever it found.
    pub fn is_complete(&self) -> bool {
        self.state().slots.values().all(|slot| slot.at.is_some())
    }

    /// The statuses of one type, in the order of the configuration.
    pub fn statuses<S: Status>(&self) -> Vec<Arc<S>> {
        let all = self.statuses_of(|_| true).into_iter();
        all.filter_map(|status| (status as Arc<dyn Any + Send + Sync>).downcast().ok()).collect()
    }

    /// By name.
    pub fn sources(&self) -> Vec<SourceStatus> {
        self.state().sources.values().cloned().collect()
    }

    /// All that needs a person: sources that fail, a Lease that cannot be taken, what each status
    /// names, and orphans.
    pub fn attention(&self) -> Vec<Attention> {
        let authority = self.authority();
        let jobs = Controller::VARIANTS.iter().filter(|job| authority.names(**job));
        let jobs = jobs.map(ToString::to_string).collect::<Vec<_>>().join(",");
        let lease = authority.lease_error().map(|error| Attention::of_lease(&error, &jobs));
        let state = self.state();
        let mut slots: Vec<_> = state.slots.values().collect();
        slots.sort_by_key(|slot| (slot.job, slot.position));
        let sources = state.sources.values().filter_map(SourceStatus::attention);
        sources.chain(lease).chain(slots.iter().flat_map(|it| it.attention.clone())).collect()
    }

    /// What the job has changed that no acting entry looks after, if that is known.
    pub fn orphans(&self, job: &str) -> Option<Vec<String>> {
        let state = self.state();
        state.slots.values().filter(|slot| slot.job == job).find_map(|slot| slot.orphans.clone())
    }

    /// The newest of the last thousand entries, newest first.
    pub fn history(&self, limit: usize) -> Vec<Entry> {
        self.state().history.iter().take(limit).cloned().collect()
    }

    /// Each job, with a number that changes whenever [`job_samples`](Self::job_samples) may.
    pub fn revisions(&self) -> BTreeMap<&'static str, u64> {
        self.state().job_revisions.clone()
    }

    /// The metrics of one job's statuses.
    pub fn job_samples(&self, job: &str) -> Samples {
        let mut samples = Samples::default();
        let statuses = self.statuses_of(|slot| slot.job == job);
        statuses.iter().for_each(|status| status.measure(&mut samples));
        samples
    }

    /// The metrics in [`METRICS`].
    pub fn own_samples(&self) -> Samples {
        use declared::*;
        let mut samples = Samples::default();
        samples.set(&LEADER, &[], self.authority().is_leader());
        for job in Controller::VARIANTS {
            samples.set(&ACTING, &[job.into()], self.authority().names(*job));
        }
        let state = self.state();
        for job in state.job_revisions.keys() {
            let slots = || state.slots.values().filter(|slot| slot.job == *job);
            if let Some(at) = slots().map(|slot| slot.at).min().flatten() {
                samples.set(&LAST_RECONCILE, &[job], at.as_second() as f64);
            }
            let oldest = slots().filter_map(|slot| slot.running_since).min();
            samples.set(&RUNNING_FOR, &[job], oldest.map_or(0.0, |at| at.elapsed().as_secs_f64()));
            if let Some(orphans) = slots().find_map(|slot| slot.orphans.as_ref()) {
                samples.set(&ORPHANS, &[job], orphans.len() as f64);
            }
        }
        for (Action { job, name, result }, count) in &state.actions {
            samples.set(&ACTIONS, &[job, name, result.into()], *count as f64);
        }
        for source in state.sources.values() {
            samples.set(&SOURCE_UP, &[&source.name], source.up);
            if let Some(at) = source.last_success {
                samples.set(&SOURCE_SUCCESS, &[&source.name], at.as_second() as f64);
            }
        }
        samples
    }

    pub(crate) fn add_slot(&self, job: &'static str) -> Slot {
        let mut state = self.state();
        let id = state.revise(job);
        state.slots.insert(id, Published { job, ..Published::default() });
        Slot { store: self.clone(), job, id }
    }

    /// From now on a status outlives its reconciler.
    pub(crate) fn keep_statuses(&self) {
        self.state().keeps_statuses = true;
    }

    fn statuses_of(&self, is_wanted: impl Fn(&Published) -> bool) -> Vec<Arc<dyn Status>> {
        let state = self.state();
        let mut slots: Vec<_> = state.slots.values().filter(|slot| is_wanted(slot)).collect();
        slots.sort_by_key(|slot| slot.position);
        slots.into_iter().filter_map(|slot| slot.status.clone()).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Collector for StatusStore {
    fn desc(&self) -> Vec<&Desc> {
        vec![&self.0.description]
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let jobs = self.revisions().into_keys().map(|job| self.job_samples(job));
        jobs.chain([self.own_samples()]).flat_map(|samples| samples.gather()).collect()
    }
}

impl Slot {
    pub(crate) fn move_to(&self, position: usize) {
        self.change(|slot| slot.position = position);
    }

    pub(crate) fn begin(&self) {
        self.change(|slot| slot.running_since = Some(Instant::now()));
    }

    pub(crate) fn set_orphans(&self, orphans: Option<Vec<String>>) {
        self.change(|slot| slot.orphans = orphans);
    }

    pub(crate) fn publish(
        &self,
        status: Option<Arc<dyn Status>>,
        mut sources: Vec<SourceOutcome>,
        mut history: Vec<Entry>,
        connections: &Sources,
    ) {
        let announce = self.store.0.announce;
        history.iter_mut().for_each(|entry| entry.controller = self.job);
        for source in sources.iter_mut().filter(|source| source.error.is_some()) {
            source.address = connections.address(&source.name);
        }
        let attention = status.iter().flat_map(|status| status.attention());
        let attention = attention.map(|it| it.in_install(connections.state_namespace()));
        let warnings = self.replace_attention(attention.collect());
        if let Some(announce) = announce {
            history.iter().for_each(announce);
        } else {
            warnings.iter().for_each(|warning| warning.log(self.job));
            let is_told =
                |entry: &Entry| warnings.iter().any(|it| it.explanation == entry.explanation);
            history.iter().filter(|entry| !is_told(entry)).for_each(Entry::log);
        }

        let mut state = self.store.state();
        let Some(slot) = state.slots.get_mut(&self.id) else { return };
        let changes_samples = slot.status.is_some() || status.is_some();
        slot.running_since = None;
        slot.at = Some(Timestamp::now());
        slot.status = status;
        slot.sources = sources;
        if changes_samples {
            state.revise(self.job);
        }
        history.into_iter().for_each(|entry| state.add_to_history(entry));
        let changed = state.update_sources();
        drop(state);
        for source in changed.into_iter().filter(|_| announce.is_none()) {
            match source.attention() {
                Some(Attention { reason, explanation, .. }) => {
                    tracing::warn!(source = source.name, reason, "{explanation}");
                }
                None => tracing::info!(source = source.name, "source is up again"),
            }
        }
    }

    /// Gives the items that are new.
    fn replace_attention(&self, mut items: Vec<Attention>) -> Vec<Attention> {
        let mut new = Vec::new();
        self.change(|slot| {
            items.extend(slot.orphans.as_ref().and_then(|it| Attention::of_orphans(self.job, it)));
            let earlier = std::mem::replace(&mut slot.attention, items.clone());
            new = items;
            new.retain(|item| !earlier.iter().any(|old| old.is_like(item)));
        });
        new
    }

    fn change(&self, change: impl FnOnce(&mut Published)) {
        self.store.state().slots.get_mut(&self.id).map(change);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.store.state();
        if !state.keeps_statuses {
            state.slots.remove(&self.id);
            state.revise(self.job);
            state.update_sources();
        }
    }
}

impl State {
    fn revise(&mut self, job: &'static str) -> u64 {
        self.revision += 1;
        self.job_revisions.insert(job, self.revision);
        self.revision
    }

    fn add_to_history(&mut self, entry: Entry) {
        if let Some((name, result)) = entry.action.zip(entry.result) {
            *self.actions.entry(Action { job: entry.controller, name, result }).or_default() += 1;
        }
        self.history.push_front(entry);
        self.history.truncate(HISTORY_LENGTH);
    }

    /// Gives the sources that have gone down or come back.
    fn update_sources(&mut self) -> Vec<SourceStatus> {
        let before = std::mem::take(&mut self.sources);
        for slot in self.slots.values() {
            for SourceOutcome { name, error, address } in &slot.sources {
                let source = self.sources.entry(name.clone()).or_insert_with(|| SourceStatus {
                    name: name.clone(),
                    up: true,
                    error: None,
                    address: None,
                    last_success: None,
                });
                source.error = source.error.take().or_else(|| error.clone());
                source.address = source.address.take().or_else(|| address.clone());
                source.up = source.error.is_none();
                source.last_success = source.last_success.max(slot.at);
            }
        }
        for source in self.sources.values_mut().filter(|source| !source.up) {
            source.last_success = before.get(&source.name).and_then(|old| old.last_success);
        }
        let has_changed = |it: &&SourceStatus| it.up != before.get(&it.name).is_none_or(|it| it.up);
        self.sources.values().filter(has_changed).cloned().collect()
    }
}
