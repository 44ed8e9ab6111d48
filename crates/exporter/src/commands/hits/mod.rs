//! `leadsman hits`

mod connections;
pub(crate) mod meter;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::{Router, extract::State, http::HeaderMap, routing::get};
use leadsman_idle::{
    adapter::Follower,
    log::{Format, Lines, Noise},
};

use self::meter::Meter;
use crate::{
    exposition,
    failure::{Failure, Outcome},
    output::{self, or_unknown},
    server,
};

const POLL: Duration = Duration::from_millis(200);
const BIND_RETRY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The log to follow through rotation and truncation [default: standard input]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// auto, common, combined, vhost, nginx, ingress-nginx, traefik, envoy or json; or a regular
    /// expression with the groups `time` and `path` (or `request`), and optionally `agent`
    #[arg(long, value_name = "NAME|REGEX", default_value = "auto")]
    format: Format,
    /// More paths that are noise, with * and ?; may be repeated
    #[arg(long, value_name = "GLOB")]
    ignore_path: Vec<String>,
    /// Requests whose User-Agent contains this are noise; may be repeated
    #[arg(long, value_name = "TEXT")]
    ignore_agent: Vec<String>,
    /// Count a connection to this port of the pod as activity while it lasts, such as a WebSocket
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..), conflicts_with = "once")]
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
    let meter =
        Arc::new(Meter::new(args.format, Noise::with(&args.ignore_path, &args.ignore_agent)));
    let file = args.file.filter(|path| path != Path::new("-"));
    if args.once {
        read_stream(file.as_deref(), &meter)?;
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
        move || file.map_or_else(|| read_stream(None, &meter), |path| follow(&path, &meter))
    });
    if let Some(port) = args.app_port {
        tokio::spawn(connections::watch(port, Arc::clone(&meter)));
    }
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

/// Reads a file, or standard input, to its end.
fn read_stream(path: Option<&Path>, meter: &Meter) -> Outcome {
    let failed = |error: io::Error| {
        Failure::invalid(format!("{}: {error}", path.unwrap_or(Path::new("-")).display()))
    };
    let mut input: Box<dyn Read> = match path {
        Some(path) => Box::new(File::open(path).map_err(failed)?),
        None => Box::new(io::stdin().lock()),
    };
    let mut lines = Lines::default();
    let mut chunk = vec![0; 64 << 10];
    loop {
        match input.read(&mut chunk) {
            Ok(0) => break,
            Ok(length) => lines.feed(&chunk[..length], |line| meter.count(line)),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(failed(error)),
        }
    }
    lines.finish(|line| meter.count(line));
    Ok(())
}

/// Never ends: a sidecar may start before its server has made the log.
fn follow(path: &Path, meter: &Meter) -> Outcome {
    use std::os::unix::fs::FileTypeExt;

    let mut follower = Follower::new(path);
    loop {
        let polled = match follower.poll(|line| meter.count(line)) {
            Err(_) if path.metadata().is_ok_and(|about| about.file_type().is_fifo()) => {
                meter.set_log_up(true);
                read_stream(Some(path), meter)
                    .map(|()| false)
                    .map_err(|failure| failure.message().to_owned())
            }
            polled => polled.map_err(|error| format!("{}: {error}", path.display())),
        };
        if meter.set_log_up(polled.is_ok())
            && let Err(cause) = &polled
        {
            tracing::warn!("{cause}; waiting for it");
        }
        if polled != Ok(true) {
            std::thread::sleep(POLL);
        }
    }
}
