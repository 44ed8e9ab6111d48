//! Clients that do not speak HTTP/1, and a connection that no log shows.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::environment::Preview;
use super::site::{App, Site, answered, config};
use super::traefik;
use crate::harness::{Lab, Leadsman, Run, holds_for, step, wait_until};

const RULES: &str = "
    {name: always, namespaceSelector: team=ada, sleepDuring: [{from: '00:00', to: '00:00'}],
     idleAfter: 5s, ignorePorts: [metrics], sleepAutoscaled: true},
    {name: sockets, namespaceSelector: team=bob, workloadSelector: '!out', idleAfter: 30s,
     activity: {podLog: {container: web}}, network: {}}";

pub(super) fn run(lab: &Lab) -> Result<()> {
    // The kubelet's default. The lab's own is longer, to save CPU.
    lab.write("kubelet-housekeeping", "10s")?;
    let site = Site::start(lab)?;
    let bob = Preview::deploy(&site, "bob", "enabled", "schedule=@yearly")?.web;
    site.kube.kubectl("-n bob delete deployment worker")?;
    site.kube.kubectl("-n bob label statefulset db out=yes")?;
    let ada = tls_and_http2(lab, &site)?;
    let _traefik = traefik::start(lab, &[])?;
    bob.wait_ready(1)?;
    wait_until("Traefik reaches bob", 120, || {
        Ok(traefik::request("bob", "GET", "/").send()?.status == 200)
    })?;
    let leadsman = site.leadsman(&config("", RULES))?.args(&["--act", "idle"]).start()?;
    std::thread::scope(|scope| {
        let socket = scope.spawn(|| web_socket(&bob));
        other_protocols(&leadsman, &ada).and(socket.join().expect("a client does not panic"))
    })?;
    wait_until("it sleeps once the WebSocket has closed", 240, || Ok(bob.size()? == 0))
}

/// Its ports have names that say nothing of their protocols, and it has an autoscaler.
fn tls_and_http2(lab: &Lab, site: &Site) -> Result<App> {
    let ada = site.deploy("ada", 0)?;
    let certificates = lab.certificates("ada")?;
    lab.write(
        "ada.pem",
        [std::fs::read(certificates.cert)?, std::fs::read(certificates.key)?].concat(),
    )?;
    let server = "server { listen 8001 ssl; listen 8002 http2; return 200 $server_protocol;
                           ssl_certificate /lab/ada.pem; ssl_certificate_key /lab/ada.pem; }";
    let nginx = std::fs::read_to_string(lab.path("ada.conf"))?;
    lab.write("ada.conf", nginx.replacen("server {", &format!("{server} server {{"), 1))?;
    let ports = [("http", 80, 8080), ("one", 81, 8001), ("two", 82, 8002), ("metrics", 83, 9115)]
        .map(|(name, port, target)| json!({"name": name, "port": port, "targetPort": target}));
    site.kube.patch("/api/v1/namespaces/ada/services/web", &json!({"spec": {"ports": ports}}))?;
    ada.patch(&json!({"spec": {"replicas": 1}}))?;
    site.kube.kubectl("-n ada autoscale deployment web --min 1 --max 2")?;
    Ok(ada)
}

fn other_protocols(leadsman: &Leadsman, ada: &App) -> Result<()> {
    let host = ada.url.trim_start_matches("http://").trim_end_matches(":80");
    let curl = |words: &str| {
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--noproxy", "*", "--max-time", "120"]).args(words.split(' ')).text()
    };
    ada.wait_asleep()?;
    ada.wait_for_waker()?;
    drop(TcpStream::connect((host, 81))?);
    ensure!(curl(&format!("http://{host}:83/")).is_err());
    holds_for("a probe, an ignored port and the autoscaler wake nothing", 20, || {
        Ok(ada.size()? == 0)
    })?;
    ensure!(answered(leadsman, "probe")? == 1.0);
    for (client, words, protocol) in [
        ("a TLS client", format!("--insecure https://{host}:81/"), "HTTP/1.1"),
        ("an HTTP/2 client", format!("--http2-prior-knowledge http://{host}:82/"), "HTTP/2.0"),
    ] {
        ensure!(curl(&words)? == protocol);
        step(format!("{client} wakes it, and its first connection succeeds"));
        ada.wait_asleep()?;
        ada.wait_for_waker()?;
    }
    Ok(())
}

fn web_socket(bob: &App) -> Result<()> {
    let mut socket = TcpStream::connect(traefik::URL.trim_start_matches("http://"))?;
    socket.set_read_timeout(Some(Duration::from_secs(60)))?;
    let head = format!(
        "GET /socket HTTP/1.1\r\nHost: bob.test\r\nAuthorization: {}\r\n\
         Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
        traefik::LOGIN
    );
    socket.write_all(head.as_bytes())?;
    let mut lines = BufReader::new(socket.try_clone()?).lines().map_while(Result::ok);
    let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
    ensure!(head.first().is_some_and(|status| status.contains("101")), "{head:?}");
    for second in 0..120 {
        socket.write_all(b"tick\n")?;
        lines.next().with_context(|| format!("the WebSocket was cut after {second} s"))?;
        ensure!(bob.size()? == 1, "it slept after {second} s of a WebSocket in use");
        sleep(Duration::from_secs(1));
    }
    step("a WebSocket that sends each second outlasts four times idleAfter");
    Ok(())
}
