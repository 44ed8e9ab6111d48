//! An executor that works in the lab, its configuration, and ways to watch a rollout from outside.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::harness::{Kube, Lab, Leadsman, Traffic, wait_for};

/// The target that moves the lab's kubelets from 1.33.4.
pub const NEW_KUBELET: &str = "{kubeletVersion: v1.34.3}";

const SCRIPT: &str = r#"
echo "$NODE_NAME $TARGET" >>/files/executor-runs
echo "preparing $NODE_NAME"
trap 'exit 143' TERM
while [ -e /files/executor-holds ]; do sleep 1; done
if [ -e /files/executor-fails ]; then echo "no space left on device" >&2; exit 1; fi
minor=${TARGET%.*}
case $TARGET in v1.*) echo "${minor#v}" >"/nodes/$NODE_NAME/kubelet-version" ;; esac
"#;

const PLAYBOOK: &str = r#"
- hosts: all
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  tasks:
    - name: Restart the kubelet on the target's minor version
      ansible.builtin.lineinfile:
        path: "/nodes/{{ lookup('env', 'NODE_NAME') }}/kubelet-version"
        regexp: '^1\.'
        line: "{{ lookup('env', 'TARGET')[1:].rsplit('.', 1)[0] }}"
"#;

/// The Jobs of executors and tests in `default`.
pub const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs?labelSelector=leadsman/rollout";

/// Starts `web.yaml` and `untidy.yaml`, and gives the web application's URL.
pub fn estate(kube: &Kube) -> Result<String> {
    kube.apply_file("untidy.yaml")?;
    kube.wait_ready("default", "deployments/api", 2)?;
    kube.wait_ready("default", "deployments/tolerant", 1)?;
    kube.web()
}

/// The executors of the ConfigMap `upgrade`. A kubelet target restarts the node's kubelet; a
/// revision changes nothing.
pub struct Executor {
    lab: Lab,
}

impl Executor {
    /// Creates the ConfigMap in the state namespace.
    pub fn install(lab: &Lab, kube: &Kube, namespace: &str) -> Result<Self> {
        let config_map = json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": "upgrade", "namespace": namespace},
            "data": {"upgrade.sh": SCRIPT, "upgrade.yaml": PLAYBOOK},
        });
        kube.apply(&config_map.to_string())?;
        lab.write("executor-runs", "")?;
        let executor = Self { lab: lab.clone() };
        executor.hold(false).and(executor.fail(false))?;
        Ok(executor)
    }

    /// While this is on, the script does not end.
    pub fn hold(&self, on: bool) -> Result<()> {
        self.switch("executor-holds", on)
    }

    /// While this is on, the script fails with `no space left on device`.
    pub fn fail(&self, on: bool) -> Result<()> {
        self.switch("executor-fails", on)
    }

    /// Each start of the script as `NODE TARGET`, oldest first.
    pub fn runs(&self) -> Result<Vec<String>> {
        Ok(fs::read_to_string(self.lab.path("executor-runs"))?.lines().map(str::to_owned).collect())
    }

    /// Waits for the script's `count`th start, and gives its node.
    pub fn wait_for_run(&self, count: usize) -> Result<String> {
        wait_for(&format!("executor {count} runs"), 600, || {
            let runs = self.runs()?;
            let run = runs.get(count - 1).with_context(|| format!("so far: {runs:?}"))?;
            Ok(run.split(' ').next().unwrap_or_default().to_owned())
        })
    }

    fn switch(&self, name: &str, on: bool) -> Result<()> {
        let path = self.lab.write(name, "")?;
        if !on {
            fs::remove_file(path)?;
        }
        Ok(())
    }
}

/// An entry of `rollouts` over every worker, with the script as its executor. Change it as JSON,
/// which is YAML too.
pub fn rollout(name: &str, target: &str) -> Result<Value> {
    let paths = [("nodes", "/run/lab-nodes"), ("files", "/run/lab-files")];
    let volumes = paths.map(|(name, path)| json!({"name": name, "hostPath": {"path": path}}));
    let mounts = paths.map(|(name, _)| json!({"name": name, "mountPath": format!("/{name}")}));
    Ok(json!({
        "name": name, "nodeSelector": "!node-role.kubernetes.io/control-plane",
        "target": serde_saphyr::from_str::<Value>(target)?,
        "executor": {
            "image": "lab.local/busybox:1", "command": ["sh", "/playbook/upgrade.sh"],
            "configMap": "upgrade", "volumes": volumes, "volumeMounts": mounts,
        },
    }))
}

/// The same rollout, with the machine's `ansible-playbook` as its executor.
pub fn with_ansible(mut rollout: Value) -> Value {
    let executor = &mut rollout["executor"];
    executor["command"] = json!([
        "/usr/bin/ansible-playbook",
        "--inventory=$(NODE_ADDRESS),",
        "/playbook/upgrade.yaml"
    ]);
    executor["volumes"][1] = json!({"name": "usr", "hostPath": {"path": "/usr"}});
    executor["volumeMounts"][1] = json!({"name": "usr", "mountPath": "/usr", "readOnly": true});
    rollout
}

/// `base` with the keys of `changes`, which is YAML, added or replaced.
pub fn with(base: &Value, changes: &str) -> Result<Value> {
    let mut changed = base.as_object().cloned().context("only a map has keys")?;
    changed.extend(serde_saphyr::from_str::<serde_json::Map<_, _>>(changes)?);
    Ok(changed.into())
}

/// A whole configuration with these rollouts, a fast pace and a short Lease.
pub fn config(rollouts: &[&Value]) -> Value {
    json!({"interval": "1s", "leaseDuration": "12s", "rollouts": rollouts})
}

/// Waits until the first rollout's row satisfies `wanted`, and gives the row.
pub fn wait_for_row(
    leadsman: &Leadsman,
    what: &str,
    wanted: impl Fn(&Value) -> bool,
) -> Result<Value> {
    wait_for(what, 900, || {
        let row = leadsman.recommendations()?["rollouts"][0].clone();
        ensure!(wanted(&row), "{row}");
        Ok(row)
    })
}

/// Waits until the first rollout gives this reason.
pub fn wait_for_reason(leadsman: &Leadsman, reason: &str) -> Result<Value> {
    wait_for_row(leadsman, &format!("the reason is {reason}"), |row| row["reason"] == reason)
}

/// Waits until the first rollout is complete at this target, and fails at once if it halts.
pub fn wait_for_the_end(leadsman: &Leadsman, target: &str) -> Result<()> {
    let has_ended = |row: &Value| {
        row["target"] == target && (row["state"] == "complete" || row["state"] == "halted")
    };
    let row = wait_for_row(leadsman, &format!("the rollout to {target} ends"), has_ended)?;
    ensure!(row["state"] == "complete", "{row}");
    Ok(())
}

/// The names of the cordoned nodes.
pub fn cordoned(kube: &Kube) -> Result<Vec<String>> {
    let nodes = kube.list("/api/v1/nodes?fieldSelector=spec.unschedulable=true")?;
    Ok(nodes
        .iter()
        .filter_map(|node| Some(node["metadata"]["name"].as_str()?.to_owned()))
        .collect())
}

/// Polls the nodes. A poll fails if more than `limit` are cordoned.
pub fn watch_cordons(kube: &Kube, limit: usize) -> Traffic {
    let kube = kube.clone();
    Traffic::start(Duration::from_millis(400), move |_| {
        // Nothing can be cordoned while the API server is away.
        let Ok(nodes) = cordoned(&kube) else { return Ok(()) };
        ensure!(nodes.len() <= limit, "cordoned at once: {nodes:?}");
        Ok(())
    })
}

/// Fails unless exactly these nodes are cordoned, and no node has a rollout's mark, its taint or
/// its word to autoscalers.
pub fn ensure_left_clean(kube: &Kube, still_cordoned: &[&str]) -> Result<()> {
    let found = cordoned(kube)?;
    ensure!(found == still_cordoned, "cordoned: {found:?}");
    for node in kube.list("/api/v1/nodes")? {
        let marks = format!("{} {}", node["metadata"]["annotations"], node["spec"]["taints"]);
        let keys = ["\"leadsman/rollout", "upgrade-pending", "autoscaler", "karpenter"];
        let is_marked = keys.iter().any(|key| marks.contains(key));
        ensure!(!is_marked, "{} has {marks}", node["metadata"]["name"]);
    }
    Ok(())
}

/// A string of each node that a JSON pointer finds, in the order of their names.
pub fn of_each_node(kube: &Kube, pointer: &str) -> Result<Vec<String>> {
    let text = |node: &Value| node.pointer(pointer)?.as_str().map(str::to_owned);
    Ok(kube.list("/api/v1/nodes")?.iter().filter_map(text).collect())
}
