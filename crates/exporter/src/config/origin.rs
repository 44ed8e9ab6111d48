//! Where the configuration comes from: a file that may change, and flags that do not.

use std::{path::PathBuf, sync::Arc, time::Duration};

use leadsman_control::Period;
use tokio::{signal::unix::Signal, sync::watch};

use super::{Cluster, Config};
use crate::{
    failure::Failure,
    output,
    yaml::{self, LineError},
};

/// Contents are compared, since Kubernetes replaces a mounted ConfigMap through a symbolic link.
const POLL_EVERY: Duration = Duration::from_secs(1);

/// A file that is being rewritten, or a template that has failed, must not end every rule.
pub(crate) const EMPTY_FILE: &str =
    "the configuration file is empty; if it is meant to have no entries, write {} in it";

/// The `--config` of commands that need a file.
#[derive(clap::Args)]
pub(crate) struct ConfigFile {
    /// The configuration file
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

impl ConfigFile {
    pub(crate) fn load(&self) -> Result<Config, Failure> {
        Origin { file: Some(self.config.clone()), ..Origin::default() }.load()
    }
}

#[derive(Default)]
pub(crate) struct Origin {
    pub(crate) file: Option<PathBuf>,
    pub(crate) interval: Option<Period>,
    pub(crate) flag_cluster: Option<Cluster>,
}

impl Origin {
    pub(crate) fn load(&self) -> Result<Config, Failure> {
        self.interpret(&self.read()?)
    }

    pub(crate) fn read(&self) -> Result<String, Failure> {
        self.file
            .as_ref()
            .map_or(Ok(String::new()), |file| output::read_text(file, yaml::MAX_FILE_BYTES))
    }

    pub(crate) fn interpret(&self, text: &str) -> Result<Config, Failure> {
        self.parse(text).map_err(|errors| match &self.file {
            Some(file) => yaml::invalid(file, &errors),
            None => Failure::Invalid(
                errors.iter().map(|error| format!("{} {}\n", error.key, error.message)).collect(),
            ),
        })
    }

    pub(crate) fn parse(&self, text: &str) -> Result<Config, Vec<LineError>> {
        yaml::parse(text, |config: &Config| self.with_flags(config.clone()).problems())
            .map(|config| self.with_flags(config))
    }

    fn with_flags(&self, mut config: Config) -> Config {
        config.interval = self.interval.unwrap_or(config.interval);
        config.clusters.extend(self.flag_cluster.clone());
        config
    }

    /// Puts each valid change of the file into force. `text` is what the configuration in force was
    /// read from.
    pub(crate) async fn follow(
        self,
        text: String,
        in_force: watch::Sender<Arc<Config>>,
        mut hangup: Signal,
        set_errors: impl Fn(Option<String>),
    ) {
        if self.file.as_ref().is_none_or(|file| !file.is_file()) {
            // Standard input or a pipe can be read only once.
            return std::future::pending().await;
        }
        let mut applied = Ok(text);
        let mut last_read = None;
        loop {
            let asked = tokio::time::timeout(POLL_EVERY, hangup.recv()).await.is_ok();
            let read = self.read().map_err(|failure| failure.message().to_owned());
            // An editor's half-written file may be valid and lack its last entries, so a change
            // must be seen twice.
            let settled = last_read.replace(read.clone()).as_ref() == Some(&read);
            if !asked && (!settled || read == applied) {
                continue;
            }
            applied = read;
            let config = applied.clone().and_then(|text| self.successor(&in_force.borrow(), &text));
            set_errors(config.as_ref().err().cloned());
            match config {
                Ok(config) => {
                    in_force.send_replace(Arc::new(config));
                    tracing::info!("configuration reloaded");
                }
                Err(errors) => tracing::error!(
                    errors,
                    "configuration not reloaded; the last good one stays in force"
                ),
            }
        }
    }

    fn successor(&self, old: &Config, text: &str) -> Result<Config, String> {
        if yaml::is_empty(text) {
            return Err(EMPTY_FILE.to_owned());
        }
        let new = self.interpret(text).map_err(|failure| failure.message().to_owned())?;
        if (&new.state_namespace, new.lease_duration) != (&old.state_namespace, old.lease_duration)
        {
            return Err("a change of stateNamespace or leaseDuration needs a restart".to_owned());
        }
        Ok(new)
    }
}
