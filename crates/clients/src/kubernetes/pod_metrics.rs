//! CPU use from the metrics API.

use std::collections::BTreeMap;

use jiff::Timestamp;
use leadsman_control::quantity::nanocores;
use serde::Deserialize;

use super::Kube;
use crate::{Error, path_segment};

const API: &str = "/apis/metrics.k8s.io/v1beta1";

/// One pod's entry in the metrics API.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct PodMetrics {
    metadata: Metadata,
    timestamp: Option<Timestamp>,
    #[serde(default)]
    containers: Vec<Container>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Metadata {
    #[serde(default)]
    namespace: String,
    name: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Container {
    #[serde(default)]
    name: String,
    #[serde(default)]
    usage: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct List {
    items: Vec<PodMetrics>,
}

impl Kube {
    /// The pods that match the label selector `labels`, in one namespace or in all.
    pub async fn pod_metrics(
        &self,
        namespace: Option<&str>,
        labels: &str,
    ) -> Result<Vec<PodMetrics>, Error> {
        let mut path = match namespace {
            Some(namespace) => format!("{API}/namespaces/{}/pods", path_segment(namespace)),
            None => format!("{API}/pods"),
        };
        if !labels.is_empty() {
            path += &format!("?labelSelector={}", path_segment(labels));
        }
        Ok(self.get_json::<List>(&path).await?.items)
    }
}

impl PodMetrics {
    /// The pod's namespace.
    pub fn namespace(&self) -> &str {
        &self.metadata.namespace
    }

    /// The pod's name.
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// When it was measured.
    pub fn time(&self) -> Option<Timestamp> {
        self.timestamp
    }

    /// The whole pod's CPU use. Unknown if any container's is, or if none is listed.
    pub fn nanocores(&self) -> Option<u64> {
        let (first, rest) = self.containers.split_first()?;
        rest.iter().try_fold(first.nanocores()?, |sum, next| sum.checked_add(next.nanocores()?))
    }

    /// One container's CPU use.
    pub fn container_nanocores(&self, name: &str) -> Option<u64> {
        self.containers.iter().find(|container| container.name == name)?.nanocores()
    }
}

impl Container {
    fn nanocores(&self) -> Option<u64> {
        nanocores(self.usage.get("cpu")?).ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(usage: &[(&str, &str)]) -> PodMetrics {
        let containers: Value =
            usage.iter().map(|(name, cpu)| json!({"name": name, "usage": {"cpu": cpu}})).collect();
        serde_json::from_value(json!({"metadata": {"name": "a"}, "containers": containers}))
            .unwrap()
    }

    #[test]
    fn a_missing_figure_is_unknown_and_not_zero() {
        assert_eq!(pod(&[("web", "250m"), ("proxy", "5000n")]).nanocores(), Some(250_005_000));
        assert_eq!(pod(&[]).nanocores(), None);
        let partly = pod(&[("web", "1"), ("proxy", "much")]);
        assert_eq!(partly.nanocores(), None);
        assert_eq!(partly.container_nanocores("web"), Some(1_000_000_000));
    }
}
