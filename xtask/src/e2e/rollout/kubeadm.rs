//! The shipped playbook on two workers, with the real kubeadm and stand-ins for apt and systemd.
//!
//! It runs in the executor's container, so `/etc` is the container's and not the machine's.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, NEW_KUBELET, of_each_node};
use crate::harness::{Kube, Lab, Rights};
use crate::workspace;

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(2)?;
    let playbook = workspace::root().join("deploy/executors/kubeadm-upgrade.yaml");
    let files = json!({
        "kubeadm-upgrade.yaml": fs::read_to_string(playbook)?,
        "kubeadm-node": fs::read_to_string(Lab::source("kubeadm-node"))?,
    });
    config_map(&kube, "default", "upgrade", files)?;
    let cluster = json!({
        "apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
        "kubernetesVersion": "v1.34.3",
    });
    config_map(
        &kube,
        "kube-system",
        "kubeadm-config",
        json!({"ClusterConfiguration": cluster.to_string()}),
    )?;
    let kubelet = fs::read_to_string(kube.node_folder("worker-1").join("kubelet.yaml"))?;
    config_map(&kube, "kube-system", "kubelet-config", json!({"kubelet": kubelet}))?;

    let mut rollout = fixture::rollout("kubelet-1-34", NEW_KUBELET)?;
    let executor = &mut rollout["executor"];
    executor["command"] = json!(["sh", "/playbook/kubeadm-node"]);
    executor["onNode"] = true.into();
    executor["attempts"] = 1.into();
    let paths = [
        ("usr", "/usr", true),
        ("tools", "/run/lab-tools", true),
        ("nodes", "/run/lab-nodes", false),
        ("files", "/run/lab-files", false),
        ("kubelet", "/var/lib/kubelet", false),
    ];
    executor["volumes"] =
        json!(paths.map(|(name, path, _)| json!({"name": name, "hostPath": {"path": path}})));
    executor["volumeMounts"] = json!(paths.map(|(name, path, read_only)| {
        json!({"name": name, "mountPath": path, "readOnly": read_only})
    }));
    let launch = lab.leadsman().config(&fixture::config(&[&rollout]).to_string())?;
    let launch = launch.account(&kube.account("leadsman", Rights::Acting)?);
    fixture::wait_for_the_end(&launch.args(&["--act", "node-upgrade"]).start()?, "v1.34.3")?;

    let places = of_each_node(&kube, "/status/capacity/pods")?;
    ensure!(places == ["110", "77", "77"], "kubeadm did not apply the patches: {places:?}");
    for (node, list) in [("worker-1", "kubernetes.list"), ("worker-2", "site.sources")] {
        let log = fs::read_to_string(lab.path(&format!("{node}.apt")))?;
        let wanted =
            [&format!("update {list}\n"), "kubectl=1.34.3-*", "hold kubeadm kubelet kubectl"];
        ensure!(wanted.iter().all(|line| log.contains(line)), "{node}: {log}");
    }
    fixture::ensure_left_clean(&kube, &[])
}

fn config_map(kube: &Kube, namespace: &str, name: &str, data: Value) -> Result<()> {
    let metadata = json!({"name": name, "namespace": namespace});
    let object =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    kube.apply(&object.to_string())
}
