//! `cargo xtask lab`: the lab by hand.

use std::thread;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::harness::{Kube, Lab, Run, Tool};

/// The command line of `cargo xtask lab`.
#[derive(Args)]
pub struct Options {
    /// The lab's name [default: the checkout's]
    #[arg(long)]
    name: Option<String>,
    #[command(subcommand)]
    action: Action,
}

#[derive(Args)]
struct Words {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

#[derive(Subcommand)]
enum Action {
    /// Kubernetes: `up 3`, `up none`, `kubelet worker-1 stop`, `api stop`
    Kube(Words),
    /// OpenSearch from 127.0.1.1:9200: `up 3`, `start 4`, `stop 4`
    Search(Words),
    /// Runs a command in the lab's network, with kubectl and helm on its PATH
    Exec(Words),
    /// Serves the metrics API until stopped, with this share of each pod's CPU request
    Cpu {
        percent: u32,
        #[arg(default_value = "role=data")]
        selector: String,
        #[arg(long, hide = true)]
        inside: bool,
    },
    /// Installs tools by name
    Install(Words),
    /// Prints the ends of the logs
    Logs,
    /// Lists the labs that are up
    List,
    /// Ends everything in the lab, and removes its files
    Down,
}

/// Does one thing with a lab.
pub fn run(options: &Options) -> Result<()> {
    let lab = Lab::named(&options.name.clone().unwrap_or_else(Lab::checkout_name));
    match &options.action {
        Action::Kube(Words { words }) => {
            Tool::install(&[Tool::Network, Tool::Kubernetes])?;
            lab.script("kube").args(words).run()
        }
        Action::Search(Words { words }) => {
            let second = std::env::var("SEARCH_MAJOR").is_ok_and(|major| major == "2");
            Tool::install(&[
                Tool::Network,
                if second { Tool::OpenSearch2 } else { Tool::OpenSearch3 },
            ])?;
            lab.script("search").args(words).run()
        }
        Action::Exec(Words { words }) => lab.script("lab").arg("exec").args(words).run(),
        Action::Cpu { percent, selector, inside: false } => {
            let again =
                ["lab", "--name", lab.name(), "cpu", "--inside", &percent.to_string(), selector];
            lab.script("lab").arg("exec").arg(std::env::current_exe()?).args(again).run()
        }
        Action::Cpu { percent, selector, inside: true } => {
            let _serving = Kube::attach(&lab).cpu(selector, *percent)?;
            loop {
                thread::park();
            }
        }
        Action::Install(Words { words }) => lab.script("install").args(words).run(),
        Action::Logs => lab.script("lab").arg("logs").run(),
        Action::List => lab.script("lab").arg("list").run(),
        Action::Down => lab.script("lab").arg("down").run(),
    }
}
