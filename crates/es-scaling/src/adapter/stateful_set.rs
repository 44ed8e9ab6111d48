//! Watching a StatefulSet, its pods and volume claims, and the autoscalers that may aim at it.

use k8s_openapi::api::{
    apps::v1 as apps,
    autoscaling::v2::{HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec},
    core::v1::{self as core, PersistentVolumeClaim},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use leadsman_clients::{
    Error,
    kubernetes::{Cache, FIELD_MANAGER, Kube, Query, optional, timestamp},
};

use super::{MOST_REPLICAS, cpu::Request, operator::Operator};
use crate::snapshot::{Owner, Pod, StatefulSet};

/// The watches on one StatefulSet. Dropping it ends them.
#[derive(Debug)]
pub struct StatefulSetWatch {
    kube: Kube,
    namespace: String,
    name: String,
    set: Cache<Declared>,
    pods: Cache<(String, Pod, Option<Request>)>,
    claims: Cache<String>,
    autoscalers: Cache<String>,
}

#[derive(Clone, Debug)]
struct Declared {
    set: StatefulSet,
    owner: Option<OwnerReference>,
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
            let aim = optional::<HorizontalPodAutoscalerSpec>(autoscaler.spec)?.scale_target_ref;
            // es-operator's resource has its StatefulSet's name, and can be an autoscaler's target.
            let is_scalable = ["StatefulSet", "ElasticsearchDataSet"].contains(&aim.kind.as_str());
            autoscaler.metadata.name.filter(|_| is_scalable && aim.name == target)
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
            name: name.to_owned(),
        }
    }

    /// The StatefulSet, if it exists, with no CPU figures yet.
    pub async fn read(&self) -> Result<Option<StatefulSet>, Error> {
        Ok(self.read_with_owner().await?.map(|(set, _)| set))
    }

    pub(super) fn namespace(&self) -> &str {
        &self.namespace
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The HorizontalPodAutoscaler that sizes it, if any.
    pub(super) async fn autoscaler(&self) -> Owner {
        match self.autoscalers.values().await.map(|mut names| names.pop()) {
            Ok(Some(name)) => Owner::Other(format!("HorizontalPodAutoscaler {name}")),
            Ok(None) => Owner::Nobody,
            Err(error) => Owner::Unknown(error.to_string()),
        }
    }

    pub(super) async fn read_with_owner(
        &self,
    ) -> Result<Option<(StatefulSet, Option<OwnerReference>)>, Error> {
        let (set, pods, claims, autoscaler) = futures::join!(
            self.set.values(),
            self.pods.values(),
            self.claims.values(),
            self.autoscaler()
        );
        let Some(Declared { mut set, owner, claim_templates, .. }) = set?.pop() else {
            return Ok(None);
        };
        if set.replicas > MOST_REPLICAS {
            return Err(Error::BadReply(format!(
                "{} has more than the limit of {MOST_REPLICAS} replicas",
                set.name
            )));
        }
        set.pods = pods?.into_iter().map(|(name, pod, _)| (name, pod)).collect();
        if set.owner == Owner::Nobody {
            set.owner = autoscaler;
        }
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
        Ok(Some((set, owner)))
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
    let spec: apps::StatefulSetSpec = optional(object.spec).unwrap_or_default();
    // es-operator does not mark its reference as the controller's.
    let sizes = |it: &OwnerReference| it.controller == Some(true) || Operator::of(it).is_some();
    let owner = meta.owner_references.into_iter().flatten().find(sizes);
    // A write through `scale`, as by `kubectl scale`, declares nothing that would be applied again.
    let mut managers = meta.managed_fields.unwrap_or_default();
    managers.retain(|entry| {
        entry.subresource.as_deref().is_none_or(str::is_empty)
            && entry.manager.as_deref() != Some(FIELD_MANAGER)
            && owner.is_none()
    });
    managers.sort_by_key(|entry| entry.time.as_ref().map(timestamp));
    let times =
        managers.iter().filter_map(|it| Some((it.manager.clone()?, timestamp(it.time.as_ref()?))));
    let declaring = managers.iter().filter(|entry| {
        entry.fields_v1.as_ref().is_some_and(|it| it.0["f:spec"].get("f:replicas").is_some())
    });
    // Under `OnDelete` or a partition, old pods stay for good unless an operator replaces them.
    let strategy = spec.update_strategy.unwrap_or_default();
    let partition = strategy.rolling_update.and_then(|it| it.partition).unwrap_or(0);
    let rolls =
        owner.is_some() || (strategy.type_.as_deref() != Some("OnDelete") && partition == 0);
    let status = object.status.unwrap_or_default();
    let has_old_pods = status.update_revision != status.current_revision
        && status.updated_replicas.unwrap_or(0) < status.replicas;
    let set = StatefulSet {
        uid: meta.uid.unwrap_or_default(),
        revision: meta.resource_version.unwrap_or_default(),
        generation: meta.generation.unwrap_or_default(),
        first_ordinal: spec
            .ordinals
            .and_then(|ordinals| ordinals.start)
            .unwrap_or(0)
            .unsigned_abs(),
        owner: owner
            .as_ref()
            .map_or(Owner::Nobody, |owner| Owner::Other(format!("{} {}", owner.kind, owner.name))),
        replicas_managers: declaring.filter_map(|entry| entry.manager.clone()).collect(),
        manager_times: times.collect(),
        is_updating: rolls && has_old_pods,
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
        owner,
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

    fn read(object: serde_json::Value) -> StatefulSet {
        declared(serde_json::from_value(object).unwrap()).set
    }

    #[test]
    fn a_controller_or_an_operator_owns_it_and_no_other_reference_does() {
        let owner = |api_version, kind, controller: Option<bool>| {
            let reference = json!({
                "apiVersion": api_version, "kind": kind, "name": "a", "uid": "1",
                "controller": controller,
            });
            read(json!({"metadata": {"ownerReferences": [reference]}})).owner
        };
        assert_eq!(owner("v1", "ConfigMap", None), Owner::Nobody);
        assert_eq!(owner("example.com/v1", "Search", Some(true)), Owner::Other("Search a".into()));
        assert_eq!(
            owner("zalando.org/v1", "ElasticsearchDataSet", None),
            Owner::Other("ElasticsearchDataSet a".into())
        );
    }

    #[test]
    fn other_managers_of_replicas_are_seen() {
        let replicas = json!({"f:spec": {"f:replicas": {}}});
        let managers = json!([
            {"manager": "helm", "fieldsV1": replicas},
            {"manager": "leadsman", "fieldsV1": replicas},
            {"manager": "kubectl", "fieldsV1": replicas, "subresource": "scale"},
            {"manager": "flux", "fieldsV1": {"f:spec": {"f:template": {}}}},
        ]);
        let set = read(json!({"metadata": {"managedFields": managers}}));
        assert_eq!(set.replicas_managers, ["helm"]);
    }

    #[test]
    fn old_pods_are_a_rolling_update_only_if_something_replaces_them() {
        let is_updating = |strategy, updated| {
            let status = json!({
                "replicas": 3, "updatedReplicas": updated,
                "currentRevision": "a", "updateRevision": "b",
            });
            read(json!({"spec": {"updateStrategy": {"type": strategy}}, "status": status}))
                .is_updating
        };
        assert!(is_updating("RollingUpdate", 2));
        assert!(!is_updating("RollingUpdate", 3) && !is_updating("OnDelete", 2));
    }
}
