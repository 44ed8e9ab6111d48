//! What a node runs with, against what its files would give it now.

use std::collections::{BTreeMap, BTreeSet};

use super::listed;
use super::node::Node;
use crate::argument::{Argument, Setting, Word};
use crate::finding::Fault;
use crate::flags::{Flags, Value};
use crate::{Code, Finding, Origin, Product, Setup, TooLarge};

/// What start scripts and packages add around the launcher's list.
#[rustfmt::skip]
const FROM_THE_SCRIPT: [&str; 14] = [
    "-Xshare:", "-Dopensearch.path.", "-Dopensearch.distribution.", "-Dopensearch.bundled_jdk",
    "-Dopensearch.cgroups.", "-Dorg.bouncycastle.fips.", "-Djava.security.properties", "-Des.path.",
    "-Des.distribution.", "-Des.bundled_jdk", "-Des.cgroups.", "--module-path", "-Djdk.module.main",
    "-Djava.class.path",
];

/// What Elasticsearch's launcher adds in some releases and packages.
#[rustfmt::skip]
const FROM_ELASTICSEARCH: [&str; 17] = [
    "--add-", "--enable-native-access", "--illegal-native-access", "--patch-module", "-Des.",
    "-Djdk.", "-Dio.netty.", "-Dorg.apache.lucene.", "-Djava.library.path", "-Djna.",
    "-Djava.security.manager", "-XX:ReplayDataFile", "-XX:ActiveProcessorCount",
    "-XX:+EnableDynamicAgentLoading", "-XX:+ShowCodeDetails", "-XX:+UnlockDiagnostic",
    "-XX:G1NumCollectionsKeepPinned",
];

/// `java` keeps these from the JVM, which so cannot report them.
const UNREPORTED: [&str; 7] =
    ["-server", "-client", "-d64", "-showversion", "-XshowSettings", "-Xdiag", "@"];

pub(super) fn finding(node: &Node, setup: &Setup) -> Result<Option<Finding>, TooLarge> {
    let mut setup = setup.clone();
    setup.launcher.java = node.flags.java;
    setup.launcher.version = node.version.unwrap_or(setup.launcher.version);
    setup.memory = node.memory.or(setup.memory);
    setup.roles.clone_from(&node.roles);
    let resolution = setup.resolve()?;
    let words = resolution.words(setup.launcher.splitting());
    let flags = Flags::read(&words, node.flags.java);
    let wanted = in_force(&words);
    let mut running = in_force(&node.words);
    let placeholders = setup.placeholders().map(|(placeholder, _)| placeholder);
    let approximate = setup.launcher.product == Product::Elasticsearch;

    let mut differences = Vec::new();
    let mut consequences = Vec::new();
    for (setting, word) in &wanted {
        let same = |actual: &Word| match setting {
            Setting::Flag(flag) if flags.value(flag) == node.flags.value(flag) => true,
            _ => fits(&word.text, &actual.text, &placeholders),
        };
        let found = match setting {
            Setting::Other(_) => running
                .iter()
                .find(|(key, actual)| *key == setting || same(actual))
                .map(|(key, _)| *key),
            _ => Some(*setting),
        };
        let difference = match found.and_then(|key| running.remove(&key)) {
            Some(actual) if same(actual) => continue,
            None if starts_with_any(word, &UNREPORTED) => continue,
            Some(actual) if shown(actual) == shown(word) => {
                format!("changes the value of {}", shown(word))
            }
            Some(actual) => format!("changes {} to {}", shown(actual), shown(word)),
            None => format!("adds {}", shown(word)),
        };
        match resolution.options[word.at].origin {
            Origin::System if approximate => {}
            Origin::Ergonomics => consequences.push(difference),
            _ => differences.push(difference),
        }
    }
    let explained = |word: &Word| {
        starts_with_any(word, &FROM_THE_SCRIPT)
            || (approximate && starts_with_any(word, &FROM_ELASTICSEARCH))
    };
    let dropped: BTreeSet<_> =
        running.into_values().filter(|word| !explained(word)).map(shown).collect();
    differences.extend(dropped.into_iter().map(|option| format!("drops {option}")));
    differences.extend(consequences);

    let variable = setup.launcher.product.variable_prefix();
    let message = format!(
        "unless {variable}_JAVA_OPTS accounts for it, a restart with these files {}",
        listed(&differences)
    );
    Ok((!differences.is_empty())
        .then(|| Fault::warning(Code::RestartPending, message).on_node(&node.name)))
}

/// The last word on each setting. An option that adds up is a setting of its own.
fn in_force(words: &[Word]) -> BTreeMap<Setting<'_>, &Word> {
    words
        .iter()
        .map(|word| {
            (Argument::parse(&word.text).setting().unwrap_or(Setting::Other(&word.text)), word)
        })
        .collect()
}

fn starts_with_any(word: &Word, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.text.starts_with(start))
}

/// A placeholder whose value was not given stands for any text.
fn fits(wanted: &str, actual: &str, [first, second]: &[String; 2]) -> bool {
    let mut pieces = wanted.split(first.as_str()).flat_map(|piece| piece.split(second.as_str()));
    let Some(rest) = pieces.next().and_then(|start| actual.strip_prefix(start)) else {
        return false;
    };
    let mut pieces: Vec<_> = pieces.collect();
    let Some(end) = pieces.pop() else { return rest.is_empty() };
    let middle = rest.strip_suffix(end);
    middle
        .and_then(|middle| {
            pieces.iter().try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))
        })
        .is_some()
}

/// An option without any free text, since that may be a secret.
fn shown(word: &Word) -> String {
    let text = word.text.as_str();
    let is_text = |name| {
        matches!(
            Flags::read(std::slice::from_ref(word), u32::MAX).value(name),
            Some(Value::Text(_))
        )
    };
    let end = match Argument::parse(text) {
        Argument::Flag { name, .. } if !is_text(name) => None,
        Argument::Size { .. } => None,
        _ => text.find(['=', ' ']),
    };
    text[..end.unwrap_or(text.len())].chars().take(80).collect()
}
