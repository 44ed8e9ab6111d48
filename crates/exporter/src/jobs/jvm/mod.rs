//! The audit of the JVMs of running nodes. It only ever reads.

mod demo;
mod live;
pub(crate) mod view;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use leadsman_jvm_options::Code;

use self::view::{FINDING, FindingRow};
pub(crate) use self::{
    demo::Demo,
    live::{Live, read_cluster},
};
use super::Report;
use crate::{history::Entry, recommendations::Rows};

const NAME: &str = "jvm";

/// One cluster's findings at its last audit.
#[derive(Default)]
struct Findings(Vec<FindingRow>);

impl Findings {
    /// Takes a new audit's rows, and gives a line of history for each kind of finding that came or
    /// went. Nodes share a line, so that one mistake on hundreds of them does not push all else out
    /// of the history.
    fn replace(&mut self, rows: Vec<FindingRow>, now: Timestamp) -> Vec<Entry> {
        let came = only_in(&rows, &self.0).into_iter().map(|(code, rows)| {
            Entry::decision(now, subject(&rows), code.into(), &rows[0].message)
        });
        let went = only_in(&self.0, &rows).into_iter().map(|(code, rows)| {
            Entry::decision(
                now,
                subject(&rows),
                "finding-cleared",
                format_args!("{code} is no longer found"),
            )
        });
        let history = came.chain(went).collect();
        self.0 = rows;
        history
    }
}

fn only_in<'a>(
    rows: &'a [FindingRow],
    others: &[FindingRow],
) -> BTreeMap<Code, Vec<&'a FindingRow>> {
    let known: BTreeSet<_> = others.iter().map(FindingRow::labels).collect();
    let mut by_code = BTreeMap::<_, Vec<_>>::new();
    for row in rows.iter().filter(|row| !known.contains(&row.labels())) {
        by_code.entry(row.code).or_default().push(row);
    }
    by_code
}

fn subject(rows: &[&FindingRow]) -> String {
    let first = rows[0].node.as_ref().unwrap_or(&rows[0].cluster);
    if rows.len() == 1 { first.clone() } else { format!("{first} and {} more", rows.len() - 1) }
}

fn publish<'a>(clusters: impl IntoIterator<Item = &'a Findings>, report: &mut Report) {
    let rows: Vec<FindingRow> =
        clusters.into_iter().flat_map(|findings| findings.0.iter().cloned()).collect();
    rows.iter().for_each(|row| report.samples.set(&FINDING, &row.labels(), 1));
    report.rows = Rows::Jvm(rows.into());
}

#[cfg(test)]
mod tests {
    use leadsman_jvm_options::Severity;

    use super::*;

    fn row(node: &str, code: Code, message: &str) -> FindingRow {
        let cluster = "search".into();
        let node = Some(node.into());
        let message = message.into();
        FindingRow { cluster, node, code, severity: Severity::Warning, message }
    }

    #[test]
    fn history_tells_of_each_kind_of_finding_when_it_comes_and_goes() {
        let mut findings = Findings::default();
        let mut audit = |rows| -> Vec<String> {
            let history = findings.replace(rows, Timestamp::UNIX_EPOCH);
            history.iter().map(|entry| format!("{}: {}", entry.subject, entry.code())).collect()
        };
        let late = |node, message| row(node, Code::G1LateForBreaker, message);

        assert_eq!(
            audit(vec![late("a", "1 trip"), late("b", "1 trip")]),
            ["a and 1 more: g1-late-for-breaker"]
        );
        assert_eq!(audit(vec![late("a", "2 trips"), late("b", "1 trip")]), [""; 0]);
        assert_eq!(
            audit(vec![late("a", "2 trips"), row("b", Code::Drift, "")]),
            ["b: drift", "b: finding-cleared"]
        );
    }
}
