//! Small stand-ins for ECK, the OpenSearch operator and es-operator. Each follows a count as the
//! operator's own source does, and does nothing else.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::fixture::{EXCLUSION, SearchFixture};
use crate::harness::{Kube, Lab, Run, Search, Traffic, wait_for};
use crate::workspace;

/// A name that each operator's rule for naming a StatefulSet can give.
pub(super) const STATEFUL_SET: &str = "search-es-data";
const SET_PATH: &str = "/apis/apps/v1/namespaces/default/statefulsets/search-es-data";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Eck,
    OpenSearch,
    /// es-operator.
    Zalando,
}

/// The schemas of the OpenSearch operator and es-operator are theirs, and are kept outside the
/// repository. ECK's is one of the same shape.
pub(super) fn install_schemas(kube: &Kube) -> Result<()> {
    let folder = workspace::root().join("../shared/data/crds");
    for name in ["opensearchclusters.yaml", "elasticsearchdatasets.yaml"] {
        let file = folder.join(name);
        fs::metadata(&file).with_context(|| format!("the schema {} is needed", file.display()))?;
        Command::new("kubectl").args(["create", "--validate=false", "-f"]).arg(file).text()?;
    }
    kube.apply(&fs::read_to_string(Lab::source("eck-schemas.yaml"))?)
}

impl Operator {
    /// The resource, with one data node.
    fn resource(self) -> Value {
        let (api_version, kind, name, spec) = match self {
            Self::Eck => (
                "elasticsearch.k8s.elastic.co/v1",
                "Elasticsearch",
                "search",
                json!({"version": "9.1.0", "nodeSets": [
                    {"name": "masters", "count": 3}, {"name": "data", "count": 1},
                ]}),
            ),
            Self::OpenSearch => (
                "opensearch.org/v1",
                "OpenSearchCluster",
                "search",
                json!({"confMgmt": {"smartScaler": true}, "nodePools": [
                    {"component": "masters", "replicas": 3, "roles": ["cluster_manager"]},
                    {"component": "es-data", "replicas": 1, "roles": ["data"]},
                ]}),
            ),
            Self::Zalando => (
                "zalando.org/v1",
                "ElasticsearchDataSet",
                STATEFUL_SET,
                json!({"replicas": 1, "template": {"spec": {"containers": [{"name": "search"}]}}}),
            ),
        };
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Eck => {
                "/apis/elasticsearch.k8s.elastic.co/v1/namespaces/default/elasticsearches/search"
            }
            Self::OpenSearch => {
                "/apis/opensearch.org/v1/namespaces/default/opensearchclusters/search"
            }
            Self::Zalando => {
                "/apis/zalando.org/v1/namespaces/default/elasticsearchdatasets/search-es-data"
            }
        }
    }

    /// The data nodes' count in a resource's `spec`.
    pub fn count(self, spec: &mut Value) -> Option<&mut Value> {
        let (list, key, name, count) = match self {
            Self::Eck => ("nodeSets", "name", "data", "count"),
            Self::OpenSearch => ("nodePools", "component", "es-data", "replicas"),
            Self::Zalando => return spec.get_mut("replicas"),
        };
        spec[list].as_array_mut()?.iter_mut().find(|entry| entry[key] == name)?.get_mut(count)
    }

    /// Creates the resource, makes it the StatefulSet's owner, and follows it until stopped.
    pub fn take_over(self, fixture: &SearchFixture) -> Result<Traffic> {
        let kube = fixture.kube.clone();
        let search = fixture.search.clone();
        wait_for("the resource is accepted", 60, || kube.apply(&self.resource().to_string()))?;
        let resource = kube.get(self.path())?;
        let owner = json!({
            "apiVersion": resource["apiVersion"], "kind": resource["kind"],
            "name": resource["metadata"]["name"], "uid": resource["metadata"]["uid"],
            "controller": (self != Self::Zalando).then_some(true),
        });
        kube.patch(SET_PATH, &json!({"metadata": {"ownerReferences": [owner]}}))?;
        Ok(Traffic::start(Duration::from_secs(1), move |_| self.reconcile(&kube, &search)))
    }

    /// ECK drains all leaving nodes at once, by exclusion as it does where there is no shutdown
    /// API. The others drain one at a time. The OpenSearch operator also adds one at a time.
    fn reconcile(self, kube: &Kube, search: &Search) -> Result<()> {
        let mut spec = kube.get(self.path())?["spec"].take();
        let Some(count) = self.count(&mut spec).and_then(|it| it.as_u64()) else { return Ok(()) };
        let set = kube.get(SET_PATH)?;
        let size = set["spec"]["replicas"].as_u64().context("no size")?;
        let drains = self != Self::OpenSearch || spec["confMgmt"]["smartScaler"] == true;
        let first = if self == Self::Eck { count } else { count.max(size.saturating_sub(1)) };
        // Pods that are still stopping stay excluded.
        let end = size.max(set["status"]["replicas"].as_u64().unwrap_or(0));
        let node = |ordinal| format!("{STATEFUL_SET}-{ordinal}");
        let leaving = (first..end).map(node).collect::<Vec<_>>().join(",");
        let exclusion = (drains && !leaving.is_empty()).then_some(leaving);
        let settings = search.get("/_cluster/settings?flat_settings=true")?;
        if settings["transient"][EXCLUSION].as_str() != exclusion.as_deref() {
            search.put("/_cluster/settings", &json!({"transient": {EXCLUSION: exclusion}}))?;
        }
        let holds_shards = || {
            let routing = search.get("/_cluster/state/nodes,routing_nodes")?;
            let mut nodes = routing["nodes"].as_object().into_iter().flatten();
            let last = nodes.find(|(_, listed)| listed["name"] == node(size - 1));
            anyhow::Ok(
                last.is_none_or(|(id, _)| routing["routing_nodes"]["nodes"][id] != json!([])),
            )
        };
        let next = match self {
            Self::OpenSearch if count > size => size + 1,
            _ if count >= size => count,
            _ if drains && holds_shards()? => size,
            _ => size - 1,
        };
        if next != size {
            kube.patch(SET_PATH, &json!({"spec": {"replicas": next}}))?;
        }
        Ok(())
    }
}
