//! Activity as Traefik shows it: in its access log, and in its metrics.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::site::{Site, config};
use super::traefik;
use crate::harness::{Lab, Prometheus, Traffic, holds_for, wait_until};
use crate::workspace;

pub(super) fn run(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let logged = site.deploy("ada", 1)?;
    let by_ingress = site.deploy("pr-1", 1)?;
    let by_gateway = site.deploy("pr-2", 1)?;
    let log = lab.path("traefik.log");
    let flags =
        [traefik::gateway_flag(&site.kube)?, format!("--accessLog.filePath={}", log.display())];
    let _traefik = traefik::start(lab, &[&flags[0], &flags[1], "--accessLog.format=json"])?;
    traefik::add_gateway(&site.kube, "pr-2")?;
    let _prometheus = lab.prometheus(&[traefik::METRICS_URL])?;
    let apps = [&logged, &by_ingress, &by_gateway];
    apps.iter().try_for_each(|app| app.wait_ready(1))?;

    let rules = |heartbeat: Option<&str>| -> Result<String> {
        let access_log = json!({"path": log, "stalledAfter": "9s", "heartbeatUrl": heartbeat});
        let prometheus = json!({"uri": Prometheus::URL, "query": documented_query()?});
        let of_log = json!({"name": "log", "namespaceSelector": "team=ada", "idleAfter": "20s",
                            "activity": {"accessLog": access_log}});
        let of_query = json!({"name": "query", "idleAfter": "20s",
                              "activity": {"prometheus": prometheus}});
        Ok(config("", &format!("{of_log}, {of_query}")))
    };
    let visitors = Traffic::start(Duration::from_secs(2), |_| {
        let visit = |host| traefik::request(host, "GET", "/").send().map(drop);
        ["ada", "pr-1", "pr-2-gateway"].into_iter().try_for_each(visit)
    });
    let launch = site.leadsman(&rules(None)?)?.args(&["--act", "idle"]);
    let leadsman = launch.start()?;
    apps.iter().try_for_each(|app| app.wait_reason(&leadsman, "in-use").map(drop))?;
    holds_for("visitors keep all three awake", 30, || {
        Ok(logged.size()? + by_ingress.size()? + by_gateway.size()? == 3)
    })?;
    let warnings = logged.wait_reason(&leadsman, "in-use")?["warnings"].to_string();
    let expected = ["no-user-agent", "open-connections-unseen"];
    ensure!(expected.iter().all(|reason| warnings.contains(reason)), "{warnings}");

    drop(visitors);
    logged.wait_reason(&leadsman, "activity-unknown")?;
    by_ingress.wait_asleep()?;
    by_gateway.wait_asleep()?;
    ensure!(logged.size()? == 1, "it slept on a silent log");
    launch.config(&rules(Some(traefik::URL))?)?;
    logged.wait_asleep()?;

    // Traefik goes on writing to the file that it has open.
    std::fs::remove_file(&log)?;
    lab.write("traefik.log", "\n")?;
    wait_until("a log that misses the heartbeat counts as broken", 60, || {
        Ok(leadsman.recommendations()?["sources"].to_string().contains("although the ingress"))
    })
}

/// The manual's query, at a pace that suits a scenario.
fn documented_query() -> Result<String> {
    let page = std::fs::read_to_string(workspace::root().join("docs/idle-activity.md"))?;
    let block = page.split("```promql").find(|block| block.contains("traefik_service_requests"));
    let query = block.and_then(|block| block.split("```").next()).context("there is no query")?;
    Ok(query.replace("1m", "5s").replace("1d", "10m"))
}
