//! The lab's own promises, which the other scenarios lean on.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::harness::{Lab, Rights, Run, Tool, Traffic, step, wait_until};
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[Scenario::new(
    "lab",
    "a drain loses no request; servers stop and start; the audit log sees writes",
    promises,
)
.needs(&[Tool::Kubernetes])];

fn promises(lab: &Lab) -> Result<()> {
    let kube = lab.kube(2)?;
    let traffic = Traffic::get(&kube.web()?);
    kube.kubectl("drain worker-1 --timeout 300s")?;
    step(format!("{} requests through a drain", traffic.stop().all_succeeded()?));

    let _cpu = kube.cpu("app=web", 55)?;
    let usage = kube.list("/apis/metrics.k8s.io/v1beta1/pods")?;
    ensure!(
        usage.iter().any(|pod| pod["containers"][0]["usage"]["cpu"] == "55000000n"),
        "{}",
        json!(usage)
    );

    for (name, rights, status) in
        [("reader", Rights::ReadOnly, 403), ("writer", Rights::Acting, 201)]
    {
        let account = kube.account(name, rights)?;
        Command::new("kubectl")
            .args(["create", "configmap", name])
            .env("KUBECONFIG", &account.kubeconfig)
            .capture()?;
        let writes = kube.writes(&account.user)?;
        ensure!(
            matches!(&writes[..], [it] if it.resource == "configmaps" && it.status == status),
            "{writes:?}"
        );
    }

    kube.stop_api()?;
    ensure!(kube.get("/api/v1/nodes").is_err(), "the API server still answers");
    kube.start_api()?;
    for (order, status) in [("stop", "Unknown"), ("start", "True")] {
        kube.kubelet("worker-1", order)?;
        wait_until(&format!("after `{order}`, the node's Ready is {status}"), 180, || {
            let node = kube.get("/api/v1/nodes/worker-1")?;
            let mut conditions = node["status"]["conditions"].as_array().into_iter().flatten();
            Ok(conditions
                .any(|condition| condition["type"] == "Ready" && condition["status"] == status))
        })?;
    }
    Ok(())
}
