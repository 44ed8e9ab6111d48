//! A rollout that old data would start.
//!
//! It selects one node, and waits only for its playbook. During a fault the node loses its label
//! and the playbook appears, so a process that still believes its cache cordons the node. No
//! kubelet is needed for that.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::{Account, Kube, Lab, Leadsman, Rights, holds_for, step, wait_for, wait_until};

pub(super) const CONFIG: &str = "
interval: 500ms
rollouts:
  - name: probe
    nodeSelector: pool=old
    target: {revision: next}
    executor: {image: lab.local/busybox:1, command: [sh, /playbook/run], configMap: playbook}
";
const NODE: &str = "/api/v1/nodes/selected";
const PODS: &str = "/api/v1/namespaces/default/pods";
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

pub(super) struct StaleCacheProbe {
    pub(super) kube: Kube,
    pub(super) account: Account,
}

impl StaleCacheProbe {
    pub(super) fn set_up(lab: &Lab) -> Result<Self> {
        let kube = lab.kube_without_nodes()?;
        for (name, role) in
            [("selected", "worker"), ("spare", "node-role.kubernetes.io/control-plane")]
        {
            let room = json!({"cpu": "4", "memory": "8Gi", "pods": "100"});
            let metadata = json!({"name": name, "labels": {role: ""}});
            let node =
                json!({"metadata": metadata, "status": {"capacity": room, "allocatable": room}});
            kube.request("POST", "/api/v1/nodes").json(&node).send()?.ok()?;
            let kube = kube.clone();
            thread::spawn(move || {
                loop {
                    // It fails while the API server is away, as a kubelet's would.
                    drop(heartbeat(&kube, name));
                    thread::sleep(Duration::from_secs(8));
                }
            });
        }
        let probe = Self { account: kube.account("leadsman", Rights::Acting)?, kube };
        probe.select(true)?;
        Ok(probe)
    }

    /// Runs one fault from its beginning to its end. `cause` is a part of what Leadsman is to say
    /// about it.
    pub(super) fn run_fault(
        &self,
        leadsman: &Leadsman,
        cause: &str,
        begin: impl FnOnce() -> Result<()>,
        end: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.wait_until_blocked(leadsman)?;
        begin()?;
        wait_until_down(leadsman, cause)?;
        self.make_cache_stale()?;
        holds_for("it stays up, and takes no step", 2, || {
            Ok(leadsman.get("/readyz")?.status == 200 && self.steps()? == 0)
        })?;
        end()?;
        self.recover(leadsman)
    }

    pub(super) fn wait_until_blocked(&self, leadsman: &Leadsman) -> Result<()> {
        wait_for("it leads, and waits only for the playbook", 180, || {
            let rollout = leadsman.recommendations()?["rollouts"][0].take();
            let gates: Vec<_> = rollout["gates"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|gate| &gate["reason"])
                .collect();
            ensure!(
                gates == ["missing-config-map"] && rollout["nodes"][0]["name"] == "selected",
                "{rollout}"
            );
            ensure!(leadsman.metrics()?.value("leadsman_leader", &[])? == 1.0, "it does not lead");
            Ok(())
        })
    }

    /// Makes old data dangerous.
    pub(super) fn make_cache_stale(&self) -> Result<()> {
        self.select(false)?;
        self.provide_playbook()
    }

    /// Waits until Leadsman has seen the truth, and sets the probe up again.
    pub(super) fn recover(&self, leadsman: &Leadsman) -> Result<()> {
        wait_for("it recovers by itself, and sees that no node is selected", 180, || {
            let all = leadsman.recommendations()?;
            ensure!(
                all["rollouts"][0]["reason"] == "no-nodes-selected"
                    && all["sources"][0]["up"] == true,
                "{all}"
            );
            Ok(())
        })?;
        ensure!(
            self.steps()? == 0,
            "it acted on old data: {:?}",
            self.kube.writes(&self.account.user)?
        );
        self.kube.request("DELETE", &format!("{CONFIG_MAPS}/playbook")).send()?.ok()?;
        // A reconcile reads the nodes before the playbook, so none can find both.
        self.select(true)
    }

    /// Lets the rollout start, which shows that nothing but the faults held it back.
    pub(super) fn let_it_act(&self, leadsman: &Leadsman) -> Result<()> {
        self.wait_until_blocked(leadsman)?;
        self.provide_playbook()?;
        wait_until("with true data it cordons the node and starts one Job", 180, || {
            let is_check = |it: &Value| name(it).starts_with("check-");
            // With no kubelet, the pod that checks the executor must be ended by hand.
            for pod in self.kube.list(PODS)?.iter().filter(|pod| is_check(pod)) {
                let status = json!({"status": {"phase": "Succeeded"}});
                self.kube.patch(&format!("{PODS}/{}/status", name(pod)), &status)?;
            }
            let mut jobs = self.kube.list("/apis/batch/v1/jobs")?;
            jobs.retain(|job| !is_check(job));
            Ok(self.kube.get(NODE)?["spec"]["unschedulable"] == true && jobs.len() == 1)
        })?;
        step(format!("in {} writes", self.steps()?));
        Ok(())
    }

    pub(super) fn select(&self, selected: bool) -> Result<()> {
        self.kube
            .patch(NODE, &json!({"metadata": {"labels": {"pool": selected.then_some("old")}}}))
            .map(drop)
    }

    /// The writes to nodes and Jobs that were tried, refused ones too.
    fn steps(&self) -> Result<usize> {
        let writes = self.kube.writes(&self.account.user)?;
        Ok(writes
            .iter()
            .filter(|write| ["nodes", "jobs"].contains(&write.resource.as_str()))
            .count())
    }

    fn provide_playbook(&self) -> Result<()> {
        self.kube
            .request("POST", CONFIG_MAPS)
            .json(&json!({"metadata": {"name": "playbook"}}))
            .send()?
            .ok()
            .map(drop)
    }
}

pub(super) fn wait_until_down(leadsman: &Leadsman, cause: &str) -> Result<()> {
    wait_for(&format!("Kubernetes is down with \"{cause}\""), 120, || {
        let all = leadsman.recommendations()?;
        ensure!(
            all["sources"][0]["error"].as_str().is_some_and(|error| error.contains(cause)),
            "{all}"
        );
        ensure!(all["rollouts"][0]["state"] == Value::Null, "{all}");
        Ok(())
    })
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn heartbeat(kube: &Kube, node: &str) -> Result<Value> {
    let ready = json!({
        "type": "Ready", "status": "True", "lastHeartbeatTime": format!("{:.0}", Timestamp::now()),
    });
    kube.patch(&format!("/api/v1/nodes/{node}/status"), &json!({"status": {"conditions": [ready]}}))
}
