//! What a visitor sees, and what a request past the limits gets.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::site::{App, Site, answered, config, scraping_rule, wait_held};
use crate::harness::{Lab, Leadsman, http, step, wait_for, wait_until};

const LIMITS: &str = "maxHeldRequests: 8, maxHeldBytes: 2Ki";
/// In the page's own time, which skips ahead between its polls.
const PATIENCE: u64 = 100_000;

pub(super) fn run(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let ada = site.deploy("ada", 1)?;
    let bob = site.deploy("bob", 1)?;
    let cy = site.deploy("cy", 1)?;
    let hasty = scraping_rule("idleAfter: 10s, namespaceSelector: team=cy, wakeTimeout: 5s")
        .replace("all", "hasty");
    let rules = format!("{hasty}, {}", scraping_rule("idleAfter: 10s"));
    let launch = site.leadsman(&config(LIMITS, &rules))?.args(&["--act", "idle"]);
    let leadsman = launch.start()?;
    for app in [&ada, &bob, &cy] {
        app.wait_asleep()?;
        app.wait_for_waker()?;
        site.origin.set_ready(app.namespace, false);
    }

    let page = page_load(&ada, "//elsewhere.test/<b>").send()?;
    ensure!(
        (page.status, page.header("cache-control")) == (503, Some("no-store"))
            && page.header("retry-after").is_some()
    );
    ensure!(page.text().contains("Starting the application") && !page.text().contains("elsewhere"));
    lab.browser().screenshot(&ada.url, "idle-page-light")?;
    lab.browser().dark().window(500, 800).screenshot(&ada.url, "idle-page-dark-narrow")?;
    limits(&site, &leadsman, &bob)?;

    let address =
        format!("{}/notebooks/a%20b?tab=2&q=%3Cx%3E#cell-7", ada.url.trim_end_matches(":80"));
    let dom =
        while_starting(&site, &leadsman, &ada, || lab.browser().run_for(PATIENCE).dom(&address))?;
    ensure!(
        dom.contains("<p>ada</p>")
            && dom.contains(&format!("at {}", address.replace('&', "&amp;"))),
        "{dom}"
    );
    let loads = site.origin.seen("/notebooks/a%20b?tab=2&q=%3Cx%3E");
    ensure!(loads.iter().filter(|seen| seen.method == "GET").count() == 1, "{loads:?}");
    step("Chromium ends at the address that it asked for");

    bob.wait_asleep()?;
    site.origin.set_ready("bob", false);
    without_scripts(lab, &site, &leadsman, &bob)?;
    failed_start(lab, &site, &leadsman, &cy)?;

    let template = lab.write("page.html", "<h1>Acme: {{heading}}</h1>")?;
    launch.config(&config(&format!("{LIMITS}, pageTemplate: {}", template.display()), &rules))?;
    wait_until("a template replaces the page", 60, || {
        let page = page_load(&cy, "/").send()?;
        Ok(page.text() == "<h1>Acme: The application could not start</h1>"
            && page.header("refresh").is_some())
    })
}

fn page_load(app: &App, target: &str) -> http::Request {
    app.request("GET", &target.replace('<', "%3C").replace('>', "%3E"))
        .header("accept", "text/html,*/*")
}

/// Lets the application become ready only once the browser has had the page and has asked again.
fn while_starting<T: Send>(
    site: &Site,
    leadsman: &Leadsman,
    app: &App,
    browse: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let before = answered(leadsman, "page")?;
    thread::scope(|scope| {
        let browser = scope.spawn(browse);
        let waited = wait_until("the browser waits on the page", 150, || {
            Ok(answered(leadsman, "page")? >= before + 3.0)
        });
        site.origin.set_ready(app.namespace, true);
        waited.and(browser.join().expect("the browser's thread does not panic"))
    })
}

fn without_scripts(lab: &Lab, site: &Site, leadsman: &Leadsman, app: &App) -> Result<()> {
    let mut chromium = std::process::Command::new("chromium");
    chromium.args(
        "--headless --disable-gpu --no-sandbox --disable-background-networking \
         --remote-debugging-port=0"
            .split(' '),
    );
    chromium
        .arg("--blink-settings=scriptEnabled=false")
        .arg(format!("--user-data-dir={}", lab.path("profile").display()));
    let mut browser = lab.spawn("chromium", chromium.arg(format!("{}/plain?a=1", app.url)))?;
    while_starting(site, leadsman, app, || {
        wait_until("without scripts it arrives too", 240, || {
            Ok(!site.origin.seen("/plain?a=1").is_empty())
        })
    })?;
    ensure!(site.origin.seen("/plain").iter().all(|seen| seen.method == "GET"), "a script has run");
    browser.terminate().map(drop)
}

fn limits(site: &Site, leadsman: &Leadsman, app: &App) -> Result<()> {
    let refused = |request: http::Request| {
        let reply = request.send()?;
        ensure!(reply.status == 503 && reply.header("retry-after").is_some(), "{reply:?}");
        Ok(())
    };
    refused(app.request("POST", "/limits/large").body(vec![b'x'; 1025]))?;

    let raw = |bytes: &[u8]| -> Result<String> {
        let mut socket = TcpStream::connect(app.url.trim_start_matches("http://"))?;
        socket.set_read_timeout(Some(Duration::from_secs(60)))?;
        socket.write_all(bytes)?;
        let mut reply = [0; 12];
        let length = socket.read(&mut reply)?;
        Ok(String::from_utf8_lossy(&reply[..length]).into_owned())
    };
    let long_head = format!("GET / HTTP/1.1\r\nX: {}", "x".repeat((32 << 10) - 19));
    let cases: [(&[u8], &str); 4] = [
        (b"GET / HTTP/1.1\r\nHost: slow", ""),
        (b"POST /limits/slow HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf", "HTTP/1.1 408"),
        (b"CONNECT web.test:80 HTTP/1.1\r\nHost: a\r\n\r\n", "HTTP/1.1 404"),
        (long_head.as_bytes(), "HTTP/1.1 431"),
    ];
    thread::scope(|scope| {
        cases
            .map(|(bytes, expected)| (scope.spawn(move || raw(bytes)), expected))
            .into_iter()
            .try_for_each(|(reply, expected)| {
                let reply = reply.join().expect("a request does not panic")?;
                ensure!(reply == expected, "expected {expected:?}, and got {reply:?}");
                Ok(())
            })
    })?;

    thread::scope(|scope| {
        let held =
            [(); 4].map(|()| scope.spawn(|| app.expect_answer(app.request("GET", "/limits/held"))));
        let past_its_share =
            wait_held(leadsman, 4).and_then(|()| refused(app.request("GET", "/limits/fifth")));
        site.origin.set_ready(app.namespace, true);
        past_its_share.and(
            held.into_iter()
                .try_for_each(|request| request.join().expect("a request does not panic")),
        )
    })?;
    ensure!(site.origin.seen("/limits").len() == 4);
    step("slow, large and surplus requests are refused");
    Ok(())
}

fn failed_start(lab: &Lab, site: &Site, leadsman: &Leadsman, app: &App) -> Result<()> {
    app.patch(&json!({"spec": {"template": {"spec": {"nodeSelector": {"pool": "none"}}}}}))?;
    wait_until("the deploy wakes it", 60, || Ok(app.size()? > 0))?;
    ensure!(app.request("POST", "/doomed").body("x").send()?.status == 503);
    app.wait_reason(leadsman, "wake-failed")?;
    wait_for("the page says why it will not start", 60, || {
        let page = page_load(app, "/").send()?.text();
        ensure!(page.contains("could not start") && page.contains("no room"), "{page}");
        Ok(())
    })?;
    ensure!(leadsman.metrics()?.sum("leadsman_idle_wake_failed", &[]) == 1.0);
    wait_until("a warning Event is recorded", 60, || {
        Ok(!site
            .kube
            .list("/api/v1/namespaces/cy/events?fieldSelector=reason=WakeFailed")?
            .is_empty())
    })?;
    lab.browser().window(500, 800).screenshot(&app.url, "idle-page-failed-narrow")?;
    lab.browser().dark().screenshot(&app.url, "idle-page-failed-dark").map(drop)
}
