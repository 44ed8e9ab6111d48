//! Scenarios, and the runner that gives each a process and a lab of its own.

use std::cmp::Reverse;
use std::io::{BufRead, BufReader};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;
use std::{env, io, thread};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use crate::harness::{Lab, Tool};
use crate::tally::Tally;
use crate::{bench, e2e, workspace};

#[derive(Clone, Copy)]
enum Body {
    InLab(fn(&Lab) -> Result<()>),
    Alone(fn() -> Result<()>),
}

/// An end-to-end test or a benchmark.
#[derive(Clone, Copy)]
pub struct Scenario {
    name: &'static str,
    about: &'static str,
    body: Body,
    tools: &'static [Tool],
    minutes: u32,
    in_ci: bool,
    by_name_only: bool,
    needs_quiet: bool,
}

impl Scenario {
    /// One that runs in a lab's network. Its name starts with its job's, as in `rollout-upgrade`.
    pub const fn new(name: &'static str, about: &'static str, run: fn(&Lab) -> Result<()>) -> Self {
        Self::with(name, about, Body::InLab(run))
    }

    /// One that needs no lab and no root, such as a planner's benchmark.
    pub const fn without_lab(
        name: &'static str,
        about: &'static str,
        run: fn() -> Result<()>,
    ) -> Self {
        Self::with(name, about, Body::Alone(run))
    }

    const fn with(name: &'static str, about: &'static str, body: Body) -> Self {
        Self {
            name,
            about,
            body,
            tools: &[],
            minutes: 30,
            in_ci: false,
            by_name_only: false,
            needs_quiet: false,
        }
    }

    /// What to install first. A lab has no route to a package registry.
    pub const fn needs(self, tools: &'static [Tool]) -> Self {
        Self { tools, ..self }
    }

    /// Makes it part of `--ci`.
    pub const fn in_ci(self) -> Self {
        Self { in_ci: true, ..self }
    }

    /// Leaves it out of `--all` and of its job's group: it is long, and runs only by its full name.
    pub const fn by_name_only(self) -> Self {
        Self { by_name_only: true, ..self }
    }

    /// Runs it with no other beside it, since it depends on timing.
    pub const fn on_a_quiet_machine(self) -> Self {
        Self { needs_quiet: true, ..self }
    }

    /// When to stop it and call it failed; 30 minutes otherwise.
    pub const fn limit_minutes(self, minutes: u32) -> Self {
        Self { minutes, ..self }
    }

    fn answers_to(&self, name: &str) -> bool {
        self.name == name
            || !self.by_name_only
                && self.name.strip_prefix(name).is_some_and(|end| end.starts_with('-'))
    }
}

/// Which registry a scenario is in.
#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    /// `cargo xtask e2e`
    E2e,
    /// `cargo xtask bench`
    Bench,
}

impl Kind {
    fn scenarios(self) -> Vec<Scenario> {
        match self {
            Self::E2e => e2e::JOBS.concat(),
            Self::Bench => bench::JOBS.concat(),
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::E2e => "e2e",
            Self::Bench => "bench",
        }
    }
}

/// The options that `e2e` and `bench` share.
#[derive(Args)]
pub struct RunOptions {
    /// Scenarios, or the start of their names up to a hyphen; all by default
    pub names: Vec<String>,
    /// Say what there is, and run nothing
    #[arg(long)]
    pub list: bool,
    /// Leave the lab's servers running, and use those that an earlier run left
    #[arg(long)]
    pub keep: bool,
    /// The lab's name [default: CHECKOUT-SCENARIO]
    #[arg(long)]
    pub lab: Option<String>,
}

/// The scenarios that the options name, or with `ci` those of continuous integration.
pub fn select(kind: Kind, options: &RunOptions, ci: bool) -> Result<Vec<Scenario>> {
    let mut scenarios = kind.scenarios();
    for name in &options.names {
        ensure!(
            scenarios.iter().any(|scenario| scenario.answers_to(name)),
            "no scenario is named {name}; see --list"
        );
    }
    scenarios.retain(|scenario| match options.names.as_slice() {
        [] if ci => scenario.in_ci,
        [] => options.list || !scenario.by_name_only,
        names => names.iter().any(|name| scenario.answers_to(name)),
    });
    Ok(scenarios)
}

/// Prints a line for each scenario.
pub fn list(scenarios: &[Scenario]) {
    for Scenario { name, about, in_ci, by_name_only, .. } in scenarios {
        let when = match (in_ci, by_name_only) {
            (true, _) => "ci",
            (_, true) => "long",
            _ => "",
        };
        println!("{name:<26} {when:<5} {about}");
    }
}

/// Runs scenarios, each as a child process.
pub struct Runner<'a> {
    /// Their registry.
    pub kind: Kind,
    /// Which labs they get.
    pub options: &'a RunOptions,
    /// The build of this program that runs them.
    pub xtask: &'a Path,
    /// Whether to test the optimised `leadsman`.
    pub release: bool,
    /// How many run at once.
    pub jobs: NonZeroUsize,
}

impl Runner<'_> {
    /// Runs them all, whatever becomes of each, and prints the totals.
    pub fn run(&self, scenarios: &[Scenario]) -> Result<()> {
        let any_lab = scenarios.iter().any(|scenario| matches!(scenario.body, Body::InLab(_)));
        let leadsman = any_lab.then(|| workspace::leadsman(self.release)).transpose()?;
        // Those that are allowed the most time start first, so that none runs on alone at the end.
        let mut longest_first: Vec<&Scenario> = scenarios.iter().collect();
        longest_first.sort_by_key(|scenario| Reverse(scenario.minutes));
        let (quiet, together): (Vec<_>, Vec<_>) =
            longest_first.into_iter().partition(|scenario| scenario.needs_quiet);
        let tally = Mutex::new(Tally::default());
        let run = |scenario: &Scenario| {
            println!("start   {}: {}", scenario.name, scenario.about);
            let start = Instant::now();
            let result = self.run_one(scenario, leadsman.as_deref());
            let name = format!("{} ({} s)", scenario.name, start.elapsed().as_secs());
            tally.lock().expect("no panic under the lock").record(&name, result);
        };
        let queue = Mutex::new(together.into_iter());
        let next = || queue.lock().expect("no panic under the lock").next();
        thread::scope(|scope| {
            for _ in 0..self.jobs.get() {
                scope.spawn(|| std::iter::from_fn(next).for_each(run));
            }
        });
        quiet.into_iter().for_each(run);
        tally.into_inner()?.finish()
    }

    fn run_one(&self, scenario: &Scenario, leadsman: Option<&Path>) -> Result<()> {
        Tool::install(scenario.tools)?;
        let mut command = match scenario.body {
            Body::Alone(_) => Command::new(self.xtask),
            Body::InLab(_) => {
                Tool::install(&[Tool::Network])?;
                let lab = Lab::named(&self.lab_name(scenario));
                let mut command = lab.script("lab");
                command.args(["run", &format!("{}m", scenario.minutes)]).arg(self.xtask);
                if self.options.keep {
                    println!(
                        "        the lab stays up until `cargo xtask lab --name {} down`",
                        lab.name()
                    );
                    command.env("LAB_KEEP", "1");
                }
                command
            }
        };
        command.args(["scenario", self.kind.word(), scenario.name]);
        command.envs(leadsman.map(|path| (workspace::BINARY_VARIABLE, path)));
        let prefix = if self.jobs.get() > 1 { scenario.name } else { "" };
        relay(command, prefix)
    }

    fn lab_name(&self, scenario: &Scenario) -> String {
        self.options
            .lab
            .clone()
            .unwrap_or_else(|| format!("{}-{}", Lab::checkout_name(), scenario.name))
    }
}

/// Runs a command, and prints its lines under a prefix as they come.
fn relay(mut command: Command, prefix: &str) -> Result<()> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    drop(command); // it holds the pipe open
    for line in BufReader::new(reader).split(b'\n') {
        println!("{prefix:>6}| {}", String::from_utf8_lossy(&line?));
    }
    let status = child.wait()?;
    ensure!(status.success(), "{status}");
    Ok(())
}

/// The child's side: runs one scenario in this process.
pub fn run_here(kind: Kind, name: &str) -> Result<()> {
    let scenario = kind
        .scenarios()
        .into_iter()
        .find(|scenario| scenario.name == name)
        .context("no such scenario")?;
    match scenario.body {
        Body::Alone(run) => run(),
        Body::InLab(run) => run(&Lab::named(&env::var("LAB").context("a scenario runs in a lab")?)
            .with_tools(scenario.tools)),
    }
}
