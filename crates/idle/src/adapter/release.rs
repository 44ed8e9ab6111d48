//! Undoing sleeps with no server running: `leadsman wake` and `leadsman release`.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::{NamespaceResourceScope, api::core::v1::Namespace};
use leadsman_clients::{
    Error,
    kubernetes::{Kube, Object, Query},
};
use leadsman_control::Controller;
use leadsman_runtime::Entry;

use super::{
    actor::{ATTEMPTS, Actor},
    labels::own_slices,
    project,
};
use crate::{Action, App, AppId, Config, Kind, Phase, Record, Route, Snapshot, Workload};

const LEFT: &str = "leave";

/// One thing that [`Actor::wake`] or [`Actor::release`] undid, or could not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Undone {
    /// The workload or Service, as `namespace/name`, or a namespace.
    pub subject: String,
    /// The name of the action, or `leave` for sleepers that are left as they are.
    pub action: &'static str,
    /// What was to be done, as a sentence.
    pub what: String,
    /// How it went.
    pub result: Result<(), Error>,
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Wake,
    RemoveEveryTrace,
}

impl Actor {
    /// Wakes the sleepers with this namespace and name and their groups, or all of this install's,
    /// and takes the waker out of their Services. It needs no running server. The answer is `None`
    /// if no workload has that name, and empty if none was asleep.
    pub async fn wake(
        &self,
        only: Option<(&str, &str)>,
        now: Timestamp,
    ) -> Result<Option<Vec<Undone>>, Error> {
        let Some((namespace, name)) = only else {
            return self.undo_all(Goal::Wake, now).await.map(Some);
        };
        let snapshot = self.list(Some(namespace)).await?;
        let no_rules = Config::default();
        let apps = snapshot.apps(self.config.as_ref().unwrap_or(&no_rules));
        let groups = apps.chunk_by(App::is_grouped_with);
        let named = groups.filter(|group| group.iter().any(|app| *app.workload.id.name == *name));
        let chosen: Vec<_> = named.flatten().collect();
        if chosen.is_empty() {
            return Ok(None);
        }
        let mut all = self.undo(chosen, Goal::Wake, now).await;
        if self.config.is_none() && !all.is_empty() {
            let neighbours = apps.iter().filter(|app| *app.workload.id.name != *name);
            all.extend(Undone::neighbours(namespace, neighbours.filter(is_asleep).count()));
        }
        Ok(Some(all))
    }

    /// Wakes every sleeper of this install, and removes its routes, annotations and labels.
    pub async fn release(&self, now: Timestamp) -> Result<Vec<Undone>, Error> {
        self.undo_all(Goal::RemoveEveryTrace, now).await
    }

    async fn undo_all(&self, goal: Goal, now: Timestamp) -> Result<Vec<Undone>, Error> {
        let snapshot = self.list(None).await?;
        let no_rules = Config::default();
        let apps = snapshot.apps(self.config.as_ref().unwrap_or(&no_rules));
        // With no rules to go by, a sleeper that names no install is better woken than stranded.
        let (own, others): (Vec<_>, Vec<_>) = apps.iter().partition(|app| {
            app.belongs_to(self.install.as_deref())
                || (self.config.is_none() && app.install().is_none())
        });
        let mut all = self.undo(own, goal, now).await;

        let in_use: std::collections::HashSet<_> = apps
            .iter()
            .flat_map(|app| &app.routes)
            .map(|it| (&it.namespace, &it.service))
            .collect();
        for route in &snapshot.routes {
            let is_own = self.install.is_none() || route.install.is_none();
            if (is_own || route.install == self.install)
                && !in_use.contains(&(&route.namespace, &route.service))
            {
                all.push(self.unroute(route, now).await);
            }
        }
        let mut elsewhere = BTreeMap::new();
        for install in others.iter().copied().filter(is_asleep).filter_map(App::install) {
            *elsewhere.entry(install).or_insert(0) += 1;
        }
        all.extend(elsewhere.into_iter().map(|(install, count)| Undone::elsewhere(install, count)));
        let is_unclaimed = |app: &&App<'_>| {
            app.install().is_none() && !matches!(app.phase(), Phase::Running | Phase::Waking { .. })
        };
        let unclaimed = others.into_iter().filter(is_unclaimed);
        all.extend(unclaimed.filter(|app| app.phase() != Phase::Stopped).map(Undone::left));
        Ok(all)
    }

    /// StatefulSets go first, but nothing waits for them to be ready.
    async fn undo(&self, mut apps: Vec<&App<'_>>, goal: Goal, now: Timestamp) -> Vec<Undone> {
        apps.sort_by_key(|app| (app.workload.id.kind != Kind::StatefulSet, app.workload.id.kind));
        let mut all = Vec::new();
        let mut routes: Vec<&Route> = Vec::new();
        let mut needed: Vec<&Route> = Vec::new();
        for app in apps {
            let undone = self.undo_one(app, goal, now).await;
            let has_failed = undone.as_ref().is_some_and(|undone| undone.result.is_err());
            if has_failed { &mut needed } else { &mut routes }.extend(&app.routes);
            all.extend(undone);
        }
        routes.sort_by_key(|route| (&route.namespace, &route.service));
        routes.dedup();
        for route in routes.into_iter().filter(|route| !needed.contains(route)) {
            all.push(self.unroute(route, now).await);
        }
        all
    }

    async fn unroute(&self, route: &Route, now: Timestamp) -> Undone {
        let step = Action::Unroute(route);
        Undone::of(&step, self.write(&step, now).await)
    }

    async fn undo_one(&self, app: &App<'_>, goal: Goal, now: Timestamp) -> Option<Undone> {
        let forgets = goal == Goal::RemoveEveryTrace;
        let mut workload = Arc::new(app.workload.clone());
        let mut attempts = 1..ATTEMPTS;
        loop {
            let step = match (&workload.record, workload.replicas) {
                (Err(error), _) => return Some(Undone::unreadable(&workload.id, error)),
                (&Ok(Some(Record::Asleep { replicas, .. })), 0) => {
                    Action::Wake { workload: &workload, replicas }
                }
                (Ok(Some(record)), _) if forgets || matches!(record, Record::Asleep { .. }) => {
                    Action::Forget(&workload)
                }
                _ if forgets && workload.size_is_managed && app.rule.is_some() => {
                    let step = Action::ReleaseField(&workload);
                    return Some(Undone::of(&step, self.write(&step, now).await));
                }
                _ => return None,
            };
            let (_, replicas, record) = step.outcome(now)?;
            match self.set(&workload, replicas, record.filter(|_| !forgets)).await {
                Ok(()) if matches!(step, Action::Forget(_)) => {
                    let released = self.write(&Action::ReleaseField(&workload), now).await;
                    return Some(Undone::of(&step, released));
                }
                Ok(()) => return Some(Undone::of(&step, self.follow_up(&step).await)),
                Err(error) if error.is_conflict() && attempts.next().is_some() => {}
                Err(error) => return Some(Undone::of(&step, Err(error))),
            }
            workload = match self.get(&workload.id).await {
                Ok(found) => found?,
                Err(error) => return Some(Undone::of(&step, Err(error))),
            };
        }
    }

    async fn get(&self, id: &AppId) -> Result<Option<Arc<Workload>>, Error> {
        let kube = &self.kube;
        let namespace = Some(&*id.namespace);
        Ok(match id.kind {
            Kind::Deployment => kube.get(namespace, &id.name).await?.and_then(project::deployment),
            Kind::StatefulSet => {
                kube.get(namespace, &id.name).await?.and_then(project::stateful_set)
            }
            Kind::CronJob => kube.get(namespace, &id.name).await?.and_then(project::cron_job),
        })
    }

    /// All workloads are listed, since another tool may have removed a sleeper's label.
    async fn list(&self, namespace: Option<&str>) -> Result<Snapshot, Error> {
        async fn all<K: Object<Scope = NamespaceResourceScope>, T>(
            kube: &Kube,
            namespace: Option<&str>,
            keep: fn(K) -> Option<T>,
        ) -> Result<Vec<T>, Error> {
            let query = namespace.map_or_else(Query::all, Query::within);
            Ok(kube.list(&query).await?.into_iter().filter_map(keep).collect())
        }
        let kube = &self.kube;
        let mut snapshot = Snapshot {
            workloads: all(kube, namespace, project::deployment).await?,
            services: all(kube, namespace, project::service).await?,
            cron_jobs: match all(kube, namespace, project::cron_job).await {
                // An account that may not list CronJobs has suspended none.
                Err(error) if error.status() == Some(403) => Vec::new(),
                listed => listed?,
            },
            ..Snapshot::default()
        };
        snapshot.workloads.extend(all(kube, namespace, project::stateful_set).await?);
        snapshot
            .routes
            .extend(kube.list(&own_slices()).await?.into_iter().filter_map(project::route));
        if self.config.as_ref().is_some_and(|config| !config.rules.is_empty()) {
            let listed = kube.list::<Namespace>(&Query::all()).await?.into_iter();
            snapshot.namespaces.extend(listed.filter_map(|Namespace { metadata, .. }| {
                Some((metadata.name?, Arc::new(metadata.labels.unwrap_or_default())))
            }));
        }
        Ok(snapshot)
    }
}

fn is_asleep(app: &&App<'_>) -> bool {
    matches!(app.phase(), Phase::Asleep { .. })
}

impl Undone {
    /// As a line of the history.
    pub fn into_entry(self, now: Timestamp) -> Entry {
        let entry = match self.action {
            LEFT => Entry::decision(now, self.subject, "no-rule", self.what),
            action => Entry::action(now, self.subject, action, self.what),
        };
        self.result.err().into_iter().fold(entry, Entry::failed).by(Controller::Idle.into())
    }

    fn of(step: &Action<'_>, result: Result<(), Error>) -> Self {
        Self { subject: step.subject(), action: step.name(), what: step.to_string(), result }
    }

    fn unreadable(id: &AppId, error: &crate::UnreadableRecord) -> Self {
        let advice = format!("{error}; scale it yourself and remove the annotation");
        Self {
            subject: id.to_string(),
            action: "wake",
            what: "Restore its size.".to_owned(),
            result: Err(Error::UnusableState(advice)),
        }
    }

    fn elsewhere(install: &str, count: usize) -> Self {
        let what = format!(
            "Sleepers of the Leadsman with this state namespace: {count}. `leadsman wake --all \
             --state-namespace {install}` wakes them."
        );
        Self { subject: install.to_owned(), action: LEFT, what, result: Ok(()) }
    }

    fn neighbours(namespace: &str, count: usize) -> Option<Self> {
        let what = format!(
            "Other sleepers in this namespace: {count}. If they are of its group, run this again \
             with --config, or wake each."
        );
        let subject = namespace.to_owned();
        (count > 0).then_some(Self { subject, action: LEFT, what, result: Ok(()) })
    }

    fn left(app: &App<'_>) -> Self {
        let id = &app.workload.id;
        let what = format!(
            "An earlier release put it to sleep and no rule here selects it, so it may be another \
             install's. `leadsman wake {id}` wakes it."
        );
        Self { subject: id.to_string(), action: LEFT, what, result: Ok(()) }
    }
}
