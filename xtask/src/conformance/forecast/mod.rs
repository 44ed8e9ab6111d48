//! The forecast on recorded traces, against hindsight and against every reasonable setting of the
//! HPA rule.

mod model;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, civil::DateTime, tz::Offset};
use serde_json::Value;

use self::model::{Model, Outcome};
use super::Suite;
use crate::harness::Run;

const TAXI_CAPACITY: f64 = 816.61;
const MOST_MOVES_A_DAY: f64 = 24.0;

/// Unix times and loads.
type Rows = Vec<(i64, f64)>;

pub(super) fn run(suite: &mut Suite) -> Result<()> {
    let taxi_file = suite.path("traces/nyc_taxi.csv");
    let balancer_file = suite.path("traces/elb_request_count.csv");
    let taxi = read(&taxi_file)?;
    let balancer = read(&balancer_file)?;
    let scratch = tempfile::tempdir()?;
    let save = |name: &str, rows: &[(i64, f64)]| {
        let path = scratch.path().join(name);
        fs::write(
            &path,
            rows.iter().map(|(time, load)| format!("{time},{load}\n")).collect::<String>(),
        )
        .map(|()| path)
    };

    let model = Model::new(&taxi, TAXI_CAPACITY);
    let whole = backtest(suite, &taxi_file, TAXI_CAPACITY, &[])?;
    let outcome = verified(&model, &whole)?;
    suite.case("taxi: near hindsight", is_near_hindsight(&model, outcome));
    suite.case("taxi: cheaper than the HPA rule", beats_the_hpa_rule(&model, outcome, 1.0));
    for rows in [30, 1000, 2345] {
        let part = backtest(suite, &save("part.csv", &taxi[..rows])?, TAXI_CAPACITY, &[])?;
        let name = format!("taxi: cut after {rows} rows, the earlier decisions stay");
        suite.case(&name, is_prefix(&part, &whole, taxi[rows - 1].0));
    }

    let noisy = with_noise(&taxi);
    let model = Model::new(&noisy, TAXI_CAPACITY);
    let answer = backtest(suite, &save("noisy.csv", &noisy)?, TAXI_CAPACITY, &[])?;
    suite.case(
        "noisy taxi: cheaper than the HPA rule",
        beats_the_hpa_rule(&model, verified(&model, &answer)?, 1.0),
    );

    let capacity = balancer.iter().map(|(_, load)| *load).fold(0.0, f64::max) / 48.0;
    let flags = ["--compare", "--hpa-target=60", "--hpa-window=30m"];
    let model = Model::new(&balancer, capacity);
    let answer = backtest(suite, &balancer_file, capacity, &flags)?;
    suite.case(
        "load balancer: cheaper than the HPA rule",
        beats_the_hpa_rule(&model, verified(&model, &answer)?, 3.0),
    );
    suite
        .case("load balancer: the HPA row is that rule", has_hpa_row(&answer, model.hpa(60.0, 30)));
    suite.case("load balancer: the gaps are reported", has_gaps(&answer, &balancer));
    Ok(())
}

fn read(path: &Path) -> Result<Rows> {
    let row = |line: &str| {
        let (time, load) = line.split_once(',').context("a row has no comma")?;
        Ok((Offset::UTC.to_timestamp(time.parse::<DateTime>()?)?.as_second(), load.parse()?))
    };
    fs::read_to_string(path)
        .with_context(|| path.display().to_string())?
        .lines()
        .skip(1)
        .map(row)
        .collect()
}

/// A row every five minutes, each with normal noise whose standard deviation is a tenth of it.
fn with_noise(rows: &Rows) -> Rows {
    let mut random = fastrand::Rng::with_seed(1);
    let mut normal =
        || (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
    let every_fifth = model::by_minute(rows).into_iter().zip((rows[0].0..).step_by(60)).step_by(5);
    every_fifth.map(|(load, time)| (time, load * (1.0 + 0.1 * normal()))).collect()
}

fn backtest(suite: &Suite, trace: &Path, capacity: f64, flags: &[&str]) -> Result<Value> {
    let mut command = suite.leadsman();
    command.arg("backtest").arg(suite.path("backtest-state.yaml")).arg("--trace").arg(trace);
    command.arg(format!("--node-capacity={capacity}")).arg("--output=json").args(flags).json()
}

fn steps(answer: &Value) -> Result<Vec<(i64, u32)>> {
    let step = |step: &Value| {
        let time: Timestamp = serde_json::from_value(step["time"].clone())?;
        Ok((time.as_second(), serde_json::from_value(step["nodes"].clone())?))
    };
    answer["steps"].as_array().context("there are no steps")?.iter().map(step).collect()
}

/// The outcome of the answer's steps, once its own figures have proved to follow from them.
fn verified(model: &Model, answer: &Value) -> Result<Outcome> {
    let outcome = model.follow(&steps(answer)?)?;
    agrees(answer, outcome)?;
    let optimal = model.optimal_node_hours();
    let claimed = answer["optimalNodeHours"].as_f64().unwrap_or(f64::NAN);
    ensure!((claimed - optimal).abs() < 1e-6, "optimal is {optimal}, not {claimed}");
    Ok(outcome)
}

fn agrees(figures: &Value, outcome: Outcome) -> Result<()> {
    let number = |field: &str| figures[field].as_f64().unwrap_or(f64::NAN);
    let claimed = (
        number("nodeHours"),
        number("minutesOverloaded"),
        number("scaleUps") + number("scaleDowns"),
    );
    ensure!(
        (claimed.0 - outcome.node_hours).abs() < 1e-6
            && (claimed.1, claimed.2) == (outcome.minutes_overloaded.into(), outcome.moves.into()),
        "it claims {claimed:?}, and the model gives {outcome:?}"
    );
    Ok(())
}

fn is_near_hindsight(model: &Model, outcome: Outcome) -> Result<()> {
    let ratio = outcome.node_hours / model.optimal_node_hours();
    ensure!(
        ratio <= 1.10 && outcome.percent_overloaded() <= 0.1 && outcome.moves_a_day() <= 16.0,
        "{outcome:?}"
    );
    Ok(())
}

fn beats_the_hpa_rule(model: &Model, forecast: Outcome, percent_overloaded: f64) -> Result<()> {
    let settings =
        (35..=75).step_by(5).flat_map(|target| [5, 30, 180].map(|window| (target, window)));
    let rivals =
        settings.map(|(target, window)| (target, window, model.hpa(target.into(), window)));
    let best = rivals
        .filter(|(.., hpa)| hpa.minutes_overloaded <= forecast.minutes_overloaded)
        .filter(|(.., hpa)| hpa.moves_a_day() <= MOST_MOVES_A_DAY)
        .min_by(|a, b| a.2.node_hours.total_cmp(&b.2.node_hours));
    let optimal = model.optimal_node_hours();
    let show = |name: &str, it: Outcome| {
        let ratio = it.node_hours / optimal;
        let overloaded = it.percent_overloaded();
        let moves = it.moves_a_day();
        println!(
            "        {name}: {ratio:.3} times optimal, {overloaded:.3}% overloaded, {moves:.1} \
             moves a day"
        );
    };
    show("forecast", forecast);
    if let Some((target, window, hpa)) = best {
        show(&format!("cheapest HPA rule as good (target {target}, window {window}m)"), hpa);
        ensure!(forecast.node_hours < hpa.node_hours, "the HPA rule is cheaper");
    }
    ensure!(forecast.moves_a_day() <= MOST_MOVES_A_DAY, "it moves too often");
    ensure!(forecast.percent_overloaded() < percent_overloaded, "it is overloaded too often");
    Ok(())
}

fn is_prefix(part: &Value, whole: &Value, end: i64) -> Result<()> {
    let earlier: Vec<_> = steps(whole)?.into_iter().take_while(|(time, _)| *time < end).collect();
    ensure!(earlier.len() > 1 && steps(part)? == earlier, "the steps differ");
    Ok(())
}

fn has_hpa_row(answer: &Value, expected: Outcome) -> Result<()> {
    let mut rows = answer["comparison"].as_array().into_iter().flatten();
    agrees(rows.find(|row| row["policy"] == "hpa").context("there is no such row")?, expected)
}

fn has_gaps(answer: &Value, rows: &Rows) -> Result<()> {
    let gaps = rows.windows(2).filter(|pair| pair[1].0 - pair[0].0 > 300).count();
    ensure!(
        gaps > 0 && answer["gaps"].as_array().map(Vec::len) == Some(gaps),
        "{gaps} are not {}",
        answer["gaps"]
    );
    Ok(())
}
