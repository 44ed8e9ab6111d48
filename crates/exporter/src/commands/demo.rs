//! `leadsman demo`

use std::{sync::Arc, time::Duration};

use jiff::{Timestamp, tz::TimeZone};
use leadsman_control::{Controller, Period};
use strum::VariantArray;

use super::fixed_context;
use crate::{
    board::Board,
    config::Config,
    engine::{self, Authority, Clock, Engine},
    failure::{Failure, Outcome},
    history::Entry,
    jobs::{self, DEMO_STEP},
    output,
    server::WebFlags,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many times faster than real time the clock runs; the default makes a day last a minute
    #[arg(long, value_name = "N", default_value_t = 1440, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    speed: u32,
    /// Stop after this much simulated time, such as 1d [default: run until interrupted]
    #[arg(long = "for", value_name = "PERIOD")]
    length: Option<Period>,
    #[command(flatten)]
    web: WebFlags,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let termination = engine::termination()?;
    let start = Timestamp::now()
        .to_zoned_datetime(TimeZone::UTC)
        .start_of_day()
        .map_err(Failure::bad)?
        .timestamp();
    let jobs = jobs::demo(start);
    let authority = Authority::simulated(Controller::VARIANTS);
    let board = Arc::new(Board::new(jobs.iter().map(|job| job.name()), authority, print));
    let address = args.web.start(&board, &jobs).await?;
    let host = if address.ip().is_unspecified() {
        format!("localhost:{}", address.port())
    } else {
        address.to_string()
    };
    output::print(&format!(
        "A simulated fleet, at {} times real speed. Nothing real is touched. Ctrl-C ends it.\n\
         Status page: http://{host}/\n ",
        args.speed
    ))?;

    let tick: Duration = DEMO_STEP.duration() / args.speed;
    let clock =
        Clock::Simulated { start, tick, end: args.length.map(|length| length.after(start)) };
    Engine { context: fixed_context(Config::default()), board }.run(jobs, clock, termination).await;
    Ok(())
}

fn print(entry: &Entry) {
    let Entry { time, controller, subject, explanation, .. } = entry;
    let line =
        format!("{}  {controller:<12}  {subject:<18}  {explanation}", time.strftime("%a %H:%M"));
    drop(output::print(&output::printable(&line)));
}
