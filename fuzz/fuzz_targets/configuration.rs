//! The YAML reader that finds every error, on the library crates' sections of the configuration.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../crates/exporter/src/failure.rs"]
mod failure;
#[path = "../../crates/exporter/src/yaml/mod.rs"]
mod yaml;

// The binary's modules are compiled here without its HTTP stack and its flags. These stand in for
// what `yaml` names.
extern crate self as leadsman_clients;
type Error = std::fmt::Error;

mod output {
    pub fn read_text(_: &std::path::Path, _: u64) -> Result<String, crate::failure::Failure> {
        unreachable!("the text comes from the fuzzer")
    }

    pub fn printable(text: &str) -> String {
        text.to_owned()
    }
}

use leadsman_control::Problem;
use leadsman_es_scaling::Scaling;
use leadsman_node_upgrade::Rollout;

#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Sections {
    rollouts: Vec<Rollout>,
    scaling: Scaling,
}

impl Sections {
    fn problems(&self) -> Vec<Problem> {
        let mut all: Vec<_> =
            self.scaling.problems().into_iter().map(|problem| problem.within("scaling")).collect();
        for (at, rollout) in self.rollouts.iter().enumerate() {
            all.extend(
                rollout
                    .problems()
                    .into_iter()
                    .map(|problem| problem.within(&format!("rollouts[{at}]"))),
            );
        }
        all
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    match yaml::parse(text, Sections::problems) {
        Ok(sections) => assert_eq!(sections.problems(), []),
        Err(errors) => {
            // A syntax error may stand just past the last line.
            let lines = 1..=text.split(['\n', '\r']).count() as u64 + 1;
            assert!(!errors.is_empty());
            assert!(
                errors.iter().all(|error| lines.contains(&error.line) && !error.message.is_empty()),
                "{errors:?}"
            );
        }
    }
});
