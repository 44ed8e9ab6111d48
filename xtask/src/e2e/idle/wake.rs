//! The whole cycle by EndpointSlice, and every way out of it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::site::{App, KEEP_AWAKE, Site, config, scraping_rule, wait_held};
use super::traefik;
use crate::harness::{Lab, Launch, Leadsman, Run, holds_for, http, step, wait_for, wait_until};

const CROWD: u32 = 200;

pub(super) fn run(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let _traefik = traefik::start(lab, &[])?;
    let ada = site.deploy("ada", 2)?;
    let bob = site.deploy_as("bob", "StatefulSet", 1, "enabled", 0)?;
    let outsider = site.deploy_as("cy", "Deployment", 1, "no", 0)?;
    let advising = site.leadsman(&config("", &scraping_rule("idleAfter: 10s")))?;
    advice(&site, &advising, &ada)?;

    let acting = advising.clone().args(&["--act", "idle"]);
    let mut leadsman = acting.start()?;
    ada.wait_asleep()?;
    bob.wait_asleep()?;
    let metrics = leadsman.metrics()?;
    ensure!(metrics.sum("leadsman_idle_asleep", &[]) == 2.0);
    ensure!(metrics.sum("leadsman_idle_freed_memory_bytes", &[]) == f64::from(3 * (64 << 20)));

    leadsman.kill()?;
    let mut leadsman = acting.start()?;
    crowd(&site, &leadsman, &ada)?;
    ensure!(bob.size()? == 0, "ada's traffic woke bob");
    out_of_the_path(&mut leadsman, &ada)?;
    web_socket(&leadsman, &bob)?;
    let events = site.kube.list("/api/v1/namespaces/ada/events?fieldSelector=source=leadsman")?;
    ensure!(
        ["Slept", "Woken"]
            .iter()
            .all(|reason| events.iter().any(|event| event["reason"] == *reason)),
        "{events:?}"
    );

    ada.wait_asleep()?;
    // As `kubectl rollout undo` does.
    ada.annotate("leadsman/sleep", None)?;
    site.kube.kubectl("label namespace ada leadsman/idle-")?;
    wait_until("opting out wakes ada", 120, || Ok(ada.size()? == 2 && ada.route()?.is_none()))?;
    site.kube.kubectl("label namespace ada leadsman/idle=enabled")?;
    ada.wait_asleep()?;
    bob.wait_asleep()?;
    leadsman.terminate()?;
    without_a_server(&advising, &ada, &bob)?;
    ensure!(site.writes_to(&outsider)? == 0 && outsider.size()? == 1);
    Ok(())
}

fn advice(site: &Site, launch: &Launch, ada: &App) -> Result<()> {
    ada.wait_ready(2)?;
    let leadsman = launch.start()?;
    let row = ada.wait_reason(&leadsman, "idle")?;
    ensure!(row["recommendation"] == "sleep" && row["acting"] == false, "{row}");
    ensure!(
        leadsman
            .metrics()?
            .value("leadsman_idle_reclaimable_cpu_cores", &[("app_namespace", "ada")])?
            == 0.2
    );
    let plan = launch.command(&["plan"])?.capture()?;
    let plan = String::from_utf8_lossy(&plan.stdout);
    ensure!(
        plan.contains("ada/web") && plan.contains("would free") && !plan.contains("cy/web"),
        "{plan}"
    );
    ensure!(site.kube.writes(&site.account.user)?.is_empty(), "it wrote without --act");
    step("without --act it advises, and writes nothing");
    Ok(())
}

fn crowd(site: &Site, leadsman: &Leadsman, ada: &App) -> Result<()> {
    ada.wait_for_waker()?;
    traefik::wait_for_waker(ada.namespace)?;
    let stranger = http::request("POST", traefik::URL).header("host", "ada.test").body("x");
    ensure!(stranger.send()?.status == 401);
    ada.request("GET", "/").header("user-agent", "kube-probe/1.34").send()?;
    holds_for("noise, and a request with no login, wake nothing", 2, || Ok(ada.size()? == 0))?;

    let writes_before = site.writes_to(ada)?;
    let body = |number: u32| format!("{number},").repeat(number as usize * 50).into_bytes();
    let send = |number: u32| {
        let request = traefik::request(
            ada.namespace,
            ["GET", "POST"][number as usize % 2],
            &format!("/crowd/{number}?q=a%20b&n={number}"),
        );
        let request = request.header("x-number", &number.to_string());
        ada.expect_answer(if number % 2 == 1 { request.body(body(number)) } else { request })
    };
    site.origin.set_ready("ada", false);
    thread::scope(|scope| {
        let requests: Vec<_> = (0..CROWD).map(|number| scope.spawn(move || send(number))).collect();
        let held = wait_held(leadsman, CROWD);
        site.origin.set_ready("ada", true);
        held.and(
            requests
                .into_iter()
                .try_for_each(|request| request.join().expect("a request does not panic")),
        )
    })?;
    ensure!(ada.size()? == 2 && site.writes_to(ada)? <= writes_before + 2, "it was woken twice");
    ada.annotate(KEEP_AWAKE, Some("true"))?;

    for number in 0..CROWD {
        let seen = site.origin.seen(&format!("/crowd/{number}?"));
        let [seen] = &seen[..] else {
            anyhow::bail!("request {number} arrived {} times", seen.len())
        };
        let (method, body) = if number % 2 == 1 { ("POST", body(number)) } else { ("GET", vec![]) };
        ensure!(
            (&*seen.app, &*seen.method, &seen.body) == ("ada", method, &body),
            "request {number} changed"
        );
        ensure!(
            seen.target.ends_with(&format!("?q=a%20b&n={number}"))
                && seen.headers["x-number"] == number.to_string()
        );
    }
    step("each request arrived once and whole, after one wake");
    wait_until("the wake is timed", 60, || {
        Ok(leadsman.metrics()?.sum("leadsman_idle_wake_duration_seconds_count", &[]) == 1.0)
    })
}

fn out_of_the_path(leadsman: &mut Leadsman, ada: &App) -> Result<()> {
    wait_until("ada's route is gone", 120, || Ok(ada.route()?.is_none()))?;
    leadsman.signal("STOP")?;
    let served = wait_for("30 requests in a row are served while Leadsman is frozen", 60, || {
        (0..30).try_for_each(|_| ada.request("GET", "/direct").timeout(2).send()?.ok().map(drop))
    });
    leadsman.signal("CONT")?;
    served.and(ada.annotate(KEEP_AWAKE, None))
}

fn web_socket(leadsman: &Leadsman, bob: &App) -> Result<()> {
    let mut socket = TcpStream::connect(bob.url.trim_start_matches("http://"))?;
    socket.set_read_timeout(Some(Duration::from_secs(180)))?;
    socket.write_all(
        b"GET /socket HTTP/1.1\r\nHost: web\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
    )?;
    let mut lines = BufReader::new(socket.try_clone()?).lines().map_while(Result::ok);
    let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
    ensure!(head.first().is_some_and(|status| status.contains("101")), "{head:?}");
    bob.wait_reason(leadsman, "in-use")?;
    holds_for("a silent WebSocket keeps bob awake", 16, || Ok(bob.size()? == 1))?;
    socket.write_all(b"still there\n")?;
    ensure!(lines.next().context("the socket has closed")? == "still there");
    Ok(())
}

fn without_a_server(launch: &Launch, ada: &App, bob: &App) -> Result<()> {
    let advising = launch.start()?;
    wait_until("without --act the sleepers are orphans", 60, || {
        Ok(advising.metrics()?.value("leadsman_orphans", &[("controller", "idle")])? == 2.0)
    })?;
    drop(advising);

    ensure!(launch.command(&["wake", "ada/none"])?.capture()?.status.code() == Some(1));
    launch.command(&["wake", "ada/web"])?.run()?;
    ensure!((ada.size()?, ada.route()?, bob.size()?) == (2, None, 0) && bob.route()?.is_some());
    launch.command(&["wake", "--all"])?.run()?;
    ensure!((bob.size()?, bob.route()?) == (1, None));

    let record = r#"{"version":1,"state":"asleep","replicas":3,"since":"2026-03-01T09:15:00Z"}"#;
    ada.patch(
        &json!({"metadata": {"annotations": {"leadsman/sleep": record}}, "spec": {"replicas": 0}}),
    )?;
    launch.command(&["release"])?.run()?;
    ensure!(ada.size()? == 3);
    for app in [ada, bob] {
        ensure!(app.object()?["metadata"]["annotations"].get("leadsman/sleep").is_none());
    }
    step("wake and release work with no server");
    Ok(())
}
