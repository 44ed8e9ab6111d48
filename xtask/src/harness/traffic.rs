//! Steady requests in the background, counted.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::http;

/// Repeats something on a thread until dropped.
pub(super) struct Repeater {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Repeater {
    pub(super) fn start(pause: Duration, mut work: impl FnMut() + Send + 'static) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            work();
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                work();
            }
        });
        Self { stop, thread: Some(thread) }
    }
}

impl Drop for Repeater {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        self.thread.take().map(JoinHandle::join);
    }
}

/// What became of the requests.
#[derive(Clone, Debug, Default)]
pub struct TrafficCount {
    /// How many succeeded.
    pub succeeded: u64,
    /// Why each of the others failed.
    pub failures: Vec<String>,
}

impl TrafficCount {
    /// Fails unless there were requests and all succeeded; gives their number.
    pub fn all_succeeded(&self) -> Result<u64> {
        let Self { succeeded, failures } = self;
        ensure!(
            failures.is_empty(),
            "{} requests failed and {succeeded} did not; first: {}",
            failures.len(),
            failures[0]
        );
        ensure!(*succeeded > 0, "no request was made");
        Ok(*succeeded)
    }
}

/// A client that makes one request after another.
pub struct Traffic {
    count: Arc<Mutex<TrafficCount>>,
    repeater: Repeater,
}

impl Traffic {
    /// GETs a URL ten times a second. Anything but a 2xx within 20 seconds is a failure.
    pub fn get(url: &str) -> Self {
        let url = url.to_owned();
        Self::start(Duration::from_millis(100), move |_| {
            http::request("GET", &url).timeout(20).send()?.ok().map(drop)
        })
    }

    /// Calls `request` with 0, 1, 2 and so on, pausing between calls.
    pub fn start(
        pause: Duration,
        mut request: impl FnMut(u64) -> Result<()> + Send + 'static,
    ) -> Self {
        let count = Arc::new(Mutex::new(TrafficCount::default()));
        let shared = Arc::clone(&count);
        let mut next = 0;
        let repeater = Repeater::start(pause, move || {
            let result = request(next);
            next += 1;
            let mut count = shared.lock().expect("no panic under the lock");
            match result {
                Ok(()) => count.succeeded += 1,
                Err(error) => count.failures.push(format!("{}: {error:#}", jiff::Timestamp::now())),
            }
        });
        Self { count, repeater }
    }

    /// The count so far.
    pub fn count(&self) -> TrafficCount {
        self.count.lock().expect("no panic under the lock").clone()
    }

    /// Lets the request under way finish, and gives the final count.
    pub fn stop(self) -> TrafficCount {
        drop(self.repeater);
        self.count.lock().expect("no panic under the lock").clone()
    }
}
