//! Finding a StatefulSet's count in the resource of ECK, the OpenSearch operator or es-operator.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use leadsman_clients::{Error, kubernetes::Kube, path_segment};
use serde_json::Value;

use super::MOST_REPLICAS;
use crate::snapshot::{OperatorCount, Owner};

/// ECK's autoscaling before `ElasticsearchAutoscaler` was a resource of its own.
const AUTOSCALING_ANNOTATION: &str = "elasticsearch.alpha.elastic.co/autoscaling-spec";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Eck,
    OpenSearch,
    /// es-operator.
    Zalando,
}

/// The resources that one reconcile has read. Groups that share one see the same generation of it.
pub(super) struct Resources<'a> {
    kube: &'a Kube,
    read: HashMap<String, Result<Value, Error>>,
}

impl Operator {
    pub fn of(owner: &OwnerReference) -> Option<Self> {
        let (group, _version) = owner.api_version.split_once('/')?;
        match (group, owner.kind.as_str()) {
            ("elasticsearch.k8s.elastic.co", "Elasticsearch") => Some(Self::Eck),
            ("opensearch.org" | "opensearch.opster.io", "OpenSearchCluster") => {
                Some(Self::OpenSearch)
            }
            ("zalando.org", "ElasticsearchDataSet") => Some(Self::Zalando),
            _ => None,
        }
    }

    fn plural(self) -> &'static str {
        match self {
            Self::Eck => "elasticsearches",
            Self::OpenSearch => "opensearchclusters",
            Self::Zalando => "elasticsearchdatasets",
        }
    }

    /// Where the count of the StatefulSet `set` is in the resource `name`.
    fn pointer(self, resource: &Value, name: &str, set: &str) -> Option<String> {
        let (list, key, infix, count) = match self {
            Self::Eck => ("nodeSets", "name", "-es-", "count"),
            Self::OpenSearch => ("nodePools", "component", "-", "replicas"),
            Self::Zalando => return (set == name).then(|| "/spec/replicas".to_owned()),
        };
        let entry = set.strip_prefix(name)?.strip_prefix(infix)?;
        let position = resource["spec"][list].as_array()?.iter().position(|it| it[key] == entry)?;
        Some(format!("/spec/{list}/{position}/{count}"))
    }

    fn scales_by_itself(self, resource: &Value) -> bool {
        match self {
            Self::Eck => resource["metadata"]["annotations"].get(AUTOSCALING_ANNOTATION).is_some(),
            Self::OpenSearch => false,
            Self::Zalando => resource["spec"]["scaling"]["enabled"] == true,
        }
    }

    fn drains(self, resource: &Value) -> bool {
        match self {
            Self::Eck => true,
            Self::OpenSearch => resource["spec"]["confMgmt"]["smartScaler"] == true,
            Self::Zalando => resource["spec"]["skipDraining"] != true,
        }
    }
}

impl<'a> Resources<'a> {
    pub fn new(kube: &'a Kube) -> Self {
        Self { kube, read: HashMap::new() }
    }

    /// What sizes the StatefulSet `set`, which `owner` owns. It fails if the API server does not
    /// answer.
    pub async fn count_of(
        &mut self,
        set: &str,
        namespace: &str,
        owner: &OwnerReference,
    ) -> Result<Owner, Error> {
        let label = format!("{} {}", owner.kind, owner.name);
        let Some(operator) = Operator::of(owner) else {
            return Ok(Owner::UnusableOperator(format!(
                "{set} belongs to {label} ({}), and only ECK, the OpenSearch operator and \
                 es-operator are supported",
                owner.api_version
            )));
        };
        let namespace = path_segment(namespace);
        let api: Vec<_> = owner.api_version.splitn(2, '/').map(path_segment).collect();
        let collection =
            format!("/apis/{}/namespaces/{namespace}/{}", api.join("/"), operator.plural());
        let path = format!("{collection}/{}", path_segment(&owner.name));
        let resource = match self.get(&path).await {
            Ok(resource) => resource,
            Err(error) if error.is_not_found() => {
                return Ok(Owner::UnusableOperator(format!("{label} does not exist")));
            }
            Err(error) => return forbidden(error, &label),
        };
        if operator.scales_by_itself(&resource) {
            return Ok(Owner::Other(format!("The autoscaling of {label}")));
        }
        if operator == Operator::Eck {
            match self.eck_autoscaler(&namespace, &owner.name).await {
                Ok(None) => {}
                Ok(Some(name)) => {
                    return Ok(Owner::Other(format!("ElasticsearchAutoscaler {name}")));
                }
                Err(error) => return forbidden(error, "the ElasticsearchAutoscalers"),
            }
        }
        let Some(pointer) = operator.pointer(&resource, &owner.name, set) else {
            return Ok(Owner::UnusableOperator(format!("{label} has no entry for {set} any more")));
        };
        let nodes = resource.pointer(&pointer).and_then(Value::as_u64);
        let Some(nodes) = nodes.filter(|nodes| *nodes <= MOST_REPLICAS.into()) else {
            let cause = format!("{pointer} of {label} is not a count from 0 to {MOST_REPLICAS}");
            return Ok(Owner::UnusableOperator(cause));
        };
        let metadata = &resource["metadata"];
        Ok(Owner::Operator(Box::new(OperatorCount {
            kind: owner.kind.clone(),
            name: owner.name.clone(),
            path,
            uid: metadata["uid"].as_str().unwrap_or_default().to_owned(),
            generation: metadata["generation"].as_i64().unwrap_or_default(),
            stateful_set: set.to_owned(),
            pointer,
            nodes: nodes as u32,
            drains: operator.drains(&resource),
        })))
    }

    /// An autoscaler decides by node roles and not by name, so any of the cluster's counts.
    async fn eck_autoscaler(
        &mut self,
        namespace: &str,
        name: &str,
    ) -> Result<Option<String>, Error> {
        let api = "/apis/autoscaling.k8s.elastic.co/v1alpha1";
        let path = format!("{api}/namespaces/{namespace}/elasticsearchautoscalers");
        let list = match self.get(&path).await {
            Err(error) if error.is_not_found() => return Ok(None),
            list => list?,
        };
        let mut items = list["items"].as_array().into_iter().flatten();
        let autoscaler = items.find(|it| it["spec"]["elasticsearchRef"]["name"] == name);
        Ok(autoscaler.map(|it| it["metadata"]["name"].as_str().unwrap_or_default().to_owned()))
    }

    async fn get(&mut self, path: &str) -> Result<Value, Error> {
        if !self.read.contains_key(path) {
            self.read.insert(path.to_owned(), self.kube.get_json(path).await);
        }
        self.read[path].clone()
    }
}

/// Missing rights leave room for advice. Any other failure is the API server's.
fn forbidden(error: Error, what: &str) -> Result<Owner, Error> {
    match error.status() {
        Some(403) => Ok(Owner::Unknown(format!("cannot read {what}: {error}"))),
        _ => Err(error),
    }
}
