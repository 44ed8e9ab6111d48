//! The shipped standing rollout and its labeller, with the lab's stand-in for a reboot.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, cordoned, of_each_node};
use crate::harness::{Kube, Lab, Rights, Traffic, holds_for, step, wait_until};
use crate::workspace;

const BOOT_ID: &str = "/status/nodeInfo/bootID";
const REBOOT: &str = "touch /host/run/lab-nodes/$NODE_NAME/reboot";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    let traffic = Traffic::get(&fixture::estate(&kube)?);
    kube.apply(&labeller()?)?;
    let launch = lab.leadsman().account(&kube.account("leadsman", Rights::Acting)?);
    let configure =
        |rollout: &Value| launch.clone().config(&fixture::config(&[rollout]).to_string());
    let mut rollout = shipped_rollout()?;
    let leadsman = configure(&rollout)?.args(&["--act", "node-upgrade"]).start()?;
    fixture::wait_for_reason(&leadsman, "complete")?;
    let first = of_each_node(&kube, BOOT_ID)?;
    let cordons = watch_reboots(&kube);
    let wait_for_reboots = |wanted: [bool; 4]| {
        wait_until(&format!("the nodes that have rebooted are {wanted:?}"), 900, || {
            let now = of_each_node(&kube, BOOT_ID)?;
            Ok(now.iter().zip(&first).map(|(now, first)| now != first).eq(wanted))
        })?;
        fixture::wait_for_the_end(&leadsman, "reboot-required")
    };

    kube.require_reboot("worker-1")?;
    kube.require_reboot("worker-2")?;
    wait_for_reboots([false, true, true, false])?;

    // This executor returns before its node goes down.
    rollout["executor"]["command"] = json!(["true"]);
    configure(&rollout)?;
    kube.require_reboot("worker-3")?;
    fixture::wait_for_reason(&leadsman, "awaiting-reboot")?;
    holds_for("the node stays cordoned", 8, || Ok(cordoned(&kube)? == ["worker-3"]))?;
    fs::write(kube.node_folder("worker-3").join("reboot"), "")?;
    wait_for_reboots([false, true, true, true])?;

    step(format!("{} requests, and none failed", traffic.stop().all_succeeded()?));
    cordons.stop().all_succeeded()?;
    ensure!(kube.list(fixture::JOBS)?.len() == 3, "a node had a second executor");
    ensure!(kube.list("/api/v1/nodes?labelSelector=reboot-required")?.is_empty());
    fixture::ensure_left_clean(&kube, &[])
}

/// A poll fails if two nodes are cordoned, or one that is not is going down.
fn watch_reboots(kube: &Kube) -> Traffic {
    let kube = kube.clone();
    Traffic::start(Duration::from_millis(400), move |_| {
        let mut down = vec!["worker-1", "worker-2", "worker-3"];
        down.retain(|node| kube.node_folder(node).join("reboot").exists());
        let out = cordoned(&kube)?;
        ensure!(
            out.len() < 2 && (down.is_empty() || down == out),
            "down {down:?}, cordoned {out:?}"
        );
        Ok(())
    })
}

fn shipped(name: &str) -> Result<String> {
    Ok(fs::read_to_string(workspace::root().join("deploy/executors").join(name))?)
}

/// A lab node's root is the machine's own, so the real command must never run.
fn shipped_rollout() -> Result<Value> {
    let text = shipped("reboots.yaml")?.replace("chroot /host systemctl reboot", REBOOT);
    ensure!(text.contains(REBOOT) && !text.contains("chroot") && !text.contains("systemctl"));
    let mut rollout = serde_saphyr::from_str::<Value>(&text)?["rollouts"][0].take();
    rollout.as_object_mut().context("no rollout")?.remove("windows");
    rollout["executor"]["image"] = "lab.local/busybox:1".into();
    Ok(rollout)
}

/// With the machine's curl, and a faster pace.
fn labeller() -> Result<String> {
    Ok(shipped("reboot-labeller.yaml")?
        .replace("docker.io/curlimages/curl:8.11.1", "lab.local/busybox:1")
        .replace("sleep 60", "sleep 2")
        .replace("volumes:\n", "volumes:\n        - {name: usr, hostPath: {path: /usr}}\n")
        .replace(
            "volumeMounts:\n",
            "volumeMounts:\n            - {name: usr, mountPath: /usr, readOnly: true}\n",
        ))
}
