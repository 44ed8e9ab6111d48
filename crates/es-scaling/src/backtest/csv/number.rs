//! Loads, with a decimal point or comma and with grouped digits. One file has one convention.

use super::{Cell, TraceError, quoted};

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

/// Grafana leaves a missing value empty, or in older versions spells it out.
pub(super) fn is_missing(text: &str) -> bool {
    matches!(text, "" | "null" | "undefined")
}

pub(super) fn is_number(text: &str) -> bool {
    parse(text, DecimalMark::Point).or_else(|| parse(text, DecimalMark::Comma)).is_some()
}

/// Each load, or `None` where it is missing.
pub(super) fn column<'a>(
    cells: impl Iterator<Item = Cell<'a>> + Clone,
    separator: u8,
    mark: Option<DecimalMark>,
) -> Result<Vec<Option<f64>>, TraceError> {
    let mark = mark.map_or_else(|| infer(cells.clone(), separator), Ok)?;
    let load = |(line, text): Cell| match parse(text, mark) {
        None if is_number(text) => Err(TraceError::at(
            line,
            format!("{} has another decimal mark than the other loads", quoted(text)),
        )),
        None if !is_missing(text) => Err(TraceError::at(
            line,
            format!("the load {} is not a number, written without a unit", quoted(text)),
        )),
        load => Ok(load),
    };
    cells.map(load).collect()
}

fn infer<'a>(
    cells: impl Iterator<Item = Cell<'a>>,
    separator: u8,
) -> Result<DecimalMark, TraceError> {
    let mut doubtful = None;
    for (line, text) in cells.filter(|(_, text)| text.contains(['.', ','])) {
        match (parse(text, DecimalMark::Point), parse(text, DecimalMark::Comma)) {
            (Some(_), None) => return Ok(DecimalMark::Point),
            (None, Some(_)) => return Ok(DecimalMark::Comma),
            (Some(_), Some(_)) => doubtful = doubtful.or(Some((line, text))),
            (None, None) => {}
        }
    }
    // Only a mark that is the usual one for its separator is taken on trust.
    match doubtful {
        None => Ok(DecimalMark::Point),
        Some((_, text)) if separator != b';' && text.contains('.') => Ok(DecimalMark::Point),
        Some((_, text)) if separator == b';' && text.contains(',') => Ok(DecimalMark::Comma),
        Some((line, text)) => {
            let fix = "say which with --decimal-mark point or comma";
            Err(TraceError::at(
                line,
                format!("{} could have decimals or thousands; {fix}", quoted(text)),
            ))
        }
    }
}

pub(super) fn parse(text: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let groups: Vec<_> = whole.split([grouping, ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    if let [first, _, ..] = groups[..] {
        let first = first.trim_start_matches(['+', '-']);
        let has_threes = groups[1..].iter().all(|group| group.len() == 3);
        if !has_threes || !(1..=3).contains(&first.len()) || first.starts_with('0') {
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
