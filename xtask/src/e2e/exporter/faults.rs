//! One real cluster, watched twice: as `steady`, and as `flaky` through a proxy that misbehaves on
//! demand.

use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::stand_in::{response, serve};
use super::wait_for_series;
use crate::harness::{Lab, Leadsman, SearchNodes, http, step, wait_until};

const JSON: &str = "application/json";
const ALIVE: &[(&str, Option<f64>)] = &[
    ("cluster_health_up", Some(1.0)),
    ("cluster_health_number_of_nodes", Some(1.0)),
    ("indices_docs_primary", Some(1.0)),
    ("indices_aliases", Some(1.0)),
    ("clustersettings_stats_up", Some(1.0)),
];
const JUST_FAILED: &[(&str, Option<f64>)] =
    &[("cluster_health_up", Some(0.0)), ("cluster_health_number_of_nodes", Some(1.0))];
const DEAD: &[(&str, Option<f64>)] = &[
    ("cluster_health_up", Some(0.0)),
    ("node_stats_up", Some(0.0)),
    ("clustersettings_stats_up", Some(0.0)),
    ("cluster_health_status", None),
    ("indices_docs", None),
    ("indices_docs_primary", None),
    ("clustersettings_stats_max_shards_per_node", None),
];

#[derive(Clone, Copy, Debug)]
enum Fault {
    TooManyRequests,
    LoginPage,
    CutConnection,
    HalfTheJson,
    OtherJson,
    TooLarge,
    AliasesHang,
    AliasesNeverEnd,
    IndicesDawdle,
    NodeMissing,
}

type Switch = Arc<Mutex<Option<Fault>>>;

fn set(switch: &Switch, fault: Option<Fault>) {
    *switch.lock().expect("no panic under the lock") = fault;
}

fn relay(upstream: &str, target: &str, fault: Option<Fault>) -> Result<Vec<u8>> {
    let real = http::get(&format!("{upstream}{target}"))?;
    let mut whole = response(real.status, JSON, &real.body);
    match fault {
        Some(Fault::TooManyRequests) => {
            return Ok(response(429, JSON, br#"{"error": {"reason": "rejected execution"}}"#));
        }
        Some(Fault::LoginPage) => {
            return Ok(response(200, "text/html", b"<html><body>Sign in</body></html>"));
        }
        Some(Fault::HalfTheJson) => {
            return Ok(response(200, JSON, &real.body[..real.body.len() / 2]));
        }
        Some(Fault::OtherJson) => return Ok(response(200, JSON, br#"{"message": "sign in"}"#)),
        Some(Fault::TooLarge) => {
            return Ok(b"HTTP/1.1 200 OK\r\nContent-Length: 9000000000\r\n\r\n{".to_vec());
        }
        Some(Fault::CutConnection) => whole.truncate(whole.len() - real.body.len() / 2),
        Some(Fault::AliasesHang) if target.starts_with("/_alias") => sleep(Duration::from_secs(30)),
        Some(Fault::AliasesNeverEnd) if target.starts_with("/_alias") => {
            let head = b"HTTP/1.1 200 OK\r\n\r\n{";
            whole = vec![b' '; 400 << 20];
            whole[..head.len()].copy_from_slice(head);
        }
        Some(Fault::IndicesDawdle) if target.starts_with("/_all/_stats") => {
            sleep(Duration::from_secs(3))
        }
        Some(Fault::NodeMissing) if target.starts_with("/_nodes") => {
            let mut reply = real.json()?;
            let cause = json!({"type": "node_not_connected_exception", "reason": "it left"});
            reply["_nodes"] = json!({"failed": 1, "failures": [{"caused_by": cause}]});
            return Ok(response(200, JSON, reply.to_string().as_bytes()));
        }
        _ => {}
    }
    Ok(whole)
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let search = lab.search(3, 1)?;
    search.put("/products", &json!({"aliases": {"shop": {}}}))?;
    search.put("/products/_doc/1?refresh=true", &json!({}))?;
    let switch = Switch::default();
    let upstream = search.url.clone();
    let fault = Arc::clone(&switch);
    let proxy = serve(move |target| {
        let fault = *fault.lock().expect("no panic under the lock");
        relay(&upstream, target, fault)
    })?;

    let collect =
        json!({"indices": true, "aliases": {"every": "1s"}, "clusterSettings": {"every": "1h"}});
    let cluster =
        |name, uri| json!({"name": name, "uri": uri, "timeout": "8s", "collect": collect});
    let clusters = [cluster("steady", &search.url), cluster("flaky", &proxy)];
    let config = json!({"interval": "1s", "clusters": clusters});
    let mut leadsman = lab.leadsman().config(&config.to_string())?.start()?;
    wait_for_series(&leadsman, "both clusters are up", "flaky", ALIVE)?;

    bad_replies(&leadsman, &switch)?;
    missing_node(&leadsman, &switch)?;
    slow_endpoints(&leadsman, &switch)?;
    hangs_and_stops(&leadsman, &search)?;
    ensure!(leadsman.terminate()?.success(), "it did not end cleanly");
    Ok(())
}

fn bad_replies(leadsman: &Leadsman, switch: &Switch) -> Result<()> {
    for (fault, cause) in [
        (Fault::TooManyRequests, "status 429: rejected execution"),
        (Fault::LoginPage, "HTML page"),
        (Fault::CutConnection, "connection failed"),
        (Fault::HalfTheJson, "EOF while parsing"),
        (Fault::TooLarge, "larger than the limit"),
        (Fault::OtherJson, "not a cluster's health"),
    ] {
        let logged = leadsman.log()?.len();
        set(switch, Some(fault));
        wait_for_series(
            leadsman,
            &format!("{fault:?}: down at once, with its last values"),
            "flaky",
            JUST_FAILED,
        )?;
        wait_for_series(leadsman, "then its series go", "flaky", DEAD)?;
        wait_for_series(leadsman, "and the other cluster's stay", "steady", ALIVE)?;
        let log = leadsman.log()?.split_off(logged);
        let lines: Vec<_> = log.lines().filter(|line| line.contains("cluster/flaky")).collect();
        // The fault may begin between two requests of one round, and so be seen first by some other
        // collector.
        let down: Vec<_> = lines.iter().filter(|line| !line.contains("collector")).collect();
        ensure!(matches!(down[..], [line] if line.contains(cause)) && lines.len() < 8, "{log}");
        set(switch, None);
        wait_for_series(leadsman, "it recovers", "flaky", ALIVE)?;
    }
    Ok(())
}

fn missing_node(leadsman: &Leadsman, switch: &Switch) -> Result<()> {
    for (fault, count, logged) in
        [(Some(Fault::NodeMissing), 1.0, "it left"), (None, 0.0, "all nodes answer again")]
    {
        set(switch, fault);
        let failed = [("scrape_failed_nodes", Some(count)), ("node_stats_up", Some(1.0))];
        wait_for_series(leadsman, &format!("{count} nodes do not answer"), "flaky", &failed)?;
        ensure!(leadsman.log()?.matches(logged).count() == 1, "{}", leadsman.log()?);
    }
    Ok(())
}

fn slow_endpoints(leadsman: &Leadsman, switch: &Switch) -> Result<()> {
    let count = |name: &str| {
        leadsman
            .metrics()?
            .value(&format!("elasticsearch_{name}_total_scrapes"), &[("cluster", "flaky")])
    };
    set(switch, Some(Fault::IndicesDawdle));
    let health = count("cluster_health")?;
    let indices = count("index_stats")?;
    wait_until(
        "slow index stats still arrive",
        120,
        || Ok(count("index_stats")? >= indices + 3.0),
    )?;
    ensure!(
        count("cluster_health")? - health > count("index_stats")? - indices,
        "health waited for them"
    );
    wait_for_series(leadsman, "and hold nothing else up", "flaky", ALIVE)?;

    set(switch, Some(Fault::AliasesHang));
    let only_aliases = [
        ("indices_aliases", None),
        ("index_stats_up", Some(1.0)),
        ("indices_docs_primary", Some(1.0)),
    ];
    let metrics = wait_for_series(
        leadsman,
        "aliases that hang cost only their own series",
        "flaky",
        &only_aliases,
    )?;
    ensure!(
        metrics.value(
            "elasticsearch_scrape_success",
            &[("cluster", "flaky"), ("collector", "aliases")]
        )? == 0.0
    );
    ensure!(leadsman.log()?.contains("/_alias: no answer within 8s"), "the log does not say why");
    set(switch, None);
    wait_for_series(leadsman, "they come back", "flaky", ALIVE)?;

    set(switch, Some(Fault::AliasesNeverEnd));
    wait_until("400 MB of no stated length are refused", 120, || {
        Ok(leadsman.log()?.contains("/_alias: unusable reply: it is larger than the limit"))
    })?;
    set(switch, None);
    let peak = leadsman.peak_memory()? >> 20;
    ensure!(peak < 256, "that took {peak} MiB");
    wait_for_series(leadsman, &format!("which took {peak} MiB, and they come back"), "flaky", ALIVE)
        .map(drop)
}

fn hangs_and_stops(leadsman: &Leadsman, search: &SearchNodes) -> Result<()> {
    search.signal(1, "STOP")?;
    let asked = Instant::now();
    leadsman.metrics()?;
    step(format!("a scrape of a frozen cluster takes {:.0?}", asked.elapsed()));
    let frozen = wait_for_series(leadsman, "a frozen cluster does not stay green", "steady", DEAD);
    search.signal(1, "CONT")?;
    frozen?;
    wait_for_series(leadsman, "it recovers when thawed", "steady", ALIVE)?;

    search.stop(1)?;
    let metrics =
        wait_for_series(leadsman, "a stopped cluster does not stay green", "steady", DEAD)?;
    ensure!(metrics.value("leadsman_source_up", &[("source", "cluster/steady")])? == 0.0);
    leadsman.get("/readyz")?.ok()?;
    search.start(1, &[])?;
    search.wait_for_nodes(1)?;
    wait_for_series(leadsman, "it recovers when started again", "steady", ALIVE).map(drop)
}
