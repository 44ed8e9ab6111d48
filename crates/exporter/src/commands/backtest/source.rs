//! Where the load comes from.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use leadsman_clients::{prometheus::PrometheusClient, without_secrets};
use leadsman_control::Period;
use leadsman_es_scaling::backtest::{CsvFormat, DateOrder, DecimalMark, Trace};
use leadsman_es_scaling::{
    DataSet,
    adapter::{load_query, past_load},
};
use url::Url;

use crate::{failure::Failure, output};

const MAX_TRACE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "The load")]
#[group(skip)]
pub(super) struct Source {
    /// A CSV file with a time and a load on each row, or - for standard input
    #[arg(long, value_name = "CSV", conflicts_with = "prometheus")]
    #[arg(required_unless_present_any = ["prometheus", "config"])]
    trace: Option<PathBuf>,
    /// The load's column, by heading or position, if the file has several
    #[arg(long, value_name = "NAME", conflicts_with = "prometheus")]
    column: Option<String>,
    /// How to read 01/02/2026, if no date in the file settles it
    #[arg(long, value_name = "ORDER", conflicts_with = "prometheus")]
    #[arg(value_parser = PossibleValuesParser::new(["dmy", "mdy"])
        .try_map(|text| text.parse::<DateOrder>()))]
    date_order: Option<DateOrder>,
    /// How to read 1,234 and 1.234, if no load in the file settles it
    #[arg(long, value_name = "MARK", conflicts_with = "prometheus")]
    #[arg(value_parser = PossibleValuesParser::new(["point", "comma"])
        .try_map(|text| text.parse::<DecimalMark>()))]
    decimal_mark: Option<DecimalMark>,
    /// Instead of a file: the Prometheus server to ask [default: the data set's history]
    #[arg(long, value_name = "URL", value_parser = leadsman_clients::parse_address)]
    prometheus: Option<Url>,
    /// A query that gives the load as one series [default: the data set's own]
    #[arg(long, value_name = "PROMQL", conflicts_with = "trace")]
    query: Option<String>,
    /// How far back to ask
    #[arg(long, value_name = "PERIOD", default_value = "28d", conflicts_with = "trace")]
    last: Period,
    /// Where that period ends, such as 2026-03-01T00:00Z [default: now]
    #[arg(long, value_name = "TIME", conflicts_with = "trace")]
    until: Option<Timestamp>,
    /// The time between the query's points, from 1m up
    #[arg(long, value_name = "PERIOD", default_value = "1m", conflicts_with = "trace")]
    step: Period,
}

impl Source {
    pub(super) fn is_standard_input(&self) -> bool {
        self.trace.as_deref() == Some(Path::new("-"))
    }

    /// Whether the load is a live data set's own, which is in fully busy nodes.
    pub(super) fn is_own_load(&self) -> bool {
        self.trace.is_none() && self.query.is_none()
    }

    pub(super) async fn read(&self, live: Option<&DataSet>) -> Result<Trace, Failure> {
        let history = live.and_then(|data_set| data_set.history.as_ref()?.uri.parse().ok());
        let uri = self.prometheus.clone().or(history);
        match (&self.trace, uri, self.query.clone().or(live.map(load_query))) {
            (Some(path), ..) => self.read_file(path),
            (None, Some(uri), Some(query)) => self.ask(&uri, &query).await,
            _ if live.is_some() => {
                Err(Failure::invalid("give --prometheus or --trace, or the data set a `history`"))
            }
            _ => Err(Failure::invalid("give --trace, or --prometheus and --query")),
        }
    }

    fn read_file(&self, path: &Path) -> Result<Trace, Failure> {
        let mut format = CsvFormat::default();
        (format.column, format.date_order, format.decimal_mark) =
            (self.column.clone(), self.date_order, self.decimal_mark);
        let bytes = output::read_bytes(path, MAX_TRACE_BYTES)?;
        Trace::from_csv(&encoding_rs::UTF_8.decode(&bytes).0, &format)
            .map_err(|error| Failure::invalid(format!("{}: {error}", path.display())))
    }

    async fn ask(&self, uri: &Url, query: &str) -> Result<Trace, Failure> {
        if self.last > Trace::LONGEST {
            return Err(Failure::invalid(format!(
                "--last is past the limit of {}d",
                Trace::LONGEST.as_secs() / 86_400
            )));
        }
        if !(Period::minutes(1)..=self.last).contains(&self.step) {
            return Err(Failure::invalid("--step must be at least 1m, and no longer than --last"));
        }
        let end = self.until.unwrap_or_else(Timestamp::now);
        let failed = |cause: String| {
            Failure::bad(output::printable(&format!("{}: {cause}", without_secrets(uri))))
        };
        let client = PrometheusClient::new(uri.clone())?;
        let points = past_load(&client, query, self.last.before(end)..=end, self.step)
            .await
            .map_err(failed)?;
        Trace::new(points).map_err(|error| failed(error.message))
    }
}
