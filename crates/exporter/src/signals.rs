//! The signals that end a long-running command.

use tokio::signal::unix::{SignalKind, signal};

use crate::failure::Failure;

/// Listens for SIGTERM and SIGINT from now on; the future is ready at the first.
pub(crate) fn termination() -> Result<impl Future<Output = ()>, Failure> {
    let mut terminate = signal(SignalKind::terminate()).map_err(Failure::bad)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Failure::bad)?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
