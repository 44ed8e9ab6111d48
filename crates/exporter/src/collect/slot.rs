//! One collector at one cluster over time: when it is due, and how long its series outlive a
//! failure.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use leadsman_clients::Error;

use super::collector::Record;
use super::endpoint::Endpoint;
use super::page::Piece;
use super::reading::Reading;

/// For how many looks series keep their last values once their request has failed.
const GRACE_LOOKS: u64 = 3;
/// A slow collector that keeps failing is tried this often.
const RETRY_EVERY: Duration = Duration::from_secs(60);

/// A look's number. Looks are an interval apart.
pub type Round = u64;

#[derive(Default)]
pub struct Slot {
    /// `None` until a reading has ended.
    pub record: Option<Record>,
    /// When the newest reading that has ended began.
    pub read_in: Round,
    /// When the first reading of its present run of successes or failures began.
    pub since: Round,
    began_in: Option<Round>,
    series: BTreeMap<Endpoint, Held>,
}

struct Held {
    pieces: Vec<Piece>,
    /// When a reading first failed to renew them.
    missed_in: Option<Round>,
}

impl Slot {
    pub fn error(&self) -> Option<&str> {
        self.record.as_ref()?.error.as_deref()
    }

    pub fn is_due(&self, now: Round, interval: Duration, period: Duration) -> bool {
        let period = match self.error() {
            Some(_) if now <= self.since + GRACE_LOOKS => Duration::ZERO,
            Some(_) => period.min(RETRY_EVERY),
            None => period,
        };
        self.began_in.is_none_or(|began| {
            (now - began) as f64 >= period.div_duration_f64(interval).round().max(1.0)
        })
    }

    pub fn begin(&mut self, now: Round) {
        self.began_in = Some(now);
    }

    /// Makes it due at the next look, whatever its pace.
    pub fn hasten(&mut self) {
        self.began_in = None;
    }

    /// Takes in the reading that began in `began`.
    pub fn end(&mut self, reading: Reading, began: Round, now: Round, time: Timestamp) {
        let failed = !reading.failures.is_empty();
        if self.record.is_none() || self.error().is_some() != failed {
            self.since = began;
        }
        self.read_in = began;

        let record = self.record.get_or_insert_default();
        let unusable =
            reading.failures.iter().filter(|(_, error)| matches!(error, Error::BadReply(_)));
        record.unusable_replies += unusable.count() as u64;
        record.error = reading.failures.first().map(|(path, error)| format!("GET {path}: {error}"));
        record.readings += 1;
        record.took = reading.took;
        *(if failed { &mut record.last_failure } else { &mut record.last_success }) = Some(time);

        if !failed {
            self.series.clear();
        }
        self.series.values_mut().for_each(|held| held.missed_in = held.missed_in.or(Some(now)));
        self.series.extend(
            reading
                .series
                .into_iter()
                .map(|(from, pieces)| (from, Held { pieces, missed_in: None })),
        );
    }

    /// Drops the series whose grace is over.
    pub fn expire(&mut self, now: Round) {
        self.series
            .retain(|_, held| held.missed_in.is_none_or(|missed| now < missed + GRACE_LOOKS));
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.series.values().flat_map(|held| &held.pieces)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERVAL: Duration = Duration::from_secs(15);

    fn reading(answered: &[Endpoint], failed: bool) -> Reading {
        let failures =
            failed.then(|| ("/".to_owned(), Error::Timeout(INTERVAL))).into_iter().collect();
        Reading {
            series: answered.iter().map(|from| (from.clone(), Vec::new())).collect(),
            failures,
            took: INTERVAL,
        }
    }

    /// The looks, out of the first 60, in which a collector with a period of five minutes reads.
    fn schedule(fails_in: impl Fn(Round) -> bool) -> Vec<Round> {
        let mut slot = Slot::default();
        let reads = |&now: &Round| {
            let due = slot.is_due(now, INTERVAL, Duration::from_secs(300));
            if due {
                slot.begin(now);
                slot.end(reading(&[], fails_in(now)), now, now, Timestamp::UNIX_EPOCH);
            }
            due
        };
        (0..60).filter(reads).collect()
    }

    #[test]
    fn a_slow_collector_is_retried_at_once_and_then_each_minute() {
        assert_eq!(schedule(|_| false), [0, 20, 40]);
        assert_eq!(schedule(|now| now == 20), [0, 20, 21, 41]);
        assert_eq!(schedule(|now| (20..30).contains(&now)), [0, 20, 21, 22, 23, 27, 31, 51]);
    }

    #[test]
    fn series_outlive_a_failure_by_three_looks_and_their_neighbours_stay() {
        let mut slot = Slot::default();
        slot.end(
            reading(&[Endpoint::SlmStats, Endpoint::SlmStatus], false),
            0,
            0,
            Timestamp::UNIX_EPOCH,
        );
        let held = (1..=5).map(|now| {
            slot.expire(now);
            slot.end(reading(&[Endpoint::SlmStatus], true), now, now, Timestamp::UNIX_EPOCH);
            assert!(slot.error().is_some());
            slot.series.len()
        });
        assert_eq!(held.collect::<Vec<_>>(), [2, 2, 2, 1, 1]);
    }

    #[test]
    fn what_a_successful_reading_no_longer_finds_goes_at_once() {
        let mut slot = Slot::default();
        let deleted = Endpoint::Snapshots { repository: "old".into() };
        slot.end(reading(&[Endpoint::Repositories, deleted], false), 0, 0, Timestamp::UNIX_EPOCH);
        slot.end(reading(&[Endpoint::Repositories], false), 1, 1, Timestamp::UNIX_EPOCH);
        assert_eq!(slot.series.keys().collect::<Vec<_>>(), [&Endpoint::Repositories]);
    }
}
