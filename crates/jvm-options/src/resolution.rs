use std::collections::BTreeSet;

use serde::Serialize;

use crate::LineError;
use crate::argument::{Argument, Splitting, Word, words};
use crate::secret::masked;

/// What a node would start with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Resolution {
    /// The options in launch order, repeats included. Paths that the start script adds are left
    /// out.
    pub options: Vec<JvmOption>,
    /// The maximum heap once the JVM has aligned it. Unknown if it depends on memory that was not
    /// given, and then the options that follow from it are missing too.
    pub heap_bytes: Option<u64>,
    /// The lines of all files that the launcher refuses. With any, the node does not start.
    pub errors: Vec<LineError>,
}

/// One option, and where it comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct JvmOption {
    /// Its text, with placeholders replaced.
    pub option: String,
    /// Who adds it.
    pub origin: Origin,
    /// Its file, relative to the configuration directory.
    pub file: Option<String>,
    /// Its line in that file, from 1.
    pub line: Option<usize>,
    /// Whether a later option replaces its value.
    pub overridden: bool,
}

/// Who adds an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// The launcher, before all others.
    System,
    /// `jvm.options`, or a file in `jvm.options.d`.
    File,
    /// `ES_JAVA_OPTS` or `OPENSEARCH_JAVA_OPTS`.
    Environment,
    /// Elasticsearch's automatic heap.
    Heap,
    /// The launcher, from the size of the heap.
    Ergonomics,
}

impl JvmOption {
    pub(crate) fn new(option: String, origin: Origin) -> Self {
        Self { option, origin, file: None, line: None, overridden: false }
    }

    pub(crate) fn is_the_users(&self) -> bool {
        matches!(self.origin, Origin::File | Origin::Environment)
    }
}

impl Resolution {
    /// The same, with values that look like passwords, keys or tokens replaced by `***`.
    #[must_use]
    pub fn without_secrets(mut self) -> Self {
        let options = self.options.iter_mut().map(|option| &mut option.option);
        options
            .chain(self.errors.iter_mut().map(|error| &mut error.text))
            .for_each(|text| *text = masked(text));
        self
    }

    pub(crate) fn words(&self, splitting: Splitting) -> Vec<Word> {
        words(self.options.iter().map(|option| option.option.as_str()), splitting)
    }

    /// An option that the shell splits is overridden only if all its words are.
    pub(crate) fn mark_overridden(&mut self, splitting: Splitting) {
        let words = self.words(splitting);
        let mut set_later = BTreeSet::new();
        let mut overridden = BTreeSet::new();
        let mut in_force = BTreeSet::new();
        for word in words.iter().rev() {
            let replaced = Argument::parse(&word.text)
                .setting()
                .is_some_and(|setting| !set_later.insert(setting));
            if replaced { &mut overridden } else { &mut in_force }.insert(word.at);
        }
        overridden.difference(&in_force).for_each(|at| self.options[*at].overridden = true);
    }
}
