//! `leadsman run`

use std::{path::PathBuf, sync::Arc};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use leadsman_control::{Controller, Period};
use strum::VariantNames;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};

use crate::{
    board::Board,
    config::Origin,
    engine::{self, Authority, Clock, Engine},
    failure::{Failure, Outcome},
    history::Entry,
    jobs::{self, Context},
    peer_flags::PeerFlags,
    server::WebFlags,
};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    #[command(flatten)]
    act: ActFlag,
    /// The time between looks [default: 15s]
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
    #[arg(value_parser = PossibleValuesParser::new(Controller::VARIANTS).try_map(|name| name.parse::<Controller>()))]
    pub(super) jobs: Vec<Controller>,
}

/// What `run` and `plan` look at.
#[derive(clap::Args)]
pub(super) struct Watched {
    /// The configuration file; `run` reads it again on SIGHUP and when it changes
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    peer: PeerFlags,
}

impl Watched {
    pub(super) fn origin(self) -> Result<Origin, Failure> {
        let flag_cluster = self.peer.cluster(self.config.is_some()).map_err(Failure::Invalid)?;
        Ok(Origin { flag_cluster, file: self.config, interval: None })
    }
}

pub(crate) async fn run(args: Args) -> Outcome {
    let termination = engine::termination()?;
    let hangup = signal(SignalKind::hangup()).map_err(Failure::bad)?;
    let origin = Origin { interval: args.interval, ..args.watched.origin()? };
    let text = origin.read()?;
    let config = Arc::new(origin.interpret(&text)?);
    for cluster in &config.clusters {
        cluster
            .connection()
            .check()
            .map_err(|error| Failure::invalid(format!("cluster {}: {error}", cluster.name)))?;
    }

    let in_force = watch::Sender::new(Arc::clone(&config));
    let context = Context { sources: Arc::default(), config: in_force.subscribe() };
    let authority = match args.act.jobs.as_slice() {
        [] => Authority::none(),
        acting => Authority::by_lease(acting, &context.sources, &config).await?,
    };
    let jobs = jobs::live(&context);
    let board = Arc::new(Board::new(jobs.iter().map(|job| job.name()), authority, Entry::log));
    let address = args.web.start(&board, &jobs).await?;
    let acting = args.act.jobs.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %address, acting, "started");

    tokio::spawn(origin.follow(text, in_force, hangup, Arc::clone(&board)));
    Engine { context, board }.run(jobs, Clock::Real, termination).await;
    tracing::info!("stopped");
    Ok(())
}
