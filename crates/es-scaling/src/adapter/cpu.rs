//! CPU use from the metrics API, as a share of what a pod requests.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, Pod, ResourceRequirements};
use leadsman_clients::kubernetes::PodMetrics;
use leadsman_control::quantity::nanocores;

use crate::snapshot::CpuFigure;

/// The CPU that a pod requests, in nanocores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Request {
    Pod(u64),
    /// Sidecars without a request are left out.
    Containers(BTreeMap<String, u64>),
}

impl Request {
    /// `None` if the search node's own container requests no CPU.
    pub fn of(pod: &Pod) -> Option<Self> {
        let cpu = |resources: &Option<ResourceRequirements>| {
            nanocores(&resources.as_ref()?.requests.as_ref()?.get("cpu")?.0)
                .ok()
                .filter(|cpu| *cpu > 0)
        };
        let spec = pod.spec.as_ref()?;
        if let Some(request) = cpu(&spec.resources) {
            return Some(Self::Pod(request));
        }
        let is_node = |container: &&Container| {
            ["elasticsearch", "opensearch"].contains(&container.name.as_str())
        };
        cpu(&spec.containers.iter().find(is_node).or(spec.containers.first())?.resources)?;
        let requests =
            spec.containers.iter().filter_map(|it| Some((it.name.clone(), cpu(&it.resources)?)));
        Some(Self::Containers(requests.collect()))
    }

    /// `None` if the figure of any container that counts is missing.
    pub fn share(&self, metrics: &PodMetrics) -> Option<CpuFigure> {
        let percent = match self {
            Self::Pod(request) => 100.0 * metrics.nanocores()? as f64 / *request as f64,
            Self::Containers(requests) => {
                let used = requests.keys().map(|it| Some(metrics.container_nanocores(it)? as f64));
                let requested: f64 = requests.values().map(|it| *it as f64).sum();
                100.0 * used.sum::<Option<f64>>()? / requested
            }
        };
        Some(CpuFigure::new(percent, metrics.time()?))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn percent(requests: &[(&str, Option<&str>)], usage: &[(&str, &str)]) -> Option<f64> {
        let container = |(name, cpu): &(&str, Option<&str>)| match cpu {
            Some(cpu) => json!({"name": name, "resources": {"requests": {"cpu": cpu}}}),
            None => json!({"name": name}),
        };
        let pod =
            json!({"spec": {"containers": requests.iter().map(container).collect::<Value>()}});
        let usage: Value =
            usage.iter().map(|(name, cpu)| json!({"name": name, "usage": {"cpu": cpu}})).collect();
        let metrics = json!({
            "metadata": {"namespace": "default", "name": "a"},
            "timestamp": "2026-03-01T09:00:00Z",
            "containers": usage,
        });
        let request = Request::of(&serde_json::from_value(pod).unwrap())?;
        Some(request.share(&serde_json::from_value(metrics).unwrap())?.percent)
    }

    #[test]
    fn use_is_summed_over_the_containers_that_request_cpu() {
        let requests = [("proxy", Some("500m")), ("logs", None), ("opensearch", Some("1.5"))];
        assert_eq!(
            percent(&requests, &[("proxy", "100m"), ("logs", "4"), ("opensearch", "900000000n")]),
            Some(50.0)
        );
    }

    #[test]
    fn a_missing_request_or_figure_is_unknown_and_not_zero() {
        let usage = [("proxy", "1m"), ("opensearch", "1")];
        assert_eq!(percent(&[("proxy", Some("1")), ("opensearch", None)], &usage), None);
        assert_eq!(percent(&[("opensearch", Some("0"))], &usage), None);
        assert_eq!(percent(&[("proxy", Some("1")), ("opensearch", Some("1"))], &usage[..1]), None);
        assert_eq!(percent(&[("opensearch", Some("1"))], &[("opensearch", "much")]), None);
    }
}
