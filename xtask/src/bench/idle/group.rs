//! A group's wake, beside scaling up the same release in the same order.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::bench::at_most;
use crate::e2e::idle::environment::Preview;
use crate::e2e::idle::site::{Site, config};
use crate::harness::{Lab, step};

const ROUNDS: u32 = 10;
const RULE: &str = "{name: previews, groupBy: namespace, idleAfter: 3s, activity: {podLog: {}}}";

pub(super) fn wake_time(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let woken = Preview::deploy(&site, "ada", "enabled", "schedule=@yearly")?;
    let bare = Preview::deploy(&site, "bare", "no", "schedule=@yearly")?;
    bare.web.wait_ready(1)?;
    let _leadsman = site.leadsman(&config("", RULE))?.args(&["--act", "idle"]).start()?;
    let mut ours = Duration::ZERO;
    let mut theirs = Duration::ZERO;
    for _ in 0..ROUNDS {
        for workload in ["deployments/web", "deployments/worker", "statefulsets/db"] {
            scale(&site, workload, 0)?;
        }
        woken.db.wait_asleep()?;
        bare.db.wait_asleep()?;
        woken.web.wait_for_waker()?;
        let began = Instant::now();
        woken.web.request("GET", "/").timeout(240).send()?.ok()?;
        let wake = began.elapsed();
        // So that each start has the machine to itself.
        woken.db.wait_asleep()?;
        let scale_up = scale_up(&site)?;
        step(format!("woken in {wake:.2?}, scaled up in {scale_up:.2?}"));
        ours += wake;
        theirs += scale_up;
    }
    println!("on average woken in {:.2?}, scaled up in {:.2?}", ours / ROUNDS, theirs / ROUNDS);
    let ratio = ours.div_duration_f64(theirs);
    at_most("request to reply, over a bare scale-up in the same order", ratio, 1.1)
}

fn scale(site: &Site, workload: &str, replicas: u32) -> Result<()> {
    let path = format!("/apis/apps/v1/namespaces/bare/{workload}");
    site.kube.patch(&path, &json!({"spec": {"replicas": replicas}})).map(drop)
}

/// A watch ends each wait, since polling would slow the start that it times.
fn scale_up(site: &Site) -> Result<Duration> {
    let mut watch = TcpStream::connect("127.0.0.1:8001")?;
    watch.set_read_timeout(Some(Duration::from_secs(240)))?;
    write!(watch, "GET /api/v1/namespaces/bare/pods?watch=1 HTTP/1.0\r\nHost: localhost\r\n\r\n")?;
    let events = BufReader::new(watch).lines().map_while(Result::ok);
    let mut ready = events.filter(|event| event.contains(r#""type":"Ready","status":"True""#));
    let began = Instant::now();
    for stage in [&["statefulsets/db"][..], &["deployments/web", "deployments/worker"]] {
        stage.iter().try_for_each(|workload| scale(site, workload, 1))?;
        let mut awaited = stage.to_vec();
        while !awaited.is_empty() {
            let event: Value = serde_json::from_str(&ready.next().context("no pod is ready")?)?;
            let app = event["object"]["metadata"]["labels"]["app"].as_str().unwrap_or("none");
            awaited.retain(|workload| !workload.ends_with(app));
        }
    }
    Ok(began.elapsed())
}
