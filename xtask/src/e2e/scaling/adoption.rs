//! The README's way from first contact to a resize, on a lived-in cluster.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::fixture::{ACT, HIGH, NORMAL, SearchFixture, fill, row};
use crate::harness::{Lab, Launch, Leadsman, Rights, Run, holds_for, step, wait_for, wait_until};

const NAME: &str = "search-data";
const PROMETHEUS: &str = "--prometheus=http://127.0.0.1:9090";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let fixture = SearchFixture::open(lab, 2)?;
    fixture.create("products-1", 1, json!({"products": {}}))?;
    fill(&fixture.search, "products", 200)?;
    let customers = fixture.customers();
    // It may write, so that only Leadsman itself keeps the audit log empty.
    let account = fixture.kube.account("leadsman", Rights::Acting)?;
    let launch = lab.leadsman().account(&account);
    let config = init_and_plan(&fixture, &launch)?;

    // The lab's disk is the machine's, however full that is.
    let config = config
        .replace("# nodePricePerHour", "nodePricePerHour")
        .replace("      targetCPU", "      targetDiskPercent: 0\n      targetCPU");
    let pace = lab.write("pace.yaml", "interval: 1s\nleaseDuration: 8s")?;
    let launch = launch.config(&config)?.args(&["--config", &pace.to_string_lossy()]);
    let _prometheus = lab.prometheus(&["127.0.0.1:9114", "127.0.0.1:9124"])?;
    let replica = lab.leadsman().account(&account).config(&config)?.start()?;
    shadow_and_report(lab, &fixture, &launch)?;
    drop(replica);
    let writes = fixture.kube.writes(&account.user)?;
    ensure!(writes.is_empty(), "it wrote without --act: {writes:?}");
    step("until --act, the audit log shows no write");

    let leadsman = launch.clone().args(ACT).start()?;
    approve(&fixture, &launch, &leadsman)?;
    step(format!("none of {} searches failed", customers.stop().all_succeeded()?));
    a_red_cluster_needs_a_person(&fixture, &launch, &leadsman)?;
    scale(&fixture, &launch, &config)
}

fn init_and_plan(fixture: &SearchFixture, launch: &Launch) -> Result<String> {
    let uri = format!("--es.uri={}", fixture.search.url);
    let config = wait_for("init finds the searched index", 60, || {
        let config = launch.command(&["init", &uri])?.text()?;
        ensure!(config.contains(r#"{match: "products""#), "{config}");
        Ok(config)
    })?;
    println!("{config}");
    let wanted = [r#"statefulSet: "default/search-data""#, "maxReplicas: 4", "policy: forecast"];
    ensure!(wanted.iter().all(|part| config.contains(part)) && !config.contains("cpuSource"));
    launch.command(&["check-config", "-"])?.input(&*config)?.run()?;
    let launch = launch.clone().config(&config)?;
    wait_for("the unedited file gives advice", 180, || {
        let plan = launch.command(&["plan", "-o", "json"])?.json()?;
        let row = &plan["dataSets"][0];
        let is_sane = row["reason"] == "disk-high"
            || (row["nodes"] == 2 && row["replicaChanges"] == json!([]));
        ensure!(is_sane && row["cpuPercent"].as_f64().is_some(), "{row}");
        Ok(())
    })?;
    println!("{}", launch.command(&["plan"])?.text()?);
    Ok(config)
}

/// Two replicas are scraped, and one of them restarts.
fn shadow_and_report(lab: &Lab, fixture: &SearchFixture, launch: &Launch) -> Result<()> {
    let began = std::time::Instant::now();
    let mut leadsman = launch.start()?;
    fixture.cpu.set(HIGH);
    wait_until("the shadow departs from the real size", 180, || {
        Ok(leadsman.metrics()?.value("leadsman_scaling_shadow_nodes", &[])? == 4.0)
    })?;
    holds_for("the real size stays", 20, || Ok(fixture.nodes()? == 2))?;
    leadsman.kill()?;
    let _restarted = launch.start()?;
    holds_for("and stays after a restart", 10, || Ok(fixture.nodes()? == 2))?;

    let report =
        |format| lab.leadsman().command(&["report", PROMETHEUS, "--last=10m", "-o", format]);
    println!("{}", report("text")?.text()?);
    let figures = report("json")?.json()?["dataSets"][0].take();
    let figure = |key: &str| figures[key].as_f64().with_context(|| format!("no {key}: {figures}"));
    let seen = 3600.0 * figure("hours")? / began.elapsed().as_secs_f64();
    ensure!((0.6..1.3).contains(&seen), "replicas or the restart are miscounted: {figures}");
    ensure!((figure("actualNodeHours")? / figure("hours")? - 2.0).abs() < 0.2, "{figures}");
    ensure!(figure("wouldSaveMoney")? < 0.0 && figure("minutesAtRisk")? > 0.3, "{figures}");

    let backtest = ["backtest", "--data-set", NAME, PROMETHEUS, "--last=10m"];
    let table =
        wait_for("the backtest has a minute of load", 120, || launch.command(&backtest)?.text())?;
    ensure!(table.contains("Savings are against present") && table.contains("2 nodes"), "{table}");
    Ok(())
}

fn attention(leadsman: &Leadsman, reason: &str) -> Result<Value> {
    wait_for(&format!("{reason} needs a person"), 180, || {
        let all = leadsman.recommendations()?["attention"].take();
        let found = all.as_array().into_iter().flatten().find(|item| item["reason"] == reason);
        found.cloned().with_context(|| all.to_string())
    })
}

fn approve(fixture: &SearchFixture, launch: &Launch, leadsman: &Leadsman) -> Result<()> {
    attention(leadsman, "awaiting-approval")?;
    holds_for("nothing changes unapproved", 8, || Ok(fixture.nodes()? == 2))?;
    ensure!(launch.command(&["approve", NAME, "--nodes", "3"])?.run().is_err());
    // The advice on replicas may change with the measured load, and the approval then lapses.
    wait_until("the remedy, run as it is given, begins the resize", 120, || {
        if !is_resizing(leadsman)? {
            let remedy = attention(leadsman, "awaiting-approval")?["remedy"].take();
            let words: Vec<_> = remedy.as_str().context("no remedy")?.split(' ').skip(1).collect();
            step(launch.command(&words)?.text()?);
            std::thread::sleep(std::time::Duration::from_secs(4));
        }
        is_resizing(leadsman)
    })?;
    fixture.cpu.set(NORMAL);
    wait_until("it has grown", 600, || Ok(fixture.nodes()? == 4 && !is_resizing(leadsman)?))
}

fn is_resizing(leadsman: &Leadsman) -> Result<bool> {
    Ok(!row(leadsman)?["step"].is_null())
}

fn a_red_cluster_needs_a_person(
    fixture: &SearchFixture,
    launch: &Launch,
    leadsman: &Leadsman,
) -> Result<()> {
    let nowhere = json!({"settings": {"routing.allocation.require._name": "nowhere"}});
    fixture.search.put("/lost?wait_for_active_shards=0", &nowhere)?;
    let remedy = attention(leadsman, "cluster-red")?["remedy"].take();
    let explained =
        Command::new("sh").arg("-c").arg(remedy.as_str().context("no remedy")?).json()?;
    ensure!(explained["index"] == "lost", "{explained}");
    let plan = launch.command(&["plan"])?.text()?;
    ensure!(plan.starts_with("NEEDS A PERSON") && plan.contains("The cluster is red"), "{plan}");
    ensure!(!leadsman.get("/")?.text().contains("Nothing needs to change"));
    ensure!(leadsman.log()?.contains(r#"level=warn msg="The cluster is red"#));
    fixture.search.request("DELETE", "/lost").send()?.ok().map(drop)
}

fn scale(fixture: &SearchFixture, launch: &Launch, config: &str) -> Result<()> {
    let scale = ["scale", NAME, "--nodes", "6", "--for", "2h"];
    ensure!(launch.command(&scale)?.run().is_err(), "it accepts more than maxReplicas");
    launch.clone().config(&config.replace("maxReplicas: 4", "maxReplicas: 6"))?;
    step(launch.command(&scale)?.text()?);
    wait_until("it asks for the nodes with no approval", 30, || Ok(fixture.nodes()? == 6))?;
    step(launch.command(&["scale", NAME, "--clear"])?.text()?);
    Ok(())
}
