//! What each probed JDK accepts. `cargo xtask jvm-flags` writes the table.

mod changes;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use self::changes::Stage;

const MAJORS: [u32; 11] = [8, 9, 10, 11, 17, 20, 21, 22, 23, 24, 25];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Section {
    /// The name of an `-XX` flag.
    Flag,
    /// Any other option. A final `*` stands for any ending.
    Option,
    Module,
    /// A tag of `-Xlog`.
    Tag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Kind {
    /// Accepted, and not a listed flag.
    Ok,
    /// Removed, but still skipped with a warning.
    Ignored,
    Switch,
    Text,
    /// Text that adds to earlier values.
    List,
    Decimal,
    I32,
    U32,
    I64,
    U64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(crate) enum Lock {
    Diagnostic,
    Experimental,
}

/// How one JDK takes one name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    pub(crate) lock: Option<Lock>,
    pub(crate) warns: bool,
    pub(crate) range: Option<(&'static str, &'static str)>,
}

type Row = [Option<Entry>; MAJORS.len()];

static ROWS: LazyLock<BTreeMap<Section, BTreeMap<&str, Row>>> = LazyLock::new(|| {
    let mut sections = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (section, name, row) in include_str!("../flag_table.txt").lines().filter_map(row) {
        sections.entry(section).or_default().insert(name, row);
    }
    sections
});

fn row(line: &'static str) -> Option<(Section, &'static str, Row)> {
    let mut fields = line.split(' ');
    let section = fields.next()?.parse().ok()?;
    let name = fields.next()?;
    let mut left = None;
    let row = MAJORS.map(|_| {
        left = fields.next().and_then(|cell| if cell == "=" { left } else { entry(cell) });
        left
    });
    Some((section, name, row))
}

fn entry(cell: &'static str) -> Option<Entry> {
    let parts = || cell.split(',');
    Some(Entry {
        kind: parts().next()?.parse().ok()?,
        lock: parts().find_map(|part| part.parse().ok()),
        warns: parts().any(|part| part == "warns"),
        range: parts().find_map(|part| part.split_once("..")),
    })
}

fn find(section: Section, name: &str) -> Option<&'static Row> {
    let rows = &ROWS[&section];
    let by_pattern =
        || rows.iter().find(|(pattern, _)| changes::matches(pattern, name)).map(|(_, row)| row);
    rows.get(name).or_else(|| if section == Section::Option { by_pattern() } else { None })
}

/// Whether repeats of this flag add up.
pub(crate) fn accumulates(flag: &str) -> bool {
    find(Section::Flag, flag)
        .is_some_and(|row| row.iter().flatten().any(|entry| entry.kind == Kind::List))
}

/// A JDK that the table covers, in the place of a Java that may not have been probed itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Jdk {
    column: usize,
    java: u32,
}

impl Jdk {
    pub(crate) const OLDEST: u32 = MAJORS[0];
    pub(crate) const NEWEST: u32 = MAJORS[MAJORS.len() - 1];

    /// The probed JDKs before and after `java`. They are the same if it was probed, or lies beyond
    /// them all.
    pub(crate) fn around(java: u32) -> [Self; 2] {
        let older = MAJORS.iter().rposition(|major| *major <= java).unwrap_or(0);
        let newer = MAJORS.iter().position(|major| *major >= java).unwrap_or(MAJORS.len() - 1);
        [older, newer].map(|column| Self { column, java })
    }

    /// The first of `javas` of which `holds` is known.
    pub(crate) fn first_where(
        mut javas: impl Iterator<Item = u32>,
        holds: impl Fn(Self) -> bool,
    ) -> Option<u32> {
        javas.find(|java| Self::around(*java).into_iter().all(&holds))
    }

    pub(crate) fn major(self) -> u32 {
        MAJORS[self.column]
    }

    /// The Java to name in a message about `name`: the one that was asked about, unless its
    /// neighbours disagree.
    pub(crate) fn speaks_for(self, section: Section, name: &str) -> u32 {
        let [older, newer] = Self::around(self.java).map(|jdk| {
            jdk.entry(section, name).map(|it| (it.kind == Kind::Ignored, it.lock, it.warns))
        });
        if older == newer { self.java.min(Self::NEWEST) } else { self.major() }
    }

    /// How it takes `name`, or `None` if it refuses.
    pub(crate) fn entry(self, section: Section, name: &str) -> Option<Entry> {
        let row = find(section, name)?;
        let [older, newer] = Self::around(self.java);
        let before = row[older.column];
        let after = row[newer.column];
        match changes::stage(name, older.major(), self.java, newer.major()) {
            None => row[self.column],
            Some(Stage::AsOlder) => before,
            Some(Stage::Ignored) => {
                before.filter(|it| it.kind != Kind::Ignored).and(entry("ignored"))
            }
            Some(Stage::Experimental) => {
                after.map(|entry| Entry { lock: Some(Lock::Experimental), ..entry })
            }
            Some(Stage::AsNewer) => after,
        }
    }

    pub(crate) fn honours(self, section: Section, name: &str) -> bool {
        self.entry(section, name).is_some_and(|entry| entry.kind != Kind::Ignored)
    }

    pub(crate) fn honoured(self, section: Section) -> impl Iterator<Item = &'static str> {
        let honoured =
            move |row: &Row| row[self.column].is_some_and(|entry| entry.kind != Kind::Ignored);
        ROWS[&section].iter().filter(move |(_, row)| honoured(row)).map(|(name, _)| *name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cell_of_the_table_is_understood() {
        let mut lines = include_str!("../flag_table.txt").lines().skip(1);
        assert_eq!(
            lines.next().unwrap(),
            format!("section name {}", MAJORS.map(|major| major.to_string()).join(" "))
        );
        for line in lines {
            assert!(row(line).is_some() && line.split(' ').count() == 2 + MAJORS.len(), "{line}");
            for cell in line.split(' ').skip(2).filter(|cell| !["-", "="].contains(cell)) {
                let (low, high) = entry(cell).expect(line).range.unwrap_or(("0", "0"));
                assert!(low.parse::<f64>().expect(line) <= high.parse().expect(line), "{line}");
            }
        }
    }

    #[test]
    fn a_java_that_was_not_probed_has_neighbours() {
        let majors = |java| Jdk::around(java).map(Jdk::major);
        assert_eq!([7, 17, 18, 26].map(majors), [[8, 8], [17, 17], [17, 20], [25, 25]]);
    }

    #[test]
    fn each_listed_change_is_a_difference_between_the_probed_javas() {
        for change in changes::CHANGES {
            let [older, _] = Jdk::around(change.complete_in - 1);
            let [_, newer] = Jdk::around(change.complete_in);
            let differing = ROWS.values().flatten();
            let differing = differing.filter(|(_, row)| row[older.column] != row[newer.column]);
            let names: Vec<_> = differing.map(|(name, _)| *name).collect();
            for pattern in change.names {
                assert!(names.iter().any(|name| changes::matches(pattern, name)), "{pattern}");
            }
        }
    }
}
