//! An access log that all applications of a rule share.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, Instant},
};

use hyper::Uri;
use jiff::Timestamp;
use leadsman_control::Period;

use super::http::{self, USER_AGENT};
use crate::{
    AccessLog, Activity, App, AppId, Rule,
    adapter::follower::Follower,
    log::{self, Format, Line, Noise, Traffic},
};

/// A busy log may be rotated more than once between reconciles, so it is read this often.
const POLL: Duration = Duration::from_millis(500);
const LONGEST_CATCH_UP: Duration = Duration::from_secs(10);
const LONGEST_DEFAULT_SILENCE: Period = Period::minutes(10);
/// How many heartbeats can be sent before a silent log counts as stalled.
const HEARTBEATS: u64 = 3;

#[derive(Debug)]
pub(super) struct SharedLog {
    reader: Arc<Mutex<Reader>>,
    followed: bool,
    /// Why the last heartbeat got no answer.
    heartbeat_failure: Option<String>,
}

#[derive(Debug)]
struct Reader {
    follower: Follower,
    lines: Seen,
}

#[derive(Debug, Default)]
struct Seen {
    format: Format,
    noise: Noise,
    traffic: Traffic,
    has_requests: bool,
    has_agents: bool,
    /// For each host of an Ingress, the last request that named it and could not be parsed.
    unparsed: HashMap<String, Option<Timestamp>>,
    /// The last such request that named no known host. It counts for every application.
    unparsed_for_all: Option<Timestamp>,
}

impl SharedLog {
    pub(super) fn new(log: &AccessLog, noise: Noise) -> Self {
        let lines = Seen { format: log.format.clone(), noise, ..Seen::default() };
        let reader = Reader { follower: Follower::new(&log.path), lines };
        Self { reader: Arc::new(Mutex::new(reader)), followed: false, heartbeat_failure: None }
    }

    pub(super) fn lacks_agents(&self) -> bool {
        let lines = &lock(&self.reader).lines;
        lines.has_requests && !lines.has_agents
    }

    /// Keeps the hits of `all` from now on, and gives the activity of those that are `due`.
    pub(super) async fn read(
        &mut self,
        log: &AccessLog,
        rule: &Rule,
        all: &[App<'_>],
        due: Vec<&App<'_>>,
    ) -> Result<Vec<(AppId, Activity)>, String> {
        lock(&self.reader).lines.look_for(all);
        let reader = Arc::clone(&self.reader);
        let caught_up = tokio::task::spawn_blocking(move || catch_up(&reader)).await;
        if !std::mem::replace(&mut self.followed, true) {
            tokio::spawn(follow(Arc::downgrade(&self.reader)));
        }
        let limit = log.stalled_after.unwrap_or(rule.idle_after.min(LONGEST_DEFAULT_SILENCE));
        let pause = Period::seconds(limit.as_secs() / HEARTBEATS);
        let is_silent = lock(&self.reader).lines.traffic.stall(pause, Timestamp::now()).is_some();
        if let Some(url) = log.heartbeat_url.as_ref().filter(|_| is_silent) {
            self.heartbeat_failure = heartbeat(url).await.err();
        }
        caught_up
            .map_err(|error| error.to_string())?
            .map_err(|cause| format!("{}: {cause}", log.path.display()))?;

        let lines = &lock(&self.reader).lines;
        let now = Timestamp::now();
        let Some(stall) = lines.traffic.stall(limit, now) else {
            let each = due.iter().map(|app| (app.workload.id.clone(), lines.activity(app, now)));
            return Ok(each.collect());
        };
        Err(match (&log.heartbeat_url, &self.heartbeat_failure) {
            (None, _) => format!("{stall}; if the ingress is only quiet, set `heartbeatUrl`"),
            (_, None) => format!("{stall}, although the ingress answers at `heartbeatUrl`"),
            (_, Some(cause)) => {
                format!("{stall}, and the request to `heartbeatUrl` fails: {cause}")
            }
        })
    }
}

impl Seen {
    fn look_for(&mut self, apps: &[App<'_>]) {
        self.traffic.look_for(apps);
        let hosts = apps.iter().flat_map(|app| &app.backends).map(|backend| &backend.host);
        let kept = |host: &String| (host.clone(), self.unparsed.get(host).copied().flatten());
        self.unparsed = hosts.filter(|host| !host.is_empty()).map(kept).collect();
    }

    fn record(&mut self, line: &str, now: Timestamp) {
        if let Some(mut entry) = self.format.read(line) {
            // Leadsman's own request shows that the log works, and is no use of any application.
            if entry.target.ends_with(USER_AGENT) || entry.agent.as_deref() == Some(USER_AGENT) {
                entry.target = "/healthz".into();
            }
            self.has_requests = true;
            self.has_agents |= entry.agent.is_some();
            self.traffic.record(&entry, &self.noise, now);
        } else if log::unparsed_use(line, &self.noise) == Some(true) && !line.contains(USER_AGENT) {
            let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c));
            match words.find(|word| self.unparsed.contains_key(*word)) {
                Some(host) => drop(self.unparsed.insert(host.to_owned(), Some(now))),
                None => self.unparsed_for_all = Some(now),
            }
        }
    }

    fn activity(&self, app: &App<'_>, now: Timestamp) -> Activity {
        let by_host = app.backends.iter().filter_map(|it| *self.unparsed.get(&it.host)?);
        let unparsed = by_host.max().max(self.unparsed_for_all);
        let unparsed = unparsed.map_or(Period::MAX, |time| Period::between(time, now));
        match self.traffic.activity(app, now) {
            Activity::Quiet(quiet) => Activity::Quiet(quiet.min(unparsed)),
            // No ingress leads to a group's database.
            Activity::Unknown(_) if !app.is_front_end => {
                Activity::Quiet(Period::between(app.awake_since().unwrap_or(now), now))
            }
            unknown => unknown,
        }
    }
}

/// Any status will do. The query marks the line in a log that has no user agents.
async fn heartbeat(url: &str) -> Result<(), String> {
    let uri: Uri = url.parse().map_err(|_| "it is not a URL")?;
    let authority = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80));
    let query = uri.query().map(|query| format!("{query}&")).unwrap_or_default();
    let target = format!("{}?{query}{USER_AGENT}", uri.path());
    http::get(&authority, &target).await.map(drop).map_err(|error| error.to_string())
}

async fn follow(reader: Weak<Mutex<Reader>>) {
    while let Some(reader) = reader.upgrade() {
        // The next reconcile meets the same error, and reports it.
        drop(tokio::task::spawn_blocking(move || catch_up(&reader)).await);
        tokio::time::sleep(POLL).await;
    }
}

fn catch_up(reader: &Mutex<Reader>) -> Result<(), String> {
    let began = Instant::now();
    while began.elapsed() < LONGEST_CATCH_UP {
        let Reader { follower, lines } = &mut *lock(reader);
        let now = Timestamp::now();
        let record = |line: Line<'_>| {
            if let Line::Text(text) = line {
                lines.record(text, now);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Backend, fixtures::*};

    /// The quiet seconds of ada's and bob's applications, 10 s after `line`.
    fn quiet_after(line: &str) -> Vec<u64> {
        let mut snapshot = world(["ada", "bob"]).0.snapshot().clone();
        snapshot.backends.push(Backend::new("ada", "web", "ada.test").into());
        let config = config();
        let apps = snapshot.apps(&config);
        let mut lines = Seen::default();
        lines.look_for(&apps);
        lines.record(&to_ada(0, "/healthz"), at(0));
        lines.record(line, at(90));
        apps.iter().map(|app| lines.activity(app, at(100)).quiet().unwrap().as_secs()).collect()
    }

    fn to_ada(second: u64, path: &str) -> String {
        format!(r#"{{"time": "{}", "path": "{path}", "ServiceName": "ada-web-80"}}"#, at(second))
    }

    #[test]
    fn a_request_that_cannot_be_parsed_counts_for_its_host_or_else_for_all() {
        assert_eq!(quiet_after("ada.test GET /cart 200"), [10, 100]);
        assert_eq!(quiet_after("GET /cart 200"), [10, 10]);
        assert_eq!(quiet_after("configuration reloaded"), [100, 100]);
    }

    #[test]
    fn a_heartbeat_is_no_use() {
        assert_eq!(quiet_after(&to_ada(90, "/?leadsman-probe")), [100, 100]);
        assert_eq!(quiet_after(&to_ada(90, "/")), [10, 100]);
    }
}
