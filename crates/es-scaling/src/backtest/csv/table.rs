//! Finds the separator, the first row of data, and the columns of the time and the load.

use std::{collections::BTreeSet, ops::RangeInclusive};

use ::csv::{ReaderBuilder, StringRecord};

use super::{cell::quoted, number, time};
use crate::backtest::trace::TraceError;

/// In this order, since a comma may also be a decimal mark.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// How many rows are looked at for the table's layout, after those that are blank or have no load.
const SAMPLE_ROWS: usize = 200;
const MOST_ROWS: u64 = 2_000_000;
const LONGEST_LINE: usize = 64 << 10;

pub(super) struct Table<'a> {
    text: &'a str,
    pub separator: u8,
    first_line: u64,
    /// How many columns there are, by the headings or else the first row.
    width: usize,
    /// A date may have its time of day in the next column.
    time_columns: RangeInclusive<usize>,
    load_column: usize,
}

pub(super) struct Entry {
    pub line: u64,
    pub time: String,
    pub load: String,
}

struct Record {
    line: u64,
    cells: StringRecord,
}

impl<'a> Table<'a> {
    pub fn find(text: &'a str, column: Option<&str>) -> Result<Self, TraceError> {
        check_size(text)?;
        let declared =
            text.lines().next().and_then(|line| line.trim_matches('"').strip_prefix("sep="));
        let declared = declared.and_then(|rest| rest.bytes().next()).filter(u8::is_ascii);
        let attempts = declared.into_iter().chain(SEPARATORS).filter_map(|separator| {
            let sample = sample(text, separator);
            let (at, time) = sample
                .iter()
                .enumerate()
                .find_map(|(at, row)| Some((at, row.time_beside_number()?)))?;
            Some((separator, sample, at, time))
        });
        let (separator, sample, at, time_column) = attempts
            .min_by_key(|(_, sample, at, _)| sample[*at].line)
            .ok_or_else(|| no_table(text))?;

        // Faulty rows at the top are data all the same, and must not pass for a title.
        let mut first = sample[..at]
            .iter()
            .rposition(|row| !row.resembles_data(time_column))
            .map_or(0, |at| at + 1);
        if let [.., headings, row] = &sample[..first]
            && row.filled().any(|(_, cell)| number::with_either_mark(cell).is_some())
            && row.has_number_beside(time_column)
            && !headings.has_number_beside(time_column)
            && headings.filled().count() == row.filled().count()
        {
            first -= 1;
        }
        let (above, rows) = sample.split_at(first);
        let headings =
            above.last().filter(|row| row.filled().count() > 1 || row.cell(time_column).is_empty());
        let time_columns = time_columns(rows, &sample[at], time_column);
        let width = headings.unwrap_or(&sample[at]).cells.len();
        let columns: Vec<_> =
            (0..width.max(2)).filter(|column| !time_columns.contains(column)).collect();
        let load_column = match column {
            Some(name) => named_column(name, &columns, headings)?,
            None => only_column(columns, headings, rows)?,
        };
        Ok(Self {
            text,
            separator,
            first_line: rows[0].line,
            width: width.max(2),
            time_columns,
            load_column,
        })
    }

    pub fn entries(&self) -> Result<Vec<Entry>, TraceError> {
        let rows = records(self.text, self.separator).skip_while(|row| row.line < self.first_line);
        let entry = |row: Record| {
            if row.filled().any(|(column, _)| column >= self.width) {
                let message = format!(
                    "more than {} columns; a number with a comma in it needs quotes",
                    self.width
                );
                return Err(TraceError::at(row.line, message));
            }
            let time = self
                .time_columns
                .clone()
                .map(|column| row.cell(column))
                .collect::<Vec<_>>()
                .join(" ");
            Ok(Entry {
                line: row.line,
                time: time.trim_end().to_owned(),
                load: row.cell(self.load_column).to_owned(),
            })
        };
        rows.map(entry).collect()
    }
}

impl Record {
    fn cell(&self, column: usize) -> &str {
        // A spreadsheet marks a number as text with a leading apostrophe.
        self.cells.get(column).unwrap_or_default().trim().trim_matches(['"', '\''])
    }

    fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.cells.len())
            .map(|column| (column, self.cell(column)))
            .filter(|(_, cell)| !cell.is_empty())
    }

    /// The column that most resembles a time, if another holds a number.
    fn time_beside_number(&self) -> Option<usize> {
        let times = self.filled().filter_map(|(column, cell)| Some((time::doubt(cell)?, column)));
        times.min().map(|(_, column)| column).filter(|time| self.has_number_beside(*time))
    }

    fn has_number_beside(&self, time_column: usize) -> bool {
        self.filled().any(|(column, cell)| column != time_column && number::is_number(cell))
    }

    fn resembles_data(&self, time_column: usize) -> bool {
        (self.cells.len() > 1 && time::doubt(self.cell(time_column)).is_some())
            || (self.cell(time_column).contains(|c: char| c.is_ascii_digit())
                && self.has_number_beside(time_column))
    }
}

/// The first time that changes from row to row. Exports also hold the range of their query, or the
/// day beside the full time.
fn time_columns(rows: &[Record], model: &Record, likeliest: usize) -> RangeInclusive<usize> {
    let with_clock = |column: usize| {
        let has_clock =
            rows.iter().any(|row| time::is_split(row.cell(column), row.cell(column + 1)));
        column..=column + usize::from(has_clock)
    };
    let others = model.filled().filter(|(_, cell)| time::doubt(cell).is_some_and(|it| it <= 1));
    let candidates = [likeliest].into_iter().chain(others.map(|(column, _)| column));
    let mut candidates = candidates.map(with_clock);
    let varying = candidates.find(|columns| distinct(rows, *columns.end()) * 2 > rows.len());
    // A time of day alone repeats, so a date with one is trusted as it is.
    let first = with_clock(likeliest);
    varying.filter(|_| first.start() == first.end()).unwrap_or(first)
}

fn distinct(rows: &[Record], column: usize) -> usize {
    rows.iter().map(|row| row.cell(column)).collect::<BTreeSet<_>>().len()
}

fn check_size(text: &str) -> Result<(), TraceError> {
    let fault = |(row, line): (&str, u64)| match row.len() {
        _ if line > MOST_ROWS => {
            Some(TraceError::at(line, format!("past the limit of {MOST_ROWS} rows")))
        }
        ..=LONGEST_LINE => None,
        _ => Some(TraceError::at(
            line,
            format!("longer than the limit of {} KiB", LONGEST_LINE >> 10),
        )),
    };
    text.lines().zip(1..).find_map(fault).map_or(Ok(()), Err)
}

/// The rows that are neither blank nor comments.
fn records(text: &str, separator: u8) -> impl Iterator<Item = Record> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Text that is UTF-8, cut at ASCII into rows of any length, gives no error.
    let records = reader.into_records().flatten().map(|cells| {
        // A row's position is that of the blank lines before it.
        let (byte, line) = cells.position().map_or((0, 1), |at| (at.byte() as usize, at.line()));
        let blank = text.as_bytes().iter().skip(byte).take_while(|byte| **byte == b'\n').count();
        Record { line: line + blank as u64, cells }
    });
    records.filter(|row| row.filled().next().is_some() && !row.cell(0).starts_with('#'))
}

fn sample(text: &str, separator: u8) -> Vec<Record> {
    // A series may begin long after its export does. The first such row marks where the data
    // starts.
    let mut follows_gap = false;
    let rows = records(text, separator).filter(|row| {
        let is_gap = row.cells.len() > 1
            && row.filled().skip(1).all(|(_, cell)| number::is_missing(cell))
            && row.cell(0).starts_with(|c: char| c.is_ascii_digit());
        !(std::mem::replace(&mut follows_gap, is_gap) && is_gap)
    });
    rows.take(SAMPLE_ROWS).collect()
}

/// Names the first line that was probably meant as data.
fn no_table(text: &str) -> TraceError {
    let expected = "a time and a number, such as 2026-03-01T09:00:00Z,1250.5";
    let is_data =
        |line: &str| line.trim_start_matches(['"', ' ']).starts_with(|c: char| c.is_ascii_digit());
    let lines = || text.lines().zip(1..);
    match lines()
        .find(|(line, _)| is_data(line))
        .or_else(|| lines().filter(|(line, _)| !line.is_empty()).nth(1))
    {
        Some((text, line)) => TraceError::at(line, format!("{} is not {expected}", quoted(text))),
        None => TraceError::overall(format!("there is no row with {expected}")),
    }
}

fn named_column(
    name: &str,
    columns: &[usize],
    headings: Option<&Record>,
) -> Result<usize, TraceError> {
    let by_heading =
        columns.iter().find(|column| headings.is_some_and(|row| row.cell(**column) == name.trim()));
    let found =
        by_heading.or_else(|| columns.iter().find(|column| name.parse() == Ok(**column + 1)));
    found.copied().ok_or_else(|| {
        TraceError::overall(format!(
            "no column of loads is {}; there is {}",
            quoted(name),
            list(columns, headings)
        ))
    })
}

fn only_column(
    mut columns: Vec<usize>,
    headings: Option<&Record>,
    rows: &[Record],
) -> Result<usize, TraceError> {
    columns.retain(|column| rows.iter().any(|row| number::is_number(row.cell(*column))));
    // A series' name such as `5xx` reads like a number with a unit.
    let is_name = |column: &usize| {
        distinct(rows, *column) == 1 && number::with_either_mark(rows[0].cell(*column)).is_none()
    };
    if !columns.iter().all(is_name) {
        columns.retain(|column| !is_name(column));
    }
    // InfluxDB numbers its tables beside the value.
    let heading = |column: &usize| headings.map_or("", |row| row.cell(*column));
    if columns.iter().any(|column| heading(column) == "_value") {
        columns.retain(|column| heading(column) == "_value");
    }
    // Data frames are saved with their row numbers first, under no heading.
    if columns.len() > 1 && headings.is_some_and(|row| row.cell(0).is_empty()) {
        columns.retain(|column| *column != 0);
    }
    let message = match columns[..] {
        [column] => return Ok(column),
        [] => "no column under the headings holds numbers".to_owned(),
        _ => format!("the load could be {}; choose with --column", list(&columns, headings)),
    };
    Err(TraceError::at(headings.unwrap_or(&rows[0]).line, message))
}

fn list(columns: &[usize], headings: Option<&Record>) -> String {
    let name = |column: &usize| match headings.map(|row| row.cell(*column)) {
        None | Some("") => format!("column {}", column + 1),
        Some(heading) => quoted(heading),
    };
    columns.iter().take(10).map(name).collect::<Vec<_>>().join(" or ")
}
