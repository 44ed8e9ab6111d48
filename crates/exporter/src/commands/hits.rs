//! `leadsman hits`

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::{Router, extract::State, http::HeaderMap, routing::get};
use jiff::tz::TimeZone;
use leadsman_idle::{
    hits::Meter,
    log::{Format, Noise},
};

use crate::{
    exposition,
    failure::{Failure, Outcome},
    output::{self, or_unknown},
    server,
};

const EXPLAIN_INTERVAL: Duration = Duration::from_secs(5);
const BIND_RETRY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The log to follow through rotation and truncation [default: standard input]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// auto, common, combined, vhost, apache, nginx, ingress-nginx, traefik, envoy, haproxy, caddy,
    /// alb, jupyter or json; or a regular expression with the groups `time` and `path` (or
    /// `request`), and optionally `agent`
    #[arg(long, value_name = "NAME|REGEX", default_value = "auto")]
    format: Format,
    /// More paths that are noise, with * and ?; may be repeated
    #[arg(long, value_name = "GLOB")]
    ignore_path: Vec<String>,
    /// Requests whose User-Agent contains this are noise; may be repeated
    #[arg(long, value_name = "TEXT")]
    ignore_agent: Vec<String>,
    /// Count a connection to this port of the pod as activity while it lasts, such as a WebSocket
    #[arg(long, value_name = "PORT", conflicts_with = "once")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    app_port: Option<u16>,
    /// Where /metrics is served
    #[arg(long = "web.listen-address", value_name = "[HOST]:PORT", default_value = ":9115")]
    listen_address: String,
    /// Read to the end, print the counts and the last hit, and exit
    #[arg(long)]
    once: bool,
    /// The form of the result of --once
    #[arg(long, short, value_name = "FORMAT", default_value = "json")]
    output: output::Format,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let noise = Noise::with(&args.ignore_path, &args.ignore_agent);
    let meter = Arc::new(Meter::new(args.format.in_zone(TimeZone::system()), noise));
    let file = args.file.filter(|path| path != Path::new("-"));
    if args.once {
        read_stream(file.as_deref(), &meter)?;
        if let Some(why) = meter.why_unreadable() {
            eprintln!("warning: {why}");
        }
        let tally = meter.tally();
        return output::OutputFlag { format: args.output }.print(&tally, || {
            let counts = [tally.lines, tally.hits, tally.noise, tally.unreadable]
                .map(|count| count.to_string());
            let [lines, hits, noise, unreadable] = counts;
            let row = [lines, hits, noise, unreadable, or_unknown(tally.last_hit)];
            output::table(["LINES", "HITS", "NOISE", "UNREADABLE", "LAST HIT"], [row])
        });
    }

    let termination = crate::signals::termination()?;
    // A server blocks when its pipe fills, so the reading has a thread to itself.
    let reading = tokio::task::spawn_blocking({
        let meter = Arc::clone(&meter);
        let file = file.clone();
        move || file.map_or_else(|| read_stream(None, &meter), |path| meter.follow(&path))
    });
    if let Some(port) = args.app_port {
        let meter = Arc::clone(&meter);
        tokio::spawn(async move { meter.watch_connections(port).await });
    }
    tokio::spawn(log_why_unreadable(Arc::clone(&meter)));
    tokio::select! {
        ended = reading => ended.map_err(Failure::bad)?,
        failed = serve(&args.listen_address, meter, file.is_none()) => failed,
        () = termination => Ok(()),
    }
}

/// Behind a pipe it waits for a port that is taken: during Apache's graceful restart, its
/// predecessor has it.
async fn serve(address: &str, meter: Arc<Meter>, is_piped: bool) -> Outcome {
    let mut told = false;
    let listener = loop {
        match server::bind(address).await {
            Err(Failure::Bad(cause)) if is_piped => {
                if !std::mem::replace(&mut told, true) {
                    tracing::warn!("{cause}; trying again each second");
                }
                tokio::time::sleep(BIND_RETRY).await;
            }
            bound => break bound?,
        }
    };
    let metrics = async |State(meter): State<Arc<Meter>>, headers: HeaderMap| {
        exposition::respond(vec![crate::status::section(&meter.samples())], &headers)
    };
    let routes =
        Router::new().route("/metrics", get(metrics)).route("/healthz", get(async || "ok\n"));
    server::serve(listener, routes.with_state(meter)).await;
    Ok(())
}

/// Logs the cause once, and again if it changes.
async fn log_why_unreadable(meter: Arc<Meter>) {
    let mut logged = None;
    loop {
        tokio::time::sleep(EXPLAIN_INTERVAL).await;
        let why = meter.why_unreadable();
        if let Some(why) = why.as_ref().filter(|_| why != logged) {
            tracing::warn!("{why}");
        }
        logged = why;
    }
}

/// Reads a file, or standard input, to its end.
fn read_stream(path: Option<&Path>, meter: &Meter) -> Outcome {
    let read = match path {
        Some(path) => File::open(path).and_then(|file| meter.read_to_end(file)),
        None => meter.read_to_end(io::stdin().lock()),
    };
    let name = path.unwrap_or(Path::new("-")).display();
    read.map_err(|error| Failure::invalid(format!("{name}: {error}")))
}
