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
        let block = |(subject, facts): (String, BTreeSet<String>)| {
            facts
                .into_iter()
                .fold(format!("\n{subject}\n"), |block, fact| format!("{block}    {fact}\n"))
        };
        (
            format!("api/{name}.txt"),
            HEADER.to_owned() + &self.0.into_iter().map(block).collect::<String>(),
        )
    }
}

fn facts(text: &str) -> BTreeSet<String> {
    let mut subject = "";
    let mut facts = BTreeSet::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
        match (line.starts_with(' '), line.trim().strip_prefix(LIST)) {
            (true, Some(list)) => {
                facts.extend(list.split(' ').map(|word| format!("{subject}: {LIST}{word}")))
            }
            (true, None) => facts.extend([format!("{subject}: {}", line.trim())]),
            (false, _) => {
                subject = line;
                facts.insert(subject.to_owned());
            }
        }
    }
    facts
}

fn lost(published: &str, now: &str) -> Vec<String> {
    facts(published).difference(&facts(now)).cloned().collect()
}

/// The checked-in facts that these snapshots lack.
pub(super) fn broken(snapshots: &[File]) -> Result<Vec<String>> {
    let mut broken = Vec::new();
    for (path, now) in snapshots {
        match fs::read_to_string(root().join(path)) {
            Ok(published) => broken
                .extend(lost(&published, now).into_iter().map(|fact| format!("{path}: {fact}"))),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => bail!("{path}: {error}"),
        }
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
}
