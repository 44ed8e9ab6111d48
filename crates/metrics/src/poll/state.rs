//! One collector at one cluster over time: when it is due, and how long its series outlive a
//! failure.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use leadsman_clients::Error;

use super::target::Polled;
use crate::endpoint::Endpoint;
use crate::{outcome::Outcome, text::Fragment};

/// For how many rounds series keep their last values once their request has failed.
const GRACE_ROUNDS: u64 = 3;
/// A slow collector that keeps failing is tried this often.
const RETRY_EVERY: Duration = Duration::from_secs(60);

/// A round's number. Rounds are an interval apart.
pub type Round = u64;

#[derive(Default)]
pub struct CollectorState {
    /// `None` until a poll has ended.
    pub outcome: Option<Outcome>,
    /// When the newest poll that has ended began.
    pub polled_in: Round,
    /// When the first poll of its present run of successes or failures began.
    pub since: Round,
    began_in: Option<Round>,
    series: BTreeMap<Endpoint, Held>,
}

struct Held {
    fragments: Arc<[Fragment]>,
    /// When a poll first failed to renew them.
    missed_in: Option<Round>,
}

impl CollectorState {
    pub fn error(&self) -> Option<&str> {
        self.outcome.as_ref()?.error.as_deref()
    }

    pub fn is_due(&self, now: Round, interval: Duration, period: Duration) -> bool {
        let period = match self.error() {
            Some(_) if now <= self.since + GRACE_ROUNDS => Duration::ZERO,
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

    /// Makes it due at the next round, whatever its pace.
    pub fn make_due(&mut self) {
        self.began_in = None;
    }

    /// Takes in the poll that began in `began`.
    pub fn end(&mut self, polled: Polled, began: Round, now: Round, time: Timestamp) {
        let failed = !polled.errors.is_empty();
        if self.outcome.is_none() || self.error().is_some() != failed {
            self.since = began;
        }
        self.polled_in = began;

        let outcome = self.outcome.get_or_insert_default();
        let unusable =
            polled.errors.iter().filter(|(_, error)| matches!(error, Error::BadReply(_)));
        outcome.unusable_replies += unusable.count() as u64;
        outcome.error = polled.errors.first().map(|(path, error)| format!("GET {path}: {error}"));
        outcome.polls += 1;
        outcome.failed = polled.failed;
        outcome.took = polled.took;
        *(if failed { &mut outcome.last_failure } else { &mut outcome.last_success }) = Some(time);

        if !failed {
            self.series.clear();
        }
        self.series.values_mut().for_each(|held| held.missed_in = held.missed_in.or(Some(now)));
        self.series.extend(
            polled
                .series
                .into_iter()
                .map(|(from, fragments)| (from, Held { fragments, missed_in: None })),
        );
    }

    /// Drops the series whose grace is over.
    pub fn expire(&mut self, now: Round) {
        self.series
            .retain(|_, held| held.missed_in.is_none_or(|missed| now < missed + GRACE_ROUNDS));
    }

    pub fn series(&self) -> impl Iterator<Item = &Arc<[Fragment]>> {
        self.series.values().map(|held| &held.fragments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERVAL: Duration = Duration::from_secs(15);

    fn polled(answered: &[Endpoint], failed: bool) -> Polled {
        let errors =
            failed.then(|| ("/".to_owned(), Error::Timeout(INTERVAL))).into_iter().collect();
        Polled {
            series: answered.iter().map(|from| (from.clone(), Arc::default())).collect(),
            errors,
            failed: None,
            took: INTERVAL,
        }
    }

    /// The rounds, out of the first 60, in which a collector with a period of five minutes reads.
    fn schedule(fails_in: impl Fn(Round) -> bool) -> Vec<Round> {
        let mut state = CollectorState::default();
        let reads = |&now: &Round| {
            let due = state.is_due(now, INTERVAL, Duration::from_secs(300));
            if due {
                state.begin(now);
                state.end(polled(&[], fails_in(now)), now, now, Timestamp::UNIX_EPOCH);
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
    fn series_outlive_a_failure_by_three_rounds_and_their_neighbours_stay() {
        let mut state = CollectorState::default();
        state.end(
            polled(&[Endpoint::SlmStats, Endpoint::SlmStatus], false),
            0,
            0,
            Timestamp::UNIX_EPOCH,
        );
        let held = (1..=5).map(|now| {
            state.expire(now);
            state.end(polled(&[Endpoint::SlmStatus], true), now, now, Timestamp::UNIX_EPOCH);
            assert!(state.error().is_some());
            state.series.len()
        });
        assert_eq!(held.collect::<Vec<_>>(), [2, 2, 2, 1, 1]);
    }

    #[test]
    fn what_a_successful_poll_no_longer_finds_goes_at_once() {
        let mut state = CollectorState::default();
        let deleted = Endpoint::Snapshots { repository: "old".into() };
        state.end(polled(&[Endpoint::Repositories, deleted], false), 0, 0, Timestamp::UNIX_EPOCH);
        state.end(polled(&[Endpoint::Repositories], false), 1, 1, Timestamp::UNIX_EPOCH);
        assert_eq!(state.series.keys().collect::<Vec<_>>(), [&Endpoint::Repositories]);
    }
}
