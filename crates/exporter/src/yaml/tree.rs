//! A YAML document with the line of each value.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Error, Spanned, UserMessageFormatter, budget::BudgetBreach};

const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 200_000;
const MAX_VALUES_FROM_ALIASES: usize = 30_000;
const MAX_TEXT_BYTES: usize = 16 << 20;

#[derive(Clone, Debug)]
pub(super) enum Tree {
    Scalar(Value),
    List(Vec<Branch>),
    Map(Vec<Branch>),
}

#[derive(Clone, Debug)]
pub(super) struct Branch {
    /// The key, or the position as written, such as `[2]`.
    pub(super) name: String,
    /// Which of several joined texts it is from.
    pub(super) document: usize,
    pub(super) line: u64,
    pub(super) tree: Tree,
    /// Which stand-in this is, if it is not the user's own value.
    pub(super) stand_in: Option<usize>,
}

/// The document, or the line and cause of its first syntax error.
pub(super) fn parse(text: &str) -> Result<Branch, (u64, String)> {
    let budget = serde_saphyr::budget! {
        max_depth: MAX_DEPTH, max_nodes: MAX_VALUES, max_total_scalar_bytes: MAX_TEXT_BYTES,
        enforce_alias_anchor_ratio: false, max_buffered_comment_events: MAX_VALUES,
    };
    let alias_limits =
        serde_saphyr::alias_limits! { max_total_replayed_events: MAX_VALUES_FROM_ALIASES };
    // Snippets would quote neighbouring lines, which may hold a password.
    let options = serde_saphyr::options! {
        budget: budget, alias_limits: alias_limits, strict_booleans: true, with_snippet: false,
    };
    let tree = match serde_saphyr::from_str_with_options::<Option<Tree>>(text, options) {
        Ok(None) => Tree::Map(Vec::new()),
        Ok(Some(tree @ Tree::Map(_))) => tree,
        Ok(Some(_)) => {
            return Err((1, "expected keys with values, such as `name: value`".to_owned()));
        }
        Err(error) => {
            let line = error.location().map_or(1, |location| location.line());
            if let Some(at) = text.lines().take(line as usize).position(has_false_space) {
                return Err((
                    at as u64 + 1,
                    "a no-break space stands where a plain space belongs".to_owned(),
                ));
            }
            let message = passed_limit(&error);
            return Err((
                line,
                message.unwrap_or_else(|| error.render_with_formatter(&UserMessageFormatter)),
            ));
        }
    };
    Ok(Branch { name: String::new(), document: 0, line: 1, tree, stand_in: None })
}

/// Text that was copied from a web page may have one. It cannot be seen, and the parser stumbles
/// only further on.
fn has_false_space(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '-']);
    line.starts_with('\u{a0}')
        || line.split_once(':').is_some_and(|(_, value)| value.starts_with('\u{a0}'))
}

/// The limit in words, where the parser's own message would name its internals.
fn passed_limit(error: &Error) -> Option<String> {
    let too_deep = || format!("nested deeper than the limit of {MAX_DEPTH} levels");
    Some(match error {
        Error::AliasError { error, .. } => return passed_limit(error),
        Error::AliasReplayLimitExceeded { .. } => {
            format!("aliases stand for more than the limit of {MAX_VALUES_FROM_ALIASES} values")
        }
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => too_deep(),
        Error::Budget { breach: BudgetBreach::Nodes { .. }, .. } => {
            format!("more than the limit of {MAX_VALUES} keys and values")
        }
        Error::Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => {
            format!("aliases stand for more text than the limit of {} MiB", MAX_TEXT_BYTES >> 20)
        }
        // The scanner reads ahead within brackets, and so meets a limit of its own first.
        _ if error.to_string().contains("recursion limit") => too_deep(),
        _ => return None,
    })
}

impl Tree {
    pub(super) fn to_json(&self) -> Value {
        match self {
            Self::Scalar(value) => value.clone(),
            Self::List(items) => items.iter().map(|item| item.tree.to_json()).collect(),
            Self::Map(entries) => {
                entries.iter().map(|entry| (entry.name.clone(), entry.tree.to_json())).collect()
            }
        }
    }

    pub(super) fn branches(&mut self) -> Option<&mut Vec<Branch>> {
        match self {
            Self::Scalar(_) => None,
            Self::List(branches) | Self::Map(branches) => Some(branches),
        }
    }

    /// Where a key, or a list's present position, is among the branches.
    pub(super) fn position(&self, step: &str) -> Option<usize> {
        match self {
            Self::Scalar(_) => None,
            Self::List(items) => step.parse().ok().filter(|at| *at < items.len()),
            Self::Map(entries) => entries.iter().position(|entry| entry.name == step),
        }
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

struct TreeVisitor;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Tree, E> {
            Ok(Tree::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Ok(Tree::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Tree, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element::<Spanned<Tree>>()? {
            let name = format!("[{}]", items.len());
            items.push(Branch {
                name,
                document: 0,
                line: item.referenced.line(),
                tree: item.value,
                stand_in: None,
            });
        }
        Ok(Tree::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Tree, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, tree)) = map.next_entry::<Spanned<String>, Tree>()? {
            // A key with nothing after it, such as a section whose entries are commented out,
            // counts as absent.
            if !matches!(tree, Tree::Scalar(Value::Null)) {
                entries.push(Branch {
                    name: key.value,
                    document: 0,
                    line: key.referenced.line(),
                    tree,
                    stand_in: None,
                });
            }
        }
        Ok(Tree::Map(entries))
    }
}
