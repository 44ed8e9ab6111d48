mod bounds;
mod by_load;
mod campaigns;
mod guards;
mod properties;
mod rules;
mod timing;

use jiff::Timestamp;
use leadsman_control::Period;
use serde_json::{Value, json};

use super::*;

/// `base` with the keys of `more` on top.
fn scaling(mut base: Value, more: Value) -> Scaling {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let scaling: Scaling = serde_json::from_value(base).unwrap();
    assert_eq!(scaling.problems(), []);
    scaling
}

/// Four indices of 6 primaries on 18 nodes. The legal sizes are 18, 24, 36 and 48.
fn shop(more: Value) -> (Scaling, Situation) {
    let base = json!({
        "minReplicas": 10, "maxReplicas": 80, "minIndexReplicas": 2, "maxIndexReplicas": 3,
        "minShardsPerNode": 2, "maxShardsPerNode": 4,
    });
    let indices = ["a", "b", "c", "d"].map(|name| Index::new(name, 6, Replicas(2)));
    (scaling(base, more), Situation::new(Nodes(18), indices.into()))
}

/// An advisor, a data set that follows it at once, and a clock.
struct Bench {
    scaling: Scaling,
    situation: Situation,
    advisor: Advisor,
    now: Timestamp,
    interval: Period,
}

impl Bench {
    /// It starts on a Monday at midnight.
    fn new((scaling, situation): (Scaling, Situation)) -> Self {
        let now = "2026-03-02T00:00Z".parse().unwrap();
        Self { scaling, situation, advisor: Advisor::default(), now, interval: Period::minutes(1) }
    }

    fn reconcile(&mut self, cpu: CpuSample) -> Decision {
        self.advisor.set_interval(self.interval);
        let decision = self.advisor.advise(&self.scaling, &self.situation, cpu, self.now);
        decision.apply_to(&mut self.situation);
        self.advisor.record_move(decision.direction, self.now);
        self.now = self.interval.after(self.now);
        decision
    }

    fn at_cpu(&mut self, percent: f64) -> Decision {
        self.reconcile(CpuSample::uniform(percent, self.situation.nodes))
    }

    /// `load` is in fully busy nodes.
    fn under(&mut self, load: f64) -> Decision {
        self.at_cpu(100.0 * load / f64::from(self.situation.nodes.0))
    }

    /// Each move within so many reconciles: its reconcile, counted from 0, and its nodes.
    fn moves(
        &mut self,
        reconciles: u32,
        mut reconcile: impl FnMut(&mut Self) -> Decision,
    ) -> Vec<(u32, u32)> {
        let decisions = (0..reconciles).map(|at| (at, reconcile(self)));
        decisions
            .filter(|(_, it)| it.direction != Direction::None)
            .map(|(at, it)| (at, it.nodes.0))
            .collect()
    }
}

/// Each index whose replicas change, and its new count.
fn changes(decision: &Decision) -> Vec<(&str, u32)> {
    decision.replica_changes.iter().map(|change| (change.index.as_str(), change.to.0)).collect()
}
