//! `leadsman backtest --tune`

use leadsman_es_scaling::{
    Nodes,
    backtest::{Backtest, Score},
};
use serde_json::json;

use super::progress::Progress;
use crate::{
    failure::{Failure, Outcome},
    output::{OutputFlag, table},
};

pub(super) fn run(backtest: &Backtest, nodes: Nodes, output: &OutputFlag) -> Outcome {
    let mut progress = Progress::new(1);
    let tuning = backtest.tune(|share| progress.show(0, "each setting", share));
    drop(progress);
    let tuning = tuning.map_err(Failure::invalid)?;
    if let Some(cause) = backtest.bound_in_the_way() {
        eprintln!("warning: the bounds themselves cause overload. {cause}");
    }
    if !tuning.is_safe {
        eprintln!("warning: every setting was overloaded for over 0.1% of minutes; this one least");
    }
    let mut keys = tuning.scaling.needed_keys();
    // Their addresses may hold passwords, and a trace does not tune them.
    let has_signals = keys.remove("signals").is_some();
    let result = json!({
        "scaling": keys, "testedFrom": tuning.tested_from,
        "tuned": tuning.tuned, "configured": tuning.configured, "present": tuning.present,
    });
    output.print(&result, || {
        let row = |(name, score): (String, Score)| {
            let saving = 100.0 * (1.0 - score.node_hours / tuning.present.node_hours);
            let overloaded = score.minutes_overloaded.to_string();
            [name, format!("{:.0}", score.node_hours), format!("{saving:.1}%"), overloaded]
        };
        let rows = [
            (format!("{nodes} nodes, as now"), tuning.present),
            ("as configured".to_owned(), tuning.configured),
            ("tuned".to_owned(), tuning.tuned),
        ];
        let lines = keys.iter().map(|(key, value)| format!("  {key}: {value}\n"));
        format!(
            "Tuned on the load before {}. On the rest:\n\n{}\nscaling:\n{}{}",
            tuning.tested_from.strftime("%F %R UTC"),
            table(["SETTINGS", "NODE-HOURS", "SAVING", "MINUTES OVERLOADED"], rows.map(row)),
            lines.collect::<String>(),
            if has_signals { "  # and `signals` as you have them" } else { "" },
        )
    })
}
