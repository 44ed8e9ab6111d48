//! One module a command.

pub(crate) mod backtest;
pub(crate) mod check_config;
pub(crate) mod demo;
pub(crate) mod describe;
pub(crate) mod hits;
mod install;
pub(crate) mod jvm;
pub(crate) mod pause;
pub(crate) mod plan;
pub(crate) mod release;
pub(crate) mod run;
pub(crate) mod skip;
pub(crate) mod wake;
pub(crate) mod what_if;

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
