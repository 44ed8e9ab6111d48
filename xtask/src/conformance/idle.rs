//! `access-log-cases.json`: logs of real servers, and what `hits --once` must print for them.

use std::fs;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::Suite;
use crate::harness::Run;

#[derive(Deserialize)]
struct Case {
    name: String,
    log: String,
    expected: Value,
}

pub(super) fn run(suite: &mut Suite) -> Result<()> {
    for case in suite.read::<Vec<Case>>("access-log-cases.json")? {
        let result = check(suite, &case);
        suite.case(&case.name, result);
    }
    Ok(())
}

fn check(suite: &Suite, Case { log, expected, .. }: &Case) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, log)?;
    let piped = suite.leadsman().args(["hits", "--once"]).input(log)?.json()?;
    let named = suite.leadsman().args(["hits", "--once"]).arg(file.path()).json()?;
    ensure!(
        piped == *expected && named == *expected,
        "it prints {piped} for a pipe and {named} for a file"
    );
    Ok(())
}
