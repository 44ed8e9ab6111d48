//! How a part of a reply becomes series: where its rows are, what labels them, and which field
//! feeds which metric.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::json::{Json, Picker};
use super::page::{Family, Labels, Sheet};

const MAX_ROWS: usize = 250_000;
const MAX_SERIES: usize = 4_000_000;
const TOO_MANY: &str = "it has more than the limit of 250000 rows or 4000000 series of one kind";

pub struct Table {
    /// The way to the rows. `*` is each member of an object, and `[]` each element of an array.
    pub rows: &'static str,
    pub labels: &'static [Label],
    pub metrics: &'static [Metric],
}

pub enum Label {
    /// The key that the next `*` on the way to the row stood for.
    Key(&'static str),
    /// The text at a path within the row.
    Field(&'static str, &'static str),
    /// The same text for every row.
    Fixed(&'static str, &'static str),
}

pub struct Metric {
    pub family: Family,
    /// Within the row.
    pub path: &'static str,
    reading: Reading,
}

/// How a field becomes a value.
#[derive(Clone, Copy)]
enum Reading {
    Number,
    Millis,
    /// The server writes -1 when it does not know.
    UnlessNegative,
    /// A setting that is absent while it has this default.
    Or(f64),
    /// The row's being there is the news.
    One,
    /// A series for each state under the given label: 1 for the one that the field names, and 0 for
    /// the others.
    States(&'static str, &'static [&'static str]),
}

pub const fn counter(name: &'static str, path: &'static str, help: &'static str) -> Metric {
    Metric { family: Family::counter(name, help), path, reading: Reading::Number }
}

pub const fn gauge(name: &'static str, path: &'static str, help: &'static str) -> Metric {
    Metric { family: Family::gauge(name, help), path, reading: Reading::Number }
}

/// A counter of seconds from a field in milliseconds.
pub const fn seconds(name: &'static str, path: &'static str, help: &'static str) -> Metric {
    counter(name, path, help).millis()
}

/// A gauge that is 1 for each row.
pub const fn info(name: &'static str, help: &'static str) -> Metric {
    Metric { reading: Reading::One, ..gauge(name, "", help) }
}

impl Metric {
    pub const fn millis(self) -> Metric {
        Metric { reading: Reading::Millis, ..self }
    }

    pub const fn unless_negative(self) -> Metric {
        Metric { reading: Reading::UnlessNegative, ..self }
    }

    pub const fn or(self, default: f64) -> Metric {
        Metric { reading: Reading::Or(default), ..self }
    }

    pub const fn states(self, label: &'static str, states: &'static [&'static str]) -> Metric {
        Metric { reading: Reading::States(label, states), ..self }
    }

    /// For a state, its position among the known ones.
    fn read(&self, field: Json<'_>) -> Option<f64> {
        match self.reading {
            Reading::Number => field.number(),
            Reading::Millis => {
                field.number().filter(|millis| *millis >= 0.0).map(|millis| millis / 1000.0)
            }
            Reading::UnlessNegative => field.number().filter(|number| *number >= 0.0),
            Reading::Or(default) if field.is_absent() => Some(default),
            Reading::Or(_) => field.number(),
            Reading::One => Some(1.0),
            Reading::States(_, states) => {
                let state = field.text()?;
                Some(states.iter().take_while(|known| !known.eq_ignore_ascii_case(&state)).count()
                    as f64)
            }
        }
    }
}

/// A table's rows, read: eight bytes for each series to be.
struct Columns {
    /// Each row's labels, as they stand in a line.
    texts: Vec<String>,
    /// The same by name, if a metric will add one.
    labels: Vec<Labels>,
    /// For each metric, its value in each row, or NaN.
    values: Vec<Vec<f64>>,
}

impl Table {
    /// Writes the series of all rows that lie within `parents`, which lend them their labels.
    pub fn write(
        &self,
        parents: &[(Labels, Json<'_>)],
        sheet: &mut Sheet,
    ) -> Result<(), &'static str> {
        let columns = self.read(parents)?;
        for (metric, values) in self.metrics.iter().zip(&columns.values) {
            if let Reading::States(label, states) = metric.reading {
                let known = columns.labels.iter().zip(values).filter(|(_, value)| !value.is_nan());
                let series = known.flat_map(|(labels, &present)| {
                    let states = states.iter().zip(0..);
                    states.map(move |(state, n)| {
                        (labels.with(label, state).text(), f64::from(f64::from(n) == present))
                    })
                });
                sheet.write(metric.family, series);
            } else {
                let series = columns.texts.iter().zip(values.iter().copied());
                sheet.write(metric.family, series.filter(|(_, value)| !value.is_nan()));
            }
        }
        Ok(())
    }

    fn read(&self, parents: &[(Labels, Json<'_>)]) -> Result<Columns, &'static str> {
        let picker = Picker::new(self.metrics.iter().map(|metric| metric.path));
        let has_states =
            self.metrics.iter().any(|metric| matches!(metric.reading, Reading::States(..)));
        let most_rows = MAX_ROWS.min(MAX_SERIES / self.metrics.len());
        let mut columns =
            Columns { texts: vec![], labels: vec![], values: vec![vec![]; self.metrics.len()] };
        let mut seen = HashSet::new();
        for (inherited, parent) in parents {
            for_each_row(*parent, self.rows, &[], &mut |keys, row| {
                let labels = self.label(inherited, keys, row);
                let text = labels.text();
                // A server may list one device or path twice, and Prometheus refuses a series that
                // is there twice.
                if seen.insert(text.clone()) {
                    columns.texts.push(text);
                    columns.labels.extend(has_states.then_some(labels));
                    for ((metric, field), column) in
                        self.metrics.iter().zip(picker.pick(row)).zip(&mut columns.values)
                    {
                        column.push(metric.read(field).unwrap_or(f64::NAN));
                    }
                }
                if seen.len() > most_rows { Err(TOO_MANY) } else { Ok(()) }
            })?;
        }
        Ok(columns)
    }

    pub fn families(&self) -> impl Iterator<Item = Family> {
        self.metrics.iter().map(|metric| metric.family)
    }

    fn label(&self, inherited: &Labels, keys: &[&str], row: Json<'_>) -> Labels {
        let mut labels = inherited.clone();
        let mut keys = keys.iter().copied();
        for label in self.labels {
            match *label {
                Label::Key(name) => labels.set(name, keys.next().unwrap_or_default()),
                Label::Field(name, path) => {
                    labels.set(name, &row.get(path).text().unwrap_or_default())
                }
                Label::Fixed(name, value) => labels.set(name, value),
            }
        }
        labels
    }

    /// The whole path of each field that this table reads, as `filter_path` spells it.
    pub fn fields(&self) -> impl Iterator<Item = String> {
        let labels = self.labels.iter().filter_map(|label| match label {
            Label::Field(_, path) => Some(*path),
            Label::Key(_) | Label::Fixed(..) => None,
        });
        let paths = labels
            .chain(self.metrics.iter().map(|metric| metric.path))
            .filter(|path| !path.is_empty());
        let way = self.rows.split('.').filter(|step| !matches!(*step, "" | "[]"));
        paths.map(move |path| way.clone().chain([path]).collect::<Vec<_>>().join("."))
    }
}

fn for_each_row<E>(
    value: Json<'_>,
    way: &str,
    keys: &[&str],
    visit: &mut impl FnMut(&[&str], Json<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let (step, rest) = way.split_once('.').unwrap_or((way, ""));
    match step {
        _ if value.is_absent() => Ok(()),
        "" => visit(keys, value),
        "[]" => {
            value.items().into_iter().try_for_each(|item| for_each_row(item, rest, keys, visit))
        }
        "*" => {
            let mut members = value.entries().into_iter();
            members.try_for_each(|(key, member)| {
                for_each_row(member, rest, &[keys, &[&key]].concat(), visit)
            })
        }
        key => for_each_row(value.get(key), rest, keys, visit),
    }
}

/// A `filter_path` that lets `fields` through.
///
/// A server refuses a request line above 4 KB, which the fields of a node would pass. So siblings
/// that end in the same word share one pattern, at the price of a few fields that nothing reads.
pub fn filter_path(fields: impl IntoIterator<Item = String>) -> String {
    let mut by_pattern = BTreeMap::<String, BTreeSet<String>>::new();
    for field in fields {
        let (parent, leaf) = field.split_at(field.rfind('.').map_or(0, |dot| dot + 1));
        let last_word = leaf.rsplit('_').next().unwrap_or(leaf);
        by_pattern.entry(format!("{parent}*{last_word}")).or_default().insert(field);
    }
    let shortest = by_pattern.iter().map(|(pattern, fields)| match fields.first() {
        Some(only) if fields.len() == 1 => only.as_str(),
        _ => pattern,
    });
    shortest.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_names_every_field_and_folds_siblings() {
        const DISKS: Table = Table {
            rows: "nodes.*.disks.[]",
            labels: &[Label::Key("node"), Label::Field("path", "path")],
            metrics: &[
                gauge("free", "space.free_in_bytes", ""),
                gauge("size", "space.total_in_bytes", ""),
                gauge("read", "read_in_bytes", ""),
                info("disk", ""),
            ],
        };
        let expected = "nodes.*.disks.read_in_bytes,nodes.*.disks.path,nodes.*.disks.space.*bytes";
        assert_eq!(filter_path(DISKS.fields()), expected);
    }
}
