//! `leadsman plan`

use std::sync::Arc;

use leadsman_runtime::Runtime;

use super::run::Watched;
use crate::{
    failure::{Failure, Outcome},
    jobs,
    output::OutputFlag,
    recommendations::Recommendations,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    watched: Watched,
    /// Accepted so that the command line of `run` can be tried here.
    #[arg(long = "web.config.file", value_name = "FILE", hide = true)]
    _web_config_file: Option<String>,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let config = Arc::new(args.watched.origin()?.load()?);
    let mut runtime = Runtime::once(args.watched.sources(&config));
    jobs::configure(&mut runtime, &config);
    let store = runtime.status().clone();
    runtime.finish().await;

    let recommendations = Recommendations::of(&store);
    args.output.print(&recommendations, || recommendations.for_people())?;
    let down = recommendations
        .sources
        .iter()
        .filter_map(|source| Some(format!("{}: {}\n", source.name, source.error.as_ref()?)));
    match down.collect::<String>() {
        errors if errors.is_empty() => Ok(()),
        errors => Err(Failure::Bad(errors)),
    }
}
