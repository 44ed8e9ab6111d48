//! A view of a reply that builds no tree and is never surprised: a value of the wrong type is a
//! value that is absent.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::value::RawValue;

/// A value within a reply, as the text that spells it.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a str);

impl<'a> From<&'a RawValue> for Json<'a> {
    fn from(raw: &'a RawValue) -> Self {
        Self(raw.get())
    }
}

impl<'a> Json<'a> {
    const ABSENT: Json<'static> = Json("null");

    /// Checks that `body` is JSON from end to end.
    pub fn parse(body: &'a [u8]) -> serde_json::Result<Self> {
        serde_json::from_slice::<&RawValue>(body).map(Json::from)
    }

    pub fn is_absent(self) -> bool {
        self.0 == Self::ABSENT.0
    }

    /// Whether this is the string `text`.
    pub fn is(self, text: &str) -> bool {
        self.text().is_some_and(|own| own == text)
    }

    /// The value at a path of keys such as `jvm.mem`.
    pub fn get(self, path: &str) -> Json<'a> {
        if path.is_empty() { self } else { Picker::new([path]).pick(self)[0] }
    }

    /// The members of an object, in their order. A repeated key counts once, since Prometheus
    /// refuses a series twice.
    pub fn entries(self) -> Vec<(Cow<'a, str>, Json<'a>)> {
        let mut entries = self.read().map(|Entries(entries)| entries).unwrap_or_default();
        let mut seen = HashSet::with_capacity(entries.len());
        entries.retain(|(key, _)| seen.insert(key.clone()));
        entries
    }

    /// The elements of an array.
    pub fn items(self) -> Vec<Json<'a>> {
        self.read::<Vec<&RawValue>>()
            .unwrap_or_default()
            .into_iter()
            .map(|raw| Json(raw.get()))
            .collect()
    }

    /// A string's content.
    pub fn string(self) -> Option<Cow<'a, str>> {
        self.read().map(|Text(text)| text)
    }

    /// A string's content, or how a number or boolean is spelt.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.0.as_bytes().first()? {
            b'"' => self.string(),
            b'{' | b'[' | b'n' => None,
            _ => Some(self.0.into()),
        }
    }

    /// A finite number, or a boolean as 0 or 1. Settings spell both as strings.
    pub fn number(self) -> Option<f64> {
        if let Ok(whole) = self.0.parse::<u32>() {
            return Some(whole.into());
        }
        match &*self.text()? {
            "true" => Some(1.0),
            "false" => Some(0.0),
            text => text.parse().ok().filter(|number: &f64| number.is_finite()),
        }
    }

    /// This value as a `T`, if it has that shape.
    pub fn read<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0).ok()
    }
}

/// Finds many paths in one pass over a value.
pub struct Picker<'p> {
    root: Branch<'p>,
    paths: usize,
}

#[derive(Default)]
struct Branch<'p> {
    key: &'p str,
    /// The paths that end here, by position.
    ends: Vec<usize>,
    branches: Vec<Branch<'p>>,
}

impl<'p> Picker<'p> {
    /// No path may lead through the end of another.
    pub fn new(paths: impl IntoIterator<Item = &'p str>) -> Self {
        let mut picker = Picker { root: Branch::default(), paths: 0 };
        for path in paths {
            path.split('.').fold(&mut picker.root, Branch::grow).ends.push(picker.paths);
            picker.paths += 1;
        }
        picker
    }

    /// What `value` holds at each path.
    pub fn pick<'a>(&self, value: Json<'a>) -> Vec<Json<'a>> {
        let mut found = vec![Json::ABSENT; self.paths];
        let walk = Walk { branch: &self.root, found: &mut found };
        // Valid JSON fails only on a number beyond any float where an object belongs. What was
        // found before it stands.
        walk.deserialize(&mut serde_json::Deserializer::from_str(value.0)).ok();
        found
    }
}

impl<'p> Branch<'p> {
    fn grow(&mut self, key: &'p str) -> &mut Self {
        let position =
            self.branches.iter().position(|branch| branch.key == key).unwrap_or_else(|| {
                self.branches.push(Branch { key, ..Branch::default() });
                self.branches.len() - 1
            });
        &mut self.branches[position]
    }
}

struct Walk<'w, 'a> {
    branch: &'w Branch<'w>,
    found: &'w mut [Json<'a>],
}

impl<'a> DeserializeSeed<'a> for Walk<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.branch.ends.is_empty() {
            return deserializer.deserialize_any(self);
        }
        let value = Json(<&RawValue>::deserialize(deserializer)?.get());
        self.branch.ends.iter().for_each(|&path| self.found[path] = value);
        Ok(())
    }
}

macro_rules! pass_over {
    ($($visit:ident($($scalar:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $scalar)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'a> Visitor<'a> for Walk<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(Text(key)) = map.next_key()? {
            match self.branch.branches.iter().find(|branch| branch.key == key) {
                Some(branch) => map.next_value_seed(Walk { branch, found: self.found })?,
                None => map.next_value().map(|IgnoredAny| ())?,
            }
        }
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'a>>(self, seq: S) -> Result<(), S::Error> {
        IgnoredAny.visit_seq(seq).map(drop)
    }

    pass_over!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );
}

/// A string, borrowed unless it has escapes.
#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Entries<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((Text(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, Json(value.get())));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Json<'_> {
        Json::parse(text.as_bytes()).unwrap()
    }

    #[test]
    fn a_value_of_the_wrong_type_costs_only_itself() {
        for odd in [
            "[1, {\"n\": 2}]",
            "\"text\"",
            "null",
            "true",
            "-1",
            "2.5",
            "{\"n\": {}}",
            "{\"n\": 1e999}",
        ] {
            let text = format!(r#"{{"a": {{"n": 1}}, "b": {odd}, "c": {{"n": "3", "on": true}}}}"#);
            let found = Picker::new(["a.n", "b.n", "c.n", "c.on", "d.n"]).pick(json(&text));
            let numbers: Vec<_> = found.into_iter().map(Json::number).collect();
            assert_eq!(numbers, [Some(1.0), None, Some(3.0), Some(1.0), None], "{odd}");
        }
    }

    #[test]
    fn escapes_are_undone_in_keys_and_strings() {
        let entries = json(r#" {"a\"b": "c\nd", "e": 7} "#).entries();
        let texts: Vec<_> =
            entries.iter().map(|(key, value)| format!("{key}={}", value.text().unwrap())).collect();
        assert_eq!(texts, ["a\"b=c\nd", "e=7"]);
    }

    #[test]
    fn a_repeated_key_counts_once() {
        let entries = json(r#"{"a": 1, "b": 2, "\u0061": 3}"#).entries();
        assert_eq!(entries.iter().map(|(key, _)| key.as_ref()).collect::<String>(), "ab");
    }

    #[test]
    fn half_a_reply_is_refused_and_endless_nesting_is_passed_over() {
        assert!(Json::parse(br#"{"status": "green", "number_of"#).is_err());
        let deep = format!(r#"{{"a": {}{}, "b": 1}}"#, "[".repeat(100_000), "]".repeat(100_000));
        let found = Picker::new(["a.n", "b"]).pick(json(&deep));
        assert!(found[0].is_absent());
        assert_eq!(found[1].number(), Some(1.0));
    }
}
