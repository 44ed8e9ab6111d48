//! Files that are made from others and checked in.

pub mod alerts;
mod commands;
mod configuration;
pub mod dashboard;
mod metrics;
mod product;
mod promises;
mod rust_api;
mod schema;
mod snapshot;

use std::fs;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use self::product::Product;
use crate::workspace::root;

/// A path from the top of the checkout, and what belongs in it.
type File = (String, String);

/// What a run would change.
struct Changes {
    stale: Vec<File>,
    /// What the checked-in snapshots promise and the code no longer has.
    broken: Vec<String>,
}

impl Changes {
    fn find() -> Result<Self> {
        let product = Product::ask()?;
        let mut snapshots = [snapshot::of_binary(&product)?, rust_api::snapshots()?].concat();
        let broken = snapshot::compare_with_published(&mut snapshots)?;
        let references =
            vec![commands::page(&product), configuration::page(&product), metrics::page(&product)];
        let mut stale =
            [alerts::files()?, dashboard::files()?, product.files()?, references, snapshots]
                .concat();
        stale.retain(|(path, text)| {
            fs::read_to_string(root().join(path)).ok().as_ref() != Some(text)
        });
        Ok(Self { stale, broken })
    }

    fn refuse_breaks(&self) -> Result<()> {
        ensure!(
            self.broken.is_empty(),
            "these were published, and have gone or changed:\n  {}\nBring them back or, for a \
             release that may break users, run `cargo xtask generate --allow-breaking`",
            self.broken.join("\n  ")
        );
        Ok(())
    }
}

/// Writes the files that are out of date; none, if that would take back something published and is
/// not allowed.
pub fn run(allow_breaking: bool) -> Result<()> {
    let changes = Changes::find()?;
    if !allow_breaking {
        changes.refuse_breaks()?;
    }
    for (path, text) in changes.stale {
        let file = root().join(&path);
        fs::create_dir_all(file.parent().context("a file has a folder")?)?;
        fs::write(file, text).with_context(|| path.clone())?;
        println!("wrote {path}");
    }
    Ok(())
}

/// Fails if a file is out of date.
pub fn check() -> Result<()> {
    let changes = Changes::find()?;
    changes.refuse_breaks()?;
    let paths: Vec<_> = changes.stale.into_iter().map(|(path, _)| path).collect();
    ensure!(paths.is_empty(), "run `cargo xtask generate`, for {}", paths.join(", "));
    Ok(())
}

/// Reads a YAML file of the checkout.
pub fn read_yaml<T: DeserializeOwned>(path: &str) -> Result<T> {
    let text = fs::read_to_string(root().join(path)).with_context(|| path.to_owned())?;
    serde_saphyr::from_str(&text).with_context(|| path.to_owned())
}

/// A page of the manual, from paragraphs.
fn page(name: &str, source: &str, paragraphs: &[String]) -> File {
    let paragraphs: Vec<_> =
        paragraphs.iter().map(|text| text.trim()).filter(|text| !text.is_empty()).collect();
    let text = format!(
        "<!-- Made from {source} by `cargo xtask generate`. -->\n\n{}\n",
        paragraphs.join("\n\n")
    );
    (format!("docs/{name}.md"), text)
}

/// A Markdown table without its empty columns; nothing, if it has no rows.
fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let used: Vec<_> =
        (0..N).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let line = |cells: &[String; N]| {
        let cells: Vec<_> = used
            .iter()
            .map(|&column| cells[column].replace('|', r"\|").replace('\n', " "))
            .collect();
        format!("| {} |\n", cells.join(" | "))
    };
    if rows.is_empty() {
        return String::new();
    }
    let rule = format!("{}|\n", "|---".repeat(used.len()));
    [line(&headings.map(str::to_owned)), rule].into_iter().chain(rows.iter().map(line)).collect()
}

/// Words as code, with commas between them.
fn code(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| format!("`{}`", word.as_ref())).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_stays_one_cell_and_an_empty_column_goes() {
        let row = ["a|b", "", "two\nlines"].map(str::to_owned);
        assert_eq!(table(["A", "B", "C"], [row]), "| A | C |\n|---|---|\n| a\\|b | two lines |\n");
    }
}
