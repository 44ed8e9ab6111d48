//! End-to-end scenarios: the real binary against real servers.

pub mod deploy;
pub mod exporter;
pub mod faults;
pub mod forecast;
pub mod idle;
pub mod jvm;
mod lab;
mod page;
pub mod rollout;
pub mod scaling;
mod sizing;

use std::env;
use std::num::NonZeroUsize;

use anyhow::Result;
use clap::Args;

use crate::scenario::{self, Kind, RunOptions, Runner, Scenario};

pub(crate) const JOBS: &[&[Scenario]] = &[
    exporter::SCENARIOS,
    scaling::SCENARIOS,
    sizing::SCENARIOS,
    forecast::SCENARIOS,
    rollout::SCENARIOS,
    idle::SCENARIOS,
    jvm::SCENARIOS,
    page::SCENARIOS,
    deploy::SCENARIOS,
    faults::SCENARIOS,
    lab::SCENARIOS,
];

/// The command line of `cargo xtask e2e`.
#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    run: RunOptions,
    /// The scenarios of continuous integration
    #[arg(long, conflicts_with = "names")]
    ci: bool,
    /// Every scenario but the long ones; the default
    #[arg(long, conflicts_with_all = ["names", "ci"])]
    all: bool,
    /// How many scenarios run at once
    #[arg(long, default_value = "1", conflicts_with = "lab")]
    jobs: NonZeroUsize,
}

/// Runs the chosen scenarios.
pub fn run(options: &Options) -> Result<()> {
    let scenarios = scenario::select(Kind::E2e, &options.run, options.ci)?;
    if options.run.list {
        scenario::list(&scenarios);
        return Ok(());
    }
    let xtask = env::current_exe()?;
    Runner {
        kind: Kind::E2e,
        options: &options.run,
        xtask: &xtask,
        release: false,
        jobs: options.jobs,
    }
    .run(&scenarios)
}
