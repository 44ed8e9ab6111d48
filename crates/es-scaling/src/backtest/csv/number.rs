//! Loads, with a decimal point or comma, grouped digits and a unit. One file has one convention.

use super::{
    cell::{Cell, quoted},
    unit::Amount,
};
use crate::backtest::trace::TraceError;

/// What stands before a number's fraction. The other of the two may group its digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[allow(clippy::exhaustive_enums, reason = "there is no third")]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// How Grafana, Prometheus, spreadsheets, data frames and databases write that there is no value.
const MISSING: [&str; 15] = [
    "",
    "-",
    "--",
    "–",
    "—",
    "null",
    "nil",
    "none",
    "undefined",
    "nan",
    "na",
    "n/a",
    "#n/a",
    "no data",
    "\\n",
];

pub(super) fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// With or without a unit.
pub(super) fn is_number(text: &str) -> bool {
    with_either_mark(Amount::of(text).number).is_some()
}

pub(super) fn with_either_mark(text: &str) -> Option<f64> {
    parse(text, DecimalMark::Point).or_else(|| parse(text, DecimalMark::Comma))
}

/// Each load, or `None` where it is missing.
pub(super) fn column<'a>(
    cells: impl Iterator<Item = Cell<'a>> + Clone,
    separator: u8,
    mark: Option<DecimalMark>,
) -> Result<Vec<Option<f64>>, TraceError> {
    let mark = mark.map_or_else(|| infer(cells.clone(), separator), Ok)?;
    let mut first: Option<Cell> = None;
    let load = |cell: Cell<'a>| {
        let Amount { number, factor, unit } = Amount::of(cell.text);
        let load = match parse(number, mark) {
            Some(number) => number * factor,
            None if is_missing(cell.text) => return Ok(None),
            None if is_number(number) => {
                return Err(cell.error("", "has another decimal mark than the other loads"));
            }
            None => return Err(cell.error("the load", "is not a number")),
        };
        // Zero is the same in any unit.
        if load != 0.0 {
            let first = *first.get_or_insert(cell);
            if Amount::of(first.text).unit != unit {
                let problem = format!(
                    "has another unit than {} on line {}; export the data unformatted",
                    quoted(first.text),
                    first.line
                );
                return Err(cell.error("the load", &problem));
            }
        }
        Ok(Some(load))
    };
    cells.map(load).collect()
}

fn infer<'a>(
    cells: impl Iterator<Item = Cell<'a>>,
    separator: u8,
) -> Result<DecimalMark, TraceError> {
    let mut doubtful = Vec::new();
    let mut has_whole_numbers = false;
    for cell in cells {
        let number = Amount::of(cell.text).number;
        match (parse(number, DecimalMark::Point), parse(number, DecimalMark::Comma)) {
            (Some(_), None) => return Ok(DecimalMark::Point),
            (None, Some(_)) => return Ok(DecimalMark::Comma),
            (Some(one), Some(other)) if one == other => has_whole_numbers |= one != 0.0,
            (Some(_), Some(_)) => doubtful.push(cell),
            (None, None) => {}
        }
    }
    // Three decimals on every row are how scripts write. Spreadsheets, which group digits by their
    // locale, separate with semicolons or tabs.
    let are_decimals = matches!(separator, b',' | b'|')
        && !has_whole_numbers
        && doubtful.iter().all(|cell| cell.text.contains('.'));
    match doubtful.first() {
        Some(cell) if !are_decimals => Err(cell.error(
            "",
            "could have decimals or thousands; say which with --decimal-mark point or comma",
        )),
        _ => Ok(DecimalMark::Point),
    }
}

pub(super) fn parse(text: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let groups: Vec<_> = whole.split([grouping, ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    if let [first, middle @ .., last] = &groups[..] {
        let first = first.trim_start_matches(['+', '-']);
        // In India all groups but the last have two digits.
        let is_even = [3, 2].iter().any(|size| middle.iter().all(|group| group.len() == *size));
        if !is_even || last.len() != 3 || !(1..=3).contains(&first.len()) || first.starts_with('0')
        {
            return None;
        }
    }
    let plain = if fraction.is_empty() {
        groups.concat()
    } else {
        format!("{}.{fraction}", groups.concat())
    };
    plain.parse().ok().filter(|number: &f64| number.is_finite())
}
