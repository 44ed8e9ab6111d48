//! Two replicas, an API server that goes away, and stored state that cannot be read.

use std::process::Command;
use std::thread;

use anyhow::{Result, ensure};

use super::site::{App, Site, answered, config, scraping_rule};
use crate::harness::{HOST, Lab, Launch, Leadsman, Run, holds_for, http, step, wait_until};

const SECOND_HOST: &str = "198.18.0.2";
const RECORD: &str = "leadsman/sleep";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    Command::new("ip")
        .args(["address", "add", &format!("{SECOND_HOST}/24"), "dev", "br0"])
        .run()?;
    let ada = site.deploy("ada", 2)?;
    let bob = site.deploy("bob", 1)?;
    let cy = site.deploy("cy", 1)?;
    let replica = |host: &str| {
        let waker = format!("listenAddress: '{host}:9116', advertiseAddress: {host}");
        anyhow::Ok(
            site.leadsman(&config(&waker, &scraping_rule("idleAfter: 10s")))?
                .args(&["--act", "idle"]),
        )
    };
    let first_launch = replica(HOST)?;
    let second_launch = replica(SECOND_HOST)?;
    let mut first = first_launch.start()?;
    wait_leader(&first, true)?;
    let mut second = second_launch.start()?;
    super::race::run(&site, &cy)?;
    [&ada, &bob, &cy].into_iter().try_for_each(App::wait_asleep)?;

    let wakes_before = wakes(&first)?;
    ensure!(at_error_backend(SECOND_HOST, &bob).timeout(120).send()?.status == 307);
    wait_until("the standby passed the wake on", 60, || {
        Ok(answered(&first, "relayed")? >= 1.0 && wakes(&first)? == wakes_before + 1.0)
    })?;
    ensure!(second.metrics()?.sum("leadsman_actions_total", &[]) == 0.0, "the standby wrote");

    site.origin.set_ready("ada", false);
    ada.request("GET", "/").header("accept", "text/html").send()?;
    wait_until("ada is waking", 60, || Ok(ada.size()? == 2))?;
    first.kill()?;
    wait_leader(&second, true)?;
    wait_routed(&ada, SECOND_HOST)?;
    site.origin.set_ready("ada", true);
    ada.wait_ready(2)?;
    wait_routed(&cy, SECOND_HOST)?;
    cy.expect_answer(cy.request("POST", "/after-kill").body("x"))?;
    step("after a kill in the middle of a wake, the other replica finishes it and wakes the rest");

    let first = first_launch.start()?;
    [&ada, &bob, &cy].into_iter().try_for_each(App::wait_asleep)?;
    frozen(&site, &first, &mut second, &ada, &bob)?;
    drop(second);
    outage(&site, &cy)?;
    unreadable(&site, &first_launch, &first, &ada, &bob)
}

fn frozen(
    site: &Site,
    standby: &Leadsman,
    leader: &mut Leadsman,
    ada: &App,
    bob: &App,
) -> Result<()> {
    let writes_before = site.writes_to(ada)?;
    let old_port = ada.route()?.unwrap_or_default();
    let actions_before = leader.metrics()?.sum("leadsman_actions_total", &[]);
    leader.signal("STOP")?;
    thread::scope(|scope| {
        // It lies in the frozen process's queue, which on thawing must not act on its old permit.
        let stuck = scope.spawn(|| {
            ada.expect_answer(http::request("POST", &format!("http://{old_port}/stuck")).body("x"))
        });
        let meanwhile = wait_leader(standby, true)
            .and_then(|()| wait_routed(bob, HOST))
            .and_then(|()| bob.expect_answer(bob.request("GET", "/while-frozen")));
        leader.signal("CONT").and(meanwhile).and(stuck.join().expect("a request does not panic"))
    })?;
    ensure!(ada.size()? == 2 && site.writes_to(ada)? <= writes_before + 2);
    ensure!(site.origin.seen("/stuck").len() == 1);
    wait_leader(leader, false)?;
    ensure!(
        leader.metrics()?.sum("leadsman_actions_total", &[]) == actions_before,
        "the thawed leader acted"
    );
    step("a thawed leader passes its wake on, and writes nothing");
    Ok(())
}

fn outage(site: &Site, app: &App) -> Result<()> {
    wait_routed(app, HOST)?;
    site.kube.stop_api()?;
    thread::scope(|scope| {
        let held = scope.spawn(|| app.expect_answer(app.request("POST", "/outage").body("x")));
        let waits = holds_for("a request waits out the API server's absence", 12, || {
            Ok(!held.is_finished())
        });
        site.kube.start_api().and(waits).and(held.join().expect("a request does not panic"))
    })?;
    ensure!(site.origin.seen("/outage").len() == 1);
    Ok(())
}

fn unreadable(
    site: &Site,
    launch: &Launch,
    leadsman: &Leadsman,
    ada: &App,
    bob: &App,
) -> Result<()> {
    let cases = [(ada, r#"{"version":2,"size":9}"#, "newer release"), (bob, "{", "corrupt")];
    for (app, record, cause) in cases {
        app.wait_asleep()?;
        app.wait_for_waker()?;
        app.annotate(RECORD, Some(record))?;
        let row = app.wait_reason(leadsman, "unreadable-state")?;
        ensure!(row["explanation"].as_str().is_some_and(|text| text.contains(cause)), "{row}");
        ensure!(app.request("GET", "/").send()?.status == 503);
    }
    wait_until("both count as orphans", 60, || {
        Ok(leadsman.metrics()?.value("leadsman_orphans", &[("controller", "idle")])? == 2.0)
    })?;
    let woken = launch.command(&["wake", "--all"])?.capture()?;
    ensure!(
        woken.status.code() == Some(1)
            && String::from_utf8_lossy(&woken.stdout).contains("newer release")
    );
    for (app, record, _) in cases {
        ensure!(app.object()?["metadata"]["annotations"][RECORD] == record && app.size()? == 0);
    }
    ensure!(site.origin.seen("/after-kill").len() == 1);
    step("unreadable state is reported, and left as it is");
    Ok(())
}

fn at_error_backend(host: &str, app: &App) -> http::Request {
    let name = format!("{}.test", app.namespace);
    let headers = [
        ("host", name.as_str()),
        ("x-code", "503"),
        ("x-namespace", app.namespace),
        ("x-service-name", "web"),
        ("x-original-uri", "/"),
    ];
    headers
        .into_iter()
        .fold(http::request("GET", &format!("http://{host}:9116")), |request, (name, value)| {
            request.header(name, value)
        })
}

fn wakes(leadsman: &Leadsman) -> Result<f64> {
    Ok(leadsman
        .metrics()?
        .sum("leadsman_actions_total", &[("action", "wake"), ("result", "success")]))
}

fn wait_leader(leadsman: &Leadsman, leads: bool) -> Result<()> {
    let what = format!("{} {}", leadsman.url, if leads { "leads" } else { "stands by" });
    wait_until(&what, 120, || {
        Ok((leadsman.metrics()?.value("leadsman_leader", &[])? == 1.0) == leads)
    })
}

fn wait_routed(app: &App, host: &str) -> Result<()> {
    wait_until(&format!("{} is routed to {host}", app.namespace), 120, || {
        Ok(app.route()?.is_some_and(|route| route.starts_with(&format!("{host}:"))))
    })?;
    app.wait_for_waker()
}
