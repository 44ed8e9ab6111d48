//! What is new since the last look, for the history.

use std::collections::HashMap;

use jiff::Timestamp;
use leadsman_idle::{AppId, Plan, Reason, Recommendation, Step, Verdict};
use prometheus::HistogramVec;

use super::view::{AppRow, WAKE_BUCKETS, WAKE_DURATION};
use crate::{history::Entry, jobs::Report, recommendations::Rows};

/// A first look at thousands of applications must not push all else out of the history.
const MOST_DECISIONS: usize = 20;

pub(super) struct Journal {
    told: HashMap<AppId, &'static str>,
    wake_times: HistogramVec,
}

impl Default for Journal {
    fn default() -> Self {
        let wake_times = WAKE_DURATION.histogram(WAKE_BUCKETS);
        // Makes the series, so that the first wake shows as an increase.
        wake_times.with_label_values::<&str>(&[]);
        Self { told: HashMap::new(), wake_times }
    }
}

impl Journal {
    pub fn woke_in(&self, seconds: f64) {
        self.wake_times.with_label_values::<&str>(&[]).observe(seconds);
    }

    /// Puts the verdicts into the report, with their metrics and their news. Gives the wakes that
    /// have just failed.
    pub fn publish<'a>(
        &mut self,
        plan: &Plan<'a>,
        acting: bool,
        now: Timestamp,
        report: &mut Report,
    ) -> Vec<(&'a AppId, String)> {
        let notable = || plan.verdicts.iter().filter(|verdict| is_notable(verdict, acting));
        let news =
            notable().filter(|verdict| self.told.get(verdict.app) != Some(&verdict.reason.code()));
        let news: Vec<_> = news.take(MOST_DECISIONS).collect();
        let entry = |one: &&Verdict<'_>| {
            Entry::decision(now, one.app.to_string(), one.reason.code(), &one.reason)
        };
        report.history.extend(news.iter().map(entry));
        self.told = notable().map(|verdict| (verdict.app.clone(), verdict.reason.code())).collect();

        let rows: Vec<_> =
            plan.verdicts.iter().map(|verdict| AppRow::new(verdict, acting)).collect();
        rows.iter().for_each(|row| row.measure(&mut report.samples));
        if !rows.is_empty() {
            report.samples.include(&self.wake_times);
        }
        report.rows = Rows::Apps(rows.into());
        let failed =
            news.into_iter().filter(|verdict| matches!(verdict.reason, Reason::WakeFailed(..)));
        failed.map(|verdict| (verdict.app, verdict.reason.to_string())).collect()
    }
}

/// When the job acts, the line of the sleep itself tells that an application was idle.
fn is_notable(verdict: &Verdict<'_>, acting: bool) -> bool {
    match verdict.recommendation {
        Recommendation::Sleep => !acting,
        Recommendation::Wake => true,
        Recommendation::None => {
            matches!(verdict.reason, Reason::WakeFailed(..) | Reason::UnreadableState(_))
        }
    }
}

pub(super) fn action(now: Timestamp, step: &Step<'_>) -> Entry {
    Entry::action(now, step.subject(), step.name(), step)
}

pub(super) fn woken_by_request(now: Timestamp, app: &AppId) -> Entry {
    Entry::action(now, app.to_string(), "wake", "Wake: a request came.")
}
