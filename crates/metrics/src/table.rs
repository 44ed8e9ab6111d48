//! How a part of a reply becomes series: where its rows are, what labels them, and which field
//! feeds which metric.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use crate::json::{Json, Picker};
use crate::text::{Family, Labels, SeriesWriter};

pub const MAX_ROWS: usize = 250_000;
const MAX_SERIES: usize = 4_000_000;
pub const TOO_MANY: &str =
    "it has more than the limit of 250000 rows or 4000000 series of one kind";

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
    conversion: Conversion,
}

/// How a field becomes a value.
#[derive(Clone, Copy)]
enum Conversion {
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
    Metric { family: Family::counter(name, help), path, conversion: Conversion::Number }
}

pub const fn gauge(name: &'static str, path: &'static str, help: &'static str) -> Metric {
    Metric { family: Family::gauge(name, help), path, conversion: Conversion::Number }
}

/// A counter of seconds from a field in milliseconds.
pub const fn seconds(name: &'static str, path: &'static str, help: &'static str) -> Metric {
    counter(name, path, help).millis()
}

/// A gauge that is 1 for each row.
pub const fn info(name: &'static str, help: &'static str) -> Metric {
    Metric { conversion: Conversion::One, ..gauge(name, "", help) }
}

impl Metric {
    pub const fn millis(self) -> Metric {
        Metric { conversion: Conversion::Millis, ..self }
    }

    pub const fn unless_negative(self) -> Metric {
        Metric { conversion: Conversion::UnlessNegative, ..self }
    }

    pub const fn or(self, default: f64) -> Metric {
        Metric { conversion: Conversion::Or(default), ..self }
    }

    pub const fn states(self, label: &'static str, states: &'static [&'static str]) -> Metric {
        Metric { conversion: Conversion::States(label, states), ..self }
    }

    /// For a state, its position among the known ones.
    fn read(&self, field: Json<'_>) -> Option<f64> {
        match self.conversion {
            Conversion::Number => field.number(),
            Conversion::Millis => {
                field.number().filter(|millis| *millis >= 0.0).map(|millis| millis / 1000.0)
            }
            Conversion::UnlessNegative => field.number().filter(|number| *number >= 0.0),
            Conversion::Or(default) if field.is_absent() => Some(default),
            Conversion::Or(_) => field.number(),
            Conversion::One => Some(1.0),
            Conversion::States(_, states) => {
                let state = field.text()?;
                Some(states.iter().take_while(|known| !known.eq_ignore_ascii_case(&state)).count()
                    as f64)
            }
        }
    }
}

/// A table's rows, read: eight bytes for each series to be.
pub struct Columns {
    table: &'static Table,
    picker: Picker<'static>,
    /// Each row's labels, as they stand in a line.
    texts: Vec<Arc<str>>,
    seen: HashSet<Arc<str>>,
    /// The same by name, if a metric will add one.
    labels: Option<Vec<Labels>>,
    /// For each metric, its value in each row, or NaN.
    values: Vec<Vec<f64>>,
}

impl Columns {
    pub fn new(table: &'static Table) -> Self {
        let has_states =
            table.metrics.iter().any(|it| matches!(it.conversion, Conversion::States(..)));
        Self {
            table,
            picker: Picker::new(table.metrics.iter().map(|metric| metric.path)),
            texts: Vec::new(),
            seen: HashSet::new(),
            labels: has_states.then(Vec::new),
            values: vec![Vec::new(); table.metrics.len()],
        }
    }

    /// Adds the rows of a whole reply, which also get `labels`.
    pub fn add_all(&mut self, labels: &Labels, reply: Json<'_>) -> Result<(), String> {
        self.add(labels, reply, self.table.rows, &[])
    }

    /// Adds the rows within one member of the object that the first `*` of the table's way names.
    pub fn add_member(
        &mut self,
        labels: &Labels,
        key: &str,
        member: Json<'_>,
    ) -> Result<(), String> {
        let (_, way) = self.table.rows.split_once('*').unwrap_or_default();
        self.add(labels, member, way.trim_start_matches('.'), &[key])
    }

    /// Adds the rows of an object whose `members` are at hand, which saves a pass over it.
    pub fn add_object(
        &mut self,
        labels: &Labels,
        object: Json<'_>,
        members: &[(Cow<'_, str>, Json<'_>)],
    ) -> Result<(), String> {
        let (first, way) = self.table.rows.split_once('.').unwrap_or((self.table.rows, ""));
        match members.iter().find(|(key, _)| key == first) {
            _ if first.is_empty() => self.add_all(labels, object),
            Some((_, member)) => self.add(labels, *member, way, &[]),
            None => Ok(()),
        }
    }

    fn add(
        &mut self,
        inherited: &Labels,
        value: Json<'_>,
        way: &str,
        keys: &[&str],
    ) -> Result<(), String> {
        let metrics = self.table.metrics;
        let most_rows = MAX_ROWS.min(MAX_SERIES / metrics.len());
        for_each_row(value, way, keys, &mut |keys, row| {
            let labels = self.table.label(inherited, keys, row);
            let text: Arc<str> = labels.text().into();
            // A server may list one device or path twice, and Prometheus refuses a series that is
            // there twice.
            if self.seen.insert(Arc::clone(&text)) {
                self.texts.push(text);
                if let Some(all) = &mut self.labels {
                    all.push(labels);
                }
                let fields = metrics.iter().zip(self.picker.pick(row));
                for ((metric, field), column) in fields.zip(&mut self.values) {
                    column.push(metric.read(field).unwrap_or(f64::NAN));
                }
            }
            if self.texts.len() > most_rows { Err(TOO_MANY.to_owned()) } else { Ok(()) }
        })
    }

    pub fn write(self, out: &mut SeriesWriter) {
        for (metric, values) in self.table.metrics.iter().zip(self.values) {
            if let Conversion::States(label, states) = metric.conversion {
                let rows = self.labels.iter().flatten().zip(values);
                let series = rows.filter(|(_, value)| !value.is_nan()).flat_map(|(labels, now)| {
                    states.iter().zip(0..).map(move |(state, n)| {
                        (labels.with(label, state).text(), f64::from(f64::from(n) == now))
                    })
                });
                out.write(metric.family, series);
            } else {
                let series = self.texts.iter().zip(values);
                out.write(metric.family, series.filter(|(_, value)| !value.is_nan()));
            }
        }
    }
}

impl Table {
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
