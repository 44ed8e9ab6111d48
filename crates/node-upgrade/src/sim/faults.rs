/// The chances, from 0 to 1, that things go wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Faults {
    /// For each write: the controller dies before it, or freezes and sends the rest minutes later.
    pub crashes: f64,
    /// For each write: it never arrives.
    pub lost_writes: f64,
    /// For each reconcile: the caches show the one before.
    pub stale_reads: f64,
    /// For each reconcile and each kind: a kubelet stops, a person cordons a node, a search node
    /// dies or does not answer, a scale-down begins, an executor is doomed, a Job is deleted, or a
    /// rebooting node registers anew.
    pub outages: f64,
}

impl Faults {
    /// A cluster in which something goes wrong every few reconciles.
    pub fn frequent() -> Self {
        Self { crashes: 0.1, lost_writes: 0.05, stale_reads: 0.15, outages: 0.03 }
    }
}
