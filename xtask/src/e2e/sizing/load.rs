//! Searches and writes that cost real CPU.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::harness::{Search, Traffic};

const CLIENTS: u64 = 24;

/// Indexes `documents` of 200 random words each.
pub(super) fn write(search: &Search, index: &str, documents: usize, seed: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut letter = |at: usize| if at.is_multiple_of(25) { ' ' } else { rng.lowercase() };
    let document = |_| {
        let text: String = (0..5000).map(&mut letter).collect();
        format!("{{\"index\":{{}}}}\n{}\n", json!({"text": text}))
    };
    let request = search.request("POST", &format!("/{index}/_bulk?filter_path=errors"));
    let request = request.header("content-type", "application/x-ndjson").timeout(300);
    let reply = request.body((0..documents).map(document).collect::<String>()).send()?;
    ensure!(reply.ok()?.json()?["errors"] == false, "a document was refused");
    Ok(())
}

/// Creates an index with `documents` in it.
pub(super) fn stock(search: &Search, index: &str, settings: Value, documents: usize) -> Result<()> {
    let mappings = json!({"properties": {"text": {"type": "text"}}});
    search.put(&format!("/{index}"), &json!({"settings": settings, "mappings": mappings}))?;
    search.wait_for_green()?;
    if documents > 0 {
        write(search, index, documents, 0)?;
    }
    search.request("POST", &format!("/{index}/_refresh")).timeout(300).send()?.ok().map(drop)
}

/// Writes a batch of `documents`, and pauses, until dropped.
pub(super) fn writer(search: &Search, index: &str, documents: usize, pause: Duration) -> Traffic {
    let search = search.clone();
    let index = index.to_owned();
    Traffic::start(pause, move |batch| write(&search, &index, documents, batch))
}

/// A query that reads every term, and that no cache answers.
pub(super) fn query() -> Value {
    let pattern = format!("*{}*{}*", fastrand::lowercase(), fastrand::u32(..));
    json!({"query": {"wildcard": {"text": pattern}}, "size": 1})
}

/// Customers who search at random times, at a rate that does not depend on the answers.
pub(super) struct Customers {
    /// In searches every 1,000 seconds.
    rate: Arc<AtomicU64>,
    latencies: Arc<Mutex<Vec<Duration>>>,
    clients: Vec<Traffic>,
}

impl Customers {
    pub fn start(search: &Search, index: &str, a_second: f64) -> Self {
        let mut customers =
            Self { rate: Arc::default(), latencies: Arc::default(), clients: Vec::new() };
        customers.set_rate(a_second);
        for seed in 0..CLIENTS {
            let search = search.clone();
            let path = format!("/{index}/_search");
            let rate = Arc::clone(&customers.rate);
            let latencies = Arc::clone(&customers.latencies);
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut due = Instant::now();
            customers.clients.push(Traffic::start(Duration::ZERO, move |_| {
                let mean = 1000.0 * CLIENTS as f64 / rate.load(Ordering::Relaxed) as f64;
                // A client that has fallen behind does not catch up for ever.
                due = due.max(Instant::now() - Duration::from_secs(2));
                due += Duration::from_secs_f64(mean * 2.0 * rng.f64());
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
                let began = Instant::now();
                let shards = search.post(&path, &query())?["_shards"].take();
                ensure!(shards["failed"] == 0, "{shards}");
                latencies.lock().expect("no panic under the lock").push(began.elapsed());
                Ok(())
            }));
        }
        customers
    }

    pub fn set_rate(&self, a_second: f64) {
        self.rate.store((1000.0 * a_second).max(1.0) as u64, Ordering::Relaxed);
    }

    /// Those since the last call, in rising order.
    pub fn take_latencies(&self) -> Vec<Duration> {
        let mut all = std::mem::take(&mut *self.latencies.lock().expect("no panic under the lock"));
        all.sort_unstable();
        all
    }

    /// Fails if any search did.
    pub fn stop(self) -> Result<u64> {
        self.clients.into_iter().map(|client| client.stop().all_succeeded()).sum()
    }
}
