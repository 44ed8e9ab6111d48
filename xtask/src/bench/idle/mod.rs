//! Benchmarks for sleeping and waking applications.

mod fleet;
mod group;
mod pod_logs;
mod waker;

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::Result;
use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_idle::{ActivitySource, Config, Memory, Requests, Rule, Scrape, plan, sim::World};

use super::{at_most, growth};
use crate::harness::{Lab, Metrics, Tool, wait_until};
use crate::scenario::Scenario;

pub(super) const BENCHES: &[Scenario] = &[
    Scenario::without_lab(
        "idle-planner",
        "the planner at 10,000 applications, and at a tenth",
        planner,
    ),
    Scenario::new("idle-hits", "the memory of `hits` on an endless log", hits),
    Scenario::new("idle-wake-time", "a wake beside a bare scale-up", waker::wake_time)
        .needs(&[Tool::Kubernetes, Tool::Nginx]),
    Scenario::new("idle-group-wake", "a group's wake beside a bare scale-up", group::wake_time)
        .needs(&[Tool::Kubernetes, Tool::Postgresql]),
    Scenario::new("idle-pod-logs", "the cost of podLog on 1,000 applications", pod_logs::run)
        .needs(&[Tool::Kubernetes, Tool::Nginx]),
    Scenario::new("idle-flood", "scrapes and reconciles while the waker is flooded", waker::flood)
        .needs(&[Tool::Kubernetes, Tool::Nginx]),
    Scenario::new(
        "idle-fleet",
        "a steady state with 5,000 applications on a real API server",
        fleet::run,
    )
    .needs(&[Tool::Kubernetes]),
];

/// A tenth of the applications share one namespace, and the rest have one each. Half are about to
/// sleep.
fn planner() -> Result<()> {
    let config = Config::new(vec![Rule::new(
        "all",
        Period::minutes(30),
        ActivitySource::Scrape(Scrape::default()),
    )]);
    let now = Period::minutes(60).after(Timestamp::UNIX_EPOCH);
    let fleet = |size: usize| {
        let mut world = World::new(Timestamp::UNIX_EPOCH, Period::seconds(5));
        for number in 0..size {
            if number == size / 2 {
                world.tick(Timestamp::UNIX_EPOCH);
            }
            let namespace =
                if number < size / 10 { "shared".to_owned() } else { format!("user-{number:05}") };
            world.deploy(&namespace, &format!("web-{number:05}"), 2, Requests::new(500, 1 << 30));
        }
        world.tick(Period::minutes(1).before(now));
        world.tick(now);
        world.snapshot().clone()
    };
    growth("the idle planner", 10_000, fleet, |snapshot| {
        let plan = plan(&config, &Memory::default(), snapshot, now);
        assert_eq!(plan.steps.len(), snapshot.workloads.len() / 2);
    })
}

fn hits(lab: &Lab) -> Result<()> {
    const BATCH: u32 = 100_000;
    let (reader, mut pipe) = std::io::pipe()?;
    let hits =
        lab.spawn("hits", Command::new(lab.binary()?).arg("hits").stdin(Stdio::from(reader)))?;
    let mut lines = 0;
    let mut peaks = Vec::new();
    for batches in [3, 27] {
        for _ in 0..batches {
            let line = |n: u32| {
                format!(
                    "10.0.0.1 - u{n} [01/Mar/2026:09:15:00 +0000] \"GET /page/{n} HTTP/1.1\" 200 \
                     5 \"-\" \"Agent/{n}\"\n"
                )
            };
            pipe.write_all((lines..lines + BATCH).map(line).collect::<String>().as_bytes())?;
            writeln!(pipe, "{}", "x".repeat(4 << 20))?;
            lines += BATCH;
        }
        wait_until(&format!("{lines} lines are read"), 120, || {
            let metrics = Metrics::scrape("http://127.0.0.1:9115/metrics")?;
            Ok(metrics.value("leadsman_hits_lines_total", &[("kind", "hit")])? == f64::from(lines))
        })?;
        peaks.push(hits.peak_memory()? as f64);
    }
    let early = peaks[0];
    let late = peaks[1];
    let cpu = hits.cpu_time()?;
    println!(
        "peak {:.1} MB, then {:.1} MB; {:.0} lines a CPU-second",
        early / 1e6,
        late / 1e6,
        f64::from(lines) / cpu.as_secs_f64()
    );
    at_most("peak memory after ten times the lines", late / early, 1.1)
}
