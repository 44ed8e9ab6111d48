//! `leadsman pause` and `leadsman resume`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use leadsman_clients::{
    Error,
    kubernetes::state::{Store, Stored},
};
use leadsman_control::{Controller, Pause, Pauses, Period, Permit};
use serde_json::json;

use super::install::InstallFlags;
use crate::{
    config::Config,
    failure::{Failure, Outcome},
    output::OutputFlag,
    yaml,
};

const JOBS: [Controller; 2] = [Controller::EsScaling, Controller::NodeUpgrade];

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The data set or rollout
    name: String,
    /// Which is meant, where a data set and a rollout have the same name
    #[arg(long, value_name = "JOB")]
    #[arg(value_parser = PossibleValuesParser::new(JOBS.map(<&str>::from))
        .try_map(|name| name.parse::<Controller>()))]
    job: Option<Controller>,
    #[command(flatten)]
    install: InstallFlags,
    #[command(flatten)]
    output: OutputFlag,
}

#[derive(clap::Args)]
pub(crate) struct PauseArgs {
    #[command(flatten)]
    target: Target,
    /// End the pause after this long, such as 2h [default: at `resume`]
    #[arg(long = "for", value_name = "PERIOD")]
    length: Option<Period>,
}

#[derive(clap::Args)]
pub(crate) struct ResumeArgs {
    #[command(flatten)]
    target: Target,
    /// Retry only this failed node of the rollout, or end its `skip`
    #[arg(long, value_name = "NODE", conflicts_with = "job")]
    node: Option<String>,
}

/// Where a name's pause is stored, and the jobs that are known to have an entry of that name.
struct Found {
    store: Store,
    jobs: Vec<Controller>,
}

pub(crate) async fn pause(PauseArgs { target, length }: PauseArgs) -> Outcome {
    let permit = super::persons_permit("pause")?;
    let until = length.map(|length| length.after(Timestamp::now()));
    target.find().await?.change(permit, &target.name, |pause| pause.pause(until)).await?;
    let end = until.map_or_else(|| "`leadsman resume`".to_owned(), |until| format!("{until:.0}"));
    let result = json!({"name": target.name, "paused": true, "until": until});
    target.output.print(&result, || {
        format!("{} is paused until {end}. What is under way finishes.", target.name)
    })
}

pub(crate) async fn resume(ResumeArgs { target, node }: ResumeArgs) -> Outcome {
    if let Some(node) = node {
        let Target { name: rollout, install, output, .. } = target;
        return super::skip::resume(super::skip::Args { rollout, node, install, output }).await;
    }
    let permit = super::persons_permit("resume")?;
    let found = target.find().await?;
    if found.jobs.len() > 1 {
        return Err(Failure::invalid(format!(
            "a data set and a rollout are both named `{}`; say which to resume with `--job \
             es-scaling` or `--job node-upgrade`",
            target.name
        )));
    }
    found.change(permit, &target.name, Pause::resume).await?;
    let result = json!({"name": target.name, "paused": false, "until": null});
    target.output.print(&result, || format!("{} is resumed.", target.name))
}

impl Target {
    async fn find(&self) -> Result<Found, Failure> {
        let install = self.install.load();
        let configured = install.config.as_ref().map(|it| self.configured_jobs(it)).transpose()?;
        let store = install.kubernetes().await?.store;
        let jobs = match (configured, self.job) {
            (Some(jobs), _) => jobs,
            (None, Some(job)) => vec![job],
            (None, None) => self.jobs_with_state(&store).await?,
        };
        Ok(Found { store, jobs })
    }

    fn configured_jobs(&self, config: &Config) -> Result<Vec<Controller>, Failure> {
        let mut entries = config.pausable();
        entries.retain(|(job, _)| self.job.is_none_or(|only| only == *job));
        let named = entries.iter().filter(|(_, name)| *name == self.name);
        let jobs: Vec<_> = named.map(|(job, _)| *job).collect();
        if jobs.is_empty() {
            let hint = yaml::nearest(&self.name, entries.iter().map(|(_, name)| *name))
                .map_or_else(String::new, |name| format!("; the nearest is `{name}`"));
            let kind = match self.job {
                Some(Controller::EsScaling) => "data set on a StatefulSet",
                Some(_) => "rollout",
                None => "rollout, or data set on a StatefulSet,",
            };
            return Err(Failure::invalid(format!("no {kind} is named `{}`{hint}", self.name)));
        }
        Ok(jobs)
    }

    async fn jobs_with_state(&self, store: &Store) -> Result<Vec<Controller>, Error> {
        let has_state = [
            has_record::<leadsman_es_scaling::State>(store, &self.name).await?,
            has_record::<leadsman_node_upgrade::Progress>(store, &self.name).await?,
        ];
        if !has_state.contains(&true) {
            tracing::warn!(
                name = self.name,
                "nothing of this name has stored any state yet; check the spelling"
            );
        }
        Ok(JOBS.into_iter().zip(has_state).filter_map(|(job, has)| has.then_some(job)).collect())
    }
}

async fn has_record<T: Stored>(store: &Store, name: &str) -> Result<bool, Error> {
    match store.load::<T>(name).await {
        Err(Error::UnusableState(_)) => Ok(true),
        loaded => Ok(loaded?.value().is_some()),
    }
}

impl Found {
    /// A name that no job is known to have stands for both.
    async fn change(&self, permit: Permit, name: &str, change: impl Fn(&mut Pause)) -> Outcome {
        let jobs = if self.jobs.is_empty() { &JOBS[..] } else { &self.jobs };
        let change = |pauses: &mut Pauses| pauses.change(jobs, &change);
        super::update(&self.store, permit, name, change).await
    }
}
