use std::{collections::BTreeMap, fmt, str::FromStr};

use crate::{InvalidValue, text::written_as_text};

/// The labels of a Kubernetes object.
pub type Labels = BTreeMap<String, String>;

/// A label selector as `kubectl` takes it: `app=web,tier!=db,zone in (a,b),!spot`. The empty one
/// matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector {
    text: String,
    requirements: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Requirement {
    key: String,
    /// `None` asks only whether the key is there.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Selector {
    /// Whether an object with these labels is selected.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.requirements.iter().all(|Requirement { key, values, negated }| {
            labels
                .get(key)
                .is_some_and(|value| values.as_ref().is_none_or(|values| values.contains(value)))
                != *negated
        })
    }

    /// The keys that it looks at.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.requirements.iter().map(|requirement| requirement.key.as_str())
    }

    /// The selector as written, which the API server takes too.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl Requirement {
    fn parse(term: &str) -> Option<Self> {
        let term = term.trim();
        let (key, values, negated) = if let Some((head, list)) = term.split_once('(') {
            let (key, operator) = head.trim_end().rsplit_once(' ')?;
            let negated =
                (operator == "notin" || operator == "in").then_some(operator == "notin")?;
            (key, Some(list.strip_suffix(')')?.split(',').collect()), negated)
        } else if let Some((key, value)) = term.split_once("!=") {
            (key, Some(vec![value]), true)
        } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
            (key, Some(vec![value]), false)
        } else {
            (term.strip_prefix('!').unwrap_or(term), None, term.starts_with('!'))
        };
        let key = key.trim().to_owned();
        let values: Option<Vec<String>> =
            values.map(|all| all.iter().map(|value| value.trim().to_owned()).collect());
        let plain =
            |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let valid = key.splitn(2, '/').all(|part| !part.is_empty() && plain(part))
            && values.iter().flatten().all(|value| plain(value));
        valid.then_some(Self { key, values, negated })
    }
}

impl FromStr for Selector {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_list = false;
        let terms = text.split(|c: char| {
            in_list = c == '(' || (in_list && c != ')');
            c == ',' && !in_list
        });
        let requirements = terms.map(Requirement::parse).collect::<Option<_>>();
        let invalid =
            || InvalidValue::new(text, "a label selector such as app=web, zone in (a,b) or !spot");
        // Kubernetes gets the text as it stands, and knows no other white space.
        if text.trim().contains(|c: char| c.is_whitespace() && !" \t\r\n".contains(c)) {
            return Err(invalid());
        }
        Ok(Self { text: text.trim().to_owned(), requirements: requirements.ok_or_else(invalid)? })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

written_as_text!(Selector, "a label selector such as app=web");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_kubectl_does() {
        let labels =
            Labels::from([("app".into(), "web".into()), ("k8s.io/zone".into(), "a".into())]);
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in [
            "",
            "app",
            "app==web",
            "!spot",
            "spot!=x",
            "k8s.io/zone in (a, b), app = web",
            "spot notin (x)",
        ] {
            assert!(matches(text), "{text}");
        }
        for text in ["!app", "app=db", "app!=web", "spot=", "app notin (web,db)", "app,spot"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_no_selector() {
        for text in [
            "app: web",
            "a,,b",
            "a in (b",
            "a near (b)",
            "=x",
            "a=b=c",
            "!a=b",
            "a\u{c},b",
            "a,\u{a0}b",
        ] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
