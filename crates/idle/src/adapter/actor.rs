//! The writes.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1 as core,
    discovery::v1::EndpointSlice,
};
use leadsman_clients::{
    Error,
    kubernetes::{Event, FIELD_MANAGER, Kube, KubeWriter, Object, Query},
};
use leadsman_control::Permit;
use serde_json::json;

use super::{MANAGED_BY, SERVICE_NAME, holdings::own_slices, project, spare_record};
use crate::{Kind, Record, Route, Step, Workload};

/// A workload's status changes often, and each change fails a precondition.
const ATTEMPTS: usize = 5;

/// Makes the writes of plans, of the waker and of a person's commands.
#[derive(Clone, Debug)]
pub struct Actor {
    kube: Kube,
    writer: KubeWriter,
}

/// One thing that [`Actor::wake`] or [`Actor::release`] undid, or could not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Undone {
    /// The workload or Service, as `namespace/name`.
    pub subject: String,
    /// The name of the step.
    pub action: &'static str,
    /// What was to be done, as a sentence.
    pub what: String,
    /// How it went.
    pub result: Result<(), Error>,
}

impl Actor {
    /// An actor that writes for as long as `permit` holds.
    pub fn new(kube: &Kube, permit: Permit) -> Self {
        Self { kube: kube.clone(), writer: KubeWriter::new(kube, permit) }
    }

    /// Makes one write, and records an Event for a sleep or a wake. A conflict means that the plan
    /// was out of date.
    pub async fn apply(&self, step: &Step<'_>, now: Timestamp) -> Result<(), Error> {
        self.write(step, now).await?;
        self.announce(step).await;
        Ok(())
    }

    /// Records a warning Event on a workload. By custom, `reason` is in UpperCamelCase.
    pub async fn warn(&self, workload: &Workload, reason: &str, message: &str) {
        self.writer.notify(notice(workload, reason, message).warning()).await;
    }

    /// Wakes the sleepers with this namespace and name, or all, and takes the waker out of their
    /// Services. It needs no running server. The answer is `None` if no workload has that name, and
    /// empty if none was held.
    pub async fn wake(
        &self,
        only: Option<(&str, &str)>,
        now: Timestamp,
    ) -> Result<Option<Vec<Undone>>, Error> {
        let workloads = self.workloads(only).await?;
        if only.is_some() && workloads.is_empty() {
            return Ok(None);
        }
        self.undo(workloads, only.map(|(namespace, _)| namespace), false, now).await.map(Some)
    }

    /// Wakes every sleeper, and removes every route and annotation of Leadsman's.
    pub async fn release(&self, now: Timestamp) -> Result<Vec<Undone>, Error> {
        self.undo(self.workloads(None).await?, None, true, now).await
    }

    pub(crate) async fn write(&self, step: &Step<'_>, now: Timestamp) -> Result<(), Error> {
        match (step, step.outcome(now)) {
            (_, Some((workload, replicas, record))) => self.set(workload, replicas, record).await,
            (Step::Route { service_uid, route, .. }, _) => self.route(route, service_uid).await,
            (Step::Unroute(route), _) => {
                self.writer
                    .delete::<EndpointSlice>(Some(&route.namespace), &route.name(), &route.version)
                    .await
            }
            _ => Err(Error::Setup("a workload of size zero cannot be put to sleep".to_owned())),
        }
    }

    pub(crate) async fn announce(&self, step: &Step<'_>) {
        match step {
            Step::Sleep(workload) => {
                self.writer.notify(notice(workload, "Slept", &step.to_string())).await
            }
            Step::Wake { workload, .. } => {
                self.writer.notify(notice(workload, "Woken", &step.to_string())).await
            }
            _ => {}
        }
    }

    async fn set(
        &self,
        workload: &Workload,
        replicas: u32,
        record: Option<Record>,
    ) -> Result<(), Error> {
        let spare = record.and_then(spare_record::encode);
        let mut patch = json!({"metadata": {
            "annotations": {Record::ANNOTATION: record.map(|record| record.encode())},
            "labels": {Record::LABEL: spare.is_some().then_some("true"), spare_record::LABEL: spare},
        }});
        if replicas != workload.replicas {
            patch["spec"] = json!({"replicas": replicas});
        }
        let namespace = Some(&*workload.id.namespace);
        let name = &workload.id.name;
        let version = &workload.version;
        match workload.id.kind {
            Kind::Deployment => {
                self.writer.patch::<Deployment>(namespace, name, version, patch).await.map(drop)
            }
            Kind::StatefulSet => {
                self.writer.patch::<StatefulSet>(namespace, name, version, patch).await.map(drop)
            }
        }
    }

    async fn route(&self, route: &Route, service_uid: &str) -> Result<(), Error> {
        let address = route
            .address
            .ok_or_else(|| Error::Setup("a route needs the waker's address".to_owned()))?;
        let ports = route
            .ports
            .iter()
            .map(|(name, port)| json!({"name": name, "port": port, "protocol": "TCP"}));
        let slice = json!({
            "metadata": {
                "namespace": route.namespace, "name": route.name(),
                "labels": {SERVICE_NAME: route.service, MANAGED_BY: FIELD_MANAGER},
                "ownerReferences": [{"apiVersion": "v1", "kind": "Service", "name": route.service, "uid": service_uid}],
            },
            "addressType": if address.is_ipv6() { "IPv6" } else { "IPv4" },
            "endpoints": [{"addresses": [address], "conditions": {"ready": true, "serving": true, "terminating": false}}],
            "ports": ports.collect::<Vec<_>>(),
        });
        if route.version.is_empty() {
            let slice =
                serde_json::from_value(slice).map_err(|error| Error::Setup(error.to_string()))?;
            self.writer.create::<EndpointSlice>(&slice).await.map(drop)
        } else {
            self.writer
                .patch::<EndpointSlice>(
                    Some(&route.namespace),
                    &route.name(),
                    &route.version,
                    slice,
                )
                .await
                .map(drop)
        }
    }

    /// All are listed, not only those with the label, since another tool may have removed that.
    async fn workloads(&self, only: Option<(&str, &str)>) -> Result<Vec<Arc<Workload>>, Error> {
        async fn fetch<K: Object>(
            kube: &Kube,
            only: Option<(&str, &str)>,
        ) -> Result<Vec<K>, Error> {
            match only {
                Some((namespace, name)) => {
                    Ok(kube.get(Some(namespace), name).await?.into_iter().collect())
                }
                None => kube.list(&Query::all()).await,
            }
        }
        let deployments =
            fetch(&self.kube, only).await?.into_iter().filter_map(project::deployment);
        Ok(deployments
            .chain(fetch(&self.kube, only).await?.into_iter().filter_map(project::stateful_set))
            .collect())
    }

    async fn undo(
        &self,
        workloads: Vec<Arc<Workload>>,
        namespace: Option<&str>,
        forget: bool,
        now: Timestamp,
    ) -> Result<Vec<Undone>, Error> {
        let mut all = Vec::new();
        let mut still_held = Vec::new();
        for workload in &workloads {
            let undone = self.undo_one(Arc::clone(workload), forget, now).await;
            still_held
                .extend(undone.as_ref().filter(|undone| undone.result.is_err()).map(|_| workload));
            all.extend(undone);
        }
        let routes = self.kube.list(&own_slices()).await?.into_iter().filter_map(project::route);
        for route in
            routes.filter(|route| namespace.is_none_or(|namespace| route.namespace == namespace))
        {
            if namespace.is_some() || !still_held.is_empty() {
                let service =
                    self.kube.get::<core::Service>(Some(&route.namespace), &route.service).await?;
                let service = service.and_then(project::service);
                let leads_to = |workload: &Arc<Workload>| {
                    *workload.id.namespace == route.namespace
                        && service
                            .as_ref()
                            .is_some_and(|service| service.selects(&workload.pod_labels))
                };
                if still_held.iter().copied().any(leads_to)
                    || (namespace.is_some() && !workloads.iter().any(leads_to))
                {
                    continue;
                }
            }
            let step = Step::Unroute(&route);
            all.push(Undone::of(&step, self.write(&step, now).await));
        }
        Ok(all)
    }

    async fn undo_one(
        &self,
        mut workload: Arc<Workload>,
        forget: bool,
        now: Timestamp,
    ) -> Option<Undone> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let step = match (&workload.record, workload.replicas) {
                (Err(error), _) => {
                    let what = "Restore its size.".to_owned();
                    let result = Err(Error::UnusableState(format!(
                        "{error}; scale it yourself and remove that"
                    )));
                    return Some(Undone {
                        subject: workload.id.to_string(),
                        action: "wake",
                        what,
                        result,
                    });
                }
                (&Ok(Some(Record::Asleep { replicas, .. })), 0) => {
                    Step::Wake { workload: &workload, replicas }
                }
                (Ok(Some(record)), _) if forget || matches!(record, Record::Asleep { .. }) => {
                    Step::Forget(&workload)
                }
                _ => return None,
            };
            let (_, replicas, record) = step.outcome(now)?;
            let result = self.set(&workload, replicas, record.filter(|_| !forget)).await;
            if result.is_ok() {
                self.announce(&step).await;
            }
            if !result.as_ref().is_err_and(Error::is_conflict) || attempts.next().is_none() {
                return Some(Undone::of(&step, result));
            }
            workload = match self.workloads(Some((&workload.id.namespace, &workload.id.name))).await
            {
                Ok(found) => found.into_iter().find(|found| found.id == workload.id)?,
                Err(error) => return Some(Undone::of(&step, Err(error))),
            };
        }
    }
}

impl Undone {
    fn of(step: &Step<'_>, result: Result<(), Error>) -> Self {
        Self { subject: step.subject(), action: step.name(), what: step.to_string(), result }
    }
}

fn notice(Workload { id, uid, .. }: &Workload, reason: &str, message: &str) -> Event {
    match id.kind {
        Kind::Deployment => {
            Event::about::<Deployment>(Some(&id.namespace), &id.name, uid, reason, message)
        }
        Kind::StatefulSet => {
            Event::about::<StatefulSet>(Some(&id.namespace), &id.name, uid, reason, message)
        }
    }
}
