//! docs/commands.md.

use super::product::{Argument, Product, Subcommand};
use super::{File, code, table};

const INTRODUCTION: &str = "\
# Commands

With no command, `leadsman` runs `run`. Results go to standard output, and logs to standard error. \
                            `-` names standard
input. Kubernetes is reached through `KUBECONFIG` or, in a pod, its service account.

The exit status is 0 when all is well, 1 when the command ran and the answer is bad, and 2 for \
                            wrong usage or an invalid
file.";

pub(super) fn page(product: &Product) -> File {
    let is_group = |group: &Subcommand| {
        product.commands.iter().any(|command| command.name.starts_with(&format!("{} ", group.name)))
    };
    let commands: Vec<_> = product.commands.iter().filter(|command| !is_group(command)).collect();
    let overview =
        table(["Command", "What it does"], commands.iter().map(|it| [link(it), it.about.clone()]));
    let global = commands
        .iter()
        .take(1)
        .flat_map(|first| &first.arguments)
        .filter(|argument| argument.global);

    let mut paragraphs =
        vec![INTRODUCTION.into(), overview, "Every command takes these:".into(), arguments(global)];
    for command in &commands {
        paragraphs.push(format!("## {}\n\n```\n{}\n```", short_name(command), command.usage()));
        paragraphs.push(arguments(described_under(command, &commands)));
        let others = commands.iter().filter(|other| other.name != command.name);
        let borrowed: Vec<_> =
            others.filter_map(|other| borrowed(command, other, &commands)).collect();
        paragraphs
            .extend((!borrowed.is_empty()).then(|| format!("It takes {}.", borrowed.join("; "))));
    }
    super::page("commands", "the command line's help", &paragraphs)
}

/// An argument that several commands share is described under the first.
fn described_under<'a>(command: &'a Subcommand, all: &[&Subcommand]) -> Vec<&'a Argument> {
    let earlier = all
        .iter()
        .take_while(|other| other.name != command.name)
        .flat_map(|other| &other.arguments);
    let is_new = |argument: &Argument| !earlier.clone().any(|known| known == argument);
    command
        .arguments
        .iter()
        .filter(|argument| !argument.hidden && !argument.global && is_new(argument))
        .collect()
}

/// Names the arguments of `command` that are described under `other`, in the shorter way.
fn borrowed(command: &Subcommand, other: &Subcommand, all: &[&Subcommand]) -> Option<String> {
    let (shared, rest): (Vec<_>, Vec<_>) = described_under(other, all)
        .into_iter()
        .partition(|argument| command.arguments.contains(argument));
    let names = |arguments: Vec<&Argument>| code(arguments.into_iter().map(Argument::name));
    match (shared.len(), rest.len()) {
        (0, _) => None,
        (4.., 0) => Some(format!("all that is listed under {}", link(other))),
        (4.., 1..4) => {
            Some(format!("all that is listed under {} but {}", link(other), names(rest)))
        }
        _ => Some(format!("{} as {} does", names(shared), link(other))),
    }
}

fn short_name(command: &Subcommand) -> &str {
    command.name.trim_start_matches("leadsman ")
}

fn link(command: &Subcommand) -> String {
    format!("[`{}`](#{})", short_name(command), short_name(command).replace(' ', "-"))
}

fn arguments<'a>(arguments: impl IntoIterator<Item = &'a Argument>) -> String {
    let row = |argument: &Argument| {
        let (help, default) = argument.help_and_default();
        let spellings = [argument.spelt(argument.flags.first())]
            .into_iter()
            .chain(argument.flags.iter().skip(1).cloned());
        let meaning = match code(&argument.choices) {
            choices if choices.is_empty() => help.to_owned(),
            choices => format!("{help} ({choices})"),
        };
        let default = if argument.default.is_some() {
            code(default)
        } else {
            default.unwrap_or_default().to_owned()
        };
        [code(spellings), default, meaning]
    };
    table(["Argument", "Default", "Meaning"], arguments.into_iter().map(row))
}
