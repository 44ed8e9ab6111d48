//! Writes series as Prometheus text, and joins what many replies gave into one page.

use std::collections::BTreeMap;
use std::io::Write;

use crate::exposition::{Section, SectionWriter};

/// What every name begins with.
pub const PREFIX: &str = "elasticsearch_";
/// Fewer bytes than this compress poorly alone, so they stay text until they meet their neighbours
/// on the page.
const WORTH_PACKING: usize = 8 * 1024;
const BUFFER: usize = 64 * 1024;

/// A metric's name without [`PREFIX`], with what Prometheus is told about it.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    pub name: &'static str,
    pub kind: Kind,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Counter,
    Gauge,
}

impl Family {
    pub const fn counter(name: &'static str, help: &'static str) -> Family {
        Family { name, kind: Kind::Counter, help }
    }

    pub const fn gauge(name: &'static str, help: &'static str) -> Family {
        Family { name, kind: Kind::Gauge, help }
    }
}

/// A series' labels, by name.
#[derive(Clone, Debug, Default)]
pub struct Labels(BTreeMap<&'static str, String>);

impl Labels {
    /// These labels and one more.
    pub fn with(&self, name: &'static str, value: &str) -> Labels {
        let mut labels = self.clone();
        labels.set(name, value);
        labels
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.0.insert(name, value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    }

    /// As they stand after a metric's name.
    pub fn text(&self) -> String {
        let pairs: Vec<_> =
            self.0.iter().map(|(name, value)| format!("{name}=\"{value}\"")).collect();
        if pairs.is_empty() { String::new() } else { format!("{{{}}}", pairs.join(",")) }
    }
}

/// The lines that one reply gave for one family.
#[derive(Clone, Debug)]
pub struct Piece {
    family: Family,
    lines: Lines,
}

#[derive(Clone, Debug)]
enum Lines {
    Text(Vec<u8>),
    Packed(Section),
}

/// Gathers the pieces of one reply.
#[derive(Default)]
pub struct Sheet {
    pieces: Vec<Piece>,
    text: Vec<u8>,
    packer: Option<SectionWriter>,
}

impl Sheet {
    /// Writes series of `family`, each from the [text](Labels::text) of its labels and its value.
    pub fn write<L: AsRef<str>>(
        &mut self,
        family: Family,
        series: impl IntoIterator<Item = (L, f64)>,
    ) {
        let name = format!("{PREFIX}{}", family.name);
        let mut packing = false;
        for (labels, value) in series {
            self.text.extend_from_slice(name.as_bytes());
            self.text.extend_from_slice(labels.as_ref().as_bytes());
            write_value(&mut self.text, value);
            if self.text.len() >= BUFFER {
                self.pack();
                packing = true;
            }
        }
        if packing || self.text.len() >= WORTH_PACKING {
            let lines = Lines::Packed(self.pack().finish());
            self.pieces.push(Piece { family, lines });
        } else if !self.text.is_empty() {
            self.pieces.push(Piece { family, lines: Lines::Text(self.text.split_off(0)) });
        }
    }

    /// Writes one series, if its value is known.
    pub fn write_one(&mut self, family: Family, labels: &Labels, value: impl Into<Option<f64>>) {
        self.write(family, value.into().map(|value| (labels.text(), value)));
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn finish(self) -> Vec<Piece> {
        self.pieces
    }

    fn pack(&mut self) -> &mut SectionWriter {
        let packer = self.packer.get_or_insert_with(SectionWriter::new);
        packer.write(&self.text);
        self.text.clear();
        packer
    }
}

fn write_value(text: &mut Vec<u8>, value: f64) {
    text.push(b' ');
    let whole = value as i64;
    if whole as f64 == value {
        text.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    } else {
        write!(text, "{value}").expect("writing to memory cannot fail");
    }
    text.push(b'\n');
}

/// The page that `pieces` make: each family once, under one heading, whichever clusters its series
/// come from.
pub fn assemble<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> Vec<Section> {
    let mut pieces: Vec<_> = pieces.into_iter().collect();
    pieces.sort_by_key(|piece| piece.family.name);

    let mut sections = Vec::new();
    let mut writer = SectionWriter::new();
    for family in pieces.chunk_by(|a, b| a.family.name == b.family.name) {
        let Family { name, kind, help } = family[0].family;
        writer.write(
            format!("# HELP {PREFIX}{name} {help}\n# TYPE {PREFIX}{name} {kind}\n").as_bytes(),
        );
        for piece in family {
            match &piece.lines {
                Lines::Text(text) => writer.write(text),
                Lines::Packed(section) => sections.extend([writer.finish(), section.clone()]),
            }
        }
    }
    sections.push(writer.finish());
    sections
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exposition::text_of;

    const DOCS: Family = Family::gauge("docs", "Documents.");
    const GETS: Family = Family::counter("gets", "Gets.");

    #[test]
    fn a_family_has_one_heading_however_many_clusters_and_series_it_has() {
        let mut pieces = Vec::new();
        let mut expected = [DOCS, GETS].map(|Family { name, kind, help }| {
            format!("# HELP elasticsearch_{name} {help}\n# TYPE elasticsearch_{name} {kind}\n")
        });
        for (cluster, indices) in
            [("small", 2), ("large", 5000), ("middling", 300), ("empty", 0), ("tiny", 1)]
        {
            let mut sheet = Sheet::default();
            for (family, expected) in [DOCS, GETS].into_iter().zip(&mut expected) {
                let labels = |n| format!("{{cluster=\"{cluster}\",index=\"{n}\"}}");
                sheet.write(family, (0..indices).map(|n| (labels(n), f64::from(n))));
                expected.extend(
                    (0..indices)
                        .map(|n| format!("elasticsearch_{}{} {n}\n", family.name, labels(n))),
                );
            }
            pieces.extend(sheet.finish());
        }
        assert_eq!(text_of(&assemble(&pieces)), expected.concat());
    }

    #[test]
    fn label_values_stay_text() {
        let labels = Labels::default().with("name", "a\"} 1\nup\\").with("cluster", "ş");
        assert_eq!(labels.text(), r#"{cluster="ş",name="a\"} 1\nup\\"}"#);
    }

    #[test]
    fn values_read_back_as_they_were() {
        for value in [0.0, -1.0, 0.001, 1.03, 270_553_174_016.0, 9.223_372_036_854_776e18, 1e30] {
            let mut text = Vec::new();
            write_value(&mut text, value);
            assert_eq!(str::from_utf8(&text).unwrap().trim().parse(), Ok(value));
        }
    }
}
