use std::fmt;

use jiff::Timestamp;
use leadsman_control::Period;
use serde::Serialize;

/// Load over time, in any unit: at least a minute of it, oldest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    points: Vec<(Timestamp, f64)>,
    conflicts: Vec<Timestamp>,
}

/// A stretch between two rows that is more than one and a half usual steps long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// The last row before it.
    pub from: Timestamp,
    /// The first row after it.
    pub to: Timestamp,
}

/// Why there is no trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceError {
    /// The line of the file, or the position of the point, counted from 1. Absent if the whole is
    /// at fault.
    pub line: Option<u64>,
    /// What is wrong, and what to do about it.
    pub message: String,
}

pub(super) struct Row {
    pub line: u64,
    pub time: Timestamp,
    pub load: f64,
}

impl Trace {
    /// The longest time from the first row to the last: three years.
    pub const LONGEST: Period = Period::minutes(1096 * 24 * 60);

    /// A trace of points in any order.
    pub fn new(points: impl IntoIterator<Item = (Timestamp, f64)>) -> Result<Self, TraceError> {
        Self::of_rows(
            points
                .into_iter()
                .zip(1..)
                .map(|((time, load), line)| Row { line, time, load })
                .collect(),
        )
    }

    pub(super) fn of_rows(mut rows: Vec<Row>) -> Result<Self, TraceError> {
        if let Some(row) = rows.iter().find(|row| !(0.0..=f64::MAX).contains(&row.load)) {
            let message =
                format!("the load at {} is {}, and must be a number from 0 up", row.time, row.load);
            return Err(TraceError::at(row.line, message));
        }
        rows.sort_by_key(|row| row.time);
        check_span(&rows)?;

        let count = rows.len();
        let mut conflicts = Vec::new();
        rows.dedup_by(|row, kept| {
            if row.time == kept.time && row.load != kept.load {
                conflicts.push((row.time, kept.line, row.line));
                kept.load = kept.load.max(row.load);
            }
            row.time == kept.time
        });
        // A few come of a clock change. Many are several series in one column, or times that lost
        // their last digits.
        if let Some((time, earlier, line)) =
            conflicts.first().filter(|_| conflicts.len() * 10 > count)
        {
            let message = format!(
                "{time} has another load on line {earlier}; give one series, with one load a time"
            );
            return Err(TraceError::at(*line, message));
        }
        let points = rows.into_iter().map(|row| (row.time, row.load)).collect();
        Ok(Self { points, conflicts: conflicts.into_iter().map(|(time, ..)| time).collect() })
    }

    /// Each time and its load.
    pub fn points(&self) -> &[(Timestamp, f64)] {
        &self.points
    }

    /// The time of the first row.
    pub fn start(&self) -> Timestamp {
        self.points[0].0
    }

    /// The time of the last row.
    pub fn end(&self) -> Timestamp {
        self.points[self.points.len() - 1].0
    }

    /// The times that were given again with another load. The highest was kept.
    pub fn conflicts(&self) -> &[Timestamp] {
        &self.conflicts
    }

    /// Where rows are missing. A backtest draws a straight line across.
    pub fn gaps(&self) -> Vec<Gap> {
        let spans = || self.points.windows(2).map(|pair| Gap { from: pair[0].0, to: pair[1].0 });
        let length = |gap: &Gap| gap.to.duration_since(gap.from);
        let mut lengths: Vec<_> = spans().map(|gap| length(&gap)).collect();
        let middle = (lengths.len() - 1) / 2;
        let usual = *lengths.select_nth_unstable(middle).1;
        spans().filter(|gap| length(gap) > usual + usual / 2).collect()
    }

    /// The load at the start and at each whole minute after it.
    pub(super) fn by_minute(&self) -> impl Iterator<Item = f64> {
        let since_start = |time: Timestamp| time.duration_since(self.start()).as_secs_f64();
        let seconds: Vec<f64> = self.points.iter().map(|(time, _)| since_start(*time)).collect();
        let mut next = 1;
        (0..=Period::between(self.start(), self.end()).as_secs() / 60).map(move |minute| {
            let second = 60.0 * minute as f64;
            while seconds[next] < second {
                next += 1;
            }
            let share = (second - seconds[next - 1]) / (seconds[next] - seconds[next - 1]);
            if share < 1.0 {
                self.points[next - 1].1 + (self.points[next].1 - self.points[next - 1].1) * share
            } else {
                self.points[next].1
            }
        })
    }
}

fn check_span(rows: &[Row]) -> Result<(), TraceError> {
    let Some((first, last)) = rows.first().zip(rows.last()) else {
        return Err(TraceError::overall("there is no row with a time and a load"));
    };
    let span = Period::between(first.time, last.time);
    if span < Period::minutes(1) {
        return Err(TraceError::at(
            last.line,
            "a trace needs rows that are at least a minute apart",
        ));
    }
    if span > Trace::LONGEST {
        // A mistyped year is the end that lies further from the middle.
        let middle = rows[(rows.len() - 1) / 2].time;
        let is_first = middle.duration_since(first.time) > last.time.duration_since(middle);
        let (stray, other) = if is_first { (first, last) } else { (last, first) };
        let days = Trace::LONGEST.as_secs() / 86_400;
        let message =
            format!("{} is more than the limit of {days} days from {}", stray.time, other.time);
        return Err(TraceError::at(stray.line, message));
    }
    Ok(())
}

impl TraceError {
    pub(super) fn at(line: u64, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }

    pub(super) fn overall(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into() }
    }
}

impl fmt::Display for TraceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.map_or(Ok(()), |line| write!(f, "line {line}: "))?;
        f.write_str(&self.message)
    }
}

impl std::error::Error for TraceError {}
