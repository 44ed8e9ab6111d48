//! What commands read and print.

use std::{
    fmt::Display,
    io::{Read, Write},
    path::Path,
};

use serde::Serialize;

use crate::failure::{Failure, Outcome};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Short tables and sentences
    #[default]
    Text,
    /// One JSON document
    Json,
}

#[derive(clap::Args)]
pub(crate) struct OutputFlag {
    /// The form of the result
    #[arg(
        long = "output",
        short = 'o',
        id = "output",
        value_name = "FORMAT",
        default_value = "text"
    )]
    pub(crate) format: Format,
}

impl OutputFlag {
    /// Prints a result as JSON, or as the text that `for_people` makes.
    pub(crate) fn print(
        &self,
        result: &impl Serialize,
        for_people: impl FnOnce() -> String,
    ) -> Outcome {
        match self.format {
            Format::Text => print(&for_people()),
            Format::Json => print(&serde_json::to_string_pretty(result).map_err(Failure::bad)?),
        }
    }
}

/// Writes whole lines to standard output. A reader that has left, such as `head`, is no error.
pub(crate) fn print(text: &str) -> Outcome {
    match writeln!(std::io::stdout().lock(), "{}", text.trim_end_matches('\n')) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(Failure::bad(error)),
        _ => Ok(()),
    }
}

/// A file, or standard input for `-`, of at most `limit` bytes.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, Failure> {
    let failed = |cause: &dyn Display| Failure::invalid(format!("{}: {cause}", path.display()));
    let input: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path).map_err(|error| failed(&error))?),
    };
    let mut bytes = Vec::new();
    input.take(limit + 1).read_to_end(&mut bytes).map_err(|error| failed(&error))?;
    if bytes.len() as u64 > limit {
        return Err(failed(&format!("larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// The same, in UTF-8.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String, Failure> {
    String::from_utf8(read_bytes(path, limit)?).map_err(|error| {
        let line = 1 + error.as_bytes()[..error.utf8_error().valid_up_to()]
            .iter()
            .filter(|byte| **byte == b'\n')
            .count();
        Failure::invalid(format!(
            "{}: line {line} is not UTF-8; save the file as UTF-8",
            path.display()
        ))
    })
}

/// Columns padded to their widest cell, under a header.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<[String; N]> = std::iter::once(header.map(str::to_owned))
        .chain(rows)
        .map(|row| row.map(|cell| printable(&cell)))
        .collect();
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.chars().count() + 2));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Text from elsewhere, on one line and unable to steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A value that may not be known.
pub(crate) fn or_unknown(value: Option<impl Display>) -> String {
    value.map_or_else(|| "?".to_owned(), |value| value.to_string())
}
