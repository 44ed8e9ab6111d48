//! Runs the binary on a folder of cases and recordings that is kept outside the repository.

mod exporter;
mod field;
mod forecast;
mod idle;
mod jvm;
mod scaling;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use crate::tally::Tally;
use crate::workspace;

type Cases = fn(&mut Suite) -> Result<()>;

const SUITES: &[(&str, Cases)] = &[
    ("exporter", exporter::run),
    ("scaling", scaling::run),
    ("forecast", forecast::run),
    ("idle", idle::run),
    ("jvm", jvm::run),
    ("field", field::run),
];

/// What one job's cases are run with.
pub struct Suite {
    name: &'static str,
    data: PathBuf,
    binary: PathBuf,
    tally: Tally,
}

impl Suite {
    /// A file or folder of the data.
    pub fn path(&self, name: &str) -> PathBuf {
        self.data.join(name)
    }

    /// Reads a JSON file of the data.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let path = self.path(name);
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        serde_json::from_str(&text).with_context(|| path.display().to_string())
    }

    /// The binary under test.
    pub fn binary(&self) -> &Path {
        &self.binary
    }

    /// A `leadsman` command, without arguments yet.
    pub fn leadsman(&self) -> Command {
        Command::new(&self.binary)
    }

    /// Counts one case's result.
    pub fn case(&mut self, name: &str, result: Result<()>) {
        self.tally.record(&format!("{}: {name}", self.name), result);
    }
}

/// Runs the named suites, or all.
pub fn run(data: &Path, names: &[String]) -> Result<()> {
    for name in names {
        ensure!(SUITES.iter().any(|(known, _)| known == name), "no suite is named {name}");
    }
    let data = data.canonicalize().with_context(|| data.display().to_string())?;
    let mut suite =
        Suite { name: "", data, binary: workspace::leadsman(false)?, tally: Tally::default() };
    for (name, cases) in SUITES
        .iter()
        .filter(|(name, _)| names.is_empty() || names.iter().any(|asked| asked == name))
    {
        suite.name = name;
        if let Err(error) = cases(&mut suite) {
            suite.tally.record(name, Err(error));
        }
    }
    suite.tally.finish()
}
