//! One reconciler, with its journal and its place in the status store.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;

use crate::{
    Context, Reconciler, Report, Status, StatusStore, journal::Journal, status_store::Slot,
};

/// Calls one reconciler and publishes what comes of it, for a loop of your own.
/// [`Runtime`](crate::Runtime) has one for each configured entry. Dropping it removes its status.
pub struct Runner<R> {
    reconciler: R,
    journal: Journal,
    slot: Arc<Slot>,
}

impl<R: Reconciler> Runner<R> {
    /// Its status comes after those of the job's earlier runners.
    pub fn new(reconciler: R, store: &StatusStore) -> Self {
        Self::in_slot(reconciler, Arc::new(store.add_slot(R::JOB)))
    }

    pub(crate) fn in_slot(reconciler: R, slot: Arc<Slot>) -> Self {
        Self { reconciler, journal: Journal::default(), slot }
    }

    /// Reconciles once, and says how soon the reconciler wants the next if the interval is too
    /// long. A panic is reported as a failed source, and leaves the other reconcilers running.
    pub async fn reconcile(&mut self, config: &R::Config, context: &Context) -> Option<Duration> {
        self.slot.begin();
        let mut report = Report::default();
        let reconcile = self.reconciler.reconcile(config, context, &mut report);
        let outcome = AssertUnwindSafe(reconcile).catch_unwind().await;
        if outcome.is_err() {
            let error = Err::<(), _>("the reconciler panicked; please report this with the log");
            report.source(format!("job/{}", R::JOB), &error);
        }
        let status = outcome.ok().map(|status| Arc::new(status) as Arc<dyn Status>);
        let history = report.take_new_entries(&mut self.journal);
        self.slot.publish(status, report.sources, history, &context.sources);
        report.again_in
    }

    /// Publishes the names of the job's orphans, which a loop of your own finds with
    /// [`Reconciler::managed_resources`]. Until then their number is unknown.
    pub fn set_orphans(&self, names: Vec<String>) {
        self.slot.set_orphans(Some(names));
    }

    /// The reconciler, as for its [`changed`](Reconciler::changed).
    pub fn reconciler(&mut self) -> &mut R {
        &mut self.reconciler
    }
}
