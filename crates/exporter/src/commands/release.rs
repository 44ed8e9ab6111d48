//! `leadsman release`

use std::sync::Arc;

use k8s_openapi::api::coordination::v1::Lease;
use leadsman_runtime::{ActionResult, Context, Entry, Kubernetes, LEASE_NAME};
use serde_json::json;

use super::{install::ContextFlag, persons_permit};
use crate::{
    config::ConfigFile,
    failure::{Failure, Outcome},
    jobs,
    output::{self, OutputFlag},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    context: ContextFlag,
    #[command(flatten)]
    output: OutputFlag,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let permit = persons_permit("release")?;
    let config = Arc::new(args.config.load()?);
    let sources = args.context.sources(config.state_namespace.as_deref());
    if let Some(leader) = leader(&sources.kubernetes().await?).await {
        tracing::warn!(
            leader,
            "a Leadsman holds the Lease, and may begin again what this undoes; restart it without \
             --act, and then release again"
        );
    }
    let mut context = Context::new(sources).acting(permit);
    context.only_once = true;

    let actions = jobs::release(&config, &context).await;
    args.output.print(&json!({"actions": actions}), || for_people(&actions))?;
    match actions.iter().filter(|entry| entry.is_failure()).count() {
        0 => Ok(()),
        failures => Err(Failure::bad(format!(
            "{failures} of these could not be undone; fix the cause and run it again"
        ))),
    }
}

/// The clocks may differ, which is good enough for a warning.
async fn leader(kubernetes: &Kubernetes) -> Option<String> {
    let namespace = Some(kubernetes.store.namespace());
    let lease = kubernetes.kube.get::<Lease>(namespace, LEASE_NAME).await.ok()??.spec?;
    let ends = lease.renew_time?.0.as_second() + i64::from(lease.lease_duration_seconds?);
    lease.holder_identity.filter(|it| !it.is_empty() && ends > jiff::Timestamp::now().as_second())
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
