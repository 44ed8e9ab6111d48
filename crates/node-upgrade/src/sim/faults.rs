use leadsman_control::{Claimant, Controller, Period};

use super::World;

/// The chances, from 0 to 1, that things go wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Faults {
    /// For each write: the controller dies before it, or freezes and sends the rest minutes later.
    pub crashes: f64,
    /// For each write: it never arrives.
    pub lost_writes: f64,
    /// For each look: the caches show the look before.
    pub stale_reads: f64,
    /// For each look and each kind: a kubelet stops, a person cordons a node, a search node dies or
    /// does not answer, a scale-down begins, an executor is doomed, a Job is deleted, or a
    /// rebooting node registers anew.
    pub outages: f64,
}

impl Faults {
    /// A cluster in which something goes wrong every few looks.
    pub fn frequent() -> Self {
        Self { crashes: 0.1, lost_writes: 0.05, stale_reads: 0.15, outages: 0.03 }
    }
}

impl World {
    pub(super) fn strike(&mut self) {
        let scale_down = Claimant::new(Controller::EsScaling, "products");
        if self.budget.holder() == Some(&scale_down) && self.chance(0.3) {
            self.budget.release(&scale_down);
        }
        let Some(outages) = Some(self.faults.outages).filter(|outages| *outages > 0.0) else {
            return;
        };
        let node = self.random.usize(..self.cluster.machines.len());
        let length = Period::minutes(self.random.u64(1..=8));
        if self.chance(outages) {
            self.cluster.stop_kubelet(node, length);
        }
        if self.chance(outages) {
            self.cluster.cordon_by_hand(node, length);
        }
        if self.chance(outages) {
            self.cluster.search.crash(node, self.cluster.now, length);
        }
        if self.chance(outages) && self.budget.claim(&scale_down).is_ok() {
            self.checker.scale_down_begins(&self.cluster);
        }
        if self.chance(outages) {
            self.cluster.machines[node].next_failure =
                Some("fatal: no space left on device".into());
        }
        if self.chance(outages) {
            self.cluster.jobs.retain(|_, job| job.node != node || !job.is_running());
        }
        self.cluster.machines[node].registers_anew |= self.random.f64() < outages;
    }
}
