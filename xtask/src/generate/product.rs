//! What the binary says about itself.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::File;
use crate::harness::Run;
use crate::workspace;

/// The output of `leadsman describe`, with that of `leadsman schema`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Product {
    pub(super) commands: Vec<Subcommand>,
    pub(super) metrics: Vec<Metric>,
    /// The `elasticsearch_*` metrics, whose labels follow from the replies.
    pub(super) cluster_metrics: Vec<Metric>,
    #[serde(skip)]
    pub(super) schema: Value,
    #[serde(skip)]
    binary: PathBuf,
}

#[derive(Deserialize)]
pub(super) struct Subcommand {
    /// In full, as in `leadsman jvm check`.
    pub(super) name: String,
    pub(super) about: String,
    pub(super) arguments: Vec<Argument>,
}

#[derive(Deserialize, PartialEq)]
pub(super) struct Argument {
    /// Its spellings; none for a positional argument.
    pub(super) flags: Vec<String>,
    /// What stands for its value; nothing for a switch.
    pub(super) value: Option<String>,
    pub(super) choices: Vec<String>,
    pub(super) default: Option<String>,
    pub(super) help: Option<String>,
    pub(super) required: bool,
    pub(super) hidden: bool,
    pub(super) global: bool,
}

#[derive(Deserialize)]
pub(super) struct Metric {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(default)]
    pub(super) labels: Vec<String>,
    pub(super) help: String,
}

impl Product {
    pub(super) fn ask() -> Result<Self> {
        let binary = workspace::leadsman(false)?;
        let described = serde_json::from_value(Command::new(&binary).arg("describe").json()?)?;
        Ok(Self { schema: Command::new(&binary).arg("schema").json()?, binary, ..described })
    }

    /// What it prints, for those who have no binary at hand: editors and packagers.
    pub(super) fn files(&self) -> Result<Vec<File>> {
        let printed = [
            ("deploy/config.schema.json", "schema"),
            ("deploy/completions/leadsman.bash", "completions bash"),
            ("deploy/completions/leadsman.fish", "completions fish"),
            ("deploy/completions/_leadsman", "completions zsh"),
        ];
        let file = |(path, words): (&str, &str)| {
            Ok((path.to_owned(), Command::new(&self.binary).args(words.split(' ')).text()?))
        };
        printed.into_iter().map(file).collect()
    }
}

impl Subcommand {
    /// The command with its positional arguments and the flags that it needs.
    pub(super) fn usage(&self) -> String {
        let shown =
            self.arguments.iter().filter(|argument| argument.required || argument.flags.is_empty());
        shown.fold(self.name.clone(), |usage, argument| match argument.required {
            true => format!("{usage} {}", argument.spelt(argument.flags.first())),
            false => format!("{usage} [{}]", argument.spelt(None)),
        })
    }
}

impl Argument {
    /// As it is typed with this one of its flags, as in `--config FILE`.
    pub(super) fn spelt(&self, flag: Option<&String>) -> String {
        flag.into_iter().chain(&self.value).cloned().collect::<Vec<_>>().join(" ")
    }

    /// Its first flag or, without one, what stands for its value.
    pub(super) fn name(&self) -> &str {
        self.flags.first().or(self.value.as_ref()).map_or("", String::as_str)
    }

    /// Its help, and the default that clap or the end of the help gives.
    pub(super) fn help_and_default(&self) -> (&str, Option<&str>) {
        let help = self.help.as_deref().unwrap_or_default();
        match help.strip_suffix(']').and_then(|help| help.rsplit_once(" [default: ")) {
            Some((help, default)) => (help, Some(default)),
            None => (help, self.default.as_deref()),
        }
    }
}
