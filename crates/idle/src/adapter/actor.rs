//! The writes.

use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    batch::v1::CronJob,
    discovery::v1::EndpointSlice,
};
use leadsman_clients::{
    Error,
    kubernetes::{Event, FIELD_MANAGER, Kube, KubeWriter, Object},
};
use leadsman_control::Permit;
use serde_json::{Value, json};

use super::{
    labels::{self, MANAGED_BY, SERVICE_NAME},
    project,
};
use crate::{Action, AppId, Config, Kind, Record, Route, Workload};

/// A workload's status changes often, and each change fails a precondition.
pub(super) const ATTEMPTS: usize = 8;

/// Makes the writes of plans, of the waker and of a person's commands.
#[derive(Clone, Debug)]
pub struct Actor {
    pub(super) kube: Kube,
    writer: KubeWriter,
    pub(super) install: Option<String>,
    pub(super) config: Option<Config>,
}

impl Actor {
    /// An actor that writes for as long as `permit` holds.
    pub fn new(kube: &Kube, permit: Permit) -> Self {
        let writer = KubeWriter::new(kube, permit);
        Self { kube: kube.clone(), writer, install: None, config: None }
    }

    /// The same, for the install with this state namespace. It names the install on what it writes,
    /// and undoes nothing that names another.
    #[must_use]
    pub fn for_install(self, state_namespace: &str) -> Self {
        Self { install: Some(state_namespace.to_owned()), ..self }
    }

    /// The same, knowing the rules. They tell it the groups, and which of the first release's
    /// sleepers are its install's.
    #[must_use]
    pub fn with_config(self, config: &Config) -> Self {
        Self { config: Some(config.clone()), ..self }
    }

    /// Makes one change, and records an Event for a sleep or a wake. A conflict means that the plan
    /// was out of date.
    pub async fn apply(&self, step: &Action<'_>, now: Timestamp) -> Result<(), Error> {
        self.write(step, now).await?;
        // A later plan releases the field if this fails.
        drop(self.follow_up(step).await);
        Ok(())
    }

    /// Records a warning Event on a workload. By custom, `reason` is in UpperCamelCase.
    pub async fn warn(&self, workload: &Workload, reason: &str, message: &str) {
        self.writer.notify(event(workload, reason, message).warning()).await;
    }

    pub(super) async fn write(&self, step: &Action<'_>, now: Timestamp) -> Result<(), Error> {
        match (step, step.outcome(now)) {
            (_, Some((workload, replicas, record))) => self.set(workload, replicas, record).await,
            (Action::Adopt(workload), _) => {
                self.set(workload, workload.replicas, workload.record.clone().ok().flatten()).await
            }
            (Action::ReleaseField(workload), _) => self.release_field(&workload.id).await,
            (Action::Route { service_uid, route, .. }, _) => self.route(route, service_uid).await,
            (Action::Unroute(route), _) => {
                self.writer
                    .delete::<EndpointSlice>(Some(&route.namespace), &route.name(), &route.version)
                    .await
            }
            _ => Err(Error::Setup("a workload of size zero cannot be put to sleep".to_owned())),
        }
    }

    /// What follows a change of size, and need not delay a request that waits.
    pub(super) async fn follow_up(&self, step: &Action<'_>) -> Result<(), Error> {
        let (workload, reason) = match step {
            Action::Sleep(workload) => (workload, "Slept"),
            Action::Wake { workload, .. } => (workload, "Woken"),
            _ => return Ok(()),
        };
        self.writer.notify(event(workload, reason, &step.to_string())).await;
        self.release_field(&workload.id).await
    }

    pub(super) async fn set(
        &self,
        workload: &Workload,
        replicas: u32,
        record: Option<Record>,
    ) -> Result<(), Error> {
        let spare = record.and_then(labels::encode);
        let install = self.install.as_ref().or(workload.install.as_ref());
        let mut patch = json!({"metadata": {
            "annotations": {Record::ANNOTATION: record.map(|record| record.encode())},
            "labels": {
                Record::LABEL: spare.is_some().then_some("true"),
                Record::INSTALL_LABEL: install.filter(|_| record.is_some()),
                labels::TEMPLATE: spare.is_some().then(|| format!("{:016x}", workload.template)),
                labels::SPARE_RECORD: spare,
            },
        }});
        match workload.id.kind {
            _ if replicas == workload.replicas => {}
            Kind::CronJob => patch["spec"] = json!({"suspend": replicas == 0}),
            _ => patch["spec"] = json!({"replicas": replicas}),
        }
        let id = &workload.id;
        match id.kind {
            Kind::Deployment => self.patch::<Deployment>(id, &workload.version, patch).await,
            Kind::StatefulSet => self.patch::<StatefulSet>(id, &workload.version, patch).await,
            Kind::CronJob => self.patch::<CronJob>(id, &workload.version, patch).await,
        }
    }

    /// Whoever changes a field becomes its manager, and the next server-side apply of another value
    /// then fails with a conflict. The API server lets go of that only in a write of its own.
    async fn release_field(&self, id: &AppId) -> Result<(), Error> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let result = match id.kind {
                Kind::Deployment => self.release_field_of::<Deployment>(id).await,
                Kind::StatefulSet => self.release_field_of::<StatefulSet>(id).await,
                Kind::CronJob => self.release_field_of::<CronJob>(id).await,
            };
            if !result.as_ref().is_err_and(Error::is_conflict) || attempts.next().is_none() {
                return result;
            }
        }
    }

    async fn release_field_of<K: Object>(&self, id: &AppId) -> Result<(), Error> {
        let Some(object) = self.kube.get::<K>(Some(&id.namespace), &id.name).await? else {
            return Ok(());
        };
        let mut managers = object.meta().managed_fields.clone().unwrap_or_default();
        let own = managers.iter_mut().find(|entry| project::manages_size(entry, id.kind));
        let Some(Value::Object(fields)) = own.and_then(|it| Some(&mut it.fields_v1.as_mut()?.0))
        else {
            return Ok(());
        };
        // The size is all that Leadsman ever sets there.
        fields.remove("f:spec");
        let version = object.meta().resource_version.as_deref().unwrap_or_default();
        self.patch::<K>(id, version, json!({"metadata": {"managedFields": managers}})).await
    }

    async fn patch<K: Object>(&self, id: &AppId, version: &str, patch: Value) -> Result<(), Error> {
        self.writer.patch::<K>(Some(&id.namespace), &id.name, version, patch).await.map(drop)
    }

    async fn route(&self, route: &Route, service_uid: &str) -> Result<(), Error> {
        let address = route
            .address
            .ok_or_else(|| Error::Setup("a route needs the waker's address".to_owned()))?;
        let ports = route
            .ports
            .iter()
            .map(|(name, port)| json!({"name": name, "port": port, "protocol": "TCP"}));
        let owner = json!({
            "apiVersion": "v1", "kind": "Service", "name": route.service, "uid": service_uid,
        });
        let conditions = json!({"ready": true, "serving": true, "terminating": false});
        let mut slice = json!({
            "metadata": {
                "namespace": route.namespace, "name": route.name(),
                "labels": {SERVICE_NAME: route.service, MANAGED_BY: FIELD_MANAGER},
                "ownerReferences": [owner],
            },
            "addressType": if address.is_ipv6() { "IPv6" } else { "IPv4" },
            "endpoints": [{"addresses": [address], "conditions": conditions}],
            "ports": ports.collect::<Vec<_>>(),
        });
        if let Some(install) = &route.install {
            slice["metadata"]["labels"][Record::INSTALL_LABEL] = install.as_str().into();
        }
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
}

fn event(Workload { id, uid, .. }: &Workload, reason: &str, message: &str) -> Event {
    let about = match id.kind {
        Kind::Deployment => Event::about::<Deployment>,
        Kind::StatefulSet => Event::about::<StatefulSet>,
        Kind::CronJob => Event::about::<CronJob>,
    };
    about(Some(&id.namespace), &id.name, uid, reason, message)
}
