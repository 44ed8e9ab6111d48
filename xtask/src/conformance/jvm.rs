//! `jvm-cases.json`: option files and flags, and what `jvm resolve` and `jvm check` must make of
//! them.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::Suite;
use crate::harness::Run;

#[derive(Deserialize)]
struct Case {
    name: String,
    files: BTreeMap<String, String>,
    args: Vec<String>,
    expected: Expected,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Expected {
    options: Option<Vec<String>>,
    #[serde(default)]
    contains: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
    heap_bytes: Option<u64>,
    errors: Option<Vec<Place>>,
    fatal: Option<bool>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Place {
    file: String,
    line: u64,
}

pub(super) fn run(suite: &mut Suite) -> Result<()> {
    for case in suite.read::<Vec<Case>>("jvm-cases.json")? {
        let result = ["resolve", "check"]
            .into_iter()
            .try_for_each(|command| check(suite, &case, command).context(command));
        suite.case(&case.name, result);
    }
    Ok(())
}

fn check(suite: &Suite, Case { files, args, expected, .. }: &Case, command: &str) -> Result<()> {
    let directory = tempfile::tempdir()?;
    fs::create_dir(directory.path().join("jvm.options.d"))?;
    files
        .iter()
        .try_for_each(|(name, contents)| fs::write(directory.path().join(name), contents))?;
    let run = suite
        .leadsman()
        .args(["jvm", command, "--output=json", "--config-dir"])
        .arg(directory.path())
        .args(args)
        .capture()?;
    let answer: Value = serde_json::from_slice(&run.stdout)
        .with_context(|| String::from_utf8_lossy(&run.stderr).into_owned())?;

    let list = |field: &str| answer[field].as_array().into_iter().flatten();
    let options: Vec<_> =
        list("options").filter_map(|option| option["option"].as_str().map(str::to_owned)).collect();
    ensure!(
        expected.options.as_ref().is_none_or(|expected| *expected == options),
        "the options are {options:?}"
    );
    ensure!(
        expected.contains.iter().all(|option| options.contains(option)),
        "one is missing from {options:?}"
    );
    ensure!(
        !expected.lacks.iter().any(|option| options.contains(option)),
        "one is too many in {options:?}"
    );
    ensure!(
        expected.heap_bytes.is_none_or(|bytes| answer["heapBytes"] == bytes),
        "the heap is {}",
        answer["heapBytes"]
    );
    let errors = Vec::<Place>::deserialize(&answer["errors"])?;
    ensure!(
        expected.errors.as_ref().is_none_or(|expected| *expected == errors),
        "the errors are {errors:?}"
    );

    let fatal = list("findings").any(|finding| finding["severity"] == "fatal");
    ensure!(
        command == "resolve" || expected.fatal.is_none_or(|expected| expected == fatal),
        "found {}",
        answer["findings"]
    );
    let is_bad = if command == "resolve" { !errors.is_empty() } else { fatal };
    ensure!(run.status.code() == Some(is_bad.into()), "it ended with {}", run.status);
    Ok(())
}
