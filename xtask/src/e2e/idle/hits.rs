//! `leadsman hits` behind a real Apache, and on a file.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use crate::harness::{Lab, Metrics, holds_for, http, wait_until};

const APACHE: &str = "http://127.0.0.1:8080";
const GAUGE: &str = "leadsman_seconds_since_last_hit";

pub(super) fn run(lab: &Lab) -> Result<()> {
    piped(lab)?;
    followed(lab)
}

fn piped(lab: &Lab) -> Result<()> {
    let root = lab.write("apache/index.html", "hello")?.with_file_name("");
    let leadsman = lab.binary()?;
    let config = format!(
        "LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
         LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
         ServerName localhost\nListen 127.0.0.1:8080\nUser nobody\nGroup nogroup\nPidFile \
         pid\nErrorLog \"|/bin/cat\"
         DocumentRoot {}
         CustomLog \"|{} hits\" \"%h %l %u %t \\\"%r\\\" %>s %b \\\"%{{Referer}}i\\\" \
         \\\"%{{User-Agent}}i\\\"\"\n",
        root.display(),
        leadsman.display(),
    );
    let mut command = Command::new("apache2");
    command
        .args(["-D", "FOREGROUND", "-d"])
        .arg(&root)
        .arg("-f")
        .arg(lab.write("apache/httpd.conf", config)?);
    // Apache signals its whole process group when it restarts.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut apache = lab.spawn("apache", &mut command)?;
    let metrics = || Metrics::scrape("http://127.0.0.1:9115/metrics");
    let lines = |kind| metrics()?.value("leadsman_hits_lines_total", &[("kind", kind)]);
    wait_until("before any hit, the gauge counts from the start", 120, || {
        Ok(metrics()?.value(GAUGE, &[])? > 6.0)
    })?;

    http::request("GET", &format!("{APACHE}/index.html"))
        .header("user-agent", "kube-probe/1.34")
        .send()?
        .ok()?;
    http::get(&format!("{APACHE}/healthz"))?;
    wait_until("two probes are read", 60, || Ok(lines("noise")? == 2.0))?;
    let before = metrics()?.value(GAUGE, &[])?;
    ensure!(before > 6.0, "a probe moved the gauge to {before}");
    http::get(&format!("{APACHE}/index.html"))?.ok()?;
    wait_until("a hit moves the gauge", 60, || {
        Ok(lines("hit")? == 1.0 && metrics()?.value(GAUGE, &[])? < before)
    })?;

    apache.signal("USR1")?;
    wait_until("after a graceful restart a new `hits` has the port", 60, || {
        Ok(lines("noise")? == 0.0 && lines("hit")? == 0.0)
    })?;
    http::get(&format!("{APACHE}/index.html"))?.ok()?;
    wait_until("and it counts", 60, || Ok(lines("hit")? == 1.0))?;
    apache.terminate()?;
    wait_until("it ends with Apache", 60, || Ok(metrics().is_err()))
}

fn followed(lab: &Lab) -> Result<()> {
    let log = lab.path("access.log");
    let application = TcpListener::bind("127.0.0.1:8081")?;
    let hits = lab
        .leadsman()
        .subcommand("hits")
        .args(&[&log.to_string_lossy(), "--app-port", "8081"])
        .start()?;
    let value = |name, labels: &[(&str, &str)]| hits.metrics()?.value(name, labels);
    let lines = |kind| value("leadsman_hits_lines_total", &[("kind", kind)]);
    wait_until("a missing log is reported", 60, || Ok(value("leadsman_hits_log_up", &[])? == 0.0))?;

    let hit =
        |path: &str| format!("{{\"time\": \"{}\", \"path\": \"{path}\"}}\n", Timestamp::now());
    fs::write(&log, format!("{}\n{}", "x".repeat(5 << 20), hit("/first")))?;
    wait_until("an enormous line is skipped", 60, || {
        Ok((lines("unreadable")?, lines("hit")?) == (1.0, 1.0))
    })?;
    fs::rename(&log, log.with_added_extension("1"))?;
    fs::write(&log, hit("/rotated"))?;
    wait_until("a rotated log is followed", 60, || Ok(lines("hit")? == 2.0))?;
    fs::write(&log, hit("/truncated"))?;
    wait_until("and a truncated one", 60, || Ok(lines("hit")? == 3.0))?;

    let connection = (TcpStream::connect("127.0.0.1:8081")?, application.accept()?);
    wait_until("a connection is counted", 60, || {
        Ok(value("leadsman_hits_open_connections", &[])? == 1.0)
    })?;
    holds_for("while it lasts it counts as activity", 16, || Ok(value(GAUGE, &[])? < 15.0))?;
    drop(connection);
    wait_until("and then no more", 60, || Ok(value(GAUGE, &[])? > 11.0))
}
