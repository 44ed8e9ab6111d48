//! `leadsman what-if`

use std::path::PathBuf;

use leadsman_control::Problem;
use leadsman_es_scaling::{
    Decision, Direction, Index, Load, Nodes, Policy, Scaling, Situation, SizingWarning, decide,
    size_for_load,
};
use serde::Deserialize;

use crate::{
    failure::Outcome,
    output::{OutputFlag, printable, table},
    yaml,
};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The state, as YAML or JSON, or - for standard input: scaling, nodes, indices, and either
    /// load (high, low or normal) or each index's searchLoad and indexingLoad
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
    rejected_searches_percent: Option<f64>,
    /// A backtest has its trace instead, so one file serves both commands.
    load: Option<Load>,
}

impl Described {
    pub(super) fn situation(&self) -> Situation {
        let mut situation = Situation::new(self.nodes, self.indices.clone());
        situation.disk_used_percent = self.disk_used_percent;
        situation.rejected_searches_percent = self.rejected_searches_percent;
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
        let no_load = (described.load.is_none() && !described.situation().has_loads()).then(|| {
            let message = "is required: high, low or normal, unless an index has a searchLoad or \
                           an indexingLoad";
            Problem::new("load", message)
        });
        described.problems().into_iter().chain(no_load).collect()
    })?;
    let mut scaling = described.scaling.clone();
    let situation = described.situation();
    let by_load = size_for_load(&scaling, &situation).filter(|_| described.load.is_none());
    if by_load.is_some() {
        scaling.policy = Policy::Target;
    }
    let decision = by_load
        .unwrap_or_else(|| decide(&scaling, &situation, described.load.unwrap_or(Load::Normal)));
    for warning in SizingWarning::all(&scaling, &situation, &decision.index_replicas) {
        eprintln!("warning: {}", printable(&warning.explanation));
    }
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
        printable(&format!("{verdict} ({}). {}", decision.reason.code(), decision.explanation()));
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
