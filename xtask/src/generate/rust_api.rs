//! The library crates' public API, read from the signatures in rustdoc's pages. Its JSON form needs
//! nightly Rust.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::Value;

use super::File;
use super::snapshot::Snapshot;
use crate::harness::Run;
use crate::workspace::{self, cargo};

/// Traits that the compiler implements and that nobody leans on, or that follow from another.
const INCIDENTAL: &[&str] =
    &["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r#"<li><a href="([^"]+)">([^<]+)</a>"#));
static REEXPORT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"<dt id="reexport[^>]*>(.*?)</dt>"#));
static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?s)<pre class="rust item-decl">(.*?)</pre>"#));
static SIGNATURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?s)<h[34] class="code-header">(.*?)</h[34]>"#));
static PLAIN_IMPL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^impl(?:<'de>)? (\S+) for \w+$"));
static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"<summary.*?</summary>|<a [^>]*class="tooltip".*?</a>|<[^>]*>"#));
static SPACING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\() |,? ?(\))|,( \})|,$"));

/// One for each crate that can be published.
pub(super) fn snapshots() -> Result<Vec<File>> {
    workspace::document()?;
    let metadata = cargo().args(["metadata", "--no-deps", "--format-version=1"]).json()?;
    let docs = Path::new(metadata["target_directory"].as_str().context("no target directory")?)
        .join("doc");
    let packages = metadata["packages"].as_array().into_iter().flatten();
    packages
        .filter(|package| package["publish"].is_null())
        .map(|package| of_crate(package, &docs))
        .collect()
}

fn of_crate(package: &Value, docs: &Path) -> Result<File> {
    let name = package["name"].as_str().context("a package has a name")?;
    let folder = docs.join(name.replace('-', "_"));
    let read = |page: &str| {
        fs::read_to_string(folder.join(page)).with_context(|| format!("{name}: {page}"))
    };
    let mut snapshot = Snapshot::default();
    let features = package["features"].as_object().into_iter().flatten();
    snapshot.add("crate", features.map(|(feature, _)| format!("feature {feature}")));
    snapshot.add(
        "crate",
        REEXPORT.captures_iter(&read("index.html")?).map(|found| one_line(&plain(&found[1]))),
    );
    let all = read("all.html")?;
    let (_, items) = all.split_once("<main").context("rustdoc's list of items has another form")?;
    for (_, [page, item]) in ITEM.captures_iter(items).map(|found| found.extract()) {
        add_item(&mut snapshot, item, &read(page)?).with_context(|| format!("{name}: {page}"))?;
    }
    ensure!(ITEM.is_match(items), "rustdoc lists no item of {name}");
    Ok(snapshot.file(name))
}

fn add_item(snapshot: &mut Snapshot, item: &str, page: &str) -> Result<()> {
    let declaration = plain(&DECLARATION.captures(page).context("no declaration")?[1]);
    snapshot.add(item, parts(&declaration));
    let mut traits = BTreeSet::new();
    let mut is_own = false;
    // The other sections hold what comes from other types and crates.
    let sections = page.split(r#"<h2 id=""#).filter(|section| {
        ["implementations", "trait-implementations", "synthetic-implementations"]
            .iter()
            .any(|id| section.starts_with(id))
    });
    for found in sections.flat_map(|section| SIGNATURE.captures_iter(section)) {
        let signature = one_line(&plain(&found[1]));
        if !signature.starts_with("impl") {
            snapshot.add(item, (is_own || signature.starts_with("type ")).then_some(signature));
            continue;
        }
        let implemented =
            signature.split_once(" for ").and_then(|(start, _)| start.rsplit(' ').next());
        is_own = implemented.is_none();
        if implemented.is_some_and(|name| !name.starts_with('!') && !INCIDENTAL.contains(&name)) {
            match PLAIN_IMPL.captures(&signature) {
                Some(found) => traits.extend([found[1].to_owned()]),
                None => snapshot.add(item, [signature]),
            }
        }
    }
    snapshot.add_list(item, traits);
    Ok(())
}

/// A type that may grow has a fact for each member. Any other is one fact, so that a new member is
/// a change.
fn parts(declaration: &str) -> Vec<String> {
    const PRIVATE: &str = "/* private fields */";
    let may_grow = declaration.starts_with("#[non_exhaustive]") || declaration.contains(PRIVATE);
    let Some((head, body)) = declaration.split_once('{').filter(|_| may_grow) else {
        return vec![one_line(declaration)];
    };
    let body = body.trim_end().trim_end_matches('}').replace(PRIVATE, "");
    // A member's own fields are indented further.
    let members = body.replace("\n     ", " ").replace("\n    }", " }").replace("]\n", "] ");
    let head = format!("{} {{ .. }}", one_line(&head.replace("#[non_exhaustive]", "")));
    members.lines().map(one_line).filter(|member| !member.is_empty()).chain([head]).collect()
}

fn plain(html: &str) -> String {
    let spaced = html.replace(r#"<div class="where">"#, " ").replace("]</div>", "] ");
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#39;", "'"),
        ("&nbsp;", " "),
        ("&amp;", "&"),
    ];
    entities.iter().fold(MARKUP.replace_all(&spaced, "").into_owned(), |text, (from, to)| {
        text.replace(from, to)
    })
}

/// The same text however rustdoc has wrapped it.
fn one_line(code: &str) -> String {
    SPACING
        .replace_all(&code.split_whitespace().collect::<Vec<_>>().join(" "), "$1$2$3")
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_type_that_may_grow_has_a_fact_for_each_member() {
        let closed = "pub enum Step {\n    Wait,\n    Grow {\n        by: u32,\n    },\n}";
        assert_eq!(parts(closed), ["pub enum Step { Wait, Grow { by: u32 } }"]);
        assert_eq!(
            parts(&format!("#[non_exhaustive] {closed}")),
            ["Wait", "Grow { by: u32 }", "pub enum Step { .. }"]
        );
        assert_eq!(parts("pub struct Plan { /* private fields */ }"), ["pub struct Plan { .. }"]);
    }

    #[test]
    fn wrapping_changes_no_signature() {
        assert_eq!(
            one_line("pub fn plan(\n    a: &A,\n    b: B,\n) -> Plan"),
            "pub fn plan(a: &A, b: B) -> Plan"
        );
    }
}
