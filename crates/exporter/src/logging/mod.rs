//! Log lines, as logfmt or JSON.

mod queue;

use std::fmt::{self, Write as _};

use clap::ValueEnum;
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::{
    filter::Targets,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    prelude::*,
    registry::LookupSpan,
};

use self::queue::LogQueue;
pub(crate) use self::queue::dropped_lines;

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub(crate) struct LogFlags {
    /// The least severity that is logged: debug, info, warn or error
    #[arg(
        long = "log.level",
        id = "log.level",
        value_name = "LEVEL",
        default_value = "info",
        global = true
    )]
    level: Level,
    /// The form of log lines
    #[arg(
        long = "log.format",
        id = "log.format",
        value_name = "FORMAT",
        default_value = "logfmt",
        global = true
    )]
    format: Format,
    /// Where log lines go
    #[arg(
        long = "log.output",
        id = "log.output",
        value_name = "STREAM",
        default_value = "stderr",
        global = true
    )]
    stream: Stream,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Logfmt,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum Stream {
    Stderr,
    Stdout,
}

impl LogFlags {
    /// Gives the queue to drain before the process ends.
    pub(crate) fn install(&self) -> LogQueue {
        let queue = match self.stream {
            Stream::Stderr => LogQueue::to(std::io::stderr()),
            Stream::Stdout => LogQueue::to(std::io::stdout()),
        };
        let writer = queue.clone();
        let lines = tracing_subscriber::fmt::layer().with_writer(move || writer.clone());
        let lines = match self.format {
            Format::Logfmt => lines.event_format(Logfmt).boxed(),
            Format::Json => lines.json().flatten_event(true).with_target(false).boxed(),
        };
        // Libraries stay silent: their errors reach us as values, and their debug lines may quote
        // credentials.
        let ours = Targets::new().with_target("leadsman", self.level);
        // An embedder's own subscriber stays in place.
        drop(tracing_subscriber::registry().with(lines).with(ours).try_init());
        queue
    }
}

struct Logfmt;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static>
    FormatEvent<S, N> for Logfmt
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut fields = Fields(String::new());
        event.record(&mut fields);
        let level = event.metadata().level().as_str().to_ascii_lowercase();
        writeln!(writer, "ts={:.3} level={level}{}", jiff::Timestamp::now(), fields.0)
    }
}

struct Fields(String);

impl tracing::field::Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        let key = if field.name() == "message" { "msg" } else { field.name() };
        let bare = !value.is_empty()
            && value.chars().all(|c| c.is_ascii_graphic() && !"\"=\\".contains(c));
        let _ = if bare {
            write!(self.0, " {key}={value}")
        } else {
            write!(self.0, " {key}={value:?}")
        };
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
