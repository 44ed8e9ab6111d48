//! What the waker adds to a start, and what a flood at it costs the rest of the process.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::bench::at_most;
use crate::e2e::idle::site::{App, Site, config, scraping_rule, wait_held};
use crate::harness::{Lab, Leadsman, step};

const ROUNDS: u32 = 12;
const START_UP_SECONDS: u32 = 3;
const FLOODERS: usize = 8;
const FLOOD_TIME: Duration = Duration::from_secs(10);

pub(super) fn wake_time(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let woken = site.deploy_as("ada", "Deployment", 1, "enabled", START_UP_SECONDS)?;
    let bare = site.deploy_as("bare", "Deployment", 0, "no", START_UP_SECONDS)?;
    let _leadsman = site
        .leadsman(&config("", &scraping_rule("idleAfter: 1s")))?
        .args(&["--act", "idle"])
        .start()?;
    let mut ours = Duration::ZERO;
    let mut theirs = Duration::ZERO;
    for _ in 0..ROUNDS {
        woken.wait_asleep()?;
        bare.wait_asleep()?;
        woken.wait_for_waker()?;
        let began = Instant::now();
        woken.expect_answer(woken.request("GET", "/"))?;
        let wake = began.elapsed();
        let scale_up = scale_up(&bare)?;
        step(format!("woken in {wake:.2?}, scaled up in {scale_up:.2?}"));
        (ours, theirs) = (ours + wake, theirs + scale_up);
    }
    println!("on average woken in {:.2?}, scaled up in {:.2?}", ours / ROUNDS, theirs / ROUNDS);
    at_most(
        "request to reply, over a bare scale-up to readiness",
        ours.div_duration_f64(theirs),
        1.1,
    )
}

/// A watch ends the wait, since polling would slow the start that it times.
fn scale_up(app: &App) -> Result<Duration> {
    let mut watch = TcpStream::connect("127.0.0.1:8001")?;
    watch.set_read_timeout(Some(Duration::from_secs(240)))?;
    write!(
        watch,
        "GET /api/v1/namespaces/{}/pods?watch=1 HTTP/1.0\r\nHost: localhost\r\n\r\n",
        app.namespace
    )?;
    let began = Instant::now();
    app.patch(&json!({"spec": {"replicas": 1}}))?;
    let mut events = BufReader::new(watch).lines().map_while(Result::ok);
    events
        .find(|event| event.contains(r#""type":"Ready","status":"True""#))
        .context("no pod became ready")?;
    let time = began.elapsed();
    app.patch(&json!({"spec": {"replicas": 0}}))?;
    Ok(time)
}

/// The same flood is also aimed at another process, so that the CPU that the flooders take is on
/// both sides.
pub(super) fn flood(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let ada = site.deploy("ada", 1)?;
    let bob = site.deploy("bob", 1)?;
    let leadsman = site
        .leadsman(&config("", &scraping_rule("idleAfter: 2s")))?
        .args(&["--act", "idle"])
        .start()?;
    let _decoy = lab.nginx(8080, "server { listen 127.0.0.1:8080; return 503; }")?;
    ada.wait_asleep()?;
    bob.wait_asleep()?;
    site.origin.set_ready("ada", false);
    let door = ada.route()?.context("ada has no route")?;

    let mut sides = [("127.0.0.1:8080", Cost::default()), (&door, Cost::default())];
    for _ in 0..3 {
        sides
            .iter_mut()
            .try_for_each(|(target, cost)| under_flood(target, || cost.measure(&leadsman)))?;
    }
    let [(elsewhere, gap_elsewhere), (flooded, gap_flooded)] =
        sides.map(|(_, cost)| cost.medians());
    println!(
        "scrape {flooded:.2?} against {elsewhere:.2?}; a reconcile every {gap_flooded:.2?} against \
         {gap_elsewhere:.2?}"
    );

    let opened = (0..1280).map(|number| {
        let mut socket = TcpStream::connect(&door)?;
        let head = format!("POST / HTTP/1.1\r\nHost: a\r\nX: {}\r\n", "x".repeat(30_000));
        let end = if number < 1024 {
            format!("Content-Length: 32000\r\n\r\n{}", "x".repeat(32_000))
        } else {
            String::new()
        };
        socket.write_all((head + &end).as_bytes())?;
        anyhow::Ok(socket)
    });
    let _open = opened.collect::<Result<Vec<_>>>()?;
    wait_held(&leadsman, 1024)?;
    under_flood(&door, || bob.expect_answer(bob.request("GET", "/")))?;
    let peak = leadsman.peak_memory()? as f64;
    println!(
        "with 1,024 large requests held and 256 half sent, another application woke; peak {:.0} MB",
        peak / 1e6
    );
    ensure!(site.writes_to(&ada)? <= 4, "the flood caused more than one wake");
    let results = [
        at_most(
            "scrape time, over that with the flood aimed elsewhere",
            flooded.div_duration_f64(elsewhere),
            2.0,
        ),
        at_most(
            "time between reconciles, likewise",
            gap_flooded.div_duration_f64(gap_elsewhere),
            1.1,
        ),
        at_most("peak memory over 256 MB", peak / 256e6, 1.0),
    ];
    results.into_iter().collect()
}

fn under_flood(target: &str, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
    let stop = AtomicBool::new(false);
    let replies = AtomicU64::new(0);
    let outcome = thread::scope(|scope| {
        for _ in 0..FLOODERS {
            scope.spawn(|| {
                while !stop.load(Ordering::Relaxed) {
                    let reply = page_load(target);
                    replies.fetch_add(reply.is_ok().into(), Ordering::Relaxed);
                }
            });
        }
        let outcome = meanwhile();
        stop.store(true, Ordering::Relaxed);
        outcome
    });
    step(format!("{target} answered {} requests", replies.into_inner()));
    outcome
}

/// On a bare socket, so that a request costs the flooder less than the server.
fn page_load(target: &str) -> Result<usize> {
    let patience = Duration::from_secs(2);
    let mut socket = TcpStream::connect_timeout(&target.parse()?, patience)?;
    socket.set_read_timeout(Some(patience))?;
    socket.write_all(
        b"GET / HTTP/1.1\r\nHost: a\r\nAccept: text/html\r\nConnection: close\r\n\r\n",
    )?;
    Ok(socket.read_to_end(&mut Vec::new())?)
}

#[derive(Default)]
struct Cost {
    scrapes: Vec<Duration>,
    gaps: Vec<Duration>,
}

impl Cost {
    fn measure(&mut self, leadsman: &Leadsman) -> Result<()> {
        let began = Instant::now();
        let mut looks = Vec::new();
        while began.elapsed() < FLOOD_TIME {
            let asked = Instant::now();
            let metrics = leadsman.metrics()?;
            self.scrapes.push(asked.elapsed());
            looks.push(metrics.value(
                "leadsman_last_look_timestamp_seconds",
                &[("controller", "node-upgrade")],
            )?);
            thread::sleep(Duration::from_millis(50));
        }
        looks.dedup();
        ensure!(looks.len() > 1, "no look has ended");
        self.gaps.push(Duration::from_secs_f64(
            (looks[looks.len() - 1] - looks[0]) / (looks.len() - 1) as f64,
        ));
        Ok(())
    }

    fn medians(self) -> (Duration, Duration) {
        let median = |mut all: Vec<Duration>| {
            all.sort();
            all[all.len() / 2]
        };
        (median(self.scrapes), median(self.gaps))
    }
}
