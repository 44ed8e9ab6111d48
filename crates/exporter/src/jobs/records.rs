//! The jobs' view of stored state as a whole.

use leadsman_clients::{
    Error,
    kubernetes::{
        Cache,
        state::{Entry, Store, Stored},
    },
};

use crate::sources::KUBERNETES;

/// Every record of one kind, and the namespace that is watched for them.
pub(super) struct Records<T>(Option<(String, Watch<T>)>);

type Watch<T> = Cache<Result<Entry<T>, Error>>;

impl<T> Default for Records<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Stored + Send + Sync + 'static> Records<T> {
    /// Unknown until the watch, which the first call starts, has caught up.
    pub(super) fn count(
        &mut self,
        store: &Store,
        counts: impl Fn(&Entry<T>) -> bool,
    ) -> Option<usize> {
        self.0.take_if(|(namespace, _)| namespace != store.namespace());
        let (_, watch) =
            self.0.get_or_insert_with(|| (store.namespace().to_owned(), store.watch()));
        watch.read(|records| records.values().flatten().filter(|entry| counts(entry)).count()).ok()
    }
}

/// The source to report as down: a bad record of the entry `name` is no fault of the API server's.
pub(super) fn source_at_fault(name: &str, error: &Error) -> String {
    if matches!(error, Error::UnusableState(_)) {
        format!("state/{name}")
    } else {
        KUBERNETES.to_owned()
    }
}
