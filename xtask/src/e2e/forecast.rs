//! Past load from a real Prometheus: for the backtest, and for a live forecast.

use std::fmt::Write;
use std::process::Command;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::json;

use crate::harness::{Lab, Prometheus, Run, Tool, step, wait_for, wait_until};
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[Scenario::new(
    "forecast-prometheus",
    "the backtest and the forecast read past load",
    from_prometheus,
)
.needs(&[Tool::Prometheus, Tool::OpenSearch3])];

const DAY: i64 = 86_400;
/// More minutes than Prometheus gives in one reply.
const PAST: i64 = 8 * DAY;
const OF_PRODUCTS: &str = r#"leadsman_scaling_load_nodes{data_set="products"}"#;

const CONFIG: &str = "
interval: 2s
clusters: [{name: search, uri: 'http://127.0.1.1:9200', timeout: \
                      30s}]
dataSets:
  - name: products
    cluster: search
    nodes: search-*
    history: \
                      {uri: 'http://reader:secret-word@127.0.0.1:9090'}
    scaling: {policy: forecast, targetCPU: 100, nodeStartDelay: 1h, minIndexReplicas: 0}
";

const STATE: &str = "{nodes: 1, indices: [{name: a, primaries: 4, replicas: 0}],
  scaling: {policy: forecast, minIndexReplicas: 0}}";

fn from_prometheus(lab: &Lab) -> Result<()> {
    let search = lab.search(3, 1)?;
    search
        .put("/products", &json!({"settings": {"number_of_shards": 4, "number_of_replicas": 0}}))?;
    search.wait_for_green()?;

    let launch = lab.leadsman().config(CONFIG)?;
    let leadsman = launch.start()?;
    let source_is = |up: f64| {
        Ok(leadsman.metrics()?.value("leadsman_source_up", &[("source", "history/products")])?
            == up)
    };
    wait_until("the missing Prometheus shows", 60, || source_is(0.0))?;
    let row = leadsman.recommendations()?["dataSets"][0].take();
    ensure!(row["nodes"] == 1, "without history it does not follow the present load: {row}");
    ensure!(leadsman.metrics()?.select("leadsman_scaling_forecast_load_nodes", &[]).is_empty());

    // Every day, a rush has begun half an hour from now.
    let now = Timestamp::now().as_second() / 60 * 60;
    let load = |time: i64| {
        if (1800..5 * 3600).contains(&(time - now).rem_euclid(DAY)) { 3.0 } else { 0.02 }
    };
    let rows: Vec<_> = (now - PAST..=now).step_by(60).map(|time| (time, load(time))).collect();
    backfill(lab, &rows)?;
    let prometheus = lab.prometheus(&[&leadsman.url])?;
    backtests(lab, &rows)?;

    wait_until("it has tried again", 180, || source_is(1.0))?;
    let row = wait_for("it asks for nodes ahead of the rush", 120, || {
        let row = leadsman.recommendations()?["dataSets"][0].take();
        ensure!(row["reason"] == "load-expected" && row["direction"] == "up", "{row}");
        Ok(row)
    })?;
    step(&row["explanation"]);
    let scraped = |name: &str| {
        wait_for(&format!("Prometheus has {name}"), 60, || {
            let samples =
                prometheus.query(&format!("leadsman_scaling_{name}{{job=\"leadsman\"}}"))?;
            ensure!(samples.len() == 1, "there are {} series", samples.len());
            Ok(samples[0].value)
        })
    };
    let expected = scraped("forecast_load_nodes")?;
    let error = scraped("forecast_error_ratio")?;
    ensure!(
        expected > 1.0 && expected > scraped("load_nodes")? && error < 1.0,
        "{expected}, with an error of {error}"
    );
    ensure!(scraped("forecast_history_seconds")? > 7.9 * DAY as f64);
    ensure!(!leadsman.log()?.contains("secret-word"), "the log has the password");

    let plan = launch.command(&["plan", "--output=json"])?.json()?;
    ensure!(
        plan["dataSets"][0]["reason"] == "load-expected",
        "`plan` does not wait for the history: {plan}"
    );
    Ok(())
}

/// Writes the past of two data sets where [`Lab::prometheus`] will find it.
fn backfill(lab: &Lab, rows: &[(i64, f64)]) -> Result<()> {
    let mut text = String::new();
    for (time, load) in rows {
        writeln!(text, "{OF_PRODUCTS} {load} {time}")?;
    }
    writeln!(
        text,
        "leadsman_scaling_load_nodes{{data_set=\"other\"}} 50 {}\n# EOF",
        rows[rows.len() - 9].0
    )?;
    let mut promtool = Command::new("promtool");
    promtool.args([
        "tsdb",
        "create-blocks-from",
        "--quiet",
        "--max-block-duration=200h",
        "openmetrics",
    ]);
    promtool.arg(lab.write("past.txt", text)?).arg(lab.path("prometheus")).text().map(drop)
}

fn backtests(lab: &Lab, rows: &[(i64, f64)]) -> Result<()> {
    let binary = lab.binary()?;
    let state = lab.write("state.yaml", STATE)?;
    let backtest = || {
        let mut command = Command::new(&binary);
        command.arg("backtest").arg(&state).args(["--node-capacity=1", "--output=json"]);
        command
    };
    let until = Timestamp::from_second(rows[rows.len() - 1].0)?.to_string();
    let asking = |query: &str| {
        let mut command = backtest();
        command.args([
            "--prometheus",
            Prometheus::URL,
            "--query",
            query,
            "--last=8d",
            "--until",
            &until,
        ]);
        command
    };

    step("a range query gives the same answer as a file");
    let csv: String = rows.iter().map(|(time, load)| format!("{time},{load}\n")).collect();
    let from_file = backtest().arg("--trace=-").input(csv)?.json()?;
    let asked = asking(OF_PRODUCTS).json()?;
    ensure!(
        asked == from_file
            && asked["minutes"] == PAST / 60
            && asked["scaleUps"].as_u64() >= Some(8),
        "{asked}"
    );

    for (query, cause) in
        [("leadsman_scaling_load_nodes", "series"), ("nothing", "no data"), ("sum(", "parse error")]
    {
        let refused = asking(query).capture()?;
        let message = String::from_utf8_lossy(&refused.stderr);
        ensure!(refused.status.code() == Some(1) && message.contains(cause), "{query}: {message}");
    }
    Ok(())
}
