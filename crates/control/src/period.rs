use std::{fmt, str::FromStr, time::Duration};

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

use crate::{InvalidValue, text::written_as_text};

/// A length of time from zero to ten years, written as `15s`, `1h30m` or `2d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Period(Duration);

impl Period {
    /// No time at all.
    pub const ZERO: Self = Self(Duration::ZERO);
    /// The longest period.
    pub const MAX: Self = Self(Duration::from_secs(10 * 366 * 86_400));

    /// So many seconds, up to [`MAX`](Self::MAX).
    pub const fn seconds(seconds: u64) -> Self {
        if seconds < Self::MAX.0.as_secs() { Self(Duration::from_secs(seconds)) } else { Self::MAX }
    }

    /// So many minutes, up to [`MAX`](Self::MAX).
    pub const fn minutes(minutes: u64) -> Self {
        Self::seconds(minutes.saturating_mul(60))
    }

    /// The whole seconds from `earlier` to `later`; zero if the clock went back.
    pub fn between(earlier: Timestamp, later: Timestamp) -> Self {
        Self::seconds(later.duration_since(earlier).as_secs().try_into().unwrap_or(0))
    }

    /// This period in whole seconds.
    pub const fn as_secs(self) -> u64 {
        self.0.as_secs()
    }

    /// This period for timers.
    pub const fn duration(self) -> Duration {
        self.0
    }

    /// The time this long after `start`.
    pub fn after(self, start: Timestamp) -> Timestamp {
        start.checked_add(self.0).unwrap_or(Timestamp::MAX)
    }

    /// The time this long before `end`.
    pub fn before(self, end: Timestamp) -> Timestamp {
        end.checked_sub(self.0).unwrap_or(Timestamp::MIN)
    }
}

impl FromStr for Period {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        if text == "0" {
            return Ok(Self::ZERO);
        }
        text.trim()
            .to_ascii_lowercase()
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .ok()
            .and_then(|signed| Duration::try_from(signed).ok())
            .map(Self)
            .filter(|period| *period <= Self::MAX)
            .ok_or_else(|| {
                InvalidValue::new(
                    text,
                    "a length of time with a unit, such as 15s, 1h30m or 2d (at most 10 years)",
                )
            })
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:#}", SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX)))
    }
}

written_as_text!(Period, "a length of time such as 15s, 1h30m or 2d");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_write_and_what_it_prints() {
        for (text, seconds) in
            [("0", 0), ("0s", 0), ("15s", 15), ("1h30m", 5400), ("1.5H", 5400), ("2d", 172_800)]
        {
            let period = Period::seconds(seconds);
            assert_eq!(text.parse(), Ok(period), "{text}");
            assert_eq!(period.to_string().parse(), Ok(period));
        }
    }

    #[test]
    fn refuses_bare_negative_and_endless_lengths() {
        for text in ["", "15", "-5s", "1 month", "99999d", "soon"] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }
}
