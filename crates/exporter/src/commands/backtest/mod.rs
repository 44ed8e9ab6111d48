//! `leadsman backtest`

mod chart;
mod progress;
mod report;
mod source;

use std::path::PathBuf;

use leadsman_control::Period;
use leadsman_es_scaling::{
    Policy,
    backtest::{Backtest, Strategy},
};

use self::{progress::Progress, report::Report, source::Source};
use super::what_if::Described;
use crate::{
    failure::{Failure, Outcome},
    output::{Format, OutputFlag},
    yaml,
};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The data set at the start: a what-if file, which needs no load; or - for standard input
    state: PathBuf,
    /// The load that takes one node to 100% CPU, in the trace's unit
    #[arg(long, value_name = "LOAD", value_parser = above_zero, allow_negative_numbers = true)]
    node_capacity: f64,
    /// The busiest node's CPU percentage above which a minute counts as overloaded
    #[arg(long, value_name = "PERCENT", default_value = "80", value_parser = above_zero, allow_negative_numbers = true)]
    overload_cpu: f64,
    /// Draw load, capacity and overload under the state's policy, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// The CPU target of the HPA rule that is shown for comparison [default: the state's targetCPU]
    #[arg(long, value_name = "PERCENT", value_parser = above_zero)]
    hpa_target: Option<f64>,
    /// That rule's stabilization window
    #[arg(long, value_name = "PERIOD", default_value = "5m")]
    hpa_window: Period,
    /// With --output json, replay the other policies and the HPA rule too, as the table always does
    #[arg(long)]
    compare: bool,
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    source: Source,
}

fn above_zero(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| *number > 0.0 && number.is_finite())
        .ok_or("give a number above 0")
}

pub(crate) async fn run(args: Args) -> Outcome {
    if args.state.as_os_str() == "-" && args.source.is_standard_input() {
        return Err(Failure::invalid("the state and the trace cannot both be standard input"));
    }
    let described = yaml::read(&args.state, Described::problems)?;
    let scaling = &described.scaling;
    let trace = args.source.read().await?;
    let backtest = Backtest::new(
        scaling,
        &described.situation(),
        &trace,
        args.node_capacity,
        args.overload_cpu,
    )
    .map_err(Failure::invalid)?;

    let own = Strategy::Policy(scaling.policy);
    let hpa = Strategy::Hpa {
        target_cpu: args.hpa_target.unwrap_or(scaling.target_cpu),
        window: args.hpa_window,
    };
    let mut strategies = vec![Strategy::Static, hpa];
    strategies.extend([Policy::Ladder, Policy::Target, Policy::Forecast].map(Strategy::Policy));
    strategies.push(Strategy::Optimal);
    if args.output.format == Format::Json && !args.compare {
        strategies = vec![Strategy::Static, own, Strategy::Optimal];
    }
    let mut progress = Progress::new(strategies.len());
    let replay = |(position, strategy)| {
        (
            strategy,
            backtest.run_with_progress(strategy, |share| progress.show(position, strategy, share)),
        )
    };
    let replays = strategies.into_iter().enumerate().map(replay).collect();
    drop(progress);

    let report = Report {
        trace: &trace,
        backtest: &backtest,
        scaling,
        overload_cpu: args.overload_cpu,
        replays,
    };
    for warning in report.warnings() {
        eprintln!("warning: {warning}");
    }
    let situation = described.situation();
    if situation.indices.len() > 1 && !situation.has_loads() && scaling.main_index_alias.is_none() {
        eprintln!(
            "warning: no index has a searchLoad or an indexingLoad, so every node is taken to \
             share the load evenly; if a few indices take most of it, overload is understated"
        );
    }
    if let Some(path) = &args.chart {
        std::fs::write(path, chart::draw(&report, args.node_capacity))
            .map_err(|error| Failure::invalid(format!("{}: {error}", path.display())))?;
    }
    args.output.print(&report.for_scripts(), || report.for_people())
}
