//! `leadsman wake`

use leadsman_runtime::Entry;
use serde_json::json;

use super::{
    install::{Install, InstallFlags},
    persons_permit, release,
};
use crate::{
    failure::{Failure, Outcome},
    output::OutputFlag,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The Deployment or StatefulSet. With --config, the rest of its group is woken too
    #[arg(value_name = "NAMESPACE/NAME", required_unless_present = "all")]
    #[arg(value_parser = namespace_and_name)]
    app: Option<(String, String)>,
    /// Every application that this install has put to sleep, whether or not a rule still selects
    /// it. With neither --config nor --state-namespace, those of all installs
    #[arg(long, conflicts_with = "app")]
    all: bool,
    #[command(flatten)]
    install: InstallFlags,
    #[command(flatten)]
    output: OutputFlag,
}

fn namespace_and_name(text: &str) -> Result<(String, String), &'static str> {
    let is_name = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c))
    };
    let names =
        text.split_once('/').filter(|(namespace, name)| is_name(namespace) && is_name(name));
    names
        .map(|(namespace, name)| (namespace.into(), name.into()))
        .ok_or("write it as NAMESPACE/NAME, such as ada/web")
}

pub(crate) async fn run(args: Args) -> Outcome {
    let permit = persons_permit("wake")?;
    let only = args.app.as_ref().map(|(namespace, name)| (namespace.as_str(), name.as_str()));
    let actions = wake(&args.install.load(), permit, only).await?;
    args.output.print(&json!({"actions": actions}), || match (actions.is_empty(), only) {
        (false, _) => release::for_people(&actions),
        (true, None) => "No application is asleep.".to_owned(),
        (true, Some((namespace, name))) => {
            format!("Leadsman has not put {namespace}/{name} to sleep; it is left as it is.")
        }
    })?;
    match actions.iter().filter(|entry| entry.is_failure()).count() {
        0 => Ok(()),
        failures => {
            Err(Failure::bad(format!("{failures} of these failed; fix the cause and run it again")))
        }
    }
}

#[cfg(feature = "act")]
async fn wake(
    install: &Install,
    permit: leadsman_control::Permit,
    only: Option<(&str, &str)>,
) -> Result<Vec<Entry>, Failure> {
    let kubernetes = install.sources.kubernetes().await?;
    let now = jiff::Timestamp::now();
    let mut actor = leadsman_idle::adapter::Actor::new(&kubernetes.kube, permit);
    // With no install named, a guess could leave the sleepers that matter asleep.
    if install.is_named {
        actor = actor.for_install(kubernetes.store.namespace());
    }
    if let Some(config) = &install.config {
        actor = actor.with_config(&config.idle);
    }
    let undone = actor.wake(only, now).await?;
    let (namespace, name) = only.unwrap_or_default();
    let undone = undone.ok_or_else(|| {
        Failure::bad(format!("there is no Deployment or StatefulSet {namespace}/{name}"))
    })?;
    Ok(undone.into_iter().map(|undone| undone.into_entry(now)).collect())
}

#[cfg(not(feature = "act"))]
async fn wake(
    _: &Install,
    _: leadsman_control::Permit,
    _: Option<(&str, &str)>,
) -> Result<Vec<Entry>, Failure> {
    Err(super::cannot_write("wake"))
}
