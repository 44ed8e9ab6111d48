//! Benchmarks. Each prints ratios from one run, and fails when one misses its target.

mod demo;
mod exporter;
mod exporter_fleet;
mod growth;
mod idle;
mod rollout;
mod scaling;
mod sizing;

use std::env;
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::Args;

pub use self::growth::growth;
use crate::scenario::{self, Kind, RunOptions, Runner, Scenario};
use crate::workspace;

pub(crate) const JOBS: &[&[Scenario]] = &[
    exporter::BENCHES,
    scaling::BENCHES,
    sizing::BENCHES,
    rollout::BENCHES,
    idle::BENCHES,
    demo::BENCHES,
];

/// The command line of `cargo xtask bench`.
#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    run: RunOptions,
    /// Measure unoptimised builds: for trying a benchmark, not for its figures
    #[arg(long)]
    debug: bool,
}

/// Runs the chosen benchmarks, one at a time.
pub fn run(options: &Options) -> Result<()> {
    let benches = scenario::select(Kind::Bench, &options.run, false)?;
    if options.run.list {
        scenario::list(&benches);
        return Ok(());
    }
    // Planners are measured in xtask's own process, so it is optimised too.
    let release = !options.debug;
    let xtask = if release { workspace::build("xtask", true)? } else { env::current_exe()? };
    Runner {
        kind: Kind::Bench,
        options: &options.run,
        xtask: &xtask,
        release,
        jobs: NonZeroUsize::MIN,
    }
    .run(&benches)
}

/// Prints a ratio, and fails if it is above the limit.
pub fn at_most(what: &str, ratio: f64, limit: f64) -> Result<()> {
    println!("{what}: {ratio:.3} (at most {limit})");
    ensure!(ratio <= limit, "{what} is {ratio:.3}, above {limit}");
    Ok(())
}

/// Prints a ratio, and fails if it is below the limit.
pub fn at_least(what: &str, ratio: f64, limit: f64) -> Result<()> {
    println!("{what}: {ratio:.3} (at least {limit})");
    ensure!(ratio >= limit, "{what} is {ratio:.3}, below {limit}");
    Ok(())
}
