//! The configuration's JSON Schema, read as a tree of keys.

use serde_json::Value;

/// A key of the configuration, or the whole of it.
pub(super) struct Key {
    pub(super) name: String,
    /// From the top, as in `rollouts[].drain`. It ends in `[]` if the key takes a list.
    pub(super) path: String,
    about: String,
    pub(super) required: bool,
    /// Unless it is nothing, an empty list or a map.
    default: Option<String>,
    pub(super) takes: Takes,
}

/// What a key takes or, if it is a list, what each element is.
#[derive(Default)]
pub(super) struct Takes {
    /// The name of the schema's definition, or else a word such as `text`.
    pub(super) name: String,
    /// The definition's description.
    pub(super) about: String,
    pub(super) keys: Vec<Key>,
    /// The words to choose from, with their meanings.
    pub(super) choices: Vec<(String, String)>,
}

impl Key {
    pub(super) fn top(schema: &Value) -> Self {
        Self::read(schema, "", "", schema, false)
    }

    pub(super) fn is_list(&self) -> bool {
        self.path.ends_with("[]")
    }

    /// Its description, and the default that the schema or an ending such as "Default: 3." gives.
    pub(super) fn about_and_default(&self) -> (&str, Option<&str>) {
        match self.about.rsplit_once(" Default: ").filter(|(_, value)| !value.contains(' ')) {
            Some((about, value)) => (about, Some(value.trim_end_matches('.').trim_matches('`'))),
            None => (&self.about, self.default.as_deref()),
        }
    }

    /// This key and all within it, each before those that it holds.
    pub(super) fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.takes.keys.iter().flat_map(Self::all)).collect()
    }

    fn read(top: &Value, parent: &str, name: &str, schema: &Value, required: bool) -> Self {
        let (value, list) = schema.get("items").map_or((schema, ""), |element| (element, "[]"));
        let path = format!("{parent}{}{name}{list}", if parent.is_empty() { "" } else { "." });
        let default = match &schema["default"] {
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned()),
            Value::Bool(on) => Some(on.to_string()),
            Value::Array(list) if !list.is_empty() => Some(schema["default"].to_string()),
            _ => None,
        };
        Self {
            takes: Takes::read(top, &path, value),
            name: name.into(),
            path,
            about: about(schema),
            required,
            default,
        }
    }
}

impl Takes {
    fn read(top: &Value, path: &str, schema: &Value) -> Self {
        if let Some(name) = schema["$ref"].as_str().and_then(|place| place.strip_prefix("#/$defs/"))
        {
            let definition = &top["$defs"][name];
            let takes = Self::read(top, path, definition);
            let is_plain = definition["type"] == "integer" || definition["type"] == "number";
            return if is_plain {
                takes
            } else {
                Self { name: name.into(), about: about(definition), ..takes }
            };
        }
        let either = items(&schema["anyOf"])
            .chain(items(&schema["oneOf"]))
            .filter(|one| one["type"] != "null");
        let mut either: Vec<_> = either.map(|one| Self::read(top, path, one)).collect();
        if either.len() == 1 {
            return either.remove(0);
        }
        let words = items(&schema["enum"]).chain(schema.get("const")).filter_map(Value::as_str);
        let key = |(name, key): (&String, &Value)| {
            Key::read(
                top,
                path,
                name,
                key,
                items(&schema["required"]).any(|required| required == name),
            )
        };
        let mut takes = Self {
            name: word(&schema["type"]).into(),
            about: String::new(),
            keys: schema["properties"].as_object().into_iter().flatten().map(key).collect(),
            choices: words.map(|word| (word.to_owned(), about(schema))).collect(),
        };
        for (one, schema) in
            either.into_iter().zip(items(&schema["anyOf"]).chain(items(&schema["oneOf"])))
        {
            takes.choices.extend(one.choices);
            // A variant's description is that of its one key, which is no more required than the
            // others.
            let of_variant = |key: Key| {
                let about = if key.about.is_empty() { about(schema) } else { key.about };
                Key { about, required: false, ..key }
            };
            takes.keys.extend(one.keys.into_iter().map(of_variant));
        }
        takes
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn about(schema: &Value) -> String {
    schema["description"]
        .as_str()
        .unwrap_or_default()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn word(types: &Value) -> &'static str {
    match types.as_str().or(types[0].as_str()) {
        Some("string") => "text",
        Some("integer") => "integer",
        Some("number") => "number",
        Some("boolean") => "boolean",
        _ => "map",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn follows_references_through_lists_options_and_variants() {
        let variant = |key: &str| {
            json!({
                "description": "A way.", "properties": {key: {}}, "required": [key],
            })
        };
        let top = Key::top(&json!({
            "properties": {"rules": {"type": "array", "items": {"$ref": "#/$defs/Rule"}}},
            "$defs": {
                "Rule": {
                    "required": ["way"],
                    "properties": {
                        "share": {"type": ["number", "null"], "default": 60.0},
                        "way": {
                            "anyOf": [
                                {"oneOf": [variant("log"), variant("scrape")]}, {"type": "null"},
                            ],
                        },
                    },
                },
            },
        }));
        let keys = top.all();
        let seen: Vec<_> = keys[2..]
            .iter()
            .map(|key| (&*key.path, key.required, key.default.as_deref()))
            .collect();
        let way = [
            ("rules[].way", true, None),
            ("rules[].way.log", false, None),
            ("rules[].way.scrape", false, None),
        ];
        assert_eq!(seen, [&[("rules[].share", false, Some("60"))], &way[..]].concat());
        assert_eq!(keys[5].about, "A way.");
    }
}
