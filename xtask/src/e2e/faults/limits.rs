//! Input past each limit, given to a process that cannot have more than 256 MB.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::e2e::exporter::stand_in::{gzip_bomb, response, serve};
use crate::harness::{Lab, Metrics, Process, Run, http, step, wait_for, wait_until};

const ADDRESS: &str = "127.0.0.1:9114";

pub(super) fn run(lab: &Lab) -> Result<()> {
    configurations(lab)?;
    cluster_replies(lab)?;
    requests(lab)?;
    log_lines(lab)?;
    traces(lab)
}

/// The binary, for which an allocation beyond 256 MB fails.
fn capped(lab: &Lab) -> Result<Command> {
    let mut command = Command::new("prlimit");
    // Each thread's stack counts, used or not, and the usual number of threads depends on the
    // machine.
    command.arg("--data=256000000").arg(lab.binary()?).env("TOKIO_WORKER_THREADS", "2");
    Ok(command)
}

fn refuses(lab: &Lab, what: &str, args: &[&str], input: &str, cause: &str) -> Result<()> {
    let began = Instant::now();
    let output = capped(lab)?.args(args).input(input)?.capture()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.code() == Some(2) && said.contains(cause),
        "{what}: {}: {said:.600}",
        output.status
    );
    step(format!(
        "{what}, in {:.1?}: {:.120}",
        began.elapsed(),
        said.lines().next().unwrap_or_default()
    ));
    Ok(())
}

fn configurations(lab: &Lab) -> Result<()> {
    let laughs = (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let merges = (1..30)
        .map(|n| format!("a{n}: &a{n} {{<<: [{}], k{n}: 1}}\n", format!("*a{},", n - 1).repeat(9)));
    let long_text = "x".repeat(3 << 20);
    for (what, text, cause) in [
        ("5 MiB of comments", "# padding\n".repeat(1 << 19), "limit of 4 MiB"),
        ("a million open brackets", format!("a: {}", "[".repeat(1 << 20)), "limit of 32"),
        (
            "a thousand indented keys",
            (0..1000).map(|n| format!("{}a:\n", " ".repeat(n))).collect(),
            "limit of 32",
        ),
        ("a million values", format!("clusters: [{}]", "0,".repeat(1 << 20)), "limit of 200000"),
        ("aliases of aliases", format!("a0: &a0 [x]\n{}", laughs.collect::<String>()), "aliases"),
        (
            "merges of merges",
            format!("a0: &a0 {{k: 1}}\n{}", merges.collect::<String>()),
            "aliases",
        ),
        (
            "aliases of a long text",
            format!("a: &a {long_text}\nb: [{}]", "*a,".repeat(20_000)),
            "limit of 16 MiB",
        ),
        (
            "an error on every line",
            (0..90_000).map(|n| format!("key{n}: 1\n")).collect(),
            "unknown key",
        ),
    ] {
        refuses(lab, what, &["check-config", "-"], &text, cause)?;
    }
    refuses(lab, "an endless file", &["check-config", "/dev/zero"], "", "limit of 4 MiB")
}

fn traces(lab: &Lab) -> Result<()> {
    let state = json!({
        "scaling": {}, "nodes": 2, "indices": [{"name": "a", "primaries": 2, "replicas": 1}],
    });
    let state = lab.write("state.json", state.to_string())?.display().to_string();
    let backtest = |trace| ["backtest", &state, "--node-capacity=10", "--trace", trace];
    refuses(lab, "an endless trace", &backtest("/dev/zero"), "", "limit of 64 MiB")?;
    for (what, text, cause) in [
        ("a row of 60 MiB", format!("time,load\n{}", ",".repeat(60 << 20)), "limit of 64 KiB"),
        (
            "three million rows",
            (0..3_000_000).map(|n| format!("{},1\n", 1_700_000_000 + n)).collect(),
            "2000000 rows",
        ),
        (
            "a thousand years",
            "time,load\n1500-01-01T00:00Z,1\n2500-01-01T00:00Z,1\n".to_owned(),
            "limit",
        ),
    ] {
        refuses(lab, what, &backtest("-"), &text, cause)?;
    }
    Ok(())
}

fn log_lines(lab: &Lab) -> Result<()> {
    let hit =
        r#"192.0.2.1 - - [01/Mar/2026:09:15:00 +0000] "GET /shop HTTP/1.1" 200 5 "-" "Firefox""#;
    let log = format!("{}\n{hit}\n", "x".repeat(300 << 20));
    let tally = capped(lab)?.args(["hits", "--once"]).input(log)?.json()?;
    ensure!(tally["unreadable"] == 1 && tally["hits"] == 1, "{tally}");
    step("a log line of 300 MiB counts as unreadable, and the next one is read");
    Ok(())
}

fn cluster_replies(lab: &Lab) -> Result<()> {
    let json = |body: String| response(200, "application/json", body.as_bytes());
    let unsized_reply = [b"HTTP/1.1 200 OK\r\n\r\n{".to_vec(), vec![b' '; 300 << 20]].concat();
    let indices: String = (0..1_000_000).map(|n| format!(r#""{n}":{{}},"#)).collect();
    for (what, reply, cause) in [
        (
            "a stated 9 GB",
            b"HTTP/1.1 200 OK\r\nContent-Length: 9000000000\r\n\r\n{".to_vec(),
            "limit of 96 MiB",
        ),
        ("300 MiB of no stated length", unsized_reply, "limit of 96 MiB"),
        ("1 GiB in 1 MiB of gzip", gzip_bomb()?, "limit of 96 MiB"),
        ("a million open brackets", json("[".repeat(1 << 20)), "EOF while parsing"),
        ("ten million values", json(format!("[{}0]", "0,".repeat(10_000_000))), "values"),
        ("a million indices", json(format!(r#"{{"indices": {{{indices}"last":{{}}}}}}"#)), "rows"),
    ] {
        let health = json(json!({"cluster_name": "c", "number_of_nodes": 1}).to_string());
        let uri = serve(move |target| {
            Ok(if target.starts_with("/_all/_stats") { &reply } else { &health }.clone())
        })?;
        let server = serving(
            lab,
            &[&format!("--es.uri={uri}"), "--es.indices", "--es.timeout=60s", "--interval=5s"],
        )?;
        wait_for(&format!("{what} costs only that request's series"), 120, || {
            let log = server.log()?;
            ensure!(
                log.lines().any(|line| line.contains("/_all/_stats") && line.contains(cause)),
                "{log}"
            );
            let metrics = Metrics::scrape(&format!("http://{ADDRESS}/metrics"))?;
            ensure!(metrics.value("elasticsearch_cluster_health_up", &[])? == 1.0);
            Ok(())
        })?;
        step(format!("at a peak of {} MiB", server.peak_memory()? >> 20));
    }
    Ok(())
}

fn serving(lab: &Lab, args: &[&str]) -> Result<Process> {
    let server = lab.spawn(
        "leadsman",
        capped(lab)?.arg(format!("--web.listen-address={ADDRESS}")).args(args),
    )?;
    wait_until("it listens", 120, || {
        Ok(http::get(&format!("http://{ADDRESS}/healthz"))?.status == 200)
    })?;
    Ok(server)
}

fn requests(lab: &Lab) -> Result<()> {
    let server = serving(lab, &[])?;
    let send = |request: &str| {
        let mut stream = TcpStream::connect(ADDRESS)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        // The server may close before it has read everything.
        drop(stream.write_all(request.as_bytes()));
        anyhow::Ok(stream)
    };
    for (what, request, status) in [
        (
            "a header of 200 KB",
            format!("GET /metrics HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(200_000)),
            "431",
        ),
        (
            "a thousand headers",
            format!("GET /metrics HTTP/1.1\r\n{}\r\n", "x: 1\r\n".repeat(1000)),
            "431",
        ),
        (
            "a body of 9 GB",
            "POST /metrics HTTP/1.1\r\ncontent-length: 9000000000\r\n\r\nx".to_owned(),
            "405",
        ),
        ("no HTTP at all", "\x16\x03\x01\r\n\r\n".to_owned(), "400"),
    ] {
        let mut line = [0; 12];
        send(&request)?.read_exact(&mut line)?;
        ensure!(line.ends_with(status.as_bytes()), "{what}: {}", String::from_utf8_lossy(&line));
        step(format!("{what} gets a {status}"));
    }

    let unfinished = format!("GET /metrics HTTP/1.1\r\nx: {}", "x".repeat(60_000));
    let slow = (0..900).map(|_| send(&unfinished)).collect::<Result<Vec<_>>>()?;
    let began = Instant::now();
    // Before any of them has run out of time, so this is no test of speed.
    http::request("GET", &format!("http://{ADDRESS}/metrics")).timeout(8).send()?.ok()?;
    step(format!(
        "beside 900 clients that never finish a request, a scrape takes {:.0?}",
        began.elapsed()
    ));
    for mut stream in slow {
        let ended = stream.read_to_end(&mut Vec::new());
        ensure!(
            !ended.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock),
            "a slow client stays"
        );
    }
    step(format!(
        "all are dropped within {:.0?}, at a peak of {} MiB",
        began.elapsed(),
        server.peak_memory()? >> 20
    ));
    Ok(())
}
