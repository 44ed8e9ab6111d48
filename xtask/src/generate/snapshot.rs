//! The snapshots in `api/`: what has been published, as facts that may be added to but not taken
//! back.
//!
//! A snapshot has subjects, each with its facts indented below it. A fact that starts with `has` is
//! a list of facts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::process::Command;

use anyhow::{Result, bail};
use regex::Regex;

use super::File;
use super::product::Product;
use super::promises::{Aliases, Promises};
use super::schema::Key;
use crate::harness::Run;
use crate::workspace::root;

const HEADER: &str = "# What is published. `cargo xtask generate` adds to it; only \
                      --allow-breaking takes anything away.\n";
const LIST: &str = "has ";

/// Facts by their subjects.
#[derive(Default)]
pub(super) struct Snapshot(BTreeMap<String, BTreeSet<String>>);

impl Snapshot {
    pub(super) fn add(&mut self, subject: &str, facts: impl IntoIterator<Item = String>) {
        self.0.entry(subject.to_owned()).or_default().extend(facts);
    }

    /// Adds words, none with a space in it, as one line.
    pub(super) fn add_list(&mut self, subject: &str, words: BTreeSet<String>) {
        self.add(
            subject,
            (!words.is_empty()).then(|| format!("{LIST}{}", Vec::from_iter(words).join(" "))),
        );
    }

    pub(super) fn file(self, name: &str) -> File {
        (format!("api/{name}.txt"), self.text())
    }

    fn text(self) -> String {
        let block = |(subject, facts): (String, BTreeSet<String>)| {
            facts
                .into_iter()
                .fold(format!("\n{subject}\n"), |block, fact| format!("{block}    {fact}\n"))
        };
        HEADER.to_owned() + &self.0.into_iter().map(block).collect::<String>()
    }

    fn parse(text: &str) -> Self {
        let mut snapshot = Self::default();
        let mut subject = "";
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
            if line.starts_with(' ') {
                snapshot.add(subject, [line.trim().to_owned()]);
            } else {
                subject = line;
                snapshot.add(subject, []);
            }
        }
        snapshot
    }

    /// Each subject with each of its facts, and with the empty one.
    fn facts(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.iter().flat_map(|(subject, lines)| {
            let facts = lines.iter().flat_map(|line| match line.strip_prefix(LIST) {
                Some(list) => list.split(' ').map(|word| format!("{LIST}{word}")).collect(),
                None => vec![line.clone()],
            });
            facts.chain([String::new()]).map(|fact| (subject.as_str(), fact))
        })
    }

    /// Adds what was published and holds in another spelling, and returns what does not hold.
    fn carry_over(&mut self, published: &Self, aliases: &Aliases) -> Vec<String> {
        let literal: BTreeSet<_> = self.facts().map(|(it, fact)| (it.to_owned(), fact)).collect();
        let present = Promises::new(&literal, aliases);
        let mut lost = Vec::new();
        let mut traits: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for (subject, fact) in published.facts() {
            if literal.contains(&(subject.to_owned(), fact.clone())) {
                continue;
            }
            match (present.keep(subject, &fact), fact.strip_prefix(LIST)) {
                (false, _) => lost.push(format!("{subject}: {fact}")),
                (true, Some(word)) => _ = traits.entry(subject).or_default().insert(word.into()),
                (true, None) => self.add(subject, Some(fact).filter(|it| !it.is_empty())),
            }
        }
        traits.into_iter().for_each(|(subject, words)| self.add_list(subject, words));
        lost
    }
}

/// Makes each snapshot also hold the checked-in facts that are still true of it, and returns those
/// that are not.
pub(super) fn compare_with_published(snapshots: &mut [File]) -> Result<Vec<String>> {
    let everything: String = snapshots.iter().map(|(_, text)| text.as_str()).collect();
    let mut broken = Vec::new();
    for (path, text) in snapshots {
        let published = match fs::read_to_string(root().join(&path)) {
            Ok(published) => Snapshot::parse(&published),
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => bail!("{path}: {error}"),
        };
        let mut now = Snapshot::parse(text);
        // A crate's own aliases come last, and so win over another crate's of the same name.
        let lost = now.carry_over(&published, &Aliases::in_text(&format!("{everything}{text}")));
        broken.extend(lost.into_iter().map(|fact| format!("{path}: {fact}")));
        *text = now.text();
    }
    Ok(broken)
}

/// The commands, flags, configuration keys, metrics and routes.
pub(super) fn of_binary(product: &Product) -> Result<Vec<File>> {
    let mut snapshot = Snapshot::default();
    for command in &product.commands {
        // A new required argument changes the usage.
        snapshot.add(&command.name, [format!("usage: {}", command.usage())]);
        for argument in &command.arguments {
            let name = argument.name();
            let subject = if argument.global { "leadsman" } else { &command.name };
            snapshot.add(subject, argument.flags.iter().map(|flag| argument.spelt(Some(flag))));
            snapshot.add(
                subject,
                argument.choices.iter().map(|choice| format!("{name} takes {choice}")),
            );
            snapshot.add(
                subject,
                argument.default.iter().map(|value| format!("{name} defaults to {value}")),
            );
        }
    }
    for section in
        Key::top(&product.schema).all().into_iter().filter(|key| !key.takes.keys.is_empty())
    {
        let subject = format!("configuration {}", section.path);
        let subject = subject.trim();
        let keys = &section.takes.keys;
        let required: Vec<_> =
            keys.iter().filter(|key| key.required).map(|key| key.name.as_str()).collect();
        snapshot.add(subject, [format!("requires [{}]", required.join(", "))]);
        for key in keys {
            let name = &key.name;
            let list = if key.is_list() { "[]" } else { "" };
            let default =
                key.about_and_default().1.map(|value| format!("{name} defaults to {value}"));
            snapshot.add(subject, [format!("{name}{list}")].into_iter().chain(default));
            snapshot.add(
                subject,
                key.takes.choices.iter().map(|(choice, _)| format!("{name} takes {choice}")),
            );
        }
    }
    for metric in product.metrics.iter().chain(&product.cluster_metrics) {
        let labels = if metric.labels.is_empty() {
            String::new()
        } else {
            format!("{{{}}}", metric.labels.join(","))
        };
        snapshot.add("metrics", [format!("{}{labels} {}", metric.name, metric.kind)]);
    }
    snapshot.add("routes", routes()?);
    Ok(vec![snapshot.file("binary")])
}

/// From the source, since a router cannot list its paths. That of the metrics is a flag's default.
fn routes() -> Result<Vec<String>> {
    let route = Regex::new(r#"\.route\(\s*"(/[^"]*)""#)?;
    let files = Command::new("git")
        .args(["ls-files", "crates/exporter/src/*.rs"])
        .current_dir(root())
        .text()?;
    let mut routes = Vec::new();
    for file in files.lines().filter(|file| !file.ends_with("/tests.rs")) {
        let text = fs::read_to_string(root().join(file)).unwrap_or_default();
        let outside_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
        routes.extend(route.captures_iter(outside_tests).map(|found| found[1].to_owned()));
    }
    Ok(routes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(facts: &[&str], traits: &[&str]) -> String {
        let mut snapshot = Snapshot::default();
        snapshot.add("Plan", facts.iter().map(|&fact| fact.to_owned()));
        snapshot.add_list("Plan", traits.iter().map(|&name| name.to_owned()).collect());
        snapshot.file("any").1
    }

    fn lost(published: &str, now: &str) -> Vec<String> {
        Snapshot::parse(now).carry_over(&Snapshot::parse(published), &Aliases::in_text(now))
    }

    #[test]
    fn an_addition_loses_nothing_and_a_removal_or_change_is_named() {
        let published = text(&["fn steps() -> u32"], &["Clone", "Send"]);
        assert!(
            lost(
                &published,
                &text(&["fn steps() -> u32", "fn waits()"], &["Clone", "Debug", "Send"])
            )
            .is_empty()
        );
        let changed = text(&["fn steps() -> u64"], &["Clone"]);
        assert_eq!(lost(&published, &changed), ["Plan: fn steps() -> u32", "Plan: has Send"]);
        assert_eq!(lost(&published, &published.replace("Plan", "Other")).len(), 4);
    }

    #[test]
    fn a_renamed_type_keeps_its_facts_only_through_an_alias() {
        let published = text(&["fn with(plan: Plan) -> Self"], &["Clone"]);
        let renamed = published.replace("Plan", "Outcome").replace("plan", "outcome");
        assert_eq!(lost(&published, &renamed).len(), 3);

        let aliased = format!("{renamed}\nPlan\n    pub type Plan = Outcome;\n");
        let mut now = Snapshot::parse(&aliased);
        let aliases = Aliases::in_text(&aliased);
        assert_eq!(now.carry_over(&Snapshot::parse(&published), &aliases), [""; 0]);
        assert!(now.text().contains("fn with(plan: Plan) -> Self"));
        assert_eq!(lost(&published, &aliased.replace("Clone", "Copy")), ["Plan: has Clone"]);
    }

    #[test]
    fn less_may_be_required_but_not_more() {
        let is_kept =
            |old: &str, new: &str| lost(&text(&[old], &[]), &text(&[new], &[])).is_empty();
        let cases = [
            ("usage: a NAME --config FILE", "usage: a NAME"),
            ("usage: a NAME", "usage: a [NAME]"),
            ("requires [from, to]", "requires [to]"),
        ];
        for (strict, lenient) in cases {
            assert!(is_kept(strict, lenient) && !is_kept(lenient, strict), "{strict}");
        }
        assert!(!is_kept("usage: a NAME", "usage: a"));
    }
}
