//! `cargo xtask fuzz`: libFuzzer on the targets in `fuzz/`, on the stable toolchain.
//!
//! There is no sanitizer, since the workspace forbids unsafe code. A finding is a panic, a hang or
//! a glut of memory.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::harness::Run;
use crate::tally::Tally;
use crate::workspace::{cargo, root};

const COVERAGE: &str = "--cfg fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 \
     -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
     -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";

/// The options of `cargo xtask fuzz`.
#[derive(Args)]
pub struct Options {
    /// The targets, which are the folders in fuzz/seeds; all by default
    names: Vec<String>,
    /// How long each runs
    #[arg(long, default_value = "600", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// How many run at once
    #[arg(long, default_value = "2")]
    jobs: NonZeroUsize,
}

/// Builds the targets and runs each, whatever becomes of the others.
pub fn run(options: &Options) -> Result<()> {
    let folder = root().join("fuzz");
    let mut names = options.names.clone();
    if names.is_empty() {
        for entry in folder.join("seeds").read_dir()? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.sort();
    }
    let binaries = build(&folder, &names)?;
    let queue = Mutex::new(names.iter());
    let tally = Mutex::new(Tally::default());
    let next = || queue.lock().expect("no panic under the lock").next();
    thread::scope(|scope| {
        for _ in 0..options.jobs.get() {
            scope.spawn(|| {
                while let Some(name) = next() {
                    let outcome = fuzz(&folder, &binaries, name, options.seconds);
                    let line = outcome
                        .as_ref()
                        .map_or(name.clone(), |runs| format!("{name}: {runs} executions"));
                    tally.lock().expect("no panic under the lock").record(&line, outcome.map(drop));
                }
            });
        }
    });
    tally.into_inner()?.finish()
}

/// Gives the folder of the binaries. Naming the host as the target keeps build scripts and macros
/// uninstrumented.
fn build(folder: &Path, names: &[String]) -> Result<PathBuf> {
    let host = Command::new("rustc").args(["--print", "host-tuple"]).text()?;
    let output = folder.join("target");
    cargo()
        .current_dir(folder)
        .args(["build", "--release", "--target", host.trim()])
        .args(names.iter().map(|name| format!("--bin={name}")))
        .env("CARGO_TARGET_DIR", &output)
        .env("RUSTFLAGS", COVERAGE)
        .run()?;
    Ok(output.join(host.trim()).join("release"))
}

/// Gives the number of executions. The corpus is kept, so a later run goes on from this one.
fn fuzz(folder: &Path, binaries: &Path, name: &str, seconds: u32) -> Result<u64> {
    let [corpus, artifacts, seeds] =
        ["corpus", "artifacts", "seeds"].map(|kind| folder.join(kind).join(name));
    [&corpus, &artifacts].into_iter().try_for_each(fs::create_dir_all)?;
    let run = Command::new(binaries.join(name))
        .args([corpus, seeds])
        .arg(format!("-artifact_prefix={}/", artifacts.display()))
        .arg(format!("-max_total_time={seconds}"))
        .args([
            "-max_len=4096",
            "-timeout=60",
            "-rss_limit_mb=1024",
            "-print_final_stats=1",
            "-verbosity=0",
        ])
        .capture()?;
    let log = String::from_utf8_lossy(&run.stderr);
    ensure!(run.status.success(), "{log}");
    let executions =
        log.lines().find_map(|line| line.strip_prefix("stat::number_of_executed_units:"));
    Ok(executions.context("libFuzzer printed no statistics")?.trim().parse()?)
}
