//! `leadsman plan`

use std::sync::Arc;

use super::{fixed_context, run::Watched};
use crate::{
    board::Board,
    engine::{Authority, Engine},
    failure::{Failure, Outcome},
    jobs,
    output::OutputFlag,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    watched: Watched,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let context = fixed_context(args.watched.origin()?.load()?);
    let jobs = jobs::live(&context);
    let board =
        Arc::new(Board::new(jobs.iter().map(|job| job.name()), Authority::none(), |_| {}).quiet());
    Engine { context, board: Arc::clone(&board) }.look_once(jobs).await;

    let recommendations = board.recommendations();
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
