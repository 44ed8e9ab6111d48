//! Several rollouts at once, nodes seen to by hand, and nodes that run etcd.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, Executor, cordoned, wait_for_reason, wait_for_row, with};
use crate::harness::{Kube, Lab, Launch, Leadsman, Rights, Run, holds_for, wait_until};

const WORKERS: [&str; 3] = ["worker-1", "worker-2", "worker-3"];

/// Ready unless a file says otherwise.
const ETCD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: etcd, namespace: kube-system}
spec:
  volumes: [{name: files, hostPath: {path: /run/lab-files}}]
  containers:
    - name: etcd
      image: lab.local/busybox:1
      volumeMounts: [{name: files, mountPath: /files}]
      readinessProbe:
        exec: {command: [test, '!', -e, /files/etcd-down-NODE]}
        periodSeconds: 2
        timeoutSeconds: 10
        failureThreshold: 1
";

struct Stage {
    kube: Kube,
    executor: Executor,
    launch: Launch,
    leadsman: Leadsman,
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    fixture::estate(&kube)?;
    // As k3s and RKE2 write it.
    kube.kubectl(
        "label node control-plane --overwrite node-role.kubernetes.io/control-plane=true",
    )?;
    let executor = Executor::install(lab, &kube, "default")?;
    let launch = lab.leadsman().config(&fixture::config(&[]).to_string())?;
    let launch = launch.account(&kube.account("leadsman", Rights::Acting)?);
    let leadsman = launch.clone().args(&["--act", "node-upgrade"]).start()?;
    let cordons = fixture::watch_cordons(&kube, 1);
    let stage = Stage { kube, executor, launch, leadsman };

    stage.joint_limit()?;
    stage.by_hand()?;
    stage.etcd(lab)?;
    cordons.stop().all_succeeded()?;
    fixture::ensure_left_clean(&stage.kube, &[])
}

impl Stage {
    fn configure(&self, config: &Value) -> Result<()> {
        self.launch.clone().config(&config.to_string()).map(drop)
    }

    /// Three rollouts of one node each, and a fourth that follows them on one of those nodes.
    fn joint_limit(&self) -> Result<()> {
        let on = |name: &str, node: &str| {
            let rollout = fixture::rollout(name, &format!("{{revision: {name}}}"))?;
            with(&rollout, &format!("nodeSelector: kubernetes.io/hostname={node}"))
        };
        let names = ["one", "週次のオペレーティングシステム更新作業", "three"];
        let last = with(&on("last", "worker-2")?, &json!({"after": names}).to_string())?;
        let first =
            [on(names[0], WORKERS[0])?, on(names[1], WORKERS[1])?, on(names[2], WORKERS[2])?];
        let mut config = fixture::config(&[&last, &first[0], &first[1], &first[2]]);
        config["rolloutLimits"] = json!({"maxUnavailable": 1});
        self.configure(&config)?;
        wait_for_reason(&self.leadsman, "after-rollout")?;
        fixture::wait_for_the_end(&self.leadsman, "last")?;
        let runs = self.executor.runs()?;
        ensure!(runs.len() == 4 && runs[3] == "worker-2 last", "{runs:?}");
        Ok(())
    }

    fn by_hand(&self) -> Result<()> {
        let mut rollout = fixture::rollout("os", "{revision: by-hand}")?;
        rollout["executor"]["attempts"] = 1.into();
        self.executor.fail(true)?;
        self.executor.hold(true)?;
        self.configure(&fixture::config(&[&rollout]))?;
        let failing = self.executor.wait_for_run(5)?;
        for node in WORKERS.into_iter().filter(|node| *node != failing) {
            self.launch.command(&["skip", "os", node])?.run()?;
        }
        let typo = self.launch.command(&["skip", "os", "worker-9"])?.capture()?;
        ensure!(typo.status.code() == Some(2), "a node that does not exist was skipped");
        self.executor.hold(false)?;
        wait_for_reason(&self.leadsman, "halted")?;

        self.executor.fail(false)?;
        self.launch.command(&["resume", "os", "--node", &failing])?.run()?;
        ensure!(self.executor.wait_for_run(6)? == failing);
        fixture::wait_for_the_end(&self.leadsman, "by-hand")?;
        let skipped =
            self.leadsman.metrics()?.value("leadsman_rollout_nodes", &[("phase", "skipped")])?;
        ensure!(skipped == 2.0 && self.executor.runs()?.len() == 6);
        Ok(())
    }

    fn etcd(&self, lab: &Lab) -> Result<()> {
        for node in ["worker-2", "worker-3"] {
            self.kube.kubectl(&format!("label node {node} node-role.kubernetes.io/etcd=true"))?;
            let manifest = self.kube.node_folder(node).join("manifests/etcd.yaml");
            fs::write(manifest, ETCD.replace("NODE", node))?;
        }
        let is_ready = |node: &str| -> Result<bool> {
            let pod = self.kube.get(&format!("/api/v1/namespaces/kube-system/pods/etcd-{node}"))?;
            Ok(pod["status"]["containerStatuses"][0]["ready"] == true)
        };
        wait_until("etcd runs", 180, || Ok(is_ready("worker-2")? && is_ready("worker-3")?))?;
        let limits =
            "{nodeSelector: node-role.kubernetes.io/etcd, maxUnavailable: 2, maxParallel: 2}";
        self.executor.hold(true)?;
        self.configure(&fixture::config(&[&with(
            &fixture::rollout("etcd", "{revision: etcd}")?,
            limits,
        )?]))?;
        let node = self.executor.wait_for_run(7)?;
        let outage = lab.write(&format!("etcd-down-{node}"), "")?;
        wait_until("its etcd is down", 120, || Ok(!is_ready(&node)?))?;
        self.executor.hold(false)?;
        wait_for_reason(&self.leadsman, "awaiting-static-pod")?;
        holds_for("the node waits for its etcd", 5, || {
            Ok(cordoned(&self.kube)? == [node.as_str()])
        })?;
        self.executor.hold(true)?;
        fs::remove_file(outage)?;
        wait_for_row(&self.leadsman, "its end is estimated", |row| {
            row["estimatedCompletion"].is_string()
        })?;
        self.executor.hold(false)?;
        fixture::wait_for_the_end(&self.leadsman, "etcd")
    }
}
