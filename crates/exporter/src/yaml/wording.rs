//! serde's errors, in the words of someone who edits a file.

/// The Jaro-Winkler similarity from which a word is suggested. `url` and `uri` have 0.82.
const NEAR_MISS: f64 = 0.8;

/// What is wrong, as far as the search for further errors needs to know.
pub(super) enum Fault {
    Missing(String),
    UnknownKey {
        nearest: Option<String>,
    },
    /// Text where something else belongs.
    Quoted,
    /// One of the allowed words, which is given, in other letter case.
    Case(String),
    Value,
}

/// es-operator's names for the bounds on nodes are not the ones that people guess.
const SYNONYMS: [(&str, &str); 2] = [("minNodes", "minReplicas"), ("maxNodes", "maxReplicas")];

pub(super) fn explain(error: &str) -> (Fault, String) {
    if let Some(key) = error.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`'))
    {
        return (Fault::Missing(key.to_owned()), format!("the key `{key}` is required"));
    }
    if let Some((written, known)) = unknown(error, "field") {
        let synonym = SYNONYMS.iter().find(|(word, key)| *word == written && known.contains(key));
        let nearest =
            synonym.map(|(_, key)| *key).or_else(|| nearest(written, known.iter().copied()));
        let advice = match nearest {
            Some(key) if synonym.is_some() => format!("; the bound on nodes is `{key}`"),
            Some(nearest) => format!("; the nearest known one is `{nearest}`"),
            None if known.is_empty() => String::new(),
            None => format!("; the known ones are {}", known.join(", ")),
        };
        return (
            Fault::UnknownKey { nearest: nearest.map(str::to_owned) },
            format!("unknown key{advice}"),
        );
    }
    if let Some((written, known)) = unknown(error, "variant") {
        let meant = known.iter().find(|word| word.eq_ignore_ascii_case(written));
        let fault = meant.map_or(Fault::Value, |&word| Fault::Case(word.to_owned()));
        return (fault, format!("`{written}` is not one of: {}", known.join(", ")));
    }
    let message = match error.rsplit_once(", expected ") {
        Some((_, "newtype variant" | "map with a single key")) => {
            "expected exactly one key, with its settings or `{}`, as in `podLog: {}`".to_owned()
        }
        Some((found, expected))
            if error.starts_with("invalid type: ") || error.starts_with("invalid value: ") =>
        {
            let found = found.split_once(": ").map_or(found, |(_, found)| found);
            format!("expected {}, found {}", plain_type(expected), plain_type(found))
        }
        _ => error.to_owned(),
    };
    (if error.starts_with("invalid type: string ") { Fault::Quoted } else { Fault::Value }, message)
}

/// The known word that is spelt most like `written`, if it is a near miss.
pub(crate) fn nearest<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let written: String = written.to_lowercase().chars().take(100).collect();
    let likeness = |word: &str| strsim::jaro_winkler(&written, &word.to_lowercase());
    let near = known.into_iter().filter(|word| likeness(word) >= NEAR_MISS);
    near.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

fn unknown<'a>(error: &'a str, kind: &str) -> Option<(&'a str, Vec<&'a str>)> {
    let rest = error.strip_prefix("unknown ")?.strip_prefix(kind)?.strip_prefix(" `")?;
    let (written, known) =
        rest.rsplit_once("`, expected").or_else(|| rest.rsplit_once("`, there"))?;
    Some((written, known.split('`').skip(1).step_by(2).collect()))
}

fn plain_type(name: &str) -> &str {
    match name {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" | "u64" | "usize" => "a whole number that is neither negative nor huge",
        "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        "a boolean" => "true or false",
        "a string" | "path string" => "text (put it in quotes)",
        "a sequence" | "sequence" => "a list",
        "map" | "a map" => "keys with values",
        _ if name.starts_with("struct ") => "keys with values",
        _ => name,
    }
}

/// Text where a list or keys belong, such as `PASSWORD=...` under `env`, may be a secret. Where a
/// number or a switch belongs it is a typing error, and worth showing.
pub(super) fn without_misplaced_value(message: &str) -> String {
    let is_typo = ["expected a whole number", "expected a number", "expected true or false"]
        .iter()
        .any(|start| message.starts_with(start));
    let quoted = message.split_once("string \"").zip(message.rsplit_once('"'));
    match quoted.filter(|_| !is_typo) {
        Some(((before, _), (_, after))) => format!("{before}text{after}"),
        None => message.to_owned(),
    }
}

/// Hides the user name and password of any URL that a message quotes.
pub(crate) fn without_credentials(message: &str) -> String {
    match message
        .split_once("://")
        .and_then(|(before, rest)| Some((before, rest.rsplit_once('@')?.1)))
    {
        Some((before, after)) => format!("{before}://***@{after}"),
        None => message.to_owned(),
    }
}
