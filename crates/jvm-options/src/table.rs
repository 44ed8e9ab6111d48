//! What each probed JDK accepts. `cargo xtask jvm-flags` writes the table.

use std::collections::BTreeMap;
use std::sync::LazyLock;

const MAJORS: [u32; 5] = [8, 11, 17, 21, 25];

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
    for (section, name, row) in include_str!("flag_table.txt").lines().filter_map(row) {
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
    let by_pattern = || {
        let matches =
            |pattern: &str| pattern.strip_suffix('*').is_some_and(|start| name.starts_with(start));
        rows.iter().find(|(pattern, _)| matches(pattern)).map(|(_, row)| row)
    };
    rows.get(name).or_else(|| if section == Section::Option { by_pattern() } else { None })
}

/// Whether repeats of this flag add up.
pub(crate) fn accumulates(flag: &str) -> bool {
    find(Section::Flag, flag)
        .is_some_and(|row| row.iter().flatten().any(|entry| entry.kind == Kind::List))
}

/// A JDK that the table covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Jdk(usize);

impl Jdk {
    pub(crate) const NEWEST: Self = Self(MAJORS.len() - 1);

    pub(crate) fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..MAJORS.len()).map(Self)
    }

    /// The probed JDKs on either side of `java`. They are the same if it was probed, or lies beyond
    /// them all.
    pub(crate) fn around(java: u32) -> (Self, Self) {
        let below = Self::all().rfind(|jdk| jdk.major() <= java).unwrap_or(Self(0));
        (below, Self::all().find(|jdk| jdk.major() >= java).unwrap_or(Self::NEWEST))
    }

    pub(crate) fn major(self) -> u32 {
        MAJORS[self.0]
    }

    /// How it takes `name`, or `None` if it refuses.
    pub(crate) fn entry(self, section: Section, name: &str) -> Option<Entry> {
        find(section, name)?[self.0]
    }

    pub(crate) fn honours(self, section: Section, name: &str) -> bool {
        self.entry(section, name).is_some_and(|entry| entry.kind != Kind::Ignored)
    }

    pub(crate) fn honoured(self, section: Section) -> impl Iterator<Item = &'static str> {
        let honoured =
            move |row: &Row| row[self.0].is_some_and(|entry| entry.kind != Kind::Ignored);
        ROWS[&section].iter().filter(move |(_, row)| honoured(row)).map(|(name, _)| *name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cell_of_the_table_is_understood() {
        let mut lines = include_str!("flag_table.txt").lines().skip(1);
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
        let majors = |java| <[Jdk; 2]>::from(Jdk::around(java)).map(Jdk::major);
        assert_eq!(
            [majors(7), majors(17), majors(18), majors(26)],
            [[8, 8], [17, 17], [17, 21], [25, 25]]
        );
    }
}
