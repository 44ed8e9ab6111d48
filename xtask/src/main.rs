//! `cargo xtask`: the project's checks, lab, end-to-end tests and benchmarks.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xtask::scenario::Kind;
use xtask::{bench, check, conformance, e2e, generate, lab_command, scenario};

/// Checks, the lab, end-to-end tests and benchmarks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Formatting, lints, documentation, purity of the algorithm crates and freshness of generated
    /// files
    Check {
        /// The checks to run; all by default
        names: Vec<String>,
    },
    /// Writes the generated files that are out of date
    Generate {
        /// Let the snapshots in api/ lose or change what was published
        #[arg(long)]
        allow_breaking: bool,
    },
    /// End-to-end scenarios on real servers
    E2e(e2e::Options),
    /// The cases and recordings in a folder
    Conformance {
        dir: PathBuf,
        /// The suites to run; all by default
        names: Vec<String>,
    },
    /// Benchmarks, as ratios from one run
    Bench(bench::Options),
    /// Fuzz the parsers
    Fuzz(xtask::fuzz::Options),
    /// Probe real JDKs, and rewrite the table of JVM flags
    JvmFlags,
    /// Real servers to try things on
    Lab(lab_command::Options),
    /// One scenario, in the lab that its runner has made
    #[command(hide = true)]
    Scenario { kind: Kind, name: String },
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Check { names } => check::run(&names),
        Task::Generate { allow_breaking } => generate::run(allow_breaking),
        Task::E2e(options) => e2e::run(&options),
        Task::Conformance { dir, names } => conformance::run(&dir, &names),
        Task::Bench(options) => bench::run(&options),
        Task::Fuzz(options) => xtask::fuzz::run(&options),
        Task::JvmFlags => xtask::jvm_flags::run(),
        Task::Lab(options) => lab_command::run(&options),
        Task::Scenario { kind, name } => scenario::run_here(kind, &name),
    }
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            if !error.is::<xtask::tally::Failed>() {
                eprintln!("error: {error:#}");
            }
            ExitCode::FAILURE
        }
    }
}
