//! From the pre-flight report to three new kubelets.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, Executor, JOBS, NEW_KUBELET};
use crate::harness::{Kube, Lab, Launch, Rights, Run, Traffic, holds_for, step, wait_until};

/// Pods that a drain may not evict.
const OBSTACLES: &str = "
{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {
  nodeName: worker-2, terminationGracePeriodSeconds: 0,
  containers: [{name: main, image: 'lab.local/busybox:1'}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: scratch}, spec: {
  selector: {matchLabels: {app: scratch}}, template: {metadata: {labels: {app: scratch}}, spec: {
    nodeName: worker-3, terminationGracePeriodSeconds: 0, volumes: [{name: work, emptyDir: {}}],
    containers: [{name: main, image: 'lab.local/busybox:1'}]}}}}
";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    let web = fixture::estate(&kube)?;
    Executor::install(lab, &kube, "default")?;
    let account = kube.account("leadsman", Rights::Acting)?;
    let rollout = fixture::with_ansible(fixture::rollout("kubelet-1-34", NEW_KUBELET)?);
    let advising =
        lab.leadsman().config(&fixture::config(&[&rollout]).to_string())?.account(&account);

    pre_flight(&kube, &advising)?;
    let adviser = advising.start()?;
    fixture::wait_for_reason(&adviser, "starting")?;
    holds_for("without --act nothing is written", 3, || {
        Ok(kube.writes(&account.user)?.is_empty())
    })?;
    drop(adviser);

    let traffic = Traffic::get(&web);
    let cordons = fixture::watch_cordons(&kube, 1);
    let acting = advising.args(&["--act", "node-upgrade"]);
    let mut leadsman = acting.start()?;
    wait_until("the second executor starts", 900, || Ok(kube.list(JOBS)?.len() == 2))?;
    let node = kube.get("/api/v1/nodes/worker-3")?;
    let annotations = &node["metadata"]["annotations"];
    ensure!(
        annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] == "true",
        "{annotations}"
    );
    leadsman.kill()?;
    let leadsman = acting.start()?;
    fixture::wait_for_the_end(&leadsman, "v1.34.3")?;

    step(format!("{} requests, and none failed", traffic.stop().all_succeeded()?));
    cordons.stop().all_succeeded()?;
    fixture::ensure_left_clean(&kube, &[])?;
    let nodes = kube.list("/api/v1/nodes")?;
    let versions: Vec<_> =
        nodes.iter().map(|node| &node["status"]["nodeInfo"]["kubeletVersion"]).collect();
    ensure!(versions == ["v1.33.4", "v1.34.3", "v1.34.3", "v1.34.3"], "{versions:?}");
    let metrics = leadsman.metrics()?;
    ensure!(metrics.value("leadsman_rollout_nodes", &[("phase", "done")])? == 3.0);
    ensure!(metrics.value("leadsman_rollout_state", &[("state", "complete")])? == 1.0);
    ensure_ansible_ran_once_for_each(&kube)
}

fn pre_flight(kube: &Kube, launch: &Launch) -> Result<()> {
    let plan = || {
        Ok::<Value, anyhow::Error>(
            launch.command(&["plan", "--output", "json"])?.json()?["rollouts"][0].clone(),
        )
    };
    kube.apply(&format!("---{OBSTACLES}"))?;
    wait_until("the report names the pods in the way", 120, || {
        let row = plan()?;
        let why = |node: usize| &row["nodes"][node]["reasons"][0];
        ensure!(
            why(1)["reason"] == "unmanaged-pod" && why(2)["reason"] == "empty-dir-data",
            "{row}"
        );
        Ok(row["batches"] == json!([["worker-1"]]))
    })?;
    let text = launch.command(&["plan"])?.text()?;
    println!("{text}");
    ensure!(text.contains("No controller would replace the pod default/bare on worker-2."));
    kube.kubectl("delete pod/bare deployment/scratch --cascade=foreground")?;
    wait_until("the report has three batches", 120, || {
        Ok(plan()?["batches"] == json!([["worker-2"], ["worker-3"], ["worker-1"]]))
    })
}

fn ensure_ansible_ran_once_for_each(kube: &Kube) -> Result<()> {
    let pods = kube.list("/api/v1/namespaces/default/pods?labelSelector=leadsman/rollout")?;
    ensure!(pods.len() == 3 && kube.list(JOBS)?.len() == 3, "{} executors ran", pods.len());
    for pod in pods {
        ensure!(
            pod["spec"]["nodeName"] == "control-plane",
            "an executor ran on {}",
            pod["spec"]["nodeName"]
        );
        let name = pod["metadata"]["name"].as_str().unwrap_or_default();
        let log = kube
            .request("GET", &format!("/api/v1/namespaces/default/pods/{name}/log"))
            .send()?
            .ok()?
            .text();
        ensure!(log.contains("PLAY RECAP") && log.contains("changed=1"), "{log}");
    }
    Ok(())
}
