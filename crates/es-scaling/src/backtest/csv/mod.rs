//! Reads a trace as Grafana, a spreadsheet or a script saves it.

mod cell;
mod number;
mod table;
#[cfg(test)]
mod tests;
mod time;
mod unit;

use self::{cell::Cell, table::Table};
pub use self::{number::DecimalMark, time::DateOrder};
use super::trace::{Row, Trace, TraceError};

/// What to assume where a file could be read in two ways. By default such a file is refused.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CsvFormat {
    /// The load's column, by its heading or its position from 1.
    pub column: Option<String>,
    /// How to read `01/02/2026`.
    pub date_order: Option<DateOrder>,
    /// How to read `1,234` and `1.234`.
    pub decimal_mark: Option<DecimalMark>,
}

impl Trace {
    /// Reads rows of a time and a load. Times without an offset are UTC, and a row without a load
    /// is a gap.
    pub fn from_csv(text: &str, format: &CsvFormat) -> Result<Self, TraceError> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let table = Table::find(&text, format.column.as_deref())?;
        let entries = table.entries()?;
        let times = entries.iter().map(|entry| Cell { line: entry.line, text: &entry.time });
        let times = time::column(times, format.date_order)?;
        let loads = entries.iter().map(|entry| Cell { line: entry.line, text: &entry.load });
        let loads = number::column(loads, table.separator, format.decimal_mark)?;
        let rows = entries.iter().zip(times).zip(loads);
        Self::of_rows(
            rows.filter_map(|((entry, time), load)| {
                Some(Row { line: entry.line, time, load: load? })
            })
            .collect(),
        )
    }
}
