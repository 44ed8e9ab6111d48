//! Whether a published fact still holds, although the code spells it differently.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static ALIAS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"pub type (\w+)(?:<.*?>)? = (\w+)(?:<.*?>)?;"));
static TYPE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[A-Z]\w*"));
static PARAMETER_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\(|, )\w+: "));
/// Rustdoc moves the bound of a re-exported function into a `where` clause.
static INLINE_BOUND: LazyLock<Regex> = LazyLock::new(|| pattern(r"(fn \w+)<(\w+): (.*?)>(\(.*)"));

/// Recorded without a value, since a release knew them only in order to refuse them.
const ONCE_REFUSED: &[&str] = &["--aws.region", "--aws.role-arn", "--web.config.file"];

/// Types by their old names.
pub(super) struct Aliases(BTreeMap<String, String>);

impl Aliases {
    pub(super) fn in_text(snapshots: &str) -> Self {
        let pairs = ALIAS.captures_iter(snapshots).map(|it| (it[1].to_owned(), it[2].to_owned()));
        Self(pairs.collect())
    }

    /// A fact without what no caller depends on: which name a type goes by, what parameters are
    /// called, and where a string's lines were broken.
    fn canonical(&self, subject: &str, fact: &str) -> (String, String) {
        let own_name = subject.rsplit("::").next().unwrap_or(subject);
        let with_new_names = |text: &str| {
            let new_name = |found: &Captures| {
                let name = if &found[0] == "Self" { own_name } else { &found[0] };
                self.0.get(name).map_or(name, String::as_str).to_owned()
            };
            TYPE_NAME.replace_all(text, new_name).into_owned()
        };
        let mut fact = with_new_names(fact).replace("\\ ", "");
        if fact.starts_with("pub ") && fact.contains(" fn ") || fact.starts_with("fn ") {
            fact = PARAMETER_NAME.replace_all(&fact, "$1").into_owned();
            fact = INLINE_BOUND.replace(&fact, "$1<$2>$4 where $2: $3").into_owned();
        }
        (with_new_names(subject), fact)
    }
}

/// The facts of the present code.
pub(super) struct Promises<'a> {
    facts: BTreeSet<(String, String)>,
    aliases: &'a Aliases,
}

impl<'a> Promises<'a> {
    pub(super) fn new(facts: &BTreeSet<(String, String)>, aliases: &'a Aliases) -> Self {
        let facts = facts.iter().map(|(subject, fact)| aliases.canonical(subject, fact)).collect();
        Self { facts, aliases }
    }

    pub(super) fn keep(&self, subject: &str, fact: &str) -> bool {
        let (subject, published) = self.aliases.canonical(subject, fact);
        let mut present = self.facts.iter().filter(|(it, _)| *it == subject);
        let is_now_supported = |now: &str| {
            ONCE_REFUSED.contains(&fact) && now.split(' ').next() == Some(published.as_str())
        };
        present.any(|(_, now)| {
            *now == published || requires_less(now, &published) || is_now_supported(now)
        })
    }
}

fn requires_less(now: &str, published: &str) -> bool {
    let both = |prefix| now.strip_prefix(prefix).zip(published.strip_prefix(prefix));
    if let Some((now, published)) = both("requires ") {
        return keys(now).is_subset(&keys(published));
    }
    both("usage: ").is_some_and(|(now, published)| {
        let (now_words, now_flags) = split_usage(now);
        let (published_words, published_flags) = split_usage(published);
        let accepts = |(now, old): (&&str, &&str)| now == old || *now == format!("[{old}]");
        now_flags.is_subset(&published_flags)
            && now_words.len() == published_words.len()
            && now_words.iter().zip(&published_words).all(accepts)
    })
}

fn keys(list: &str) -> BTreeSet<&str> {
    list.split(['[', ']', ',', ' ']).filter(|key| !key.is_empty()).collect()
}

/// The command with its positional arguments, and the flags that it requires.
fn split_usage(usage: &str) -> (Vec<&str>, BTreeSet<&str>) {
    let mut parts = usage.split(" --");
    (parts.next().unwrap_or_default().split(' ').collect(), parts.collect())
}
