//! `leadsman jvm resolve` and `leadsman jvm check`

mod node;
mod wording;

use leadsman_clients::search::SearchClient;
use leadsman_jvm_options::{Finding, Resolution, Severity};
use serde::Serialize;

use self::node::NodeFlags;
use crate::{
    connection_flags::ConnectionFlags,
    failure::{Failure, Outcome},
    jobs::jvm::read_cluster,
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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Checked {
    #[serde(flatten)]
    resolution: Resolution,
    findings: Vec<Finding>,
    /// The running nodes that answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<Vec<String>>,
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
    let setup = args.node.in_place(args.node.read()?)?;
    let resolution = args.shown(setup.resolve().map_err(Failure::invalid)?);
    args.output.print(&resolution, || wording::resolution(&args.node, &resolution))?;
    verdict(resolution.errors.is_empty())
}

async fn check(CheckArgs { common: args, cluster }: CheckArgs) -> Outcome {
    let connection = cluster.connection(None).map_err(Failure::Invalid)?;
    let portable = args.node.read()?;
    let setup = args.node.in_place(portable.clone())?;
    let resolution = args.shown(setup.resolve().map_err(Failure::invalid)?);
    let mut checked =
        Checked { resolution, findings: setup.check().map_err(Failure::invalid)?, nodes: None };

    // What the files hold is worth printing even if the cluster does not answer.
    let mut asked = Ok(());
    if let Some(connection) = connection {
        connection.check().map_err(Failure::invalid)?;
        let client = SearchClient::new(connection);
        match read_cluster(&client).await {
            Ok(cluster) => {
                // The nodes keep their files elsewhere than this copy, so the directory must stay a
                // placeholder.
                checked.findings.extend(cluster.compare(&portable).map_err(Failure::invalid)?);
                checked.findings.extend(cluster.audit());
                checked.nodes = Some(cluster.node_names().map(str::to_owned).collect());
            }
            Err(error) => {
                asked = Err(Failure::bad(format!("{}: {error}", client.connection().uri())))
            }
        }
    }
    args.output.print(&checked, || wording::check(&args.node, &checked))?;
    asked?;
    verdict(checked.findings.iter().all(|finding| finding.severity != Severity::Fatal))
}

fn verdict(would_start: bool) -> Outcome {
    if would_start { Ok(()) } else { Err(Failure::Bad(String::new())) }
}
