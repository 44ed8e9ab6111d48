//! Times: RFC 3339, Unix time, and the dates of spreadsheets. One file has one order of day and
//! month.

use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, DateTime, Time},
    tz::Offset,
};

use super::{cell::Cell, number};
use crate::backtest::trace::TraceError;

/// Which comes first in a date such as `01/02/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[non_exhaustive]
pub enum DateOrder {
    /// The day.
    #[strum(serialize = "dmy")]
    DayFirst,
    /// The month.
    #[strum(serialize = "mdy")]
    MonthFirst,
}

/// A spreadsheet counts days from 30 December 1899. These are the years 1982 to 2091.
const SERIAL_DAYS: std::ops::Range<f64> = 30_000.0..70_000.0;
const SERIAL_DAY_OF_1970: f64 = 25_569.0;

/// What one cell says, before the rest of its column settles the doubts.
#[derive(Clone, Copy)]
enum Reading {
    Certain(Timestamp),
    Ordered { day_first: Option<Timestamp>, month_first: Option<Timestamp> },
    Count(f64),
}

/// Whether `text` can be a time. The lower the answer, the less likely it is something else.
pub(super) fn doubt(text: &str) -> Option<u8> {
    Some(match read(text)? {
        Reading::Certain(_) | Reading::Ordered { .. } => 0,
        Reading::Count(count) if count >= 1e8 => 1,
        Reading::Count(count) if SERIAL_DAYS.contains(&count) => 2,
        Reading::Count(_) => 3,
    })
}

/// Whether two cells are a date and its time of day.
pub(super) fn is_split(date: &str, time: &str) -> bool {
    !date.contains(':') && clock(time).is_some() && doubt(date) == Some(0)
}

pub(super) fn column<'a>(
    cells: impl Iterator<Item = Cell<'a>> + Clone,
    order: Option<DateOrder>,
) -> Result<Vec<Timestamp>, TraceError> {
    let no_time =
        |cell: Cell| cell.error("", "is not a time such as 2026-03-01T09:00:00Z or 1772355600");
    let readings: Vec<_> = cells
        .clone()
        .map(|cell| read(cell.text).ok_or_else(|| no_time(cell)))
        .collect::<Result<_, _>>()?;
    let order = order.or_else(|| {
        readings.iter().find_map(|reading| match reading {
            Reading::Ordered { month_first: None, .. } => Some(DateOrder::DayFirst),
            Reading::Ordered { day_first: None, .. } => Some(DateOrder::MonthFirst),
            _ => None,
        })
    });
    let are_days = readings
        .iter()
        .all(|it| matches!(it, Reading::Count(count) if SERIAL_DAYS.contains(count)))
        && readings.iter().any(|it| matches!(it, Reading::Count(count) if count.fract() != 0.0));
    let settle = |(reading, cell): (&Reading, Cell)| {
        let fault = |problem| cell.error("the date", problem);
        match (*reading, order) {
            (Reading::Certain(time), _) => Ok(time),
            (Reading::Count(days), _) if are_days => {
                unix(((days - SERIAL_DAY_OF_1970) * 86_400.0).round()).ok_or_else(|| no_time(cell))
            }
            (Reading::Count(count), _) => unix(count).ok_or_else(|| no_time(cell)),
            (Reading::Ordered { day_first: time, .. }, Some(DateOrder::DayFirst))
            | (Reading::Ordered { month_first: time, .. }, Some(DateOrder::MonthFirst)) => {
                time.ok_or_else(|| fault("has its day and month in another order than the rest"))
            }
            (Reading::Ordered { .. }, None) => Err(fault(
                "is ambiguous: the day or the month could be first; say which with --date-order \
                 dmy or mdy",
            )),
        }
    };
    readings.iter().zip(cells).map(settle).collect()
}

/// Seconds, or by their size milli-, micro- or nanoseconds.
fn unix(count: f64) -> Option<Timestamp> {
    let per_second =
        [1.0, 1e3, 1e6, 1e9].into_iter().find(|per_second| count / per_second < 1e11)?;
    Timestamp::from_millisecond((count / per_second * 1e3).round() as i64).ok()
}

fn read(text: &str) -> Option<Reading> {
    if text.len() > 64 {
        return None;
    }
    if text.bytes().all(|byte| byte.is_ascii_digit())
        && (text.starts_with("19") || text.starts_with("20"))
    {
        // As Unix times, digits like these would be in the 1970s or centuries away.
        let compact = [8, 12, 14]
            .contains(&text.len())
            .then(|| DateTime::strptime("%Y%m%d%H%M%S", format!("{text:0<14}")));
        if let Some(Ok(local)) = compact {
            return Offset::UTC.to_timestamp(local).ok().map(Reading::Certain);
        }
    }
    if let Some(count) = number::with_either_mark(text) {
        return (count >= 0.0).then_some(Reading::Count(count));
    }
    let standard =
        text.parse().or_else(|_| text.parse().and_then(|local| Offset::UTC.to_timestamp(local)));
    standard.ok().map(Reading::Certain).or_else(|| informal(text))
}

/// Such as `7/1/14 9:30 PM`, `01.07.2014 21:30` and `Jul 1, 2014 @ 21:30:00.000`.
fn informal(text: &str) -> Option<Reading> {
    let (date, (time, offset)) = match text.find(':') {
        Some(colon) => {
            let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
            (date.trim_end_matches('T'), clock(&text[date.len()..])?)
        }
        None => (text, (Time::midnight(), Offset::UTC)),
    };
    let at = |year: &str, month: &str, day: &str| {
        let century = [(2, 2000), (4, 0)].into_iter().find(|(digits, _)| *digits == year.len())?.1;
        let month = month.parse().ok().or_else(|| month_named(month))?;
        let date = Date::new(century + year.parse::<i16>().ok()?, month, day.parse().ok()?).ok()?;
        offset.to_timestamp(date.to_datetime(time)).ok()
    };
    let words: Vec<_> =
        date.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_word = |text: &str| text.chars().all(char::is_alphabetic);
    let (first, second, third) = match words[..] {
        [first, second, third] => (first, second, third),
        [weekday, first, second, third] if is_word(weekday) => (first, second, third),
        _ => return None,
    };
    if is_word(first) {
        at(third, first, second).map(Reading::Certain)
    } else if first.len() == 4 {
        at(first, second, third).map(Reading::Certain)
    } else if is_word(second) || date.contains('.') {
        at(third, second, first).map(Reading::Certain)
    } else if third.len() == 2 && !date.contains('/') {
        // In 14-07-01 even the year could be at either end.
        None
    } else {
        let day_first = at(third, second, first);
        let month_first = at(third, first, second);
        day_first.or(month_first).map(|_| Reading::Ordered { day_first, month_first })
    }
}

fn month_named(name: &str) -> Option<i8> {
    ["%b", "%B"]
        .into_iter()
        .find_map(|format| jiff::fmt::strtime::parse(format, name).ok()?.month())
}

/// A time of day, and its offset.
fn clock(text: &str) -> Option<(Time, Offset)> {
    let text = text
        .to_ascii_uppercase()
        .replace(char::is_whitespace, "")
        .replace("UTC", "")
        .replace("GMT", "");
    let (time, offset) = text.split_at(text.find(['+', '-', 'Z']).unwrap_or(text.len()));
    let formats = ["%H:%M", "%H:%M:%S%.f", "%I:%M%p", "%I:%M:%S%.f%p"];
    let time = formats.into_iter().find_map(|format| Time::strptime(format, time).ok())?;
    let behind = match offset {
        "" => SignedDuration::ZERO,
        _ => format!("1970-01-01T00:00{offset}").parse::<Timestamp>().ok()?.as_duration(),
    };
    Some((time, Offset::try_from(-behind).ok()?))
}
