use std::{fmt, str::FromStr};

use jiff::{
    Timestamp, ToSpan,
    civil::{Date, DateTime, Time, Weekday},
    tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase},
};
use serde::{Deserialize, Serialize};

use crate::{InvalidValue, text::written_as_text};

/// A stretch of local time that comes back each day or week. It may span midnight or a clock
/// change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Window {
    /// The days on which it opens. Every day if empty.
    #[serde(default)]
    pub days: Vec<Day>,
    /// When it opens.
    pub from: TimeOfDay,
    /// When it closes: on the next day if this is not after `from`.
    pub to: TimeOfDay,
    /// The zone of both times.
    #[serde(default)]
    pub time_zone: Zone,
}

impl Window {
    /// A window on `days`, or on every day if there are none.
    pub fn new(days: Vec<Day>, from: TimeOfDay, to: TimeOfDay, time_zone: Zone) -> Self {
        Self { days, from, to, time_zone }
    }

    /// Whether it is open at `time`.
    pub fn contains(&self, time: Timestamp) -> bool {
        self.current_or_next(time).is_some_and(|(opens, _)| opens <= time)
    }

    /// When the opening that covers `time`, or else the next one, begins and ends.
    pub fn current_or_next(&self, time: Timestamp) -> Option<(Timestamp, Timestamp)> {
        let today = self.time_zone.0.to_datetime(time).date();
        // Two weeks, since a clock change can swallow a weekly opening whole.
        let days = today.yesterday().ok()?.series(1.day()).take(16);
        days.filter_map(|day| self.opening_on(day))
            .find(|(opens, closes)| time < *closes && opens < closes)
    }

    fn opening_on(&self, day: Date) -> Option<(Timestamp, Timestamp)> {
        if !self.days.is_empty() && !self.days.contains(&Day(day.weekday())) {
            return None;
        }
        let last_day = if self.from.0 < self.to.0 { day } else { day.tomorrow().ok()? };
        let at = |day: Date, time: TimeOfDay| self.time_zone.instant(day.to_datetime(time.0));
        Some((at(day, self.from)?, at(last_day, self.to)?))
    }
}

/// A day of the week, written as `mon` or `Monday`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Day(Weekday);

const DAY_NAMES: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

impl FromStr for Day {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let lower = text.trim().to_ascii_lowercase();
        let mut week = Weekday::Monday.cycle_forward().zip(DAY_NAMES);
        let found = week.find(|(_, name)| lower.len() >= 3 && name.starts_with(&lower));
        found
            .map(|(day, _)| Self(day))
            .ok_or_else(|| InvalidValue::new(text, "a day of the week such as mon"))
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&DAY_NAMES[usize::from(self.0.to_monday_zero_offset().unsigned_abs())][..3])
    }
}

written_as_text!(Day, "a day of the week such as mon");

/// A time on a 24-hour clock, written as `22:00`. `24:00` is midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeOfDay(Time);

impl FromStr for TimeOfDay {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let parsed = match text.trim() {
            "24:00" => Ok(Time::midnight()),
            time => Time::strptime("%H:%M", time).or_else(|_| Time::strptime("%H:%M:%S", time)),
        };
        parsed
            .map(Self)
            .map_err(|_| InvalidValue::new(text, "a time on a 24-hour clock such as \"22:00\""))
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime(if self.0.second() == 0 { "%H:%M" } else { "%H:%M:%S" }).fmt(f)
    }
}

written_as_text!(TimeOfDay, "a time on a 24-hour clock such as 22:00");

/// A time zone by its IANA name, from the rules built into the program. UTC by default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone(TimeZone);

impl Zone {
    /// The zone's rules.
    pub fn rules(&self) -> &TimeZone {
        &self.0
    }

    /// When the zone's clocks first show `local` or a later time. For a time that they skip, that
    /// is the moment of the jump.
    pub fn instant(&self, local: DateTime) -> Option<Timestamp> {
        let candidates = self.0.to_ambiguous_timestamp(local);
        let is_skipped = matches!(candidates.offset(), AmbiguousOffset::Gap { .. });
        let earlier = candidates.earlier().ok()?;
        if is_skipped { Some(self.0.following(earlier).next()?.timestamp()) } else { Some(earlier) }
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl FromStr for Zone {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let rules = TimeZoneDatabase::bundled().get(text.trim());
        rules
            .map(Self)
            .map_err(|_| InvalidValue::new(text, "an IANA time zone such as Europe/Berlin"))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.iana_name().unwrap_or("UTC"))
    }
}

written_as_text!(Zone, "an IANA time zone such as Europe/Berlin");

#[cfg(test)]
mod tests {
    use super::*;

    fn saturday_night() -> Window {
        serde_json::from_str(
            r#"{"days": ["Sat"], "from": "22:00", "to": "4:00", "timeZone": "Europe/Berlin"}"#,
        )
        .unwrap()
    }

    fn at(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn a_night_belongs_to_the_day_on_which_it_opens() {
        let window = saturday_night();
        assert!(window.contains(at("2026-01-03T22:00+01:00")));
        assert!(window.contains(at("2026-01-04T03:59+01:00")));
        assert!(!window.contains(at("2026-01-04T04:00+01:00")));
        assert!(!window.contains(at("2026-01-03T03:00+01:00")));
    }

    #[test]
    fn a_time_that_the_clocks_skip_is_the_moment_of_the_jump() {
        let opening = |from: &str, to: &str| {
            let zone = "Europe/Berlin".parse().unwrap();
            Window::new(Vec::new(), from.parse().unwrap(), to.parse().unwrap(), zone)
                .current_or_next(at("2026-03-28T22:00Z"))
        };
        let jump = at("2026-03-29T03:00+02:00");
        for skipped in ["02:00", "02:30", "02:59"] {
            assert_eq!(opening(skipped, "03:15"), Some((jump, at("2026-03-29T03:15+02:00"))));
            assert_eq!(opening("01:00", skipped), Some((at("2026-03-29T01:00+01:00"), jump)));
        }
        assert_eq!(opening("02:10", "02:50").unwrap().0, at("2026-03-30T02:10+02:00"));
    }

    #[test]
    fn a_clock_change_shortens_the_night() {
        let opening = saturday_night().current_or_next(at("2026-03-24T12:00Z"));
        assert_eq!(opening, Some((at("2026-03-28T22:00+01:00"), at("2026-03-29T04:00+02:00"))));
    }
}
