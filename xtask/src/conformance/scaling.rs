//! `scaling-cases.json`: described states, and the decision that `what-if` must make of each.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Suite;
use crate::harness::Run;

#[derive(Deserialize)]
struct Case {
    name: String,
    input: Value,
    expected: Map<String, Value>,
}

pub(super) fn run(suite: &mut Suite) -> Result<()> {
    for case in suite.read::<Vec<Case>>("scaling-cases.json")? {
        suite.case(&case.name, check(suite, &case));
    }
    Ok(())
}

fn check(suite: &Suite, case: &Case) -> Result<()> {
    let answer = suite
        .leadsman()
        .args(["what-if", "-", "--output=json"])
        .input(case.input.to_string())?
        .json()?;
    for (field, expected) in &case.expected {
        ensure!(answer[field] == *expected, "{field} should be {expected} in {answer}");
    }
    let has_text = |field: &str| answer[field].as_str().is_some_and(|text| !text.is_empty());
    ensure!(has_text("reason") && has_text("explanation"), "no reason is given in {answer}");
    Ok(())
}
