//! A job's view of its stored state as a whole.

use std::sync::OnceLock;

use leadsman_clients::{
    Error,
    kubernetes::{
        Cache,
        state::{Entry, Store, Stored},
    },
};

/// A watch on every record of one kind. Get it from [`Sources::shared`](crate::Sources::shared).
#[derive(Debug)]
pub struct RecordWatch<T>(OnceLock<Cache<Result<Entry<T>, Error>>>);

impl<T> Default for RecordWatch<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T: Stored + Send + Sync + 'static> RecordWatch<T> {
    /// Each record, or why it cannot be read. The first call starts the watch.
    pub async fn all(&self, store: &Store) -> Result<Vec<Result<Entry<T>, Error>>, Error> {
        self.0.get_or_init(|| store.watch()).values().await
    }
}
