//! A rollout's configuration.

mod amount;
mod checks;
mod job;
mod limits;
mod rollout;
mod scalar;
mod target;
mod version;

pub use self::{
    amount::Amount,
    job::JobTemplate,
    limits::RolloutLimits,
    rollout::{AfterWait, Canary, Drain, Gates, PrometheusGate, Rollout},
    target::Target,
    version::Version,
};
