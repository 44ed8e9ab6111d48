//! `podLog` on 1,000 applications, on a real API server. A thousand real pods do not fit on one
//! machine, so nginx stands in for their kubelet, and gives each the same 50 lines of probes.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::fleet::create;
use crate::harness::{HOST, Kube, Lab, Rights, holds_for, step, wait_until};

const APPS: usize = 1000;
const CONFIG: &str = "idle: {rules: [{name: all, idleAfter: 30m, activity: {podLog: {}}}]}";
/// Each log is read ten times in `idleAfter`, so this is a little more than one round.
const STEADY: Duration = Duration::from_secs(200);

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube_without_nodes()?;
    let line = |age: i64| {
        let time = Timestamp::now() - age.seconds();
        let logged = time.strftime("%d/%b/%Y:%T %z");
        format!("{time} ::1 - - [{logged}] \"GET / HTTP/1.1\" 200 2 \"-\" \"kube-probe/1.34\"\n")
    };
    let log = lab.write("kubelet/log", (1..50).rev().map(line).collect::<String>())?;
    let certificates = lab.certificates("kubelet")?;
    let server = format!(
        "server {{ listen 10250 ssl; ssl_certificate {}; ssl_certificate_key {};
                   access_log off; root /; try_files {} =404; }}",
        certificates.cert.display(),
        certificates.key.display(),
        log.display()
    );
    let _kubelet = lab.nginx(10250, &server)?;
    fill(&kube)?;
    step("the applications are made");

    let account = kube.account("leadsman", Rights::ReadOnly)?;
    let leadsman = lab.leadsman().config(CONFIG)?.account(&account).start()?;
    let known = || {
        anyhow::Ok(leadsman.metrics()?.select("leadsman_idle_seconds_since_last_hit", &[]).len())
    };
    wait_until("every log has been read", 300, || Ok(known()? == APPS))?;
    let before = kube.requests(&account.user)?.len();
    let cpu_before = leadsman.cpu_time()?;
    let began = Instant::now();
    holds_for("it stays up", STEADY.as_secs(), || Ok(leadsman.get("/healthz")?.status == 200))?;
    let cpu = (leadsman.cpu_time()? - cpu_before).div_duration_f64(began.elapsed());
    let requests = kube.requests(&account.user)?.split_off(before);
    let logs = requests.iter().filter(|request| request.resource == "pods/log").count();
    println!(
        "in {STEADY:?}: {logs} reads of a log, {} other requests; {:.1}% of a core; peak {:.0} MB",
        requests.len() - logs,
        100.0 * cpu,
        leadsman.peak_memory()? as f64 / 1e6
    );
    ensure!((APPS / 2..=2 * APPS).contains(&logs), "each log should be read about once");
    Ok(())
}

/// The Deployments are paused and their pods made here, since no kubelet would start any.
fn fill(kube: &Kube) -> Result<()> {
    let addresses = json!([{"type": "InternalIP", "address": HOST}]);
    let status =
        json!({"addresses": addresses, "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}}});
    create(kube, "/api/v1/nodes", &json!({"metadata": {"name": "node"}, "status": status}))?;
    kube.kubectl("label namespace default leadsman/idle=enabled")?;
    let owner = kube.get("/api/v1/namespaces/default")?["metadata"]["uid"].take();
    let pods = "/api/v1/namespaces/default/pods";
    for number in 0..APPS {
        let name = format!("web-{number}");
        let labels = json!({"app": name});
        let containers = json!([{"name": "web", "image": "web"}]);
        let template = json!({"metadata": {"labels": labels}, "spec": {"containers": containers}});
        let spec =
            json!({"paused": true, "selector": {"matchLabels": labels}, "template": template});
        let deployment = json!({"metadata": {"name": name}, "spec": spec});
        create(kube, "/apis/apps/v1/namespaces/default/deployments", &deployment)?;
        // The garbage collector leaves a pod alone if it does not know the owner's group.
        let owner = json!({"apiVersion": "lab.test/v1", "kind": "ReplicaSet", "uid": owner,
                           "name": format!("{name}-1"), "controller": true});
        let metadata = json!({"name": format!("{name}-1-a"), "ownerReferences": [owner],
                              "labels": {"pod-template-hash": "1"}});
        let spec = json!({"containers": containers, "nodeName": "node",
                          "tolerations": [{"operator": "Exists"}]});
        create(kube, pods, &json!({"metadata": metadata, "spec": spec}))?;
        let status =
            json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
        kube.patch(&format!("{pods}/{name}-1-a/status"), &json!({"status": status}))?;
    }
    Ok(())
}
