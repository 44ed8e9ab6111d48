//! `leadsman backtest`

mod chart;
mod progress;
mod report;
mod source;
mod tuning;

use std::path::PathBuf;

use leadsman_control::Period;
use leadsman_es_scaling::{
    DataSet, Policy, Scaling, Situation,
    adapter::read_situation,
    backtest::{Backtest, Strategy},
};

use self::{progress::Progress, report::Report, source::Source};
use super::{install::ContextFlag, what_if::Described};
use crate::{
    config::{Config, Origin},
    failure::{Failure, Outcome},
    output::{Format, OutputFlag},
    yaml,
};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The data set at the start: a what-if file, which needs no load; or - for standard input
    #[arg(required_unless_present = "config", conflicts_with = "config")]
    state: Option<PathBuf>,
    /// Instead of a state: a configuration file or directory, whose data set is read from the live
    /// cluster; may be repeated
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Which data set of the configuration [default: its only one]
    #[arg(long, value_name = "NAME", requires = "config")]
    data_set: Option<String>,
    #[command(flatten)]
    context: ContextFlag,
    /// Search for settings on the first two thirds of the load, and try them on the rest
    #[arg(long, conflicts_with_all = ["chart", "compare"])]
    tune: bool,
    /// The load that takes one node to 100% CPU, in the trace's unit. Not needed for a data set's
    /// own load from Prometheus
    #[arg(long, value_name = "LOAD", value_parser = above_zero, allow_negative_numbers = true)]
    node_capacity: Option<f64>,
    /// The busiest node's CPU percentage above which a minute counts as overloaded
    #[arg(long, value_name = "PERCENT", default_value = "80")]
    #[arg(value_parser = above_zero, allow_negative_numbers = true)]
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

/// What is replayed.
struct Subject {
    scaling: Scaling,
    situation: Situation,
    /// Set if it was read from a live cluster.
    live: Option<DataSet>,
}

impl Args {
    async fn subject(&self) -> Result<Subject, Failure> {
        if let Some(path) = &self.state {
            if path.as_os_str() == "-" && self.source.is_standard_input() {
                return Err(Failure::invalid(
                    "the state and the trace cannot both be standard input",
                ));
            }
            let described = yaml::read(path, Described::problems)?;
            return Ok(Subject {
                situation: described.situation(),
                scaling: described.scaling,
                live: None,
            });
        }
        let config = Origin::of(&self.config).load()?;
        let data_set = self.chosen(&config)?;
        let sources = self.context.sources(config.state_namespace.as_deref());
        crate::jobs::set_sources(&sources, &config);
        let situation = read_situation(data_set, sources).await;
        let situation =
            situation.map_err(|cause| Failure::bad(format!("{}: {cause}", data_set.name)))?;
        Ok(Subject { scaling: data_set.scaling.clone(), situation, live: Some(data_set.clone()) })
    }

    fn chosen<'a>(&self, config: &'a Config) -> Result<&'a DataSet, Failure> {
        let found = match (&self.data_set, &config.data_sets[..]) {
            (None, [only]) => Some(only),
            (name, all) => all.iter().find(|it| Some(&it.name) == name.as_ref()),
        };
        found.ok_or_else(|| {
            let names: Vec<_> = config.data_sets.iter().map(|it| it.name.as_str()).collect();
            Failure::invalid(format!("give --data-set one of the configuration's: {names:?}"))
        })
    }
}

pub(crate) async fn run(args: Args) -> Outcome {
    let Subject { scaling, situation, live } = &args.subject().await?;
    let is_own_load = live.is_some() && args.source.is_own_load();
    let node_capacity = args.node_capacity.or(is_own_load.then_some(1.0)).ok_or_else(|| {
        Failure::invalid("give --node-capacity: the load that takes one node to 100% CPU")
    })?;
    let overload_cpu = args.overload_cpu;
    let trace = args.source.read(live.as_ref()).await?;
    let backtest = Backtest::new(scaling, situation, &trace, node_capacity, overload_cpu)
        .map_err(Failure::invalid)?;
    let is_loaded = |it: &leadsman_es_scaling::Index| {
        it.search_load > Some(0.0) || it.indexing_load > Some(0.0)
    };
    if situation.indices.len() > 1
        && !situation.indices.iter().any(is_loaded)
        && scaling.main_index_alias.is_none()
    {
        eprintln!(
            "warning: no index has a searchLoad or an indexingLoad, so every node is taken to \
             share the load evenly; if a few indices take most of it, overload is understated"
        );
    }
    if args.tune {
        return tuning::run(&backtest, situation.nodes, &args.output);
    }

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
    if live.is_some() {
        strategies.insert(0, Strategy::Present);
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

    let report = Report { trace: &trace, backtest: &backtest, scaling, overload_cpu, replays };
    for warning in report.warnings() {
        eprintln!("warning: {warning}");
    }
    if let Some(path) = &args.chart {
        std::fs::write(path, chart::draw(&report, node_capacity))
            .map_err(|error| Failure::invalid(format!("{}: {error}", path.display())))?;
    }
    args.output.print(&report.for_scripts(), || report.for_people())
}
