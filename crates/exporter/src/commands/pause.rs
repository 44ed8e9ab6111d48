//! `leadsman pause` and `leadsman resume`

use jiff::Timestamp;
use leadsman_control::{Pause, Period};
use serde_json::json;

use crate::{
    config::{Config, ConfigFile},
    failure::{Failure, Outcome},
    output::OutputFlag,
    yaml,
};

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The data set or rollout
    name: String,
    #[command(flatten)]
    config: ConfigFile,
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

pub(crate) async fn pause(PauseArgs { target, length }: PauseArgs) -> Outcome {
    let until = length.map(|length| length.after(Timestamp::now()));
    target.change("pause", |hold| hold.pause(until)).await?;
    let end = until.map_or_else(|| "`leadsman resume`".to_owned(), |until| format!("{until:.0}"));
    let result = json!({"name": target.name, "paused": true, "until": until});
    target.output.print(&result, || {
        format!("{} is paused until {end}. A step under way finishes.", target.name)
    })
}

pub(crate) async fn resume(target: Target) -> Outcome {
    target.change("resume", Pause::resume).await?;
    let result = json!({"name": target.name, "paused": false, "until": null});
    target.output.print(&result, || format!("{} is resumed.", target.name))
}

impl Target {
    async fn change(&self, command: &str, change: impl FnMut(&mut Pause)) -> Outcome {
        let permit = super::persons_permit(command)?;
        let config = self.config.load()?;
        let names = config.pausable();
        if !names.contains(&self.name.as_str()) {
            let hint = yaml::nearest(&self.name, names)
                .map_or_else(String::new, |name| format!("; the nearest is `{name}`"));
            return Err(Failure::invalid(format!(
                "no rollout, or data set on a StatefulSet, is named `{}`{hint}",
                self.name
            )));
        }
        store(&config, permit, &self.name, change).await
    }
}

#[cfg(feature = "act")]
async fn store(
    config: &Config,
    permit: leadsman_control::Permit,
    name: &str,
    change: impl FnMut(&mut Pause),
) -> Outcome {
    let kubernetes = crate::sources::Sources::default().kubernetes(config).await?;
    let writer = leadsman_clients::kubernetes::KubeWriter::new(&kubernetes.kube, permit);
    kubernetes.store.update(&writer, name, change).await?;
    tracing::info!(
        namespace = kubernetes.store.namespace(),
        "stored; only a Leadsman with this stateNamespace sees it"
    );
    Ok(())
}

#[cfg(not(feature = "act"))]
async fn store(
    _: &Config,
    _: leadsman_control::Permit,
    name: &str,
    _: impl FnMut(&mut Pause),
) -> Outcome {
    Err(super::cannot_write(name))
}
