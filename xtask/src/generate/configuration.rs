//! docs/configuration.md.

use std::collections::BTreeMap;

use super::product::Product;
use super::schema::{Key, Takes};
use super::{File, code, table};

const INTRODUCTION: &str = "\
# Configuration

One YAML file, named by `--config`. Every section is optional, and an unknown key is an error. \
                            `leadsman check-config
FILE` lists the errors with their lines. `leadsman schema` prints a [JSON \
                            Schema](../deploy/config.schema.json) for
editors.";

/// The keys that have a section, by the name of what they take. Of several that take the same, the
/// first has it.
struct Sections<'a>(Vec<&'a Key>);

pub(super) fn page(product: &Product) -> File {
    let top = Key::top(&product.schema);
    let mut sections = Sections(Vec::new());
    sections.collect(&top);
    let mut paragraphs = vec![INTRODUCTION.to_owned(), sections.keys(&top)];
    for key in &sections.0 {
        let level = if key.path.contains('.') { "###" } else { "##" };
        paragraphs.extend([
            format!("{level} `{}`", key.path),
            key.takes.about.clone(),
            sections.keys(key),
        ]);
    }
    let forms = top.all().into_iter().map(|key| &key.takes).filter(|takes| is_form(takes));
    let forms: BTreeMap<_, _> =
        forms.map(|takes| (words(&takes.name), takes.about.clone())).collect();
    paragraphs
        .extend(["## Types".into(), table(["Type", "Is"], forms.into_iter().map(Into::into))]);
    super::page("configuration", "the configuration types' comments", &paragraphs)
}

/// A value with a form of its own, which its definition describes in a phrase. That of a section is
/// a sentence.
fn is_form(takes: &Takes) -> bool {
    takes.choices.is_empty()
        && !takes.about.is_empty()
        && (takes.keys.is_empty() || !takes.about.ends_with('.'))
}

fn has_section(takes: &Takes) -> bool {
    !takes.keys.is_empty() && !is_form(takes)
}

/// `TimeOfDay` as `time of day`.
fn words(name: &str) -> String {
    let spaced = name
        .chars()
        .flat_map(|letter| letter.is_uppercase().then_some(' ').into_iter().chain([letter]));
    spaced.collect::<String>().trim().to_lowercase()
}

impl<'a> Sections<'a> {
    fn collect(&mut self, parent: &'a Key) {
        for key in &parent.takes.keys {
            if has_section(&key.takes) && self.of(key).is_none() {
                self.0.push(key);
                self.collect(key);
            }
        }
    }

    fn of(&self, key: &Key) -> Option<&'a Key> {
        let is_defined = key.takes.name.starts_with(char::is_uppercase);
        self.0.iter().copied().find(|first| {
            first.path == key.path || is_defined && first.takes.name == key.takes.name
        })
    }

    fn keys(&self, parent: &Key) -> String {
        let mut keys: Vec<_> = parent.takes.keys.iter().collect();
        keys.sort_by_key(|key| (key.name != "name", !key.required, key.name.to_lowercase()));
        table(["Key", "Type", "Default", "Meaning"], keys.into_iter().map(|key| self.row(key)))
    }

    fn row(&self, key: &Key) -> [String; 4] {
        let Takes { name, choices, .. } = &key.takes;
        let one = match self.of(key) {
            Some(section) => {
                format!(
                    "[{}](#{})",
                    words(name),
                    section.path.replace(['.', '[', ']'], "").to_lowercase()
                )
            }
            None if choices.is_empty() => words(name),
            None => code(choices.iter().map(|(word, _)| word)),
        };
        let (about, default) = key.about_and_default();
        let explained = choices
            .iter()
            .filter(|(_, meaning)| !meaning.is_empty() && *meaning != key.takes.about);
        [
            code([&key.name]),
            if key.is_list() { format!("list of {one}") } else { one },
            if key.required { "required".into() } else { code(default) },
            explained.fold(about.to_owned(), |about, (word, meaning)| {
                format!("{about} `{word}`: {meaning}")
            }),
        ]
    }
}
