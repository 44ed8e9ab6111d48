//! The replays, for people and for scripts.

use leadsman_control::Period;
use leadsman_es_scaling::{
    Policy, Scaling,
    backtest::{Backtest, Gap, Replay, Resize, Strategy, Trace},
};
use serde::Serialize;

use crate::output::table;

pub(super) const MINUTES_A_DAY: usize = 24 * 60;

pub(super) struct Report<'a> {
    pub(super) trace: &'a Trace,
    pub(super) backtest: &'a Backtest,
    pub(super) scaling: &'a Scaling,
    pub(super) overload_cpu: f64,
    /// Among them are the static size, the optimal one and the state's own policy.
    pub(super) replays: Vec<(Strategy, Replay)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Json<'a> {
    #[serde(flatten)]
    own: Figures,
    static_node_hours: f64,
    optimal_node_hours: f64,
    /// At the size that a live data set has now.
    #[serde(skip_serializing_if = "Option::is_none")]
    present_node_hours: Option<f64>,
    /// The minutes in which even the largest legal size is overloaded.
    minutes_beyond_bounds: u32,
    minutes: usize,
    gaps: Vec<Gap>,
    comparison: Vec<Figures>,
    steps: &'a [Resize],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Figures {
    policy: String,
    node_hours: f64,
    minutes_overloaded: u32,
    scale_ups: u32,
    scale_downs: u32,
}

impl Report<'_> {
    fn of(&self, wanted: Strategy) -> &Replay {
        let found = self.replays.iter().find(|(strategy, _)| *strategy == wanted);
        &found.expect("the baselines and the state's own policy are always replayed").1
    }

    pub(super) fn own(&self) -> &Replay {
        self.of(Strategy::Policy(self.scaling.policy))
    }

    fn minutes(&self) -> usize {
        self.backtest.load().len()
    }

    /// What savings are measured against: a live data set's present size, or else the static one.
    pub(super) fn baseline(&self) -> Strategy {
        let is_live = self.replays.iter().any(|(strategy, _)| *strategy == Strategy::Present);
        if is_live { Strategy::Present } else { Strategy::Static }
    }

    /// In percent.
    pub(super) fn saving(&self, replay: &Replay) -> f64 {
        100.0 * (1.0 - replay.node_hours / self.of(self.baseline()).node_hours)
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let gaps = self.trace.gaps();
        if let Some(Gap { from, to, .. }) =
            gaps.iter().max_by_key(|gap| gap.to.duration_since(gap.from))
        {
            let length = Period::between(*from, *to);
            let which = if gaps.len() == 1 {
                "1 gap,".to_owned()
            } else {
                format!("{} gaps, the longest", gaps.len())
            };
            warnings.push(format!(
                "the trace has {which} of {length} from {from}; a straight line is drawn across"
            ));
        }
        if let conflicts @ [first, ..] = self.trace.conflicts() {
            let count = conflicts.len();
            warnings.push(format!(
                "rows that repeat a time with another load: {count}, from {first}; the highest \
                 counts"
            ));
        }
        if let Some(cause) = self.backtest.bound_in_the_way() {
            let minutes = self.of(Strategy::Static).minutes_overloaded;
            warnings.push(format!(
                "the bounds themselves cause overload: even the largest legal size is overloaded \
                 for {minutes} minutes. {cause} If that is a surprise, check --node-capacity"
            ));
        }
        warnings
    }

    pub(super) fn for_scripts(&self) -> Json<'_> {
        let figures = |strategy: Strategy, replay: &Replay| Figures {
            policy: strategy.to_string(),
            node_hours: replay.node_hours,
            minutes_overloaded: replay.minutes_overloaded,
            scale_ups: replay.scale_ups,
            scale_downs: replay.scale_downs,
        };
        Json {
            own: figures(Strategy::Policy(self.scaling.policy), self.own()),
            static_node_hours: self.of(Strategy::Static).node_hours,
            optimal_node_hours: self.of(Strategy::Optimal).node_hours,
            present_node_hours: (self.baseline() == Strategy::Present)
                .then(|| self.of(Strategy::Present).node_hours),
            minutes_beyond_bounds: self.of(Strategy::Static).minutes_overloaded,
            minutes: self.minutes(),
            gaps: self.trace.gaps(),
            comparison: self
                .replays
                .iter()
                .map(|(strategy, replay)| figures(*strategy, replay))
                .collect(),
            steps: &self.own().steps,
        }
    }

    pub(super) fn for_people(&self) -> String {
        let days = self.minutes() as f64 / MINUTES_A_DAY as f64;
        let row = |(strategy, replay): &(Strategy, Replay)| {
            let own = if *strategy == Strategy::Policy(self.scaling.policy) { " *" } else { "" };
            let share = 100.0 * f64::from(replay.minutes_overloaded) / self.minutes() as f64;
            [
                format!("{strategy}{own}"),
                self.setting(*strategy, replay),
                format!("{:.0}", replay.node_hours),
                format!("{:.1}%", self.saving(replay)),
                format!("{:.2}", replay.node_hours / self.of(Strategy::Optimal).node_hours),
                format!("{} ({share:.2}%)", replay.minutes_overloaded),
                format!("{:.1}", f64::from(replay.scale_ups + replay.scale_downs) / days),
            ]
        };
        let header = [
            "POLICY",
            "SETTING",
            "NODE-HOURS",
            "SAVING",
            "VS OPTIMAL",
            "MINUTES OVERLOADED",
            "MOVES A DAY",
        ];
        format!(
            "{days:.1} days from {}. Nodes serve after {}, and a node above {}% CPU is \
             overload.\n\n{}\n* the configured policy. Savings are against {}.",
            self.trace.start().strftime("%F %R UTC"),
            self.scaling.node_start_delay,
            self.overload_cpu,
            table(header, self.replays.iter().map(row)),
            self.baseline(),
        )
    }

    fn setting(&self, strategy: Strategy, replay: &Replay) -> String {
        let Scaling {
            scale_up_cpu_boundary: up, scale_down_cpu_boundary: down, target_cpu, ..
        } = self.scaling;
        match strategy {
            Strategy::Policy(Policy::Ladder) => format!("CPU {down}% to {up}%"),
            Strategy::Policy(_) => format!("CPU {target_cpu}%"),
            Strategy::Hpa { target_cpu, window } => format!("CPU {target_cpu}%, window {window}"),
            Strategy::Static | Strategy::Present => format!("{} nodes", replay.steps[0].nodes),
            _ => "hindsight".to_owned(),
        }
    }
}
