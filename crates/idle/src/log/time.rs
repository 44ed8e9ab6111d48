//! The ways in which servers write a time.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

/// Besides ISO 8601, and without the offset that may follow.
const FORMATS: [&str; 7] = [
    "%d/%b/%Y:%H:%M:%S%.f",
    "%d/%b/%Y %H:%M:%S%.f",
    "%Y/%m/%d %H:%M:%S%.f",
    "%Y/%m/%d - %H:%M:%S%.f",
    "%a, %d %b %Y %H:%M:%S",
    "%a %b %e %H:%M:%S%.f %Y",
    "%y%m%d %H:%M:%S",
];
const LONGEST: usize = 64;

/// A time as a line gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LogTime {
    pub(super) instant: Timestamp,
    /// The line has no offset, so `instant` rests on the reader's zone.
    pub(super) is_local: bool,
}

/// Reads `text`, in `zone` if it has no offset.
pub(super) fn read(text: &str, zone: &TimeZone) -> Option<LogTime> {
    let text = text.trim_matches(['[', ']']);
    if text.len() > LONGEST {
        return None;
    }
    if let Some(instant) = with_offset(text) {
        return Some(LogTime { instant, is_local: false });
    }
    // In an hour that the clocks repeat, the later reading keeps an application awake.
    let instant = zone.to_ambiguous_timestamp(civil(text)?).later().ok()?;
    Some(LogTime { instant, is_local: true })
}

fn with_offset(text: &str) -> Option<Timestamp> {
    if text.as_bytes().get(2) == Some(&b'/') {
        let common = Timestamp::strptime("%d/%b/%Y:%H:%M:%S%.f %z", text);
        return common.ok().or_else(|| with_detached_offset(text));
    }
    since_1970(text).or_else(|| text.parse().ok()).or_else(|| with_detached_offset(text))
}

fn with_detached_offset(text: &str) -> Option<Timestamp> {
    let (local, offset) = text.rsplit_once(' ')?;
    let offset = match offset {
        "UTC" | "GMT" | "Z" => "Z",
        _ if offset.starts_with(['+', '-']) => offset,
        // Go writes the zone's abbreviation after the offset.
        _ if offset.bytes().all(|byte| byte.is_ascii_uppercase()) => {
            return with_detached_offset(local);
        }
        _ => return None,
    };
    match civil(local) {
        Some(local) => format!("{local}{offset}").parse().ok(),
        None => with_detached_offset(local).filter(|_| offset == "Z"),
    }
}

/// Seconds, milli-, micro- or nanoseconds, told apart by their number of digits.
fn since_1970(text: &str) -> Option<Timestamp> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    match whole.len() {
        10 => Timestamp::from_second(whole.parse().ok()?).ok(),
        13 | 16 | 19 => Timestamp::from_millisecond(whole[..13].parse().ok()?).ok(),
        _ => None,
    }
}

fn civil(text: &str) -> Option<DateTime> {
    // A date alone would pass for its midnight.
    if !text.contains(':') {
        return None;
    }
    let by_format = || FORMATS.iter().find_map(|format| DateTime::strptime(format, text).ok());
    text.parse().ok().or_else(by_format)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_moscow(text: &str) -> Option<LogTime> {
        read(text, &TimeZone::get("Europe/Moscow").unwrap())
    }

    fn quarter_past_nine(is_local: bool) -> Option<LogTime> {
        Some(LogTime { instant: "2026-03-01T09:15:00Z".parse().unwrap(), is_local })
    }

    #[test]
    fn a_time_with_an_offset_is_the_same_in_every_zone() {
        for text in [
            "01/Mar/2026:12:15:00 +0300",
            "[01/Mar/2026:10:15:00 +01:00]",
            "2026-03-01T04:15:00-05:00",
            "2026-03-01 10:15:00 +0100",
            "2026-03-01 10:15:00 +0100 CET",
            "2026-03-01 09:15:00 +0000 UTC",
            "Sun, 01 Mar 2026 09:15:00 GMT",
            "1772356500.25",
            "1772356500000",
            "1772356500000000000",
        ] {
            assert_eq!(in_moscow(text), quarter_past_nine(false), "{text}");
        }
    }

    #[test]
    fn a_time_without_one_is_in_the_readers_zone() {
        for text in [
            "01/Mar/2026:12:15:00.000",
            "01/Mar/2026 12:15:00",
            "2026-03-01 12:15:00,000",
            "2026/03/01 - 12:15:00",
            "Sun Mar  1 12:15:00 2026",
            "260301 12:15:00",
        ] {
            assert_eq!(in_moscow(text), quarter_past_nine(true), "{text}");
        }
    }

    #[test]
    fn what_is_no_time_is_not_guessed_at() {
        for text in ["200", "2026-03-01", "31/Feb/2026:12:15:00 +0000", "2026-03-01 12:15:00 CST"] {
            assert_eq!(in_moscow(text), None, "{text}");
        }
    }
}
