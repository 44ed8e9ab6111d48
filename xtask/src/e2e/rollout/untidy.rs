//! Three workers with all that makes a drain hard, upgraded through a `kill -9`.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, Executor, NEW_KUBELET, cordoned, wait_for_reason, with};
use crate::harness::{
    Kube, Lab, Launch, Leadsman, Rights, Run, Traffic, holds_for, step, wait_for, wait_until,
};

const SINGLE: &str = "/apis/apps/v1/namespaces/default/deployments/single";

const WORK: &str = "---
{apiVersion: batch/v1, kind: Job, metadata: {name: report}, spec: {backoffLimit: 0, template: {
  spec: {restartPolicy: Never, nodeSelector: {kubernetes.io/hostname: worker-3},
    volumes: [{name: files, hostPath: {path: /run/lab-files}}],
    containers: [{name: main, image: 'lab.local/busybox:1',
      command: [sh, -c, 'until test -e /files/report-ends; do sleep 1; done'],
      volumeMounts: [{name: files, mountPath: /files}]}]}}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: broken}, spec: {
  selector: {matchLabels: {app: broken}}, template: {metadata: {labels: {app: broken}}, spec: {
    nodeSelector: {kubernetes.io/hostname: worker-2},
    containers: [{name: main, image: 'lab.local/busybox:1', command: ['false']}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: single},
  spec: {selector: {app: single}, ports: [{port: 80, targetPort: 8080}]}}
";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    let web = fixture::estate(&kube)?;
    kube.apply(WORK)?;
    let executor = Executor::install(lab, &kube, "default")?;
    let account = kube.account("leadsman", Rights::Acting)?;
    let rollout = fixture::rollout("kubelet-1-34", NEW_KUBELET)?;
    let launch = lab.leadsman().account(&account);
    let configure = |it: &Value| launch.clone().config(&fixture::config(&[it]).to_string());
    let advising = configure(&rollout)?;
    report_what_blocks(&kube, &advising)?;
    report_what_hurts(&kube, &advising)?;

    let rollout = with(&rollout, "drain: {surgeSingletons: true, detachTimeout: 10m}")?;
    let urls = [web, kube.service_url("default", "api")?, kube.service_url("default", "single")?];
    let traffic = urls.map(|url| Traffic::get(&url));
    let cordons = fixture::watch_cordons(&kube, 1);
    let moves = watch_moves(&kube);
    let acting = advising.args(&["--act", "node-upgrade"]);
    let changed = |key: &str, value: Value| {
        let mut rollout = rollout.clone();
        rollout["executor"][key] = value;
        configure(&rollout)
    };
    changed("serviceAccountName", "nobody".into())?;
    let mut leadsman = acting.start()?;
    wait_for_reason(&leadsman, "missing-service-account")?;
    changed("image", "lab.local/missing:1".into())?;
    step(&wait_for_reason(&leadsman, "executor-cannot-start")?["explanation"]);
    ensure!(cordoned(&kube)?.is_empty());

    configure(&rollout)?;
    wait_until("the single replica is given a second pod", 900, || {
        Ok(kube.get(SINGLE)?["spec"]["replicas"] == 2)
    })?;
    leadsman.kill()?;
    let leadsman = acting.start()?;
    finish_work_and_detach(lab, &kube, &executor, &leadsman)?;
    fixture::wait_for_the_end(&leadsman, "v1.34.3")?;

    for (name, traffic) in ["web", "api", "single"].into_iter().zip(traffic) {
        step(format!("{name}: {} requests, and none failed", traffic.stop().all_succeeded()?));
    }
    cordons.stop().all_succeeded()?;
    moves.stop().all_succeeded()?;
    ensure_evicted_once(&kube, &account.user, &["single", "tolerant"])?;
    ensure!(kube.get("/apis/batch/v1/namespaces/default/jobs/report")?["status"]["succeeded"] == 1);
    let single = kube.get(SINGLE)?;
    ensure!(
        single["spec"]["replicas"] == 1 && !single.to_string().contains("leadsman"),
        "{single}"
    );
    deploy("single", 3, json!({}))?;
    fixture::ensure_left_clean(&kube, &[])
}

/// An eviction that the `kill -9` cuts off is logged as a server error even if it took effect, so
/// each one that was not refused counts, and its pod must be gone.
fn ensure_evicted_once(kube: &Kube, user: &str, apps: &[&str]) -> Result<()> {
    let mut evictions = kube.writes(user)?;
    evictions.retain(|it| it.resource == "pods/eviction" && !(400..500).contains(&it.status));
    let evictions: Vec<_> = evictions.iter().map(|it| (it.name.as_str(), it.status)).collect();
    step(format!("evictions and their status codes: {evictions:?}"));
    let pods = kube.list("/api/v1/namespaces/default/pods")?;
    for app in apps {
        let names = evictions.iter().map(|(name, _)| *name);
        let evicted: BTreeSet<_> = names.filter(|name| name.starts_with(app)).collect();
        ensure!(evicted.len() == 1, "one pod of {app} should have been evicted: {evicted:?}");
        for name in evicted {
            ensure!(
                pods.iter().all(|pod| pod["metadata"]["name"] != name),
                "{name} is still there"
            );
        }
    }
    Ok(())
}

/// A web server, applied on the server's side as Helm 4 does. `extra` adds to its pod.
fn deploy(name: &str, replicas: u32, extra: Value) -> Result<()> {
    let script =
        "hostname >/tmp/index.html; trap exit TERM; sleep 5; httpd -fp 8080 -h /tmp & wait";
    let mut pod = extra;
    pod["containers"] = json!([{
        "name": "main", "image": "lab.local/busybox:1", "command": ["sh", "-c", script],
        "lifecycle": {"preStop": {"sleep": {"seconds": 5}}},
        "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
        "ports": [{"containerPort": 8080, "hostPort": (name == "ports").then_some(81)}],
    }]);
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    });
    let mut kubectl = Command::new("kubectl");
    kubectl.args(["apply", "--server-side", "--validate=false", "-f", "-"]);
    kubectl.input(deployment.to_string())?.text().map(drop)
}

fn wait_for_report(launch: &Launch, list: &str, wanted: &[(usize, &str)]) -> Result<()> {
    wait_for(&format!("the report's {list} include {wanted:?}"), 240, || {
        let row = &launch.command(&["plan", "--output", "json"])?.json()?["rollouts"][0];
        for (node, code) in wanted {
            let mut found = row["nodes"][node][list].as_array().into_iter().flatten();
            ensure!(found.any(|it| it["reason"] == *code), "{row}");
        }
        Ok(())
    })
}

/// The real scheduler must agree that the pods have nowhere to go.
fn report_what_blocks(kube: &Kube, launch: &Launch) -> Result<()> {
    let spread = json!({"topologySpreadConstraints": [{
        "maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "spread"}},
    }]});
    let cases = [("spread", spread, "topology-spread"), ("ports", json!({}), "no-host-port")];
    for (name, extra, reason) in cases {
        deploy(name, 3, extra)?;
        let pods = format!("/api/v1/namespaces/default/pods?labelSelector=app={name}");
        wait_for_report(launch, "reasons", &[(0, reason), (1, reason), (2, reason)])?;
        kube.kubectl("cordon worker-2")?;
        kube.kubectl(&format!("delete pod -l app={name} --field-selector spec.nodeName=worker-2"))?;
        wait_until("the scheduler finds no node either", 60, || {
            Ok(json!(kube.list(&pods)?).to_string().contains("Unschedulable"))
        })?;
        kube.kubectl(&format!("delete deployment {name} --cascade=foreground"))?;
        kube.kubectl("uncordon worker-2")?;
    }
    kube.kubectl("create pdb api --selector app=api --max-unavailable 0")?;
    wait_for_report(launch, "reasons", &[(0, "budget-never-allows")])?;
    kube.kubectl("delete pdb api").map(drop)
}

fn report_what_hurts(kube: &Kube, launch: &Launch) -> Result<()> {
    kube.kubectl("cordon worker-2 worker-3")?;
    deploy("single", 1, json!({}))?;
    kube.wait_ready("default", "deployments/single", 1)?;
    kube.kubectl("uncordon worker-2 worker-3")?;
    let wanted =
        [(0, "would-interrupt"), (0, "ignores-cordon"), (1, "already-unready"), (2, "would-wait")];
    wait_for_report(launch, "warnings", &wanted)?;
    println!("{}", launch.command(&["plan"])?.text()?);
    Ok(())
}

/// The lab has no CSI driver, so the attachment is written into the node's status.
fn finish_work_and_detach(
    lab: &Lab,
    kube: &Kube,
    executor: &Executor,
    leadsman: &Leadsman,
) -> Result<()> {
    wait_for_reason(leadsman, "awaiting-work")?;
    let attach = |volumes: Value| {
        kube.patch(
            "/api/v1/nodes/worker-3/status",
            &json!({"status": {"volumesAttached": volumes}}),
        )
    };
    attach(json!([{"name": "kubernetes.io/csi/lab^data", "devicePath": ""}]))?;
    let is_waiting = || Ok(cordoned(kube)? == ["worker-3"] && executor.runs()?.len() == 2);
    holds_for("the last node waits for the Job", 5, is_waiting)?;
    lab.write("report-ends", "")?;
    wait_for_reason(leadsman, "awaiting-detach")?;
    holds_for("and for the volume", 3, is_waiting)?;
    attach(Value::Null).map(drop)
}

/// A poll fails if a new pod lands on a node with the old kubelet, though one with the new is in
/// service: that pod would have to move again.
fn watch_moves(kube: &Kube) -> Traffic {
    let kube = kube.clone();
    let mut known = BTreeSet::new();
    let mut had_a_choice = false;
    Traffic::start(Duration::from_secs(1), move |_| {
        let pods =
            kube.list("/api/v1/namespaces/default/pods?labelSelector=app+in+(web,api,single)")?;
        let mut upgraded = kube.list("/api/v1/nodes")?;
        upgraded.retain(|node| node["status"]["nodeInfo"]["kubeletVersion"] == "v1.34.3");
        for pod in pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string()) {
            let name = &pod["metadata"]["name"];
            let node = &pod["spec"]["nodeName"];
            let is_final = upgraded.iter().any(|it| it["metadata"]["name"] == *node);
            let is_new = known.insert(name.to_string());
            ensure!(!is_new || !had_a_choice || is_final, "{name} went to {node}");
        }
        had_a_choice = upgraded.iter().any(|node| node["spec"]["unschedulable"] != true);
        Ok(())
    })
}
