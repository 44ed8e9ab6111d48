//! Turns decisions that are stated at every reconcile into a history of what changed.

use std::{collections::HashSet, fmt::Display};

use crate::Entry;

/// A first reconcile of thousands of applications must not push all else out of the history.
const MOST_NEW_DECISIONS: usize = 20;

/// Something that a reconciler holds to be so, for as long as it keeps stating it.
#[derive(Clone, Debug)]
pub struct Decision {
    entry: Entry,
    key: String,
    is_silent: bool,
}

impl Decision {
    /// It is the same decision for as long as the entry's subject and reason are the same.
    pub fn new(entry: Entry) -> Self {
        Self { key: entry.code().to_owned(), entry, is_silent: false }
    }

    /// It is the same decision for as long as the subject and `key` are the same.
    #[must_use]
    pub fn keyed(self, key: impl Display) -> Self {
        Self { key: key.to_string(), ..self }
    }

    /// It counts as told without entering the history, as when an action tells the same.
    #[must_use]
    pub fn silent(self) -> Self {
        Self { is_silent: true, ..self }
    }
}

#[derive(Debug)]
pub(crate) enum Line {
    Once(Entry),
    Decision(Decision),
}

impl Line {
    pub(crate) fn entry(&self) -> &Entry {
        match self {
            Self::Once(entry) | Self::Decision(Decision { entry, .. }) => entry,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Identity {
    subject: String,
    key: String,
}

/// The decisions that one reconciler stated last.
#[derive(Default)]
pub(crate) struct Journal {
    told: HashSet<Identity>,
}

impl Journal {
    pub(crate) fn new_entries(&mut self, lines: Vec<Line>, keeps_earlier: bool) -> Vec<Entry> {
        let earlier = std::mem::take(&mut self.told);
        let mut entries = Vec::new();
        let mut room = MOST_NEW_DECISIONS;
        for line in lines {
            match line {
                Line::Once(entry) => entries.push(entry),
                Line::Decision(Decision { entry, key, is_silent }) => {
                    let identity = Identity { subject: entry.subject.clone(), key };
                    let was_told = earlier.contains(&identity);
                    if self.told.insert(identity) && !was_told && !is_silent && room > 0 {
                        room -= 1;
                        entries.push(entry);
                    }
                }
            }
        }
        if keeps_earlier {
            self.told.extend(earlier);
        }
        entries
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn decision(subject: &str, reason: &'static str) -> Decision {
        Decision::new(Entry::decision(Timestamp::UNIX_EPOCH, subject, reason, ""))
    }

    fn tell(journal: &mut Journal, decisions: &[Decision], keeps: bool) -> Vec<&'static str> {
        let lines = decisions.iter().cloned().map(Line::Decision).collect();
        journal.new_entries(lines, keeps).iter().map(Entry::code).collect()
    }

    #[test]
    fn a_decision_is_told_when_it_is_new_and_not_after_an_outage() {
        let journal = &mut Journal::default();
        let grow = || decision("a", "cpu-high");
        assert_eq!(tell(journal, &[grow()], false), ["cpu-high"]);
        assert_eq!(tell(journal, &[grow(), decision("b", "steady")], false), ["steady"]);
        assert_eq!(tell(journal, &[], true), [""; 0]);
        assert_eq!(tell(journal, &[grow()], false), [""; 0]);
        assert_eq!(tell(journal, &[grow().keyed("to 8")], false), ["cpu-high"]);
        assert_eq!(tell(journal, &[grow().silent()], false), [""; 0]);
        assert_eq!(tell(journal, &[grow()], false), [""; 0]);
    }

    #[test]
    fn a_flood_of_decisions_is_cut_short_and_never_resumed() {
        let journal = &mut Journal::default();
        let flood: Vec<_> = (0..500).map(|n| decision(&n.to_string(), "idle")).collect();
        assert_eq!(tell(journal, &flood, false).len(), MOST_NEW_DECISIONS);
        assert_eq!(tell(journal, &flood, false).len(), 0);
    }
}
