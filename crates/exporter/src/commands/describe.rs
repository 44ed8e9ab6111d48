//! `leadsman schema`, `leadsman completions`, and the description that the references are generated
//! from.

use clap::{Arg, Command, CommandFactory};
use leadsman_metrics::text::PREFIX;
use serde_json::{Value, json};

use crate::{
    cli::Cli,
    config::Config,
    failure::{Failure, Outcome},
    jobs, output, status,
};

#[derive(clap::Args)]
pub(crate) struct Shell {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub(crate) fn completions(&Shell { shell }: &Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "leadsman", &mut script);
    output::print(&String::from_utf8_lossy(&script))
}

pub(crate) fn schema() -> Outcome {
    output::print(
        &serde_json::to_string_pretty(&schemars::schema_for!(Config)).map_err(Failure::bad)?,
    )
}

/// Every command, flag and metric, as JSON.
pub(crate) fn surface() -> Outcome {
    let declared = [status::ALL, leadsman_runtime::METRICS].into_iter();
    let metrics = declared.chain(jobs::METRICS.iter().copied()).flatten().map(|metric| {
        let kind = metric.kind.to_string();
        json!({"name": metric.name, "type": kind, "labels": metric.labels, "help": metric.help})
    });
    let cluster_metrics = leadsman_metrics::families().into_iter().map(|family| {
        json!({
            "name": format!("{PREFIX}{}", family.name), "type": family.kind.to_string(),
            "help": family.help,
        })
    });
    let mut cli = Cli::command();
    cli.build();
    let all = json!({
        "commands": commands("leadsman", &cli), "metrics": metrics.collect::<Value>(),
        "clusterMetrics": cluster_metrics.collect::<Value>(),
    });
    output::print(&all.to_string())
}

fn commands(parent: &str, command: &Command) -> Vec<Value> {
    let shown = command
        .get_subcommands()
        .filter(|command| !command.is_hide_set() && command.get_name() != "help");
    let described = shown.flat_map(|command| {
        let name = format!("{parent} {}", command.get_name());
        let arguments: Value =
            command.get_arguments().filter(|arg| arg.get_id() != "help").map(argument).collect();
        let own = json!({
            "name": name, "about": command.get_about().map(ToString::to_string),
            "arguments": arguments,
        });
        std::iter::once(own).chain(commands(&name, command))
    });
    described.collect()
}

fn argument(arg: &Arg) -> Value {
    let takes_value = arg.get_action().takes_values();
    let long_names = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
    json!({
        "flags": long_names.map(|name| format!("--{name}"))
            .chain(arg.get_short().map(|letter| format!("-{letter}")))
            .collect::<Value>(),
        "value": arg.get_value_names()
            .and_then(<[_]>::first)
            .filter(|_| takes_value)
            .map(ToString::to_string),
        "choices": arg.get_possible_values()
            .iter()
            .filter(|_| takes_value)
            .map(|value| value.get_name())
            .collect::<Value>(),
        "default": arg.get_default_values()
            .first()
            .filter(|_| takes_value)
            .map(|value| value.to_string_lossy()),
        "help": arg.get_help().map(ToString::to_string), "required": arg.is_required_set(),
        "hidden": arg.is_hide_set(), "global": arg.is_global_set(),
    })
}
