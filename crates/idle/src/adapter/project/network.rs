//! Services, Ingresses and EndpointSlices.

use std::sync::Arc;

use k8s_openapi::{
    api::{
        core::v1 as core,
        discovery::v1::{Endpoint, EndpointSlice},
        networking::v1::{Ingress, IngressBackend, IngressClass},
    },
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use leadsman_clients::kubernetes::optional;
use serde_json::Value;

use super::{
    annotations,
    meta::{annotation, label},
};
use crate::{
    Backend, Record, Route, Service, ServicePort, TargetPort,
    adapter::labels::SERVICE_NAME,
    service::{AWS_IP_TARGETS, F5_NGINX, GKE_NEG},
};

const NGINX: &str = "nginx.ingress.kubernetes.io/";
const ALB_TARGET_TYPE: &str = "alb.ingress.kubernetes.io/target-type";
const AWS: &str = "service.beta.kubernetes.io/aws-load-balancer-";

/// An IngressClass.
#[derive(Clone, Debug)]
pub(crate) struct Class {
    pub(crate) controller: String,
    pub(crate) is_default: bool,
}

pub(crate) fn service(
    core::Service { metadata: meta, spec, .. }: core::Service,
) -> Option<Arc<Service>> {
    let spec = spec.filter(|spec| spec.type_.as_deref() != Some("ExternalName"))?;
    (annotation(&meta, Service::ANNOTATION) != Some("ignore")).then_some(())?;
    let port = |port: core::ServicePort| {
        let number = port.port.try_into().ok()?;
        let target = match port.target_port {
            Some(IntOrString::String(name)) => TargetPort::Name(name),
            Some(IntOrString::Int(number)) => TargetPort::Number(number.try_into().ok()?),
            None => TargetPort::Number(number),
        };
        let protocol = port.protocol.filter(|protocol| protocol != "TCP").or(port.app_protocol);
        Some(ServicePort { name: port.name.unwrap_or_default(), number, target, protocol })
    };
    let policies = [spec.internal_traffic_policy, spec.external_traffic_policy];
    Some(Arc::new(Service {
        has_node_ports: matches!(spec.type_.as_deref(), Some("NodePort" | "LoadBalancer")),
        load_balancer: load_balancer(&meta, spec.load_balancer_class.as_deref()),
        neg_for_ingress: neg(&meta)["ingress"] == true,
        annotation_problems: annotations::of_service(&meta),
        namespace: meta.namespace?,
        name: meta.name?,
        uid: meta.uid?,
        selector: spec.selector.filter(|selector| !selector.is_empty())?,
        ports: spec.ports.into_iter().flatten().filter_map(port).collect(),
        headless: spec.cluster_ip.as_deref() == Some("None"),
        node_local: policies.iter().flatten().any(|policy| policy == "Local"),
        ipv6: spec.ip_families.into_iter().flatten().next().as_deref() == Some("IPv6"),
    }))
}

pub(crate) fn backends(Ingress { metadata: meta, spec, .. }: Ingress) -> Option<Vec<Arc<Backend>>> {
    let spec = spec?;
    let namespace = meta.namespace.as_deref()?;
    let nginx = |key: &str| annotation(&meta, &format!("{NGINX}{key}")).map(str::trim);
    let is_http = |protocol: &str| protocol.eq_ignore_ascii_case("http");
    let plain_http = nginx("backend-protocol").is_none_or(is_http)
        && nginx("ssl-passthrough") != Some("true")
        && annotation(&meta, "alb.ingress.kubernetes.io/backend-protocol").is_none_or(is_http);
    let rewrites = nginx("rewrite-target").is_some();
    let class = annotation(&meta, "kubernetes.io/ingress.class")
        .or(spec.ingress_class_name.as_deref())
        .unwrap_or_default();
    let mut keys = meta.annotations.iter().flatten().map(|(key, _)| key);
    let load_balancer = match annotation(&meta, ALB_TARGET_TYPE) {
        Some("ip") => Some(AWS_IP_TARGETS),
        _ => keys.any(|key| key.starts_with("nginx.org/")).then_some(F5_NGINX),
    };
    let uses_cluster_ip = annotation(&meta, "nginx.org/use-cluster-ip") == Some("true");
    let backend = |to: &IngressBackend, host: &str| {
        let plain =
            Backend::new(namespace, &to.service.as_ref()?.name, &host.trim().to_ascii_lowercase());
        Some(Arc::new(Backend {
            plain_http,
            rewrites,
            class: class.to_owned(),
            load_balancer,
            uses_cluster_ip,
            ..plain
        }))
    };
    let aliases = || nginx("server-alias").into_iter().flat_map(|hosts| hosts.split(','));
    let mut all: Vec<_> = spec.default_backend.iter().filter_map(|to| backend(to, "")).collect();
    for rule in spec.rules.iter().flatten() {
        for path in rule.http.iter().flat_map(|http| &http.paths) {
            let hosts = aliases().chain([rule.host.as_deref().unwrap_or_default()]);
            all.extend(hosts.filter_map(|host| backend(&path.backend, host)));
        }
    }
    all.dedup();
    Some(all)
}

/// One of Leadsman's own slices.
pub(crate) fn route(slice: EndpointSlice) -> Option<Arc<Route>> {
    let endpoints: Vec<Endpoint> = optional(slice.endpoints).unwrap_or_default();
    let ports = slice.ports.into_iter().flatten();
    let route = Route {
        install: label(&slice.metadata, Record::INSTALL_LABEL).map(str::to_owned),
        namespace: slice.metadata.namespace?,
        service: slice.metadata.labels?.remove(SERVICE_NAME)?,
        version: slice.metadata.resource_version?,
        address: endpoints.first().and_then(|endpoint| endpoint.addresses.first()?.parse().ok()),
        ports: ports
            .filter_map(|port| Some((port.name.unwrap_or_default(), port.port?.try_into().ok()?)))
            .collect(),
    };
    (slice.metadata.name? == route.name()).then(|| Arc::new(route))
}

/// The Service for which a slice lists a ready pod.
pub(crate) fn served(slice: EndpointSlice) -> Option<String> {
    let mut endpoints = optional::<Vec<Endpoint>>(slice.endpoints)?.into_iter();
    endpoints.find(|endpoint| {
        endpoint.conditions.as_ref().and_then(|conditions| conditions.ready) != Some(false)
    })?;
    slice.metadata.labels?.remove(SERVICE_NAME)
}

pub(crate) fn ingress_class(class: IngressClass) -> Option<Class> {
    let default = annotation(&class.metadata, "ingressclass.kubernetes.io/is-default-class");
    Some(Class { is_default: default == Some("true"), controller: class.spec?.controller? })
}

fn neg(meta: &ObjectMeta) -> Value {
    let text = annotation(meta, "cloud.google.com/neg");
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// The load balancer that has the Service's pods themselves as its targets.
fn load_balancer(meta: &ObjectMeta, class: Option<&str>) -> Option<&'static str> {
    let aws = |key: &str| annotation(meta, &format!("{AWS}{key}"));
    let by_default = (class == Some("eks.amazonaws.com/nlb")).then_some("ip");
    if aws("nlb-target-type").or(by_default) == Some("ip")
        || aws("type") == Some("nlb-ip")
        || annotation(meta, ALB_TARGET_TYPE) == Some("ip")
    {
        return Some(AWS_IP_TARGETS);
    }
    // GKE's internal load balancers for Services use groups of nodes, and so go through kube-proxy.
    let status = annotation(meta, "cloud.google.com/neg-status");
    let has_pod_groups = status.is_some_and(|status| !status.contains(r#"{"0":"#));
    (has_pod_groups || neg(meta).get("exposed_ports").is_some()).then_some(GKE_NEG)
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn annotations_show_which_load_balancers_target_pods() {
        let nlb = format!("{AWS}nlb-target-type");
        let status = r#"{"network_endpoint_groups":{"80":"k8s1-web"}}"#;
        for (key, value, expected) in [
            (&*nlb, "ip", Some(AWS_IP_TARGETS)),
            (&nlb, "instance", None),
            ("cloud.google.com/neg-status", status, Some(GKE_NEG)),
            ("cloud.google.com/neg", r#"{"exposed_ports": {"80": {}}}"#, Some(GKE_NEG)),
            // GKE puts this on every Service.
            ("cloud.google.com/neg", r#"{"ingress": true}"#, None),
        ] {
            let meta = from_value(json!({"annotations": {key: value}})).unwrap();
            assert_eq!(load_balancer(&meta, None), expected, "{key}: {value}");
        }
    }
}
