//! Writes series as Prometheus text, and joins what many replies gave into one page.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use super::section::{Section, SectionWriter, text_of};

/// What every name begins with.
pub const PREFIX: &str = "elasticsearch_";
/// Fewer bytes than this compress poorly alone, so they stay text until they meet their neighbours
/// on the page.
const WORTH_PACKING: usize = 512;
const BUFFER: usize = 64 * 1024;

/// A metric's name without [`PREFIX`], with what Prometheus is told about it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Family {
    /// Such as `cluster_health_status`.
    pub name: &'static str,
    /// Its `# TYPE`.
    pub kind: Kind,
    /// Its `# HELP`.
    pub help: &'static str,
}

/// A metric's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// Only rises, until its node restarts.
    Counter,
    /// Rises and falls.
    Gauge,
}

impl Family {
    pub(crate) const fn counter(name: &'static str, help: &'static str) -> Family {
        Family { name, kind: Kind::Counter, help }
    }

    pub(crate) const fn gauge(name: &'static str, help: &'static str) -> Family {
        Family { name, kind: Kind::Gauge, help }
    }
}

/// A series' labels, by name.
#[derive(Clone, Debug, Default)]
pub struct Labels(BTreeMap<&'static str, Arc<str>>);

impl Labels {
    /// These labels and one more.
    pub fn with(&self, name: &'static str, value: &str) -> Labels {
        let mut labels = self.clone();
        labels.set(name, value);
        labels
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        let escaped = if value.contains(['\\', '"', '\n']) {
            value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").into()
        } else {
            value.into()
        };
        self.0.insert(name, escaped);
    }

    /// As they stand after a metric's name.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (name, value) in &self.0 {
            text.extend([if text.is_empty() { "{" } else { "," }, name, "=\"", value, "\""]);
        }
        if text.is_empty() { text } else { text + "}" }
    }
}

/// The lines that one reply gave for one family.
#[derive(Clone, Debug)]
pub struct Fragment {
    family: Family,
    lines: Lines,
}

#[derive(Clone, Debug)]
enum Lines {
    Text(Box<[u8]>),
    Packed(Section),
}

impl Fragment {
    pub(super) fn family(&self) -> Family {
        self.family
    }

    pub(super) fn text(&self) -> String {
        match &self.lines {
            Lines::Text(text) => String::from_utf8_lossy(text).into_owned(),
            Lines::Packed(section) => text_of(std::slice::from_ref(section)),
        }
    }
}

/// Gathers the fragments of one reply.
#[derive(Default)]
pub struct SeriesWriter {
    fragments: Vec<Fragment>,
    text: Vec<u8>,
    packer: Option<SectionWriter>,
}

impl SeriesWriter {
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
            self.fragments.push(Fragment { family, lines });
        } else if !self.text.is_empty() {
            self.fragments.push(Fragment { family, lines: Lines::Text(self.text[..].into()) });
            self.text.clear();
        }
    }

    /// Writes one series, if its value is known.
    pub fn write_one(&mut self, family: Family, labels: &Labels, value: impl Into<Option<f64>>) {
        self.write(family, value.into().map(|value| (labels.text(), value)));
    }

    pub fn is_empty(&self) -> bool {
        self.fragments.is_empty()
    }

    pub fn finish(self) -> Arc<[Fragment]> {
        self.fragments.into()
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

/// The page that `fragments` make: each family once, under one heading, whichever clusters its
/// series come from.
pub fn assemble<'a>(fragments: impl IntoIterator<Item = &'a Fragment>) -> Vec<Section> {
    let mut fragments: Vec<_> = fragments.into_iter().collect();
    fragments.sort_by_key(|fragment| fragment.family.name);

    let mut sections = Vec::new();
    let mut writer = SectionWriter::new();
    for family in fragments.chunk_by(|a, b| a.family.name == b.family.name) {
        let Family { name, kind, help } = family[0].family;
        writer.write(
            format!("# HELP {PREFIX}{name} {help}\n# TYPE {PREFIX}{name} {kind}\n").as_bytes(),
        );
        for fragment in family {
            match &fragment.lines {
                Lines::Text(text) => writer.write(text),
                Lines::Packed(section) => {
                    sections.extend((!writer.is_empty()).then(|| writer.finish()));
                    sections.push(section.clone());
                }
            }
        }
    }
    sections.push(writer.finish());
    sections
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOCS: Family = Family::gauge("docs", "Documents.");
    const GETS: Family = Family::counter("gets", "Gets.");

    #[test]
    fn a_family_has_one_heading_however_many_clusters_and_series_it_has() {
        let mut fragments = Vec::new();
        let mut expected = [DOCS, GETS].map(|Family { name, kind, help }| {
            format!("# HELP elasticsearch_{name} {help}\n# TYPE elasticsearch_{name} {kind}\n")
        });
        for (cluster, indices) in
            [("small", 2), ("large", 5000), ("middling", 300), ("empty", 0), ("tiny", 1)]
        {
            let mut out = SeriesWriter::default();
            for (family, expected) in [DOCS, GETS].into_iter().zip(&mut expected) {
                let labels = |n| format!("{{cluster=\"{cluster}\",index=\"{n}\"}}");
                out.write(family, (0..indices).map(|n| (labels(n), f64::from(n))));
                expected.extend(
                    (0..indices)
                        .map(|n| format!("elasticsearch_{}{} {n}\n", family.name, labels(n))),
                );
            }
            fragments.extend(out.finish().iter().cloned());
        }
        assert_eq!(text_of(&assemble(&fragments)), expected.concat());
    }

    #[test]
    fn label_values_stay_text() {
        let labels = Labels::default().with("name", "a\"} 1\nup\\").with("cluster", "ş");
        assert_eq!(labels.text(), r#"{cluster="ş",name="a\"} 1\nup\\"}"#);
    }

    #[test]
    fn a_registry_gets_the_same_series() {
        let mut out = SeriesWriter::default();
        let awkward = Labels::default().with("a", "x=\"\\n\",\n} 1\r").with("b", "");
        out.write_one(GETS, &awkward, 0.5);
        out.write_one(DOCS, &Labels::default(), -1.0);
        out.write(DOCS, (0..900).map(|n| (format!("{{index=\"{n}\"}}"), f64::from(n))));
        let fragments = out.finish();
        let gathered = crate::text::gather(fragments.iter());
        let encoded = prometheus::TextEncoder::new().encode_to_string(&gathered).unwrap();
        assert_eq!(encoded, text_of(&assemble(fragments.iter())));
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
