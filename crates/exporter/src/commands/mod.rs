//! One module a command.

pub(crate) mod backtest;
pub(crate) mod check_config;
pub(crate) mod demo;
pub(crate) mod describe;
pub(crate) mod hits;
pub(crate) mod jvm;
pub(crate) mod pause;
pub(crate) mod plan;
pub(crate) mod release;
pub(crate) mod run;
pub(crate) mod wake;
pub(crate) mod what_if;

use std::sync::Arc;

use leadsman_control::Permit;

use crate::{config::Config, failure::Failure, jobs::Context};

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

/// The context of a command whose configuration does not change.
pub(crate) fn fixed_context(config: Config) -> Context {
    Context { sources: Arc::default(), config: tokio::sync::watch::channel(Arc::new(config)).1 }
}
