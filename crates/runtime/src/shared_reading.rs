//! One request for all the reconcilers that need its answer.

use tokio::{sync::Mutex, time::Instant};

/// The last answer of one source.
#[derive(Debug)]
pub struct SharedReading<T> {
    last: Mutex<Option<Reading<T>>>,
}

#[derive(Debug)]
struct Reading<T> {
    began: Instant,
    value: T,
}

impl<T> Default for SharedReading<T> {
    fn default() -> Self {
        Self { last: Mutex::new(None) }
    }
}

impl<T: Clone> SharedReading<T> {
    /// The answer of a request that began at `not_before` or later; `read` makes one if there is
    /// none. Callers that wait together share one request, so make `T` a `Result` to share a
    /// failure too. After a write of your own, pass a time after that write.
    pub async fn get(&self, not_before: Instant, read: impl Future<Output = T>) -> T {
        let mut last = self.last.lock().await;
        if let Some(reading) = last.as_ref().filter(|reading| reading.began >= not_before) {
            return reading.value.clone();
        }
        let began = Instant::now();
        last.insert(Reading { began, value: read.await }).value.clone()
    }
}
