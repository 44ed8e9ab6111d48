//! Sizes a data set from your own CPU figures, then replays a week to see what the forecast would
//! save.

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_es_scaling::{
    Advisor, CpuSample, Direction, Index, Nodes, Policy, Replicas, Scaling, Situation,
    backtest::{Backtest, Strategy, Trace},
};

fn main() -> Result<()> {
    let mut scaling = Scaling::default();
    scaling.policy = Policy::Forecast;
    scaling.main_index_alias = Some("products".to_owned());
    scaling.max_index_replicas = Replicas(7);
    let small = Situation::new(
        Nodes(8),
        vec![Index::new("products-v1", 4, Replicas(1)).with_alias("products")],
    );

    // In fully busy nodes: 3 at midnight and 15 at noon.
    let start: Timestamp = "2026-03-02T00:00Z".parse()?;
    let load_at = |minute: u64| {
        let load = 9.0 - 6.0 * (minute as f64 * std::f64::consts::TAU / 1440.0).cos();
        (Period::minutes(minute).after(start), load)
    };

    let mut advisor = Advisor::default();
    let mut situation = small.clone();
    for (now, load) in (0..24 * 60).map(load_at) {
        let cpu = CpuSample::uniform(100.0 * load / f64::from(situation.nodes.0), situation.nodes);
        let decision = advisor.advise(&scaling, &situation, cpu, now);
        if decision.direction != Direction::None {
            println!(
                "{}  {} to {}: {}",
                now.strftime("%R"),
                decision.direction,
                decision.nodes,
                decision.reason
            );
            decision.apply_to(&mut situation);
            advisor.record_move(decision.direction, now);
        }
    }

    let week = Trace::new((0..=7 * 24 * 60).step_by(15).map(load_at))?;
    let backtest = Backtest::new(&scaling, &small, &week, 1.0, 80.0)
        .map_err(|problem| anyhow!("{problem}"))?;
    for strategy in [Strategy::Static, Strategy::Policy(Policy::Forecast), Strategy::Optimal] {
        let replay = backtest.run(strategy);
        println!(
            "{strategy}: {:.0} node-hours, {} minutes overloaded",
            replay.node_hours, replay.minutes_overloaded
        );
    }
    Ok(())
}
