//! Real Traefik, which asks everyone for a login.

use std::process::Command;

use anyhow::Result;
use serde_json::json;

use crate::harness::{Lab, Process, Tool, http, wait_until};

pub(super) const URL: &str = "http://127.0.0.1:8088";
pub(super) const METRICS_URL: &str = "http://127.0.0.1:8089";
/// `ada`, with the password `secret`.
pub(super) const USERS: &str = "ada:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=";
pub(super) const LOGIN: &str = "Basic YWRhOnNlY3JldA==";
/// `kubectl proxy`.
const API: &str = "http://127.0.0.1:8001";

/// Serves every Ingress.
pub(super) fn start(lab: &Lab, more: &[&str]) -> Result<Process> {
    let login = json!({"http": {"middlewares": {"login": {"basicAuth": {"users": [USERS]}}}}});
    let login = lab.write("traefik-login.yaml", login.to_string())?;
    let mut traefik = Command::new(Tool::Traefik.prefix().join("bin/traefik"));
    traefik.args([
        "--global.checkNewVersion=false",
        "--global.sendAnonymousUsage=false",
        "--entryPoints.web.address=127.0.0.1:8088",
        "--entryPoints.web.http.middlewares=login@file",
        "--entryPoints.metrics.address=127.0.0.1:8089",
        "--entryPoints.web.asDefault=true",
        "--metrics.prometheus.entryPoint=metrics",
        &format!("--providers.file.filename={}", login.display()),
        &format!("--providers.kubernetesIngress.endpoint={API}"),
    ]);
    lab.spawn("traefik", traefik.args(more))
}

/// The flag that has it serve the Gateway API too, after installing that.
pub(super) fn gateway_flag(kube: &crate::harness::Kube) -> Result<String> {
    let crds = crate::workspace::data()?.join("crds/gateway-api");
    kube.kubectl(&format!("apply --server-side -f {}", crds.display()))?;
    kube.kubectl("wait --for condition=Established crd --all --timeout 120s")?;
    Ok(format!("--providers.kubernetesGateway.endpoint={API}"))
}

/// Leads `NAMESPACE-gateway.test` to the namespace's Service `web`, through the Gateway API.
pub(super) fn add_gateway(kube: &crate::harness::Kube, namespace: &str) -> Result<()> {
    let object = |kind: &str, spec| {
        let metadata = json!({"name": "web", "namespace": namespace});
        json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": kind, "metadata": metadata,
               "spec": spec})
    };
    let listener = json!({"name": "web", "protocol": "HTTP", "port": 8088});
    let route = json!({
        "parentRefs": [{"name": "web"}], "hostnames": [format!("{namespace}-gateway.test")],
        "rules": [{"backendRefs": [{"name": "web", "port": 80}]}],
    });
    let items = [
        object("GatewayClass", json!({"controllerName": "traefik.io/gateway-controller"})),
        object("Gateway", json!({"gatewayClassName": "web", "listeners": [listener]})),
        object("HTTPRoute", route),
    ];
    kube.apply(&json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())
}

/// A request with the login, for the host `SITE.test`.
pub(super) fn request(site: &str, method: &str, target: &str) -> http::Request {
    http::request(method, &format!("{URL}{target}"))
        .header("host", &format!("{site}.test"))
        .header("authorization", LOGIN)
}

/// Waits until a probe, which wakes nothing, is answered by a waker.
pub(super) fn wait_for_waker(site: &str) -> Result<()> {
    wait_until(&format!("Traefik sends {site}.test to the waker"), 120, || {
        let reply = request(site, "GET", "/healthz").timeout(3).send()?;
        Ok(reply.header("leadsman-waker").is_some())
    })
}
