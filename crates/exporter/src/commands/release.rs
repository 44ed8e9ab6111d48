//! `leadsman release`

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use super::{fixed_context, persons_permit};
use crate::{
    config::ConfigFile,
    failure::{Failure, Outcome},
    history::{ActionResult, Entry},
    jobs::{self, Look},
    output::{self, OutputFlag},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    output: OutputFlag,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let permit = Some(persons_permit("release")?);
    let context = fixed_context(args.config.load()?);
    let config = Arc::clone(&context.config.borrow());
    context.sources.kubernetes(&config).await?;
    let sources = Arc::clone(&context.sources);
    let look =
        Look { now: Timestamp::now(), config, sources, told_to_act: true, permit, only_look: true };

    let mut actions = Vec::new();
    for mut job in jobs::live(&context) {
        let controller = job.name();
        actions.extend(
            job.release(&look).await.into_iter().map(|entry| Entry { controller, ..entry }),
        );
    }
    args.output.print(&json!({"actions": actions}), || for_people(&actions))?;
    match actions.iter().filter(|entry| entry.is_failure()).count() {
        0 => Ok(()),
        failures => Err(Failure::bad(format!(
            "{failures} of these could not be undone; mend the cause and run it again"
        ))),
    }
}

pub(super) fn for_people(actions: &[Entry]) -> String {
    if actions.is_empty() {
        return "Leadsman holds nothing.".to_owned();
    }
    let row = |entry: &Entry| {
        let result = match entry.result {
            Some(ActionResult::Success) => "done",
            Some(ActionResult::Failure) => "failed",
            None => "kept",
        };
        [entry.controller, &entry.subject, result, &entry.explanation].map(str::to_owned)
    };
    output::table(["JOB", "SUBJECT", "RESULT", "WHAT"], actions.iter().map(row))
}
