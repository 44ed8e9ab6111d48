//! `leadsman jvm resolve` and `leadsman jvm check`

mod node;
mod text;

use leadsman_clients::search::SearchClient;
use leadsman_jvm_options::{Assessment, Resolution, Verdict, adapter};

use self::node::NodeFlags;
use crate::{
    connection_flags::ConnectionFlags,
    failure::{Failure, Outcome},
    output::OutputFlag,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the options that a node would start with, and where each comes from
    Resolve(Args),
    /// Say whether a node would start, and what is wrong with its options
    Check(CheckArgs),
}

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    #[command(flatten)]
    node: NodeFlags,
    /// List values that look like passwords, keys or tokens, which are otherwise ***
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    output: OutputFlag,
}

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    #[command(flatten)]
    common: Args,
    #[command(flatten)]
    cluster: ConnectionFlags,
}

pub(crate) async fn run(command: Command) -> Outcome {
    match command {
        Command::Resolve(args) => resolve(&args),
        Command::Check(args) => check(args).await,
    }
}

impl Args {
    fn shown(&self, resolution: Resolution) -> Resolution {
        if self.show_secrets { resolution } else { resolution.without_secrets() }
    }
}

fn resolve(args: &Args) -> Outcome {
    let resolution = args.shown(args.node.setup()?.resolve().map_err(Failure::invalid)?);
    args.output.print(&resolution, || text::resolution(&args.node, &resolution))?;
    exit_status(resolution.errors.is_empty())
}

async fn check(CheckArgs { common: args, cluster }: CheckArgs) -> Outcome {
    let connection = cluster.connection(None).map_err(Failure::Invalid)?;
    let setup = args.node.setup()?;
    let mut observed = Ok(None);
    if let Some(connection) = connection {
        connection.check().map_err(Failure::invalid)?;
        let client = SearchClient::new(connection);
        let failed = |error| Failure::bad(format!("{}: {error}", client.connection().uri()));
        observed = adapter::observe(&client).await.map(Some).map_err(failed);
    }
    // What the files hold is worth printing even if the cluster does not answer.
    let running = observed.as_ref().ok().and_then(Option::as_ref);
    let mut assessment = Assessment::new(&setup, running).map_err(Failure::invalid)?;
    assessment.resolution = args.shown(assessment.resolution);
    args.output.print(&assessment, || text::assessment(&args.node, &assessment))?;
    observed?;
    exit_status(assessment.verdict != Verdict::WouldNotStart)
}

fn exit_status(passed: bool) -> Outcome {
    if passed { Ok(()) } else { Err(Failure::Bad(String::new())) }
}
