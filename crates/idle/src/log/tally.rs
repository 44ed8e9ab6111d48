use jiff::Timestamp;
use serde::Serialize;

use super::{Entry, Format, Line, Noise};

/// What one application's log has held so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tally {
    /// All lines but blank ones.
    pub lines: u64,
    /// Requests that mean it is in use.
    pub hits: u64,
    /// Requests that do not.
    pub noise: u64,
    /// Lines that hold no request.
    pub unreadable: u64,
    /// The latest hit by its own time, to the second.
    pub last_hit: Option<Timestamp>,
}

impl Tally {
    /// Counts one line. Returns its time if it is a hit.
    pub fn count(&mut self, line: Line<'_>, format: &Format, noise: &Noise) -> Option<Timestamp> {
        self.count_entry(line, format, noise).map(|hit| hit.time)
    }

    /// Counts one line. Returns its request if it is a hit.
    pub(crate) fn count_entry<'a>(
        &mut self,
        line: Line<'a>,
        format: &Format,
        noise: &Noise,
    ) -> Option<Entry<'a>> {
        self.lines += 1;
        let entry = match line {
            Line::Text(text) => format.read(text),
            Line::TooLong => None,
        };
        match entry {
            None => self.unreadable += 1,
            Some(entry) if noise.covers(&entry.target, entry.agent.as_deref()) => self.noise += 1,
            Some(entry) => {
                self.hits += 1;
                self.last_hit =
                    self.last_hit.max(Timestamp::from_second(entry.time.as_second()).ok());
                return Some(entry);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_hit_is_the_latest_whatever_the_order() {
        let mut tally = Tally::default();
        for (minute, path) in [("15", "/"), ("10", "/slow"), ("20", "/healthz"), ("99", "/")] {
            let line = format!(r#"{{"time": "2026-03-01T09:{minute}:00.5Z", "path": "{path}"}}"#);
            tally.count(Line::Text(&line), &Format::default(), &Noise::default());
        }
        assert_eq!(
            serde_json::to_string(&tally).unwrap(),
            r#"{"lines":4,"hits":2,"noise":1,"unreadable":1,"lastHit":"2026-03-01T09:15:00Z"}"#
        );
    }
}
