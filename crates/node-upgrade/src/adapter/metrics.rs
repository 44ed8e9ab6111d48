//! A rollout's metrics.

use leadsman_control::Period;
use leadsman_runtime::{Status, declare_metrics, metrics::Samples};
use strum::VariantArray;

use super::status::RolloutStatus;
use crate::{Phase, State};

declare_metrics! {
    STATE = Gauge "leadsman_rollout_state" ["rollout", "state"]
        "1 for the state that a rollout is in, and 0 for the others.";
    NODES = Gauge "leadsman_rollout_nodes" ["rollout", "phase"] "A rollout's nodes in each phase.";
    PHASE_SECONDS = Gauge "leadsman_rollout_phase_seconds" ["rollout", "phase"]
        "The longest time that a node now in this phase has spent in it. Not for pending, done \
         and skipped.";
    WAITING = Gauge "leadsman_rollout_waiting" ["rollout", "reason"] "1 for each closed gate.";
    BLOCKED = Gauge "leadsman_rollout_blocked_nodes" ["rollout"]
        "Pending nodes that cannot start until a pod, budget or shortage is dealt with.";
}

impl Status for RolloutStatus {
    fn attention(&self) -> Vec<leadsman_runtime::Attention> {
        super::attention::of(self)
    }

    fn measure(&self, samples: &mut Samples) {
        let now = self.time;
        self.gates.iter().for_each(|gate| samples.set(&WAITING, &[&self.name, &gate.reason], 1));
        let Some(current) = self.state else { return };
        for state in State::VARIANTS.iter().map(<&str>::from) {
            samples.set(&STATE, &[&self.name, state], u8::from(state == current));
        }
        for phase in Phase::VARIANTS {
            let labels = [self.name.as_str(), phase.into()];
            samples.set(&NODES, &labels, self.in_phase(*phase).count() as f64);
            if !matches!(phase, Phase::Pending | Phase::Done | Phase::Skipped) {
                let earliest =
                    self.in_phase(*phase).filter_map(|node| node.since).min().unwrap_or(now);
                samples.set(
                    &PHASE_SECONDS,
                    &labels,
                    Period::between(earliest, now).as_secs() as f64,
                );
            }
        }
        samples.set(
            &BLOCKED,
            &[&self.name],
            self.nodes.iter().filter(|node| node.blocked).count() as f64,
        );
    }
}
