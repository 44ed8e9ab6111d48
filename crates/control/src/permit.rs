use std::{fmt, sync::Arc};

/// Permission to write. Every writer is built from one, so code that holds none cannot change
/// anything.
#[derive(Clone)]
pub struct Permit {
    in_force: Arc<dyn Fn() -> bool + Send + Sync>,
}

/// The permit has ended, as when its process lost the Lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this process lost the leader Lease, so it stopped writing")]
pub struct Revoked;

impl Permit {
    /// A permit that never ends: for a person's command, or an embedder who means to write.
    pub fn to_change_live_systems() -> Self {
        Self { in_force: Arc::new(|| true) }
    }

    /// This permit, for only as long as `condition` holds too.
    pub fn only_while(&self, condition: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let outer = Arc::clone(&self.in_force);
        Self { in_force: Arc::new(move || outer() && condition()) }
    }

    /// Writers ask this just before each request.
    pub fn check(&self) -> Result<(), Revoked> {
        if (self.in_force)() { Ok(()) } else { Err(Revoked) }
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit").field("in_force", &self.check().is_ok()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrowed_permit_cannot_be_widened() {
        let permit = Permit::to_change_live_systems();
        assert_eq!(permit.only_while(|| true).check(), Ok(()));
        assert_eq!(permit.only_while(|| false).only_while(|| true).check(), Err(Revoked));
    }
}
