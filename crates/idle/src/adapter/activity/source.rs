//! One rule's source of activity, and its latest readings.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use futures::StreamExt;

use super::{pod_log::PodLogs, prometheus, scrape, shared_log::SharedLog};
use crate::{Activity, ActivitySource, App, AppId, Rule, Warning, adapter::cluster::Cluster};

const SCRAPES_AT_ONCE: usize = 128;
/// Pods that do not answer must not hold up a reconcile. Those left over go first in the next.
const READING_TIME: Duration = Duration::from_secs(10);
/// Each reading of a log is a request to the API server, so there are only this many in
/// `idleAfter`, and one more just before a sleep.
const LOG_READINGS: u32 = 10;
const LONGEST_BETWEEN_LOG_READINGS: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub(crate) struct Source {
    rule: Rule,
    log: Option<SharedLog>,
    pod_logs: PodLogs,
    readings: HashMap<AppId, Reading>,
    failure: Option<String>,
}

#[derive(Debug)]
struct Reading {
    /// `None` if there was no time left to take it.
    taken: Option<Instant>,
    activity: Activity,
}

/// An application whose reading is due, and its group.
type Due<'a> = (&'a App<'a>, &'a [App<'a>]);

impl Source {
    pub(crate) fn of(rule: &Rule) -> Self {
        Self {
            rule: rule.clone(),
            log: None,
            pod_logs: PodLogs::default(),
            readings: HashMap::new(),
            failure: None,
        }
    }

    pub(crate) fn serves(&self, rule: &Rule) -> bool {
        self.rule.activity == rule.activity
            && self.rule.ignore_paths == rule.ignore_paths
            && self.rule.ignore_agents == rule.ignore_agents
    }

    pub(crate) fn activity(&self) -> impl Iterator<Item = (AppId, Activity)> {
        self.readings.iter().map(|(app, reading)| (app.clone(), reading.activity.clone()))
    }

    pub(crate) fn health(&self) -> Result<(), String> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn warning(&self) -> Option<Warning> {
        let explanation = match &self.log {
            Some(log) => log.lacks_agents().then(|| {
                "The access log has no user agents, so probes and monitors count as use. Have the \
                 ingress log the User-Agent header."
                    .to_owned()
            })?,
            None => format!(
                "The log of {} has no user agents, so probes and monitors count as use. Log the \
                 User-Agent header, or give them a path that is in ignorePaths.",
                self.pod_logs.without_agents()?
            ),
        };
        Some(Warning::of_rule(&self.rule.name, "no-user-agent", &explanation))
    }

    pub(crate) async fn refresh(
        &mut self,
        cluster: &Cluster,
        rule: &Rule,
        apps: &[App<'_>],
        reuse: Duration,
    ) {
        let due = self.take_due(rule, apps, reuse);
        let taken = Some(Instant::now());
        let read = match &rule.activity {
            ActivitySource::None => return,
            ActivitySource::AccessLog(log) => {
                let shared = self.log.get_or_insert_with(|| SharedLog::new(log, rule.noise()));
                shared.read(log, rule, apps, due.iter().map(|(app, _)| *app).collect()).await
            }
            // A failure stands until the source has been asked again.
            _ if due.is_empty() && !self.readings.is_empty() => return,
            ActivitySource::PodLog(log) => {
                Ok(self.pod_logs.read(cluster, log, rule, apps, &due, READING_TIME).await)
            }
            ActivitySource::Scrape(gauge) => Ok(scrape_all(gauge.port, &due).await),
            ActivitySource::Prometheus(query) => {
                prometheus::ask(query, &due).await.map_err(|error| format!("Prometheus: {error}"))
            }
        };
        self.failure = read.as_ref().err().cloned();
        let unknown = |cause: String| {
            let ids = due.iter().map(|(app, _)| app.workload.id.clone());
            ids.map(|id| (id, Activity::Unknown(cause.clone()))).collect()
        };
        for (app, activity) in read.unwrap_or_else(unknown) {
            self.readings.insert(app, Reading { taken, activity });
        }
        // The planner expects a reading only of a front end, and must not pass over the others.
        for (app, _) in due.iter().filter(|(app, _)| !app.is_front_end) {
            self.readings.entry(app.workload.id.clone()).or_insert_with(|| Reading {
                taken: None,
                activity: Activity::Unknown("its source has not been read yet".to_owned()),
            });
        }
        match rule.activity {
            ActivitySource::Scrape(_) => self.failure = self.failure_of_all(),
            ActivitySource::PodLog(_) => self.failure = self.pod_logs.failure(),
            _ => {}
        }
    }

    /// Keeps the readings that may be used again, and gives the rest, most urgent first.
    fn take_due<'a>(&mut self, rule: &Rule, apps: &'a [App<'a>], reuse: Duration) -> Vec<Due<'a>> {
        let mut earlier = std::mem::take(&mut self.readings);
        let mut due = Vec::new();
        for group in apps.chunk_by(App::is_grouped_with) {
            let limit = group[0].idle_after;
            let reuse = match rule.activity {
                ActivitySource::PodLog(_) => {
                    reuse.max((limit.duration() / LOG_READINGS).min(LONGEST_BETWEEN_LOG_READINGS))
                }
                _ => reuse,
            };
            let quiet = |app: &App<'_>| earlier.get(&app.workload.id)?.activity.quiet();
            let about_to_sleep = group.iter().filter_map(quiet).min() > Some(limit)
                && group.iter().any(|app| !app.routes.is_empty() || !app.needs_routes());
            for app in group.iter().filter(|app| is_measured(rule, app)) {
                let id = &app.workload.id;
                let reading = earlier.remove(id);
                let taken = reading.as_ref().and_then(|reading| reading.taken);
                let is_fresh = taken.is_some_and(|taken| taken.elapsed() < reuse);
                match reading.filter(|_| is_fresh && !about_to_sleep) {
                    Some(reading) => drop(self.readings.insert(id.clone(), reading)),
                    None => due.push(((!about_to_sleep, taken), (app, group))),
                }
            }
        }
        due.sort_by_key(|(urgency, _)| *urgency);
        due.into_iter().map(|(_, due)| due).collect()
    }

    /// One pod that cannot be scraped affects only its application. If none can, the source is
    /// down.
    fn failure_of_all(&self) -> Option<String> {
        let causes = self.readings.iter().map(|(app, reading)| match &reading.activity {
            Activity::Unknown(cause) => Some((app, cause)),
            Activity::Quiet(_) => None,
        });
        let (app, cause) = causes.collect::<Option<Vec<_>>>()?.into_iter().min()?;
        Some(format!("no application can be scraped; for {app}, {cause}"))
    }
}

/// A group's workers get no requests, and its databases have no `leadsman hits`.
fn is_measured(rule: &Rule, app: &App<'_>) -> bool {
    let can_get_requests = match rule.activity {
        ActivitySource::Scrape(_) => app.is_front_end,
        _ => app.is_front_end || !app.services.is_empty(),
    };
    can_get_requests && app.workload.replicas > 0 && app.is_ready()
}

async fn scrape_all(port: u16, due: &[Due<'_>]) -> Vec<(AppId, Activity)> {
    let scrapes: Vec<_> = due.iter().map(|(app, _)| scrape::activity(app, port)).collect();
    let results = futures::stream::iter(scrapes).buffer_unordered(SCRAPES_AT_ONCE);
    results.take_until(tokio::time::sleep(READING_TIME)).collect().await
}
