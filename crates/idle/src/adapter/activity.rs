//! One rule's source of activity, and its latest readings.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use futures::StreamExt;
use leadsman_clients::{Error, prometheus::PrometheusClient};
use leadsman_control::Period;

use super::{scrape, shared_log::SharedLog};
use crate::{Activity, ActivitySource, App, AppId, PromQl, Rule};

const SCRAPES_AT_ONCE: usize = 128;
/// Pods that do not answer must not hold up a look. Those left over go first in the next.
const SCRAPING_TIME: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Source {
    rule: Rule,
    log: Option<SharedLog>,
    readings: HashMap<AppId, (Instant, Activity)>,
    failure: Option<String>,
}

impl Source {
    pub(super) fn of(rule: &Rule) -> Self {
        Self { rule: rule.clone(), log: None, readings: HashMap::new(), failure: None }
    }

    pub(super) fn serves(&self, rule: &Rule) -> bool {
        self.rule.activity == rule.activity
            && (&self.rule.ignore_paths, &self.rule.ignore_agents)
                == (&rule.ignore_paths, &rule.ignore_agents)
    }

    pub(super) fn activity(&self) -> impl Iterator<Item = (AppId, Activity)> {
        self.readings.iter().map(|(app, (_, activity))| (app.clone(), activity.clone()))
    }

    pub(super) fn health(&self) -> Result<(), String> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub(super) async fn refresh(&mut self, rule: &Rule, apps: &[App<'_>], reuse: Duration) {
        let mut earlier = std::mem::take(&mut self.readings);
        let mut due = Vec::new();
        for app in apps.iter().filter(|app| app.workload.replicas > 0 && app.is_ready()) {
            let id = &app.workload.id;
            let reading = earlier.remove(&app.workload.id);
            let looks_idle = reading
                .as_ref()
                .is_some_and(|(_, activity)| activity.quiet() > Some(rule.idle_after));
            let about_to_sleep = looks_idle && (!app.routes.is_empty() || !app.needs_routes());
            match reading {
                Some(reading) if reading.0.elapsed() < reuse && !about_to_sleep => {
                    self.readings.insert(id.clone(), reading);
                }
                reading => due.push((!about_to_sleep, reading.map(|(taken, _)| taken), app)),
            }
        }
        due.sort_by_key(|&(can_wait, taken, _)| (can_wait, taken));
        let due: Vec<_> = due.into_iter().map(|(.., app)| app).collect();

        let began = Instant::now();
        let read = match &rule.activity {
            ActivitySource::AccessLog(log) => {
                self.log
                    .get_or_insert_with(|| SharedLog::new(log, rule.noise()))
                    .read(log, rule, apps, &due)
                    .await
            }
            // A failure stands until the source has been asked again.
            _ if due.is_empty() && !self.readings.is_empty() => return,
            ActivitySource::Scrape(gauge) => scrape_all(gauge.port, &due).await,
            ActivitySource::Prometheus(query) => {
                ask(query, &due).await.map_err(|error| format!("Prometheus: {error}"))
            }
        };
        self.failure = read.as_ref().err().cloned();
        let unknown = |cause: String| {
            due.iter()
                .map(|app| (app.workload.id.clone(), Activity::Unknown(cause.clone())))
                .collect()
        };
        self.readings.extend(
            read.unwrap_or_else(unknown)
                .into_iter()
                .map(|(app, activity)| (app, (began, activity))),
        );
        if matches!(rule.activity, ActivitySource::Scrape(_)) && self.failure.is_none() {
            self.failure = self.failure_of_all();
        }
    }

    /// One pod that cannot be scraped is its application's matter. If none can, the source is down.
    fn failure_of_all(&self) -> Option<String> {
        let causes = self.readings.iter().map(|(app, (_, activity))| match activity {
            Activity::Unknown(cause) => Some((app, cause)),
            Activity::Quiet(_) => None,
        });
        let (app, cause) = causes.collect::<Option<Vec<_>>>()?.into_iter().min()?;
        Some(format!("no application can be scraped; for {app}, {cause}"))
    }
}

async fn scrape_all(port: u16, apps: &[&App<'_>]) -> Result<Vec<(AppId, Activity)>, String> {
    let scrapes: Vec<_> = apps.iter().map(|app| scrape::activity(app, port)).collect();
    let results = futures::stream::iter(scrapes).buffer_unordered(SCRAPES_AT_ONCE);
    Ok(results.take_until(tokio::time::sleep(SCRAPING_TIME)).collect().await)
}

async fn ask(
    PromQl { uri, query }: &PromQl,
    apps: &[&App<'_>],
) -> Result<Vec<(AppId, Activity)>, Error> {
    let uri = uri.parse().map_err(|_| Error::Setup("its `uri` is not a URL".to_owned()))?;
    let result = PrometheusClient::new(uri)?.instant(query).await?;
    let mut by_service: HashMap<(&str, &str), Vec<f64>> = HashMap::new();
    for series in &result {
        if let (Some(namespace), Some(service)) =
            (series.labels.get("namespace"), series.labels.get("service"))
        {
            by_service
                .entry((namespace, service))
                .or_default()
                .extend(series.points.last().map(|(_, value)| *value));
        }
    }
    let of = |app: &App<'_>| {
        let values = app
            .services
            .iter()
            .filter_map(|service| by_service.get(&(&*service.namespace, &*service.name)));
        match values.flatten().map(|seconds| period(*seconds)).min() {
            Some(Some(quiet)) => Activity::Quiet(quiet),
            Some(None) => Activity::Unknown("the query's value for it is not a number".to_owned()),
            None => Activity::Unknown(
                "the query has no series with its `namespace` and `service`".to_owned(),
            ),
        }
    };
    Ok(apps.iter().map(|app| (app.workload.id.clone(), of(app))).collect())
}

/// A negative number, which clocks that differ can give, counts as zero.
pub(super) fn period(seconds: f64) -> Option<Period> {
    (!seconds.is_nan()).then(|| Period::seconds(seconds as u64))
}
