//! What follows a number in Grafana's formatted data, as in `1.50K req/s`, `2 Mil` or `3 MiB/s`.

/// Words for a multiple. `B` is one only before a unit, since alone it means bytes.
const MULTIPLES: [(&str, f64); 9] = [
    ("k", 1e3),
    ("K", 1e3),
    ("M", 1e6),
    ("Mil", 1e6),
    ("G", 1e9),
    ("B", 1e9),
    ("Bil", 1e9),
    ("T", 1e12),
    ("Tri", 1e12),
];
const BINARY_PREFIXES: [&str; 4] = ["Ki", "Mi", "Gi", "Ti"];
/// How the units start that take a prefix. The `M` of `Messages` is none.
const PREFIXED_UNITS: [&str; 7] = ["B", "b", "p/s", "req", "rps", "ops", "Hz"];

/// A cell, taken apart.
pub(super) struct Amount<'a> {
    pub number: &'a str,
    pub factor: f64,
    /// Without its multiple.
    pub unit: &'a str,
}

impl<'a> Amount<'a> {
    pub fn of(text: &'a str) -> Self {
        let end = text.rfind(|c: char| c.is_ascii_digit()).map_or(0, |last| last + 1);
        let suffix = text[end..].trim_start();
        if !suffix.starts_with(|c: char| c.is_alphabetic() || matches!(c, '%' | '/')) {
            return Self { number: text, factor: 1.0, unit: "" };
        }
        let number = &text[..end];
        let scaled = multiples().find_map(|(name, factor)| {
            let rest = suffix.strip_prefix(name)?;
            let is_word = rest.starts_with(char::is_whitespace)
                || (name != "B" && (rest.is_empty() || rest.starts_with('/')));
            let is_prefix = name != "B" && PREFIXED_UNITS.iter().any(|unit| rest.starts_with(unit));
            (is_word || is_prefix).then(|| Self { number, factor, unit: rest.trim_start() })
        });
        scaled.unwrap_or(Self { number, factor: 1.0, unit: suffix })
    }
}

fn multiples() -> impl Iterator<Item = (&'static str, f64)> {
    let binary = BINARY_PREFIXES.into_iter().zip(1..);
    MULTIPLES.into_iter().chain(binary.map(|(name, power)| (name, 1024_f64.powi(power))))
}
