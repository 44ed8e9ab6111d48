//! The exporter beside elasticsearch_exporter, on a real cluster magnified to 201 nodes and 5,100
//! indices.

use std::io::Read;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{at_least, at_most, exporter_fleet};
use crate::e2e::exporter::peer;
use crate::harness::{Lab, Metrics, Process, Search, Tool, http, step, wait_for};
use crate::scenario::Scenario;

pub(super) const BENCHES: &[Scenario] = &[Scenario::new(
    "exporter",
    "scrape time, CPU, memory and bytes beside elasticsearch_exporter; 200 clusters",
    run,
)
.needs(&[Tool::OpenSearch3, Tool::PeerExporter])];

const MAGNIFIED: &str = "http://127.0.0.1:19200";
const FLAGS: &[&str] =
    &["--es.uri=http://127.0.0.1:19200", "--es.timeout=120s", "--es.all", "--es.indices"];
const SCRAPES: u32 = 3;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(5);

/// What one poll and one scrape cost.
struct Cost {
    scrape: Duration,
    cpu: Duration,
    peak_memory: u64,
    fetched: u64,
    sent: usize,
    series: usize,
}

fn run(lab: &Lab) -> Result<()> {
    let search = lab.search(3, 3)?;
    fill(&search)?;
    let _magnify = lab.spawn("magnify", &mut lab.script("magnify"))?;
    wait_for("magnify answers", 60, fetched)?;
    // It keeps each reply, so after one go by each exporter the real cluster has no more part in
    // this.
    theirs(lab, 1)?;
    let warming = lab.leadsman().args(FLAGS).start()?;
    wait_for("magnify is warm", 300, || {
        ensure!(warming.metrics()?.sum("elasticsearch_scrape_success", &[]) == 6.0);
        Ok(())
    })?;
    drop(warming);
    let _for_fleet = exporter_fleet::magnify(lab)?;
    search.down()?;

    let theirs = theirs(lab, SCRAPES)?;
    // On a busy machine a poll takes longer, as the peer's scrape does.
    let interval = SHORTEST_INTERVAL.max(theirs.scrape);
    let crowded = ours(lab, 10, interval)?;
    let ours = ours(lab, 1, interval)?;
    for (name, cost) in
        [("elasticsearch_exporter", &theirs), ("leadsman", &ours), ("with ten scrapers", &crowded)]
    {
        let Cost { scrape, cpu, series, .. } = cost;
        let [peak, fetched, sent] =
            [cost.peak_memory, cost.fetched, cost.sent as u64].map(|bytes| bytes as f64 / 1e6);
        println!(
            "{name}: {series} series, scrape {scrape:.1?}, CPU {cpu:.0?}, peak {peak:.0} MB, \
             fetched {fetched:.1} MB, sent {sent:.1} MB"
        );
    }
    ensure!(ours.series >= theirs.series, "Leadsman has fewer series");
    let results = [
        at_least(
            "times faster at a gzip scrape",
            theirs.scrape.div_duration_f64(ours.scrape),
            50.0,
        ),
        at_most("CPU of a poll and a scrape", ours.cpu.div_duration_f64(theirs.cpu), 0.05),
        at_most("peak memory", ours.peak_memory as f64 / theirs.peak_memory as f64, 0.125),
        at_most("bytes fetched", ours.fetched as f64 / theirs.fetched as f64, 0.99),
        at_most(
            "bytes fetched with ten scrapers, to one",
            crowded.fetched as f64 / ours.fetched as f64,
            1.0,
        ),
        exporter_fleet::many_clusters(lab),
        exporter_fleet::gzip_bombs(lab),
    ];
    results.into_iter().collect()
}

/// 150 indices, each with its own number of documents.
fn fill(search: &Search) -> Result<()> {
    for n in 0..150 {
        search.put(&format!("/idx-{n}?wait_for_active_shards=0"), &json!({}))?;
    }
    search.wait_for_green()?;
    let document =
        |n| format!("{}\n{}\n", json!({"index": {"_index": format!("idx-{n}")}}), json!({}));
    let documents: String = (0..150).map(|n| document(n).repeat(1 + n)).collect();
    let bulk = search
        .request("POST", "/_bulk?refresh=true")
        .header("content-type", "application/x-ndjson");
    ensure!(
        bulk.body(documents).timeout(600).send()?.ok()?.json()?["errors"] == false,
        "documents were refused"
    );
    step("the indices are filled");
    Ok(())
}

fn theirs(lab: &Lab, scrapes: u32) -> Result<Cost> {
    let before = fetched()?;
    let process = lab
        .spawn("peer", Command::new(peer::PROGRAM).args(FLAGS).arg("--web.listen-address=:9108"))?;
    wait_for("the peer answers", 60, || http::get("http://127.0.0.1:9108/healthz")?.ok())?;
    let scrapes = (0..scrapes).map(|_| scrape("http://127.0.0.1:9108")).collect::<Result<_>>()?;
    cost(&process, before, scrapes)
}

/// Each scraper comes once an interval, late in it. All that the process has used, its start
/// included, is shared out among its polls.
fn ours(lab: &Lab, scrapers: usize, interval: Duration) -> Result<Cost> {
    let before = fetched()?;
    let began = Instant::now();
    let leadsman = lab
        .leadsman()
        .args(FLAGS)
        .args(&[&format!("--interval={}ms", interval.as_millis())])
        .start()?;
    let url = &leadsman.url;
    let scraper = || {
        let times = (1..=SCRAPES).map(|n| began + interval * n - interval / 4);
        let scrapes = times.map(|time| {
            thread::sleep(time.saturating_duration_since(Instant::now()));
            scrape(url)
        });
        scrapes.collect::<Result<Vec<_>>>()
    };
    let scrapes = thread::scope(|scope| {
        let others: Vec<_> = (1..scrapers).map(|_| scope.spawn(scraper)).collect();
        let own = scraper();
        others
            .into_iter()
            .try_for_each(|other| other.join().expect("a scraper does not panic").map(drop))
            .and(own)
    })?;
    cost(&leadsman, before, scrapes)
}

fn scrape(url: &str) -> Result<(Duration, Vec<u8>)> {
    let began = Instant::now();
    let reply = http::request("GET", &format!("{url}/metrics"))
        .header("accept-encoding", "gzip")
        .timeout(300)
        .send()?;
    Ok((began.elapsed(), reply.ok()?.body))
}

fn cost(
    process: &Process,
    fetched_before: u64,
    mut scrapes: Vec<(Duration, Vec<u8>)>,
) -> Result<Cost> {
    let cpu = process.cpu_time()?;
    let peak_memory = process.peak_memory()?;
    let fetched = fetched()? - fetched_before;
    let last = &scrapes.last().context("no scrape")?.1;
    let sent = last.len();
    let mut text = String::new();
    flate2::read::GzDecoder::new(&last[..]).read_to_string(&mut text)?;
    let metrics = Metrics::parse(&text)?;
    let polls = metrics.value("elasticsearch_index_stats_total_scrapes", &[])? as u32;
    ensure!(
        polls as usize == scrapes.len(),
        "{polls} polls for {} scrapes; is the machine busy?",
        scrapes.len()
    );
    let series =
        metrics.samples.iter().filter(|sample| sample.name.starts_with("elasticsearch_")).count();
    scrapes.sort();
    let scrape = scrapes[scrapes.len() / 2].0;
    Ok(Cost {
        scrape,
        cpu: cpu / polls,
        peak_memory,
        fetched: fetched / u64::from(polls),
        sent,
        series,
    })
}

/// The bytes that `magnify` has served.
fn fetched() -> Result<u64> {
    http::get(&format!("{MAGNIFIED}/-/counters"))?.ok()?.json()?["bytes"]
        .as_u64()
        .context("no count of bytes")
}
