//! serde's errors, in the words of someone who edits a file.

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

pub(super) fn explain(error: &str) -> (Fault, String) {
    if let Some(key) = error.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`'))
    {
        return (Fault::Missing(key.to_owned()), format!("the key `{key}` is required"));
    }
    if let Some((written, known)) = unknown(error, "field") {
        let nearest = nearest(written, known.iter().copied());
        let advice = nearest
            .map_or_else(String::new, |nearest| format!("; the nearest known one is `{nearest}`"));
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

/// The known word that is spelt most like `written`.
pub(crate) fn nearest<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let written: String = written.to_lowercase().chars().take(100).collect();
    let likeness = |word: &str| strsim::jaro_winkler(&written, &word.to_lowercase());
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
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
