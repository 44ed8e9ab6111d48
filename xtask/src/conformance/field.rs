//! `field-cases.json`: files as people really have them, and the outcomes that are acceptable.

use std::collections::BTreeMap;
use std::fs;
use std::process::Output;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Suite;
use crate::harness::Run;

#[derive(Deserialize)]
struct Case {
    name: String,
    files: BTreeMap<String, String>,
    args: Vec<String>,
    accept: Vec<Outcome>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Outcome {
    exit: i32,
    /// Top-level fields of standard output.
    #[serde(default)]
    json: Map<String, Value>,
    /// A pattern that standard output or standard error must hold.
    mentions: Option<String>,
    /// A pattern that neither may hold.
    never: Option<String>,
}

pub(super) fn run(suite: &mut Suite) -> Result<()> {
    for case in suite.read::<Vec<Case>>("field-cases.json")? {
        let result = check(suite, &case);
        suite.case(&case.name, result);
    }
    Ok(())
}

fn check(suite: &Suite, case: &Case) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (name, contents) in &case.files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().context("a file without a name")?)?;
        fs::write(path, contents)?;
    }
    let run = suite.leadsman().args(&case.args).current_dir(&folder).env("TZ", "UTC").capture()?;
    let mut mismatches = Vec::new();
    for outcome in &case.accept {
        match outcome.compare(&run) {
            Ok(()) => return Ok(()),
            Err(mismatch) => mismatches.push(format!("{mismatch:#}")),
        }
    }
    bail!("{}; {}", mismatches.join(", or "), String::from_utf8_lossy(&run.stderr).trim())
}

impl Outcome {
    fn compare(&self, run: &Output) -> Result<()> {
        ensure!(run.status.code() == Some(self.exit), "{} in place of {}", run.status, self.exit);
        for (field, expected) in &self.json {
            let answer: Value =
                serde_json::from_slice(&run.stdout).context("it printed no JSON")?;
            let found = &answer[field];
            // `184` and `184.0` are one number.
            let is_same_number = found.is_number() && found.as_f64() == expected.as_f64();
            ensure!(found == expected || is_same_number, "{field} is {found}, not {expected}");
        }
        let printed = [&run.stdout, &run.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let printed = printed.join("\n");
        if let Some(pattern) = &self.mentions {
            ensure!(Regex::new(pattern)?.is_match(&printed), "it does not mention {pattern}");
        }
        if let Some(pattern) = &self.never {
            ensure!(!Regex::new(pattern)?.is_match(&printed), "it mentions {pattern}");
        }
        Ok(())
    }
}
