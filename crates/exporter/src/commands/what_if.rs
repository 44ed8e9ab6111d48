//! `leadsman what-if`

use std::path::PathBuf;

use leadsman_control::Problem;
use leadsman_es_scaling::{Decision, Direction, Index, Load, Nodes, Scaling, Situation, decide};
use serde::Deserialize;

use crate::{
    failure::Outcome,
    output::{OutputFlag, printable, table},
    yaml,
};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The state, as YAML or JSON, or - for standard input: scaling, nodes, indices, and load
    /// (high, low or normal)
    file: PathBuf,
    #[command(flatten)]
    output: OutputFlag,
}

/// A data set as a person describes it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Described {
    #[serde(default)]
    pub(super) scaling: Scaling,
    nodes: Nodes,
    indices: Vec<Index>,
    disk_used_percent: Option<f64>,
    /// A backtest has its trace instead, so one file serves both commands.
    load: Option<Load>,
}

impl Described {
    pub(super) fn situation(&self) -> Situation {
        let mut situation = Situation::new(self.nodes, self.indices.clone());
        situation.disk_used_percent = self.disk_used_percent;
        situation
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let of_scaling =
            self.scaling.problems().into_iter().map(|problem| problem.within("scaling"));
        of_scaling.chain(self.situation().problems()).collect()
    }
}

pub(crate) fn run(args: &Args) -> Outcome {
    let described = yaml::read(&args.file, |described: &Described| {
        let no_load = described
            .load
            .is_none()
            .then(|| Problem::new("load", "is required: high, low or normal"));
        described.problems().into_iter().chain(no_load).collect()
    })?;
    let situation = described.situation();
    let decision = decide(&described.scaling, &situation, described.load.unwrap_or(Load::Normal));
    args.output.print(&decision, || for_people(&situation, &decision))
}

fn for_people(situation: &Situation, decision: &Decision) -> String {
    let from = situation.nodes;
    let to = decision.nodes;
    let verdict = match decision.direction {
        Direction::None => format!("Stay at {from} nodes"),
        direction if from == to => format!("Go {direction} in replicas, on the same {from} nodes"),
        direction => format!("Go {direction} from {from} to {to} nodes"),
    };
    let mut text =
        printable(&format!("{verdict} ({}). {}", decision.reason.code(), decision.reason));
    let row = |index: &Index| {
        let replicas = match decision.index_replicas.get(&index.name) {
            Some(after) if *after != index.replicas => format!("{} -> {after}", index.replicas),
            _ => index.replicas.to_string(),
        };
        [index.name.clone(), index.primaries.to_string(), replicas]
    };
    if !situation.indices.is_empty() {
        text += &format!(
            "\n\n{}",
            table(["INDEX", "PRIMARIES", "REPLICAS"], situation.indices.iter().map(row))
        );
    }
    text
}
