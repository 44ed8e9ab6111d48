use k8s_openapi::{
    api::{
        apps::v1::{Deployment, DeploymentSpec, StatefulSet, StatefulSetSpec},
        autoscaling::v2::{HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec},
        policy::v1::PodDisruptionBudget,
    },
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use leadsman_clients::kubernetes::optional;
use serde_json::json;

use super::selectors::label_query;
use crate::{
    mark::SURGE_KEY,
    snapshot::{DisruptionBudget, PodQuery, Workload, WorkloadId},
};

#[derive(Clone, Debug)]
pub(in crate::adapter) struct Autoscaler {
    pub name: String,
    pub target: WorkloadId,
}

pub(in crate::adapter) fn deployment(deployment: Deployment) -> Option<Workload> {
    let spec: DeploymentSpec = optional(deployment.spec)?;
    let recreates = spec.strategy.is_some_and(|it| it.type_.as_deref() == Some("Recreate"));
    Some(Workload { recreates, ..workload("Deployment", deployment.metadata, spec.replicas)? })
}

pub(in crate::adapter) fn stateful_set(set: StatefulSet) -> Option<Workload> {
    let spec: StatefulSetSpec = optional(set.spec)?;
    workload("StatefulSet", set.metadata, spec.replicas)
}

fn workload(kind: &str, meta: ObjectMeta, replicas: Option<i32>) -> Option<Workload> {
    let owner = meta.owner_references.iter().flatten().find(|it| it.controller == Some(true));
    Some(Workload {
        sized_by: owner.map(|owner| format!("{} {}", owner.kind, owner.name)),
        id: WorkloadId::new(kind, meta.namespace?, meta.name?),
        resource_version: meta.resource_version.unwrap_or_default(),
        replicas: replicas.unwrap_or(1).unsigned_abs(),
        recreates: false,
        surge_mark: meta.annotations.and_then(|mut all| all.remove(SURGE_KEY)),
    })
}

pub(in crate::adapter) fn autoscaler(autoscaler: HorizontalPodAutoscaler) -> Option<Autoscaler> {
    let target = optional::<HorizontalPodAutoscalerSpec>(autoscaler.spec)?.scale_target_ref;
    let meta = autoscaler.metadata;
    Some(Autoscaler {
        name: format!("HorizontalPodAutoscaler {}", meta.name?),
        target: WorkloadId::new(target.kind, meta.namespace?, target.name),
    })
}

pub(in crate::adapter) fn budget(budget: PodDisruptionBudget) -> Option<DisruptionBudget> {
    let namespace = budget.metadata.namespace?;
    let spec = budget.spec?;
    let status = json!(budget.status);
    let count = |key: &str| status[key].as_u64().unwrap_or(0);
    let desired = count("desiredHealthy");
    let frees_unready = spec.unhealthy_pod_eviction_policy.as_deref() == Some("AlwaysAllow")
        || (desired > 0 && count("currentHealthy") >= desired);
    Some(DisruptionBudget {
        name: format!("{namespace}/{}", budget.metadata.name?),
        pods: PodQuery::new(namespace, label_query(spec.selector?)),
        disruptions_allowed: count("disruptionsAllowed").try_into().unwrap_or(0),
        never_allows: count("expectedPods") > 0 && desired >= count("expectedPods"),
        allows_one_of_two: match (spec.min_available, spec.max_unavailable) {
            (Some(least), _) => of_two(&least).is_some_and(|pods| pods < 2),
            (_, Some(most)) => of_two(&most).is_some_and(|pods| pods > 0),
            _ => false,
        },
        holds_unready_pods: !frees_unready,
    })
}

/// Kubernetes rounds both kinds of percentage up.
fn of_two(amount: &IntOrString) -> Option<u32> {
    match amount {
        IntOrString::Int(pods) => u32::try_from(*pods).ok(),
        IntOrString::String(text) => {
            Some(text.strip_suffix('%')?.parse::<u32>().ok()?.div_ceil(50))
        }
    }
}
