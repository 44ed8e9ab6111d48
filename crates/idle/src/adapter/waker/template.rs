//! HTML with `{{name}}` where a value goes.

const FIELDS: [&str; 6] = ["heading", "message", "state", "step", "host", "refresh"];
const MAX_QUOTED_CHARS: usize = 40;

/// Each piece of HTML, and the place in `FIELDS` of the value after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Template(Vec<(String, Option<usize>)>);

/// A template that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: `{{{{{name}}}}}` is none of {known}", known = FIELDS.join(", "))]
pub struct InvalidTemplate {
    line: usize,
    name: String,
}

impl Template {
    pub(super) fn parse(text: &str) -> Result<Self, InvalidTemplate> {
        let mut pieces = Vec::new();
        let mut done = 0;
        let text = text.trim_start_matches('\u{feff}');
        for (at, _) in text.match_indices("{{") {
            let inside = text[at + 2..].trim_start_matches(' ');
            let (name, rest) = inside
                .split_at(inside.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(inside.len()));
            let Some(rest) =
                rest.trim_start_matches(' ').strip_prefix("}}").filter(|_| !name.is_empty())
            else {
                continue;
            };
            let Some(field) = FIELDS.iter().position(|field| *field == name) else {
                let line = 1 + text[..at].matches('\n').count();
                let name = name.chars().take(MAX_QUOTED_CHARS).collect();
                return Err(InvalidTemplate { line, name });
            };
            pieces.push((text[done..at].to_owned(), Some(field)));
            done = text.len() - rest.len();
        }
        pieces.push((text[done..].to_owned(), None));
        Ok(Self(pieces))
    }

    /// `values` are in the order of `FIELDS`.
    pub(super) fn fill(&self, values: [&str; FIELDS.len()]) -> String {
        self.0
            .iter()
            .flat_map(|(html, field)| [html.as_str(), field.map_or("", |field| values[field])])
            .collect()
    }
}
