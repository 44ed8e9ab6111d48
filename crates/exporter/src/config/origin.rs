//! Where the configuration comes from: files that may change, and flags that do not.

use std::{path::PathBuf, sync::Arc, time::Duration};

use leadsman_control::Period;
use tokio::{signal::unix::Signal, sync::watch};

use super::{Cluster, Config, files::Files};
use crate::{
    failure::Failure,
    yaml::{self, LineError},
};

/// Contents are compared, since Kubernetes replaces a mounted ConfigMap through a symbolic link.
const POLL_EVERY: Duration = Duration::from_secs(1);

/// The `--config` of commands that need a file.
#[derive(clap::Args)]
pub(crate) struct ConfigFile {
    /// A configuration file, or a directory of them; may be repeated
    #[arg(long, value_name = "FILE", required = true)]
    config: Vec<PathBuf>,
}

impl ConfigFile {
    pub(crate) fn load(&self) -> Result<Config, Failure> {
        Origin::of(&self.config).load()
    }
}

#[derive(Default)]
pub(crate) struct Origin {
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) interval: Option<Period>,
    pub(crate) flag_cluster: Option<Cluster>,
}

impl Origin {
    pub(crate) fn of(paths: &[PathBuf]) -> Self {
        Self { paths: paths.to_vec(), ..Self::default() }
    }

    pub(crate) fn load(&self) -> Result<Config, Failure> {
        self.interpret(&self.read()?)
    }

    pub(crate) fn read(&self) -> Result<Files, Failure> {
        Files::read(&self.paths)
    }

    pub(crate) fn interpret(&self, files: &Files) -> Result<Config, Failure> {
        self.parse(files).map_err(|errors| files.failure(&errors))
    }

    pub(crate) fn parse(&self, files: &Files) -> Result<Config, Vec<LineError>> {
        let problems = |config: &Config| self.with_flags(config.clone()).problems();
        yaml::parse_joined(&files.texts(), problems).map(|config| self.with_flags(config))
    }

    fn with_flags(&self, mut config: Config) -> Config {
        config.interval = self.interval.unwrap_or(config.interval);
        config.clusters.extend(self.flag_cluster.clone());
        config
    }

    /// Puts each valid change of the files into force. `files` is what the configuration in force
    /// was read from.
    pub(crate) async fn follow(
        self,
        mut files: Files,
        in_force: watch::Sender<Arc<Config>>,
        mut hangup: Signal,
        set_errors: impl Fn(Option<String>),
    ) {
        // Standard input or a pipe can be read only once.
        if self.paths.is_empty() || self.paths.iter().any(|it| !it.is_file() && !it.is_dir()) {
            return std::future::pending().await;
        }
        let mut tried = Ok(files.clone());
        let mut last_read = None;
        loop {
            let asked = tokio::time::timeout(POLL_EVERY, hangup.recv()).await.is_ok();
            let read = self.read();
            // An editor's half-written file may be valid and lack its last entries, so a change
            // must be seen twice.
            let settled = last_read.replace(read.clone()).as_ref() == Some(&read);
            if !asked && (!settled || read == tried) {
                continue;
            }
            tried = read.clone();
            let config = read.and_then(|new| {
                new.refuse_empty(Some(&files))?;
                let config = self.successor(&in_force.borrow(), &new)?;
                files = new;
                Ok(config)
            });
            set_errors(config.as_ref().err().map(|failure| failure.message().to_owned()));
            match config {
                Ok(config) => {
                    in_force.send_replace(Arc::new(config));
                    tracing::info!("configuration reloaded");
                }
                Err(failure) => tracing::error!(
                    errors = failure.message(),
                    "configuration not reloaded; the last good one stays in force"
                ),
            }
        }
    }

    fn successor(&self, old: &Config, files: &Files) -> Result<Config, Failure> {
        let new = self.interpret(files)?;
        if new.state_namespace != old.state_namespace || new.lease_duration != old.lease_duration {
            let cause = "a change of stateNamespace or leaseDuration needs a restart";
            return Err(Failure::invalid(cause));
        }
        Ok(new)
    }
}
