//! Which cluster, and which install of Leadsman in it, a command is for.

use std::path::PathBuf;

use k8s_openapi::api::coordination::v1::Lease;
use leadsman_runtime::{Kubernetes, LEASE_NAME, Sources};

use crate::{
    config::{Config, Origin},
    failure::Failure,
    yaml,
};

#[derive(clap::Args)]
pub(super) struct ContextFlag {
    /// The kubeconfig's context [default: its current one, or else the pod's service account]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ContextFlag {
    pub(super) fn sources(&self, state_namespace: Option<&str>) -> Sources {
        Sources::from_environment(self.context.clone(), state_namespace.map(str::to_owned))
    }
}

/// For the commands that people need when the configuration is broken.
#[derive(clap::Args)]
pub(super) struct InstallFlags {
    /// A configuration file, or a directory of them; may be repeated. It may have errors, or be
    /// left out
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Where the install keeps its state [default: the file's stateNamespace, or else the
    /// context's namespace]
    #[arg(long, value_name = "NAMESPACE")]
    state_namespace: Option<String>,
    #[command(flatten)]
    context: ContextFlag,
}

pub(super) struct Install {
    /// `None` if no file was given, or it has errors.
    pub(super) config: Option<Config>,
    /// Whether a flag or the file has said which install is meant. If not, the state namespace is
    /// the context's, which is a guess.
    pub(super) is_named: bool,
    pub(super) sources: Sources,
}

impl InstallFlags {
    /// Errors in the file are logged, and only its `stateNamespace` is then used.
    pub(super) fn load(&self) -> Install {
        let origin = Origin::of(&self.config);
        let files = origin.read();
        let parsed = files.clone().and_then(|files| {
            files.refuse_empty(None)?;
            origin.interpret(&files)
        });
        let warn = |failure: &Failure| {
            let errors = failure.message();
            tracing::warn!(errors, "the configuration has errors; going on without it");
        };
        let config = parsed.inspect_err(warn).ok().filter(|_| !self.config.is_empty());
        let in_file = match &config {
            Some(config) => config.state_namespace.clone(),
            None => (files.unwrap_or_default().texts().iter())
                .find_map(|text| yaml::top_level_text(text, "stateNamespace")),
        };
        let namespace = self.state_namespace.clone().or(in_file);
        Install {
            is_named: config.is_some() || namespace.is_some(),
            sources: self.context.sources(namespace.as_deref()),
            config,
        }
    }
}

impl Install {
    /// Fails if the namespace is a guess and no Leadsman has acted there, since what is stored in
    /// the wrong namespace is ignored in silence.
    pub(super) async fn kubernetes(&self) -> Result<Kubernetes, Failure> {
        let kubernetes = self.sources.kubernetes().await?;
        let namespace = kubernetes.store.namespace();
        if !self.is_named
            && kubernetes.kube.get::<Lease>(Some(namespace), LEASE_NAME).await?.is_none()
        {
            return Err(Failure::bad(format!(
                "no Leadsman has acted from the namespace {namespace}; give its own with \
                 --state-namespace"
            )));
        }
        Ok(kubernetes)
    }
}
