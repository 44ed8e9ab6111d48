//! One module a command.

pub(crate) mod backtest;
pub(crate) mod check_config;
pub(crate) mod demo;
pub(crate) mod describe;
pub(crate) mod hits;
pub(crate) mod init;
mod install;
pub(crate) mod jvm;
pub(crate) mod pause;
pub(crate) mod plan;
pub(crate) mod release;
pub(crate) mod report;
pub(crate) mod resize;
pub(crate) mod run;
pub(crate) mod skip;
pub(crate) mod wake;
pub(crate) mod what_if;

use leadsman_clients::kubernetes::state::{Store, Stored};
use leadsman_control::Permit;

use crate::failure::Failure;

/// The permit of a person who typed `command`.
pub(crate) fn persons_permit(command: &str) -> Result<Permit, Failure> {
    if cfg!(feature = "act") {
        Ok(Permit::to_change_live_systems())
    } else {
        Err(cannot_write(command))
    }
}

pub(crate) fn cannot_write(what: &str) -> Failure {
    Failure::invalid(format!(
        "`{what}` writes, and this binary was built without the `act` feature"
    ))
}

/// Changes the stored record about `name`.
#[cfg(feature = "act")]
async fn update<T: Stored + Default, R>(
    store: &Store,
    permit: Permit,
    name: &str,
    change: impl FnMut(&mut T) -> R,
) -> Result<R, Failure> {
    let writer = leadsman_clients::kubernetes::KubeWriter::new(store.kube(), permit);
    Ok(store.update(&writer, name, change).await?)
}

#[cfg(not(feature = "act"))]
async fn update<T: Stored + Default, R>(
    _: &Store,
    _: Permit,
    name: &str,
    _: impl FnMut(&mut T) -> R,
) -> Result<R, Failure> {
    Err(cannot_write(name))
}
