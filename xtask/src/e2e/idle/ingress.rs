//! The error backend behind an nginx that does as ingress-nginx does, and the sources other than
//! scraping.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::site::{App, KEEP_AWAKE, Site, config, wait_held};
use super::traefik;
use crate::harness::{
    Lab, Leadsman, Process, Prometheus, Traffic, holds_for, http, step, wait_until,
};

const INGRESS: &str = "http://127.0.0.1:8080";
const NO_ENDPOINTS: &str = "no-endpoints";
const ERROR_BACKEND: &str = "http://127.0.0.1:9116";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let ada = site.deploy("ada", 1)?;
    let eve = site.deploy("eve", 1)?;
    let outsider = site.deploy_as("cy", "Deployment", 0, "no", 0)?;
    let _nginx = ingress(lab, &ada)?;
    eve.wait_ready(1)?;
    ada.wait_ready(1)?;
    let gauge = format!(
        "http://{}:9115",
        eve.pods()?[0]["status"]["podIP"].as_str().context("a pod has an IP")?
    );
    let cpu = site.kube.cpu("app=web", 90)?;

    let query = "label_replace(label_replace(leadsman_seconds_since_last_hit, \
                 'namespace', 'eve', '', ''), 'service', 'web', '', '')";
    let rules = json!([
        {"name": "log", "namespaceSelector": "team=ada", "idleAfter": "10s",
         "wakeBy": "errorBackend",
         "activity": {"accessLog": {"path": lab.path("ingress.log"), "stalledAfter": "6s"}}},
        {"name": "query", "namespaceSelector": "team=eve", "idleAfter": "10s",
         "busy": {"cpu": "50m"},
         "activity": {"prometheus": {"uri": Prometheus::URL, "query": query}}},
    ]);
    let launch = site
        .leadsman(&config("", rules.to_string().trim_matches(['[', ']'])))?
        .args(&["--act", "idle"]);
    let leadsman = launch.start()?;
    for (app, source) in [(&ada, "activity/log"), (&eve, "activity/query")] {
        app.wait_reason(&leadsman, "activity-unknown")?;
        ensure!(leadsman.metrics()?.value("leadsman_source_up", &[("source", source)])? == 0.0);
    }

    let _prometheus = lab.prometheus(&[&gauge])?;
    let _probes = Traffic::start(Duration::from_secs(1), |_| {
        through_ingress("GET", "/healthz").send().map(drop)
    });
    let visitor = Traffic::start(Duration::from_secs(1), |_| {
        through_ingress("GET", "/work").send().map(drop)
    });
    eve.wait_reason(&leadsman, "busy")?;
    holds_for("hits in the shared log, and CPU, keep both awake", 15, || {
        Ok(ada.size()? + eve.size()? == 2)
    })?;
    drop(visitor);
    cpu.set(10);
    ada.wait_asleep()?;
    ensure!(ada.route()?.is_none());

    forged(&ada, &outsider)?;
    wake_and_never_forward(lab, &site, &leadsman, &ada)?;
    eve.wait_asleep()?;
    launch.config("interval: 1s")?;
    wait_until("removing the rules wakes the sleepers", 120, || {
        Ok(eve.size()? == 1 && eve.route()?.is_none())
    })
}

fn through_ingress(method: &str, target: &str) -> http::Request {
    without_login(method, target).header("authorization", traefik::LOGIN)
}

fn without_login(method: &str, target: &str) -> http::Request {
    http::request(method, &format!("{INGRESS}{target}")).header("host", "ada.test")
}

/// ingress-nginx answers 503 for a Service with no endpoints, before it checks a login. Here a file
/// says that there are none.
fn ingress(lab: &Lab, app: &App) -> Result<Process> {
    let users = lab.write("users", traefik::USERS)?;
    let users = users.display();
    let log = lab.path("ingress.log");
    let no_endpoints = lab.path(NO_ENDPOINTS);
    let no_endpoints = no_endpoints.display();
    let service = &app.url;
    let block = format!(
        r#"log_format upstreaminfo '$remote_addr - $remote_user [$time_local] "$request" $status '
             '$body_bytes_sent "$http_referer" "$http_user_agent" $request_length $request_time '
             '[ada-web-80] [] $upstream_addr $upstream_response_length $upstream_response_time '
             '$upstream_status $request_id';
           server {{
             listen 127.0.0.1:8080; access_log {} upstreaminfo;
             location / {{
               if (-f {no_endpoints}) {{ return 503; }}
               auth_basic lab; auth_basic_user_file {users};
               proxy_pass {service}; proxy_connect_timeout 2s; proxy_set_header Host $host;
               proxy_intercept_errors on; error_page 502 503 504 = @custom_503;
             }}
             location @custom_503 {{
               internal; proxy_intercept_errors off; proxy_read_timeout 60s;
               proxy_set_header X-Code 503; proxy_set_header X-Format $http_accept;
               proxy_set_header X-Original-URI $request_uri; proxy_set_header X-Namespace ada;
               proxy_set_header X-Ingress-Name web; proxy_set_header X-Service-Name web;
               proxy_set_header X-Service-Port 80; proxy_set_header X-Request-ID $request_id;
               proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header Host $host;
               rewrite (.*) / break; proxy_pass {ERROR_BACKEND};
             }}
           }}"#,
        log.display()
    );
    lab.nginx(8080, &block)
}

fn forged(ada: &App, outsider: &App) -> Result<()> {
    let sound = [
        ("host", "ada.test"),
        ("x-code", "503"),
        ("x-namespace", "ada"),
        ("x-service-name", "web"),
        ("x-original-uri", "/"),
    ];
    let changes = [
        ("host", "other.test"),
        ("x-code", "200"),
        ("x-namespace", "cy"),
        ("x-namespace", "../ada"),
        ("x-service-name", "kubernetes"),
        ("x-original-uri", "http://other.test/"),
    ];
    for (changed, to) in changes {
        let with = |request: http::Request, (name, value)| {
            request.header(name, if name == changed { to } else { value })
        };
        let status =
            sound.into_iter().fold(http::request("GET", ERROR_BACKEND), with).send()?.status;
        ensure!(status == 404, "{changed}: {to} got {status}");
    }
    ensure!(http::get(ERROR_BACKEND)?.status == 404);
    holds_for("forged headers and probes wake nothing", 3, || {
        Ok(ada.size()? + outsider.size()? == 0)
    })
}

fn wake_and_never_forward(lab: &Lab, site: &Site, leadsman: &Leadsman, ada: &App) -> Result<()> {
    let no_endpoints = lab.write(NO_ENDPOINTS, "")?;
    site.origin.set_ready("ada", false);
    let page = through_ingress("GET", "/").header("accept", "text/html").send()?;
    ensure!(
        page.status == 503 && page.text().contains("Starting the application"),
        "{}",
        page.text()
    );
    let target = "/orders?draft=a%26b";
    let order = |request: http::Request| request.body("two teas").timeout(90).send();
    let began = Instant::now();
    let late = order(without_login("POST", target))?;
    ensure!(late.status == 503 && late.header("retry-after").is_some(), "{late:?}");
    ensure!(late.header("leadsman-waker").is_some(), "the ingress gave up first");
    step(format!("a request that is held too long gets 503 after {:.0?}", began.elapsed()));

    let redirect = std::thread::scope(|scope| {
        let post = scope.spawn(|| order(without_login("POST", target)));
        let held = wait_held(leadsman, 1);
        site.origin.set_ready("ada", true);
        held.and(post.join().expect("a request does not panic"))
    })?;
    std::fs::remove_file(no_endpoints)?;
    ada.annotate(KEEP_AWAKE, Some("true"))?;
    ensure!(redirect.status == 307 && redirect.header("location") == Some(target), "{redirect:?}");
    ensure!(order(without_login("POST", target))?.status == 401);
    ensure!(site.origin.seen("/orders").is_empty(), "a request got past the login");
    order(through_ingress("POST", target))?.ok()?;
    let seen = site.origin.seen("/orders");
    let [seen] = &seen[..] else { anyhow::bail!("it arrived {} times", seen.len()) };
    ensure!(
        (&*seen.method, &*seen.target, &*seen.body) == ("POST", "/orders?draft=a%26b", b"two teas"),
        "{seen:?}"
    );
    ensure!(seen.headers["host"] == "ada.test" && !seen.headers.contains_key("x-code"), "{seen:?}");
    step("a POST is sent back through the ingress, and arrives only with a login");

    wait_until("the ingress reaches ada", 120, || {
        Ok(through_ingress("GET", "/").send()?.status == 200)
    })?;
    ensure!(through_ingress("POST", "/own-503").body("pay").send()?.status == 503);
    holds_for("its own 503 is not replayed", 2, || Ok(site.origin.seen("/own-503").len() == 1))
}
