//! What a reconciler tells besides its status.

use std::{fmt::Display, time::Duration};

use crate::{
    Decision, Entry,
    journal::{Journal, Line},
};

/// What one reconcile did and decided, how its sources fared, and when it wants to run again.
#[derive(Debug, Default)]
pub struct Report {
    lines: Vec<Line>,
    keeps_decisions: bool,
    pub(crate) sources: Vec<SourceOutcome>,
    pub(crate) again_in: Option<Duration>,
}

#[derive(Debug)]
pub(crate) struct SourceOutcome {
    pub(crate) name: String,
    pub(crate) error: Option<String>,
    pub(crate) address: Option<String>,
}

impl Report {
    /// Notes how a request to a source went. Any failure counts. The runtime logs when a source
    /// goes down or comes back, so reconcilers need not.
    pub fn source<T>(&mut self, name: impl Into<String>, outcome: &Result<T, impl Display>) {
        let error = outcome.as_ref().err().map(ToString::to_string);
        self.sources.push(SourceOutcome { name: name.into(), error, address: None });
    }

    /// Adds to the history something that happened once, such as a write.
    pub fn record(&mut self, entry: Entry) {
        self.lines.push(Line::Once(entry));
    }

    /// States a decision that holds now. State it at every reconcile: it enters the history only if
    /// the last reconcile did not state it.
    pub fn decide(&mut self, decision: Decision) {
        self.lines.push(Line::Decision(decision));
    }

    /// Keeps the last reconcile's decisions too, as when a source is down and nothing is known.
    /// They are then not told again when it comes back.
    pub fn keep_decisions(&mut self) {
        self.keeps_decisions = true;
    }

    /// Asks for the next reconcile before the interval is over. The earliest request counts.
    pub fn again_in(&mut self, wait: Duration) {
        self.again_in = Some(self.again_in.map_or(wait, |earlier| earlier.min(wait)));
    }

    /// All that was recorded or decided, in order, whether or not it is new.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.lines.iter().map(Line::entry)
    }

    /// The sources that failed, each with its error.
    pub fn failures(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sources.iter().filter_map(|it| Some((it.name.as_str(), it.error.as_deref()?)))
    }

    pub(crate) fn take_new_entries(&mut self, journal: &mut Journal) -> Vec<Entry> {
        journal.new_entries(std::mem::take(&mut self.lines), self.keeps_decisions)
    }
}
