//! An access log that all applications of a rule share.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use leadsman_control::Period;

use super::Follower;
use crate::{
    AccessLog, Activity, App, AppId, Rule,
    log::{Format, Line, Noise, Traffic},
};

/// A busy log may be rotated more than once between looks, so it is read this often.
const POLL: Duration = Duration::from_millis(500);
const LONGEST_CATCH_UP: Duration = Duration::from_secs(10);
const LONGEST_DEFAULT_SILENCE: Period = Period::minutes(10);

#[derive(Debug)]
pub(super) struct SharedLog {
    reader: Arc<Mutex<Reader>>,
    followed: bool,
}

#[derive(Debug)]
struct Reader {
    follower: Follower,
    format: Format,
    noise: Noise,
    traffic: Traffic,
}

impl SharedLog {
    pub(super) fn new(log: &AccessLog, noise: Noise) -> Self {
        let follower = Follower::new(&log.path);
        let format = log.format.clone();
        Self {
            reader: Arc::new(Mutex::new(Reader {
                follower,
                format,
                noise,
                traffic: Traffic::default(),
            })),
            followed: false,
        }
    }

    /// Keeps the hits of `all` from now on, and gives the activity of those that are `due`.
    pub(super) async fn read(
        &mut self,
        log: &AccessLog,
        rule: &Rule,
        all: &[App<'_>],
        due: &[&App<'_>],
    ) -> Result<Vec<(AppId, Activity)>, String> {
        lock(&self.reader).traffic.look_for(all);
        let reader = Arc::clone(&self.reader);
        let caught_up = tokio::task::spawn_blocking(move || catch_up(&reader)).await;
        if !std::mem::replace(&mut self.followed, true) {
            tokio::spawn(follow(Arc::downgrade(&self.reader)));
        }
        caught_up
            .map_err(|error| error.to_string())?
            .map_err(|cause| format!("{}: {cause}", log.path.display()))?;

        let reader = lock(&self.reader);
        let now = Timestamp::now();
        match reader
            .traffic
            .stall(log.stalled_after.unwrap_or(rule.idle_after.min(LONGEST_DEFAULT_SILENCE)), now)
        {
            Some(stall) => Err(stall),
            None => Ok(due
                .iter()
                .map(|app| (app.workload.id.clone(), reader.traffic.activity(app, now)))
                .collect()),
        }
    }
}

async fn follow(reader: Weak<Mutex<Reader>>) {
    while let Some(reader) = reader.upgrade() {
        // The next look meets the same error, and reports it.
        drop(tokio::task::spawn_blocking(move || catch_up(&reader)).await);
        tokio::time::sleep(POLL).await;
    }
}

fn catch_up(reader: &Mutex<Reader>) -> Result<(), String> {
    let began = Instant::now();
    while began.elapsed() < LONGEST_CATCH_UP {
        let (Reader { follower, format, noise, traffic }, now) =
            (&mut *lock(reader), Timestamp::now());
        let record = |line: Line<'_>| {
            if let Line::Text(text) = line
                && let Some(entry) = format.read(text)
            {
                traffic.record(&entry, noise, now);
            }
        };
        if !follower.poll(record).map_err(|error| error.to_string())? {
            return Ok(());
        }
    }
    Err("it has not been read to its end yet".to_owned())
}

fn lock(reader: &Mutex<Reader>) -> MutexGuard<'_, Reader> {
    reader.lock().unwrap_or_else(PoisonError::into_inner)
}
