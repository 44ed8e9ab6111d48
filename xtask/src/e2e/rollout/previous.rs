//! The last release is killed with one node failed and another in its executor.

use anyhow::{Result, ensure};

use super::fixture::{self, Executor, NEW_KUBELET, cordoned, with};
use crate::harness::{Lab, Rights, Run, holds_for};

const RECORD: &str = "/api/v1/namespaces/default/configmaps/leadsman-rollout-os";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    let executor = Executor::install(lab, &kube, "default")?;
    let limits = "{maxUnavailable: 2, maxFailedNodes: 2, waitBetweenNodes: 10s}";
    let mut rollout = with(&fixture::rollout("os", NEW_KUBELET)?, limits)?;
    rollout["executor"]["attempts"] = 1.into();
    let launch = lab.leadsman().config(&fixture::config(&[&rollout]).to_string())?;
    let launch = launch.account(&kube.account("leadsman", Rights::Acting)?);
    let acting = launch.clone().args(&["--act", "node-upgrade"]);

    executor.fail(true)?;
    let mut old = acting.clone().previous_release().start()?;
    fixture::wait_for_row(&old, "a node fails", |row| row["nodes"][0]["phase"] == "failed")?;
    executor.hold(true)?;
    executor.fail(false)?;
    executor.wait_for_run(2)?;
    old.kill()?;
    ensure!(kube.get(RECORD)?["data"]["version"] == "1");
    // The last release cannot drain these nodes, so they get their pods only now.
    kube.apply_file("untidy.yaml")?;

    let leadsman = acting.start()?;
    let row = fixture::wait_for_reason(&leadsman, "job-running")?;
    ensure!(row["nodes"][0]["reasons"][0]["reason"] == "executor-failed", "{row}");
    holds_for("both nodes stay as they were", 5, || {
        Ok(cordoned(&kube)? == ["worker-1", "worker-2"] && executor.runs()?.len() == 2)
    })?;
    executor.hold(false)?;
    launch.command(&["resume", "os"])?.run()?;
    fixture::wait_for_the_end(&leadsman, "v1.34.3")?;

    let runs = ["worker-1", "worker-2", "worker-1", "worker-3"].map(|it| format!("{it} v1.34.3"));
    ensure!(executor.runs()? == runs, "{:?}", executor.runs()?);
    ensure!(kube.get(RECORD)?["data"]["version"] == "2");
    fixture::ensure_left_clean(&kube, &[])
}
