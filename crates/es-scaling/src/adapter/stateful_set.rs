//! Watching a StatefulSet, its pods and volume claims, and the autoscalers that may aim at it.

use k8s_openapi::api::{
    apps::v1 as apps,
    autoscaling::v2::HorizontalPodAutoscaler,
    core::v1::{self as core, PersistentVolumeClaim},
};
use leadsman_clients::{
    Error,
    kubernetes::{Cache, FIELD_MANAGER, Kube, Query, timestamp},
};

use super::cpu::Request;
use crate::snapshot::{Owner, Pod, StatefulSet};

/// A StatefulSet with more replicas is refused.
const MOST_REPLICAS: u32 = 100_000;

/// The watches behind one data set. Dropping it ends them.
#[derive(Debug)]
pub struct StatefulSetWatch {
    kube: Kube,
    namespace: String,
    set: Cache<Declared>,
    pods: Cache<(String, Pod, Option<Request>)>,
    claims: Cache<String>,
    autoscalers: Cache<String>,
}

#[derive(Clone, Debug)]
struct Declared {
    set: StatefulSet,
    selector: String,
    claim_templates: Vec<String>,
}

impl StatefulSetWatch {
    /// Begins to watch `namespace/name`.
    pub fn start(kube: &Kube, stateful_set: &str) -> Self {
        let (namespace, name) = super::split(stateful_set);
        let pod_names = StatefulSet::new(name, 0);
        let infix = format!("-{name}-");
        let target = name.to_owned();
        let keep_pod = move |pod: core::Pod| {
            let name =
                pod.metadata.name.clone().filter(|name| pod_names.position(name).is_some())?;
            Some((name, read_pod(&pod), Request::of(&pod)))
        };
        let keep_claim = move |claim: PersistentVolumeClaim| {
            claim.metadata.name.filter(|name| name.contains(&infix))
        };
        let keep_autoscaler = move |autoscaler: HorizontalPodAutoscaler| {
            let aim = autoscaler.spec?.scale_target_ref;
            autoscaler.metadata.name.filter(|_| aim.kind == "StatefulSet" && aim.name == target)
        };
        Self {
            set: kube
                .watch(Query::within(namespace).fields(format!("metadata.name={name}")), |set| {
                    Some(declared(set))
                }),
            pods: kube.watch(Query::within(namespace), keep_pod),
            claims: kube.watch(Query::within(namespace), keep_claim),
            autoscalers: kube.watch(Query::within(namespace), keep_autoscaler),
            kube: kube.clone(),
            namespace: namespace.to_owned(),
        }
    }

    /// The StatefulSet, if it exists, with no CPU figures yet.
    pub async fn read(&self) -> Result<Option<StatefulSet>, Error> {
        let (set, pods, claims, autoscalers) = futures::join!(
            self.set.values(),
            self.pods.values(),
            self.claims.values(),
            self.autoscalers.values()
        );
        let Some(Declared { mut set, claim_templates, .. }) = set?.pop() else { return Ok(None) };
        if set.replicas > MOST_REPLICAS {
            return Err(Error::BadReply(format!(
                "{} has more than the limit of {MOST_REPLICAS} replicas",
                set.name
            )));
        }
        set.pods = pods?.into_iter().map(|(name, pod, _)| (name, pod)).collect();
        set.owner = match (set.owner, autoscalers.map(|mut names| names.pop())) {
            (Owner::Nobody, Ok(Some(name))) => {
                Owner::Other(format!("HorizontalPodAutoscaler {name}"))
            }
            (Owner::Nobody, Err(error)) => Owner::Unknown(error.to_string()),
            (owner, _) => owner,
        };
        let is_left_behind = |claim: &String| {
            let mut pods = claim_templates
                .iter()
                .filter_map(|template| claim.strip_prefix(template)?.strip_prefix('-'));
            pods.any(|pod| {
                set.position(pod).is_some_and(|at| at >= set.replicas)
                    && !set.pods.contains_key(pod)
            })
        };
        // Claims are only reported on, so they may be out of sight.
        set.leftover_volumes =
            claims.unwrap_or_default().into_iter().filter(is_left_behind).collect();
        Ok(Some(set))
    }

    /// Asks the metrics API for the CPU use of the pods of `set`.
    pub async fn add_cpu(&self, set: &mut StatefulSet) -> Result<(), Error> {
        let selector = self
            .set
            .read(|sets| sets.values().map(|set| set.selector.as_str()).collect::<String>())?;
        let all = self.kube.pod_metrics(Some(&self.namespace), &selector).await?;
        self.pods.read(|requests| {
            for metrics in all {
                let request = requests.get(&(self.namespace.clone(), metrics.name().to_owned()));
                if let (Some(pod), Some((.., Some(request)))) =
                    (set.pods.get_mut(metrics.name()), request)
                {
                    pod.cpu = request.share(&metrics);
                }
            }
        })
    }
}

fn declared(object: apps::StatefulSet) -> Declared {
    let meta = object.metadata;
    let spec = object.spec.unwrap_or_default();
    let controller =
        meta.owner_references.into_iter().flatten().find(|owner| owner.controller == Some(true));
    // A write through `scale`, as by `kubectl scale`, declares nothing that would be applied again.
    let managers = meta.managed_fields.into_iter().flatten().filter(|entry| {
        entry.subresource.as_deref().is_none_or(str::is_empty)
            && entry
                .fields_v1
                .as_ref()
                .is_some_and(|fields| fields.0["f:spec"].get("f:replicas").is_some())
    });
    let set = StatefulSet {
        uid: meta.uid.unwrap_or_default(),
        revision: meta.resource_version.unwrap_or_default(),
        generation: meta.generation.unwrap_or_default(),
        first_ordinal: spec
            .ordinals
            .and_then(|ordinals| ordinals.start)
            .unwrap_or(0)
            .unsigned_abs(),
        owner: controller
            .map_or(Owner::Nobody, |owner| Owner::Other(format!("{} {}", owner.kind, owner.name))),
        replicas_managers: managers
            .filter_map(|entry| entry.manager)
            .filter(|name| name != FIELD_MANAGER)
            .collect(),
        ..StatefulSet::new(meta.name.unwrap_or_default(), spec.replicas.unwrap_or(1).unsigned_abs())
    };
    let labels = spec
        .selector
        .match_labels
        .into_iter()
        .flatten()
        .map(|(key, value)| format!("{key}={value}"));
    let templates =
        spec.volume_claim_templates.into_iter().flatten().filter_map(|claim| claim.metadata.name);
    Declared {
        set,
        selector: labels.collect::<Vec<_>>().join(","),
        claim_templates: templates.collect(),
    }
}

fn read_pod(pod: &core::Pod) -> Pod {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let ready =
        conditions.find(|condition| condition.type_ == "Ready" && condition.status == "True");
    let since = ready.and_then(|ready| ready.last_transition_time.as_ref()).map(timestamp);
    Pod {
        scheduled: pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some()),
        ready_since: since.filter(|_| pod.metadata.deletion_timestamp.is_none()),
        cpu: None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_operator_and_other_managers_of_replicas_are_seen() {
        let replicas = json!({"f:spec": {"f:replicas": {}}});
        let metadata = json!({
            "name": "data",
            "ownerReferences": [
                {"apiVersion": "v1", "kind": "ConfigMap", "name": "release", "uid": "1"},
                {"apiVersion": "v1", "kind": "Elasticsearch", "name": "search", "uid": "2", "controller": true},
            ],
            "managedFields": [
                {"manager": "helm", "fieldsV1": replicas},
                {"manager": "leadsman", "fieldsV1": replicas},
                {"manager": "kubectl", "fieldsV1": replicas, "subresource": "scale"},
                {"manager": "flux", "fieldsV1": {"f:spec": {"f:template": {}}}},
            ],
        });
        let set = declared(serde_json::from_value(json!({"metadata": metadata})).unwrap()).set;
        assert_eq!(
            (set.owner, set.replicas_managers),
            (Owner::Other("Elasticsearch search".into()), vec!["helm".into()])
        );
    }
}
