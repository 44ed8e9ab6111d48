//! What the sections of the configuration share.

use leadsman_control::Problem;
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text or a number, such as 200m, 0.5 or 9090")]
enum TextOrNumber {
    Text(String),
    Number(f64),
}

impl From<TextOrNumber> for String {
    fn from(written: TextOrNumber) -> Self {
        match written {
            TextOrNumber::Text(text) => text,
            TextOrNumber::Number(number) => number.to_string(),
        }
    }
}

/// As in Kubernetes, a quantity may be written as a number.
pub(super) fn quantity_text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    TextOrNumber::deserialize(from).map(String::from)
}

pub(super) fn port_names<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::<TextOrNumber>::deserialize(from)?.into_iter().map(String::from).collect())
}

/// The problems among checks, each of which is whether it fails, its key and its message.
pub(super) fn failing<const N: usize>(checks: [(bool, &str, &str); N]) -> Vec<Problem> {
    checks
        .into_iter()
        .filter(|(fails, ..)| *fails)
        .map(|(_, path, message)| Problem::new(path, message))
        .collect()
}
