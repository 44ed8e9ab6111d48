//! The command line.

use std::{ffi::OsString, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::{
    commands,
    failure::{Failure, Outcome},
    logging::LogFlags,
};

/// Watches search clusters and applications on Kubernetes, says what it would change and why, and
/// makes the change only when told to. With no command it runs `run`.
#[derive(Parser)]
#[command(name = "leadsman", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: commands::run::Args,
    #[command(flatten)]
    log: LogFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Show the whole product on a simulated fleet with a fast clock
    Demo(commands::demo::Args),
    /// Read a search cluster and Kubernetes, and print a configuration to start from; never writes
    Init(Box<commands::init::Args>),
    /// Watch, recommend and publish; act only with --act
    Run(Box<commands::run::Args>),
    /// Read the live systems once and say what would be done and why; never writes
    Plan(Box<commands::plan::Args>),
    /// Say what was saved, or would have been, from Leadsman's metrics in Prometheus
    Report(Box<commands::report::Args>),
    /// Let the resize that is now advised go ahead, under `mode: approve`
    Approve(commands::resize::ApproveArgs),
    /// Keep a data set at a number of nodes or more for a while, starting now
    Scale(commands::resize::ScaleArgs),
    /// Pause a data set or rollout; what is under way finishes
    Pause(commands::pause::PauseArgs),
    /// Resume a data set or rollout, clear its halt and retry its failed nodes
    Resume(commands::pause::ResumeArgs),
    /// Leave one node out of a rollout, until `resume --node`
    Skip(commands::skip::Args),
    /// Bring sleeping applications back; needs no running server
    Wake(commands::wake::Args),
    /// Undo Leadsman's allocation exclusions, frozen rebalancing and cordons, and wake its sleepers
    Release(commands::release::Args),
    /// Report every error in a configuration, each with its line
    CheckConfig(commands::check_config::Args),
    /// Make one scaling decision from a described state
    WhatIf(commands::what_if::Args),
    /// Replay a load history through the scaling policies, and compare cost and overload
    Backtest(Box<commands::backtest::Args>),
    /// Predict and check a search node's JVM options, without Java
    #[command(subcommand)]
    Jvm(Box<commands::jvm::Command>),
    /// Turn an access log into "seconds since the last hit"
    Hits(Box<commands::hits::Args>),
    /// Print the configuration's JSON Schema, for editors
    Schema,
    /// Print a completion script for a shell
    Completions(commands::describe::Shell),
    #[command(hide = true)]
    Describe,
}

impl Command {
    async fn run(self) -> Outcome {
        match self {
            Self::Demo(args) => commands::demo::run(args).await,
            Self::Init(args) => commands::init::run(*args).await,
            Self::Report(args) => commands::report::run(*args).await,
            Self::Approve(args) => commands::resize::approve(args).await,
            Self::Scale(args) => commands::resize::scale(args).await,
            Self::Run(args) => commands::run::run(*args).await,
            Self::Plan(args) => commands::plan::run(*args).await,
            Self::Pause(args) => commands::pause::pause(args).await,
            Self::Resume(args) => commands::pause::resume(args).await,
            Self::Skip(args) => commands::skip::run(args).await,
            Self::Wake(args) => commands::wake::run(args).await,
            Self::Release(args) => commands::release::run(args).await,
            Self::CheckConfig(args) => commands::check_config::run(&args),
            Self::WhatIf(args) => commands::what_if::run(&args),
            Self::Backtest(args) => commands::backtest::run(*args).await,
            Self::Jvm(command) => commands::jvm::run(*command).await,
            Self::Hits(args) => commands::hits::run(*args).await,
            Self::Schema => commands::describe::schema(),
            Self::Completions(shell) => commands::describe::completions(&shell),
            Self::Describe => commands::describe::surface(),
        }
    }
}

/// Runs a command line, whose first word is the program's name, and gives its exit status.
///
/// It starts a runtime of its own, so call it outside any other.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(error) => {
            let error = crate::usage::without_passwords(error);
            drop(error.print());
            return if error.use_stderr() { ExitCode::from(2) } else { ExitCode::SUCCESS };
        }
    };
    let log = cli.log.install();
    let command = cli.command.unwrap_or_else(|| Command::Run(Box::new(cli.run)));
    let outcome = tokio::runtime::Runtime::new().map_err(Failure::bad).and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        // A read of standard input or a name lookup cannot be cancelled, and must not hold up the
        // exit.
        runtime.shutdown_background();
        outcome
    });
    log.drain();
    outcome.map_or_else(
        |failure| {
            failure.message().lines().for_each(|line| eprintln!("error: {line}"));
            failure.exit_code()
        },
        |()| ExitCode::SUCCESS,
    )
}
