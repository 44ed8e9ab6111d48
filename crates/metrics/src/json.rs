//! A view of a reply that builds no tree and is never surprised: a value of the wrong type is a
//! value that is absent.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::Deserialize;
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
        path.split_terminator('.').fold(self, |object, wanted| {
            let mut found = Json::ABSENT;
            Cursor::new(object).members(|cursor, key| {
                let value = cursor.value();
                if key == wanted {
                    found = value;
                }
            });
            found
        })
    }

    /// The members of an object, in their order. A repeated key counts once, since Prometheus
    /// refuses a series twice.
    pub fn entries(self) -> Vec<(Cow<'a, str>, Json<'a>)> {
        let mut entries = Vec::new();
        Cursor::new(self).members(|cursor, key| entries.push((key, cursor.value())));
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
        self.root.pick(&mut Cursor::new(value), &mut found);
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

    fn pick<'a>(&self, cursor: &mut Cursor<'a>, found: &mut [Json<'a>]) {
        if !self.ends.is_empty() {
            let value = cursor.value();
            return self.ends.iter().for_each(|&path| found[path] = value);
        }
        cursor.members(|cursor, key| match self.branches.iter().find(|it| it.key == key) {
            Some(branch) => branch.pick(cursor, found),
            None => {
                cursor.value();
            }
        });
    }
}

/// A place in JSON that serde_json has already checked. Moving through it with no further checks is
/// several times as fast as parsing it again.
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    fn new(value: Json<'a>) -> Self {
        Self { text: value.0, at: 0 }
    }

    /// Moves to the next key, value or bracket, and gives its first byte.
    fn peek(&mut self) -> u8 {
        loop {
            match self.text.as_bytes()[self.at] {
                b' ' | b'\t' | b'\n' | b'\r' | b',' | b':' => self.at += 1,
                byte => return byte,
            }
        }
    }

    /// Moves past a string, and says whether it has escapes.
    fn skip_string(&mut self) -> bool {
        let bytes = self.text.as_bytes();
        let mut has_escapes = false;
        loop {
            let mut rest = bytes[self.at + 1..].iter();
            self.at += rest.position(|it| matches!(it, b'"' | b'\\')).expect("a string ends") + 2;
            if bytes[self.at - 1] == b'"' {
                return has_escapes;
            }
            has_escapes = true;
        }
    }

    fn value(&mut self) -> Json<'a> {
        self.peek();
        let start = self.at;
        let mut depth = 0_usize;
        loop {
            match self.peek() {
                b'"' => {
                    self.skip_string();
                }
                b'{' | b'[' => {
                    self.at += 1;
                    depth += 1;
                }
                b'}' | b']' => {
                    self.at += 1;
                    depth -= 1;
                }
                _ => {
                    let rest = self.text.as_bytes()[self.at..].iter();
                    self.at +=
                        rest.take_while(|it| !matches!(it, 0..=b' ' | b',' | b'}' | b']')).count();
                }
            }
            if depth == 0 {
                return Json(&self.text[start..self.at]);
            }
        }
    }

    /// Moves past a value. If it is an object, `take` is given each key and must move past its
    /// value.
    fn members(&mut self, mut take: impl FnMut(&mut Self, Cow<'a, str>)) {
        if self.peek() != b'{' {
            self.value();
            return;
        }
        self.at += 1;
        while self.peek() != b'}' {
            let start = self.at;
            let key = if self.skip_string() {
                Json(&self.text[start..self.at]).string().unwrap_or_default()
            } else {
                self.text[start + 1..self.at - 1].into()
            };
            take(self, key);
        }
        self.at += 1;
    }
}

/// A string, borrowed unless it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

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
    fn members_are_those_that_serde_json_finds() {
        use serde_json::{Value, json};
        fn text(random: &mut fastrand::Rng) -> String {
            let awkward = ['"', '\\', '{', ']', ',', ':', ' ', '\n', 'ş', 'a'];
            (0..random.usize(..4)).map(|_| random.choice(awkward).unwrap()).collect()
        }
        fn value(random: &mut fastrand::Rng, depth: u8) -> Value {
            let size = 0..random.usize(..4);
            match random.u8(..if depth == 0 { 4 } else { 8 }) {
                0 => json!(random.choice([None, Some(true), Some(false)])),
                1 => json!(random.i64(..)),
                2 => json!(f64::from(random.i8(..)) / 4.0),
                3 => json!(text(random)),
                4 => size.map(|_| value(random, depth - 1)).collect(),
                _ => size.map(|_| (text(random), value(random, depth - 1))).collect(),
            }
        }
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let whole = value(&mut random, 3);
            for text in [format!("{whole}"), format!(" {whole:#}\r\n")] {
                let members = json(&text).entries().into_iter();
                let found = members.map(|(key, it)| (key.into_owned(), it.read().unwrap()));
                let expected = whole.as_object().cloned().unwrap_or_default();
                assert_eq!(serde_json::Map::from_iter(found), expected, "{text}");
            }
        }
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
