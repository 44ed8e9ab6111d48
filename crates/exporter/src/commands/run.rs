//! `leadsman run`

use std::{path::PathBuf, sync::Arc};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use leadsman_control::{Controller, Period};
use leadsman_runtime::{Authority, Runtime, Sources, StatusStore};
use strum::VariantNames;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};

use super::install::ContextFlag;
use crate::{
    compat_flags::CompatFlags,
    config::{Config, Origin},
    failure::{Failure, Outcome},
    jobs,
    server::WebFlags,
    signals,
    status::ProcessStatus,
};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    #[command(flatten)]
    act: ActFlag,
    /// The time between reconciles [default: 15s]
    #[arg(long, value_name = "PERIOD")]
    interval: Option<Period>,
    #[command(flatten)]
    web: WebFlags,
    #[command(flatten)]
    watched: Watched,
}

#[derive(clap::Args)]
pub(super) struct ActFlag {
    /// The jobs that may write; with none named, nothing is written anywhere
    #[arg(long = "act", value_name = "JOB,...", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Controller::VARIANTS)
        .try_map(|name| name.parse::<Controller>()))]
    pub(super) jobs: Vec<Controller>,
}

/// What `run` and `plan` look at.
#[derive(clap::Args)]
pub(super) struct Watched {
    /// A configuration file, or a directory of them; may be repeated. `run` reads them again on
    /// SIGHUP and when they change
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    #[command(flatten)]
    context: ContextFlag,
    #[command(flatten)]
    compat: CompatFlags,
}

impl Watched {
    pub(super) fn origin(&self) -> Result<Origin, Failure> {
        let flag_cluster =
            self.compat.cluster(!self.config.is_empty()).map_err(Failure::Invalid)?;
        Ok(Origin { flag_cluster, ..Origin::of(&self.config) })
    }

    pub(super) fn sources(&self, config: &Config) -> Sources {
        self.context.sources(config.state_namespace.as_deref())
    }
}

pub(crate) async fn run(args: Args) -> Outcome {
    let termination = signals::termination()?;
    let hangup = signal(SignalKind::hangup()).map_err(Failure::bad)?;
    let origin = Origin { interval: args.interval, ..args.watched.origin()? };
    let files = origin.read()?;
    if !args.act.jobs.is_empty() {
        files.refuse_empty(None)?;
    }
    let config = Arc::new(origin.interpret(&files)?);
    for cluster in &config.clusters {
        cluster
            .connection()
            .check()
            .map_err(|error| Failure::invalid(format!("cluster {}: {error}", cluster.name)))?;
    }

    // Each collector of each cluster, and each request that the waker holds, needs a socket.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let listeners = args.web.bind().await?;
    let sources = Arc::new(args.watched.sources(&config));
    let store = StatusStore::new(authority(&args.act.jobs, &sources, &config).await?);
    let status = Arc::new(ProcessStatus::new(store.clone()));
    let (reloads, mut in_force) = watch::channel(Arc::clone(&config));
    let routes = jobs::routes(&sources, in_force.clone());
    let mut runtime = Runtime::new(sources, store);
    jobs::configure(&mut runtime, &config);
    let address = listeners.serve(&status, routes)?;
    let acting = args.act.jobs.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %address, acting, "started");

    let on_reload = move |errors| status.set_config_errors(errors);
    tokio::spawn(origin.follow(files, reloads, hangup, on_reload));
    let mut termination = std::pin::pin!(termination);
    loop {
        tokio::select! {
            Ok(()) = in_force.changed() => {
                let config = Arc::clone(&in_force.borrow_and_update());
                jobs::configure(&mut runtime, &config);
            }
            () = &mut termination => break,
        }
    }
    runtime.stop().await;
    tracing::info!("stopped");
    Ok(())
}

async fn authority(
    jobs: &[Controller],
    #[cfg_attr(not(feature = "act"), expect(unused_variables))] sources: &Sources,
    #[cfg_attr(not(feature = "act"), expect(unused_variables))] config: &Config,
) -> Result<Authority, Failure> {
    if jobs.is_empty() {
        return Ok(Authority::default());
    }
    // Each port of the waker is a file, and container runtimes start with a limit as low as 1,024.
    drop(rlimit::increase_nofile_limit(u64::MAX));
    #[cfg(not(feature = "act"))]
    return Err(super::cannot_write("--act"));
    #[cfg(feature = "act")]
    Ok(Authority::by_lease(
        jobs,
        super::persons_permit("--act")?,
        sources.store().await?,
        config.lease_duration.duration(),
        config.idle.waker.advertised_socket(),
    ))
}
