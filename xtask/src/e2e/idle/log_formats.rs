//! The stock logs of real HAProxy, Caddy and Jupyter, read by `leadsman hits --once`.

use std::process::Command;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use crate::harness::{Lab, Process, Run, Tool, http, step, wait_for};

/// Hours from UTC, so that a time with no offset shows whether the zone was applied.
const ZONE: &str = "<+0530>-5:30";

const HAPROXY: &str = r#"
global
  maxconn 100
defaults
  mode http
  timeout client 10s
  log stdout format raw local0
  option httplog
frontend web
  bind 127.0.0.1:8081
  capture request header User-Agent len 100
  http-request return status 200
"#;

pub(super) fn run(lab: &Lab) -> Result<()> {
    let programs = Tool::LogWriters.prefix().join("bin");
    let start = |name: &str, command: &mut Command| {
        step(name);
        lab.spawn(name, command.env("TZ", ZONE).env("HOME", lab.path("")))
    };

    let config = lab.write("haproxy.cfg", HAPROXY)?;
    visit(lab, &start("haproxy", Command::new("haproxy").arg("-f").arg(config))?, 8081)?;

    for (format, port) in [("json", 8082), ("console", 8083)] {
        let site = format!("bind 127.0.0.1\nrespond ok\nlog {{\nformat {format}\n}}");
        let config = format!("{{\nadmin off\n}}\nhttp://:{port} {{\n{site}\n}}\n");
        let mut caddy = Command::new(programs.join("caddy"));
        caddy.args(["run", "--config"]).arg(lab.write("Caddyfile", config)?);
        visit(lab, &start(&format!("caddy-{format}"), &mut caddy)?, port)?;
    }

    // Without `--debug` it logs only requests that fail, as those for missing pages do.
    let mut jupyter = Command::new(programs.join("jupyter-server"));
    jupyter.args(["--allow-root", "--ip=127.0.0.1", "--port=8084"]).current_dir(lab.path(""));
    visit(lab, &start("jupyter", &mut jupyter)?, 8084)
}

/// Sends one visit and one probe, and expects the log to show just those.
fn visit(lab: &Lab, server: &Process, port: u16) -> Result<()> {
    let get = |path: &str, agent: &str| {
        let url = format!("http://127.0.0.1:{port}{path}");
        http::request("GET", &url).header("user-agent", agent).send()
    };
    let before = Timestamp::now().as_second();
    wait_for("the server answers", 180, || get("/shop?page=2", "Firefox/130.0"))?;
    get("/healthz", "kube-probe/1.34")?;
    let tally = wait_for("both requests are read", 60, || {
        let log = server.log()?;
        let mut hits = Command::new(lab.binary()?);
        hits.args(["hits", "--once"]).arg(lab.write("access.log", &log)?).env("TZ", ZONE);
        let tally = hits.json()?;
        ensure!(tally["hits"] == 1 && tally["noise"] == 1, "{tally} from\n{log}");
        Ok(tally)
    })?;
    let last_hit: Timestamp = serde_json::from_value(tally["lastHit"].clone())?;
    ensure!((before..=Timestamp::now().as_second()).contains(&last_hit.as_second()), "{tally}");
    Ok(())
}
