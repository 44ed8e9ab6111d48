use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Controller;

/// The data set or rollout that wants to take capacity from a search cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Claimant {
    /// Its job.
    pub controller: Controller,
    /// Its name in the configuration.
    pub name: String,
}

impl Claimant {
    /// The entry `name` of a job.
    pub fn new(controller: Controller, name: impl Into<String>) -> Self {
        Self { controller, name: name.into() }
    }
}

impl fmt::Display for Claimant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.controller)
    }
}

/// One search cluster's disruption lock: it loses capacity for one reason at a time.
///
/// A claim does not expire, since a half-drained cluster is no safer for having waited. Steps that
/// restore capacity need no claim.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DisruptionLock {
    holder: Option<Claimant>,
}

impl DisruptionLock {
    /// Who is taking capacity away now.
    pub fn holder(&self) -> Option<&Claimant> {
        self.holder.as_ref()
    }

    /// Takes or keeps the lock, or names who has it.
    pub fn claim(&mut self, claimant: &Claimant) -> Result<(), Claimant> {
        match self.holder.get_or_insert_with(|| claimant.clone()) {
            holder if holder == claimant => Ok(()),
            other => Err(other.clone()),
        }
    }

    /// Gives the lock back. Another's claim stays.
    pub fn release(&mut self, claimant: &Claimant) {
        self.holder.take_if(|holder| holder == claimant);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_holder_can_keep_or_release_it() {
        let ours = Claimant::new(Controller::EsScaling, "a");
        let theirs = Claimant::new(Controller::NodeUpgrade, "a");
        let mut lock = DisruptionLock::default();
        assert_eq!((lock.claim(&ours), lock.claim(&ours)), (Ok(()), Ok(())));
        lock.release(&theirs);
        assert_eq!(lock.claim(&theirs), Err(ours));
    }
}
