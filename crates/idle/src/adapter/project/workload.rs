//! Deployments, StatefulSets, CronJobs and their autoscalers.

use std::sync::Arc;

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, DeploymentSpec, StatefulSet, StatefulSetSpec},
        autoscaling::v2::{HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec},
        batch::v1::{CronJob, CronJobSpec},
        core::v1 as core,
    },
    apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta},
};
use leadsman_clients::kubernetes::{FIELD_MANAGER, optional};
use leadsman_control::quantity;

use super::{
    annotations::{self, OPT_IN},
    meta::{annotation, label},
};
use crate::{
    AppId, KeepAwake, Kind, Record, Requests, UnreadableRecord, Workload, adapter::labels,
};

/// What an autoscaler scales.
#[derive(Clone, Debug)]
pub(crate) struct Autoscaled {
    pub(crate) app: AppId,
    /// Something scales it at zero too, and would undo a sleep or a wake.
    pub(crate) from_zero: bool,
}

pub(crate) fn deployment(Deployment { metadata, spec, .. }: Deployment) -> Option<Arc<Workload>> {
    let spec: DeploymentSpec = optional(spec)?;
    workload(Kind::Deployment, metadata, spec.replicas, spec.template).map(Arc::new)
}

pub(crate) fn stateful_set(
    StatefulSet { metadata, spec, .. }: StatefulSet,
) -> Option<Arc<Workload>> {
    let spec: StatefulSetSpec = optional(spec)?;
    let when_scaled =
        spec.persistent_volume_claim_retention_policy.and_then(|policy| policy.when_scaled);
    let has_volumes = spec.volume_claim_templates.is_some_and(|claims| !claims.is_empty());
    let loses_volumes = has_volumes && when_scaled.as_deref() == Some("Delete");
    Some(Arc::new(Workload {
        loses_volumes,
        ..workload(Kind::StatefulSet, metadata, spec.replicas, spec.template)?
    }))
}

fn workload(
    kind: Kind,
    meta: ObjectMeta,
    replicas: Option<i32>,
    template: core::PodTemplateSpec,
) -> Option<Workload> {
    meta.deletion_timestamp.is_none().then_some(())?;
    let opted_in = [annotation(&meta, OPT_IN), label(&meta, OPT_IN)].contains(&Some("enabled"));
    let owner = meta.owner_references.iter().flatten().find(|it| it.controller == Some(true));
    let mut managers = meta.managed_fields.iter().flatten();
    Some(Workload {
        record: record(&meta),
        keep_awake: annotation(&meta, KeepAwake::ANNOTATION)
            .map(KeepAwake::decode)
            .unwrap_or_default(),
        install: label(&meta, Record::INSTALL_LABEL).map(str::to_owned),
        idle_after: annotations::idle_after(&meta),
        operator: owner.filter(|_| !opted_in).map(|it| format!("{} {}", it.kind, it.name)),
        template: hash(&template),
        template_at_sleep: label(&meta, labels::TEMPLATE)
            .and_then(|text| u64::from_str_radix(text, 16).ok()),
        size_is_managed: managers.any(|entry| manages_size(entry, kind)),
        has_active_job: false,
        annotation_problems: annotations::of_workload(&meta, template.metadata.as_ref()),
        id: AppId::new(&meta.namespace?, kind, &meta.name?),
        uid: meta.uid?,
        version: meta.resource_version?,
        labels: meta.labels.unwrap_or_default(),
        pod_labels: template.metadata.and_then(|meta| meta.labels).unwrap_or_default(),
        replicas: replicas.unwrap_or(1).try_into().ok()?,
        requests: template.spec.as_ref().map(requests).unwrap_or_default(),
        loses_volumes: false,
    })
}

/// Its pod template is left out: no Service leads to it, and a change of it wakes nothing.
pub(crate) fn cron_job(CronJob { metadata, spec, status }: CronJob) -> Option<Arc<Workload>> {
    let spec: CronJobSpec = optional(spec)?;
    let size = i32::from(spec.suspend != Some(true));
    Some(Arc::new(Workload {
        has_active_job: status.and_then(|it| it.active).is_some_and(|jobs| !jobs.is_empty()),
        ..workload(Kind::CronJob, metadata, Some(size), Default::default())?
    }))
}

pub(crate) fn manages_size(entry: &ManagedFieldsEntry, kind: Kind) -> bool {
    let field = if kind == Kind::CronJob { "f:suspend" } else { "f:replicas" };
    entry.manager.as_deref() == Some(FIELD_MANAGER)
        && entry.fields_v1.as_ref().is_some_and(|it| it.0["f:spec"].get(field).is_some())
}

/// FNV-1a. It is stored, so it must not change with Rust's version as the standard hasher may.
fn hash(template: &core::PodTemplateSpec) -> u64 {
    let bytes = serde_json::to_vec(template).unwrap_or_default();
    let add = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, add)
}

/// An undone rollout brings back an old revision's annotation, or none.
fn record(meta: &ObjectMeta) -> Result<Option<Record>, UnreadableRecord> {
    let annotated = annotation(meta, Record::ANNOTATION).map(Record::decode).transpose()?;
    let spare = label(meta, labels::SPARE_RECORD).and_then(labels::decode);
    Ok(match (annotated, spare) {
        (Some(Record::Asleep { since, .. }), Some(Record::Asleep { since: slept, .. }))
            if since >= slept =>
        {
            annotated
        }
        _ => spare.or(annotated),
    })
}

/// As the scheduler counts them: containers and sidecars together, or the largest init container if
/// that is more.
fn requests(pod: &core::PodSpec) -> Requests {
    let total = |resource: &str, read: fn(&str) -> Result<u64, _>| {
        let of = |resources: &Option<core::ResourceRequirements>| {
            let resources = resources.as_ref()?;
            // A limit stands in for a missing request.
            let given = [&resources.requests, &resources.limits]
                .into_iter()
                .find_map(|all| all.as_ref()?.get(resource));
            read(&given?.0).ok()
        };
        let inits = pod.init_containers.iter().flatten();
        let (sidecars, inits): (Vec<_>, Vec<_>) =
            inits.partition(|init| init.restart_policy.as_deref() == Some("Always"));
        let running = pod.containers.iter().chain(sidecars).filter_map(|one| of(&one.resources));
        let largest_init = inits.iter().filter_map(|one| of(&one.resources)).max().unwrap_or(0);
        of(&pod.resources).unwrap_or_else(|| running.fold(0, u64::saturating_add).max(largest_init))
    };
    Requests::new(total("cpu", quantity::millicores), total("memory", quantity::units))
}

pub(crate) fn autoscaled(
    HorizontalPodAutoscaler { metadata, spec, .. }: HorizontalPodAutoscaler,
) -> Option<Autoscaled> {
    let spec: HorizontalPodAutoscalerSpec = optional(spec)?;
    let kind = match spec.scale_target_ref.kind.as_str() {
        "Deployment" => Kind::Deployment,
        "StatefulSet" => Kind::StatefulSet,
        _ => return None,
    };
    let is_kedas = metadata.owner_references.iter().flatten().any(|it| it.kind == "ScaledObject")
        || label(&metadata, "scaledobject.keda.sh/name").is_some()
        || label(&metadata, "app.kubernetes.io/managed-by") == Some("keda-operator");
    Some(Autoscaled {
        app: AppId::new(&metadata.namespace?, kind, &spec.scale_target_ref.name),
        from_zero: is_kedas || spec.min_replicas == Some(0),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn requests_count_as_the_scheduler_counts_them() {
        let spec = json!({
            "containers": [{"name": "a", "resources": {
                "requests": {"cpu": "100m"}, "limits": {"cpu": "1", "memory": "1Gi"}}}],
            "initContainers": [
                {"name": "sidecar", "restartPolicy": "Always",
                 "resources": {"requests": {"cpu": "50m"}}},
                {"name": "init", "resources": {"requests": {"cpu": "120m", "memory": "2Gi"}}},
            ],
        });
        assert_eq!(requests(&from_value(spec).unwrap()), Requests::new(150, 2 << 30));
    }

    #[test]
    fn an_operators_workload_must_opt_in_and_kedas_autoscaler_is_told_apart() {
        let meta = |kind: &str, annotations| {
            let owner = json!({"apiVersion": "x/v1", "kind": kind, "name": "main", "uid": "1",
                               "controller": true});
            json!({"namespace": "a", "name": "b", "uid": "2", "resourceVersion": "3",
                   "ownerReferences": [owner], "annotations": annotations})
        };
        let operator = |annotations| {
            let meta = from_value(meta("Grafana", annotations)).unwrap();
            workload(Kind::Deployment, meta, None, Default::default()).unwrap().operator
        };
        assert_eq!(operator(json!({})).as_deref(), Some("Grafana main"));
        assert_eq!(operator(json!({"leadsman/idle": "enabled"})), None);

        let spec = json!({"maxReplicas": 3, "scaleTargetRef": {"kind": "Deployment", "name": "b"}});
        for (owner, from_zero) in [("ScaledObject", true), ("Grafana", false)] {
            let object = from_value(json!({"metadata": meta(owner, json!({})), "spec": spec}));
            assert_eq!(autoscaled(object.unwrap()).unwrap().from_zero, from_zero);
        }
    }

    #[test]
    fn the_saved_size_outlasts_an_undone_rollout() {
        let read = |annotation: Option<&str>| {
            let annotations = annotation.map(|text| json!({"leadsman/sleep": text}));
            let meta = json!({"labels": {"leadsman/sleep-v1": "3-since-1772356500"},
                              "annotations": annotations});
            record(&from_value(meta).unwrap())
        };
        let saved = Record::Asleep {
            replicas: 3.try_into().unwrap(),
            since: "2026-03-01T09:15:00Z".parse().unwrap(),
        };
        for brought_back in [
            None,
            Some(r#"{"version":1,"state":"woken","since":"2026-02-01T00:00:00Z"}"#),
            Some(r#"{"version":1,"state":"asleep","replicas":9,"since":"2026-02-01T00:00:00Z"}"#),
        ] {
            assert_eq!(read(brought_back), Ok(Some(saved)));
        }
        assert!(read(Some(r#"{"version":2}"#)).is_err());
    }
}
