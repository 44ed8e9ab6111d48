//! 5,000 applications on a real API server with no nodes: nine in ten asleep, and the rest with a
//! pod that waits.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::e2e::idle::site::{config, scraping_rule};
use crate::harness::{HOST, Kube, Lab, Rights, holds_for, step, wait_for};

const NAMESPACES: usize = 50;
const APPS_EACH: usize = 100;
const SLEEPERS: usize = NAMESPACES * APPS_EACH / 10 * 9;
/// Five looks, and several renewals of every watch.
const STEADY: Duration = Duration::from_secs(75);

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube_without_nodes()?;
    let more_addresses =
        json!({"metadata": {"name": "more"}, "spec": {"cidrs": ["198.18.128.0/18"]}});
    create(&kube, "/apis/networking.k8s.io/v1/servicecidrs", &more_addresses)?;
    thread::scope(|scope| {
        let kube = &kube;
        let makers = [0, 1, 2, 3].map(|first| {
            scope.spawn(move || (first..NAMESPACES).step_by(4).try_for_each(|n| fill(kube, n)))
        });
        makers.into_iter().try_for_each(|maker| maker.join().expect("a maker does not panic"))
    })?;
    step("the applications are made");

    let account = kube.account("leadsman", Rights::Acting)?;
    let config =
        config("", &scraping_rule("idleAfter: 30m")).replace("interval: 1s", "interval: 15s");
    let leadsman = lab
        .leadsman()
        .config(&config)?
        .account(&account)
        .env("POD_IP", HOST)
        .args(&["--act", "idle"])
        .start()?;
    wait_for("every sleeper is routed", 900, || {
        thread::sleep(Duration::from_secs(5));
        let routes = leadsman
            .metrics()?
            .sum("leadsman_actions_total", &[("action", "route"), ("result", "success")]);
        ensure!(routes >= SLEEPERS as f64, "{routes} are");
        Ok(())
    })?;

    let before = kube.requests(&account.user)?.len();
    let cpu_before = leadsman.cpu_time()?;
    let began = Instant::now();
    holds_for("it stays up", STEADY.as_secs(), || Ok(leadsman.get("/healthz")?.status == 200))?;
    let cpu = (leadsman.cpu_time()? - cpu_before).div_duration_f64(began.elapsed());
    let requests = kube.requests(&account.user)?.split_off(before);
    let count = |verb: &str| requests.iter().filter(|request| request.verb == verb).count();
    println!(
        "in {STEADY:?}: {} lists, {} watches renewed, {} gets, {} updates; {:.1}% of a core; peak \
         {:.0} MB",
        count("list"),
        count("watch"),
        count("get"),
        count("update"),
        100.0 * cpu,
        leadsman.peak_memory()? as f64 / 1e6
    );
    ensure!(
        leadsman.metrics()?.select("leadsman_idle_asleep", &[]).len() == NAMESPACES * APPS_EACH
            && count("watch") > 0
    );
    let is_expected = |verb: &str, resource: &str| {
        ["get", "watch"].contains(&verb) || (verb, resource) == ("update", "leases")
    };
    let others: Vec<_> =
        requests.iter().filter(|request| !is_expected(&request.verb, &request.resource)).collect();
    ensure!(others.is_empty(), "it listed or wrote: {others:?}");
    Ok(())
}

fn fill(kube: &Kube, number: usize) -> Result<()> {
    let namespace = format!("team-{number}");
    create(
        kube,
        "/api/v1/namespaces",
        &json!({"metadata": {"name": namespace, "labels": {"leadsman/idle": "enabled"}}}),
    )?;
    for app in 0..APPS_EACH {
        let name = format!("web-{app}");
        let asleep = app % 10 != 0;
        let labels = json!({"app": name});
        let service = json!({"metadata": {"name": name},
                             "spec": {"selector": labels, "ports": [{"port": 80}]}});
        // The new range of addresses takes a moment to come into use.
        let path = format!("/api/v1/namespaces/{namespace}/services");
        create(kube, &path, &service).or_else(|_| {
            wait_for("a Service gets an address", 60, || create(kube, &path, &service))
        })?;
        let pod = json!({"containers": [{"name": "web", "image": "web",
                                         "resources": {"requests": {"cpu": "500m"}}}]});
        let mut deployment = json!({
            "metadata": {"name": name},
            // Pausing spares the control plane an empty ReplicaSet for each.
            "spec": {"replicas": u8::from(!asleep), "paused": asleep,
                     "selector": {"matchLabels": labels},
                     "template": {"metadata": {"labels": labels}, "spec": pod}},
        });
        if asleep {
            let record =
                r#"{"version":1,"state":"asleep","replicas":1,"since":"2026-03-01T09:15:00Z"}"#;
            deployment["metadata"]["annotations"] = json!({"leadsman/sleep": record});
            deployment["metadata"]["labels"] =
                json!({"leadsman/asleep": "true", "leadsman/install": "default"});
        }
        create(kube, &format!("/apis/apps/v1/namespaces/{namespace}/deployments"), &deployment)?;
    }
    Ok(())
}

pub(super) fn create(kube: &Kube, path: &str, object: &Value) -> Result<()> {
    kube.request("POST", path).json(object).send()?.ok().map(drop)
}
