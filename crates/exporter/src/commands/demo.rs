//! `leadsman demo`

use std::sync::Arc;

use jiff::{Timestamp, tz::TimeZone};
use leadsman_control::{Controller, Period, Permit};
use leadsman_runtime::{Authority, Entry, StatusStore};
use strum::VariantArray;

use crate::{
    failure::{Failure, Outcome},
    jobs::{self, DEMO_STEP},
    output,
    server::WebFlags,
    signals,
    status::ProcessStatus,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many times faster than real time the clock runs; the default makes a day last a minute
    #[arg(long, value_name = "N", default_value_t = 1440)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    speed: u32,
    /// Stop after this much simulated time, such as 1d [default: run until interrupted]
    #[arg(long = "for", value_name = "PERIOD")]
    length: Option<Period>,
    #[command(flatten)]
    web: WebFlags,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let termination = signals::termination()?;
    let start = Timestamp::now()
        .to_zoned_datetime(TimeZone::UTC)
        .start_of_day()
        .map_err(Failure::bad)?
        .timestamp();
    // The jobs show as acting, under a permit that no real writer would accept.
    let ended = Permit::to_change_live_systems().only_while(|| false);
    let store = StatusStore::announcing(Authority::by_permit(Controller::VARIANTS, ended), print);
    let mut simulation = jobs::demo(start, &store);
    let status = Arc::new(ProcessStatus::simulated(store));
    let address = args.web.bind().await?.serve(&status, simulation.routes.clone())?;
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

    let end = args.length.map(|length| length.after(start));
    let mut ticks = tokio::time::interval(DEMO_STEP.duration() / args.speed);
    let running = tokio::spawn(async move {
        while end.is_none_or(|end| simulation.now() <= end) {
            ticks.tick().await;
            simulation.step().await;
            tokio::task::yield_now().await;
        }
    });
    tokio::select! {
        ended = running => ended.map_err(Failure::bad)?,
        () = termination => {}
    }
    Ok(())
}

fn print(entry: &Entry) {
    let Entry { time, controller, subject, explanation, .. } = entry;
    let line =
        format!("{}  {controller:<12}  {subject:<18}  {explanation}", time.strftime("%a %H:%M"));
    drop(output::print(&output::printable(&line)));
}
